-- Tunes a register-tiled matrix product, and races it against gpu.matmul, which is cuBLAS on a GPU.

local gpu = require "gpulua"

-- A block of 16x16 threads computes one tile of c. Each thread computes ROWS x COLUMNS elements of
-- that tile, in registers. Every tile's sides must divide n.
local source = [=[
constexpr int SIDE = 16, THREADS = SIDE * SIDE, HEIGHT = SIDE * ROWS, WIDTH = SIDE * COLUMNS;

__device__ const float4 &four(const float &first) { return (const float4 &)first; }

// A thread's rows and columns lie in runs of four, so that a warp reads neighbouring float4s.
__device__ int place(int thread, int i) { return i / 4 * (4 * SIDE) + thread * 4 + i % 4; }

__global__ void __launch_bounds__(THREADS, 2) matmul(int n, const float *a, const float *b, float *c) {
  // The tile of a is transposed, and padded to spread its stores over the banks.
  __shared__ __align__(16) float tile_a[DEPTH][HEIGHT + 4], tile_b[DEPTH][WIDTH];
  int x = threadIdx.x % SIDE, y = threadIdx.x / SIDE;
  a += blockIdx.y * HEIGHT * n;
  b += blockIdx.x * WIDTH;
  c += blockIdx.y * HEIGHT * n + blockIdx.x * WIDTH;

  float sum[ROWS][COLUMNS] = {};
  for (int start = 0; start < n; start += DEPTH) {
    for (int i = 4 * threadIdx.x; i < HEIGHT * DEPTH; i += 4 * THREADS) {
      int row = i / DEPTH, k = i % DEPTH;
      float4 v = four(a[row * n + start + k]);
      tile_a[k][row] = v.x, tile_a[k + 1][row] = v.y, tile_a[k + 2][row] = v.z, tile_a[k + 3][row] = v.w;
    }
    for (int i = 4 * threadIdx.x; i < DEPTH * WIDTH; i += 4 * THREADS)
      (float4 &)tile_b[i / WIDTH][i % WIDTH] = four(b[(start + i / WIDTH) * n + i % WIDTH]);
    __syncthreads();

#pragma unroll
    for (int k = 0; k < DEPTH; k++) {
      __align__(16) float left[ROWS], right[COLUMNS];
      for (int i = 0; i < ROWS; i += 4) (float4 &)left[i] = four(tile_a[k][place(y, i)]);
      for (int j = 0; j < COLUMNS; j += 4) (float4 &)right[j] = four(tile_b[k][place(x, j)]);
      for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < COLUMNS; j++) sum[i][j] += left[i] * right[j];
    }
    __syncthreads();
  }

  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < COLUMNS; j += 4)
      (float4 &)c[place(y, i) * n + place(x, j)] = make_float4(sum[i][j], sum[i][j + 1], sum[i][j + 2], sum[i][j + 3]);
}]=]

local on_gpu = gpu.device().type == "gpu"
local n = on_gpu and 4096 or 128
local a = gpu.random({ n, n }, "float32", { seed = 1 })
local b = gpu.random({ n, n }, "float32", { seed = 2 })
local c, expected = gpu.empty { n, n }, gpu.matmul(a, b)

---@param kernel gpulua.Kernel
---@param p gpulua.Params
local function multiply(kernel, p)
  kernel { gpu.grid({ n, n }, { 16 * p.COLUMNS, 16 * p.ROWS }), 256 }(n, a, b, c)
end

local kernel, best, results = gpu.tune {
  source = source,
  params = { ROWS = { 4, 8 }, COLUMNS = { 4, 8 }, DEPTH = on_gpu and { 8, 16, 32 } or { 8 } },
  setup = function()
    c:fill(0)
  end,
  run = multiply,
  check = function()
    return gpu.allclose(c, expected, { rtol = 1e-4 })
  end,
}
print(results)

local work = { flops = 2 * n ^ 3 }
local ours = gpu.bench(function()
  multiply(kernel, best)
end, work)
local theirs = gpu.bench(function()
  gpu.matmul(a, b, { out = expected })
end, work)
print("tuned:      " .. tostring(ours))
print("gpu.matmul: " .. tostring(theirs))

local summary = "tune_matmul: %dx%d verified; %s reaches %.0f%% of gpu.matmul's speed"
print(summary:format(n, n, best, 100 * theirs.median / ours.median))
