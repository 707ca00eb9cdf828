// The order of a sort. An element's key is an unsigned number of the element's width, and elements
// are sorted by rising key. Equal elements, such as 0 and -0, have equal keys, and every NaN has
// the highest. Kernels move the elements themselves, so that their bits do not change.
//
// GPULUA_ELEMENT      the elements' type
// GPULUA_DESCENDING   1 if the largest comes first
#pragma once

#include "gpulua_maths/algorithms/warp.cuh"
#include "gpulua_maths/complex.cuh"

namespace gpulua
{

using Element = GPULUA_ELEMENT;
constexpr bool descending = GPULUA_DESCENDING;

template <typename Type>
using BitsOf = Choose<sizeof(Type) == 1, unsigned char,
                      Choose<sizeof(Type) == 2, unsigned short,
                             Choose<sizeof(Type) == 4, unsigned, unsigned long long>>>;

template <typename Number> __forceinline__ BitsOf<Number> key_of(Number number)
{
    using Bits = BitsOf<Number>;
    constexpr Bits sign = Bits(1) << (8 * sizeof(Bits) - 1);
    Bits bits = bit_cast<Bits>(number);
    if constexpr (is_same<Number, Byte>) {
        return widen(number) != descending;
    } else if constexpr (is_integer<Number>) {
        return bits ^ (lowest<Number> ? sign : 0) ^ (descending ? highest<Bits> : 0);
    } else {
        // The key is `sign` plus or minus the magnitude.
        bits ^= descending ? sign : 0;
        Bits key = bits & sign ? -bits : bits + sign;
        return widen(number) != widen(number) ? highest<Bits> : key;
    }
}

// The key of a complex number is a pair.
template <typename Half> struct KeyPair {
    Half major, minor;

    __forceinline__ bool operator==(KeyPair other) const
    {
        return major == other.major && minor == other.minor;
    }

    __forceinline__ bool operator<(KeyPair other) const
    {
        return major == other.major ? minor < other.minor : major < other.major;
    }

    // Right only in its lowest byte, for a shift by whole bytes.
    __forceinline__ Half operator>>(int shift) const
    {
        constexpr int half_bits = 8 * sizeof(Half);
        return (shift < half_bits ? minor : major) >> shift % half_bits;
    }
};

// NumPy's order: by the real part and then the imaginary one. Numbers with a NaN come last, first
// those in which only the imaginary part is one.
template <typename Real> __forceinline__ KeyPair<BitsOf<Real>> key_of(Complex<Real> z)
{
    if (z.re == z.re && z.im != z.im)
        return { highest<BitsOf<Real>> - 1, key_of(z.re) };
    return { key_of(z.re), key_of(z.im) };
}

using Key = decltype(key_of(Element()));

// An element that no other comes after, with which to fill up a tile.
template <typename Number = Element> __forceinline__ Number last_element()
{
    if constexpr (is_same<Number, Byte>)
        return { !descending };
    else if constexpr (is_integer<Number>)
        return descending ? lowest<Number> : highest<Number>;
    else if constexpr (sizeof(Number) <= sizeof(long long))
        return bit_cast<Number>(highest<BitsOf<Number>>); // a NaN
    else
        return { last_element<double>(), last_element<double>() };
}

} // namespace gpulua
