-- Where NVRTC alone would differ from nvcc, a kernel computes what it does under nvcc. The expected
-- values are nvcc 13.0's, on x86-64 Linux, with --expt-relaxed-constexpr.

local gpu = require "gpulua"
local headers = require "compiler.headers"
local support = require "support"
local lu = support.luaunit
local assert_values, includes = headers.assert_values, headers.includes

local tests = {}

local KINDS = [=[
  template <class T> __device__ int kind(T) { return 0; }
  __device__ int kind(long) { return 1; }
  __device__ int kind(unsigned long) { return 2; }
  __device__ int kind(bool) { return 3; }
  __device__ int kind(double) { return 4; }
]=]

function tests.test_the_64_bit_types_are_long()
  local kinds = {
    ["kind(int64_t()) + kind(intptr_t()) + kind(intmax_t()) + kind(int_least64_t())"] = 4,
    ["kind(uint64_t()) + kind(uintptr_t()) + kind(uintmax_t()) + kind(uint_fast64_t())"] = 8,
    ["kind(INT64_MIN) + kind(INT64_C(1)) + kind(INTPTR_MAX) + kind(INTMAX_MAX)"] = 4,
    ["kind(UINT64_MAX) + kind(UINT64_C(1)) + kind(SIZE_MAX) + kind(std::uint64_t())"] = 8,
    ["kind(LONG_MIN) + kind(ULONG_MAX) + sizeof(PRIu64)"] = 6,
  }
  assert_values(includes "cinttypes climits" .. KINDS, kinds)
  kinds["kind(cuda::std::int64_t()) + kind(__mbarrier_t())"] = 3
  local toolkit =
    "cinttypes cuda/std/cstdint cuda_awbarrier_primitives.h cuda_pipeline_primitives.h"
  assert_values(includes(toolkit) .. KINDS, kinds)
end

function tests.test_a_source_that_needs_int64_t_to_be_long_long_gets_that()
  local count = gpu.zeros(1, "uint64")
  for _, before in ipairs {
    "typedef uint64_t Count;",
    "typedef unsigned long long uint64_t, Count;\n#include <cuda/std/cstdint>",
  } do
    gpu.kernel(before .. "\n__global__ void k(Count *p) { atomicAdd(p, 1); }") { 1, 4 }(count)
  end
  lu.assertEquals(count[1], 8)
end

function tests.test_an_array_gives_a_template_the_64_bit_type_that_the_source_specialises()
  local source = [=[
    template <class T> struct Weight { static const int value = 0; };
    template <> struct Weight<%s> { static const int value = 7; };
    template <class T> struct Box { T held; };
    template <class T> __global__ void k(T *out, Box<T> *, int64_t at) { out[at] = Weight<T>::value; }]=]
  for _, name in ipairs { "int64_t", "long long" } do
    local mod, out = gpu.compile(source:format(name)), gpu.zeros(1, "int64")
    mod.k { 1, 1 }(out, gpu.zeros(1, mod:type("Box<" .. name .. ">")), 0)
    lu.assertEquals(out[1], 7, name)
  end
end

function tests.test_maths_functions_have_nvccs_overloads()
  assert_values(includes "cmath" .. KINDS .. "__device__ float x = 4097; __device__ int two = 2;", {
    -- The square of 4,097 needs 25 bits, which is one more than a float has.
    ["rint(pow(x, two)) + rint(std::pow(x, two))"] = 2 * 4097 * 4097,
    ["pow(1.1, 30 * two) == pow(1.1, 30.0 * two)"] = 1,
    ["fma(x, x, two) + std::fma(x, x, 0)"] = 2 * 4097 * 4097 + 2,
    ["kind(fdim(x, 1)) + kind(remainder(2, x)) + kind(std::nextafter(x, 1L))"] = 12,
    ["kind(pow(x, x)) + kind(fma(x, x, x)) + kind(ldexp(x, 1L))"] = 0,
    ["kind(isnan(x)) + kind(isinf(1.0)) + kind(isfinite(x)) + kind(signbit(x))"] = 12,
    ["ldexp(3, two) + kind(isnan(two)) + signbit(-x) + isinf(x * 1e38f)"] = 17,
  })
end

function tests.test_the_names_of_maths_functions_are_still_free_for_the_sources_own_use()
  local mod = gpu.compile [=[
    struct Law { int pow; };
    __global__ void pow(double *out, Law law, float isnan) { *out = rint(pow(isnan, law.pow)); }]=]
  local out = gpu.zeros(1, "float64")
  mod.pow { 1, 1 }(out, { pow = 2 }, 4097)
  lu.assertEquals({ out[1], mod.pow.params[3].name }, { 4097 * 4097, "isnan" })
  local pastes = [=[
    #define JOIN_AS_IS(a, b) a##b
    #define JOIN(a, b) JOIN_AS_IS(a, b)
    namespace ops { const int scalar_pow = 1; }
    const int JOIN(isnan, _cost) = 20;]=]
  assert_values(
    pastes,
    { ["ops::JOIN(scalar_, pow) + isnan_cost + rintf(JOIN(pow, f)(2, 2))"] = 25 }
  )
  assert_values(includes "cmath" .. "#undef isnan", { ["std::isnan(1.0f)"] = 0 })
  support.assert_raises(function()
    gpu.compile "__global__ void k(float *x) { *x = pow(x, 2); }"
  end, 'function "pow"')
end

function tests.test_designated_initialisers_leave_a_source_in_cpp17()
  assert_values("struct Point { int x, y; };\n__device__ int concept = 3;", {
    ["Point { .y = 2 }.y + concept"] = 5,
    ["__cplusplus"] = 201703,
    ['u8"\\xff"[0] == "\\xff"[0]'] = 1,
  })
end

function tests.test_counter_counts_in_host_code_and_in_device_code()
  local before = [=[
    #define JOIN(a, b) a##b
    #define DEFINE_AS(n) __device__ int JOIN(value, n) = 10 * n;
    #define DEFINE DEFINE_AS(__COUNTER__)
    DEFINE
    void on_the_host() { printf("%d", __COUNTER__); }
    DEFINE DEFINE]=]
  assert_values(before, { ["value0 + value2 + value3"] = 50, ["__COUNTER__"] = 4 })
end

function tests.test_statement_expressions_and_typeof()
  local before = [=[
    #define LEAST(x, y) ({ __typeof__(x) a = (x); __typeof__(y) b = (y); a < b ? a : b; })
    struct Pair { int a, b; };
    __device__ int sum(Pair p) { return p.a + p.b; }
    __device__ int once() { int i = 1, least = LEAST(i++, 5); return 10 * least + i; }
    __device__ int loop() {
      int total = 0;
      __extension__({ if (total) total = 5; else total = 100; });
      return ({
        for (int i = 1;; i++) { if (i > 3) break; total += i; }
        total + ({ sum({ 1000, 2000 }); });
      });
    }]=]
  assert_values(before, { ["once()"] = 12, ["loop()"] = 3106, ["LEAST(2.5, 3)"] = 2.5 })
end

function tests.test_a_statement_expression_that_leaves_its_function_is_refused()
  support.assert_raises(function()
    gpu.compile "__global__ void k(int *p) { ({ if (*p) return; }); *p = 1; }"
  end, "expected an expression")
end

function tests.test_a_condition_may_spell_its_operators_as_words()
  local before = [=[
    int main() {
    #if not defined(A) and (0 or 1)
      Unknown thing;
    #else
      {
    #endif
    }]=]
  assert_values(before, { ["7"] = 7 })
end

return tests
