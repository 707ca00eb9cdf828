-- What --check and --trap-nan find besides races: mistakes in warps, values that were never set,
-- writes outside a view, and bad arithmetic.

local checked_cases = require "checked_cases"

local PRELUDE = [[
#include <cuda_fp16.h>
struct Padded { char tag; double value; };
__device__ float or_infinity(float v) { return v > 0 ? v : __int_as_float(0x7f800000); }
__device__ int twice(int v) { return 2 * v; }]]

local cases = {}

local function wrong(launch, body, ...)
  return { launch = launch, body = body, reports = { ... } }
end

local function correct(launch, body)
  return { launch = launch, body = body }
end

cases.a_mask_that_leaves_out_its_caller = wrong(
  "1, 32",
  "x[t] = __shfl_xor_sync(0xfffffff, t, 1);",
  "wrong warp mask @1, block (0, 0, 0), thread (28, 0, 0): 0x0fffffff leaves out the caller"
)
cases.masks_that_disagree = wrong(
  "1, 32",
  "x[t] = __any_sync(t ? ~1u : ~0u, t);",
  "names lane 1, whose own mask is 0xfffffffe"
)
cases.a_mask_that_names_lanes_in_another_operation = wrong(
  "1, 32",
  "if (t < 16) x[t] = __shfl_sync(~0u, t, 0);\n__syncwarp();",
  "wrong warp mask @1",
  "thread (16, 0, 0) waits @2"
)
cases.masks_from_a_ballot_and_for_halves = correct(
  "1, 32",
  [[unsigned odd = __ballot_sync(~0u, t % 2);
    if (t % 2) x[t] = __shfl_sync(odd, t, 1);
    x[t] += __shfl_xor_sync(0xffffu << t / 16 * 16, t, 8);]]
)
cases.lanes_that_meet_before_they_join_the_rest = correct(
  "1, 32",
  "if (t >= 16) __syncwarp(); else { if (t < 8) __syncwarp(0xffff); else __syncwarp(0xffff); __syncwarp(); }"
)

local SUM = [[int v = t;
  for (int o = 16; o; o /= 2) { int other = __shfl_down_sync(~0u, v, o); if (%s) v += other; }
  if (t == 0) *x = v;]]

cases.a_value_from_an_absent_lane = wrong(
  "1, 20",
  SUM:format "true",
  "shuffle from an absent lane @2",
  "which is past the end of the block"
)
cases.a_value_from_an_absent_lane_that_goes_unused = correct("1, 20", SUM:format "t + o < 20")
cases.a_value_from_a_lane_that_has_exited = wrong(
  "1, 32",
  "if (t == 3) return;\nx[t] = __shfl_sync(~0u, t, 3);",
  "absent lane @2",
  "mask 0xffffffff it reads lane 3, which has exited"
)
cases.a_value_from_a_lane_outside_the_mask = wrong(
  "1, 32",
  "if (t < 4) x[t] = __shfl_xor_sync(15, t, 16);",
  "0x0000000f it reads lane 16, which is not in the mask"
)

cases.a_barrier_that_splits_a_warp = wrong(
  "1, 64",
  "if (t < 16) { x[t] = 1; __syncthreads(); }\nelse { __syncthreads(); x[t] = 2; }",
  "a barrier splits a warp @2, block (0, 0, 0), thread (16, 0, 0)",
  "thread (0, 0, 0) waits @1"
)
cases.barriers_after_an_exit_or_in_whole_warps = correct(
  "1, 96",
  "if (t > 70) return; if (t < 32) { x[t] = 1; __syncthreads(); } else { __syncthreads(); x[t] = x[0]; }"
)

cases.an_unset_accumulator = wrong(
  "1, 1",
  "int sum;\nfor (int j = 0; j < 4; j++)\n  sum += flag[j];\n*x = sum;",
  "use of a variable that has not been set @3",
  ": 'sum'"
)
cases.a_variable_that_one_thread_leaves_unset = wrong(
  "1, 8",
  "int v; if (t != 5) v = flag[t];\nif (v > 2) x[t] = 1;",
  "not been set @2",
  "thread (5, 0, 0)"
)
cases.an_unset_index_is_not_called_a_race = wrong(
  "1, 32",
  "int at; if (t < 5) at = atomicAdd(flag, 1);\nx[at % 4] = t;",
  "not been set @2",
  "thread (5, 0, 0): 'at'"
)
cases.an_unwritten_element_of_a_local_array = wrong(
  "1, 8",
  "short parts[2][3]; for (int j = 0; j < 5; j++) parts[j / 3][j % 3] = j;\nx[t] = parts[1][t % 3];",
  "unwritten local memory @2",
  "element 5 of 'parts'"
)
cases.an_unwritten_field =
  wrong("1, 1", "Padded p; p.tag = 1;\n*x = p.value;", "@2", "field 'value' of 'p'")
cases.a_variable_that_is_set_wherever_it_is_used = correct(
  "1, 64",
  "int v; if (t % 2) v = t; __syncthreads(); int w = twice(v); if (t % 2) x[t] = w;"
)
cases.halves_packed_as_a_float4 = {
  body = [[half one = 1.f, pack[8]; *(float4 *)pack = *(float4 *)x;
    for (int j = 0; j < 8; j++) pack[j] = pack[j] + one;
    *(float4 *)x = *(float4 *)pack;]],
  run = "k { 1, 1 } (x, flag); assert(x[1] == 0x3c003c00 and x[4] == 0x3c003c00 and x[5] == 0)",
}

cases.division_by_zero =
  wrong("1, 8", "x[t] = 7 / (t - 3);", "integer division by zero @1", "thread (3, 0, 0)")
cases.remainder_by_zero = wrong("1, 1", "*x = 7LL % *flag;", "integer division by zero @1")
cases.guarded_division = correct("1, 8", "x[t] = t ? 7 / t : 0;")

local ROWS = "local rows = x:reshape { 1024, 4 }\n"

cases.a_write_past_a_view = {
  body = "x[t] = 1;",
  run = ROWS .. "k { 1, 5 } (rows[2], flag)",
  reports = { "outside a view @1", "element 4 of argument 'x', which has 4 elements" },
}
cases.a_write_before_a_view = {
  body = "x[-1] = 1;",
  run = ROWS .. "k { 1, 1 } (rows[2], flag)",
  reports = { "outside a view @1", "element -1 of argument 'x'" },
}
cases.a_write_from_one_view_into_another = {
  body = "x[t] = 1;",
  run = ROWS .. "k { 1, 5 } (rows[1], rows[2])",
  reports = { "outside a view @1", "element 4 of argument 'x', which has 4 elements" },
}
cases.a_race_within_a_view = {
  body = "x[3] = t;",
  run = ROWS .. "k { 1, 2 } (rows[2], flag)",
  reports = { "race", "element 3 of argument 'x', which has 4 elements" },
}
cases.a_write_to_one_view_or_the_other = {
  body = "int *to = t % 2 ? x : flag; to[t] = 1;",
  run = ROWS .. "k { 1, 4 } (rows[1], rows[2])",
}
cases.reads_around_a_view_and_writes_to_two = {
  body = "x[t] = flag[t] = x[t - 4];",
  run = ROWS .. "k { 1, 4 } (rows[2], rows[4]); k { 1, 4 } (rows[9], x)",
}

-- The kernel writes the first 40 elements of `part`.
local function partly_written(run, ...)
  return {
    body = "x[t] = 3;",
    run = 'local part = gpu.empty(3000, "int32"); k { 1, 40 } (part, flag)\n' .. run,
    reports = ... and { "read of unwritten", ... },
  }
end

cases.the_host_reads_an_unwritten_element = partly_written("return part[41]", "element 41 of")
cases.the_host_reads_an_array_with_a_gap = partly_written("part:table()", "element 41 of")
cases.the_host_reads_a_slice =
  partly_written("return part:slice(39, 42)[3]", "element 3 of the array's 4,")
cases.a_transform_of_unwritten_elements = partly_written(
  [[local rows = gpu.empty { 3, 8 }; rows:slice(1, 2):fill(1); rows[3]:slice(1, 7):fill(1)
    local spectra = gpu.fft(rows)
    assert(spectra[2][1].re == 8); return spectra[3]:table()]],
  "element 1 of the array's 8,"
)
cases.the_host_reads_what_is_written =
  partly_written "assert(part[40] == 3 and part:slice(1, 40):sum() == 120 and tostring(part))"
cases.maths_keeps_the_written_part = partly_written "assert((part * 2 + 1)[40] == 7)"
cases.maths_keeps_the_unwritten_part = partly_written("return (part * 2 + 1)[41]", "element 41 of")
cases.maths_keeps_each_gap_to_itself = partly_written [[
  for i = 41, 3000 do if i % 700 ~= 5 then part[i] = i end end
  local sums = gpu.map("a * a + b * 3 + a * b", { a = gpu.full(3000, 2, "int32"), b = part })
  for i = 41, 3000 do
    local is_written, sum = pcall(function() return sums[i] end)
    assert(is_written == (i % 700 ~= 5) and (not is_written or sum == 4 + 5 * i), i)
  end]]
cases.a_sum_of_unwritten_elements = partly_written("part:sum()", "the result depends")
cases.a_transpose_moves_what_is_unwritten = partly_written [[
  local turned = part:reshape { 75, 40 }:transpose()
  assert(turned[40][1] == 3 and not pcall(function() return turned[1][2] end))]]
cases.a_kernel_is_blamed_for_what_maths_passed_on = {
  body = "flag[t] = x[t];",
  run = 'local part = gpu.empty(64, "int32"); part[1] = 1; k { 1, 2 } (part * 2, flag)',
  reports = { "read of unwritten global memory @1", "element 1 of argument 'x'" },
}
cases.the_host_reads_structs_with_padding = {
  run = [[
    local padded = gpu.empty(2, mod:type "Padded")
    mod.fill_padded { 1, 2 } (padded)
    assert(padded:table()[2].value == 2)]],
}

local function with_floats(statement, ...)
  local body = "float zero = *flag, big = 1e30f + zero, inf = __int_as_float(0x7f800000 + *flag);\n"
  return { launch = "1, 1", body = body .. statement, reports = ... and { "NaN or infinity", ... } }
end

cases.zero_over_zero = with_floats("*(float *)x = zero / zero;", "@2")
cases.an_overflow = with_floats("*(float *)x = big * big;", "@2")
cases.an_overflow_of_a_half = with_floats("*(half *)x = __float2half(big);", "@2")
cases.an_overflow_of_a_conversion = with_floats("*(float *)x = (double)big * big;", "@2")
cases.the_logarithm_of_zero = with_floats("*(float *)x = logf(zero);", "@2")
cases.the_root_of_a_negative_double = with_floats("*(double *)x = sqrt(zero - 1.0);", "@2")
cases.infinities_that_were_given =
  with_floats "*(float *)x = expf(-inf) + inf * 2 + or_infinity(zero);"
cases.infinities_inside_the_library =
  with_floats "*(float *)x = tanhf(big) + erff(big) + powf(zero, 2);"

local FILL =
  "\n__global__ void fill_padded(Padded *p) { Padded v; v.tag = 1; v.value = 2; p[threadIdx.x] = v; }"

return checked_cases(cases, PRELUDE .. FILL, { "--trap-nan" })
