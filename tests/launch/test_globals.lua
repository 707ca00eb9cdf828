-- A module's __device__ and __constant__ variables, and how template instantiations share them.

local gpu = require "gpulua"
local support = require "support"
local lu, raises = support.luaunit, support.assert_raises
local result_of = support.result_of

local T = {}

local SOURCE = [=[
__constant__ float weights[2][3] = { { 1, 2, 3 }, { 4, 5, 6 } };
__device__ int counter = 10;
__device__ int *cursor = &counter;
namespace stats { __device__ unsigned long long total; }
struct Box { int *target; };

__global__ void weigh(float *out) { *out = weights[1][2] + counter; }
template <int N> __global__ void add() { counter += N; *cursor += 100 * N; stats::total++; }
__global__ void through(const Box *box) { *box->target += 1000; }
__global__ void aim(Box *boxes) { boxes[threadIdx.x].target = threadIdx.x % 2 ? &counter : nullptr; }
]=]

function T.test_globals_are_typed_and_shaped_by_their_declarations()
  local mod = gpu.compile(SOURCE)
  local weights, counter, out = mod:global "weights", mod:global "counter", gpu.zeros(1)
  lu.assertEquals(tostring(weights), "float32[2, 3] {{1, 2, 3}, {4, 5, 6}}")
  lu.assertEquals(tostring(counter), "int32[1] {10}")
  lu.assertEquals(tostring(mod:global "stats::total"), "uint64[1] {0}")
  weights[2][3], counter[1] = 0.5, 7
  mod.weigh { 1, 1 }(out)
  lu.assertEquals(out[1], 7.5)
  raises(function()
    mod:global "weight"
  end, "no __device__ or __constant__ variable 'weight'", "weights")
end

function T.test_a_global_is_one_variable_across_instantiations()
  local mod = gpu.compile(SOURCE)
  local counter = mod:global "counter"
  local box = gpu.array({ { counter } }, mod:type "Box")
  local one = mod["add<1>"] { 1, 1 }
  one()
  mod["add<2>"] { 1, 1 }()
  one()
  mod.through { 1, 1 }(box)
  lu.assertEquals({ counter[1], mod:global("stats::total")[1] }, { 10 + 404 + 1000, 3 })
  raises(function()
    return mod["add<float>"]
  end, "add<float>")
  one()
  lu.assertEquals(counter[1], 1515)
end

function T.test_a_pointer_that_a_kernel_stored_follows_its_variable()
  local mod = gpu.compile(SOURCE)
  local boxes = gpu.zeros(300000, mod:type "Box")
  local last = boxes:slice(-2)
  mod.aim { 1, 2 }(boxes)
  mod.aim { 1, 2 }(last)
  mod["add<1>"] { 1, 1 }()
  mod.through { 1, 1 }(boxes:slice(2))
  mod["add<2>"] { 1, 1 }()
  mod.through { 1, 1 }(last:slice(2))
  lu.assertEquals(mod:global("counter")[1], 10 + 303 + 2000)
  lu.assertEquals({ boxes[1].target, last[1].target }, { gpu.null, gpu.null })
end

local SHAPES = [=[
struct Shape { __device__ virtual int area() = 0; };
struct Square : Shape { int side = 3; __device__ int area() override { return side * side; } };
template <int N> struct Strip : Shape { __device__ int area() override { return N; } };
__device__ int twice(int x) { return 2 * x; }
__device__ int negate(int x) { return -x; }
__device__ int (*filter)(int) = twice;
__device__ Shape *shapes[4];
__device__ int count;

__global__ void start() { filter = negate; shapes[count++] = new Square; }
template <int N> __global__ void add() { shapes[count++] = new Strip<N>; }
__device__ int total() { int sum = 0; for (int i = 0; i < count; i++) sum += shapes[i]->area(); return filter(sum); }
__global__ void sum(int *out) { *out = total(); }
template <int N> __global__ void sum_times(int *out) { *out = N * total(); }
]=]

function T.test_function_pointers_and_objects_pass_between_instantiations()
  local mod = gpu.compile(SHAPES)
  mod.start { 1, 1 }()
  local first = mod["sum_times<2>"]
  lu.assertEquals({ result_of(first), result_of(mod.sum) }, { -18, -9 })
  mod["add<100>"] { 1, 1 }()
  lu.assertEquals({ result_of(first), result_of(mod.sum) }, { -218, -109 })
  mod["add<1000>"] { 1, 1 }()
  lu.assertEquals({ result_of(mod["sum_times<3>"]), result_of(mod.sum) }, { -3327, -1109 })
end

function T.test_function_pointers_in_arrays_need_no_variable()
  local mod = gpu.compile [=[
    typedef int (*Function)();
    template <int N> __device__ int constant() { return N; }
    template <int N> __global__ void store(unsigned long long *slot) { *slot = (size_t)constant<N>; }
    __global__ void call(int *out, const unsigned long long *slots) {
      *out = ((Function)slots[0])() - ((Function)slots[1])();
    }]=]
  local slots = gpu.zeros(2, "uint64")
  mod["store<50>"] { 1, 1 }(slots)
  mod["store<8>"] { 1, 1 }(slots:slice(2))
  lu.assertEquals(result_of(mod.call, slots), 42)
end

function T.test_a_stored_string_outlasts_an_instantiation_that_replaces_the_code()
  local mod = gpu.compile [=[
    template <int N> __device__ int constant() { return N; }
    template <int N> __global__ void store(size_t *slot) { *slot = (size_t)constant<N>; }
    __global__ void name(size_t *slot) { *slot = (size_t) "A"; }
    __global__ void read(int *out, const size_t *slot) { *out = *(const char *)*slot; }]=]
  local slot = gpu.zeros(1, "uint64")
  mod.name { 1, 1 }(slot)
  mod["store<1>"] { 1, 1 }(gpu.zeros(1, "uint64"))
  gpu.sync()
  lu.assertEquals(result_of(mod.read, slot), ("A"):byte())
end

function T.test_an_address_is_the_same_in_every_instantiation()
  local mod = gpu.compile [=[
    __device__ int plain = 1;
    __constant__ int fixed[2] = { 2, 3 };
    __device__ int &hidden() { static int value = 4; return value; }
    template <int N> __global__ void note(unsigned long long *at) {
      static const int *volatile initialised[2] = { &plain, &fixed[1] };
      at[0] = (size_t)&plain, at[1] = (size_t)&fixed[1], at[2] = (size_t)&hidden();
      at[3] = (size_t)initialised[0], at[4] = (size_t)initialised[1];
      hidden() += N;
    }
    __global__ void read(int *out, const unsigned long long *at) {
      for (int i = 0; i < 5; i++) *out = 10 * *out + *(const int *)at[i];
    }]=]
  local first, second = gpu.zeros(5, "uint64"), gpu.zeros(5, "uint64")
  mod["note<1>"] { 1, 1 }(first)
  mod["note<2>"] { 1, 1 }(second)
  lu.assertEquals(first:string(), second:string())
  mod:global("plain")[1], mod:global("fixed")[2] = 8, 9
  lu.assertEquals(result_of(mod.read, first), 89789)
end

function T.test_instantiations_see_every_write_to_a_constant()
  local mod = gpu.compile [=[
    __constant__ int gain[2] = { 1, 5 };
    template <int N> __global__ void read(int *out) { *out = N * gain[threadIdx.x]; }]=]
  local ten, hundred, stream = mod["read<10>"], mod["read<100>"], gpu.stream()
  lu.assertEquals(result_of(ten), 10)
  local gain = mod:global "gain"
  local writes = {
    function(value)
      gain[1] = value
    end,
    function(value)
      gain:fill(value)
    end,
    function(value)
      gain:copy(gpu.array({ value, 0 }, "int"))
    end,
  }
  for value = 2, 13 do
    local function write_and_read()
      writes[value % 3 + 1](value)
      return { result_of(ten), result_of(hundred), result_of(ten) }
    end
    local seen = value % 2 == 0 and stream:run(write_and_read) or gpu.batch(write_and_read)
    lu.assertEquals(seen, { 10 * value, 100 * value, 10 * value })
  end
end

-- Relocatable code passes the address in its generic form, and converts it back.
function T.test_array_operations_write_to_a_constant()
  local mod = gpu.compile [=[
    __constant__ float table[2][2];
    template <int N> __global__ void read(float *out) { out[threadIdx.x] = table[0][threadIdx.x]; }
    __global__ void write(float *to) { *to = table[1][1]; }]=]
  local constant, out = mod:global "table", gpu.zeros(2)
  gpu.map("2 * x", { x = gpu.array { { 1, 2 }, { 3, 4 } } }, { out = constant })
  mod["read<1>"] { 1, 2 }(out)
  lu.assertEquals(out:table(), { 2, 4 })
  constant:copy(gpu.array({ { 5, 7 }, { 6, 8 } }):permute { 2, 1 })
  mod["read<1>"] { 1, 2 }(out)
  lu.assertEquals(out:table(), { 5, 6 })
  if not support.on_gpu() then
    raises(function()
      mod.write { 1, 1 }(constant)
    end, "forbidden write of 4 bytes to constant memory")
  end
end

function T.test_the_address_of_a_constant_passes_through_a_call()
  local source = [=[
    __constant__ int before = 50, table[3] = { 1, 2, 3 }, after = 70;
    __device__ __noinline__ int sum(const int *from, const int *to) {
      int total = 0;
      for (int i = 0; i < 9 && from != to; i++) total += *from++;
      return total;
    }
    template <int N> __global__ void read(int *out) { *out = sum(table + N, table + 3); }]=]
  for _, options in ipairs { {}, { "-rdc=true" } } do
    local mod = gpu.compile(source, { options = options })
    lu.assertEquals(result_of(mod["read<0>"]), 6)
    mod:global("table")[3] = 30
    lu.assertEquals(result_of(mod["read<1>"]), 32)
  end
end

function T.test_each_device_has_one_copy_of_a_global_for_all_instantiations()
  support.need_gpu()
  local mod = gpu.compile(SOURCE)
  local function add_both()
    mod["add<1>"] { 1, 1 }()
    mod["add<2>"] { 1, 1 }()
    return mod:global("counter")[1]
  end
  lu.assertEquals(add_both(), 313)
  support.on_cpu(function()
    lu.assertEquals(add_both(), 313)
  end)
  lu.assertEquals(add_both(), 616)
end

function T.test_an_instantiation_leaves_the_other_code_alone()
  local mod = gpu.compile(SOURCE)
  local ptx = mod:ptx()
  for n = 1, 3 do
    mod[("add<%d>"):format(n)] { 1, 1 }()
  end
  lu.assertEquals({ mod:ptx(), mod:global("counter")[1] }, { ptx, 10 + 606 })
end

function T.test_a_global_that_an_instantiation_adds_is_shared_with_the_next()
  local mod = gpu.compile [=[
    template <class T> __device__ T total = 100;
    template <class T, int N> __global__ void add() { total<T> += N; }]=]
  mod["add<int, 1>"] { 1, 1 }()
  mod["add<float, 2>"] { 1, 1 }()
  mod["add<int, 4>"] { 1, 1 }()
  lu.assertEquals({ mod:global("total<int>")[1], mod:global("total<float>")[1] }, { 105, 102 })
end

function T.test_globals_are_shared_with_the_instantiations_of_a_linked_module()
  local library =
    gpu.compile "__device__ int shared = 5; static __device__ int own = 7; __device__ int next() { return own++; }"
  local mod = gpu.compile(
    [=[extern __device__ int shared; static __device__ int own = 1; __device__ int next();
    template <int N> __global__ void step(int *out) { *out = 10000 * (shared += N) + 100 * next() + own++; }]=],
    { link = { library } }
  )
  lu.assertEquals({ result_of(mod["step<1>"]), result_of(mod["step<2>"]) }, { 60701, 80802 })
end

function T.test_instantiations_still_share_globals_after_an_isolated_worker_is_replaced()
  support.need_gpu()
  local script = [=[
    local mod, out = gpu.compile [[
      __constant__ int step;
      __device__ int total = 100;
      __global__ void crash(int *a) { a[1LL << 36] = 1; }
      template <int N> __global__ void add(int *out) { *out = total += N * step; }]], gpu.zeros(1, "int")
    mod:global("step")[1] = 3
    for _ = 1, 2 do
      mod["add<1>"] { 1, 1 } (out)
      mod["add<10>"] { 1, 1 } (out)
      print(out[1], pcall(function() mod.crash { 1, 1 } (out) gpu.sync() end) == true)
    end]=]
  local result = support.script(script, { flags = { "--isolate" } })
  lu.assertEquals(result.out, "133\tfalse\n133\tfalse\n", result.err)
end

function T.test_with_machine_code_an_instantiation_must_come_before_the_first_launch()
  support.need_gpu()
  support.skip_on_simulator "cubins"
  local folder = support.folder()
  support.write_file(folder .. "/one.cu", "__device__ int one() { return 1; }")
  local made = support.shell(
    ("cd %s && nvcc -rdc=true -arch=native -cubin one.cu"):format(support.quote(folder))
  )
  lu.skipIf(made.code ~= 0, "needs nvcc")
  local mod = gpu.compile(
    [=[__device__ int total, one();
    template <int N> __global__ void add(int *out) { *out = total += N * one(); }]=],
    { link = { folder .. "/one.cubin" } }
  )
  mod:global("total")[1] = 100
  local first, second = mod["add<1>"], mod["add<2>"]
  lu.assertEquals({ result_of(first), result_of(second) }, { 101, 103 })
  raises(function()
    return mod["add<3>"]
  end, "add<3>", "before the first launch")
  lu.assertEquals(result_of(first), 104)
end

function T.test_objects_pass_between_the_sources_of_a_linked_module()
  local classes = [=[
    struct Base { int base = 1; __device__ virtual int get() { return base; } };
    struct Middle : virtual Base { __device__ int get() override { return 10 + base; } };
    struct Leaf : Middle { __device__ int get() override { return 100 + Middle::get(); } };]=]
  local library = gpu.compile(classes .. "__device__ Base *make() { return new Leaf; }")
  local mod = gpu.compile(
    classes
      .. [=[
    __device__ Base *make(), *first, *second;
    __global__ void start() { first = make(), second = new Leaf; }
    template <int N> __global__ void sum(int *out) { *out = first->get() + N * second->get(); }]=],
    {
      link = { library },
    }
  )
  mod.start { 1, 1 }()
  lu.assertEquals(result_of(mod["sum<1000>"]), 111111)
end

function T.test_globals_count_toward_the_memory_limit_while_they_are_loaded()
  require "scripted_host.run" [=[
    local gpu = host.open(nil, 0, 0, 16 << 20)
    local function compile(mebibytes)
      return gpu.compile(([[__device__ char table[%d << 20];
        template <int N> __global__ void touch() { table[N] = 1; }]]):format(mebibytes))
    end
    local function refused(fn, ...)
      local ok, message = pcall(fn, ...)
      assert(not ok and message:find "memory limit", message)
    end
    local huge, large = compile(512), compile(10)
    refused(huge.global, huge, "table")
    refused(huge["touch<0>"] { 1, 1 })
    for n = 1, 3 do large["touch<" .. n .. ">"] { 1, 1 } () end
    refused(gpu.zeros, 10 << 20, "uint8")
    large = nil
    gpu.zeros(10 << 20, "uint8")
    compile(10)["touch<0>"] { 1, 1 } ()

    local path = os.tmpname()
    local file = assert(io.open(path .. ".ptx", "w"))
    file:write ".version 8.0\n.target sm_75\n.address_size 64\n.global .b8 __unlisted[99000000];\n.entry k() { ret; }"
    file:close()
    refused(gpu.load(path .. ".ptx").k { 1, 1 })
    os.remove(path)
    os.remove(path .. ".ptx")]=]
end

function T.test_a_view_outlives_its_module()
  local mod = gpu.compile(SOURCE)
  local weights = mod:global "weights"
  mod:free()
  collectgarbage()
  gpu.sync()
  lu.assertEquals(weights[2]:table(), { 4, 5, 6 })
end

function T.test_each_module_has_its_own_globals()
  local first, second = gpu.compile(SOURCE), gpu.compile(SOURCE)
  first:global("counter")[1] = 1
  lu.assertEquals(second:global("counter")[1], 10)
end

return T
