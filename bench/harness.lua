-- What the Lua side of the benchmark shares.

local gpu = require "gpulua"

local harness = { REPEATS = 5 }

harness.folder = arg[0]:match "(.*/)" or "./"

-- The path of gpulua is the lowest entry of `arg`; the command's options come after it.
local first = 0
while arg[first - 1] do
  first = first - 1
end
harness.command = arg[first]
harness.build = harness.command:match "(.*/)" or "./"

---@param word string
---@return string # as one word of a shell command
function harness.quote(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

---@param path string
---@return string
function harness.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

-- Lua has no wall clock finer than a second, so the CPU device's events serve as one.
local clock = gpu.stream { device = "cpu" }
local epoch = clock:record()

---@return number seconds
function harness.now()
  return epoch:elapsed(clock:record())
end

---Times a function, the device's work included.
---@param run fun()
---@return number seconds
function harness.time(run)
  gpu.sync()
  local start = harness.now()
  run()
  gpu.sync()
  return harness.now() - start
end

---@param job string
---@param value number
function harness.report(job, value)
  print(("%s\t%g"):format(job, value))
end

---Reports the time of one call, from several rounds of many. Gives the last call's result.
---@param job string
---@param count integer
---@param call fun(): any
---@return any, number seconds of the middle round
function harness.time_calls(job, count, call)
  local result, times = call(), {}
  for round = 1, harness.REPEATS do
    times[round] = harness.time(function()
      for _ = 1, count do
        result = call()
      end
    end) / count
    harness.report(job, times[round])
  end
  table.sort(times)
  return result, times[#times // 2 + 1]
end

---@return integer bytes
function harness.resident()
  return 1024 * harness.read("/proc/self/status"):match "VmRSS:%s*(%d+)"
end

---@param value number?
---@param unit string?
---@return string
function harness.format(value, unit)
  if not value then
    return ""
  elseif unit == "bytes" then
    return ("%.1f MB"):format(value / 1e6)
  end
  for _, scale in ipairs { { 1, "s" }, { 1e-3, "ms" }, { 1e-6, "us" } } do
    if value >= scale[1] then
      return ("%.3g %s"):format(value / scale[1], scale[2])
    end
  end
  return ("%.3g ns"):format(value * 1e9)
end

---@param cells string[]
function harness.print_row(cells)
  print(("| %s |"):format(table.concat(cells, " | ")))
  io.stdout:flush()
end

---@param cells string[]
function harness.print_heading(cells)
  print()
  harness.print_row(cells)
  print(("| --- "):rep(#cells) .. "|")
end

return harness
