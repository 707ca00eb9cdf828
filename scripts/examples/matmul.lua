-- A matrix product through tiles in shared memory, checked against plain Lua.

local gpu = require "gpulua"

local TILE = 16
local matmul = gpu.kernel(
  [=[
__global__ void matmul(int m, int k, int n, const float *a, const float *b, float *c) {
  __shared__ float tile_a[TILE][TILE], tile_b[TILE][TILE];
  int x = threadIdx.x, y = threadIdx.y;
  int row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
  float sum = 0;
  for (int start = 0; start < k; start += TILE) {
    tile_a[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0;
    tile_b[y][x] = column < n && start + y < k ? b[(start + y) * n + column] : 0;
    __syncthreads();
    for (int i = 0; i < TILE; i++) sum += tile_a[y][i] * tile_b[i][x];
    __syncthreads();
  }
  if (row < m && column < n) c[row * n + column] = sum;
}]=],
  { defines = { TILE = TILE } }
)

---@param rows integer
---@param columns integer
---@return number[][]
local function random_matrix(rows, columns)
  local matrix = {}
  for i = 1, rows do
    matrix[i] = {}
    for j = 1, columns do
      matrix[i][j] = math.random() - 0.5
    end
  end
  return matrix
end

local m, k, n = 150, 200, 170
local a, b = random_matrix(m, k), random_matrix(k, n)
local c = gpu.empty { m, n }
matmul { threads = c, block = { TILE, TILE } }(m, k, n, gpu.array(a), gpu.array(b), c)

local worst = 0
for i, row in ipairs(c:table()) do
  for j = 1, n do
    local sum = 0
    for l = 1, k do
      sum = sum + a[i][l] * b[l][j]
    end
    assert(math.abs(row[j] - sum) < 1e-4, "wrong result")
    worst = math.max(worst, math.abs(row[j] - sum))
  end
end
print(
  ("matmul: %dx%d times %dx%d verified on %s, worst error %.1e"):format(
    m,
    k,
    k,
    n,
    gpu.device(),
    worst
  )
)
