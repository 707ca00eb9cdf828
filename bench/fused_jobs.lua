-- Array programs under gpu.fuse, and unfused work on views. fused_jobs.py has the same jobs.

local array_programs = require "array_programs"
local gpu = require "gpulua"
local harness = require "harness"

local LARGE, SMALL, SOLVER_SIDE = 16384, 16, 512
local KEEP = { keep = true }
local INTERIOR = { { 2, -2 }, { 2, -2 } }

local programs, neighbours = array_programs.programs, array_programs.neighbours

---@param side integer
---@return gpulua.Array, gpulua.Array
local function inputs(side)
  return gpu.random({ side, side }, { seed = 1 }), gpu.random({ side, side }, { seed = 2 })
end

---@param suffix string
---@param side integer
---@param count integer
local function measure_programs(suffix, side, count)
  local x, y = inputs(side)
  for name, program in pairs(programs) do
    local fused = harness.time_calls(name .. suffix, count, function()
      return gpu.fuse(program, x, y)
    end)
    local plain = program(x, y)
    assert(fused == plain or gpu.allclose(fused, plain, { rtol = 0, atol = 0 }), name)
  end
end

-- The solver is that of scripts/examples/conjugate_gradient.lua.
local function iterate(x, r, rr, p, next_p)
  local image = 4 * p.interior - (p[1] + p[2] + p[3] + p[4])
  local alpha = rr / p.interior:dot(image, KEEP)
  local next_r = r - alpha * image
  local next_rr = next_r:dot(next_r, KEEP)
  next_p.interior:copy(next_r + next_rr / rr * p.interior)
  return x + alpha * p.interior, next_r, next_rr
end

local function new_grid()
  local u = gpu.zeros { SOLVER_SIDE + 2, SOLVER_SIDE + 2 }
  return { interior = u[INTERIOR], neighbours(u) }
end

local function measure_solver()
  local p, next_p = new_grid(), new_grid()
  local x, r = gpu.zeros(p.interior.shape), gpu.full(p.interior.shape, 1)
  local rr = r:dot(r, KEEP)
  p.interior:copy(r)
  harness.time_calls("solver", 200, function()
    x, r, rr = gpu.fuse(iterate, x, r, rr, p, next_p)
    p, next_p = next_p, p
  end)
  assert(rr[1][1] < 1)
end

local groups = {}

function groups.fused()
  measure_programs("_small", SMALL, 3000)
  measure_solver()
  measure_programs("_large", LARGE, 10)
  for name in pairs(programs) do
    local command = "%s --no-cache %s first_%s"
    assert(os.execute(command:format(harness.quote(harness.command), harness.quote(arg[0]), name)))
  end
end

for name, program in pairs(programs) do
  groups["first_" .. name] = function()
    local x, y = gpu.full({ LARGE, LARGE }, 1), gpu.full({ LARGE, LARGE }, 3)
    harness.report(
      name .. "_first",
      harness.time(function()
        gpu.fuse(program, x, y)
      end)
    )
  end
end

---@param case string
---@param dtype string
---@param rows integer
---@param columns integer
local function measure_views(case, dtype, rows, columns)
  local x, out = gpu.full({ rows, columns }, 2, dtype), gpu.empty({ rows, columns }, dtype)
  local row, column = gpu.full(columns, 1, dtype), gpu.full({ rows, 1 }, 1, dtype)
  local cube = x:slice(1, rows // 64 * 64):reshape { 64, rows // 64, columns }
  local _, copy_time = harness.time_calls("copy_" .. case, 10, function()
    return out:copy(x)
  end)
  harness.report("copy_rate", 2 * x.bytes / copy_time)
  -- stylua: ignore
  local jobs = {
    add_row = function() return x + row end,
    add_column = function() return x + column end,
    scale_slice = function() return x[INTERIOR] * 1.5 end,
    copy_slice = function() return x[INTERIOR]:clone() end,
    swap_outer = function() return cube:permute({ 2, 1, 3 }):clone() end,
    swap_inner = function() return cube:permute({ 1, 3, 2 }):clone() end,
  }
  for name, job in pairs(jobs) do
    local result, seconds = harness.time_calls(name .. "_" .. case, 10, job)
    assert(result:min() == ((name:find "add" or name:find "scale") and 3 or 2), name)
    harness.report(("%s_%s_share"):format(name, case), copy_time / x.bytes * result.bytes / seconds)
  end
end

function groups.views()
  measure_views("float32", "float32", LARGE, LARGE)
  measure_views("float32_odd", "float32", 16381, 16411)
  measure_views("float16", "float16", LARGE, LARGE)
  measure_views("float64", "float64", LARGE, LARGE)
end

return groups
