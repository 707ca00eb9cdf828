-- y = a * x + y, checked against plain Lua.

local gpu = require "gpulua"

local saxpy = gpu.kernel [=[
__global__ void saxpy(int n, float a, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}]=]

local n = 100000
local x, y = gpu.range(n), gpu.full(n, 1)
saxpy { threads = n }(n, 2, x, y)

for i, value in ipairs(y:table()) do
  assert(value == 2 * (i - 1) + 1, "wrong result")
end
print(y)
print(("saxpy: %d elements verified on %s"):format(n, gpu.device()))
