-- A sum by warp shuffles, checked against gpulua's own and timed beside it.

local gpu = require "gpulua"

local sum = gpu.kernel [=[
__global__ void sum(long long n, const float *x, float *total) {
  float mine = 0;
  long long stride = (long long)gridDim.x * blockDim.x;
  for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride) mine += x[i];
  for (int distance = warpSize / 2; distance; distance /= 2)
    mine += __shfl_down_sync(~0u, mine, distance);
  if (threadIdx.x % warpSize == 0) atomicAdd(total, mine);
}]=]

local device = gpu.device()
local x, total = gpu.random(device.type == "gpu" and 2 ^ 26 or 2 ^ 20, { seed = 1 }), gpu.zeros(1)
local launch = sum { 8 * device.info.max_compute_units, 256 }

launch(#x, x, total)
assert(gpu.allclose(total, { x:sum() }, { rtol = 1e-4 }))
print(("reduce: a sum of %d numbers verified"):format(#x))

print(
  "this kernel",
  gpu.bench(function()
    launch(#x, x, total)
  end, { bytes = x.bytes })
)
print(
  "x:sum()",
  gpu.bench(function()
    x:sum()
  end, { bytes = x.bytes })
)
