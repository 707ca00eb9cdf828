-- CUDA source that is typed or pasted into the REPL without quotes.

local support = require "support"
local lu, contains = support.luaunit, support.assert_contains

local T = {}

local PRELUDE = [[
  _PROMPT, _PROMPT2, out = "", "", gpu.zeros(1, "int")
  function show(kernel) kernel { 1, 1 } (out) print("=" .. out[1]) end]]

-- Gives what each show() printed, the messages, and the whole output.
local function repl(input, folder)
  local result = support.gpulua(
    { "-e", PRELUDE, "-i" },
    { input = input, folder = folder, env = { GPULUA_ISOLATE = false } }
  )
  lu.assertEquals(result.code, 0, result.err)
  local values = {}
  for value in result.out:gmatch "=(%-?%d+)\n" do
    values[#values + 1] = tonumber(value)
  end
  return values, result.err, result.out
end

local function assert_shows(input, expected)
  local values, err = repl(input)
  lu.assertEquals({ values, err }, { expected, "" })
end

-- Each is a first definition, an expression that uses it, and a second definition.
for name, case in pairs {
  macro = { "#define N \\\n 1", "N", "#undef N\n#define N 2" },
  macro_that_needs_a_later_one = { "#define N 1", "N", "#define M 2\n#define N M" },
  macro_behind_another = { "#define B A\n#define A 1", "B", "constexpr int C = 2;\n#define A C" },
  guarded_macro = { "#ifndef N\n#define N 1\n#endif", "N", "#define N 2" },
  tested_macro = { "// nothing yet", "\n#ifdef TWO\n2\n#else\n1\n#endif\n", "#define TWO" },
  constant = { "const int a = 0, n = 1;", "n", "constexpr int n = 2;" },
  device_function = {
    "__device__ int f(int a) { return 1; }",
    "f(0)",
    "inline __device__\nint f(const int b)\n{ return 2; }",
  },
  function_with_a_later_helper = {
    "int f() { return 1; }",
    "f()",
    "int g() { return 2; }\nint f() { return g(); }",
  },
  overload = {
    "int f(int) { return 1; }\nint f(float x) { return 0; }",
    "f(0) + f(0.f)",
    "int f(float y) { return 1; }",
  },
  recursion = {
    "int f(int);\nint g(int n) { return n ? f(0) : 0; }\nint f(int n) { return n ? g(n) : 1; }",
    "f(1)",
    "int f(int n) { return n ? g(n) : 2; }",
  },
  template = {
    "template <typename T = int>\nT f() { return 1; }",
    "f()",
    "template <class T = int> T f() { return 2; }",
  },
  struct = {
    "struct __align__(1) S {\n char a;\n};",
    "sizeof(S)",
    "typedef struct { char a, b; } S;",
  },
  typedef = { "typedef char T;", "sizeof(T)", "using T = short;" },
  enum = { "enum { A, B };", "B", "enum { A, C, B };" },
  operator = {
    "struct V {};\n__device__ int operator==(V, V) { return 1; }",
    "V() == V()",
    "const int two = 2;\n__device__ int operator==(V a, V b) { return two; }",
  },
  namespace = {
    "namespace a { namespace b {\nconst int m = 0;\nconst int n = 1;\n} }",
    "a::b::n + a::b::m",
    "namespace a::b { const int n = 2 + m; }",
  },
  initializer = { "__constant__ int w[] = { 1 };", "w[0]", "__constant__ int w[] = { 2 };" },
  include = {
    "int f() { return 1; }",
    "f()",
    "#include <limits>\nint f() { return std::numeric_limits<int>::radix; }",
  },
  function_behind_a_pasted_name = {
    "#define CALL(a, b) a##b()\nint f1() { return 1; }",
    "CALL(f, 1)",
    "int f1() { return 2; }",
  },
  function_that_a_range_for_calls = {
    "struct R { int a[2]; };\nint *begin(R &r) { return r.a; }\nint *end(R &r) { return r.a + 1; }",
    "[] { R r{}; int n = 0; for (int i : r) n += 1 + i; return n; }()",
    "int *end(R &r) { return r.a + 2; }",
  },
  overload_that_a_template_finds = {
    "struct S {};\ntemplate <class T> int g(T) { return 1; }\ntemplate <class T> int f(T t) { return g(t); }",
    "f(S())",
    "int g(S) { return 2; }",
  },
  function_behind_a_pointer = {
    "int f() { return 1; }\n__device__ int (*p)() = f;",
    "p()",
    "int g() { return 2; }\n__device__ int (*p)() = g;",
  },
  brackets_in_text = {
    '/* {\n */ int f() { return sizeof(R"x(}\n)x") - 2; } // {',
    "f()",
    "int f() { return '}' - '{'; }",
  },
} do
  T["test_redefining_" .. name] = function()
    local input =
      "%s\n__global__ void k(int *out) { *out = %s; }\nkept = k\nshow(kept)\n%s\nshow(kept)"
    assert_shows(input:format(table.unpack(case)), { 1, 2 })
  end
end

function T.test_a_redefinition_within_a_paste_replaces_what_is_not_yet_used()
  assert_shows(
    [[
int f(int a) { return 1; }
struct S { char a; };
int f(const int b) { return 2; }
struct S { char a[10]; };
x = 1
__global__ void k(int *o) { *o = f(0) + sizeof(S); }
show(k)]],
    { 12 }
  )
end

function T.test_every_way_to_write_a_kernel()
  assert_shows(
    [[
extern "C" __global__ void __launch_bounds__(32) a(int *o) { *o = 1; };
#ifdef __cplusplus
extern "C" {
#endif
__global__
void b(int *o) { *o = 2; }
#ifdef __cplusplus
}
#endif
namespace ns { __global__ void c(int *o) { *o = 3; } }
template <class T, int N> __global__ void d(T *o) { *o = N; }
#define KERNEL(name, n) __global__ void name(int *o) { *o = n; }
KERNEL(e, 5)
show(a) show(b) show(c) show(d["int, 4"]) show(e)
launcher = a { 1, 1 }
__global__ void a(int *o, int n) { *o = n; }
launcher(out, 6) print("=" .. out[1])]],
    { 1, 2, 3, 4, 5, 6 }
  )
end

function T.test_variables_are_arrays_that_keep_their_contents()
  assert_shows(
    [[
#define N 2
__device__ int total = 1, w[N];
total[1], w[2], view = 10, 5, w
__global__ void k(int *o) { *o = total + w[1]; }
show(k)
__device__ int total = 1, w[N];
view[2] = 6 show(k)
#define N 3
print("=" .. #w)]],
    { 15, 16, 3 }
  )
end

-- Each compile of a kernel with an unused variable adds a warning to the module's log.
function T.test_a_definition_compiles_only_what_it_affects()
  local values = repl [[
function compiled() local _, n = a.module:log():gsub('variable "unused"', "") print("=" .. n) end
#define N 1
struct P { int x; };
int f() { return N; }
__global__ void a(int *o) { int unused; *o = f(); }
__global__ void b(int *o) { int unused; *o = sizeof(P); }
compiled()
__global__ void c(int *o) { int unused; *o = f() + 10; }
compiled()
#define N 2
compiled()
struct P { int x, y; };
compiled()
__device__ int f(float) { return 0; }
compiled() show(a) show(b) show(c) print("=" .. #a.module:kernels()) compiled() show(c)]]
  lu.assertEquals(values, { 2, 1, 2, 1, 0, 2, 8, 12, 3, 3, 12 })
end

function T.test_kernels_from_separate_entries_share_their_state()
  assert_shows(
    [[
__device__ int total;
__constant__ int step = 1;
int next() { static struct { int n; } calls; return ++calls.n; }
__global__ void add(int *o) { *o = total += step; }
show(add)
__global__ void twice(int *o) { *o = total += 2 * step; }
step[1] = 10 show(twice) show(add)
__device__ int total = 0;
show(add)
__device__ short total = 5;
show(add) show(twice)
__global__ void first(int *o) { *o = next(); }
x = 1
__global__ void second(int *o) { *o = next(); }
show(first) show(second)
__global__ void other(int *o) { *o = 0; }
show(first) print("=" .. #first.module:ptx() * 0) show(second) show(add)]],
    { 1, 21, 31, 10, 15, 35, 1, 2, 3, 0, 4, 45 }
  )
end

function T.test_a_template_is_deduced_and_follows_its_helpers()
  assert_shows(
    [[
int f() { return 1; }
__global__ void plain(int *o) { *o = 0; }
x = 1
template <class T, int N = 10> __global__ void k(T *o) { *o = N + f(); }
kept, named = k, k["int, 20"] show(kept) show(named)
print("=" .. #k.module:templates())
int f() { return 2; }
show(kept) show(named)
template <class T, int N = 30> __global__ void k(T *o) { *o = N + f(); }
show(kept)
__global__ void k(int *o) { *o = 4; }
show(kept)]],
    { 11, 21, 1, 12, 22, 32, 4 }
  )
end

-- Each item is a macro, a constant, a struct, a function or a kernel, whose value is a number plus the
-- values of some earlier items. A model of that predicts what the kernels give after each definition.
function T.test_random_definitions_keep_every_kernel_up_to_date()
  local FORMS = {
    { "#define %s (%s)", "%s" },
    { "constexpr int %s = %s;", "%s" },
    { "struct %s { static const int value = %s; };", "%s::value" },
    { "constexpr int %s() { return %s; }", "%s()" },
    { "template <class T> constexpr T %s() { return %s; }", "%s<int>()" },
  }
  local KERNELS = {
    "__global__ void %s(int *o) { *o = %s; }",
    "template <class T> __global__ void %s(T *o) { *o = %s; }",
  }
  local ITEMS, steps = 12, tonumber(os.getenv "GPULUA_REPL_STEPS" or 24)
  local items, lines, expected = {}, {}, {}
  local function value_of(item)
    local value = item.number
    for _, used in ipairs(item.uses) do
      value = value + value_of(items[used])
    end
    return value
  end
  math.randomseed(steps)
  for step = 1, steps do
    local id = step <= ITEMS and step or math.random(ITEMS)
    local item, terms = { number = step, uses = {} }, { step }
    for _ = 1, id > 1 and 2 or 0 do
      local used = math.random(math.min(id - 1, ITEMS - 4))
      table.insert(item.uses, used)
      table.insert(terms, FORMS[used % #FORMS + 1][2]:format("item" .. used))
    end
    items[id] = item
    local form = id > ITEMS - 4 and KERNELS[id == ITEMS and 2 or 1] or FORMS[id % #FORMS + 1][1]
    table.insert(lines, form:format("item" .. id, table.concat(terms, " + ")))
    for kernel = ITEMS - 3, #items do
      table.insert(lines, ("show(item%d)"):format(kernel))
      table.insert(expected, value_of(items[kernel]))
    end
  end
  assert_shows(table.concat(lines, "\n"), expected)
end

local FILE = [[
#include <torch/extension.h>
#define N 1
#pragma pack(push, 1)
struct A { char c; int i; };
#pragma pack(pop)
__device__ int f(int *) { return 100; }
__device__ int f(const int *) { return 200; }
__global__ void first(int *o) { *o = N + sizeof(A) * 10 + f(o); }
#undef N
#define N 2
#pragma pack(push, 1)
struct B { char c; short s; };
#pragma pack(pop)
FILE *journal;
uint repeat = 100;
size_t round_up(size_t n)
{
#ifdef PADDED
  if (n) {
#else
  if (n % 2) {
#endif
    fprintf(journal, "rounded"); n++;
  }
  return n;
}

__global__ void second(int *o) { *o = N + sizeof(B) * 10 + f((const int *)o); }
torch::Tensor run(torch::Tensor x) { first<<<1, 1>>>(x.data_ptr<int>()); return x; }
cudaError_t
finish() { return cudaDeviceSynchronize(); }
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("run", &run); }
]]

function T.test_a_whole_file_means_what_it_does_as_a_file()
  local path = support.write_file(support.folder() .. "/whole.cu", FILE)
  for _, entry in ipairs { FILE, ":load " .. path .. "\n" } do
    local once = entry .. "show(first) show(second)\n"
    local later = "__global__ void third(int *o) { *o = N; }\nshow(third)\n"
    assert_shows(once .. later .. once, { 151, 232, 2, 151, 232 })
  end
end

function T.test_lua_that_looks_like_cuda()
  assert_shows(
    'template, include, float = 1, { 1, 2 }, 3\nprint("=" .. #include)\n"=" .. (template < 2 and float * 2)\nfloat * 2\n#include',
    { 2, 6 }
  )
end

function T.test_a_failed_definition_changes_nothing_and_its_line_is_named()
  local values, err = repl [[
int f() { return 1; }
__global__ void k(int *o) {
  *o = f();
}
int f() {
  return oops;
}
__global__ void good(int *o) { *o = 2; }
show(k) show(good)
void f() {}
__global__ void extra() {} }
show(k) print("=" .. (extra and 1 or 0))]]
  lu.assertEquals(values, { 1, 2, 1, 0 })
  contains(err, '<f>(2): error: identifier "oops"', "<k>(2): error")
end

function T.test_an_unfinished_definition_does_not_swallow_later_entries()
  local values, err = repl [[
__global__ void open(int *o) { if (o) {
}
__global__ void k(int *o) { *o = 1; }
show(k)
struct NoSemicolon { int a; }
show(k)
__device__ int w[1];
#ifdef UNCLOSED
local twice = w * 2
print("=" .. twice[1])
/* never closed]]
  lu.assertEquals(values, { 1, 1, 0 })
  lu.assertStrMatches(
    err,
    ".*'}' was expected.*';' was expected.*#endif was expected.*'%*/' was expected.*"
  )
end

function T.test_a_warning_is_shown_once()
  local _, err =
    repl "const int later = 1;\n__global__ void k() { int unused; }\nx = 1\n#define N 1"
  lu.assertEquals({ select(2, err:gsub("warning", "")), err:match '"%a+"' }, { 1, '"unused"' })
end

function T.test_a_fault_appears_on_its_line_and_loses_nothing()
  local values, err, out = repl [[
__global__ void k(int *o) { o[1LL << 36] = 1; }
out[1] = 7
k { 1, 1 } (out)
io.stderr:write "next line\n" print("=" .. out[1])
__global__ void k(int *o) { printf("from the kernel\n"); *o += 1; }
k { 1, 1 } (out)
show(k)]]
  lu.assertEquals(values, { 7, 9 })
  lu.assertStrMatches(err, ".*'k'.*next line\n")
  contains(out, "from the kernel\nfrom the kernel\n=9")
end

function T.test_cuda_names_that_are_also_lua_names()
  local values, err =
    repl "local global = 1\n__device__ int table[2];\n__global__ void global(int *o) { *o = 3; }\nshow(global)\n{ 1 }"
  lu.assertEquals(
    { values, err },
    { { 3 }, "'table' now hides the global that gpulua started with\n" }
  )
end

function T.test_a_megabyte_of_definitions()
  local lines = {}
  for i = 1, 20000 do
    lines[i] = ("#define A_CONSTANT_WITH_QUITE_A_LONG_NAME_%d %d"):format(i, i)
  end
  lines[#lines + 1] = "__global__ void k(int *o) {" .. ("\n  ; // a comment }"):rep(20000)
  assert_shows(
    table.concat(lines, "\n") .. "\n*o = A_CONSTANT_WITH_QUITE_A_LONG_NAME_777; }\nshow(k)",
    { 777 }
  )
end

-- The REPL's modules are private to the command, so the test takes them from a function's upvalues.
local function upvalue(fn, wanted)
  for i = 1, debug.getinfo(fn, "u").nups do
    local name, value = debug.getupvalue(fn, i)
    if name == wanted then
      return value
    end
  end
end

function T.test_the_splitter_takes_any_text()
  local cuda = upvalue(require "gpulua.cuda", "cuda")
  local split, program = upvalue(cuda.define_text, "split"), upvalue(cuda.define, "program")
  local words = { "\n", "\n", "\n#", " ", "\0", "\255", 'R"(', ')"' }
  for word in
    ([[{ } { } ( ) ( ) [ ] < > ; ; ; , = * :: : " ' \ // /* */ a b if endif define undef template struct
    enum class typedef using namespace extern operator __global__ __device__ __align__ 1]]):gmatch "%S+"
  do
    words[#words + 1] = word
  end
  math.randomseed(1)
  local units = {}
  for round = 1, 20000 do
    local text = {}
    for i = 1, math.random(20) do
      text[i] = words[math.random(#words)]
    end
    text = table.concat(text, " ")
    local additions = split.text(text)
    for _, part in ipairs(program.parts(additions)) do
      lu.assertNotNil(text:find(part.text, 1, true), text)
    end
    units = program.merge(round % 20 == 0 and {} or units, additions)
    lu.assertIsString(program.source(units))
  end
end

return T
