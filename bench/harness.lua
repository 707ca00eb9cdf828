-- What the Lua side of the benchmark shares.

local gpu = require "gpulua"

local harness = { REPEATS = 5 }

harness.folder = arg[0]:match "(.*/)" or "./"

---@param path string
---@return string
function harness.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

-- Lua has no wall clock finer than a second, but the CPU device's events are one.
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

---@return integer bytes
function harness.resident()
  return 1024 * harness.read("/proc/self/status"):match "VmRSS:%s*(%d+)"
end

return harness
