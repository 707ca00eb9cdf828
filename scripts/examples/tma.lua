-- Transposes a matrix with the tensor memory accelerator, which also deals with the ragged edges.

local gpu = require "gpulua"

local ROWS, COLUMNS, TILE = 1000, 1500, 32

local device = gpu.device()
if device.attributes.tensor_map_access_supported ~= 1 then
  print(("skipped: %s has no TMA, which needs compute capability 9.0"):format(tostring(device)))
  return
end

local transpose = gpu.kernel(
  [=[
#include <cuda.h>
#include <cuda/ptx>
namespace ptx = cuda::ptx;

__global__ void transpose(const __grid_constant__ CUtensorMap from, const __grid_constant__ CUtensorMap to) {
  __shared__ alignas(128) float tile[TILE][TILE];
  __shared__ alignas(128) float turned[TILE][TILE];
  __shared__ uint64_t arrived;
  int32_t x = blockIdx.x * TILE, y = blockIdx.y * TILE;
  bool is_leader = threadIdx.x == 0 && threadIdx.y == 0;

  if (is_leader) {
    int32_t corner[] = { x, y };
    ptx::mbarrier_init(&arrived, 1);
    ptx::fence_proxy_async();
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &arrived, sizeof tile);
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, tile, &from, corner, &arrived);
  }
  __syncthreads();
  for (long long start = clock64(); !ptx::mbarrier_try_wait_parity(&arrived, 0);)
    if (clock64() - start > 2000000000) __trap(); // a wrong byte count would wait for ever

  turned[threadIdx.y][threadIdx.x] = tile[threadIdx.x][threadIdx.y];
  ptx::fence_proxy_async(); // so that TMA sees those writes
  __syncthreads();

  if (is_leader) {
    int32_t corner[] = { y, x };
    ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, &to, corner, turned);
    ptx::cp_async_bulk_commit_group();
    ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
  }
}]=],
  { defines = { TILE = TILE } }
)

local matrix, result = gpu.random { ROWS, COLUMNS }, gpu.zeros { COLUMNS, ROWS }
local tiles = { box = { TILE, TILE } }
local from, to = gpu.tensor_map(matrix, tiles), gpu.tensor_map(result, tiles)
transpose { threads = matrix, block = { TILE, TILE } }(from, to)

assert(gpu.allclose(result, matrix:transpose(), { rtol = 0, atol = 0 }))
print(("a transpose through a %s verified"):format(tostring(from)))
