-- How threads run: divergence, barriers, collectives, calls and libraries. The expected values are
-- worked out in Lua, and all but the last few tests run on a GPU too.

local gpu = require "gpulua"
local support = require "support"
local lu = support.luaunit
local run = support.run_on_zeros
local div, pow2, xor = support.div, support.pow2, support.xor

local tests = {}

-- Asserts that each thread leaves expected(its 0-based index) at that index.
local function assert_threads(source, grid, block, expected)
  local wanted = {}
  for thread = 0, grid * block - 1 do
    wanted[thread + 1] = expected(thread)
  end
  lu.assertEquals(run(gpu.kernel(source), { grid, block }, grid * block), wanted)
end

function tests.test_every_thread_of_a_ragged_3d_launch_runs_once()
  local kernel = gpu.kernel [=[
    __global__ void k(int *out) {
      int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
      int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
      int i = block * 105 + thread;
      atomicAdd(out + i, i + 1);
    }]=]
  local out = run(kernel, { { 2, 3, 4 }, { 7, 5, 3 } }, 24 * 105)
  for i, value in ipairs(out) do
    lu.assertEquals(value, i)
  end
end

function tests.test_divergent_loops_keep_each_lanes_values()
  local source = [=[
    __global__ void k(int *out) {
      int i = blockIdx.x * blockDim.x + threadIdx.x, steps = 0;
      for (long long n = i + 1; n != 1; steps++) {
        if (n % 2 == 0) { n /= 2; continue; }
        for (int j = 0; j < i % 3; j++) if (n % 5 == j) { steps += 100; break; }
        n = 3 * n + 1;
      }
      out[i] = steps;
    }]=]
  assert_threads(source, 5, 70, function(i)
    local n, steps = i + 1, 0
    while n ~= 1 do
      steps = steps + (n % 2 == 1 and n % 5 < i % 3 and 101 or 1)
      n = n % 2 == 0 and div(n, 2) or 3 * n + 1
    end
    return steps
  end)
end

-- A seeded random program of nested branches and loops, as CUDA and as Lua.
local function random_statements(depth)
  local cuda, lua = {}, {}
  for i = 1, math.random(2, 3) do
    local kind, n = depth == 0 and 1 or math.random(4), math.random(2, 9)
    if kind == 1 then
      cuda[i] = ("a = (a * %d + b) %% 10007; b ^= a;"):format(n)
      lua[i] = ("a = (a * %d + b) %% 10007 b = xor(b, a)"):format(n)
    elseif kind == 2 then
      local cuda_a, lua_a = random_statements(depth - 1)
      local cuda_b, lua_b = random_statements(depth - 1)
      cuda[i] = ("if (a %% %d == 0) { %s } else { %s }"):format(n, cuda_a, cuda_b)
      lua[i] = ("if a %% %d == 0 then %s else %s end"):format(n, lua_a, lua_b)
    elseif kind == 3 then
      local cuda_body, lua_body = random_statements(depth - 1)
      cuda[i] = ("for (int n = b %% 4; n--;) { %s if (a %% %d == 1) break; }"):format(cuda_body, n)
      lua[i] = ("for _ = 1, b %% 4 do %s if a %% %d == 1 then break end end"):format(lua_body, n)
    else
      cuda[i] = ("if (b %% %d == 0) return a;"):format(8 * n)
      lua[i] = ("if b %% %d == 0 then return a end"):format(8 * n)
    end
  end
  return table.concat(cuda, "\n"), table.concat(lua, "\n")
end

function tests.test_random_control_flow_matches_lua()
  math.randomseed(7)
  for _ = 1, 12 do
    local cuda, lua = random_statements(4)
    local source = ([=[
      __device__ int f(int a, int b) { %s return a + b; }
      __global__ void k(int *out) { out[threadIdx.x] = f(threadIdx.x, 3); }]=]):format(cuda)
    local in_lua = ("local a, b = ..., 3 %s return a + b"):format(lua)
    assert_threads(source, 1, 80, assert(load(in_lua, "=f", "t", { xor = xor })))
  end
end

function tests.test_random_address_patterns_load_and_store_the_right_words()
  local kernel = gpu.kernel [=[
    __global__ void k(const int *from, const int *to, const int *in, int *out) {
      __shared__ int copy[256];
      int t = threadIdx.x;
      for (int i = t; i < 256; i += blockDim.x) copy[i] = in[i];
      __syncthreads();
      const int *p = in + from[t], *q = copy + from[t];
      out[to[t]] = p[0] + 2 * p[1] + 3 * p[5] + 5 * q[0] + 7 * q[5];
    }]=]
  math.randomseed(11)
  local input = gpu.range(256, "int32")
  for _ = 1, 200 do
    local run_length, step = pow2(math.random(0, 6)), math.random(-1, 2)
    local swap = ({ 0, 1, 8, 21 })[math.random(4)]
    local from, to, wanted, start = {}, {}, {}, 0
    for t = 0, 63 do
      start = t % run_length == 0 and math.random(0, 250) or start + step
      from[t + 1], to[t + 1] = start % 251, xor(t, swap)
      wanted[xor(t, swap) + 1] = 18 * (start % 251) + 52
    end
    local out = gpu.zeros(64, "int32")
    kernel { 1, 64 }(from, to, input, out)
    lu.assertEquals(out:table(), wanted)
  end
end

function tests.test_a_barrier_does_not_wait_for_threads_that_have_returned()
  local source = [=[
    __global__ void k(int *out) {
      __shared__ int s[70];
      int t = threadIdx.x;
      if (t >= 70) return;
      s[t] = t;
      __syncthreads();
      out[t] = s[69 - t];
    }]=]
  assert_threads(source, 1, 160, function(t)
    return t < 70 and 69 - t or 0
  end)
end

function tests.test_barriers_count_votes()
  local source = [=[
    __global__ void k(int *out) {
      int t = threadIdx.x;
      out[t] = __syncthreads_count(t % 3 == 0) * 100 + !!__syncthreads_and(t < 100) * 10
             + !!__syncthreads_or(t == 99) + !!__syncthreads_and(t != 64) * 5;
    }]=]
  assert_threads(source, 1, 100, function()
    return 3411
  end)
end

function tests.test_named_barriers_join_a_producer_and_a_consumer()
  local source = [=[
    __global__ void k(int *out) {
      __shared__ int slot[32];
      int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
      for (int turn = 1; turn <= 4 && warp < 2; turn++) {
        if (warp == 1) {
          slot[lane] = turn * lane;
          asm volatile("bar.arrive 1, 64; bar.sync 2, 64;" ::: "memory");
        } else {
          asm volatile("bar.sync 1, 64;" ::: "memory");
          out[lane] += slot[lane];
          asm volatile("bar.arrive 2, 64;" ::: "memory");
        }
      }
    }]=]
  assert_threads(source, 1, 96, function(t)
    return t < 32 and 10 * t or 0
  end)
end

function tests.test_shuffles_in_both_arms_of_a_branch_exchange_values()
  local source = [=[
    __global__ void k(int *out) {
      int t = threadIdx.x;
      if (t % 2) out[t] = __shfl_xor_sync(~0u, t * 10, 1);
      else out[t] = -__shfl_xor_sync(~0u, t + 1000, 1);
    }]=]
  assert_threads(source, 1, 64, function(t)
    return t % 2 == 1 and t + 999 or -(t + 1) * 10
  end)
end

function tests.test_collectives_keep_to_their_own_masks()
  local source = [=[
    __global__ void k(int *out) {
      int t = threadIdx.x;
      unsigned quarter = 0xffu << t / 8 * 8;
      out[t] = __reduce_add_sync(quarter, t) + 1000 * __popc(__ballot_sync(quarter, t < 13))
             + 10000 * __popc(__match_any_sync(quarter, t / 6));
    }]=]
  assert_threads(source, 1, 32, function(t)
    local total = 0
    for lane = div(t, 8) * 8, div(t, 8) * 8 + 7 do
      total = total + lane + (lane < 13 and 1000 or 0) + (div(lane, 6) == div(t, 6) and 10000 or 0)
    end
    return total
  end)
end

function tests.test_a_spin_lock_within_a_warp_makes_progress()
  local kernel = gpu.kernel [=[
    __global__ void k(int *out) {
      while (atomicCAS(out, 0, 1) != 0) {}
      __threadfence();
      ((volatile int *)out)[1] += 1;
      __threadfence();
      atomicExch(out, 0);
    }]=]
  lu.assertEquals(run(kernel, { 6, 64 }, 2), { 0, 384 })
end

function tests.test_threads_and_blocks_can_wait_for_later_ones()
  local kernel = gpu.kernel [=[
    __global__ void k(int *out) {
      volatile int *turn = out;
      int mine = 4 * 40 - 1 - (blockIdx.x * 40 + threadIdx.x);
      while (*turn != mine) {}
      *turn = mine + 1;
    }]=]
  lu.assertEquals(run(kernel, { 4, 40 }, 1), { 160 })
end

function tests.test_other_blocks_never_see_half_of_a_wide_volatile_store()
  local kernel = gpu.kernel [=[
    __global__ void k(int *out) {
      for (unsigned i = 0; i < 300; i++) {
        unsigned long long mine = (i * blockDim.x + threadIdx.x) * 0x100000001ULL, low, high;
        asm volatile("st.volatile.v2.u64 [%0], {%1, %1};" :: "l"(out + 4), "l"(mine));
        asm volatile("ld.volatile.v2.u64 {%0, %1}, [%2];" : "=l"(low), "=l"(high) : "l"(out + 4));
        if (low != high || unsigned(low) != low >> 32)
          atomicAdd(out, 1);
      }
    }]=]
  lu.assertEquals(run(kernel, { 64, 32 }, 8)[1], 0)
end

function tests.test_atomics_lose_nothing_across_many_blocks()
  local kernel = gpu.kernel [=[
    __global__ void k(int *out) {
      atomicAdd(out, 1);
      atomicMax(out + 1, blockIdx.x);
      atomicInc((unsigned *)out + 2, 999);
    }]=]
  lu.assertEquals(run(kernel, { 3001, 64 }, 3), { 3001 * 64, 3000, 3001 * 64 % 1000 })
end

function tests.test_recursion_gives_each_call_its_own_locals()
  local source = [=[
    __device__ __noinline__ void fibonacci(int n, int *result) {
      int parts[2] = { n, 0 };
      if (n > 1) for (int i = 0; i < 2; i++) fibonacci(n - 1 - i, &parts[i]);
      *result = parts[0] + parts[1];
    }
    __global__ void k(int *out) { fibonacci(threadIdx.x % 9, out + threadIdx.x); }]=]
  assert_threads(source, 1, 40, function(t)
    return ({ 0, 1, 1, 2, 3, 5, 8, 13, 21 })[t % 9 + 1]
  end)
end

function tests.test_lanes_call_different_functions_through_pointers()
  local source = [=[
    struct Pair { char tag; double value; };
    __device__ Pair twice(Pair p) { return { 'a', p.value * 2 + p.tag }; }
    __device__ Pair negated(Pair p) { return { 'b', -p.value }; }
    __device__ Pair (*table[])(Pair) = { twice, negated };
    struct Shape { __device__ virtual int sides() { return 3; } };
    struct Square : Shape { __device__ int sides() { return 4; } };
    __global__ void k(int *out) {
      int t = threadIdx.x;
      Pair p = table[t % 2]({ 1, (double)t });
      Shape *shape = t % 3 ? new Shape : new Square;
      out[t] = (int)p.value + p.tag * 1000 + shape->sides() * 1000000;
      delete shape;
    }]=]
  assert_threads(source, 1, 48, function(t)
    return (t % 2 == 0 and 2 * t + 97001 or 98000 - t) + (t % 3 == 0 and 4 or 3) * 1000000
  end)
end

function tests.test_one_pointer_can_lead_to_any_state_space()
  local source = [=[
    __constant__ int constant[2] = { 10, 11 };
    __device__ int global[2] = { 20, 21 };
    __device__ int *pointer = &global[0];
    __device__ __noinline__ int second(const int *p) { return p[1] + 100 * __isShared(p) + 200 * __isLocal(p); }
    __global__ void k(int *out) {
      __shared__ int shared[2];
      int t = threadIdx.x, local[2] = { 0, t };
      if (t == 0) shared[1] = 31;
      __syncthreads();
      const int *places[] = { constant, pointer, shared, local };
      out[t] = second(places[t % 4]);
    }]=]
  assert_threads(source, 1, 32, function(t)
    return ({ 11, 21, 131, 200 + t })[t % 4 + 1]
  end)
end

function tests.test_alloca_takes_a_different_size_in_each_lane()
  local source = [=[
    __device__ __noinline__ int sum(const int *p, int n) { return n ? *p + sum(p + 1, n - 1) : 0; }
    __global__ void k(int *out) {
      int n = threadIdx.x % 7, *p;
      asm volatile("alloca.u64 %0, %1, 4; cvta.local.u64 %0, %0;" : "=l"(p) : "l"(4ll * n));
      for (int i = 0; i < n; i++) p[i] = i + 1;
      out[threadIdx.x] = sum(p, n);
    }]=]
  assert_threads(source, 1, 32, function(t)
    return div(t % 7 * (t % 7 + 1), 2)
  end)
end

function tests.test_the_heap_outlives_a_launch_and_refuses_too_much()
  local mod = gpu.compile [=[
    __device__ int *kept[32];
    __global__ void make(int *out) {
      *(kept[threadIdx.x] = (int *)malloc(4)) = threadIdx.x;
      *out = malloc(1ull << 40) == nullptr;
    }
    __global__ void use(int *out) { atomicAdd(out, *kept[threadIdx.x]); free(kept[threadIdx.x]); }]=]
  lu.assertEquals(run(mod.make, { 1, 32 }, 1), { 1 })
  lu.assertEquals(run(mod.use, { 1, 32 }, 1), { 496 })
end

function tests.test_printf_formats_as_c_does_and_counts_its_arguments()
  local result = support.script [==[
    local out = gpu.zeros(1, "int32")
    gpu.kernel [=[__global__ void k(int *out) {
      *out = printf("%d|%5.2f|%-4s|%c|%llx|%+e|%03u|%hd|%%|%.2s\n", -7, 3.14159f, "ab", 'z', 1ull << 40, 1e10, 5u, (short)-2, "xyz");
    }]=] { 1, 1 } (out)
    gpu.sync()
    print(out[1])]==]
  lu.assertEquals(result.out, "-7| 3.14|ab  |z|10000000000|+1.000000e+10|005|-2|%|xy\n9\n")
end

function tests.test_cooperative_groups_sync_a_grid_and_reduce_tiles()
  local kernel = gpu.kernel [=[
    #include <cooperative_groups.h>
    #include <cooperative_groups/reduce.h>
    namespace cg = cooperative_groups;
    __global__ void k(int *out) {
      cg::grid_group grid = cg::this_grid();
      int i = grid.thread_rank(), n = grid.size();
      for (int turn = 0; turn < 3; turn++) {
        int next = out[(i + 128) % n];
        grid.sync();
        out[i] = next + i;
        grid.sync();
      }
      out[i] = cg::reduce(cg::tiled_partition<64>(cg::this_thread_block()), out[i], cg::greater<int>());
    }]=]
  local out = run(kernel, { grid = 9, block = 128, cooperative = true }, 9 * 128)
  for i = 0, #out - 1 do
    local last = i - i % 64 + 63
    lu.assertEquals(out[i + 1], last + (last + 128) % #out + (last + 256) % #out)
  end
end

function tests.test_cub_sorts_and_scans_a_block()
  local source = [=[
    #include <cub/block/block_radix_sort.cuh>
    #include <cub/block/block_scan.cuh>
    __global__ void k(int *out) {
      __shared__ cub::BlockRadixSort<int, 128, 1>::TempStorage sorting;
      __shared__ cub::BlockScan<int, 128>::TempStorage scanning;
      int key[] = { (int)threadIdx.x * 37 % 128 };
      cub::BlockRadixSort<int, 128, 1>(sorting).Sort(key);
      cub::BlockScan<int, 128>(scanning).InclusiveSum(key[0], out[threadIdx.x]);
    }]=]
  assert_threads(source, 1, 128, function(t)
    return div(t * (t + 1), 2)
  end)
end

-- The expected words are the known answer, for a zero key and counter, that Philox's authors give.
function tests.test_curand_gives_the_known_answer_for_philox()
  local kernel = gpu.kernel [=[
    #include <curand_kernel.h>
    __global__ void k(uint4 *out) {
      curandStatePhilox4_32_10_t state;
      curand_init(0, 0, 0, &state);
      *out = curand4(&state);
    }]=]
  local out = gpu.zeros(4, "uint32")
  kernel { 1, 1 }(out)
  lu.assertEquals(out:table(), { 0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8 })
end

function tests.test_a_missing_instruction_refuses_only_the_kernel_that_can_reach_it()
  support.on_cpu(function()
    local line = debug.getinfo(1, "l").currentline
    local mod = gpu.compile [=[
      __global__ void odd(int *out) { if (*out) asm volatile("wgmma.fence.sync.aligned;"); }
      __global__ void plain(int *out) { *out = 1; }]=]
    lu.assertEquals(run(mod.plain, { 1, 1 }, 1), { 1 })
    support.assert_raises(function()
      run(mod.odd, { 1, 1 }, 1)
    end, "'wgmma.fence.sync.aligned'", "test_cpu_execution.lua:" .. line + 2)
  end)
end

function tests.test_a_variadic_function_reads_each_lanes_arguments()
  local source = [=[#include <stdarg.h>
    __device__ __noinline__ int sum(int pairs, ...) {
      va_list list; va_start(list, pairs);
      int total = 0;
      while (pairs--) { total += va_arg(list, int); total += va_arg(list, double); }
      return total;
    }
    __device__ int (*pointer)(int, ...) = sum;
    __global__ void k(int *out) {
      int t = threadIdx.x;
      out[t] = sum(0) + sum(1 + t % 2, t, 2.0, 100, 1000.0 * t) + pointer(1, 10, 20.0);
    }]=]
  support.on_cpu(function()
    assert_threads(source, 1, 40, function(t)
      return t + 2 + t % 2 * (100 + 1000 * t) + 30
    end)
  end)
end

function tests.test_locals_and_the_heap_have_the_alignment_that_is_asked_for()
  local source = [=[
    struct alignas(512) Wide { int word; };
    __device__ __noinline__ int excess(Wide *p) { return (size_t)p % 512; }
    __device__ __noinline__ int nested(int depth) {
      Wide own;
      return excess(&own) + (depth ? 2 * nested(depth - 1) : 0) + 1;
    }
    __global__ void k(int *out) {
      Wide own, *made = (Wide *)__nv_aligned_device_malloc(4, 512);
      out[threadIdx.x] = excess(&own) + excess(made) + nested(threadIdx.x);
      free(made);
    }]=]
  support.on_cpu(function()
    assert_threads(source, 1, 5, function(t)
      return pow2(t + 1) - 1
    end)
  end)
end

function tests.test_a_barrier_for_the_whole_block_may_be_counted_by_only_some_warps()
  local source = [=[__global__ void k(int *out) {
    if (threadIdx.x < 32) { out[threadIdx.x] = 7; asm volatile("bar.arrive 0, 64;" ::: "memory"); }
    else { __syncthreads(); out[threadIdx.x] = out[threadIdx.x - 32]; }
  }]=]
  support.on_cpu(function()
    assert_threads(source, 1, 64, function()
      return 7
    end)
  end)
end

function tests.test_printf_drops_nothing_however_much_a_warp_prints()
  local script = [==[
    local text = gpu.full(2 ^ 20 + 1, 65, "int8")
    text[#text] = 0
    gpu.kernel [=[__global__ void k(signed char *text) { printf("%s", (char *)text); }]=] { 1, 20 } (text)]==]
  lu.assertEquals(#support.script(script, { flags = { "--device", "cpu" } }).out, 20 * pow2(20))
end

function tests.test_directed_rounding_does_not_leak_into_the_host()
  local kernel = gpu.kernel "__global__ void k(float *x) { *x = __fadd_ru(*x, 1e-30f); }"
  local x, tiny = gpu.array { 1 }, 1e-30
  kernel { 1, 1 }(x)
  lu.assertEquals(x[1], 1 + 2 ^ -23)
  lu.assertEquals(1 + tiny, 1)
end

return tests
