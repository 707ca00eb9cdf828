-- The device libraries in CUDA's headers, against references in Lua: the math library, 16-bit
-- floats, cooperative groups, CUB and cuRAND.

local accuracy = require "instructions.accuracy"
local gpu = require "gpulua"
local softfloat = require "instructions.softfloat"
local support = require "support"
local types = require "instructions.types"
local lu = support.luaunit
local list_of = support.list_of

local tests = {}

local function sum(values, first, last)
  local total = 0
  for i = first or 1, last or #values do
    total = total + values[i]
  end
  return total
end

local function random_integers(count, least, most)
  math.randomseed(1729)
  return list_of(count, function()
    return math.random(least, most)
  end)
end

local function sorted(values, first, last)
  local copy = table.move(values, first, last, 1, {})
  table.sort(copy)
  return copy
end

-- Functions of floats

local uniform, powers_of_two = accuracy.uniform, accuracy.powers_of_two
local exp, sqrt = math.exp, math.sqrt

-- Drops the second argument, which math.log would take as the base.
local function log(x)
  return math.log(x)
end

-- Dividing by what was really added to 1 cancels the rounding of the sum.
local function log1p(x)
  return log(1 + x) * (x / (1 + x - 1))
end

local function cbrt(x)
  local root = x ^ (1 / 3)
  return root - (root - x / (root * root)) / 3
end

-- Sums a series that starts at `first`, and whose nth term is ratio(n) times the one before. The
-- smallest terms are added first.
local function series(first, ratio)
  local total = 1
  for n = 60, 1, -1 do
    total = 1 + total * ratio(n)
  end
  return first * total
end

local function expm1(x)
  return series(x, function(n)
    return x / (n + 1)
  end)
end

local function erf(x)
  return series(2 / sqrt(math.pi) * x, function(n)
    return -x * x * (2 * n - 1) / (n * (2 * n + 1))
  end)
end

local function factorial(n)
  return n <= 1 and 1.0 or n * factorial(n - 1)
end

local ANY, POSITIVE, UNIT = uniform(-50, 50), powers_of_two(-140, 120), uniform(-1, 1)
-- Large enough to need the slow path of the argument reduction.
local ANGLE = powers_of_two(-10, 100)

-- Expression, reference, domain, and the CUDA Programming Guide's ulps for float and for double.
-- stylua: ignore
local MATH = {
  { "sqrt(x)", sqrt, POSITIVE, 0, 0 },
  { "x / y", function(x, y) return x / y end, ANY, 0, 0 },
  { "rsqrt(x)", function(x) return 1 / sqrt(x) end, POSITIVE, 2, 1 },
  { "cbrt(x)", cbrt, POSITIVE, 1, 1 },
  { "hypot(x, y)", function(x, y) return sqrt(x * x + y * y) end, ANY, 3, 2 },
  { "exp(x)", exp, uniform(-110, 95), 2, 1 },
  { "exp2(x)", function(x) return 2 ^ x end, uniform(-155, 135), 2, 1 },
  { "exp10(x)", function(x) return 10 ^ x end, ANY, 2, 1 },
  { "expm1(x)", expm1, UNIT, 1, 1 },
  { "log(x)", log, POSITIVE, 1, 1 },
  { "log2(x)", function(x) return math.log(x, 2) end, POSITIVE, 1, 1 },
  { "log10(x)", function(x) return math.log(x, 10) end, POSITIVE, 2, 1 },
  { "log1p(x)", log1p, UNIT, 1, 1 },
  { "pow(x, y)", function(x, y) return x ^ y end, uniform(0, 20), 4, 2 },
  { "sin(x)", math.sin, ANGLE, 2, 2 },
  { "cos(x)", math.cos, ANGLE, 2, 2 },
  { "tan(x)", math.tan, ANGLE, 4, 2 },
  { "sinpi(x)", function(x) return math.sin(math.pi * x) end, uniform(-0.5, 0.5), 1, 2 },
  { "asin(x)", math.asin, UNIT, 2, 2 },
  { "acos(x)", math.acos, UNIT, 2, 2 },
  { "atan(x)", function(x) return math.atan(x) end, ANY, 2, 2 },
  { "atan2(x, y)", math.atan, ANY, 3, 2 },
  { "sinh(x)", function(x) return (exp(x) - exp(-x)) / 2 end, uniform(1, 50), 3, 2 },
  { "cosh(x)", function(x) return (exp(x) + exp(-x)) / 2 end, ANY, 2, 1 },
  { "tanh(x)", function(x) return expm1(2 * x) / (expm1(2 * x) + 2) end, uniform(0, 4), 2, 1 },
  { "asinh(x)", function(x) return log(x + sqrt(x * x + 1)) end, uniform(1, 50), 3, 3 },
  { "acosh(x)", function(x) return log(x + sqrt(x * x - 1)) end, uniform(2, 50), 4, 3 },
  { "atanh(x)", function(x) return (log1p(x) - log1p(-x)) / 2 end, UNIT, 3, 2 },
  { "erf(x)", erf, UNIT, 2, 2 },
  { "erfc(x)", function(x) return 1 - erf(x) end, uniform(-1, 0.4), 4, 5 },
  { "tgamma(floor(x))", function(x) return factorial(x // 1 - 1) end, uniform(1, 22), 5, 10 },
  { "lgamma(floor(x))", function(x) return log(factorial(x // 1 - 1)) end, uniform(3, 99), 6, 4 },
  { "fmod(x, y)", math.fmod, POSITIVE, 0, 0 },
  { "ldexp(x, (int)floor(y))", function(x, y) return x * 2 ^ (y // 1) end, ANY, 0, 0 },
  { "ilogb(x)", function(x) return math.log(x, 2) // 1 end, POSITIVE, 0, 0 },
  { "ceil(x)", math.ceil, ANY, 0, 0 },
  { "llround(x)", function(x) return softfloat.to_whole("rna", x) end, ANY, 0, 0 },
}

local function math_functions(ulps_column)
  return list_of(#MATH, function(f)
    return { MATH[f][1], MATH[f][2], MATH[f][3], ulps = MATH[f][ulps_column] }
  end)
end

function tests.test_float_math_is_within_the_documented_ulps()
  accuracy.assert_within_ulps("float", types.f32, math_functions(4), 0)
end

function tests.test_double_math_is_within_the_documented_ulps()
  accuracy.assert_within_ulps("double", types.f64, math_functions(5), 3)
end

local function assert_16_bit_functions(c_type, pair_type, format)
  local function in_pair(operation)
    return ("__high2float(%s(%s(y, x), %s(x, y)))"):format(operation, pair_type, pair_type)
  end
  local function fma(x, y)
    return softfloat.fma(format, "rn", x, y, x)
  end
  local positive = powers_of_two(-12, 12)
  -- stylua: ignore
  accuracy.assert_within_ulps(c_type, format, {
    { "x + y", function(x, y) return x + y end, ANY, ulps = 0 },
    { "x * y", function(x, y) return x * y end, ANY, ulps = 0 },
    { "x / y", function(x, y) return x / y end, positive, ulps = 1 },
    { "__hfma(x, y, x)", fma, ANY, ulps = 0 },
    { "__hmax(x, y)", math.max, ANY, ulps = 0 },
    { "x < y ? -x : __habs(y)", function(x, y) return x < y and -x or math.abs(y) end, ANY, ulps = 0 },
    { in_pair "__hsub2", function(x, y) return x - y end, ANY, ulps = 0 },
    { in_pair "__hmul2", function(x, y) return x * y end, ANY, ulps = 0 },
    { in_pair "__hgt2", function(x, y) return x > y and 1 or 0 end, ANY, ulps = 0 },
    { "(int)x", function(x) return softfloat.to_whole("rz", x) end, ANY, ulps = 0 },
    { "hfloor(x)", math.floor, ANY, ulps = 0 },
    { "hrint(x)", function(x) return softfloat.to_whole("rn", x) end, ANY, ulps = 0 },
    { "hsqrt(x)", sqrt, positive, ulps = 1 },
    { "hrsqrt(x)", function(x) return 1 / sqrt(x) end, positive, ulps = 1 },
    { "hrcp(x)", function(x) return 1 / x end, positive, ulps = 1 },
    { "hexp(x)", exp, uniform(-10, 10), ulps = 1 },
    { "hlog(x)", log, positive, ulps = 1 },
    { "hsin(x)", math.sin, UNIT, ulps = 1 },
    { "hcos(x)", math.cos, UNIT, ulps = 1 },
  }, 0)
end

function tests.test_half_intrinsics()
  assert_16_bit_functions("__half", "__half2", types.f16)
end

function tests.test_bfloat16_intrinsics()
  assert_16_bit_functions("__nv_bfloat16", "__nv_bfloat162", types.bf16)
end

-- Cooperative groups

local THREADS = 128

-- Runs one block with one input number for each thread. Returns the inputs, and the kernel's rows
-- of results.
local function run_block(kernel, rows)
  local inputs = random_integers(THREADS, -1000, 1000)
  local outputs = gpu.zeros({ rows, THREADS }, "int32")
  kernel { 1, THREADS }(inputs, outputs)
  return inputs, table.unpack(outputs:table())
end

-- Asserts that results[i] is expected(i, first, last), where first to last is the group of `size`
-- consecutive threads that contains i.
local function assert_in_runs(results, size, expected)
  lu.assertEquals(
    results,
    list_of(#results, function(i)
      local first = (i - 1) // size * size + 1
      return expected(i, first, first + size - 1)
    end)
  )
end

local groups = support.lazy_module [=[
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
namespace cg = cooperative_groups;

template <int SIZE> __device__ void use_tile(const int *in, int *out) {
  auto tile = cg::tiled_partition<SIZE>(cg::this_thread_block());
  int t = threadIdx.x, n = blockDim.x;
  out[t] = cg::reduce(tile, in[t], cg::plus<int>());
  out[n + t] = cg::reduce(tile, (float)in[t], cg::greater<float>());
  out[2 * n + t] = cg::inclusive_scan(tile, in[t]);
  out[3 * n + t] = tile.shfl(in[t], SIZE - 1);
}
__global__ void tile_4(const int *in, int *out) { use_tile<4>(in, out); }
__global__ void tile_32(const int *in, int *out) { use_tile<32>(in, out); }
__global__ void tile_64(const int *in, int *out) { use_tile<64>(in, out); }

__global__ void partitions(const int *in, int *out) {
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  int t = threadIdx.x, n = blockDim.x;
  out[t] = cg::reduce(cg::labeled_partition(warp, in[t] & 3), in[t], cg::plus<int>());
  out[n + t] = cg::exclusive_scan(cg::binary_partition(warp, in[t] < 0), in[t]);
}

__global__ void keep_positive(const int *in, int *kept, int *count) {
  if (in[threadIdx.x] <= 0) return;
  cg::coalesced_group group = cg::coalesced_threads();
  int start = group.thread_rank() == 0 ? atomicAdd(count, group.size()) : 0;
  kept[group.shfl(start, 0) + group.thread_rank()] = in[threadIdx.x];
}

__global__ void rotate_blocks(int *values, int steps) {
  cg::grid_group grid = cg::this_grid();
  for (int step = 0; step < steps; step++) {
    int next = values[(grid.thread_rank() + blockDim.x) % grid.size()];
    grid.sync();
    values[grid.thread_rank()] = next;
    grid.sync();
  }
}]=]

function tests.test_tiles_reduce_scan_and_shuffle()
  for _, size in ipairs { 4, 32, 64 } do
    local inputs, sums, maxima, prefixes, lasts = run_block(groups()["tile_" .. size], 4)
    assert_in_runs(sums, size, function(_, first, last)
      return sum(inputs, first, last)
    end)
    assert_in_runs(maxima, size, function(_, first, last)
      return math.max(table.unpack(inputs, first, last))
    end)
    assert_in_runs(prefixes, size, function(i, first)
      return sum(inputs, first, i)
    end)
    assert_in_runs(lasts, size, function(_, _, last)
      return inputs[last]
    end)
  end
end

function tests.test_a_warp_is_partitioned_by_label_and_by_predicate()
  local inputs, by_label, by_sign = run_block(groups().partitions, 2)
  local function sum_of_alike(i, first, last, key)
    local alike = list_of(last, function(j)
      return key(inputs[j]) == key(inputs[i]) and inputs[j] or 0
    end)
    return sum(alike, first)
  end
  assert_in_runs(by_label, 32, function(i, first, last)
    return sum_of_alike(i, first, last, function(value)
      return value & 3
    end)
  end)
  assert_in_runs(by_sign, 32, function(i, first)
    return sum_of_alike(i, first, i - 1, function(value)
      return value < 0
    end)
  end)
end

function tests.test_coalesced_threads_share_one_atomic()
  local inputs = random_integers(THREADS, -1000, 1000)
  local kept, count = gpu.zeros(THREADS, "int32"), gpu.zeros(1, "int32")
  groups().keep_positive { 1, THREADS }(inputs, kept, count)
  local positive = {}
  for _, value in ipairs(sorted(inputs, 1, THREADS)) do
    positive[#positive + 1] = value > 0 and value or nil
  end
  lu.assertEquals(sorted(kept:table(), 1, count[1]), positive)
end

function tests.test_grid_sync_orders_the_blocks()
  local blocks, block, steps = 4, 64, 7
  local values = gpu.range(blocks * block, "int32")
  groups().rotate_blocks { grid = blocks, block = block, cooperative = true }(values, steps)
  lu.assertEquals(
    values:table(),
    list_of(#values, function(i)
      return (i - 1 + steps * block) % #values
    end)
  )
end

-- CUB

local cub = support.lazy_module [=[
#include <cub/cub.cuh>
constexpr int THREADS = 128, ITEMS = 3;
using namespace cub;

__global__ void block_sums(const int *in, int *out) {
  __shared__ BlockReduce<int, THREADS>::TempStorage shuffling;
  __shared__ BlockReduce<double, THREADS, BLOCK_REDUCE_RAKING>::TempStorage raking;
  __shared__ BlockScan<int, THREADS>::TempStorage exclusive;
  __shared__ BlockScan<long long, THREADS, BLOCK_SCAN_WARP_SCANS>::TempStorage inclusive;
  int t = threadIdx.x;
  int all = BlockReduce<int, THREADS>(shuffling).Sum(in[t]);
  double first_100 = BlockReduce<double, THREADS, BLOCK_REDUCE_RAKING>(raking).Sum(in[t], 100);
  if (t == 0) out[0] = all, out[1] = first_100;
  BlockScan<int, THREADS>(exclusive).ExclusiveSum(in[t], out[THREADS + t]);
  long long prefix;
  BlockScan<long long, THREADS, BLOCK_SCAN_WARP_SCANS>(inclusive).InclusiveSum(in[t], prefix);
  out[2 * THREADS + t] = prefix;
}

__global__ void warp_algorithms(const int *in, int *out) {
  __shared__ WarpReduce<float>::TempStorage reduce[THREADS / 32];
  __shared__ WarpScan<int, 16>::TempStorage scan[THREADS / 16];
  __shared__ WarpMergeSort<int, 1, 8>::TempStorage sort[THREADS / 8];
  int t = threadIdx.x, key[] = { in[t] };
  out[t] = __shfl_sync(~0u, WarpReduce<float>(reduce[t / 32]).Sum(in[t]), 0);
  WarpScan<int, 16>(scan[t / 16]).InclusiveSum(in[t], out[THREADS + t]);
  WarpMergeSort<int, 1, 8>(sort[t / 8]).Sort(key, [](int a, int b) { return a < b; });
  out[2 * THREADS + t] = key[0];
}

__global__ void block_sort(const int *in, int count, int *sorted_keys, int *places) {
  using Load = BlockLoad<int, THREADS, ITEMS, BLOCK_LOAD_WARP_TRANSPOSE>;
  using Sort = BlockRadixSort<int, THREADS, ITEMS, int>;
  using Store = BlockStore<int, THREADS, ITEMS, BLOCK_STORE_TRANSPOSE>;
  __shared__ union { Load::TempStorage load; Sort::TempStorage sort; Store::TempStorage store; } storage;
  int keys[ITEMS], origins[ITEMS];
  for (int i = 0; i < ITEMS; i++) origins[i] = threadIdx.x * ITEMS + i + 1;
  Load(storage.load).Load(in, keys, count, 0x7fffffff);
  __syncthreads();
  Sort(storage.sort).Sort(keys, origins);
  __syncthreads();
  Store(storage.store).Store(sorted_keys, keys, count);
  StoreDirectBlocked(threadIdx.x, places, origins, count);
}]=]

function tests.test_cub_reduces_and_scans_a_block()
  local inputs, totals, exclusive, inclusive = run_block(cub().block_sums, 3)
  lu.assertEquals({ totals[1], totals[2] }, { sum(inputs), sum(inputs, 1, 100) })
  lu.assertEquals(
    exclusive,
    list_of(THREADS, function(i)
      return sum(inputs, 1, i - 1)
    end)
  )
  lu.assertEquals(
    inclusive,
    list_of(THREADS, function(i)
      return sum(inputs, 1, i)
    end)
  )
end

function tests.test_cub_reduces_scans_and_sorts_within_warps()
  local inputs, sums, prefixes, keys = run_block(cub().warp_algorithms, 3)
  assert_in_runs(sums, 32, function(_, first, last)
    return sum(inputs, first, last)
  end)
  assert_in_runs(prefixes, 16, function(i, first)
    return sum(inputs, first, i)
  end)
  assert_in_runs(keys, 8, function(i, first, last)
    return sorted(inputs, first, last)[i - first + 1]
  end)
end

function tests.test_cub_loads_sorts_and_stores_a_partial_tile()
  local inputs = random_integers(350, -1 << 30, 1 << 30)
  local keys, places = gpu.zeros(#inputs, "int32"), gpu.zeros(#inputs, "int32")
  cub().block_sort { 1, THREADS }(inputs, #inputs, keys, places)
  local expected = sorted(inputs, 1, #inputs)
  lu.assertEquals(keys:table(), expected)
  lu.assertEquals(
    list_of(#inputs, function(i)
      return inputs[places[i]]
    end),
    expected
  )
end

-- cuRAND

local curand = support.lazy_module [=[
#include <curand_kernel.h>

__global__ void philox(unsigned long long seed, int skipped_blocks, uint4 *out) {
  curandStatePhilox4_32_10_t state;
  curand_init(seed, threadIdx.x, 4 * skipped_blocks, &state);
  out[threadIdx.x] = curand4(&state);
}

__global__ void xorwow(int draws, unsigned *words, float *uniforms, float *normals) {
  curandState state;
  curand_init(1729, threadIdx.x, 100, &state);
  for (int i = threadIdx.x * draws; i < (threadIdx.x + 1) * draws; i++) {
    words[i] = curand(&state);
    uniforms[i] = curand_uniform(&state);
    normals[i] = curand_normal(&state);
  }
}]=]

-- Philox 4x32-10, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3".
local function philox(key, counter)
  local low = 0xffffffff
  local key0, key1 = key & low, key >> 32
  for _ = 1, 10 do
    local p, q = 0xd2511f53 * counter[1], 0xcd9e8d57 * counter[3]
    counter = { q >> 32 ~ counter[2] ~ key0, q & low, p >> 32 ~ counter[4] ~ key1, p & low }
    key0, key1 = key0 + 0x9e3779b9 & low, key1 + 0xbb67ae85 & low
  end
  return counter
end

function tests.test_curand_philox_gives_the_published_algorithms_words()
  local seed, skipped_blocks = 0x0123456789abcdef, 5
  local words = gpu.zeros({ THREADS, 4 }, "uint32")
  curand().philox { 1, THREADS }(seed, skipped_blocks, words)
  lu.assertEquals(
    words:table(),
    list_of(THREADS, function(i)
      return philox(seed, { skipped_blocks, 0, i - 1, 0 })
    end)
  )
end

local function draw_xorwow()
  local draws = 256
  local count = THREADS * draws
  local words, uniforms, normals = gpu.zeros(count, "uint32"), gpu.zeros(count), gpu.zeros(count)
  curand().xorwow { 1, THREADS }(draws, words, uniforms, normals)
  return { words = words:table(), uniforms = uniforms:table(), normals = normals:table() }
end

local function assert_moments(samples, mean, variance)
  local standard = list_of(#samples, function(i)
    return (samples[i] - mean) / sqrt(variance)
  end)
  local squares = list_of(#samples, function(i)
    return standard[i] ^ 2
  end)
  local margin = 5 / sqrt(#samples)
  lu.assertAlmostEquals(sum(standard) / #samples, 0, margin)
  lu.assertAlmostEquals(sum(squares) / #samples, 1, margin * sqrt(2))
end

function tests.test_curand_xorwow_has_the_right_moments()
  local drawn = draw_xorwow()
  assert_moments(drawn.words, 2 ^ 31, 2 ^ 64 / 12)
  assert_moments(drawn.uniforms, 1 / 2, 1 / 12)
  assert_moments(drawn.normals, 0, 1)
end

function tests.test_curand_xorwow_agrees_between_devices()
  support.need_gpu()
  local on_gpu = draw_xorwow()
  support.on_cpu(function()
    local on_cpu = draw_xorwow()
    for i, word in ipairs(on_gpu.words) do
      lu.assertEquals(on_cpu.words[i], word)
      lu.assertAlmostEquals(on_cpu.uniforms[i], on_gpu.uniforms[i], 2 ^ -24)
      -- The normals go through sin.approx.
      lu.assertAlmostEquals(on_cpu.normals[i], on_gpu.normals[i], 1e-4)
    end
  end)
end

return tests
