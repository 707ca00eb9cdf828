-- Frames that each drop one array of 4 MB, beside a Lua heap of a million tables. It runs under LuaJIT
-- too. The arguments are the collector's mode, or "luajit", and how many tables one table holds.

local gpu = require "gpulua"

local TABLES, FRAMES, LENGTH = 1000000, 1000, 1048576
local mode, width = arg[1], assert(tonumber(arg[2]))

if mode ~= "luajit" then
  collectgarbage(mode)
end
local heap = {}
for group = 1, TABLES / width do
  heap[group] = {}
  for i = 1, width do
    heap[group][i] = { i }
  end
end

-- The CPU device takes milliseconds to compute so many elements, which would hide the collector.
local x = gpu.zeros(LENGTH)
local make_temporary = gpu.device().platform == "cpu" and function()
  return gpu.empty(LENGTH)
end or function()
  return x + 1
end
make_temporary()

-- The clock also counts other processes' turns, and the process's time also counts its other
-- threads. So the smaller is nearer to this thread's own time.
local longest = 0
for _ = 1, FRAMES do
  local wall, processor = gpu.clock(), os.clock()
  make_temporary()
  longest = math.max(longest, math.min(gpu.clock() - wall, os.clock() - processor))
  gpu.sync()
end

local memory, job = gpu.device():memory(), ("heap_%s_%d"):format(mode, width)
assert(#heap * #heap[1] == TABLES)
print(("%s\t%g\n%s_memory\t%g"):format(job, longest, job, memory.used + memory.cached))
