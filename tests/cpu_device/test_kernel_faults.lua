-- The faults that the CPU device always catches, and what it says about them.

local gpu = require "gpulua"
local support = require "support"
local lu = support.luaunit
local div, pow2 = support.div, support.pow2

local tests = {}

-- Launches `k(int *a, int n)` over 64 zeros, and asserts that it faults on the source's line marked
-- "// here" with each of the fragments.
local function assert_fault(source, launch, n, ...)
  local fragments = { ... }
  support.on_cpu(function()
    local path = support.write_file(support.folder() .. "/faulty.cu", source)
    local line = support.marked_line(source)
    local kernel, a = gpu.load(path).k, gpu.zeros(64, "int32")
    support.assert_raises(function()
      kernel(launch)(a, n)
      gpu.sync()
    end, "kernel 'k'", ("faulty.cu:%d,"):format(line), table.unpack(fragments))
    lu.assertEquals((gpu.array { 1, 2 }):table(), { 1, 2 })
  end)
end

local function kernel_with(body, before)
  return ("%s\n__global__ void k(int *a, int n) {\n%s\n}"):format(before or "", body)
end

function tests.test_a_write_past_an_array_names_the_line_thread_and_element()
  assert_fault(
    kernel_with "a[blockIdx.x * blockDim.x + threadIdx.x] = n; // here",
    { 3, 30 },
    0,
    "out-of-bounds write of 4 bytes to global memory",
    "block (2, 0, 0), thread (4, 0, 0)",
    "element 64 of argument 'a', which has 64"
  )
end

function tests.test_a_far_access_names_the_array_that_it_started_from()
  for _, index in ipairs { -1, 64, pow2(20), pow2(30), -pow2(31) } do
    local source = kernel_with "a[0] = a[n]; // here"
    assert_fault(source, { 1, 1 }, index, "read", ("element %d of argument 'a'"):format(index))
  end
end

function tests.test_an_access_that_lands_on_another_object_names_the_original_one()
  for bits = 36, 46 do
    local source = kernel_with "a[1LL << n] = 1; // here"
    assert_fault(source, { 1, 1 }, bits, ("element %.0f of argument 'a'"):format(2 ^ bits))
  end
  local fixed =
    kernel_with("cells[n + (1LL << 40)] = 1; // here", "__device__ int cells[2], others[2];")
  assert_fault(fixed, { 1, 1 }, 0, "element 1099511627776 of 'cells'")
end

function tests.test_a_far_access_of_unknown_origin_blames_no_other_modules_variable()
  support.on_cpu(function()
    local owner =
      gpu.compile "__device__ int own[4]; __global__ void k(size_t *p) { *p = (size_t)own; }"
    local pointer = gpu.zeros(1, "uint64")
    owner.k { 1, 1 }(pointer)
    support.assert_raises(function()
      gpu.kernel "__global__ void k(size_t *p) { ((int *)*p)[1LL << 32] = 1; }" { 1, 1 }(pointer)
      gpu.sync()
    end, "belongs to no allocation")
    owner:free()
  end)
end

function tests.test_a_view_can_reach_all_of_its_array_and_no_further()
  support.on_cpu(function()
    local at = gpu.kernel "__global__ void at(float *x, int i) { *x = x[i]; }" { 1, 1 }
    local whole = gpu.array { 1, 2, 3, 4 }
    at(whole:slice(2, 2), 2)
    at(whole:slice(3, 3), -2)
    lu.assertEquals(whole:table(), { 1, 4, 1, 4 })
    support.assert_raises(function()
      at(whole:slice(2, 2), 3)
      gpu.sync()
    end, "element 3 of argument 'x'")
  end)
end

function tests.test_every_width_and_pattern_of_access_stops_at_the_edge()
  for type, size in pairs { char = 1, short = 2, int = 4, double = 8, int4 = 16 } do
    local source = kernel_with(("((%s *)a)[n + threadIdx.x] = {}; // here"):format(type))
    assert_fault(source, { 1, 32 }, div(256, size) - 15, "out-of-bounds", "thread (15, 0, 0)")
  end
  local row = kernel_with "int t = threadIdx.x; a[t] = a[t + n]; // here"
  assert_fault(row, { 1, 32 }, 33, "read", "thread (31, 0, 0)")
  assert_fault(row, { 1, 32 }, -1, "read", "thread (0, 0, 0)")
  local unrolled = kernel_with "int *p = a + threadIdx.x; *a = p[0] + p[8] + p[33]; // here"
  assert_fault(unrolled, { 1, 32 }, 0, "thread (31, 0, 0)", "element 64")
end

function tests.test_the_lowest_faulting_block_is_reported()
  local source = kernel_with "if (blockIdx.x >= n) a[64 + threadIdx.x] = 1; // here"
  assert_fault(source, { 200000, 64 }, 123456, "block (123456, 0, 0), thread (0, 0, 0)")
end

function tests.test_a_fault_ends_blocks_that_wait_for_the_faulty_one()
  local source = kernel_with [=[
    if (blockIdx.x == 3) a[n] = 1; // here
    while (!*(volatile int *)a) {}]=]
  assert_fault(source, { 4, 32 }, 99, "block (3, 0, 0)")
end

function tests.test_each_shared_variable_has_its_own_bounds()
  local source = kernel_with [=[
    __shared__ int left[8], right[8];
    right[threadIdx.x] = 1;
    left[threadIdx.x + n] = 2; // here
    __syncthreads();
    *a = left[a[1] + 1] + right[a[2]];]=]
  assert_fault(source, { 1, 8 }, 1, "to shared memory", "element 8 of 'left', which has 8")
  assert_fault(source, { 1, 8 }, -1, "thread (0, 0, 0)", "element -1 of 'left'")
end

function tests.test_dynamic_shared_memory_ends_where_the_launch_says()
  local source = kernel_with "extern __shared__ double tile[];\ntile[threadIdx.x] = n; // here"
  assert_fault(source, { 1, 32, 32 * 4 }, 0, "element 16 of 'tile', which has 16")
end

function tests.test_each_local_array_has_its_own_bounds()
  local source = kernel_with [=[
    int first[4] = {}, second[6] = {};
    second[a[0]] = 1;
    first[n] = 2; // here
    *a = first[a[1]] + second[a[2]];]=]
  assert_fault(source, { 1, 32 }, 4, "to local memory", "element 4 of", "which has 4")
  assert_fault(source, { 1, 32 }, -1, "element -1 of")
end

function tests.test_module_variables_are_named_as_in_the_source()
  local variables = "__constant__ float weights[3]; namespace ns { __device__ short table[5]; }"
  local constant = kernel_with("*a = weights[n]; // here", variables)
  assert_fault(constant, { 1, 1 }, 3, "from constant memory", "element 3 of 'weights', which has 3")
  assert_fault(kernel_with("ns::table[n] = 1; // here", variables), { 1, 1 }, 9, "9 of 'ns::table'")
end

function tests.test_misaligned_accesses()
  local global = kernel_with "*(int *)((char *)a + n + 4 * threadIdx.x) = 1; // here"
  assert_fault(global, { 1, 32 }, 2, "misaligned write of 4 bytes to global memory")
  local shared = kernel_with "extern __shared__ int s[];\n*(int4 *)(s + n) = *(int4 *)a; // here"
  assert_fault(shared, { 1, 1, 64 }, 1, "misaligned write of 16 bytes to shared memory")
end

function tests.test_an_instruction_cannot_reach_the_wrong_kind_of_memory()
  local add = "__device__ __noinline__ void add(int *p) { atomicAdd(p, 1); } // here"
  local on_local = kernel_with("int own[2] = {}; add(own + n); add(a); *a = own[0];", add)
  assert_fault(on_local, { 1, 32 }, 1, "access to local memory by an atomic operation")
  for space, declaration in pairs { shared = "__shared__ int v[32];", ["local"] = "int v[32];" } do
    local source = kernel_with(declaration .. "v[n] = 1;\n*a = __ldg(v + n); // here")
    assert_fault(source, { 1, 32 }, 1, space .. " memory by an instruction for global memory")
  end
end

function tests.test_null_and_made_up_pointers()
  assert_fault(kernel_with "(*(int **)a)[n] = 1; // here", { 1, 1 }, 5, "the pointer is null")
  local made_up = kernel_with "*(int *)((long long)n << 32) = 1; // here"
  assert_fault(made_up, { 1, 1 }, 0x12345678, "belongs to no allocation")
end

function tests.test_the_heap_is_checked_like_arrays()
  local start = "volatile int *p = (int *)malloc(8);\n"
  assert_fault(kernel_with(start .. "p[n] = 1; // here"), { 1, 1 }, 2, "element 2", "malloc")
  local freed = start .. "free((void *)p);\n"
  assert_fault(kernel_with(freed .. "*a = *p; // here"), { 1, 1 }, 0, "use after free")
  assert_fault(kernel_with(freed .. "free((void *)p); // here"), { 1, 1 }, 0, "free of a pointer")
end

function tests.test_a_kept_pointer_to_a_freed_array_is_a_use_after_free()
  support.on_cpu(function()
    local mod = gpu.compile [=[
      __device__ float *kept;
      __global__ void keep(float *p) { kept = p; }
      __global__ void use() { *kept = 1; }]=]
    local array = gpu.zeros(4)
    mod.keep { 1, 1 }(array)
    array:free()
    local replacement = gpu.zeros(4)
    support.assert_raises(function()
      mod.use { 1, 1 }()
      gpu.sync()
    end, "use after free")
    lu.assertEquals(replacement[1], 0)
  end)
end

function tests.test_a_fault_inside_a_toolkit_header_names_the_users_line()
  assert_fault(kernel_with "atomicAdd(a + n, 1); // here", { 1, 1 }, 64, "element 64")
  local source = kernel_with(
    "int items[2];\ncub::LoadDirectBlocked(n, a, items); // here\n*a = items[0] + items[1];",
    "#include <cub/block/block_load.cuh>"
  )
  assert_fault(source, { 1, 1 }, 32, "out-of-bounds read")
end

function tests.test_a_fault_inside_the_users_own_function_names_that_line()
  local put = "__device__ void put(int *p, int i) { p[i] = 1; } // here"
  local source = kernel_with("put(a, n);", put)
  assert_fault(source, { 1, 1 }, 70, "element 70")
end

function tests.test_assert_and_trap()
  local source = kernel_with("assert(threadIdx.y != n); // here", "#include <assert.h>")
  local message = "assertion 'threadIdx.y != n' failed"
  assert_fault(source, { 1, { 4, 9 } }, 8, message, "thread (0, 8, 0)")
  assert_fault(kernel_with "if (n) __trap(); // here", { 1, 1 }, 1, "trap")
end

function tests.test_printf_checks_the_strings_that_it_reads()
  local source = kernel_with 'a[63] = -1;\nprintf("%s", (char *)(a + n)); // here'
  assert_fault(source, { 1, 1 }, 63, "out-of-bounds read of 1 byte")
end

function tests.test_barrier_deadlocks()
  local short = kernel_with 'asm volatile("bar.sync 1, 64;"); // here'
  assert_fault(short, { 1, 32 }, 0, "barrier deadlock", "never arrive")
  local crossed = kernel_with [=[
    if (threadIdx.x < n) *a = __shfl_sync(~0u, n, 0); // here
    __syncthreads();]=]
  assert_fault(
    crossed,
    { 1, 64 },
    16,
    "shuffle's mask 0xffffffff names lane 16",
    "thread (16, 0, 0) waits",
    "cu:4"
  )
end

function tests.test_endless_recursion_overflows_the_stack()
  local deeper = [=[__device__ int deeper(int *a) {
    return atomicAdd(a, 0) ? 0 : atomicAdd(a + 1, deeper(a)); } // here]=]
  assert_fault(kernel_with("a[1] = deeper(a);", deeper), { 1, 32 }, 0, "stack overflow")
end

function tests.test_a_grid_sync_outside_a_cooperative_launch_says_so()
  local include = "#include <cooperative_groups.h>"
  local source = kernel_with("cooperative_groups::this_grid().sync(); // here", include)
  assert_fault(source, { 2, 32 }, 0, "cooperative launch")
end

function tests.test_a_fault_inside_a_batch_is_raised_at_its_launch()
  support.on_cpu(function()
    local add, a = gpu.kernel(kernel_with "a[n] += 1;") { 1, 1 }, gpu.zeros(2, "int32")
    gpu.batch(function()
      add(a, 0)
      support.assert_raises(function()
        add(a, 2)
      end, "out-of-bounds", "element 2 of argument 'a'")
      add(a, 1)
    end)
    lu.assertEquals(a:table(), { 1, 1 })
  end)
end

function tests.test_an_interrupt_stops_an_endless_kernel()
  for _, body in ipairs { "while (!*a) {}", "while (!*a) __syncthreads();" } do
    local path = support.write_file(
      support.folder() .. "/endless.lua",
      ([[
        local launch = gpu.kernel "__global__ void k(volatile int *a) { %s }" { 8, 64 }
        launch(gpu.array({ 1 }, "int32"))
        local interrupter = io.popen "sleep 0.3; kill -INT $PPID" -- os.execute would ignore it
        launch(gpu.zeros(1, "int32"))
        gpu.sync()]]):format(body)
    )
    local result = support.gpulua { "--device", "cpu", path }
    support.assert_contains(result.err, "interrupted")
  end
end

return tests
