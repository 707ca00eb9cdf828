-- Parameters and fields that are 64-bit and 128-bit integers, function pointers and mdspans.

local gpu = require "gpulua"
local support = require "support"
local lu, raises = support.luaunit, support.assert_raises
local pow2 = support.pow2

local T = {}

local SOURCE = [=[
#include <cstddef>
#include <cstdint>
__global__ void halves(__int128 a, unsigned __int128 b, long long *out) {
  out[0] = a >> 64; out[1] = a; out[2] = b >> 64; out[3] = b;
}
struct Wide { char tag; __int128 value; __int128 narrow : 5; };
__device__ Wide wide;
__global__ void square() { wide.value *= wide.value; }
__global__ void bits(uint64_t a, unsigned long long b, std::size_t c, long long *out) {
  out[0] = a; out[1] = b; out[2] = c;
}

typedef float (*Op)(float);
__device__ float more(float x) { return x + 7; }
__device__ float twice(float x) { return 2 * x; }
__device__ int whole(int x) { return x; }
__device__ float first(float *x) { return *x; }
__device__ Op ops[] = { more, twice }, chosen;
__device__ int (*whole_at)(int) = whole;
__device__ float (*first_at)(float *) = first;
struct Step { Op op; float bias; };
__global__ void apply(float *x, float (*op)(float)) { *x = op ? op(*x) : -1; }
__global__ void apply_chosen(float *x) { *x = chosen(*x); }
__global__ void apply_step(float *x, Step step) { *x = step.op(*x) + step.bias; }
__global__ void apply_all(float *x, int n, const Op *list) { while (n--) *x = (*list++)(*x); }
__global__ void choose(Op *out) { *out = twice; }
__global__ void on_integers(float (*op)(int *)) {}
]=]
local mod = gpu.compile(SOURCE)

function T.test_128_bit_integers_take_lua_numbers()
  local out = gpu.zeros(4, "int64")
  mod.halves { 1, 1 }(-5, 9, out)
  lu.assertEquals(out:table(), { -1, -5, 0, 9 })
  mod.halves { 1, 1 }(-(2 ^ 100), 3 * 2 ^ 64, out)
  lu.assertEquals(out:table(), { -pow2(36), 0, 3, 0 })
  for _, case in ipairs {
    { 1.5, 0, "not an integer" },
    { 2 ^ 127, 0, "out of its range" },
    { 0, -1, "argument 2 'b': expected unsigned __int128, got the number -1" },
    { 0 / 0, 0, "not an integer" },
    { true, 0, "expected __int128, got the boolean true" },
  } do
    raises(function()
      mod.halves { 1, 1 }(case[1], case[2], out)
    end, case[3])
  end
end

function T.test_a_128_bit_field_is_read_as_an_integer_if_it_fits()
  local wide = mod:global("wide")[1]
  wide.value, wide.narrow = -pow2(20), -16
  lu.assertEquals({ wide.value, wide.narrow }, { -pow2(20), -16 })
  mod.square { 1, 1 }()
  lu.assertEquals(wide.value, pow2(40))
  mod.square { 1, 1 }()
  local bytes = ("\0"):rep(10) .. "\1" .. ("\0"):rep(5)
  lu.assertEquals(wide.value, bytes)
  local out = gpu.zeros(4, "int64")
  mod.halves { 1, 1 }(bytes, 0, out)
  lu.assertEquals(out:table(), { pow2(16), 0, 0, 0 })
end

function T.test_only_size_t_refuses_the_top_bit()
  support.need_integers()
  local out = gpu.zeros(3, "int64")
  mod.bits { 1, 1 }(-1, math.mininteger, 3, out)
  lu.assertEquals(out:table(), { -1, math.mininteger, 3 })
  raises(function()
    mod.bits { 1, 1 }(0, 0, -1, out)
  end, "argument 3 'c'", "negative")
end

function T.test_pytorchs_16_bit_floats_take_those_dtypes()
  local add = gpu.kernel [=[
#include <torch/all.h>
__global__ void add(at::Half *a, const c10::BFloat16 *b) { a[0] += float(b[0]); }]=]
  local a = gpu.full(1, 1.5, "float16")
  add { 1, 1 }(a, gpu.full(1, 2, "bfloat16"))
  lu.assertEquals(a[1], 3.5)
end

local function result_from_one(kernel, ...)
  local x = gpu.full(1, 1)
  kernel { 1, 1 }(x, ...)
  return x[1]
end

function T.test_function_pointers_are_passed_and_stored()
  local more, twice = mod:global("ops")[1], mod:global("ops")[2]
  lu.assertEquals(result_from_one(mod.apply, more), 8)
  lu.assertEquals(result_from_one(mod.apply, gpu.null), -1)
  lu.assertEquals(result_from_one(mod.apply_step, { op = twice, bias = 10 }), 12)
  lu.assertEquals(result_from_one(mod.apply_all, 3, { more, twice, more }), 23)
  local list = gpu.array({ more, more }, mod:type "Op")
  mod.choose { 1, 1 }(list)
  lu.assertEquals(result_from_one(mod.apply_all, 2, list), 9)
  lu.assertTrue(list[1] == twice and list[1] ~= more and list:table()[2] == more)

  local chosen = mod:global "chosen"
  lu.assertEquals(chosen[1], gpu.null)
  chosen[1] = list[1]
  lu.assertEquals(result_from_one(mod.apply_chosen), 2)
  lu.assertStrMatches(tostring(more), "function pointer 0x%x+ to float ?%(float%)")
end

function T.test_a_function_pointer_is_checked()
  local whole = mod:global("whole_at")[1]
  raises(function()
    result_from_one(mod.apply, whole)
  end, "argument 2 'op'", "got a function pointer to int")
  raises(function()
    mod:global("chosen")[1] = whole
  end, "expected Op, a pointer to float")
  raises(function()
    mod.on_integers { 1, 1 }(mod:global("first_at")[1])
  end, "got a function pointer to float")
  raises(function()
    result_from_one(mod.apply_all, 1, mod:global "whole_at")
  end, "argument 3 'list'")
  for _, value in ipairs { 8, print, gpu.zeros(1) } do
    raises(function()
      result_from_one(mod.apply, value)
    end, "argument 2 'op'")
  end
end

function T.test_a_function_pointer_survives_a_reload_but_stays_in_its_module()
  local path = support.folder() .. "/ops.cu"
  support.write_file(path, SOURCE .. "// another module")
  local other = gpu.load(path)
  local more = other:global("ops")[1]
  support.write_file(path, (SOURCE:gsub("x %+ 7", "x + 100")))
  lu.assertTrue(other:reload())
  lu.assertEquals(result_from_one(other.apply, more), 101)
  raises(function()
    result_from_one(mod.apply, more)
  end, "another module's")
end

local spans = support.lazy_module [=[
#include <cuda/std/mdspan>
using namespace cuda::std;
using Columns = layout_left;
template <class Span> __device__ void list(Span m, float *out) {
  for (int i = 0; i < m.extent(0); i++)
    for (int j = 0; j < m.extent(1); j++) *out++ = m.data_handle()[m.mapping()(i, j)];
}
__global__ void rows(mdspan<const float, dextents<int, 2>> m, float *out) { list(m, out); }
extern "C" __global__ void columns(mdspan<float, dextents<size_t, 2>, Columns> m, float *out) { list(m, out); }
__global__ void strided(mdspan<const float, dextents<int, 2>, layout_stride> m, float *out) { list(m, out); }
__global__ void fixed(mdspan<float, extents<unsigned char, dynamic_extent, 3>, layout_stride> m, float *out) { list(m, out); }
struct Body { double mass; int id; };
struct Table : mdspan<const float, extents<int, 2, dynamic_extent>> {};
class Job {
  int before;
  mdspan<Body, dextents<long, 1>> bodies;
  Table table;
public:
  __device__ void run(float *out) { list(table, out); out[0] = before + bodies[bodies.size() - 1].id; }
};
__device__ Body body;
__global__ void job(Job j, float *out) { j.run(out); }
__global__ void stored_job(Job *j, float *out) { j->run(out); }
]=]

local function listed(kernel, array)
  local out = gpu.zeros(array.size)
  spans()[kernel] { 1, 1 }(array, out)
  return out:table()
end

local function matrix()
  return gpu.array { { 1, 2, 3 }, { 4, 5, 6 } }
end

function T.test_an_mdspan_takes_an_array_with_its_shape()
  for _, kernel in ipairs { "rows", "strided", "fixed" } do
    lu.assertEquals(listed(kernel, matrix()), { 1, 2, 3, 4, 5, 6 })
    lu.assertEquals(listed(kernel, gpu.zeros { 0, 3 }), {})
  end
  lu.assertEquals(listed("columns", gpu.array { { 1, 2, 3 } }), { 1, 2, 3 })
  lu.assertEquals(spans().rows.params[1].type, "mdspan<const float, dextents<int, 2>>")
end

function T.test_an_mdspan_follows_a_views_strides()
  lu.assertEquals(listed("columns", matrix():permute { 2, 1 }), { 1, 4, 2, 5, 3, 6 })
  lu.assertEquals(listed("strided", matrix():permute { 2, 1 }), { 1, 4, 2, 5, 3, 6 })
  lu.assertEquals(listed("strided", matrix()[{ {}, { 3, 1, -2 } }]), { 3, 1, 6, 4 })
  lu.assertEquals(listed("strided", gpu.array({ 7, 8 }):expand { 2, 2 }), { 7, 8, 7, 8 })
  local computed = gpu.fuse(function()
    return listed("rows", matrix() * 2)
  end)
  lu.assertEquals(computed, { 2, 4, 6, 8, 10, 12 })
  raises(function()
    mod.apply { 1, 1 }(matrix()[{ {}, 1 }], gpu.null)
  end, "not contiguous", "clone()", "mdspan")
end

function T.test_an_mdspan_is_checked()
  for _, case in ipairs {
    { "rows", gpu.zeros(6), "whose rank is 1, not 2" },
    { "rows", gpu.zeros({ 2, 3 }, "int32"), "got an array of int32[2, 3]" },
    { "fixed", gpu.zeros { 3, 2 }, "whose axis 2 has the extent 2, not 3" },
    { "fixed", gpu.zeros { 100, 3 }, "too large for the index type unsigned char" },
    { "rows", matrix():permute { 2, 1 }, "not contiguous" },
    { "fixed", matrix()[{ { 2, 1, -1 } }], "needs a signed index type" },
    { "fixed", gpu.zeros(3):expand { 2, 3 }, "read-only" },
    { "columns", matrix(), "not column-major" },
    { "rows", { { 1 }, size = 1 }, "an mdspan takes an array" },
  } do
    raises(function()
      listed(case[1], case[2])
    end, "argument 1 'm'", case[3])
  end
end

function T.test_an_mdspan_field_keeps_its_array()
  local out, stored = gpu.zeros(6), gpu.zeros(1, spans():type "Job")
  local function job()
    local bodies = gpu.array({ { 0, 1 }, { 0, 20 } }, spans():global("body").dtype)
    return { before = 100, bodies = bodies, table = matrix() }
  end
  spans().job { 1, 1 }(job(), out)
  lu.assertEquals(out:table(), { 120, 2, 3, 4, 5, 6 })

  lu.assertEquals(stored[1].bodies, gpu.null)
  stored[1] = job()
  collectgarbage()
  stored[1].table[2]:fill(9)
  spans().stored_job { 1, 1 }(stored, out)
  lu.assertEquals(out:table(), { 120, 2, 3, 9, 9, 9 })
end

return T
