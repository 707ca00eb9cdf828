-- Counts each particle's neighbours with a sort-based grid, and checks the counts against a search
-- of all the particles.
--
-- Sorting the particles by cell puts each cell's particles side by side. A histogram of the cells
-- and its running sum then say where each cell's run ends, so a particle searches only nine runs.

local gpu = require "gpulua"

local is_gpu = gpu.device().type == "gpu"
local COUNT, SIDE, SAMPLES = is_gpu and 200000 or 3000, is_gpu and 256 or 32, 200

-- The particles lie in the unit square, and are neighbours within the width of a cell.
local mod = gpu.compile(
  [=[
__device__ int cell_along(float x) { return int(x * SIDE); }

__device__ bool are_near(float2 a, float2 b) {
  return hypotf(a.x - b.x, a.y - b.y) < 1.0f / SIDE;
}

__global__ void find_cells(int n, const float2 *points, int *cells) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) cells[i] = cell_along(points[i].y) * SIDE + cell_along(points[i].x);
}

// The three cells of a row of the grid are one run.
__global__ void search_grid(int n, const float2 *sorted, const long long *order,
                            const long long *ends, int *neighbours) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int x = cell_along(sorted[i].x), y = cell_along(sorted[i].y), found = 0;
  for (int row = max(y - 1, 0); row <= min(y + 1, SIDE - 1); row++) {
    int first = row * SIDE + max(x - 1, 0), last = row * SIDE + min(x + 1, SIDE - 1);
    for (int j = first ? ends[first - 1] : 0; j < ends[last]; j++)
      found += j != i && are_near(sorted[i], sorted[j]);
  }
  neighbours[order[i]] = found;
}

__global__ void search_all(int samples, int n, const float2 *points, int *neighbours) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= samples) return;
  int found = 0;
  for (int j = 0; j < n; j++) found += j != i && are_near(points[i], points[j]);
  neighbours[i] = found;
}]=],
  { defines = { SIDE = SIDE } }
)

local points = gpu.random(2 * COUNT, { seed = 1 }):view "float2"
local cells, neighbours = gpu.empty(COUNT, "int32"), gpu.empty(COUNT, "int32")

local function count_neighbours()
  mod.find_cells { threads = COUNT }(COUNT, points, cells)
  local order = cells:argsort { base = 0 }
  local sorted = points:take(order, { base = 0 })
  local ends = cells:histogram(SIDE * SIDE, 0, SIDE * SIDE):cumsum()
  mod.search_grid { threads = COUNT }(COUNT, sorted, order, ends, neighbours)
end

count_neighbours()
local expected = gpu.empty(SAMPLES, "int32")
mod.search_all { threads = SAMPLES }(SAMPLES, COUNT, points, expected)
assert(gpu.allclose(neighbours:slice(1, SAMPLES), expected))
assert(neighbours:sum() % 2 == 0, "each pair is counted from both sides")
print(
  ("particle_grid: %d particles with %.1f neighbours each, %d of them verified"):format(
    COUNT,
    neighbours:mean(),
    SAMPLES
  )
)
print("sort and search", gpu.bench(count_neighbours))
