-- Sources with host code load as they are, and their kernels compute what they would under nvcc.

local gpu = require "gpulua"
local support = require "support"
local lu = support.luaunit

local tests = {}

local MAIN = "\nint main() { cudaDeviceSynchronize(); }\n"

-- Runs the kernel k, which takes the arguments given and then writes one double.
local function result_of(source, options, ...)
  local mod, out = gpu.compile(source, options), gpu.zeros(1, "float64")
  local arguments = { ... }
  arguments[#arguments + 1] = out
  mod.k { 1, 1 }(support.environment.table.unpack(arguments))
  return out[1], mod
end

local function assert_refused(source, ...)
  return support.assert_raises(function()
    gpu.compile(source)
  end, ...)
end

function tests.test_the_log_names_what_was_left_out_and_nothing_warns()
  local warnings = {}
  local mod
  support.with_warn(function(text)
    warnings[#warnings + 1] = text
  end, function()
    mod = gpu.compile [=[
      #include <iostream>
      #include <cublas_v2.h>
      #ifdef _WIN32
      #include <windows.h>
      #endif
      using namespace std;
      const int count = 1'000;
      static FILE *journal;
      __global__ void add(float *x) { *x += 1; }
      static void launch(float *x) { add<<<1, 1>>>(x); }
      int main(int argc, char **argv) {
        vector<float> host(count); // }
        cout << "}" << '}' << R"x(")})x" << endl;
      }
      __global__ void after() {}]=]
  end)
  lu.assertEquals(mod:kernels(), { "add", "after" })
  support.assert_contains(mod:log(), "count, journal, launch, main", "cublas_v2.h")
  lu.assertNotStrContains(mod:log(), "windows.h")
  lu.assertEquals(warnings, {})
end

function tests.test_code_after_a_host_function_is_kept_whatever_that_contains()
  local headers =
    { ["loops.h"] = "#define REPEAT(n) for (int i = 0; i < n; i++) {\n#define DONE }" }
  local source, kernels = "", {}
  for i, main in ipairs {
    "int main() {\n#if A\n if (a) {\n#elif B\n if (b) {\n#else\n {\n#endif\n } }",
    "int main() { {\n#ifdef A\n a(); }\n#else\n b(); }\n#endif\n c(); }",
    "int main() {\n#if 0\n while (it's) { {\n#endif\n }",
    "int main() {\n#if 2 < 1 || (1 << 3) % 5 != 3\n {\n#endif\n }",
    "int main() {\n#ifdef A\n {\n#endif\n a();\n#if defined(A)\n }\n#endif\n }",
    "#define C\nint main() {\n#ifndef C\n#else\n {\n#endif\n a(); } }",
    "#ifdef A\nint main(int argc, char **argv) {\n#else\nint main() {\n#endif\n a(); }",
    "int main() { a();\n#ifdef A\n return 1; }\n#else\n return 0; }\n#endif",
    "#define END }\n#define END_BOTH END END\nint main() { { { a(); END_BOTH END",
    '#include "loops.h"\nint main() { REPEAT(3) a(); } for (;;) { DONE }',
    '#define NAME(x) #x\n#define OR "|"\nint main() { puts(NAME({)); puts(OR"(" "{"); }',
    "int main() {\n#pragma omp parallel for\n for (;;) a();\n#pragma unroll\n for (;;) { }\n }",
    "int main();\nint main() { /* { */ // {\\\n {\n }",
    'extern "C" int main() { a(); }',
    "__host__ int main() { a(); }",
    "static auto main() -> int { a(); }",
    "int main() try { try { } catch (A) { } } catch (const B &b) { { } }\ncatch (...) { }",
    "#if !defined(__CUDACC_RTC__)\nint main() { OPENED_ELSEWHERE( }\n#endif",
    'int main() { const char *names[] = {\n#include "names.txt"\n}; }',
    "#define CALL(x) x\nint main() { CALL(a(\n#if 1\n1\n#else\n2\n#endif\n)); }",
  } do
    kernels[i] = ("k%02d"):format(i)
    source = ("%s%s\n__global__ void %s() {}\n"):format(source, main, kernels[i])
  end
  lu.assertEquals(gpu.compile(source, { headers = headers }):kernels(), kernels)
end

function tests.test_operators_overloads_and_specialisations_survive()
  local value = result_of([=[
    #include <iostream>
    #include <vector>
    struct Fixed { int raw; operator int() const { return raw; } };
    Fixed operator+(Fixed a, Fixed b) { return { a.raw + b.raw + 1 }; }
    std::ostream &operator<<(std::ostream &out, Fixed f) { return out << f.raw; }
    __device__ int pick(double) { return 0; }
    int pick(float) { return 10; }
    int pick(const std::vector<float> &all) { return all.size(); }
    template <class T> struct Weight { static constexpr int value = 0; };
    template <> struct Weight<Fixed> { static constexpr int value = 100; };
    template <> struct Weight<std::string> { static constexpr int value = 1; };
    template <> struct Weight<other::Half> { static constexpr int value = 2; };
    template <class T> int scale() { return 0; }
    template <> int scale<short>() { return 1000; }
    struct Probed { void save() { fclose(stdout); } };
    template <class T> constexpr int saves(decltype(&T::save)) { return 10000; }
    template <class T> constexpr int saves(...) { return 0; }
    template <class T> struct Box { T held; };
    Box(int) -> Box<char>;
    const int million = 0;
    namespace inner {
      inline namespace v1 { const int million = 1000000; }
      int main() { return million; }
    }
    __global__ void k(double *out) {
      Box box { 1 };
      *out = int(Fixed { 1 } + Fixed { 2 }) + pick(1.f) + Weight<Fixed>::value + scale<short>() +
             saves<Probed>(nullptr) + 100000 * sizeof box * box.held + inner::main();
    }]=] .. MAIN)
  lu.assertEquals(value, 1111114)
end

function tests.test_a_macro_may_make_a_kernel_together_with_its_launcher()
  local value, mod = result_of [=[
    #define DEVICE __device__ inline
    #define DEFINE(name, op, ...)                                       \
      DEVICE double name##_of(double x) { x op 2; return x; }           \
      __global__ void name##_kernel(double *x) { *x = name##_of(*x); }  \
      void name(double *x, ##__VA_ARGS__) { puts(#name); name##_kernel<<<1, 1>>>(x); }
    DEFINE(twice, *=)
    DEFINE(less,
           -=, cudaStream_t stream)
    __global__ void k(double *out) { *out = less_of(twice_of(5)) + 100 * __LINE__; }]=]
  lu.assertEquals(mod:kernels(), { "twice_kernel", "less_kernel", "k" })
  lu.assertEquals(value, 8 + 100 * (debug.getinfo(1, "l").currentline - 2))
end

function tests.test_a_class_keeps_its_layout_without_its_host_members()
  local value, mod = result_of([=[
    #include <string>
    struct Buffer {
      double *data; char tag;
      Buffer(const std::string &path) : data(nullptr), tag { 1 } { load(path); }
      ~Buffer() { cudaFree(data); }
      __host__ void load(const std::string &path);
      void clear() { undeclared(data); }
      __device__ void fill() { clear(1); }
      __device__ void clear(int) { *data = 0; }
      static FILE *journal;
    };
    void Buffer::load(const std::string &path) { puts(path.c_str()); }
    struct Padded { double a; char b; Padded(std::string) {} };
    struct InPadding : Padded { char c; };
    struct Printable { virtual void print(FILE *) {} virtual void dump() { exit(1); } char c; };
    struct OnlyForLua { short a, b; };
    __global__ void k(double *out) {
      *out = sizeof(Buffer) + 100 * sizeof(InPadding) + 10000 * sizeof(Printable);
    }]=])
  lu.assertEquals(value, 161616) -- as g++ lays them out
  lu.assertEquals(mod:type("OnlyForLua").size, 4)
end

function tests.test_host_code_that_shares_a_name_with_device_code_is_left_out()
  local source = [=[
    struct Timer { unknown_clock started; };
    library::Handle size = library::open();
    int step(Unknown *state) { return 0; }
    int step(long) { return undeclared; }
    __device__ int step(int x) { return x + 1; }
    int twice(int x) { return 2 * x; }
    __device__ int apply(int (*f)(int), int x) { return f(x); }
    __global__ void k(double *out) { int Timer = 1, size = 2; *out = apply(twice, step(Timer + size)); }]=]
  lu.assertEquals((result_of(source .. MAIN)), 8)
end

function tests.test_device_code_may_use_the_words_of_host_code()
  local source = [=[
    __device__ int size(double, double) { return 0; }
    __host__ __device__ int size(int cin, int cout) { return cout << cin; }
    struct Base { __device__ int time() { return 0; } };
    struct Clock : Base { int time() { return 10; } int later() { return time(); } };
    __global__ void k(double *out) { *out = size(1, 2) + Clock().later(); }]=]
  lu.assertEquals((result_of(source .. MAIN)), 14)
end

function tests.test_a_template_is_instantiated_for_a_type_that_no_kernel_names()
  local mod = gpu.compile([=[
    struct Wide { char bytes[24]; };
    template <class T> __global__ void size_of(int *out) { *out = sizeof(T); }]=] .. MAIN)
  local out = gpu.zeros(1, "int32")
  mod["size_of<Wide>"] { 1, 1 }(out)
  lu.assertEquals(out[1], 24)
end

function tests.test_host_code_in_a_header_is_left_out_and_a_reload_follows_it()
  local folder = support.folder()
  local header =
    "#pragma once\r\ninline void check(int e) { if (e) exit(e); }\r\nconst int N = %d;\r\n"
  support.write_file(folder .. "/común.h", "\239\187\191" .. header:format(3))
  local path = support.write_file(
    folder .. "/a b.cu",
    '#include "común.h"\n#include "común.h"\n__global__ void k(int *out) { *out = N; }'
  )
  local mod, out = gpu.load(path), gpu.zeros(1, "int32")
  support.write_file(folder .. "/común.h", header:format(40))
  lu.assertTrue(mod:reload())
  mod.k { 1, 1 }(out)
  lu.assertEquals(out[1], 40)
end

function tests.test_host_code_may_depend_on_a_macro_of_the_toolkit()
  local source =
    "#include <cuda_fp16.h>\n#ifdef __CUDA_FP16_H__\nvoid quit() { exit(1); }\n#endif\n"
  lu.assertEquals((result_of(source .. "__global__ void k(double *out) { *out = 7; }")), 7)
end

function tests.test_a_reload_in_the_background_may_take_several_attempts()
  local source = "int step(Unknown *);\n__device__ int step(int x) { return x + %d; }\n"
    .. "template <class T> __global__ void k(T *out) { *out = step(1); }"
    .. MAIN
  local path = support.write_file(support.folder() .. "/k.cu", source:format(1))
  local mod, out = gpu.load(path, { options = { "--use_fast_math" } }), gpu.zeros(1, "int32")
  local k = mod["k<int>"]
  support.write_file(path, source:format(20))
  local is_reloaded, problem
  repeat
    is_reloaded, problem = mod:reload { wait = false }
  until is_reloaded ~= false
  lu.assertTrue(is_reloaded, problem)
  k { 1, 1 }(out)
  lu.assertEquals(out[1], 21)
end

function tests.test_a_host_template_may_be_instantiated_under_a_name_that_a_kernel_calls()
  local source = [=[
    __device__ double run(double x) { return x; }
    __global__ void k(double *out) { *out = run(7.0); }
    template <class T> void run(T *out, int blocks) { k<<<blocks, 1>>>(out); }
    template void run<double>(double *, int);]=]
  lu.assertEquals((result_of(source, { options = { "-G" } })), 7)
end

function tests.test_the_hosts_version_of_a_maths_function_does_not_replace_cudas()
  local source = [=[
    inline float rsqrtf(float x) { return -1; }
    inline float fminf(const float a, const float b) { return -1; }
    int pow(int base, int exponent) { return 100; }
    const float once = 4.f, unused = 1;
    static const float twice = 2 * once;
    const float eighth = 1.0 / twice;
    __global__ void k(double *out) { *out = rsqrtf(4.f) + fminf(2.f, 3.f) + pow(1, 2) + eighth; }]=]
  lu.assertAlmostEquals((result_of(source .. MAIN)), 102.625, 1e-5)
end

function tests.test_a_kernel_cannot_read_a_variable_that_the_host_may_change()
  local source = "float gain = 2;\n__global__ void k(double *out) { *out = gain; }\n"
  assert_refused(source .. "int main() { gain = 3; }", "gain is a variable of the host's")
end

function tests.test_a_linked_source_keeps_the_functions_that_others_may_call()
  local library = gpu.compile("int seven() { return 7; }" .. MAIN, { options = { "-rdc=true" } })
  local source = "int seven();\n__global__ void k(double *out) { *out = seven(); }"
  lu.assertEquals((result_of(source .. MAIN, { link = { library } })), 7)
end

function tests.test_an_error_in_device_code_is_reported_as_itself()
  local uses = "\n__global__ void k(float *x) { *x = f(*x); }"
  for source, cause in pairs {
    ["__device__ float f(float x) { return mispelt; }"] = '"mispelt" is undefined',
    ["float f(float x) { return mispelt; }\n__device__ double f(double);"] = '"mispelt" is undefined',
    ["float f(float x) { void *p; cudaMallocHost(&p, 1); return x; }"] = "cudaMallocHost",
    ["auto g(float x) { return mispelt; }\n__device__ float f(float x) { return g(x); }"] = '"mispelt"',
    ["__host__ float f(float x) { return x; }"] = "__host__",
    ["struct S { flaot x; };\n__device__ float f(float) { return S().x; }"] = '"flaot"',
    ["__device__ float f(float);\n__globl__ void g() { threadIdx.x; }"] = "__globl__",
    ["template <class T> struct V { T x; };\ntemplate <> struct V<float> { flaot x; };\n" .. "__device__ float f(float) { return V<float>().x; }"] = '"flaot"',
    ["static_assert(sizeof(int) == 3);\n__device__ float f(float x) { return x; }"] = "static assertion",
    ["__device__ float f(float x) { return x;"] = "expected",
  } do
    assert_refused(source .. uses .. MAIN, cause)
  end
end

function tests.test_a_mistake_in_a_source_with_no_host_code_is_not_passed_over()
  assert_refused("float unused(float x) { return y; }\n__global__ void k() {}", '"y" is undefined')
  local overloads = "float f(flaot x);\ndouble f(double x) { return x; }\n"
  assert_refused("#include <cmath>\n" .. overloads .. "__global__ void k() { f(1.f); }", '"flaot"')
end

function tests.test_a_missing_library_header_is_left_out_with_the_host_code_that_uses_it()
  local value, mod = result_of [=[
    #include <absent/image.h>
    #ifndef REPEATS
    #define REPEATS 3
    #endif
    #ifdef _WIN32
    #define FAR __far
    #endif
    __global__ void k(double *out) { *out = 7; }
    absent::Image load() {
    #ifdef VERBOSE
      report(REPEATS);
    #endif
    }]=]
  lu.assertEquals(value, 7)
  support.assert_contains(mod:log(), "absent/image.h")
end

function tests.test_a_missing_header_that_device_code_may_need_is_named()
  local kernel = "\n__global__ void k(float *x) { *x = N; }"
  for _, source in ipairs {
    "#include <absent.h>" .. kernel,
    '#include "absent.h"\n#define N 1' .. kernel,
    "#include <absent.cuh>\n#define N 1" .. kernel,
    "#include <absent.h>\n#ifndef N\n#define N 1\n#endif" .. kernel,
    "#include <absent.h>\n#if FAST\n#define M 1\n#else\n#define M 2\n#endif\n#define N M" .. kernel,
    "#include <absent.h>\n#ifdef WIDE\n#define float double\n#endif\n#define N 1" .. kernel,
    "#include <absent.h>\n#ifndef WIDE\nconst int N = 1;\n#endif" .. kernel,
    "#include <absent.h>\n__global__ void k(float *x) {\n#ifdef TWICE\n*x *= 2;\n#endif\n}",
    "#include <absent.h>\n#ifdef MORE\n__global__ void more() {}\n#endif\n#define N 1" .. kernel,
  } do
    assert_refused(source .. MAIN, "absent.")
  end
  assert_refused("#include <absent.h>\n__global__ void k() {}", "absent.h")
  assert_refused(
    "#include <cudnn.h>\n#if CUDNN_MAJOR > 8\n#define N 1\n#else\n#define N 2\n#endif" .. kernel,
    "cudnn.h",
    "CUDNN_MAJOR"
  )
end

return tests
