-- Prints the seconds that an empty launch takes, its execution included.

local gpu = require("gpulua")
local timing = require("timing")

local LAUNCHES, RUNS = 20000, 5

local launch = gpu.kernel("__global__ void empty() {}")({ 1, 32 })
print(timing.best_of(RUNS, function()
  for _ = 1, LAUNCHES do
    launch()
  end
end) / LAUNCHES)
