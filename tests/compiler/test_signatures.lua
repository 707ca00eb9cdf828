-- The names, parameter types, layouts and globals that gpulua reads from the compiler's output.

local gpu = require "gpulua"
local support = require "support"
local lu = support.luaunit

local tests = {}

local function signature(kernel)
  local parts = {}
  for i, parameter in ipairs(kernel.params) do
    parts[i] = parameter.name .. ": " .. parameter.type
  end
  return parts
end

-- The values of C++ expressions, computed by a kernel.
local function evaluate(declarations, expressions)
  local lines = { declarations, "__global__ void evaluate(long long *out) {" }
  for i, expression in ipairs(expressions) do
    lines[#lines + 1] = ("out[%d] = %s;"):format(i - 1, expression)
  end
  local out = gpu.zeros(#expressions, "int64")
  gpu.compile(table.concat(lines, "\n") .. "}").evaluate { 1, 1 }(out)
  return out:table()
end

local function assert_layout(declarations, name, fields)
  local dtype = gpu.compile(declarations):type(name)
  local expressions, layout, names = { ("sizeof(%s)"):format(name) }, { dtype.size }, {}
  for i, field in ipairs(dtype.fields) do
    expressions[i + 1] = ("(char *)&((%s *)64)->%s - (char *)64"):format(name, field.name)
    layout[i + 1], names[i] = field.offset, field.name
  end
  lu.assertEquals(names, fields)
  lu.assertEquals(layout, evaluate(declarations, expressions))
end

function tests.test_functions_and_lambdas_that_a_macro_makes_have_their_types()
  local mod = gpu.compile [=[
    struct Body { float mass; int id; };
    __device__ int twice(int x) { return 2 * x; }
    #define APPLY(value) [&](int x) { return twice(x); }(value)
    #define KERNEL(T) __global__ void made(T *out, const Body *bodies) { *out = APPLY(bodies->id); }
    KERNEL(short)
    __global__ void written(float *out, Body body) { *out = APPLY(body.id); }
  ]=]
  lu.assertEquals(signature(mod.written), { "out: float *", "body: Body" })
  lu.assertEquals(
    { mod.made.params[1].type, mod.made.params[2].type },
    { "short *", "const Body *" }
  )
  local out = gpu.zeros(1, "int16")
  mod.made { 1, 1 }(out, { { mass = 1, id = 21 } })
  lu.assertEquals(out[1], 42)
end

function tests.test_a_c_name_for_a_dtype_has_the_compilers_size_and_sign()
  local source = [[
    __global__ void k(T *value, int *facts) {
      memset(value, 0xff, sizeof(T));
      facts[0] = sizeof(T);
      facts[1] = (double)(*value)LANE < 0;
    }]]
  for _, name in ipairs { "char", "long", "unsigned long", "ptrdiff_t", "char4", "long2" } do
    local is_vector = name:find "%d"
    local value, facts = gpu.zeros(1, name), gpu.zeros(2, "int32")
    gpu.kernel(source, { defines = { T = name, LANE = is_vector and ".x" or "" } }) { 1, 1 }(
      value,
      facts
    )
    lu.assertEquals(value.dtype.size, facts[1], name)
    if name ~= "unsigned long" then -- Lua reads that type's top bit as a sign
      lu.assertEquals((is_vector and value[1].x or value[1]) < 0, facts[2] == 1, name)
    end
  end
end

function tests.test_plain_char_has_the_compilers_sign_wherever_it_is_declared()
  local mod = gpu.compile [=[
    typedef char letter;
    struct Chars { char plain; letter renamed; char bits : 3; signed char with; unsigned char without; };
    __device__ char variable;
    __global__ void set_all_bits(Chars *c, int *seen) {
      memset(c, 0xff, sizeof *c);
      variable = c->plain;
      int values[] = { c->plain, c->renamed, c->bits, c->with, c->without, variable };
      for (int i = 0; i < 6; i++) seen[i] = values[i];
    }
    __global__ void widen(int *out, char value) { *out = value; }
  ]=]
  local chars, seen = gpu.zeros(1, mod:type "Chars"), gpu.zeros(6, "int32")
  mod.set_all_bits { 1, 1 }(chars, seen)
  local c, variable = chars[1], mod:global "variable"
  lu.assertEquals({ c.plain, c.renamed, c.bits, c.with, c.without, variable[1] }, seen:table())

  local fits, overflows = -100, 200
  if seen[1] > 0 then
    fits, overflows = overflows, fits
  end
  lu.assertEquals(support.result_of(mod.widen, fits), fits)
  support.assert_raises(function()
    support.result_of(mod.widen, overflows)
  end, "'value'", "char", "range")
end

function tests.test_the_limits_of_integers_follow_the_compiler()
  local checks = {
    "CHAR_MIN == std::numeric_limits<char>::min() && CHAR_MAX == std::numeric_limits<char>::max()",
    "(CHAR_MIN < 0) == (char(-1) < 0) && std::is_signed_v<char> == (char(-1) < 0)",
    "std::is_signed_v<wchar_t> == (wchar_t(-1) < 0)",
    "std::numeric_limits<wchar_t>::digits == 8 * sizeof(wchar_t) - (wchar_t(-1) < 0)",
    "ULONG_MAX == ~0UL && LONG_MAX == ~0UL / 2",
    "SIZE_MAX == ~size_t(0) && PTRDIFF_MAX == ~size_t(0) / 2",
  }
  local seen = evaluate("#include <cstdint>\n#include <limits>\n#include <type_traits>", checks)
  for i, check in ipairs(checks) do
    lu.assertEquals(seen[i], 1, check)
  end
end

function tests.test_parameters_are_spelt_as_in_c()
  local kernel = gpu.kernel [=[
    #include <cuda_fp16.h>
    typedef float real;
    enum class Mode { fast, exact };
    __global__ void k(int n, const float *__restrict__ x, size_t size, real *r, __half h, float4 *v,
                      Mode mode, unsigned char **rows, float (*grid)[3], int (*f)(int), bool) {}
  ]=]
  lu.assertEquals(signature(kernel), {
    "n: int",
    "x: const float *",
    "size: size_t",
    "r: real *",
    "h: __half",
    "v: float4 *",
    "mode: Mode",
    "rows: unsigned char **",
    "grid: float (*)[3]",
    "f: int (*)(int)",
    "#11: bool",
  })
end

function tests.test_kernels_are_listed_by_their_source_names_in_source_order()
  local mod = gpu.compile [=[
    namespace outer { namespace inner { __global__ void blur() {} } }
    template <class T, int N> __global__ void reduce(T *) {}
    template __global__ void reduce<float, 256>(float *);
    extern "C" __global__ void plain() {}
    static __global__ void hidden() {}
    namespace { __global__ void nameless() {} }
    #define MAKE(name) __global__ void name##_kernel() {}
    MAKE(made)
  ]=]
  lu.assertEquals(
    mod:kernels(),
    { "outer::inner::blur", "reduce<float, 256>", "plain", "hidden", "nameless", "made_kernel" }
  )
  lu.assertEquals(mod:log(), "")
end

function tests.test_a_source_with_nothing_external_runs()
  local mod = gpu.compile [=[
    namespace { __device__ int answer; __global__ void k(int value) { answer = value; } }
  ]=]
  mod.k { 1, 1 }(42)
  lu.assertEquals(mod:global("answer")[1], 42)
end

function tests.test_overloads_are_separate_kernels()
  local mod = gpu.compile "__global__ void k(int *) {} __global__ void k(float *, int) {}"
  lu.assertEquals(#mod:kernels(), 2)
end

function tests.test_each_of_many_kernels_is_found_by_its_name()
  local lines = {}
  for i = 1, 200 do
    local linkage = i % 3 == 0 and 'extern "C" ' or ""
    lines[i] = ("%s__global__ void k%d(int *out) { *out = %d; }"):format(linkage, i, i)
  end
  local module, out = gpu.compile(table.concat(lines, "\n")), gpu.zeros(1, "int")
  for i, name in ipairs(module:kernels()) do
    module[name] { 1, 1 }(out)
    lu.assertEquals({ name, out[1] }, { "k" .. i, i })
  end
  for _, name in ipairs { "A", "k", "k201", "z" } do
    support.assert_raises(function()
      return module[name]
    end, "no kernel '" .. name .. "'", "k1, k2", "136 more")
  end
end

function tests.test_an_instantiation_has_its_own_types()
  local mod = gpu.compile [=[
    namespace ns { template <class T, int N> __global__ void fill(T *out, T x) { *out = x * N; } }
  ]=]
  local fill, out = mod["ns::fill<short, 3>"], gpu.zeros(1, "int16")
  lu.assertEquals(signature(fill), { "out: short *", "x: short" })
  fill { 1, 1 }(out, -5)
  lu.assertEquals(out[1], -15)
end

function tests.test_layouts_are_the_compilers()
  local source = [=[
    struct Padded { char c; double d; short grid[2][3]; float3 v; float4 w; };
    struct alignas(32) Wide { int x; };
    struct Holder { char c; Wide wide; };
    #pragma pack(push, 1)
    struct Packed { char c; int i; double d; };
    #pragma pack(pop)
    struct Base { char b; };
    struct Other { int o; };
    struct Derived : Base, Other { union { int u; float f; }; char last; };
    union Either { char c; double d; };
    namespace ns { template <class T> struct Box { char tag; T value; }; }
    typedef ns::Box<double> Boxed;
  ]=]
  assert_layout(source, "Padded", { "c", "d", "grid", "v", "w" })
  assert_layout(source, "Holder", { "c", "wide" })
  assert_layout(source, "Packed", { "c", "i", "d" })
  assert_layout(source, "Derived", { "b", "o", "u", "f", "last" })
  assert_layout(source, "Either", { "c", "d" })
  assert_layout(source, "ns::Box<short>", { "tag", "value" })
  assert_layout(source, "Boxed", { "tag", "value" })
end

function tests.test_a_struct_argument_is_packed_as_the_compiler_lays_it_out()
  local kernel = gpu.kernel [=[
    struct Base { char tag; };
    struct S : Base {
      double d; short grid[2][2]; float3 v; unsigned a : 3; int b : 9; bool c : 1;
    };
    __global__ void k(char first, S s, double *out) {
      double values[] = { (double)first, (double)s.tag, s.d, (double)s.grid[1][0], s.v.z,
                          (double)s.a, (double)s.b, (double)s.c };
      for (int i = 0; i < 8; i++) out[i] = values[i];
    }
  ]=]
  local out = gpu.zeros(8, "float64")
  local grid = { { 0, 0 }, { 4, 0 } }
  kernel { 1, 1 }(
    1,
    { tag = 2, d = 3, grid = grid, v = { 0, 0, 5 }, a = 6, b = -200, c = true },
    out
  )
  lu.assertEquals(out:table(), { 1, 2, 3, 4, 5, 6, -200, 1 })
end

function tests.test_an_enum_takes_its_enumerators()
  local kernel = gpu.kernel [=[
    enum class Byte : unsigned char { high = 200 };
    enum Sign { minus = -1 };
    __global__ void k(Byte b, Sign s, bool *ok) { *ok = b == Byte::high && s == minus; }
  ]=]
  local ok = gpu.zeros(1, "bool")
  kernel { 1, 1 }(200, -1, ok)
  lu.assertTrue(ok[1])
end

function tests.test_a_struct_that_is_only_pointed_to_is_checked_by_layout()
  local mod = gpu.compile [=[
    namespace ns { struct Body { float mass; Body *next; }; }
    struct Body { int id; };
    struct World { ns::Body *bodies; };
    __global__ void direct(ns::Body *bodies) {}
    extern "C" __global__ void plain(const ns::Body *bodies) {}
    __global__ void nested(World world) {}
    template <class T> __global__ void generic(T *bodies) {}
  ]=]
  local right, wrong = gpu.zeros(1, mod:type "ns::Body"), gpu.zeros(1, mod:type "Body")
  for _, name in ipairs { "direct", "plain", "generic<ns::Body>" } do
    local launch = mod[name] { 1, 1 }
    launch(right)
    support.assert_raises(function()
      launch(wrong)
    end, "bodies")
  end
  mod.nested { 1, 1 } { bodies = right }
  support.assert_raises(function()
    mod.nested { 1, 1 } { bodies = wrong }
  end, "bodies")
end

function tests.test_types_are_known_where_warnings_are_errors()
  local source = "struct S { double b; }; __global__ void k(S *s, long *out) { *out = (long)s; }"
  for _, mod in ipairs {
    gpu.compile(source, { options = "-diag-error=177" }),
    gpu.compile("#pragma nv_diag_error 177\n" .. source),
  } do
    lu.assertEquals(mod:type("S").size, 8)
    support.assert_raises(function()
      mod.k { 1, 1 }(gpu.zeros(2, "int32"), gpu.zeros(1, "int64"))
    end, "expected S *")
  end
end

function tests.test_an_extern_c_kernel_in_a_namespace_has_complete_pointees()
  local mod = gpu.compile [=[
    namespace ns {
      struct Body { float mass; };
      extern "C" __global__ void k(Body *bodies) {}
    }
  ]=]
  mod.k { 1, 1 }(gpu.zeros(1, mod:type "ns::Body"))
end

function tests.test_a_pointee_keeps_its_declared_alignment()
  local mod = gpu.compile [=[
    struct alignas(16) Quad { float a, b, c, d; };
    struct Loose { float a, b, c, d; };
    __global__ void k(Quad *quads) { quads->a = 1; }
  ]=]
  local floats, loose = gpu.zeros(8), mod:type "Loose"
  mod.k { 1, 1 }(floats:slice(5, 8):view(loose))
  support.assert_raises(function()
    mod.k { 1, 1 }(floats:slice(2, 5):view(loose))
  end, "aligned")
end

function tests.test_a_missing_or_undefined_type_is_named()
  local mod = gpu.compile "struct Declared; __global__ void k(Declared *) {}"
  local message = support.assert_raises(function()
    mod:type "Absent"
  end, 'no type "Absent"')
  lu.assertNotStrContains(message, "__gpulua")
  support.assert_raises(function()
    mod:type "Declared"
  end, "Declared", "incomplete")
end

function tests.test_nesting_is_limited()
  local function nested(depth)
    local lines = { "struct S1 { int x; };" }
    for i = 2, depth do
      lines[i] = ("struct S%d { S%d inner; };"):format(i, i - 1)
    end
    return ("%s\n__global__ void k(S%d s) {}"):format(table.concat(lines, "\n"), depth)
  end
  lu.assertEquals(gpu.compile(nested(128)):type("S128").size, 4)
  support.assert_raises(function()
    gpu.compile(nested(129))
  end, "128")
end

function tests.test_globals_are_typed_and_shaped_whether_used_or_not()
  local mod = gpu.compile [=[
    __constant__ float weights[2][3] = { { 1, 2, 3 }, { 4, 5, 6 } };
    static __device__ short unused = -7;
    namespace ns { __device__ unsigned long long counts[4]; }
    __global__ void k() { ns::counts[2] = weights[1][1]; }
  ]=]
  mod.k { 1, 1 }()
  lu.assertEquals(mod:global("weights"):table(), { { 1, 2, 3 }, { 4, 5, 6 } })
  lu.assertEquals(tostring(mod:global("unused").dtype), "int16")
  lu.assertEquals(mod:global("unused")[1], -7)
  lu.assertEquals(mod:global("ns::counts"):table(), { 0, 0, 5, 0 })
end

function tests.test_dynamic_shared_memory_is_seen_through_calls()
  local mod = gpu.compile [=[
    extern __shared__ int scratch[];
    __device__ __noinline__ void use() { scratch[0] = 1; }
    __global__ void needs() { use(); }
    __global__ void does_not() {}
  ]=]
  mod.does_not { 1, 1 }()
  support.assert_raises(function()
    mod.needs { 1, 1 }()
  end, "shared")
end

local image_source = [=[
  struct Pair { int a, b, c; };
  namespace ns { __global__ void scale(char c, float *x, Pair pair) { *x *= c; } }
  __global__ void store(int value, int *out) { *out = value; }
]=]

local function load_image(name, contents)
  return gpu.load(support.write_file(support.folder() .. "/" .. name, contents))
end

function tests.test_ptx_and_cubin_files_give_names_and_parameter_counts()
  local compiled = gpu.compile(image_source)
  for name, contents in pairs { ["a.ptx"] = compiled:ptx(), ["a.cubin"] = compiled:cubin() } do
    local mod = load_image(name, contents)
    lu.assertItemsEquals(mod:kernels(), { "ns::scale", "store" })
    lu.assertEquals(#mod["ns::scale"].params, 3)
    if name == "a.ptx" or support.runs_cubins() then
      local out = gpu.zeros(1, "int32")
      mod.store { 1, 1 }(-9, out)
      lu.assertEquals(out[1], -9)
    end
  end
end

function tests.test_a_truncated_compiled_file_is_refused()
  local compiled = gpu.compile(image_source)
  local cubin, ptx = compiled:cubin(), compiled:ptx()
  for _, size in ipairs { 0, 4, 63, 64, math.floor(#cubin / 2), #cubin - 1 } do
    support.assert_raises(function()
      load_image("cut.cubin", cubin:sub(1, size))
    end, "cut.cubin")
  end
  support.assert_raises(function()
    load_image("cut.ptx", ptx:sub(1, (ptx:find "ret;")))
  end, "cut.ptx")
end

return tests
