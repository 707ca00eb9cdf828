-- For with_limits: how soon an endless kernel raises, and how soon the next launch has run. The
-- limit holds for compiles too, so run it first with none and with WARM_UP set, to fill the cache.

local gpu = require "gpulua"

local mod = gpu.compile [[
  __global__ void spin() { for (long long start = clock64(); clock64() - start < 10e9;) {} }
  __global__ void count(int *p) { ++*p; }]]
local total = gpu.zeros(1, "int")
mod.count { 1, 1 }(total)
assert(total[1] == 1)

for round = 1, os.getenv "WARM_UP" and 0 or 5 do
  local start = gpu.clock()
  local ok, problem = pcall(function()
    mod.spin { 1, 1 }()
    gpu.sync()
  end)
  local raised = gpu.clock()
  assert(not ok and tostring(problem):find "time limit", problem)
  mod.count { 1, 1 }(total)
  assert(total[1] == round + 1)
  print(("time_limit\t%g\ntime_limit_next\t%g"):format(raised - start, gpu.clock() - raised))
end
