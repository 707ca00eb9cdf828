-- Many steps of heat diffusion in one cooperative launch, with a grid-wide barrier between them.

local gpu = require "gpulua"

local CELLS, STEPS, BLOCK = 4096, 100, 128

local diffuse = gpu.kernel [=[
#include <cooperative_groups.h>

// The result is in `now` after an even number of steps.
__global__ void diffuse(int n, int steps, float *now, float *next) {
  auto grid = cooperative_groups::this_grid();
  for (int step = 0; step < steps; step++) {
    for (int i = grid.thread_rank(); i < n; i += grid.num_threads())
      next[i] = 0.5f * now[i] + 0.25f * (now[(i + n - 1) % n] + now[(i + 1) % n]);
    grid.sync();
    float *old = now;
    now = next, next = old;
  }
}]=]

local heat = gpu.random(CELLS, "float32", { seed = 1 })
local expected = heat:table()

-- All blocks must be resident at once, so the grid is sized for the device, not for the data. Each
-- thread handles several cells.
local _, per_multiprocessor = diffuse:occupancy(BLOCK)
local blocks = math.min(per_multiprocessor * gpu.device().info.max_compute_units, CELLS / BLOCK)
diffuse { blocks, BLOCK, cooperative = true }(CELLS, STEPS, heat, gpu.empty(CELLS))

for _ = 1, STEPS do
  local now = expected
  expected = {}
  for i = 1, CELLS do
    expected[i] = 0.5 * now[i] + 0.25 * (now[(i - 2) % CELLS + 1] + now[i % CELLS + 1])
  end
end
assert(gpu.allclose(heat, expected, { atol = 1e-5 }))
print(("%d steps in %d blocks verified on %s"):format(STEPS, blocks, tostring(gpu.device())))
