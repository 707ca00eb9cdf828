// 8-bit floats as they are stored. Kernels compute with them as floats, and round once to store.
// The conversions are integer arithmetic, because only GPUs from sm_89 on have instructions for
// them. They give the same bits as those in base/half.c.
#pragma once

namespace gpulua
{

// The largest magnitude that a conversion gives is `limit`: e4m3 has no infinity, so it saturates.
template <int fraction_bits, unsigned limit> struct Float8 {
    unsigned char bits;

    static __forceinline__ Float8 from(float value)
    {
        constexpr unsigned bias = (1 << (6 - fraction_bits)) - 1, dropped = 23 - fraction_bits;
        constexpr unsigned least_normal = (128 - bias) << 23;
        // The last bit of this float is worth the least subnormal, so adding to it rounds to those.
        constexpr unsigned rounder = least_normal + (dropped << 23);
        unsigned single = __float_as_uint(value), magnitude = single & 0x7fffffff;
        unsigned subnormal =
            __float_as_uint(__fadd_rn(fabsf(value), __uint_as_float(rounder))) - rounder;
        unsigned half_to_even = (1 << (dropped - 1)) - 1 + (magnitude >> dropped & 1);
        unsigned normal = (magnitude - ((127 - bias) << 23) + half_to_even) >> dropped;
        unsigned rounded = magnitude < least_normal ? subnormal : min(normal, limit);
        return { (unsigned char)(value != value ? 0x7f : (single >> 24 & 0x80) | rounded) };
    }

    // Rounds to odd first, so that rounding twice is safe.
    static __forceinline__ Float8 from(double value)
    {
        float single = __double2float_rz(value);
        return from(__uint_as_float(__float_as_uint(single) | (double(single) != value)));
    }

    // An integer that a float would round is far out of range anyway.
    template <typename Other> static __forceinline__ Float8 from(Other value)
    {
        return from(float(value));
    }
};

using Float8E4M3 = Float8<3, 0x7e>;
using Float8E5M2 = Float8<2, 0x7c>;

template <typename Type> constexpr bool is_float8 = false;
template <int fraction_bits, unsigned limit>
constexpr bool is_float8<Float8<fraction_bits, limit>> = true;

// An e5m2 is the upper byte of a 16-bit float.
__forceinline__ float widen(Float8E5M2 value)
{
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"((unsigned short)(value.bits << 8)));
    return wide;
}

// Shifted into a 16-bit float, whose bias is larger by 8, the bits stand for the value / 2^8.
__forceinline__ float widen(Float8E4M3 value)
{
    unsigned magnitude = value.bits & 0x7f;
    unsigned short half = magnitude == 0x7f ? 0x7fff : (value.bits & 0x80) << 8 | magnitude << 7;
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(half));
    return __fmul_rn(wide, 0x1p8F);
}

} // namespace gpulua
