-- What each way of installing must be able to run.

local gpu = require "gpulua"

local saxpy = gpu.kernel [=[
#include <stdint.h>
__global__ void saxpy(int32_t n, float a, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}]=]

local x, y = gpu.array { 1, 2, 3 }, gpu.zeros(3)
local launch = saxpy { 1, 32 }
-- In a Lua built as C++, this error is an exception that passes through the library.
assert(not pcall(launch, "three", 2, x, y))
launch(#x, 2, x, y)
print(y)
