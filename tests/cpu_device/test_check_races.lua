-- Races in global memory under --check, and the correct idioms that must pass.

local checked_cases = require "checked_cases"

local PRELUDE = [[
#include <cooperative_groups.h>
#include <cuda_bf16.h>
__device__ int total;
__device__ void sync_grid() { cooperative_groups::this_grid().sync(); }
__device__ void wait_for(volatile int *flag) { while (!*flag) {} }
__device__ void multiply(int *p, int by) {
  for (int old = *p, guess = ~old; guess != old;) guess = old, old = atomicCAS(p, guess, guess * by + 1);
}
#define LOAD(how, p) [=] { int v; \
  asm volatile("ld." how ".s32 %0, [%1];" : "=r"(v) : "l"(p) : "memory"); return v; }()
#define SET(how, p) asm volatile("st." how ".s32 [%0], 1;" :: "l"(p) : "memory")]]

local RACE = "global-memory race"
local STREAMS = "race between streams"
local TWO_STREAMS = "local a, b = gpu.stream(), gpu.stream()\n"

local cases = {}

local function racy(launch, body, ...)
  return { launch = launch, body = body, reports = { RACE, ... } }
end

local function correct(launch, body)
  return { launch = launch, body = body }
end

cases.a_race_names_both_threads_both_lines_and_the_element = racy(
  "{ 2, 2 }, { 4, 3 }",
  [[if (blockIdx.y == 0 && b == 1 && t == 2 && threadIdx.y == 1) x[70] = 1;
    if (blockIdx.y == 1 && b == 1 && t == 3 && threadIdx.y == 2) *flag = x[70];]],
  "read @2, block (1, 1, 0), thread (3, 2, 0): element 70 of argument 'x', which has 4096 elements, "
    .. "was written by block (1, 0, 0), thread (2, 1, 0) @1 in another block"
)
cases.a_histogram_with_no_atomics = racy("1, 32", "x[t % 4] += 1;", "__syncwarp()")
cases.a_histogram_with_atomics = correct("8, 256", "atomicAdd(x + t % 4, 1);")
cases.a_variable_is_named = racy("2, 1", "total += 1;", "of 'total'")
cases.a_write_after_many_blocks_have_read =
  racy("9, 64", "flag[i] = x[t];\nif (i == 8 * 64) x[5] = 1;", "write @2", "was read by block")
cases.a_write_by_one_of_many_readers = racy("1, 96", "flag[t] = *x;\nif (t == 95) *x = 1;")
cases.a_read_by_the_last_of_many_adders =
  racy("4, 1", "atomicAdd(x, 1);\nif (b == 3) *flag = *x;", "read @2", "written by block (2, 0, 0)")
cases.the_last_arrival_resets_the_counter =
  correct("3000, 32", "if (atomicAdd(x, 1) == 3000 * 32 - 1) { *x = 0; *flag = *x; }")
cases.a_counter_that_is_reset_while_others_add =
  racy("4, 1", "if (b == 0) *x = 0; atomicAdd(x, 1);")
cases.a_flag_that_its_reader_resets =
  correct("2, 1", "if (b == 0) atomicExch(flag, 1); else { wait_for(flag); *flag = 0; }")
cases.a_plain_test_before_an_atomic = racy("4, 1", "if (*x < b + 1) atomicMax(x, b + 1);")
cases.a_compare_and_swap_loop = correct("4, 64", "multiply(x, t); multiply(x, b);")
cases.the_toolkits_own_compare_and_swap_loop =
  correct("2, 64", "atomicAdd((__nv_bfloat16 *)x + t % 3, __float2bfloat16(1));")
cases.a_compare_and_swap_loop_whose_result_is_read_too_early =
  racy("4, 1", "multiply(x, t);\nflag[b] = *x;", "@2", "element 0 of argument 'x'")
cases.warps_with_no_barrier = racy("1, 64", "x[t] = t;\nflag[t] = x[63 - t];", "__syncthreads()")
cases.warps_with_a_barrier = correct("4, 64", "x[i] = t; __syncthreads(); flag[i] = x[i ^ 63];")
cases.a_barrier_does_not_order_blocks =
  racy("2, 64", "x[i] = t; __syncthreads(); flag[i] = x[i ^ 64];")

cases.neighbouring_bytes_and_halves =
  correct("4, 64", "((char *)x)[t * 4 + b] += 1; ((short *)flag)[t * 4 + b] += 1;")
cases.one_byte_of_a_vector = racy(
  "2, 1",
  "if (b == 0) ((int4 *)x)[1] = make_int4(1, 2, 3, 4);\nelse *flag = ((char *)x)[27];",
  "element 6 of argument 'x'"
)
cases.the_byte_after_a_vector = correct(
  "2, 1",
  "if (b == 0) ((int4 *)x)[1] = make_int4(1, 2, 3, 4); else *flag = ((char *)x)[32];"
)
cases.all_threads_set_a_flag = correct("8, 64", "if (t % 3) *flag = 1;")
cases.threads_set_a_flag_to_different_values = racy("2, 64", "*flag = b;")
cases.a_flag_that_another_block_sets = racy("2, 64", "if (b == 0) *flag = 1; else x[t] = *flag;")

local function message(send, receive)
  return ("if (b == 0) { *x = 7; %s } else { %s x[1] = *x; }"):format(send, receive)
end

cases.a_fence_and_a_flag =
  correct("2, 1", message("__threadfence(); atomicExch(flag, 1);", "wait_for(flag);"))
cases.a_flag_with_no_fence = racy("2, 1", message("atomicExch(flag, 1);", "wait_for(flag);"))
cases.a_fence_after_the_flag =
  racy("2, 1", message("atomicExch(flag, 1); __threadfence();", "wait_for(flag);"))
cases.a_fence_with_no_flag = racy("2, 1", message("__threadfence();", "__threadfence();"))
cases.a_fence_of_block_scope =
  racy("2, 1", message("__threadfence_block(); atomicExch(flag, 1);", "wait_for(flag);"))
cases.release_and_acquire =
  correct("2, 1", message('SET("release.gpu", flag);', 'while (!LOAD("acquire.gpu", flag)) {}'))
cases.release_and_a_relaxed_read =
  racy("2, 1", message('SET("release.gpu", flag);', 'while (!LOAD("relaxed.gpu", flag)) {}'))
cases.a_relaxed_read_and_a_fence = correct(
  "2, 1",
  message('SET("release.gpu", flag);', 'while (!LOAD("relaxed.gpu", flag)) {} __threadfence();')
)
cases.atomics_of_block_scope_between_blocks = racy("2, 32", "atomicAdd_block(x, 1);", "block scope")
cases.atomics_of_block_scope_within_blocks = correct("2, 64", "atomicAdd_block(x + b, 1);")

local function locked(lock, fence)
  local body = "if (t %% 16 == 0) { while (atomicCAS(%s, 0, 1)) {} *x += 1; %s atomicExch(%s, 0); }"
  return body:format(lock, fence, lock)
end

cases.a_lock = correct("300, 64", locked("flag", "__threadfence();"))
cases.a_lock_with_no_fence = racy("4, 1", locked("flag", ""))
cases.two_locks_for_one_element = racy("4, 1", locked("flag + b % 2", "__threadfence();"))

local function last_block(barrier)
  return ([[__shared__ bool is_last;
    x[i] = i; %s
    if (t == 0) { __threadfence(); is_last = atomicAdd(flag, 1) == gridDim.x - 1; }
    __syncthreads();
    if (is_last) for (int j = 0; j < gridDim.x; j++) flag[1 + t] += x[j * blockDim.x + t];]]):format(
    barrier
  )
end

cases.the_last_block_adds_up = correct("32, 128", last_block "__syncthreads();")
cases.the_last_block_is_told_too_early = racy("32, 128", last_block "")
cases.a_chain_of_blocks = correct(
  "2000, 1",
  [[if (b) wait_for(flag + b - 1);
    x[b] = b ? x[b - 1] + x[0] + 1 : 0; __threadfence(); atomicExch(flag + b, 1);]]
)

local function relaxation(barrier)
  return ([[for (int turn = 0; turn < 3; turn++) {
      x[i] += turn + 1; sync_grid();
      flag[i] += x[(i + 64) %% 256]; %s }]]):format(barrier)
end

cases.grid_syncs = correct("4, 64, cooperative = true", relaxation "sync_grid();")
cases.a_missing_grid_sync = racy("4, 64, cooperative = true", relaxation "")

local function in_shared(body)
  return "__shared__ volatile int s[144], ready; s[t] = t; ready = 0; __syncthreads();\n" .. body
end

local SCAN = [[for (int o = 1; o < 128; o *= 2) { int v = t < o ? s[t] : s[t] + s[t - o]; %s
    s[t] = v; %s }]]

cases.a_volatile_scan =
  correct("2, 128", in_shared(SCAN:format("__syncthreads();", "__syncthreads();")))
cases.a_volatile_scan_that_writes_too_early = {
  launch = "1, 128",
  body = in_shared(SCAN:format("", "__syncthreads();")),
  reports = { "shared-memory race: read @2", "@3", "volatile does not order them" },
}
cases.a_volatile_copy_that_is_read_too_early = {
  launch = "1, 64",
  body = in_shared "if (t < 32) x[t] = s[t + 32];\nelse s[t] = -t;",
  reports = {
    "shared-memory race: write @3",
    "element 32 of 's'",
    "was read by thread (0, 0, 0) @2",
  },
}
cases.a_lost_update_of_a_volatile = racy("1, 96", "++*(volatile int *)x;", "thread (32, 0, 0)")
cases.a_warp_synchronous_tail =
  correct("1, 64", in_shared "if (t < 32) for (int o = 32; o; o /= 2) s[t] += s[t + o];")
cases.tails_whose_unused_lanes_read_the_next_warp = correct(
  "1, 128",
  in_shared "for (int o = 16; o; o /= 2) s[t] += s[t + o]; if (t % 32 == 0) x[t] = s[t];"
)
cases.volatile_data_behind_a_flag_in_shared_memory = correct(
  "1, 64",
  in_shared "if (t >= 32) { s[t] = -t; __syncwarp(); ready = 1; } else { while (!ready) {} x[t] = s[t + 32] + 1; }"
)
cases.a_volatile_that_is_its_own_flag =
  correct("8, 1", "volatile int *v = x; if (b) while (!v[b - 1]) {} v[b] = b ? v[b - 1] + 1 : 1;")
cases.a_volatile_flag_that_one_thread_polls_for_its_block = correct(
  "2, 64",
  [[__shared__ int seen; volatile int *stop = flag;
    if (b == 0) *stop = 1;
    else do { __syncthreads(); if (t == 0) seen = *stop; __syncthreads(); } while (!seen);]]
)
cases.a_volatile_read_of_a_counter =
  correct("4, 64", "atomicAdd(flag, 1); x[i] = *(volatile int *)flag + 1;")

local PARTIAL_SUMS = [[volatile int *sums = x; __shared__ bool is_last;
  if (t == 0) { sums[b] = b; %s is_last = atomicAdd(flag, 1) == 3; }
  __syncthreads();
  if (is_last && t < 4) atomicAdd(flag + 1, sums[t]);]]

cases.volatile_sums_and_a_fence = correct("4, 32", PARTIAL_SUMS:format "__threadfence();")
cases.volatile_sums_and_no_fence =
  racy("4, 32", PARTIAL_SUMS:format "", "read @4", "@2 in another block")

cases.an_inlined_call_of_the_toolkit_has_its_own_line = {
  launch = "1, 64",
  body = [[auto block = cooperative_groups::this_thread_block();
    if (t < 32) x[t] = __shfl_sync(~0u, t, 0);
    if (t % 32 < 16) __syncwarp();
    cooperative_groups::sync(block);]],
  reports = { "wrong warp mask @3", "__syncwarp()'s mask 0xffffffff names lane 16", "waits @4" },
}

-- This tests :trace here, because cooperative groups are slow to compile.
cases.a_trace_has_the_lines_of_inlined_calls_and_no_handles = {
  body = [[auto block = cooperative_groups::this_thread_block();
    if (t == 0) {
      *x = 7;
    }
    cooperative_groups::sync(block);]],
  run = [[
    local steps, lines = k { 1, 2 }:trace({ thread = 1 }, x, flag), {}
    for i, step in ipairs(steps) do lines[i] = step.line - steps[1].line end
    assert(table.concat(lines, " ") == "0 1 2 5 6" and not steps[2].values.block, tostring(steps))]],
}

local function on_streams(run, ...)
  return { body = "x[t] += flag[t];", run = TWO_STREAMS .. run, reports = ... and { STREAMS, ... } }
end

cases.two_streams_with_no_event = on_streams(
  "k { 1, 1, 0, a } (x, flag); k { 1, 1, 0, b } (x, flag)",
  "write @1, block (0, 0, 0), thread (0, 0, 0): element 0 of argument 'x'",
  "was written by kernel 'two_streams_with_no_event' @1, block (0, 0, 0), thread (0, 0, 0)"
)
cases.a_race_between_streams_names_both_launches = on_streams(
  [[local first = load("local k, a, x, flag = ...\nk { 1, 1, 0, a } (x, flag)", "=first")
    local rows = x:reshape { 512, 8 }
    first(k, a, rows[2], flag); k { 1, 1, 0, b } (rows[2], flag)]],
  "launched at first:2",
  "which has 8 elements"
)
cases.freeing_another_array_orders_nothing = on_streams(
  [[local other = gpu.zeros(1, "int32")
    k { 1, 1, 0, a } (other, flag); k { 1, 1, 0, a } (x, flag); other:free()
    local new = gpu.empty(1)
    for _ = 1, 40 do gpu.stream() end
    k { 1, 1, 0, b } (x, flag)]],
  "no event"
)
cases.two_streams_with_a_poll = on_streams [[
  k { 1, 32, 0, a } (x, flag); assert(a:record():done()); k { 1, 32, 0, b } (x, flag)]]
cases.two_streams_with_an_event =
  on_streams "k { 1, 32, 0, a } (x, flag); b:wait(a:record()); k { 1, 32, 0, b } (x, flag)"
cases.an_event_that_is_recorded_too_early = on_streams(
  "local e = a:record(); k { 1, 32, 0, a } (x, flag); b:wait(e); k { 1, 32, 0, b } (flag, x)",
  "no event"
)
cases.two_streams_with_a_sync =
  on_streams "k { 1, 32, 0, a } (x, flag); a:sync(); k { 1, 32, 0, b } (x, flag)"
cases.two_streams_ordered_by_the_default_one =
  on_streams "k { 1, 32, 0, a } (x, flag); k { 1, 32 } (x, flag); k { 1, 32, 0, b } (x, flag)"
cases.two_streams_on_parts_of_one_array = on_streams [[
  local rows = x:reshape { 512, 8 }
  for row = 1, 200 do k { 1, 8, 0, row % 2 == 0 and a or b } (rows[row], flag) end]]
cases.a_fill_on_another_stream = on_streams(
  "a:run(function() flag:fill(1) end); k { 1, 32, 0, b } (x, flag)",
  "read @1",
  "argument 'flag'",
  "written by a copy or a fill"
)
cases.a_copy_on_another_stream = on_streams(
  "k { 1, 32, 0, a } (x, flag); b:run(function() x:clone() end)",
  "read by a copy or a fill: byte 0 of an array",
  "written by kernel"
)
cases.two_copies_on_two_streams = on_streams(
  "a:run(function() flag:fill(1) end); b:run(function() x:copy(flag) end)",
  "written by a copy or a fill"
)
cases.maths_on_another_stream = on_streams(
  "local y; a:run(function() y = x + 1 end); k { 1, 32, 0, b } (flag, y)",
  "read @1",
  "written by array maths"
)
cases.maths_that_reads_too_early = on_streams(
  "k { 1, 32, 0, a } (x, flag); b:run(function() return x * 2 end)",
  ": race between streams: read by array maths: byte 0 of an array of 16384 bytes"
)
cases.maths_on_other_columns = on_streams [[
  local columns = x:reshape { 1024, 4 }
  a:run(function() columns[{ {}, 4 }] = columns[{ {}, 3 }] + 1 end)
  k { 1, 2, 0, b } (x, flag)]]
cases.atomics_on_two_streams = {
  body = "atomicAdd(x, 1);",
  run = TWO_STREAMS .. "k { 1, 32, 0, a } (x, flag); k { 1, 32, 0, b } (x, flag)",
}

return checked_cases(cases, PRELUDE, { "--check" })
