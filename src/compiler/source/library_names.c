#include "compiler/source/library_names.h"

#include "compiler/source/host_headers.h"
#include "program/names.h"

#define SHIM(file) GROUP_PRELUDE, SIGN_STD, FROM_SHIMS, "gpulua/" file, ""
#define SHIM_IF_ALONE(file) GROUP_PRELUDE, SIGN_STD, FROM_SHIMS_IF_ALONE, "gpulua/" file, ""
#define LIBCUDACXX_AS(headers, declaration) \
    GROUP_PRELUDE, SIGN_STD, FROM_LIBCUDACXX, headers, "namespace std { " declaration " }"
#define LIBCUDACXX(headers) LIBCUDACXX_AS(headers, "using ::cuda::std::@;")
#define HOST_ONLY(declaration) \
    GROUP_HOST, SIGN_STD, FROM_SHIMS, "", "namespace std { " declaration " }"
#define HOST_SIZED(words, parameters, arguments)                                                  \
    HOST_ONLY("template <class...> class @; template <" parameters "> __GPULUA_OPAQUE(@, " #words \
              ", " arguments ");")
#define ONE_ARGUMENT(words) HOST_SIZED(words, "class _Tp", "_Tp")
#define TWO_ARGUMENTS(words) HOST_SIZED(words, "class _Tp, class _Up", "_Tp, _Up")
#define THRUST(headers) GROUP_THRUST, SIGN_THRUST, FROM_SHIMS, headers, ""
#define THRUST_NUMBERS(header)                    \
    GROUP_THRUST, SIGN_THRUST, FROM_SHIMS, "",    \
        "#define __GPULUA_THRUST_HEADER <" header \
        ">\n#include <gpulua/libraries/thrust_numbers.h>"
#define WORD(group, headers) group, SIGN_WORD, FROM_SHIMS, headers, ""
#define MATHS(declaration) \
    GROUP_MATHS, SIGN_WORD, FROM_SHIMS, "gpulua/internal/maths.h", declaration
#define IN_STD_TOO "namespace std { using ::@; }"
#define ON_ERROR(group, declaration) group, SIGN_ERROR, FROM_SHIMS, "", declaration
#define ON_ERROR_INCLUDE(headers, declaration) \
    GROUP_PRELUDE, SIGN_ERROR, FROM_SHIMS, headers, declaration

static const LibraryNames rows[] = {
    { SHIM("cstddef"), "max_align_t nullptr_t ptrdiff_t size_t" },
    { SHIM("cstdint"), "int8_t int16_t int32_t int64_t int_* intmax_t intptr_t uint*" },
    { SHIM("cstdio"), "printf" },
    { SHIM("cstdlib"), "free labs llabs malloc" },
    { SHIM("cstring"), "memcpy memset" },
    { SHIM("cmath"),
      "abs acos* asin* atan* cbrt* ceil ceilf copysign* cos* erf* exp exp2* expf expm1* fabs* "
      "fdim* floor* fma* fmin* fmod* frexp* hypot* ilogb* isfinite isinf isnan "
      "ldexp* lgamma* llrint* llround* log log1* log2* logb* logf lrint* lround* modf* nan nanf "
      "nearbyint* nextafter* pow powf remainder* remquo* rint* round roundf scalb* signbit sin "
      "sinf sinh* sqrt* tan* tgamma* trunc*" },
    { SHIM("internal/classify.h"), "fpclassify isnormal" },
    { SHIM("limits"), "denorm_* float_denorm_style float_round_style numeric_limits round_*" },
    { SHIM("algorithm"), "clamp max min" },
    { SHIM("functional"),
      "bit_and bit_or bit_xor divides equal_to greater greater_equal hash less less_equal "
      "logical_and logical_or minus modulus multiplies not_equal_to plus" },
    { SHIM("type_traits"),
      "add_const add_lvalue_reference add_pointer add_rvalue_reference alignment_of bool_constant "
      "common_type conditional conjunction decay declval disjunction enable_if false_type "
      "integral_constant is_arithmetic is_array is_assignable is_base_of is_class is_const "
      "is_constructible is_convertible is_copy_constructible is_default_constructible is_empty "
      "is_enum is_floating_point is_function is_integral is_lvalue_reference is_null_pointer "
      "is_pod is_pointer is_reference is_rvalue_reference is_same is_scalar is_signed "
      "is_standard_layout is_trivial is_trivially_copyable is_union is_unsigned is_void "
      "is_volatile make_signed make_unsigned negation remove_const remove_cv remove_cvref "
      "remove_extent remove_pointer remove_reference remove_volatile true_type type_identity "
      "underlying_type void_t" },
    { SHIM_IF_ALONE("array"), "array" },
    { SHIM_IF_ALONE("iterator"), "iterator_traits random_access_iterator_tag" },
    { SHIM_IF_ALONE("utility"),
      "index_sequence integer_sequence make_index_sequence make_integer_sequence make_pair pair "
      "swap" },

    /* In CUDA 13.0 the algorithms have no public header, and 12.4 has its few in <array>. */
    { LIBCUDACXX("cuda/std/algorithm cuda/std/__algorithm_ cuda/std/array"),
      "adjacent_find all_of any_of binary_search copy copy_* count count_if equal equal_range fill "
      "fill_n find find_* for_each for_each_n generate generate_n includes is_heap* is_partitioned "
      "is_permutation is_sorted* iter_swap lexicographical_compare lower_bound make_heap "
      "max_element merge min_element minmax* mismatch move_backward next_permutation none_of "
      "partial_sort* partition* pop_heap prev_permutation push_heap remove remove_copy* remove_if "
      "replace* reverse reverse_copy rotate* sample search* set_* shift_* shuffle sort sort_heap "
      "stable_* swap_ranges transform unique unique_copy upper_bound" },
    { LIBCUDACXX("cuda/std/array"), "array to_array" },
    { LIBCUDACXX("cuda/std/atomic"), "atomic* kill_dependency memory_order*" },
    { LIBCUDACXX("cuda/std/barrier"), "barrier" },
    { LIBCUDACXX("cuda/std/bit"), "bit_cast bit_ceil bit_floor bit_width byteswap countl_* "
                                  "countr_* endian has_single_bit popcount rotl rotr" },
    { LIBCUDACXX("cuda/std/bitset"), "bitset" },
    { LIBCUDACXX("cuda/std/charconv"), "chars_format from_chars* to_chars*" },
    { LIBCUDACXX("cuda/std/cmath"), "isgreater* isless* isunordered lerp" },
    { LIBCUDACXX("cuda/std/complex gpulua/internal/complex.h"),
      "arg complex conj imag norm polar proj real" },
    { LIBCUDACXX("cuda/std/concepts"),
      "assignable_from common_with constructible_from convertible_to copy_constructible copyable "
      "default_initializable derived_from destructible equality_comparable* floating_point "
      "integral invocable movable move_constructible predicate regular* same_as semiregular "
      "signed_integral swappable* totally_ordered* unsigned_integral" },
    { LIBCUDACXX("cuda/std/cstddef"), "byte to_integer" },
    { LIBCUDACXX("cuda/std/cstdlib"), "aligned_alloc calloc div div_t ldiv* lldiv*" },
    { LIBCUDACXX("cuda/std/cstring"),
      "memchr memcmp memmove strchr strcmp strcpy strlen strncmp strncpy strrchr" },
    { LIBCUDACXX("cuda/std/expected"), "expected unexpect*" },
    { LIBCUDACXX("cuda/std/functional"),
      "bind_back bind_front bit_not cref identity invoke invoke_r logical_not mem_fn negate not_fn "
      "ref reference_wrapper" },
    { LIBCUDACXX("cuda/std/inplace_vector"), "inplace_vector" },
    { LIBCUDACXX("cuda/std/iterator"),
      "advance back_inserter begin bidirectional_iterator* cbegin cend contiguous_iterator* "
      "crbegin crend data distance empty end forward_iterator* input_iterator* iter_* "
      "iterator_traits make_move_iterator make_reverse_iterator move_iterator next "
      "output_iterator* prev random_access_iterator* rbegin rend reverse_iterator size ssize" },
    { LIBCUDACXX("cuda/std/latch"), "latch" },
    { LIBCUDACXX("cuda/std/mdspan"),
      "default_accessor dextents dims extents full_extent* layout_* mdspan strided_slice "
      "submdspan*" },
    { LIBCUDACXX("cuda/std/memory cuda/std/__memory_ cuda/std/array"),
      "addressof align assume_aligned construct_at destroy* pointer_traits to_address "
      "uninitialized_*" },
    { LIBCUDACXX("cuda/std/numeric"),
      "accumulate adjacent_difference exclusive_scan gcd inclusive_scan inner_product iota lcm "
      "midpoint partial_sum reduce transform_*" },
    /* CUDA 12.4's <optional> forgets an include that <array> has. */
    { LIBCUDACXX("cuda/std/array cuda/std/optional"), "make_optional nullopt* optional" },
    { LIBCUDACXX("cuda/std/random"), "minstd_rand* philox* *_distribution" },
    { LIBCUDACXX("cuda/std/ratio"), "centi giga kilo mega micro milli nano ratio*" },
    { LIBCUDACXX("cuda/std/semaphore"), "binary_semaphore counting_semaphore" },
    { LIBCUDACXX("cuda/std/source_location"), "source_location" },
    { LIBCUDACXX("cuda/std/span"), "as_bytes as_writable_bytes dynamic_extent span" },
    { LIBCUDACXX("cuda/std/string_view"), "basic_string_view string_view" },
    /* libcu++ declares these two in std itself, for structured bindings. */
    { LIBCUDACXX_AS("cuda/std/tuple gpulua/internal/tuple.h", ""), "tuple_element tuple_size" },
    { LIBCUDACXX("cuda/std/tuple"),
      "apply forward_as_tuple get ignore make_from_tuple make_tuple tie tuple tuple_cat" },
    { LIBCUDACXX("cuda/std/type_traits"),
      "add_cv add_volatile aligned_storage aligned_union common_reference extent has_unique_* "
      "has_virtual_destructor invoke_result is_* rank remove_all_extents result_of unwrap_ref*" },
    { LIBCUDACXX("cuda/std/utility"),
      "as_const cmp_* exchange forward_like in_place* in_range index_sequence* integer_sequence "
      "make_index_sequence make_integer_sequence make_pair move_if_noexcept pair "
      "piecewise_construct* swap to_underlying unreachable" },
    { LIBCUDACXX("cuda/std/variant"), "get_if holds_alternative monostate variant* visit" },
    { LIBCUDACXX_AS("cuda/std/chrono", "namespace @ { using namespace ::cuda::std::@; }"),
      "chrono" },
    { LIBCUDACXX_AS("cuda/std/numbers", "namespace @ = ::cuda::std::@;"), "numbers" },
    { LIBCUDACXX_AS("cuda/std/ranges", "namespace @ = ::cuda::std::@;"), "ranges views" },

    /* What libcu++ lacks can still be named in a declaration. */
    { HOST_ONLY("template <class...> class @;"),
      "allocator basic_* char_traits priority_queue queue stack valarray" },
    /* The numbers are sizes in GCC's library, counted in pointers. */
    { ONE_ARGUMENT(1), "unique_ptr" },
    { ONE_ARGUMENT(2), "shared_ptr weak_ptr" },
    { ONE_ARGUMENT(3), "list" },
    { ONE_ARGUMENT(4), "function" },
    { ONE_ARGUMENT(6), "multiset set" },
    { TWO_ARGUMENTS(6), "map multimap" },
    { ONE_ARGUMENT(7), "unordered_multiset unordered_set" },
    { TWO_ARGUMENTS(7), "unordered_map unordered_multimap" },
    { ONE_ARGUMENT(10), "deque" },
    { HOST_ONLY("typedef __host_only @;"),
      "bad_alloc condition_variable default_random_engine exception fixed flush fstream ifstream "
      "invalid_argument ios istream istringstream logic_error mt19937* mutex nothrow_t "
      "ofstream ostringstream out_of_range random_device runtime_error scientific setfill "
      "setprecision setw streamsize stringstream thread to_string" },
    { HOST_ONLY("namespace @ {}"), "chrono_literals filesystem literals string_literals" },

    { THRUST_NUMBERS("thrust/complex.h"), "complex polar" },
    { THRUST_NUMBERS("thrust/random.h"),
      "*_distribution *_engine minstd_rand* random ranlux* taus88" },
    { THRUST("gpulua/libraries/thrust_algorithms.h"),
      "device_pointer_cast device_ptr max min raw_pointer_cast swap" },
    { THRUST("thrust/iterator/constant_iterator.h"), "*constant_iterator" },
    { THRUST("thrust/iterator/counting_iterator.h"), "*counting_iterator iterator_* use_default" },
    { THRUST("thrust/iterator/discard_iterator.h"), "*discard_iterator" },
    { THRUST("thrust/iterator/permutation_iterator.h"), "*permutation_iterator" },
    { THRUST("thrust/iterator/reverse_iterator.h"), "*reverse_iterator" },
    { THRUST("thrust/iterator/transform_iterator.h"), "*transform_iterator" },
    { THRUST("thrust/iterator/zip_iterator.h"), "*zip_iterator" },
    { THRUST("thrust/functional.h"),
      "binary_function bit_* divides equal_to greater* identity less* logical_* maximum minimum "
      "minus modulus multiplies negate not_equal_to placeholders plus square unary_function" },
    { THRUST("thrust/pair.h"), "make_pair pair" },
    { THRUST("thrust/tuple.h"), "get make_tuple tie tuple*" },

    { WORD(GROUP_FLOATS, "cuda_fp16.h"), "*half* *Half*" },
    { WORD(GROUP_FLOATS, "cuda_bf16.h"), "*bfloat16* *BFloat16*" },
    { WORD(GROUP_FLOATS, "cuda_fp8.h"), "__nv_fp8*" },
    { WORD(GROUP_COMPLEX, "cuComplex.h gpulua/libraries/cufft_complex.h"),
      "cuC* cuDoubleComplex cuFloatComplex cufftCallback* cufftComplex cufftDoubleComplex "
      "make_cu*" },
    { WORD(GROUP_DRIVER, "cuda.h"),
      "CU_* CUdeviceptr CUsurfObject CUtensorMap* CUtexObject cuuint*" },
    { WORD(GROUP_TORCH, "gpulua/libraries/torch_accessors.h"), "*TensorAccessor* *PtrTraits" },
    { WORD(GROUP_TORCH, "gpulua/libraries/torch_numbers.h"),
      "acc_type gpuAtomicAdd* opmath_type OpMathType" },
    { WORD(GROUP_PRELUDE, "gpulua/cmath"), "fmaxl fminl" },
    { MATHS("__GPULUA_PROMOTE(@)"), "fdim fma nextafter remainder" },
    { MATHS("__GPULUA_REPLACE_POW(" RENAMED_MARK "@)\n#define @ " RENAMED_MARK "@"), "pow" },
    { MATHS("__GPULUA_REPLACE_PREDICATE(@, " RENAMED_MARK "@)\n#define @ " RENAMED_MARK "@"),
      "isfinite isinf isnan signbit" },
    { WORD(GROUP_PROMOTIONS, ""),
      "acos atan atan2 ceil copysign cos exp exp2 fabs floor fmax fmin fmod hypot log log10 log2 "
      "round sin sqrt tan" },
    { WORD(GROUP_FAST_INTEGERS, ""), "*int_fast16_t *int_fast32_t *INT_FAST16_M* *INT_FAST32_M*" },
    { WORD(GROUP_INT64, ""), "*int64_t *intptr_t *intmax_t *_fast64_t *_least64_t *INT64_*" },
    { WORD(GROUP_RUNTIME, ""),
      "cudaSurfaceObject_t cudaTextureObject_t surf1D* surf2D* surf3D* surfCubemap* tex1D* tex2D* "
      "tex3D* texCubemap*" },

    /* The rarer functions that C++ computes in double if an argument is an integer. */
    { ON_ERROR_INCLUDE("gpulua/internal/maths.h", "__GPULUA_PROMOTE(@) " IN_STD_TOO),
      "acosh asin asinh atanh cbrt cosh erf erfc expm1 fdim fma ilogb lgamma "
      "llrint llround log1p logb lrint lround nearbyint nextafter remainder rint sinh tanh "
      "tgamma trunc" },
    { ON_ERROR_INCLUDE("gpulua/internal/maths.h", "__GPULUA_PROMOTE_FIRST(@) " IN_STD_TOO),
      "frexp ldexp scalbln scalbn" },
    { ON_ERROR_INCLUDE("gpulua/cmath", "using std::@;"), "isfinite isinf isnan signbit" },
    { ON_ERROR(GROUP_PRELUDE, "typedef unsigned char @;"), "__uint8_t u_char u_int8_t" },
    { ON_ERROR(GROUP_PRELUDE, "typedef unsigned short @;"), "__uint16_t u_short u_int16_t" },
    { ON_ERROR(GROUP_PRELUDE, "typedef unsigned @;"), "__uint32_t u_int u_int32_t" },
    { ON_ERROR(GROUP_PRELUDE, "typedef unsigned long @;"), "u_long" },
    { ON_ERROR(GROUP_PRELUDE, "typedef unsigned __GPULUA_INT64 @;"), "__uint64_t u_int64_t" },
    { ON_ERROR(GROUP_PRELUDE, "typedef long @;"), "off_t time_t" },
    { ON_ERROR_INCLUDE("gpulua/cstddef", "using std::@;"), "max_align_t nullptr_t" },
    { ON_ERROR(GROUP_PRELUDE, "#define @(value, expected) (value)"), "__builtin_expect" },
    { ON_ERROR_INCLUDE("gpulua/type_traits",
                       "#define @(...) std::remove_reference_t<decltype(__VA_ARGS__)>"),
      "__typeof __typeof__ typeof" },
    { ON_ERROR(GROUP_PRELUDE, "#define @"), "__extension__" },
    { ON_ERROR_INCLUDE("gpulua/internal/builtins.h", ""),
      "__builtin_bswap32 __builtin_clz* __builtin_ctz* __builtin_ffs* __builtin_huge_val* "
      "__builtin_inf* __builtin_memcpy __builtin_memset __builtin_parity* __builtin_popcount* "
      "__builtin_trap" },
    { GROUP_HOST, SIGN_ERROR, FROM_SHIMS, "gpulua/internal/errno.h", "", ERRNO_MACROS },
    { ON_ERROR_INCLUDE("gpulua/internal/classify.h", ""),
      "FP_INFINITE FP_NAN FP_NORMAL FP_SUBNORMAL FP_ZERO fpclassify isnormal" },
    { ON_ERROR_INCLUDE("gpulua/cstdint", ""), "int_fast* INT_FAST* int_least* intmax_t INTMAX_* "
                                              "INT64_C uint_fast* UINT_FAST* uint_least* uintmax_t "
                                              "UINTMAX_* UINT64_C" },
    { ON_ERROR_INCLUDE("gpulua/cstdlib", ""), "RAND_MAX" },
    /* Functions of the device runtime that NVRTC declares only for a link. */
    { ON_ERROR_INCLUDE("cuda_device_runtime_api.h", ""),
      "cudaGetCurrentGraphExec cudaGetErrorName cudaGetErrorString cudaGraphSetConditional "
      "cudaGridDependencySynchronize "
      "cudaTriggerProgrammaticLaunchCompletion" },
    { ON_ERROR(GROUP_HOST, "#define @(a, b) ((a) < (b) ? (a) : (b))"), "MIN" },
    { ON_ERROR(GROUP_HOST, "#define @(a, b) ((a) > (b) ? (a) : (b))"), "MAX" },
    { ON_ERROR(GROUP_HOST, "typedef unsigned char @;"), "GLubyte Npp8u" },
    { ON_ERROR(GROUP_HOST, "typedef unsigned short @;"), "GLushort Npp16u" },
    { ON_ERROR(GROUP_HOST, "typedef short @;"), "GLshort Npp16s" },
    { ON_ERROR(GROUP_HOST, "typedef unsigned @;"), "GLenum GLuint Npp32u" },
    { ON_ERROR(GROUP_HOST, "typedef int @;"), "cufftHandle GLint GLsizei Npp32s" },
    { ON_ERROR(GROUP_HOST, "typedef float @;"), "GLfloat Npp32f" },
    { ON_ERROR(GROUP_HOST, "typedef double @;"), "GLdouble Npp64f" },
    /* A struct that a kernel takes may hold one of these for the host. */
    { ON_ERROR(GROUP_HOST, "typedef struct __gpulua_@ *@;"),
      "cublasHandle_t cublasLtHandle_t cudnnHandle_t curandGenerator_t cusolverDnHandle_t "
      "cusparseHandle_t ncclComm_t" },
    { GROUP_TORCH, SIGN_ERROR, FROM_SHIMS, "gpulua/libraries/torch_numbers.h", "", "atomicAdd" },
    { GROUP_DRIVER, SIGN_ERROR, FROM_SHIMS, "cuda.h", "", "CU*" },
    { ON_ERROR(GROUP_RUNTIME, ""), "cuda* make_cuda* surf* tex*" },
};

const LibraryNames *library_names_find(UseSign sign, Bytes name, bool uses_libcudacxx)
{
    Bytes stem = name;
    if (sign == SIGN_STD && patterns_match("*_t *_v", name))
        stem.size -= strlen("_t");
    for (const LibraryNames *row = rows; row < rows + COUNT_OF(rows); row++)
        if (row->sign == sign && !(uses_libcudacxx && row->origin == FROM_SHIMS_IF_ALONE) &&
            (patterns_match(row->names, name) ||
             (stem.size < name.size && patterns_match(row->names, stem))))
            return row;
    return NULL;
}
