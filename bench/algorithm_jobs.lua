-- Sorting, running sums, selection and histograms in gpulua.

local gpu = require "gpulua"
local harness = require "harness"

---@param x gpulua.Array
---@return gpulua.Array
local function filter(x)
  return x[x:gt(0.5)]
end

---@param size integer
local function measure(size)
  local x <close> = gpu.random(size, { seed = 1 })
  local mask <close> = x:gt(0.5)

  ---@param job string
  ---@param call fun(): gpulua.Array
  ---@return gpulua.Array
  local function time(job, call)
    collectgarbage()
    return (harness.time_calls(("%s_%d"):format(job, size), size > 1 << 20 and 3 or 200, call))
  end

  local sorted <close> = time("sort", function()
    return x:sort()
  end)
  assert(sorted:slice(1, -2):le(sorted:slice(2)):all() and sorted[size] == x:max())
  local order <close> = time("argsort", function()
    return x:argsort()
  end)
  assert(x:take(order):eq(sorted):all())
  local sums <close> = time("cumsum", function()
    return x:cumsum()
  end)
  assert(math.abs(sums[size] / x:sum() - 1) < 1e-6)
  local selected <close> = time("select", function()
    return x[mask]
  end)
  assert(#selected == mask:sum() and selected:min() > 0.5)
  assert(#selected == #time("filter", function()
    return gpu.fuse(filter, x)
  end))
  assert(size == time("histogram", function()
    return x:histogram(256, 0, 1)
  end):sum())
end

return function()
  for _, size in ipairs { 1000, 1 << 20, 1 << 28 } do
    measure(size)
  end
end
