-- Wall-clock timing of work on the current device. Lua's own clock counts processor time.

local gpu = require("gpulua")

local timing = {}

function timing.best_of(runs, fn)
  local best = math.huge
  for _ = 1, runs do
    local start = gpu.record()
    start:sync()
    fn()
    local finish = gpu.record()
    finish:sync()
    best = math.min(best, start:elapsed(finish))
  end
  return best
end

return timing
