-- wmma, mma, ldmatrix and movmatrix. On a GPU, the CPU device is also run against the references.

local products = require "instructions.products"
local whole_kernels = require "instructions.whole_kernels"
local support = require "support"

local tests = {}

local HALVES = "f16.f16.f16.f16 f32.f16.f16.f32"
local BFLOATS, TENSOR_FLOATS = "f32.bf16.bf16.f32", "f32.tf32.tf32.f32"
local DOUBLES, BITS = "f64.f64.f64.f64", "s32.b1.b1.s32"
local BYTES, NIBBLES = "s32.s8.s8.s32 s32.u8.u8.s32", "s32.s4.s4.s32 s32.u4.u4.s32"
local MIXED_BYTES = "s32.s8.u8.s32 s32.u8.s8.s32"
local SATURATIONS, ROUNDINGS = { "", ".satfinite" }, { "", ".rn", ".rz", ".rm", ".rp" }
local BIT_OPERATIONS = { ".and.popc", ".xor.popc" }

-- Each group is { shapes, types, orders, modifiers }, and stands for every combination of them.
local function check_products(family, groups)
  local forms, failures = {}, {}
  for _, group in ipairs(groups) do
    for shape in group[1]:gmatch "%S+" do
      for types in group[2]:gmatch "%S+" do
        for orders in group[3]:gmatch "%S+" do
          for _, modifiers in ipairs(group[4] or { "" }) do
            forms[#forms + 1] = products.form(family, shape, types, orders, modifiers)
          end
        end
      end
    end
  end
  for _, device in ipairs(whole_kernels.devices()) do
    local found = products.check(forms, device)
    table.move(found, 1, #found, #failures + 1, failures)
  end
  support.assert_none(failures)
end

function tests.test_mma_matches_its_reference_on_each_device()
  check_products("mma", {
    { "m8n8k4", HALVES .. " f32.f16.f16.f16", "row.col row.row col.row col.col" },
    { "m16n8k8 m16n8k16", HALVES .. " " .. BFLOATS, "row.col" },
    { "m16n8k4 m16n8k8", TENSOR_FLOATS, "row.col" },
    { "m8n8k4", DOUBLES, "row.col", ROUNDINGS },
    { "m8n8k16 m16n8k16 m16n8k32", BYTES .. " " .. MIXED_BYTES, "row.col", SATURATIONS },
    { "m8n8k32 m16n8k32 m16n8k64", NIBBLES .. " s32.s4.u4.s32", "row.col", SATURATIONS },
    { "m8n8k128 m16n8k128 m16n8k256", BITS, "row.col", BIT_OPERATIONS },
  })
end

function tests.test_wmma_and_its_fragments_match_their_references_on_each_device()
  local shapes = "m16n16k16 m32n8k16 m8n32k16"
  local orders = "row.col.row.row col.row.col.col row.row.col.row col.col.row.col"
  local narrow_orders = "row.col.row.col row.col.col.row"
  check_products("wmma", {
    { shapes, table.concat({ HALVES, BFLOATS, BYTES }, " "), orders },
    { shapes, "f32.f16.f16.f16 f16.f16.f16.f32", "row.col.row.col" },
    { shapes, BYTES, "row.col.row.row", { ".satfinite" } },
    { "m16n16k8", TENSOR_FLOATS, orders },
    { "m8n8k4", DOUBLES, orders },
    { "m8n8k4", DOUBLES, "row.col.row.row", ROUNDINGS },
    { "m8n8k32", NIBBLES, narrow_orders, SATURATIONS },
    { "m8n8k128", BITS, narrow_orders, BIT_OPERATIONS },
  })
end

-- Returns a case for add_correct whose results are `count` tiles of 8 by 8 16-bit elements, two to
-- a word. half_at(tile, row, column) is an element's value.
local function tiles(count, transposes, half_at)
  local function expected(i)
    local tile, row, column = i // 32, i % 32 // 4, i % 4 * 2
    if transposes then
      return half_at(tile, column, row) | half_at(tile, column + 1, row) << 16
    end
    return half_at(tile, row, column) | half_at(tile, row, column + 1) << 16
  end
  return { threads = 32, count = 32 * count, expected = expected }
end

local function loaded_half(tile, row, column)
  return (8 * tile + row) * 5 % 32 * 8 + column
end

local transposed = tiles(1, true, function(_, row, column)
  return 8 * row + column
end)

local multiplied = { threads = 64, count = 24 * 16 }
function multiplied.expected(i)
  local sum = 1
  for k = 0, 15 do
    sum = sum + 2 * ((i // 16 * 16 + k) % 7 - 3) * ((k * 16 + i % 16) % 5 - 2)
  end
  return sum
end

local cases = {
  load_generic = tiles(1, false, loaded_half),
  transpose = transposed,
  late_lane = transposed,
  multiply_halves = multiplied,
  multiply_bfloats = multiplied,
  multiply_bytes = multiplied,
}
for _, count in ipairs { 1, 2, 4 } do
  cases["load_" .. count] = tiles(count, false, loaded_half)
  cases["load_transposed_" .. count] = tiles(count, true, loaded_half)
end
whole_kernels.add_correct(tests, "matrices.cu", cases)

local PRELUDE = [[
#include <mma.h>
using namespace nvcuda::wmma;
typedef fragment<accumulator, 16, 16, 16, int> Sums;
#define LDMATRIX(p) \
  asm volatile("ldmatrix.sync.aligned.m8n8.x1.b16 {%0}, [%1];" : "=r"(a[t]) : "l"(p))]]

local assert_fault, assert_found_by_check = whole_kernels.fault_assertions(PRELUDE)

local function store(arguments)
  return ("Sums s; fill_fragment(s, t); store_matrix_sync(%s, mem_row_major); // here"):format(
    arguments
  )
end

function tests.test_a_matrix_is_checked_against_its_array()
  assert_fault(store "a + 8, s, 16", "out-of-bounds write", "element 256 of argument 'a'")
  assert_fault("__shared__ int s[28]; LDMATRIX(&s[t * 4]); // here", "out-of-bounds read", "of 's'")
end

function tests.test_a_misaligned_matrix_is_a_fault()
  assert_fault(store "a + 2, s, 8", "misaligned matrix", "16 bytes")
  assert_fault(store "a, s, 6", "misaligned matrix")
  assert_fault("__shared__ int s[256]; LDMATRIX(&s[t * 2]); // here", "misaligned matrix")
  assert_fault("LDMATRIX(a); // here", "only on shared memory")
end

function tests.test_a_partial_warp_is_a_fault()
  assert_fault("if (t >= 48) return;\n" .. store "a, s, 16", "partial warp", "thread (32, 0, 0)")
  assert_fault("if (t % 2) {\n" .. store "a, s, 16" .. "\n}", "partial warp")
  local before_a_barrier = "if (t % 2) {\n" .. store "a, s, 16" .. "\n}\n__syncthreads();"
  assert_fault(before_a_barrier, "partial warp", "needs all 32 lanes", "for a barrier")
end

function tests.test_check_finds_a_race_on_a_matrix()
  assert_found_by_check(
    "__shared__ int s[64]; s[t] = t;\nLDMATRIX(&s[t % 8 * 4]); // here",
    "race",
    "of 's'"
  )
end

function tests.test_check_follows_unwritten_memory_through_a_product()
  local body = [[__shared__ signed char s[256];
    fragment<matrix_a, 16, 16, 16, signed char, row_major> left;
    fragment<matrix_b, 16, 16, 16, signed char, col_major> right;
    Sums sums; fill_fragment(sums, 0); fill_fragment(right, 1);
    load_matrix_sync(left, s, 16); // here
    mma_sync(sums, left, right, sums);
    a[t] = sums.x[0];]]
  assert_found_by_check(body, "read of unwritten shared memory", "of 's'")
end

function tests.test_sparse_forms_and_those_after_sm_80_are_refused_by_name()
  whole_kernels.assert_unsupported {
    "mma.sp.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32",
    "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64",
    "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32",
    "stmatrix.sync.aligned.m8n8.x1.shared.b16",
  }
end

return tests
