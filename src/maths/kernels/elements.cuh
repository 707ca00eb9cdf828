// Element types, their conversions, and wide loads. This file includes nothing, because cuda_fp16.h
// alone would take longer to compile than all the rest.
#pragma once

#include "gpulua_maths/float8.cuh"

namespace gpulua
{

constexpr int block_threads = 256;

// 16-bit floats as they are stored. Kernels compute with them as floats, and round once to store.
struct Float16 {
    unsigned short bits;
};
struct BFloat16 {
    unsigned short bits;
};

// A stored bool. Any value but 0 is true.
struct Byte {
    unsigned char bits;
};

template <typename First, typename Second> constexpr bool is_same = false;
template <typename Both> constexpr bool is_same<Both, Both> = true;

template <typename Type, typename... Choices>
constexpr bool is_one_of = (is_same<Type, Choices> || ...);

template <typename Type>
constexpr bool is_integer =
    is_one_of<Type, bool, char, signed char, short, int, long, long long, unsigned char,
              unsigned short, unsigned, unsigned long, unsigned long long>;

template <typename Type> constexpr bool is_float = is_one_of<Type, float, double>;
template <typename Type> constexpr bool is_number = is_integer<Type> || is_float<Type>;

// complex.cuh defines Complex, and is included only where one is used.
template <typename Real> struct Complex;
template <typename Type> constexpr bool is_complex = false;
template <typename Real> constexpr bool is_complex<Complex<Real>> = true;

template <typename Type> struct PartOf {
    using Part = Type;
};
template <typename Real> struct PartOf<Complex<Real>> {
    using Part = Real;
};
// The type of a complex number's parts. A real type gives itself.
template <typename Type> using Part = typename PartOf<Type>::Part;

// As a template's parameter, `Require<condition> = 0` hides it unless the condition holds.
template <bool condition> struct Requirement {
};
template <> struct Requirement<true> {
    using Type = int;
};
template <bool condition> using Require = typename Requirement<condition>::Type;

template <bool condition, typename Yes, typename No> struct Choice {
    using Type = Yes;
};
template <typename Yes, typename No> struct Choice<false, Yes, No> {
    using Type = No;
};
template <bool condition, typename Yes, typename No>
using Choose = typename Choice<condition, Yes, No>::Type;

template <typename Integer>
constexpr Integer highest = Integer(-1) > 0 ? Integer(-1)
                                            : Integer(~0ULL >> (65 - 8 * sizeof(Integer)));
template <typename Integer> constexpr Integer lowest = Integer(-1) > 0 ? 0 : -highest<Integer> - 1;

template <typename Type> __forceinline__ Type widen(Type value)
{
    return value;
}

__forceinline__ float widen(Float16 value)
{
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
    return wide;
}

__forceinline__ float widen(BFloat16 value)
{
    return __uint_as_float(unsigned(value.bits) << 16);
}

__forceinline__ bool widen(Byte value)
{
    return value.bits != 0;
}

template <typename Stored> using Wide = decltype(widen(Stored()));

// These intrinsics saturate, but only those from a float to 32 bits make 0 of a NaN.
template <typename To, typename Real> __forceinline__ To float_to_integer(Real real)
{
    constexpr bool is_signed = lowest<To> != 0, is_single = is_same<Real, float>;
    Choose<sizeof(To) == 8, To, int> whole;
    if constexpr (sizeof(To) == 8)
        whole = is_signed ? (is_single ? __float2ll_rz(real) : __double2ll_rz(real))
                          : (is_single ? __float2ull_rz(real) : __double2ull_rz(real));
    else if constexpr (is_same<To, unsigned>)
        whole = is_single ? __float2uint_rz(real) : __double2uint_rz(real);
    else
        whole = is_single ? __float2int_rz(real) : __double2int_rz(real);
    if constexpr (sizeof(To) < 4)
        whole = min(max(whole, int(lowest<To>)), int(highest<To>));
    return (is_single && sizeof(To) < 8) || real == real ? To(whole) : To(0);
}

// Floats always saturate on their way to an integer, and NaN becomes 0. Integers wrap, as in C,
// unless `saturates` is set.
template <typename To, bool saturates = false, typename From> __forceinline__ To convert(From value)
{
    if constexpr (is_float8<To>) {
        return To::from(value);
    } else if constexpr (is_same<To, Float16>) {
        To narrow;
        if constexpr (is_same<From, double>)
            asm("cvt.rn.f16.f64 %0, %1;" : "=h"(narrow.bits) : "d"(value));
        else
            asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(float(value)));
        return narrow;
    } else if constexpr (is_same<To, BFloat16>) {
        float single = float(value);
        unsigned bits = __float_as_uint(single);
        // Round to odd first, so that rounding twice is safe.
        if constexpr (is_integer<From> && sizeof(From) == 8) { // a double would round it too
            float truncated = value < From(0) ? __ll2float_rz(value) : __ull2float_rz(value);
            bits = __float_as_uint(truncated) | (From(truncated) != value);
        } else if constexpr (!is_same<From, float>) {
            bits = __float_as_uint(__double2float_rz(double(value))) |
                   (double(single) != double(value));
        }
        return { (unsigned short)(single != single ? 0x7fff
                                                   : (bits + 0x7fff + (bits >> 16 & 1)) >> 16) };
    } else if constexpr (!is_integer<To> || is_same<To, bool> || (is_integer<From> && !saturates)) {
        return static_cast<To>(value);
    } else if constexpr (is_integer<From>) {
        if (value < From(0))
            return (long long)value < (long long)lowest<To> ? lowest<To> : To(value);
        return (unsigned long long)value > (unsigned long long)highest<To> ? highest<To>
                                                                           : To(value);
    } else {
        return float_to_integer<To>(
            static_cast<Choose<is_same<From, double>, double, float>>(value));
    }
}

// The value as it would be after being stored as a `Stored` and loaded again. The empty assembly
// keeps the compiler from simplifying across the two, which could change the bits of a NaN.
template <typename Stored, bool saturates, typename From> __forceinline__ auto round_to(From value)
{
    auto rounded = widen(convert<Stored, saturates>(value));
    if constexpr (is_same<decltype(rounded), float>)
        asm("" : "+f"(rounded));
    else if constexpr (is_same<decltype(rounded), double>)
        asm("" : "+d"(rounded));
    return rounded;
}

// Consecutive elements, aligned so that they move in as few instructions as there can be.
template <typename Element, int width>
struct alignas(width == 1                     ? alignof(Element)
               : sizeof(Element) * width < 16 ? sizeof(Element) * width
                                              : 16) Pack {
    Element items[width];
};

template <int width, typename Element>
__forceinline__ Pack<Element, width> load(const Element *array, long long index)
{
    return *reinterpret_cast<const Pack<Element, width> *>(array + index);
}

template <int width, typename Element>
__forceinline__ void store(Element *array, long long index, Pack<Element, width> pack)
{
    *reinterpret_cast<Pack<Element, width> *>(array + index) = pack;
}

__forceinline__ long long thread_number()
{
    return (long long)blockIdx.x * block_threads + threadIdx.x;
}

} // namespace gpulua
