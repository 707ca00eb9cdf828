-- cp.async and mbarrier, used directly and through the libraries that are built on them.

local gpu = require "gpulua"
local whole_kernels = require "instructions.whole_kernels"
local support = require "support"
local lu = support.luaunit

local tests = {}

local THREADS, BATCHES = 96, 8

local function mirror(thread)
  return THREADS - 1 - thread
end

local function sum_of_batches(thread)
  return THREADS * BATCHES * (BATCHES - 1) // 2 + BATCHES * mirror(thread)
end

local batched = { threads = THREADS, expected = sum_of_batches }

-- The mbarrier expects 5 arrivals, and 2 once three have dropped out.
local SEEN_IN_PHASES = { 0, 1, 5, 3, 0, 1, 0, 1, 0, 1 }

whole_kernels.add_correct(tests, "copies.cu", {
  each_size = {
    threads = THREADS,
    expected = function(thread)
      return 4 * 4 * mirror(thread) + 0 + 3 + 3 + 7
    end,
  },
  zero_fill = {
    threads = THREADS,
    count = 4 * THREADS,
    expected = function(i)
      local bytes = math.max(0, math.min(4, i // 4 % 17 - i % 4 * 4))
      return whole_kernels.SIZE - 4 + i % 4 & (1 << 8 * bytes) - 1
    end,
  },
  ignore_source = {
    threads = THREADS,
    expected = function(thread)
      return thread % 2 == 0 and thread or 0
    end,
  },
  primitives = batched,
  group_copy = batched,
  barrier_copy = batched,
  block_pipeline = batched,
  producer_warp = { threads = THREADS + 32, count = THREADS, expected = sum_of_batches },
  phases = {
    threads = 1,
    count = #SEEN_IN_PHASES,
    expected = function(i)
      return SEEN_IN_PHASES[i + 1]
    end,
  },
})

local PRELUDE = [[
#include <cuda_awbarrier_primitives.h>
#include <cuda_pipeline.h>
__shared__ __align__(16) int s[256];
__shared__ __mbarrier_t m;
#define COPY(i) __pipeline_memcpy_async(&s[i], &a[i], 4)
#define COPY_PART(from, size) asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" \
  :: "r"((int)__cvta_generic_to_shared(&s[4 * t])), "l"(from), "r"(size))
#define INIT(count) if (t == 0) __mbarrier_init(&m, count); __syncthreads()
#define WAIT(token) while (!__mbarrier_test_wait(&m, token)) {}]]

local assert_fault, assert_found_by_check = whole_kernels.fault_assertions(PRELUDE)

function tests.test_both_ends_of_a_copy_are_checked()
  assert_fault("__pipeline_memcpy_async(&s[t + 200], a, 4); // here", "write", "256 of 's'")
  assert_fault("COPY_PART(a + 256, 16); // here", "out-of-bounds read of 16 bytes", "argument 'a'")
  assert_fault("COPY_PART(a + 256, 1); // here", "out-of-bounds read", "argument 'a'")
  assert_fault("__pipeline_memcpy_async(&s[1], a, 8); // here", "misaligned write of 8 bytes")
  assert_fault("COPY_PART(a + 1, 16); // here", "misaligned read of 16 bytes")
  assert_fault("COPY_PART(a + 1, 4); // here", "misaligned cp.async")
  assert_fault("COPY_PART(a, t); // here", "larger than the copy", "thread (17, 0, 0)")
end

function tests.test_misuses_of_an_mbarrier_are_faults()
  assert_fault("__mbarrier_arrive(&m); // here", "not initialised")
  assert_fault("INIT(1); __mbarrier_inval(&m);\nWAIT(0); // here", "not initialised")
  assert_fault("INIT(1 << 29); // here", "below 2^29")
  assert_fault("INIT(1);\n__mbarrier_arrive_and_drop(&m); // here", "more arrivals")
  assert_fault("__mbarrier_init((__mbarrier_t *)&s[1], 1); // here", "misaligned write of 8 bytes")
  assert_fault('asm volatile("mbarrier.init.b64 [%0], 1;" :: "l"(a)); // here', "only on shared")
  local arrive = [[INIT(64); long token;
    asm volatile("mbarrier.arrive.noComplete.b64 %0, [%1], 1;" : "=l"(token) : "l"(&m)); // here]]
  assert_fault(arrive, ".noComplete", "thread (63, 0, 0)")
end

function tests.test_check_finds_a_use_of_a_copy_before_its_wait()
  for _, start in ipairs {
    "COPY(t);",
    "COPY(t); __pipeline_commit(); __syncthreads();",
    "COPY(t); __pipeline_wait_prior(0);",
    "COPY(t + 64); __pipeline_commit(); COPY(t); __pipeline_commit(); __pipeline_wait_prior(1);",
    "INIT(64); COPY(t); auto token = __mbarrier_arrive(&m); WAIT(token);",
    "INIT(64); COPY(t); __pipeline_arrive_on(&m); __mbarrier_arrive(&m); __syncthreads();",
  } do
    assert_found_by_check(start .. "\na[t] = s[t]; // here", "of 's'", "has not been waited for")
  end
  assert_found_by_check("COPY(t);\ns[t] = 1; // here", "write", "has not been waited for")
end

function tests.test_check_needs_a_barrier_between_a_wait_and_another_threads_read()
  local body = [[COPY(t); __pipeline_commit(); __syncthreads(); __pipeline_wait_prior(0);
    a[t] = s[t % 32]; // here]]
  assert_found_by_check(body, "race", "no __syncthreads()")
end

function tests.test_check_lets_an_mbarrier_order_only_what_came_before_the_arrival()
  local body = [[INIT(64); auto token = __mbarrier_arrive(&m); s[t] = t; WAIT(token);
    a[t] = s[63 - t]; // here]]
  assert_found_by_check(body, "race", "of 's'")
  local unordered_init = "if (t == 0) __mbarrier_init(&m, 64);\n__mbarrier_arrive(&m); // here"
  assert_found_by_check(unordered_init, "race", "of 'm'")
end

function tests.test_a_wait_that_can_never_end_is_a_deadlock()
  local wait = "auto token = __mbarrier_arrive(&m); WAIT(token);"
  for _, assert_found in ipairs { assert_fault, assert_found_by_check } do
    assert_found("INIT(65);\n" .. wait .. " // here", "barrier deadlock", "needs 1 more arrival,")
    local crossed = "INIT(64);\nif (t >= 40) { " .. wait .. " } // here\n__syncthreads();"
    assert_found(crossed, "barrier deadlock", "thread (40, 0, 0)", "needs 40 more arrivals")
  end
end

local BARRIER = [[
#include <cuda/barrier>
#include <cuda_awbarrier.h>
#pragma nv_diag_suppress static_var_with_dynamic_init
#define BARRIER(type, count) __shared__ type b; if (t == 0) init(&b, count); __syncthreads()
using Barrier = cuda::barrier<cuda::thread_scope_block>;]]

function tests.test_an_endless_wait_that_reads_the_clock_is_a_deadlock()
  local body = "BARRIER(Barrier, 66);\nb.arrive_and_wait(); // here"
  whole_kernels.assert_fault({ before = BARRIER, check = true }, body, "needs 2 more arrivals")
end

-- The body sets a[t] to 5000 in each of 64 threads.
local function assert_ends(body)
  local source = "%s\n%s\n__global__ void k(int *a) { int t = threadIdx.x;\n%s }"
  support.on_cpu(function()
    local a = gpu.zeros(64, "int32")
    gpu.kernel(source:format(PRELUDE, BARRIER, body)) { 1, 64 }(a)
    lu.assertEquals({ a:min(), a:max() }, { 5000, 5000 })
  end)
end

function tests.test_a_long_wait_that_can_end_is_no_deadlock()
  local poll =
    "INIT(65); auto token = __mbarrier_arrive(&m); while (!__mbarrier_test_wait(&m, token)"
  assert_ends("int tries = 0;" .. poll .. "&& ++tries < 5000) {} a[t] = tries;")
  assert_ends(poll .. "&& ++a[t] < 5000) {}")
  assert_ends("s[t] = 0;" .. poll .. "&& ++s[t] < 5000) {} a[t] = s[t];")
  assert_ends [[BARRIER(Barrier, 65);
    if (!b.try_wait_for(b.arrive(), cuda::std::chrono::milliseconds(50))) a[t] = 5000;]]
  assert_ends [[BARRIER(Barrier, 64);
    if (t == 63) for (auto start = clock64(); clock64() - start < 50000000;) __nanosleep(100);
    b.arrive_and_wait(); a[t] = 5000;]]
end

function tests.test_the_toolkits_awbarrier_counts_past_the_isas_limit()
  assert_ends [[BARRIER(nvcuda::experimental::awbarrier, 64);
    s[t] = 2500; b.arrive_and_wait(); a[t] = s[t] + s[63 - t];]]
end

function tests.test_forms_after_sm_80_are_refused_by_name()
  whole_kernels.assert_unsupported {
    "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes",
    "cp.async.bulk.commit_group",
    "mbarrier.try_wait.shared.b64",
    "mbarrier.arrive.expect_tx.shared.b64",
  }
end

return tests
