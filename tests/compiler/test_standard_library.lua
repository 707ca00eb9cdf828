-- Device code can use the standard library and Thrust's value types, and pays only for what it uses.

local gpu = require "gpulua"
local headers = require "compiler.headers"
local support = require "support"
local lu = support.luaunit
local assert_values, includes = headers.assert_values, headers.includes

local tests = {}

function tests.test_libcudacxx_is_reached_through_std()
  local before = includes "tuple complex functional optional bit span atomic array utility"
    .. [=[
    using namespace std;
    using Complex = std::complex<double>;
    __device__ int count = 3;
    __device__ int pick(std::true_type) { return 1; }
    __device__ int pick(std::false_type) { return 2; }
    __device__ int unpack() { auto [a, b] = std::make_tuple(4, 5); return 10 * a + b; }
    __device__ int last() { int three[] = { 1, 2, 3 }; return std::span<int>(three).back(); }
    __device__ std::atomic<int> sum(5);
    __device__ int add() { sum += 2; return sum.load(); }
    __device__ int swapped() { Complex a(1), b(2); swap(a, b); return a.real(); }]=]
  assert_values(before, {
    ["unpack()"] = 45,
    ["last()"] = 3,
    ["add()"] = 7,
    ["swapped()"] = 2,
    ["std::get<1>(std::array<int, 2> { 8, 9 })"] = 9,
    ["std::tuple_size_v<std::tuple<int, int>>"] = 2,
    ["std::tuple<int, int>(std::make_pair(1, 2)) < std::make_tuple(1, 3)"] = 1,
    ["std::abs(Complex(3, 4)) + abs(Complex(6, 8))"] = 15,
    ["std::imag(std::conj(Complex(1, 2) * Complex(3, 4)))"] = -10,
    ["sqrt(16.0f) + std::sqrt(9) + sizeof(std::sqrt(1.0f))"] = 11,
    ["std::optional<int>().value_or(6)"] = 6,
    ["std::popcount(0xf1u)"] = 5,
    ["std::invoke(std::plus<>(), 1, 2.5)"] = 3.5,
    ["pick(std::is_trivially_copy_assignable<float2>()) + pick(std::is_same<int, char>())"] = 3,
    ["count"] = 3,
    ["sizeof(std::uint_fast32_t) + sizeof(int_fast16_t) + (UINT_FAST32_MAX >> 63)"] = 17,
  })
end

function tests.test_common_names_come_from_the_shims_alone()
  local before = includes "tuple complex atomic optional chrono thrust/complex.h torch/all.h"
    .. [=[
    using namespace std::chrono;
    // std::tuple
    #if defined(_LIBCUDACXX_BEGIN_NAMESPACE_STD) || defined(_CCCL_HOST) || defined(__CUDA_FP16_H__)
    #error an unused header was read
    #endif]=]
  assert_values(before, {
    ["std::multiplies<int>()(3, 4)"] = 12,
    ["std::max({ 1, 5, 2 }) + std::min(2, 7, std::greater<int>())"] = 12,
    ["std::numeric_limits<short>::max()"] = 32767,
    ["std::numeric_limits<const unsigned>::digits + std::numeric_limits<int2>::is_specialized"] = 32,
    ["std::fpclassify(1e-40f) == FP_SUBNORMAL"] = 1,
  })
end

function tests.test_what_nvcc_gives_needs_no_include()
  assert_values("using namespace std;\n__device__ int f() { register int x = 2; return x; }", {
    ["f()"] = 2,
    ["std::floor(2.5f) + std::min(1, 2)"] = 3,
    ["numeric_limits<unsigned char>::max()"] = 255,
    ["std::cosh(0) + fma(2.0f, 3.0f, 1.0) + isnan(1)"] = 8,
    ["(u_int32_t)-1"] = 2 ^ 32 - 1,
  })
end

function tests.test_a_member_that_a_shim_lacks_comes_from_libcudacxx()
  assert_values("#include <utility>", { ["std::pair<int, int>(1, 2) < std::make_pair(1, 3)"] = 1 })
end

function tests.test_a_sources_own_std_is_kept()
  local own = [=[
    namespace std {
    template <class T> struct optional { T held; };
    template <class T> T min(T a, T b) { return a + b; }
    }]=]
  assert_values(own, { ["std::optional<int> { 4 }.held + std::min(1, 2)"] = 7 })
end

function tests.test_a_name_that_libcudacxx_lacks_is_reported_where_it_is_used()
  local source = "#include <type_traits>\n__global__ void k(int *p) { *p = std::is_nice_v<int>; }"
  support.assert_raises(function()
    gpu.compile(source, { name = "nice.cu" })
  end, 'nice.cu(2): error: namespace "std" has no member "is_nice_v"')
end

function tests.test_thrusts_complex_numbers_and_random_engines()
  assert_values(includes "thrust/complex.h thrust/random.h thrust/extrema.h", {
    ["(thrust::complex<float>(4, 3) * thrust::complex<float>(4, 3)).imag()"] = 24,
    ["thrust::abs(thrust::complex<double>(3, 4))"] = 5,
    -- The first value of Park and Miller's generator is its multiplier.
    ["thrust::minstd_rand()()"] = 48271,
    ["thrust::max(2, 3) + sizeof(thrust::device_ptr<char>)"] = 11,
  })
end

function tests.test_designated_initialisers_and_anonymous_structs_are_as_under_nvcc()
  assert_values("struct Point { int x, y; }; union Either { char c; struct { int a, b; }; };", {
    ["Point { .x = 1, .y = 2 }.y"] = 2,
    ["sizeof(Either)"] = 8,
  })
end

function tests.test_conditions_see_nvcc_unless_the_file_knows_nvrtc()
  local test = "#if defined(__NVCC__) && __linux__\n#define NVCC 1\n#else\n#define NVCC 0\n#endif"
  assert_values(test, { NVCC = 1 })
  assert_values(test .. "\n#ifdef __CUDACC_RTC__\n#endif", { NVCC = 0 })
  lu.assertEquals(gpu.compile("#ifdef __NVCC__\n__global__ void k() {}\n#endif"):kernels(), { "k" })
end

-- The expected values in the tests below are nvcc's, on x86-64 Linux.
function tests.test_conditions_see_the_machine_as_under_nvcc()
  local before = [=[
    #include <sys/param.h>
    #define IS_BIG (BYTE_ORDER == BIG_ENDIAN || __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
    #if IS_BIG || __SIZEOF_POINTER__ != 8 || __WORDSIZE != 64 || LONG_BIT != 8 * __CHAR_BIT__
    #error another machine
    #endif
    #if !defined(M_PIf) || !defined(MAXFLOAT) || !defined(MAX) || !defined(NBBY) || __GNUC__ < 5
    #error a fallback
    #endif]=]
  assert_values(before, { ["PATH_MAX"] = 4096, ["2 * MAX(1, 3)"] = 6 })
  assert_values("enum { BIG_ENDIAN = 3, EOF };", { EOF = 4 })
end

function tests.test_the_rarer_names_of_gcc_and_glibc()
  local before = includes "cstdint cerrno cmath cufftXt.h" .. 'extern "C"__device__ void f() {}'
  assert_values(before, {
    ["uint_fast32_t(1234567891) * 48271 % 2147483647"] = 1234567891 * 48271 % 2147483647,
    ["sizeof(int_fast16_t) + sizeof(std::uint_fast8_t)"] = 9,
    ["EOF + EINVAL + sizeof(max_align_t)"] = 53,
    ["__builtin_popcount(7) + __builtin_clz(1) + __builtin_ctzl(1ul << 40)"] = 74,
    ["__builtin_bswap32(0x01020304)"] = 0x04030201,
    ["sizeof(std::isnan(1.0f)) + sizeof(std::isfinite(1.0)) + std::signbit(-1)"] = 3,
    ['sizeof(cufftCallbackStoreC) + sizeof("%"PRIu32)'] = 11,
  })
end

function tests.test_attributes_after_a_struct_apply_to_it()
  local before = [=[
    #ifdef __GNUC__
    #define ALIGN(n) __attribute__((aligned(n)))
    #else
    #define ALIGN(n)
    #endif
    struct ALIGN(16) A { float x, y, z; };
    typedef struct { int x; } __align__(16) B;
    struct C { char c; struct { char c; int i; }__attribute__((packed)) in; } __align__(4);]=]
  assert_values(before, { ["sizeof(A)"] = 16, ["sizeof(B)"] = 16, ["sizeof(C)"] = 8 })
  local by_macro = [=[
    #define PACKED __attribute__((packed))
    struct D { char c; int i; } PACKED;
    __global__ void k(int *out) { *out = sizeof(D); }]=]
  support.assert_raises(function()
    gpu.compile(by_macro)
  end, "attribute does not apply")
end

function tests.test_the_hosts_containers_have_their_sizes_as_members()
  local before = includes "map memory vector thrust/device_vector.h"
    .. [=[
    struct Owners { std::shared_ptr<float> shared; std::unique_ptr<int[]> unique; };
    struct Containers { std::vector<int> list; std::map<int, std::string> map; };]=]
  assert_values(before, {
    ["sizeof(Owners)"] = 24,
    ["sizeof(Containers)"] = 72,
    ["sizeof(std::vector<bool>)"] = 40,
    ["sizeof(thrust::device_vector<int>)"] = 32,
  })
  local kernel = gpu.kernel(before .. [=[
    struct Buffer { char c; std::vector<int> list; std::string name; int *data; };
    __global__ void k(Buffer b) { *b.data = sizeof b; }]=])
  local out = gpu.zeros(1, "int32")
  kernel { 1, 1 } { c = 0, list = {}, name = {}, data = out }
  lu.assertEquals(out[1], 72)
end

return tests
