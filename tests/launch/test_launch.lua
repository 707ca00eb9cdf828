-- Launch configurations, and the conversion and checking of arguments.

local gpu = require "gpulua"
local support = require "support"
local lu, raises = support.luaunit, support.assert_raises
local pow2 = support.pow2

local T = {}

local mod = gpu.compile [=[
#include <cuda_fp16.h>
#include <cuda_bf16.h>
enum Mode { SLOW = -1, FAST = 7 };

__global__ void saxpy(int n, float a, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}
__global__ void integers(signed char a, unsigned short b, int c, unsigned d, long long e, size_t f,
                         Mode g, bool h, long long *out) {
  long long all[] = { a, b, c, d, e, (long long)f, g, h };
  for (int i = 0; i < 8; i++) out[i] = all[i];
}
__global__ void floats(__half a, __nv_bfloat16 b, float c, double d, double *out) {
  out[0] = __half2float(a); out[1] = __bfloat162float(b); out[2] = c; out[3] = d;
}
__global__ void extents(dim3 a, uint3 b, unsigned *out) { out[0] = a.x * 100 + a.y * 10 + a.z; out[1] = b.z; }
__global__ void pointers(const float4 *v, const void *any, float *out) { out[0] = v ? v[1].y : -1; out[1] = any != 0; }
__global__ void pixels(uchar4 *p) { p[0].w = 255; }
__global__ void shape(unsigned *out) {
  if (threadIdx.x | threadIdx.y | threadIdx.z | blockIdx.x | blockIdx.y | blockIdx.z) return;
  unsigned all[] = { gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y, blockDim.z };
  for (int i = 0; i < 6; i++) out[i] = all[i];
}
__global__ void visit(int *a, int width, int height, int depth) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  int z = blockIdx.z * blockDim.z + threadIdx.z;
  if (x < width && y < height && z < depth) a[(z * height + y) * width + x] += 1;
}
__global__ void both_shared(int words, int *out) {
  __shared__ int fixed[1024];
  extern __shared__ int dynamic[];
  fixed[threadIdx.x] = threadIdx.x;
  dynamic[words - 1 - threadIdx.x] = 100;
  __syncthreads();
  *out = fixed[blockDim.x - 1] + dynamic[words - blockDim.x];
}
__global__ void __launch_bounds__(64) bounded() {}
struct Large { int values[8000]; };
__global__ void large(Large l, int *out) { *out = l.values[0] + l.values[7999]; }
struct alignas(64) Aligned { int value; };
__global__ void aligned(char before, Aligned a, int after, int *out) { *out = before + a.value + after; }
]=]
local saxpy = mod.saxpy

local function shape_of(config)
  local out = gpu.zeros(6, "uint32")
  mod.shape(config)(out)
  return out:table()
end

function T.test_saxpy_and_a_kept_launcher()
  local x, y = gpu.array { 1, 2, 3 }, gpu.zeros(3)
  local launcher = saxpy { 1, 256 }
  launcher(#x, 2, x, y)
  saxpy { 1, 1 }(3, 100, x, y)
  launcher(6 / 2, 0.5, x, y)
  lu.assertEquals(y:table(), { 102.5, 5, 7.5 })
  support.assert_contains(tostring(launcher), "saxpy", "256")
  lu.assertEquals(tostring(saxpy), "kernel saxpy(int n, float a, const float *x, float *y)")
end

function T.test_integers()
  local out = gpu.zeros(8, "int64")
  local good = { -128, 65535, -2 ^ 31, 2 ^ 32 - 1, math.mininteger, math.maxinteger, -1, true, out }
  mod.integers { 1, 1 }(table.unpack(good))
  lu.assertEquals(
    out:table(),
    { -128, 65535, -2 ^ 31, 2 ^ 32 - 1, math.mininteger, math.maxinteger, -1, 1 }
  )
  local function with(position, value)
    local arguments = { table.unpack(good) }
    arguments[position] = value
    return function()
      mod.integers { 1, 1 }(table.unpack(arguments, 1, 9))
    end
  end
  raises(with(1, 128), "integers", "'a'", "signed char", "128", "range")
  raises(with(2, -1), "'b'", "unsigned short", "negative")
  raises(with(3, 2.5), "'c'", "int", "2.5", "not an integer")
  raises(with(3, 2 ^ 31), "'c'", "range")
  raises(with(3, "1"), "'c'", "string")
  raises(with(3, out), "'c'", "int", "int64[8]")
  raises(with(4, 2 ^ 32), "'d'", "range")
  raises(with(5, 2 ^ 63), "'e'", "range")
  raises(with(6, -1), "'f'", "size_t", "negative")
  raises(with(7, 2 ^ 32), "'g'", "Mode", "range")
  raises(with(8, 1), "'h'", "bool", "number")
  raises(with(8, nil), "'h'", "nil")
end

function T.test_a_uint64_takes_all_64_bits()
  support.need_integers()
  local out = gpu.zeros(2, "uint64")
  local launch = gpu.kernel [[
    typedef size_t Count;
    struct Key { uint64_t bits; };
    __global__ void k(unsigned long long a, Key b, const Count n, uint64_t *out) {
      out[0] = a >> 60, out[1] = b.bits >> 32;
    }]] { 1, 1 }
  launch(0xD1B54A32D192ED03, { -1 }, 1, out)
  lu.assertEquals(out:table(), { 13, 0xffffffff })
  raises(function()
    launch(1, { 1 }, -1, out)
  end, "'n'", "negative")
end

function T.test_floats()
  local out = gpu.zeros(4, "double")
  local launch = mod.floats { 1, 1 }
  launch(1 + 2 ^ -10, 257, 2 ^ -149, 0.1, out)
  lu.assertEquals(out:table(), { 1 + 2 ^ -10, 256, 2 ^ -149, 0.1 })
  launch(math.huge, -math.huge, 2, 3, out)
  lu.assertEquals(out:table(), { math.huge, -math.huge, 2, 3 })
  raises(function()
    launch(65520, 0, 0, 0, out)
  end, "'a'", "__half", "infinite")
  raises(function()
    launch(0, 0, 1e39, 0, out)
  end, "'c'", "float", "infinite")
  raises(function()
    launch(0, 0, 0, "1", out)
  end, "'d'", "double", "string")
end

function T.test_dim3_arguments()
  local out = gpu.zeros(2, "uint32")
  mod.extents { 1, 1 }(gpu.dim3(2, 3, 4), gpu.dim3(5, 6, 7), out)
  lu.assertEquals(out:table(), { 234, 7 })
  mod.extents { 1, 1 }({ 2, 3 }, { 5, 6, 8 }, out)
  lu.assertEquals(out:table(), { 231, 8 })
  mod.extents { 1, 1 }(2, 5, out)
  lu.assertEquals(out:table(), { 211, 1 })
  raises(function()
    gpu.zeros(1, "uint3"):fill { 5, 6 }
  end, "'z'", "missing")
  local shape = gpu.empty { 2, 3, 4 }.shape
  raises(function()
    mod.extents { 1, 1 }(shape, gpu.dim3(), out)
  end, "'a'", "reverse")
  raises(function()
    mod.extents { 1, 1 }(gpu.dim3(), shape, out)
  end, "'b'", "reverse")
end

function T.test_no_count_is_truncated_into_a_dim3()
  raises(function()
    shape_of { pow2(32) + 1, 1 }
  end, "grid", "4294967297")
  raises(function()
    shape_of { threads = pow2(40) + 1, block = 256 }
  end, "grid.x is 4294967297", "limit")
end

function T.test_cudas_limits_on_parameters_and_constants()
  local out = gpu.zeros(1, "int")
  local function run(parameter_bytes, constant_bytes)
    local module = gpu.compile(
      [=[
        struct Text { char bytes[PARAMETERS - 8]; };
        __constant__ char table[CONSTANTS] = { 1, 2 };
        __global__ void k(int *out, Text text) { *out = text.bytes[0] + table[text.bytes[1]]; }
      ]=],
      { defines = { PARAMETERS = parameter_bytes, CONSTANTS = constant_bytes } }
    )
    module.k { 1, 1 }(out, { "\40\1" })
  end
  run(32764, 65536)
  lu.assertEquals(out[1], 42)
  raises(function()
    run(32765, 65536)
  end, "32764")
  raises(function()
    run(32764, 65537)
  end, "constant")
end

function T.test_pointers()
  local out, floats = gpu.zeros(2), gpu.range(12)
  for _, vectors in ipairs {
    floats,
    floats:view "float4",
    { { 0, 0, 0, 0 }, { x = 0, y = 5, z = 0, w = 0 } },
  } do
    mod.pointers { 1, 1 }(vectors, gpu.zeros(1, "int8"), out:fill(0))
    lu.assertEquals(out:table(), { 5, 1 })
  end
  mod.pointers { 1, 1 }(gpu.null, gpu.null, out)
  lu.assertEquals(out:table(), { -1, 0 })
  raises(function()
    mod.pointers { 1, 1 }(floats:slice(2), gpu.null, out)
  end, "'v'", "aligned")
  raises(function()
    mod.pixels { 1, 1 }(gpu.zeros({ 4, 4, 3 }, "uint8"))
  end, "uchar4 *", "channels")
end

function T.test_refused_pointers_launch_nothing()
  local x, y, freed = gpu.array { 1 }, gpu.zeros(1), gpu.zeros(1)
  freed:free()
  local launch = saxpy { 1, 1 }
  raises(function()
    launch(1, 1, gpu.zeros(1, "double"), y)
  end, "saxpy", "'x'", "const float *", "float64")
  raises(function()
    launch(1, 1, freed, y)
  end, "'x'", "freed")
  raises(function()
    launch(1, 1, nil, y)
  end, "'x'", "nil", "gpu.null")
  raises(function()
    launch(1, 1, x.pointer, y)
  end, "'x'", "number")
  raises(function()
    launch(1, 1, x, { 0 })
  end, "'y'", "writes would be lost")
  raises(function()
    launch(1, 1, { "a" }, y)
  end, "x[1]", "string")
  raises(function()
    launch(1, 1, x)
  end, "takes 4", "given 3", "saxpy(int n, float a, const float *x, float *y)")
  raises(function()
    launch(1, 1, x, y, y)
  end, "given 5")
  raises(function()
    saxpy(1, 1, x, y)
  end, "{ grid, block }")
  lu.assertEquals(y[1], 0)
  launch(1, 2, { 21 }, y)
  lu.assertEquals(y[1], 42)
end

function T.test_errors_have_the_line_however_the_call_is_made()
  local line = debug.getinfo(1, "l").currentline
  local _, message = pcall(saxpy { 1, 1 }, 1)
  support.assert_contains(message, ("test_launch.lua:%d: "):format(line + 1))
end

function T.test_configurations()
  lu.assertEquals(shape_of { 3, 5 }, { 3, 1, 1, 5, 1, 1 })
  lu.assertEquals(shape_of { { 2, 3 }, gpu.dim3(4, 5, 6) }, { 2, 3, 1, 4, 5, 6 })
  lu.assertEquals(shape_of { grid = { z = 2 }, block = 8, shared = 16 }, { 1, 1, 2, 8, 1, 1 })
  lu.assertEquals(shape_of { threads = { 33, 9 }, block = { 16, 8 } }, { 3, 2, 1, 16, 8, 1 })
  lu.assertEquals(
    shape_of { threads = gpu.empty { 9, 33 }, block = { 16, 8 } },
    { 3, 2, 1, 16, 8, 1 }
  )
  lu.assertEquals(shape_of { 2, 32, cooperative = true }, { 2, 1, 1, 32, 1, 1 })
end

function T.test_bad_configurations()
  local function with(config)
    return function()
      shape_of(config)
    end
  end
  raises(with {}, "grid and a block")
  raises(with { 1 }, "grid and a block")
  raises(with { gird = 1, block = 1 }, "did you mean 'grid'")
  raises(with { 1, 1, grid = 1 }, "both")
  raises(with { grid = 1, threads = 1 }, "not both")
  raises(with { 1.5, 1 }, "grid", "1.5")
  raises(with { 1, 0 }, "no threads")
  raises(with { 1, 1, -1 }, "shared")
  raises(with { 1, 1, 0, "s" }, "stream")
  raises(with { gpu.empty { 2, 3 }.shape, 1 }, "threads = a")
  raises(with { 1, 1025 }, "1025", "1024 threads per block")
  raises(with { 1, { 1, 1, 65 } }, "block.z", "64")
  raises(with { 2 ^ 31, 1 }, "grid.x", "2147483647")
  raises(with { { 1, 65536 }, 1 }, "grid.y", "65535")
  raises(with { threads = pow2(50) }, "grid.x")
  raises(with { 1, 1, pow2(32) }, "shared memory", "limit")
  raises(with { pow2(20), 1024, cooperative = true }, "resident")
  raises(function()
    mod.bounded { 1, 65 }()
  end, "bounded", "limit of 64")
end

function T.test_a_cooperative_grid_must_fit_the_hosts_memory()
  local hoard = gpu.kernel([=[
    __global__ void hoard(int *at) {
      volatile int own[100000];
      own[*at] = 1;
      *at = own[*at];
    }]=])
  local at = gpu.zeros(1, "int", { device = "cpu" })
  lu.skipIf(at.device:memory().total > pow2(38), "this machine has room for 200 GB")
  raises(function()
    hoard { pow2(10), 512, cooperative = true }(at)
  end, "resident")
  hoard { 1, 32, cooperative = true }(at)
  lu.assertEquals(at[1], 1)
end

function T.test_threads_cover_each_element_once()
  for _, shape in ipairs { { 1 }, { 1000 }, { 3, 700 }, { 70000, 3 }, { 5, 6, 7 }, { 300, 1, 1 } } do
    local a = gpu.zeros(shape, "int32")
    mod.visit { threads = a }(a, shape[#shape], shape[#shape - 1] or 1, shape[#shape - 2] or 1)
    lu.assertTrue(a:string() == string.pack("i", 1):rep(a.size), tostring(a.shape))
  end
  mod.bounded { threads = 1000 }()
end

function T.test_an_empty_grid_launches_nothing()
  lu.assertEquals(shape_of { 0, 32 }, { 0, 0, 0, 0, 0, 0 })
  lu.assertEquals(shape_of { threads = gpu.zeros { 0, 5 } }, { 0, 0, 0, 0, 0, 0 })
end

function T.test_shared_memory()
  local out = gpu.zeros(1, "int")
  for _, kib in ipairs { 1, 48, 56 } do
    mod.both_shared { 1, 64, kib * 1024 }(kib * 256, out:fill(0))
    lu.assertEquals(out[1], 163)
  end
  lu.assertEquals(mod.both_shared.shared, 4096)
  raises(function()
    mod.both_shared { 1, 64 }(64, out)
  end, "extern __shared__")
  raises(function()
    mod.both_shared { threads = 64, shared = 256 }(64, out)
  end, "shared memory", "block")
end

function T.test_large_and_over_aligned_parameters()
  local out, values = gpu.zeros(1, "int"), gpu.range(8000, "int"):table()
  values[1] = 5
  mod.large { 1, 1 }({ values = values }, out)
  lu.assertEquals(out[1], 8004)
  for i = 1, 100 do
    mod.aligned { 1, 1 }(1, { 20 }, i * 100, out)
  end
  lu.assertEquals(out[1], 10021)
end

function T.test_a_kernels_properties()
  lu.assertEquals(
    { saxpy.name, saxpy.params[3] },
    { "saxpy", { name = "x", type = "const float *" } }
  )
  lu.assertIs(saxpy.module, mod)
  lu.assertTrue(saxpy.registers > 0)
  lu.assertEquals(
    { saxpy.shared, saxpy.local_bytes, saxpy.max_threads, mod.bounded.max_threads },
    { 0, 0, 1024, 64 }
  )
  local fraction, blocks = saxpy:occupancy(256)
  lu.assertEquals(fraction, blocks * 256 / gpu.device().attributes.max_threads_per_multiprocessor)
  lu.assertTrue(blocks >= 1)
  support.assert_contains(saxpy:ptx(), ".entry", "saxpy")
end

function T.test_a_freed_kernel_or_module()
  local other = gpu.compile "__global__ void set(int *p) { *p = 1; }"
  local kernel, out = other.set, gpu.zeros(1, "int")
  local launcher = kernel { 1, 1 }
  other:free()
  other:free()
  raises(function()
    return other.set
  end, "freed")
  launcher(out)
  kernel:free()
  lu.assertEquals(out[1], 1)
  raises(function()
    launcher(out)
  end, "freed")
  raises(function()
    kernel { 1, 1 }
  end, "freed")
end

function T.test_a_kernel_runs_on_its_arrays_device()
  support.need_gpu()
  local here, there = gpu.array { 1 }, gpu.array({ 2 }, { device = "cpu" })
  for _ = 1, 2 do
    saxpy { 1, 1 }(1, 1, { 10 }, there)
    saxpy { 1, 1 }(1, 1, { 100 }, here)
  end
  lu.assertEquals({ here[1], there[1] }, { 201, 22 })
  raises(function()
    saxpy { 1, 1 }(1, 1, here, there)
  end, "'y'", "different devices")
  raises(function()
    saxpy { 1, 1, 0, gpu.stream() }(1, 1, there, there)
  end, "the stream is on")
end

function T.test_clusters()
  local attributes = gpu.device().attributes
  if attributes.cluster_launch == 0 then
    raises(function()
      shape_of { 4, 32, cluster = 2 }
    end, "no thread block clusters")
    return
  end
  local size =
    gpu.kernel [[__global__ void size(unsigned *out) { *out = __clusterSizeInBlocks(); }]]
  local out = gpu.zeros(1, "uint32")
  size { 8, 32, cluster = 4 }(out)
  lu.assertEquals(out[1], 4)
  raises(function()
    size { 6, 32, cluster = 4 }(out)
  end, "does not divide")
end

-- Enough launches to be replayed from graphs, in phases of changing shapes and arguments.
local function assert_repeated_launches(kernel, configure, expected_of)
  local total, expected = gpu.zeros(1, "uint32"), 0
  for i = 0, 2999 do
    local config = configure(support.div(i, 500), i % 3)
    kernel(config)(total, i % 7)
    expected = expected + i % 7 * expected_of(config)
  end
  lu.assertEquals(total[1], expected)
end

function T.test_cooperative_launches_in_a_loop()
  local count = gpu.kernel [[
    #include <cooperative_groups.h>
    __global__ void count(unsigned *total, unsigned weight) {
      auto grid = cooperative_groups::this_grid();
      if (!grid.is_valid()) return;
      grid.sync();
      if (!threadIdx.x) atomicAdd(total, weight);
    }]]
  assert_repeated_launches(count, function(phase, step)
    return { 1 + (phase + (phase > 3 and step or 0)) % 2, 32, cooperative = true }
  end, function(config)
    return config[1]
  end)
end

function T.test_cluster_launches_in_a_loop()
  lu.skipIf(gpu.device().attributes.cluster_launch == 0, "needs clusters")
  local counters = gpu.compile [[
    __device__ void add(unsigned *total, unsigned weight) {
      if (!threadIdx.x) atomicAdd(total, weight * __clusterSizeInBlocks());
    }
    __global__ void any(unsigned *total, unsigned weight) { add(total, weight); }
    __global__ void __cluster_dims__(2, 1, 1) pairs(unsigned *total, unsigned weight) { add(total, weight); }]]
  local clusters = { [0] = 2, 4, nil, 16, 2, 8 }
  assert_repeated_launches(counters.any, function(phase, step)
    return { phase > 3 and 16 + 16 * step or 16, 32, cluster = clusters[phase] }
  end, function(config)
    return config[1] * (config.cluster or 1)
  end)
  assert_repeated_launches(counters.pairs, function(phase)
    return { 2 + 2 * phase, 32 }
  end, function(config)
    return config[1] * 2
  end)
  local total = gpu.zeros(1, "unsigned")
  counters.pairs { threads = 3 * 32, block = 32 }(total, 1)
  lu.assertEquals(total[1], 4 * 2) -- the grid grows to whole clusters
end

function T.test_large_printf_output_is_complete()
  local result = support.script [[
    gpu.kernel '__global__ void say() { printf("line %d\\n", blockIdx.x * 100 + threadIdx.x); }' { 500, 100 } ()
  ]]
  local lines, sum = 0, 0
  for number in result.out:gmatch "line (%d+)\n" do
    lines, sum = lines + 1, sum + number
  end
  lu.assertEquals({ lines, sum, result.code }, { 50000, 25000 * 49999, 0 })
end

return T
