-- A launcher's :check, :analyze and :trace, which run on copies.

local gpu = require "gpulua"
local support = require "support"
local lu = support.luaunit

local tests = {}

local SOURCE = [=[
#include <new>
struct Node { float value; Node *next; };
__device__ int counter, *remembered;
__constant__ float factor;
__device__ float twice(float x) { return 2 * x; }
__device__ float (*chosen)(float) = twice;

__global__ void scale(int n, float *x) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] *= 2;
}
__global__ void histogram(const int *keys, int *bins) { bins[keys[threadIdx.x]]++; }
__global__ void globals(int expected) { assert(counter++ == expected && factor == 2.5f && chosen(4) == 8); }
__global__ void remember(int *x) { remembered = x + 1; }
__global__ void recall() { assert(*remembered == 20); *remembered = 0; }
__global__ void walk(Node *node, float expected) {
  float sum = 0;
  for (; node; node = node->next) { sum += node->value; node->value = 0; }
  assert(sum == expected);
}
struct Shape { __device__ virtual int sides() { return 0; } };
struct Square : Shape { __device__ int sides() override { return 4; } };
__global__ void construct(void *place) { new (place) Square; }
__global__ void call(void *place) { assert(((Shape *)place)->sides() == 4); }
__global__ void by_number(unsigned long long address) { assert(*(int *)address == 10); }
__global__ void rows(const float *const *table) { assert(table[0][1] == 2 && table[1][0] == 3); }
__global__ void fetch(cudaTextureObject_t image) { assert(tex2D<float>(image, 1.5f, 1.5f) == 4); }

__global__ void naive(const float *in, float *out, int n) {
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
  out[x * n + y] = in[y * n + x];
}
template <int WIDTH> __device__ void through_tile(const float *in, float *out, int n) {
  __shared__ float tile[32][WIDTH];
  int x = blockIdx.x * 32, y = blockIdx.y * 32;
  tile[threadIdx.y][threadIdx.x] = in[(y + threadIdx.y) * n + x + threadIdx.x];
  __syncthreads();
  out[(x + threadIdx.y) * n + y + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
__global__ void tiled(const float *in, float *out, int n) { through_tile<32>(in, out, n); }
__global__ void padded(const float *in, float *out, int n) { through_tile<33>(in, out, n); }
__global__ void widths(const float4 *in, double *out) {
  __shared__ double wide[64];
  float4 v = in[threadIdx.x];
  wide[2 * threadIdx.x] = v.x + v.y + v.z + v.w;
  __syncthreads();
  out[threadIdx.x + 1] = wide[0];
}
__global__ void parity(int *x) { if (threadIdx.x % 2) atomicAdd(x, 1); }
__global__ void gather(const int *from, const float *x, float *y) {
  size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = x[from[i] * threadIdx.x];
}
struct Pair { int first; double second; };
__device__ int square(int side) {
  int area = side * side;
  return area;
}
__global__ void story(int turns, int *out) {
  int i = blockIdx.x * 100 + threadIdx.y * 10 + threadIdx.x;
  int total = 0;
  for (int j = 1; j <= turns; j++)
    total += square(j);
  Pair pair; int slots[3];
  pair.second = 0.5; slots[turns] = 0;
  if (i == 315)
    total = -total;
  out[0] = total + slots[turns] + pair.second;
}
__device__ void add(float &sum, float more) { sum += more; }
__global__ void stores(Pair *pairs, float *x) {
  __shared__ float tile[2][3];
  if (threadIdx.x == 0) {
    counter = 7;
  }
  __syncthreads();
  float sum = 3.402823466e38f;
  add(sum, -sum);
  tile[1][threadIdx.x] = sum + 0.5f;
  pairs[threadIdx.x].second = tile[1][threadIdx.x];
  ((float2 *)x)[threadIdx.x] = make_float2(1, 2);
}
__global__ void halving(float *x) {
  __shared__ float s[256];
  int t = threadIdx.x;
  s[t] = x[t];
  __syncthreads();
  for (int d = 1; d < blockDim.x; d *= 2) {
    if (2 * d * t < blockDim.x) s[2 * d * t] += s[2 * d * t + d];
    __syncthreads();
  }
  if (t == 0) *x = s[0];
}
__global__ void product(float *x) {
  __shared__ float p[16][16], q[16][17];
  int column = threadIdx.x, row = threadIdx.y;
  p[row][column] = x[16 * row + column];
  if (column == 0) q[row][16] = x[64 * row];
  q[column][row] = 1;
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < 16; k++) sum += p[row][k] * q[k][column];
  x[16 * row + column] = sum;
}
__global__ void spin(volatile int *x) { while (!*x) {} }
]=]

local module = support.lazy_module(SOURCE)

local function row_of(report, kind)
  for _, row in ipairs(report) do
    if row.kind == kind then
      return row
    end
  end
  lu.fail(("no %s in:\n%s"):format(kind, tostring(report)))
end

local function counts(report, kind)
  local row = row_of(report, kind)
  return { row.requests, row.cost, row.ideal }
end

function tests.test_check_changes_nothing()
  local x = gpu.array { 1, 2, 3 }
  lu.assertIs(module().scale { 1, 32 }:check(3, x), true)
  lu.assertIs(module().scale { 0, 32 }:check(3, x), true)
  lu.assertEquals(x:table(), { 1, 2, 3 })
end

function tests.test_check_raises_what_the_flag_would()
  local x, bins = gpu.zeros(8), gpu.zeros(2, "int32")
  support.assert_raises(function()
    module().scale { 1, 32 }:check(9, x)
  end, "kernel 'scale'", "element 8 of argument 'x', which has 8 elements")
  support.assert_raises(function()
    module().histogram { 1, 3 }:check({ 0, 1, 1 }, bins)
  end, "race", "element 1 of argument 'bins'")
  support.assert_raises(function()
    module().scale { 1, 32 }:check(5, x:slice(1, 4))
  end, "kernel 'scale'")
  support.assert_raises(function()
    module().scale { 1, 32 }:check(x)
  end, "takes 2 arguments but was given 1")
  support.assert_raises(function()
    module().scale { 1, 2000 }:check(1, x)
  end, "past the limit")
  lu.assertEquals(bins:table(), { 0, 0 })
end

function tests.test_globals_are_copied()
  local m = module()
  m:global("factor"):fill(2.5)
  m.globals { 1, 1 }(0)
  lu.assertTrue(m.globals { 1, 1 }:check(1))
  lu.assertTrue(m.globals { 1, 1 }:check(1))
  support.assert_raises(function()
    m.globals { 1, 1 }:check(0)
  end, "assert")
end

function tests.test_stored_pointers_lead_to_copies()
  local m = module()
  local x = gpu.array({ 10, 20 }, "int32")
  m.remember { 1, 1 }(x)
  lu.assertTrue(m.recall { 1, 1 }:check())
  lu.assertEquals(x:table(), { 10, 20 })

  local node = m:type "Node"
  local last = gpu.array({ { value = 4, next = gpu.null } }, node)
  local first = gpu.array({ { value = 3, next = last } }, node)
  lu.assertTrue(m.walk { 1, 1 }:check(first, 7))
  lu.assertEquals(last[1].value, 4)
  lu.assertTrue(m.rows { 1, 1 }:check { gpu.array { 1, 2 }, gpu.array { 3 } })
end

function tests.test_pointers_that_no_type_shows()
  local m, object = module(), gpu.zeros(1, "int64")
  m.construct { 1, 1 }(object)
  lu.assertTrue(m.call { 1, 1 }:check(object))
  support.need_integers()
  local x = gpu.array({ 10 }, "int32")
  lu.assertTrue(m.by_number { 1, 1 }:check(x.pointer))
end

function tests.test_textures_are_copied()
  lu.assertTrue(module().fetch { 1, 1 }:check(gpu.texture(gpu.array { { 1, 2 }, { 3, 4 } })))
end

-- Nsight Compute gives these counts on an H200.
function tests.test_the_costs_of_three_transposes()
  local from, to = gpu.zeros(256 * 256), gpu.zeros(256 * 256)
  local function analyze(name)
    return module()[name] { { 8, 8 }, { 32, 32 } }:analyze(from, to, 256)
  end
  local naive, tiled, padded = analyze "naive", analyze "tiled", analyze "padded"
  lu.assertEquals(counts(naive, "global store"), { 2048, 65536, 8192 })
  lu.assertEquals(counts(naive, "global load"), { 2048, 8192, 8192 })
  lu.assertEquals(counts(tiled, "global store"), { 2048, 8192, 8192 })
  lu.assertEquals(counts(tiled, "shared load"), { 2048, 65536, 2048 })
  lu.assertEquals(counts(padded, "shared load"), { 2048, 2048, 2048 })
  lu.assertEquals({ naive[1].kind, tiled[1].kind }, { "global store", "shared load" })
  lu.assertIs(naive.sampled, false)
  support.assert_contains(naive[1].hint, "1024 bytes apart", "make threadIdx.x the last index")
  support.assert_contains(tiled[1].hint, "pad the tile")
  lu.assertNil(padded[1].hint)
  support.assert_contains(
    tostring(naive),
    ("%s:%d: out[x * n + y] = in[y * n + x];"):format(naive[1].file, naive[1].line),
    "65,536 sectors"
  )
end

function tests.test_wide_accesses_and_branches()
  local report = module().widths { 1, 32 }:analyze(gpu.zeros(128), gpu.zeros(33, "float64"))
  lu.assertEquals(counts(report, "global load"), { 1, 16, 16 })
  lu.assertEquals(counts(report, "global store"), { 1, 9, 8 })
  lu.assertEquals(counts(report, "shared store"), { 1, 4, 2 })
  lu.assertEquals(counts(report, "shared load"), { 1, 1, 1 })
  local x = gpu.zeros(1, "int32")
  lu.assertEquals(counts(module().parity { 3, 64 }:analyze(x), "branch"), { 6, 6, 0 })
  lu.assertEquals(x[1], 0)
end

local function totals(report, kind)
  local requests, cost = 0, 0
  for _, row in ipairs(report) do
    if row.kind == kind then
      requests, cost = requests + row.requests, cost + row.cost
    end
  end
  return { requests, cost }
end

-- Nsight Compute gives these counts on an H100, for each block of such a reduction and each warp of
-- such a product.
function tests.test_predicated_and_merged_accesses()
  local halving = module().halving { 1, 256 }:analyze(gpu.zeros(256))
  lu.assertEquals(totals(halving, "shared load"), { 129, 95 })
  lu.assertEquals(totals(halving, "shared store"), { 72, 55 })
  local product = module().product { 1, { 16, 16 } }:analyze(gpu.zeros(1024))
  lu.assertEquals(totals(product, "shared load"), { 8 * 20, 8 * 24 })
end

function tests.test_hints_suit_the_code()
  local x = gpu.zeros(1024)
  local product = tostring(module().product { 1, { 16, 16 } }:analyze(x))
  support.assert_contains(product, "little to gain", "a warp spans several rows")
  lu.assertNotStrContains(product, "pad ")
  lu.assertNotStrContains(product, "go through a tile")
  lu.assertNotStrContains(tostring(module().halving { 1, 256 }:analyze(x)), "different ways")
  local parity = module().parity { 3, 64 }:analyze(gpu.zeros(1, "int32"))
  support.assert_contains(parity[1].hint, "different ways")
  lu.assertNil(parity.hint)
  local single = module().scale { 1024, 1 }:analyze(1024, x)
  support.assert_contains(tostring(single), "hint: each block leaves 31 of its 32 lanes idle")
  lu.assertNotStrContains(tostring(single), "ideal")
end

function tests.test_a_kernel_points_to_its_launchers_methods()
  support.assert_raises(function()
    module().scale:check(1, gpu.zeros(1))
  end, "k { grid, block }:check(...)")
end

function tests.test_a_large_grid_is_sampled()
  local report = module().scale { 2 ^ 21, 1024 }:analyze(0, gpu.zeros(1))
  lu.assertEquals({ report.sampled, report.cut_short }, { true, false })
  lu.assertEquals(counts(report, "branch"), { 2 ^ 26, 0, 0 })
end

-- These arrays are copied only where they are touched, and the counts depend on their contents.
function tests.test_large_arrays_keep_their_contents()
  local n = 2 ^ 21 + 256
  local from = gpu.full(n, 8, "int32")
  local report = module().gather { n / 256, 256 }:analyze(from, gpu.zeros(2048), gpu.zeros(n))
  lu.assertEquals(counts(report, "global load"), { n / 16, n / 32 * (4 + 32), n / 32 * 8 })
end

function tests.test_an_endless_block_is_cut_short()
  local report = module().spin { 1, 1 }:analyze(gpu.zeros(1, "int32"))
  lu.assertEquals({ report.sampled, report.cut_short }, { true, true })
end

function tests.test_the_assemblers_figures()
  local x = gpu.zeros(1)
  local full = module().scale { 1, 256 }:analyze(1, x)
  lu.assertEquals({ full.occupancy, full.limited_by, full.spilled_bytes }, { 1, "threads", 0 })
  lu.assertTrue(full.registers >= 4 and full.registers <= 32)
  lu.assertEquals(module().scale { 1, 32 }:analyze(1, x).limited_by, "blocks")
  local crowded = module().scale { 1, 256, 48 * 1024 }:analyze(1, x)
  lu.assertEquals(crowded.limited_by, "shared memory")
  if not support.on_gpu() then
    lu.assertEquals({ crowded.arch, crowded.occupancy }, { "sm_90", 0.5 })
  end
end

function tests.test_analyze_raises_a_fault()
  support.assert_raises(function()
    module().scale { 1, 32 }:analyze(9, gpu.zeros(8))
  end, "element 8 of argument 'x'")
end

function tests.test_trace_follows_one_thread()
  local out = gpu.zeros(1, "int32")
  local go = module().story { 4, { 8, 5 } }
  local steps = go:trace({ block = 3, thread = { 5, 1 } }, 2, out)
  local seen = {}
  for i = 2, #steps do
    seen[i - 1] = { steps[i].line - steps[1].line, steps[i].values }
  end
  lu.assertEquals(steps[1].values.turns, 2)
  -- stylua: ignore
  lu.assertEquals(seen, {
    { 1, { i = 315 } }, { 2, { total = 0 } },
    { 3, { j = 1 } }, { 4, {} },
    { -4, { side = 1 } }, { -3, { area = 1 } }, { -2, {} }, { 4, { total = 1 } },
    { 3, { j = 2 } }, { 4, {} },
    { -4, { side = 2 } }, { -3, { area = 4 } }, { -2, {} }, { 4, { total = 5 } },
    { 3, { j = 3 } }, { 6, { pair = { second = 0.5 }, slots = { [3] = 0 } } },
    { 7, {} }, { 8, { total = -5 } }, { 9, {} }, { 10, {} },
  })
  lu.assertStrMatches(tostring(steps), ".*total = %-total; +// total = %-5\n.*")
  lu.assertEquals(#go:trace({}, 2, out), #steps - 1)
  lu.assertEquals(out[1], 0)
end

function tests.test_trace_shows_stores_and_references()
  local m = module()
  local go, arguments = m.stores { 1, 2 }, { gpu.zeros(2, m:type "Pair"), gpu.zeros(4) }
  local steps = go:trace({ thread = 1 }, arguments[1], arguments[2])
  local seen = {}
  for i = 2, #steps do
    table.sort(steps[i].stores, function(a, b)
      return a.name < b.name
    end)
    seen[i - 1] = { steps[i].line - steps[1].line, steps[i].values, steps[i].stores }
  end
  local most = (2 - 2 ^ -23) * 2 ^ 127
  -- stylua: ignore
  lu.assertEquals(seen, {
    { 2, {}, {} }, { 5, {}, {} }, { 6, { sum = most }, {} }, { 7, {}, {} },
    { -1, { sum = 0, more = -most }, {} },
    { 8, {}, { { name = "tile[4]", value = 0.5 } } },
    { 9, {}, { { name = "pairs[1].second", value = 0.5 } } },
    { 10, {}, { { name = "x[2]", value = 1 }, { name = "x[3]", value = 2 } } },
    { 11, {}, {} },
  })
  support.assert_contains(tostring(steps), "sum = 3.402823e+38\n", "// tile[4] = 0.5\n")
  support.assert_contains(tostring(go:trace({}, arguments[1], arguments[2])), "// counter = 7\n")
end

function tests.test_trace_ends_at_a_fault_or_a_limit()
  local steps = module().scale { 1, 32 }:trace({ thread = 8 }, 9, gpu.zeros(8))
  lu.assertEquals(steps[2].values, { i = 8 })
  support.assert_contains(steps.fault, "element 8 of argument 'x'")
  steps = module().spin { 1, 1 }:trace({}, gpu.zeros(1, "int32"))
  lu.assertEquals({ #steps, steps.cut_short }, { 100000, true })
end

function tests.test_trace_refuses_a_thread_that_is_not_there()
  local go, x = module().scale { 2, 32 }, gpu.zeros(1)
  for message, which in pairs {
    ["no block (2, 0, 0) in a grid of (2, 1, 1)"] = { block = 2 },
    ["no thread (0, 1, 0)"] = { thread = { 0, 1 } },
    ["threads"] = { threads = 1 },
    ["the thread to trace"] = 1,
  } do
    support.assert_raises(function()
      go:trace(which, 1, x)
    end, message)
  end
end

local STRIDED = "__global__ void strided(float *x) { x[8 * threadIdx.x] += 1; }"

function tests.test_the_analyze_flag()
  support.need_command()
  local script = [[
    local k, x = gpu.kernel %q, gpu.zeros(512)
    k { 1, 1 }(x)
    for _ = 1, 3 do k { 1, 64 }(x) end
    print(x[1])
  ]]
  local result = support.script(script:format(STRIDED), { flags = { "--analyze" } })
  lu.assertEquals(result.out, "4.0\n")
  support.assert_contains(result.err, "kernel 'strided'", "2 requests, 64 sectors", "hint: ")
  lu.assertEquals(select(2, result.err:gsub("kernel 'strided'", "")), 1)
end

function tests.test_the_check_command()
  support.need_command()
  local input = {
    ":check",
    STRIDED,
    "x = gpu.zeros(9)",
    "strided { 1, 2 } (x)",
    ":check",
    "strided { 2, 2 } (x)",
    ":check",
    "strided { 1, 2 }:analyze(x)",
  }
  local result = support.gpulua({ "-i" }, { input = table.concat(input, "\n") .. "\n" })
  support.assert_contains(result.out, "no mistake", "\n<strided>:1: " .. STRIDED)
  support.assert_contains(
    result.err,
    "nothing has been launched yet",
    "race",
    "<strided>:1",
    "as they are now"
  )
end

return tests
