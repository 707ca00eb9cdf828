-- What --check adds: races in shared memory and reads of unwritten memory, with no false alarms.

local support = require "support"
local lu = support.luaunit

local tests = {}

-- Runs the source's `k(int *out, int *unwritten)` in one block under --check. Both arrays have 1024
-- elements. Gives what the command wrote to stderr.
local function check(source, threads)
  local folder = support.folder()
  support.write_file(folder .. "/k.cu", source)
  local script = [[
    gpu.load("k.cu").k { 1, %d } (gpu.zeros(1024, "int32"), gpu.empty(1024, "int32"))
    gpu.sync()]]
  local result = support.script(script:format(threads), { folder = folder, flags = { "--check" } })
  return result.err, result.code
end

-- The body starts on line 3.
local function kernel_with(body, before)
  local frame = "%s\n__global__ void k(int *out, int *unwritten) { int t = threadIdx.x;\n%s\n}"
  return frame:format(before or "", body)
end

local function assert_found(body, threads, ...)
  local message, code = check(kernel_with(body), threads)
  lu.assertNotEquals(code, 0, "nothing was reported")
  support.assert_contains(message, ...)
end

local function assert_clean(body, threads, before)
  lu.assertEquals({ check(kernel_with(body, before), threads) }, { "", 0 })
end

function tests.test_a_missing_barrier_after_a_write_names_both_lines()
  local body = [[__shared__ int s[64];
    s[t] = t;
    out[t] = s[(t + 32) % 64];]]
  assert_found(body, 64, "race", "k.cu:4", "k.cu:5", "of 's'", "__syncthreads")
end

function tests.test_a_missing_barrier_before_a_write_is_found_whatever_the_values()
  local body = [[__shared__ int s[64];
    for (int turn = 0; turn < 2; turn++) {
      s[t] = 1;
      __syncthreads();
      out[t] += s[63 - t];
    }]]
  assert_found(body, 64, "race", "k.cu:5", "k.cu:7")
end

function tests.test_lanes_of_one_warp_race_too()
  assert_found("__shared__ int s[32]; s[t] = t; out[t] = s[t ^ 1];", 32, "race", "__syncwarp")
  assert_found("__shared__ int s; s = t; __syncthreads(); out[t] = s;", 32, "race")
end

function tests.test_a_barrier_orders_only_the_threads_that_it_names()
  local halves =
    "__shared__ int s[32]; s[t] = t; __syncwarp(0xffffu << t / 16 * 16); out[t] = s[t ^ %d];"
  assert_clean(halves:format(15), 32)
  assert_found(halves:format(16), 32, "race")
  local pairs_of_warps = [[__shared__ int s[128]; s[t] = t;
    asm volatile("bar.sync %%0, 64;" :: "r"(t / 64 + 1) : "memory");
    out[t] = s[t ^ %d];]]
  assert_clean(pairs_of_warps:format(32), 128)
  assert_found(pairs_of_warps:format(64), 128, "race")
end

function tests.test_atomics_race_with_plain_accesses_but_not_with_each_other()
  local histogram =
    "__shared__ int bins[64]; bins[t] = 0; __syncthreads(); atomicAdd(bins + t %% 5, 1); %s out[t] = bins[t];"
  assert_clean(histogram:format "__syncthreads();", 64)
  assert_found(histogram:format "", 64, "race")
end

function tests.test_synchronised_sharing_raises_no_alarm()
  assert_clean(
    [[__shared__ char bytes[64];
    __shared__ int flag, lock, total;
    __shared__ volatile int classic[64];
    bytes[t] = t;
    out[t] = bytes[t];
    classic[t] = t;
    if (t == 0) flag = lock = total = 0;
    __syncthreads();
    if (t % 3) flag = 1;
    if (t < 32) for (int step = 32; step; step /= 2) classic[t] += classic[t + step];
    while (atomicCAS(&lock, 0, 1)) {}
    total += t;
    __threadfence_block();
    atomicExch(&lock, 0);
    __syncthreads();
    out[t] = flag + total + classic[0];]],
    64
  )
end

function tests.test_unwritten_global_memory_names_the_argument()
  local fragments =
    { "read of unwritten global memory", "k.cu:4", "element 7 of argument 'unwritten'" }
  for _, use in ipairs { "out[t] = v;", "out[t] = 2 * v;", "if (v) out[t] = 1;", 'printf("%d", v);' } do
    local body = "if (t != 7) unwritten[t] = t;\nint v = unwritten[t];\n" .. use
    assert_found(body, 32, table.unpack(fragments))
  end
  assert_found("atomicAdd(unwritten, 1);", 1, "read of unwritten global memory")
end

function tests.test_unwritten_shared_memory_names_the_read_that_started_it()
  local body = [[__shared__ float s[64];
    if (t != 50) s[t] = 1;
    for (int step = 32; step; step /= 2) { __syncthreads();
      if (t < step) s[t] += s[t + step]; }
    if (t == 0) *out = s[0];]]
  assert_found(body, 64, "read of unwritten shared memory", "k.cu:6", "element 50 of 's'")
end

function tests.test_unwritten_local_and_heap_memory()
  assert_found(
    "int a[4]; a[0] = 1;\nout[t] = a[t];",
    2,
    "unwritten local",
    "k.cu:4",
    "thread (1, 0, 0)"
  )
  assert_found("*out = *(int *)malloc(4);", 1, "unwritten global", "malloc")
end

function tests.test_a_local_array_is_named_from_the_debug_information()
  local body = "int pad[40] = {}, window[4] = {};\nout[t] = window[t] + pad[t];"
  assert_found(body, 5, "element 4 of 'window', which has 4 elements")
end

function tests.test_a_struct_that_is_copied_as_one_word_raises_no_alarm()
  local small = "struct __align__(4) Small { char tag; };"
  assert_clean("Small a; a.tag = 1; ((Small *)out)[t] = a;", 4, small)
end

function tests.test_copying_a_large_struct_with_unset_fields_raises_no_alarm()
  local large = "struct Large { int count; char tag; double values[40]; };"
  assert_clean("Large a; a.count = t; a.tag = 1; ((Large *)unwritten)[t] = a;", 4, large)
end

function tests.test_padding_bit_fields_and_unused_values_raise_no_alarm()
  assert_clean(
    [[__shared__ Padded staged[32];
    __shared__ int partly[32];
    Padded p; p.tag = 1; p.value = 2; p.low = 3;
    staged[t] = p;
    if (t < 8) partly[t] = t;
    __syncthreads();
    Padded *all = (Padded *)unwritten;
    all[t] = staged[31 - t];
    all[32 + t].high = 1;
    int maybe = partly[t];
    out[t] = all[t].low + all[32 + t].high + (t < 8 ? maybe : 0);]],
    32,
    "struct Padded { char tag; double value; unsigned low : 3, high : 5; };"
  )
end

function tests.test_a_fill_counts_as_a_write_but_a_copy_of_unwritten_memory_does_not()
  local script = [[
    local add = gpu.kernel "__global__ void add(float *x) { x[threadIdx.x] += 1; }" { 1, 4 }
    local filled, copied = gpu.empty(4), gpu.zeros(4)
    filled:fill(1)
    add(filled)
    print(filled[4])
    copied:copy(gpu.empty(4))
    add(copied)
    gpu.sync()]]
  local result = support.script(script, { flags = { "--check" } })
  lu.assertEquals(result.out, "2.0\n")
  support.assert_contains(result.err, "read of unwritten global memory", "script.lua:1")
end

function tests.test_the_toolkits_libraries_raise_no_alarm()
  local headers = [[
    #include <cooperative_groups.h>
    #include <cooperative_groups/reduce.h>
    #include <cooperative_groups/scan.h>
    #include <cub/block/block_merge_sort.cuh>
    #include <cub/block/block_radix_sort.cuh>
    #include <cub/block/block_reduce.cuh>
    #include <cub/block/block_scan.cuh>
    #include <curand_kernel.h>
    namespace cg = cooperative_groups;
    struct Less { __device__ bool operator()(int a, int b) const { return a < b; } };]]
  assert_clean(
    [[using Radix = cub::BlockRadixSort<int, 128, 2>;
    using Merge = cub::BlockMergeSort<int, 128, 2>;
    using Reduce = cub::BlockReduce<int, 128>;
    using Scan = cub::BlockScan<int, 128>;
    __shared__ Radix::TempStorage radix;
    __shared__ Merge::TempStorage merge;
    __shared__ Reduce::TempStorage reduce;
    __shared__ Scan::TempStorage scan;
    curandState state;
    curand_init(1, 0, t, &state);
    int keys[] = { (int)curand(&state) >> 20, (int)curand_normal(&state) }, sum;
    if (t < 16) ((curandState *)unwritten)[t] = state;
    Radix(radix).SortDescending(keys);
    Merge(merge).Sort(keys, Less());
    Scan(scan).ExclusiveSum(keys[0], sum);
    int total = Reduce(reduce).Sum(sum, 70);
    if (t == 0) out[128] = total;
    out[t] = cg::reduce(cg::tiled_partition<64>(cg::this_thread_block()), sum, cg::plus<int>());
    if (t % 3) out[t] = cg::inclusive_scan(cg::coalesced_threads(), keys[1]);]],
    128,
    headers
  )
end

return tests
