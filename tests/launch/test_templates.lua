-- Listing kernel templates, and deducing their arguments from a launch.

local gpu = require "gpulua"
local support = require "support"
local lu, raises, contains = support.luaunit, support.assert_raises, support.assert_contains

local T = {}

local mod = gpu.compile [=[
#define KERNEL(name) template <class T> __global__ void name
template <class T, int N> struct Vec { T items[N]; };
struct Body { double mass; int id; };
__device__ Vec<short, 3> vec;
__device__ Body body;

KERNEL(scale)(T factor, const T *__restrict__ in, T out[]) { *out = *in * factor / T(2); }
template <class T, int N> __global__ void reduce(T *out) { *out = N; }
template <int N, typename T> __global__ void fill(T *out) { *out = N; }
template <class T> __global__ void by_number(T value, float *out) { *out = value; }
template <class T = double, int N = 3> __global__ void defaults(T value, int *out) { *out = N * sizeof(T); }
namespace ns {
template <class T, int Size = sizeof(T) + 1, class U = char> __global__ void mixed(T *, U *, int *out);
template <class T, int Size, class U> __global__ void mixed(T *, U *, int *out) { *out = Size * 10 + sizeof(U); }
}
template <class T, int N> __global__ void nested(Vec<T, N> *, int *out) { *out = N * 10 + sizeof(T); }
template <class Iterator, class B> __global__ void by_value(B b, Iterator out) { *out = b.id; }
template <class... Ts> __global__ void pack(int *out, Ts *...) { *out = (0 + ... + sizeof(Ts)); }
template <class T> __global__ void count(T *out) { static int calls; *out = ++calls; }
template <> __global__ void count<short>(short *out) { *out = -1; }
#if 0
template <class T> __global__ void absent(T *) {}
#endif
]=]

local function result(kernel, ...)
  local arguments, out = { ... }, gpu.zeros(1, "int32")
  arguments[#arguments + 1] = out
  kernel { 1, 1 }(support.environment.table.unpack(arguments))
  return out[1]
end

function T.test_templates_are_listed()
  lu.assertEquals(mod:templates(), {
    "scale<T>",
    "reduce<T, N>",
    "fill<N, T>",
    "by_number<T>",
    "defaults<T, N>",
    "ns::mixed<T, Size, U>",
    "nested<T, N>",
    "by_value<Iterator, B>",
    "pack<Ts...>",
    "count<T>",
  })
  contains(tostring(mod), "reduce<T, N>")
  lu.assertEquals(tostring(mod.reduce), "kernel template reduce<T, N>(T *out)")
  lu.assertEquals(mod.reduce.name, "reduce")
  raises(function()
    return mod.redcue
  end, "no kernel 'redcue'", "reduce<T, N>")
end

function T.test_one_launcher_serves_every_dtype()
  local launch = mod.scale { 1, 1 }
  for _ = 1, 2 do
    for dtype, expected in pairs { float32 = 7.5, int32 = 7, float16 = 7.5 } do
      local out = gpu.zeros(1, dtype)
      launch(3, gpu.full(1, 5, dtype), out)
      lu.assertEquals(out[1], expected)
    end
  end
  local out = gpu.zeros(1)
  launch(3, { 7 }, out)
  lu.assertEquals(out[1], 10.5)
end

function T.test_defaults_and_given_arguments_are_used()
  lu.assertEquals(result(mod.defaults, 1), 24)
  lu.assertEquals(mod.defaults.params[1].name, "value")
  lu.assertEquals(result(mod["ns::mixed"], gpu.zeros(1, "float64"), gpu.zeros(1, "int16")), 92)
  lu.assertEquals(result(mod["ns::mixed"], gpu.zeros(1), gpu.null), 51)
  lu.assertEquals(result(mod["fill<6>"]), 6)
  lu.assertEquals(result(mod.reduce["int, 4"]), 4)
end

function T.test_structs_and_packs_are_deduced()
  lu.assertEquals(result(mod.nested, mod:global "vec"), 32)
  local body = mod:global("body")[1]
  body.id = 9
  lu.assertEquals(result(mod.by_value, body), 9)
  local out = gpu.zeros(1, "int32")
  mod.pack { 1, 1 }(out, gpu.zeros(1, "float4"), gpu.zeros(1, "uint8"))
  lu.assertEquals(out[1], 17)
end

function T.test_a_deduced_kernel_is_the_named_one()
  lu.assertEquals({ result(mod.count), result(mod["count<int>"]), result(mod.count) }, { 1, 2, 3 })
  local out = gpu.zeros(1, "int16")
  mod.count { 1, 1 }(out)
  lu.assertEquals(out[1], -1)
end

function T.test_what_cannot_be_deduced_is_explained()
  raises(function()
    mod.by_number { 1, 1 }(1, gpu.zeros(1))
  end, "no array decides T", 'mod["by_number<float>"]')
  raises(function()
    result(mod.reduce)
  end, "no array decides N", 'mod["reduce<int, N>"]')
  raises(function()
    return mod.reduce.registers
  end, 'mod["reduce<float, N>"]')
  raises(function()
    result(mod.scale, 1, gpu.zeros(1))
  end, "argument 2 makes T float, but argument 3 makes it int")
  raises(function()
    mod.scale { 1, 1 }(1, gpu.zeros(1))
  end, "takes 3 arguments")
end

function T.test_gpu_kernel_takes_a_template_over_mdspans()
  local last = gpu.kernel [=[
#include <cuda/std/mdspan>
template <class T, class E, class L> __global__ void last(cuda::std::mdspan<const T, E, L> m, T *out) {
  *out = m.data_handle()[m.mapping()(m.extent(0) - 1, m.extent(1) - 1)] * E::rank();
}]=]
  lu.assertEquals(result(last, gpu.array({ { 1, 2 }, { 3, 4 } }, "int32")), 8)
end

function T.test_a_reload_deduces_again()
  local path = support.folder() .. "/template.cu"
  local function write(head, body)
    support.write_file(path, ("template <%s> __global__ void k(T *out) { %s }"):format(head, body))
  end
  write("class T, int N = 1", "*out = N;")
  local loaded = gpu.load(path)
  local k = loaded.k
  lu.assertEquals(result(k), 1)

  write("class T, int N = 2", "*out = N;")
  lu.assertTrue(loaded:reload())
  lu.assertEquals(result(k), 2)

  write("class T, int N = 2", "*out = out->missing;")
  local replaced, message = loaded:reload()
  lu.assertNil(replaced)
  contains(message, "error")
  lu.assertEquals(result(k), 2)

  write("int N = 3, class T = char", "*out = N;")
  repeat
    replaced, message = loaded:reload { wait = false }
  until replaced ~= false
  lu.assertTrue(replaced, message)
  lu.assertEquals(result(k), 3)

  support.write_file(path, "__global__ void k(int *out) { *out = 4; }")
  lu.assertTrue(loaded:reload())
  lu.assertEquals(result(k), 4)
end

return T
