-- A float16 matrix product on the tensor cores, through <mma.h>, checked against gpu.matmul.

local gpu = require "gpulua"

local TILE, WARPS = 16, 4
local matmul = gpu.kernel(
  [=[
#include <mma.h>
using namespace nvcuda::wmma;

// Each warp makes one tile of c, and sums in float.
__global__ void matmul(int k, int n, const half *a, const half *b, float *c) {
  int row = (blockIdx.y * blockDim.y + threadIdx.y) * TILE, column = blockIdx.x * TILE;
  fragment<matrix_a, TILE, TILE, TILE, half, row_major> tile_a;
  fragment<matrix_b, TILE, TILE, TILE, half, row_major> tile_b;
  fragment<accumulator, TILE, TILE, TILE, float> sum;
  fill_fragment(sum, 0);
  for (int start = 0; start < k; start += TILE) {
    load_matrix_sync(tile_a, &a[row * k + start], k);
    load_matrix_sync(tile_b, &b[start * n + column], n);
    mma_sync(sum, tile_a, tile_b, sum);
  }
  store_matrix_sync(&c[row * n + column], sum, n, mem_row_major);
}]=],
  { defines = { TILE = TILE } }
)

local m, k, n = 256, 320, 192
local a = gpu.random({ m, k }, "float16", { seed = 1, min = -1, max = 1 })
local b = gpu.random({ k, n }, "float16", { seed = 2, min = -1, max = 1 })
local c = gpu.empty { m, n }
matmul { { n // TILE, m // (TILE * WARPS) }, { 32, WARPS } }(k, n, a, b, c)

local expected = gpu.matmul(a:astype "float32", b:astype "float32")
assert(gpu.allclose(c, expected, { rtol = 1e-3, atol = 1e-3 }))
print(("tensor_core: %dx%d times %dx%d verified on %s"):format(m, k, k, n, gpu.device()))
