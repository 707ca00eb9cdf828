-- What compute capability 9.0 adds: tensor maps, distributed shared memory and wgmma.

local gpu = require "gpulua"
local support = require "support"
local lu = support.luaunit
local raises, contains = support.assert_raises, support.assert_contains

local T = {}

local TMA = [=[
#include <cuda.h>
#include <cuda/barrier>
#include <cuda/ptx>
namespace ptx = cuda::ptx;

constexpr int TILE = 8 * 32;

// Loads the box at (x, y), and shows it as it lies in shared memory.
__device__ void load_box(const CUtensorMap *map, int x, int y, float *out) {
  __shared__ alignas(1024) float tile[TILE];
  __shared__ uint64_t arrived;
  if (threadIdx.x == 0) {
    int32_t corner[] = { x, y };
    ptx::mbarrier_init(&arrived, 1);
    ptx::fence_proxy_async();
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &arrived, sizeof tile);
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, tile, map, corner, &arrived);
  }
  __syncthreads();
  bool done = false;
  for (long long start = clock64(); !done && clock64() - start < 2000000000;)
    done = ptx::mbarrier_try_wait_parity(&arrived, 0);
  out[threadIdx.x] = done ? tile[threadIdx.x] : -1;
}

struct Job { int x, y; CUtensorMap map; };
__global__ void load(int x, int y, const __grid_constant__ CUtensorMap map, float *out) { load_box(&map, x, y, out); }
__global__ void load_job(const __grid_constant__ Job job, float *out) { load_box(&job.map, job.x, job.y, out); }

__global__ void store(int x, int y, const __grid_constant__ CUtensorMap map) {
  __shared__ alignas(1024) float tile[TILE];
  tile[threadIdx.x] = threadIdx.x + 1;
  ptx::fence_proxy_async();
  __syncthreads();
  if (threadIdx.x == 0) {
    int32_t corner[] = { x, y };
    ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, &map, corner, tile);
    ptx::cp_async_bulk_commit_group();
    ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
  }
}

__global__ void crash(int *p) { *p = 1; }]=]

local CLUSTER = [=[
#include <cooperative_groups.h>

__global__ void read_neighbour(int *out) {
  __shared__ int mine[32];
  auto cluster = cooperative_groups::this_cluster();
  mine[threadIdx.x] = 100 * blockIdx.x + threadIdx.x;
  cluster.sync();
  int *next = cluster.map_shared_rank(mine, (cluster.block_rank() + 1) % cluster.num_blocks());
  out[32 * blockIdx.x + threadIdx.x] = next[threadIdx.x];
  cluster.sync();
}]=]

local WGMMA = [=[
#include <cuda_fp16.h>
#include <stdint.h>

// Operands lie in blocks of 8 x 8: 128 bytes apart along k, and 256 along the other axis.
__device__ int place(int row, int k) { return row / 8 * 128 + k / 8 * 64 + row % 8 * 8 + k % 8; }

__device__ uint64_t describe(const __half *tile) {
  return (__cvta_generic_to_shared(tile) & 0x3ffff) >> 4 | (128ull >> 4) << 16 | (256ull >> 4) << 32;
}

// c[64][8] = a[64][16] * transpose(b[8][16]), by one warpgroup.
__global__ void multiply(const __half *a, const __half *b, float *c) {
  __shared__ alignas(128) __half left[64 * 16];
  __shared__ alignas(128) __half right[8 * 16];
  int t = threadIdx.x;
  for (int i = t; i < 64 * 16; i += 128) left[place(i / 16, i % 16)] = a[i];
  right[place(t / 16, t % 16)] = b[t];
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  float d[4] = {};
  asm volatile("wgmma.fence.sync.aligned;\n"
               "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;\n"
               "wgmma.commit_group.sync.aligned;\n"
               "wgmma.wait_group.sync.aligned 0;"
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
               : "l"(describe(left)), "l"(describe(right))
               : "memory");
  for (int i = 0; i < 4; i++) c[(t / 32 * 16 + t % 32 / 4 + i / 2 * 8) * 8 + t % 4 * 2 + i % 2] = d[i];
}]=]

local function has_tma()
  return gpu.device().attributes.tensor_map_access_supported == 1
end

local function tma_kernels()
  lu.skipIf(not has_tma(), "needs a GPU with TMA")
  return gpu.compile(TMA)
end

local ROWS, COLUMNS, BOX = 20, 48, { 8, 32 }

local function numbered()
  return (gpu.range(ROWS * COLUMNS) + 1):reshape { ROWS, COLUMNS }
end

-- The expected box of numbered() at (x, y). A 128-byte swizzle XORs the index of each 16-byte part
-- with the low bits of its row's index.
local function expected_box(x, y, is_swizzled)
  local box = {}
  for row = 0, 7 do
    for column = 0, 31 do
      local place = column
      for _, bit in ipairs(is_swizzled and { 1, 2, 4 } or {}) do
        if row % (2 * bit) >= bit then
          place = place + (column % (8 * bit) >= 4 * bit and -4 or 4) * bit
        end
      end
      local is_inside = y + row < ROWS and x + column < COLUMNS
      box[32 * row + place + 1] = is_inside and (y + row) * COLUMNS + x + column + 1 or 0
    end
  end
  return box
end

function T.test_a_map_of_a_view_skips_the_gaps_between_its_rows()
  local load, out = tma_kernels().load { 1, 256 }, gpu.zeros(256)
  local view = gpu.full({ 2 * ROWS, COLUMNS + 8 }, -5)[{ { 1, -1, 2 }, { 5, -5 } }]:copy(numbered())
  load(32, 16, gpu.tensor_map(view, { box = BOX }), out)
  lu.assertEquals(out:table(), expected_box(32, 16, false))
end

function T.test_broken_rules_are_named_on_any_device()
  local function refuses(array, options, ...)
    raises(function()
      gpu.tensor_map(array, options)
    end, ...)
  end
  local matrix = gpu.zeros { 64, 64 }
  refuses(matrix, nil, "box")
  refuses(
    matrix,
    { box = { 8 } },
    "cannot make a tensor map of float32[64, 64]",
    "each of its 2 axes"
  )
  refuses(matrix, { box = { 0, 8 } }, "1 to 256, not 0")
  refuses(matrix, { box = { 257, 8 } }, "1 to 256, not 257")
  refuses(matrix, { box = { 8, 6 } }, "multiple of 16 bytes, not 24")
  refuses(matrix, { box = { 256, 256 } }, "shared memory")
  refuses(matrix, { box = { 8, 32 }, swizzle = 64 }, "128 bytes, past the swizzle's span of 64")
  refuses(matrix, { box = { 8, 16 }, swizzle = "32B" }, "span of 32")
  refuses(matrix, { box = { 8, 8 }, swizzle = 48 }, "0, 32, 64 or 128")
  refuses(matrix, { box = { 8, 8 }, swizle = 32 }, "did you mean 'swizzle'")
  refuses(gpu.zeros { 8, 10 }, { box = { 4, 4 } }, "stride", "axis 1 is 40")
  refuses(gpu.zeros(64):slice(2, 33), { box = 8 }, "aligned to 16 bytes")
  refuses(gpu.zeros { 0, 8 }, { box = { 4, 4 } }, "1 to 2^32")
  refuses(gpu.zeros { 1, 1, 1, 1, 1, 4 }, { box = { 1, 1, 1, 1, 1, 4 } }, "1 to 5 dimensions")
  refuses(gpu.zeros(8, "float4"), { box = 4 }, "must be numbers")
end

function T.test_a_device_without_tma_says_so()
  local matrix = gpu.zeros({ 8, 8 }, "float32", { device = "cpu" })
  raises(function()
    gpu.tensor_map(matrix, { box = { 8, 8 } })
  end, "cpu:0 has no TMA")
end

function T.test_a_tensor_map_parameter_takes_only_a_tensor_map()
  local kernel =
    gpu.kernel "#include <cuda.h>\n__global__ void k(const __grid_constant__ CUtensorMap map) {}"
  for _, wrong in ipairs { gpu.zeros(32), {}, ("\0"):rep(128) } do
    raises(function()
      kernel { 1, 1 }(wrong)
    end, "argument 1 'map': expected CUtensorMap", "gpu.tensor_map")
  end
end

function T.test_the_kernels_assemble_on_any_machine()
  for _, source in ipairs { TMA, CLUSTER, WGMMA } do
    lu.assertTrue(#gpu.compile(source, { arch = "sm_90a" }):cubin() > 0)
  end
end

function T.test_loads_fill_with_zeros_past_the_edge()
  local module, out = tma_kernels(), gpu.zeros(256)
  local map = gpu.tensor_map(numbered(), { box = BOX })
  collectgarbage()
  for _, corner in ipairs { { 0, 0 }, { 4, 3 }, { 32, 16 } } do
    module.load { 1, 256 }(corner[1], corner[2], map, out)
    lu.assertEquals(
      out:table(),
      expected_box(corner[1], corner[2]),
      "at " .. table.concat(corner, ", ")
    )
  end
  module.load_job { 1, 256 }({ x = 8, y = 1, map = map }, out)
  lu.assertEquals(out:table(), expected_box(8, 1))
  contains(tostring(map), "tensor map of float32[20, 48]", "box [8, 32]")
  map:free()
  raises(function()
    module.load { 1, 256 }(0, 0, map, out)
  end, "has been freed")
end

function T.test_swizzled_loads()
  local module, out = tma_kernels(), gpu.zeros(256)
  module.load { 1, 256 }(4, 8, gpu.tensor_map(numbered(), { box = BOX, swizzle = 128 }), out)
  lu.assertEquals(out:table(), expected_box(4, 8, true))
end

function T.test_a_host_read_waits_for_a_store_on_a_stream()
  local module, matrix = tma_kernels(), gpu.zeros { ROWS, COLUMNS }
  module.store { 1, 256, 0, gpu.stream() }(16, 2, gpu.tensor_map(matrix, { box = BOX }))
  lu.assertEquals({ matrix[3][17], matrix[10][48], matrix:sum() }, { 1, 256, 256 * 257 / 2 })
end

function T.test_a_copy_of_a_struct_keeps_the_array_of_its_map()
  local module, out = tma_kernels(), gpu.zeros(256)
  local Job, matrix = module:type "Job", numbered()
  local map = gpu.tensor_map(matrix, { box = BOX })
  local first, second = gpu.array({ { 4, 8, map } }, Job), gpu.zeros(1, Job)
  second[1] = first[1]
  for _, resource in ipairs { matrix, map, first } do
    resource:free()
  end
  collectgarbage()
  local reusers = { gpu.zeros { ROWS, COLUMNS }, gpu.zeros { ROWS, COLUMNS } }
  module.load_job { 1, 256 }(second[1], out)
  lu.assertEquals({ out:table(), #reusers }, { expected_box(4, 8), 2 })
end

function T.test_a_map_outlives_a_fault_under_isolation()
  tma_kernels()
  local result = support.script("local module = gpu.compile [=[" .. TMA .. "]=]\n" .. [[
    local map, out = gpu.tensor_map(gpu.range(256):reshape { 8, 32 }, { box = { 8, 32 } }), gpu.zeros(256)
    assert(not pcall(function()
      module.crash { 1, 1 }(gpu.null)
      gpu.sync()
    end))
    module.load { 1, 256 }(0, 0, map, out)
    assert(gpu.allclose(out, gpu.range(256)))]], { flags = { "--isolate" } })
  lu.assertEquals(result.code, 0, result.err)
end

function T.test_distributed_shared_memory()
  lu.skipIf(gpu.device().attributes.cluster_launch ~= 1, "needs a GPU with clusters")
  local out, expected = gpu.zeros(8 * 32, "int32"), {}
  gpu.kernel(CLUSTER) { 8, 32, cluster = 4 }(out)
  for block = 0, 7 do
    for thread = 0, 31 do
      expected[#expected + 1] = 100 * (block - block % 4 + (block + 1) % 4) + thread
    end
  end
  lu.assertEquals(out:table(), expected)
end

function T.test_wgmma_runs_or_the_device_says_why_not()
  local a = gpu.random({ 64, 16 }, "int32", { seed = 1, min = -8, max = 8 }):astype "float16"
  local b = gpu.random({ 8, 16 }, "int32", { seed = 2, min = -8, max = 8 }):astype "float16"
  local c = gpu.zeros { 64, 8 }
  local function multiply()
    gpu.kernel(WGMMA, { arch = "sm_90a" }) { 1, 128 }(a, b, c)
  end
  if not has_tma() or gpu.device().attributes.compute_capability_major ~= 9 then
    raises(multiply, support.on_gpu() and "sm_90a" or "CPU device")
    return
  end
  multiply()
  lu.assertEquals(
    c:table(),
    gpu.matmul(a:astype "float32", b:astype("float32"):transpose()):table()
  )
end

function T.test_a_gpu_names_the_arch_that_it_cannot_run()
  support.need_gpu()
  lu.skipIf(
    gpu.device().attributes.compute_capability_major == 10,
    "needs a GPU outside the sm_100 family"
  )
  local ok, kernel = pcall(gpu.kernel, "__global__ void k() {}", { arch = "sm_100a" })
  lu.skipIf(not ok, "needs an NVRTC that knows sm_100a")
  raises(function()
    kernel { 1, 1 }()
  end, "arch sm_100a", "compute capability", "cannot run")
end

return T
