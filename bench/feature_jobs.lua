-- The kernels of features.cu, which need compute capability 9.0: what each costs to launch, and
-- how long it runs.

local gpu = require "gpulua"
local harness = require "harness"

local BLOCK, TILE, BLOCKS, ROUNDS, LAUNCHES, LONG_LAUNCHES = 256, 16, 256, 2000, 20000, 20

return function()
  local mod, out = gpu.load "features.cu", gpu.empty(BLOCKS * BLOCK)
  local ones = gpu.full({ BLOCK, BLOCK }, 1)
  local features = {
    { name = "sampling", input = gpu.texture(ones, { filter = "linear" }) },
    { name = "cooperative", input = ones, cooperative = true },
    { name = "cluster", input = ones, cluster = 2 },
    { name = "tensor_core", input = ones:astype "float16" },
    { name = "tma", input = gpu.tensor_map(ones, { box = { TILE, TILE } }) },
  }
  for _, feature in ipairs(features) do
    local kernel, input = mod[feature.name], feature.input
    local cooperative, cluster = feature.cooperative, feature.cluster
    local function time(job, blocks, rounds, count)
      out:fill(0)
      local seconds = harness.time(function()
        for _ = 1, count do
          kernel { blocks, BLOCK, cooperative = cooperative, cluster = cluster }(input, out, rounds)
        end
      end)
      assert(out[1] == rounds, feature.name)
      harness.report(feature.name .. job, seconds / count)
    end
    for _ = 1, harness.REPEATS do
      time("_launch", 2, 1, LAUNCHES)
      time("_kernel", BLOCKS, ROUNDS, LONG_LAUNCHES)
    end
  end
end
