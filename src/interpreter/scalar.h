/* The types and functions with which operations.h and the handlers compute one lane's value.
 * Most have no branches, so that the compiler can vectorise the loops over lanes. */
#pragma once

#include "interpreter/kernel.h"

#include <math.h>

typedef uint32_t U32;
typedef int32_t S32;
typedef uint64_t U64;
typedef int64_t S64;
typedef unsigned __int128 U128;
typedef __int128 S128;
typedef float F32;
typedef double F64;
typedef bool NO;
typedef struct {
    U32 lo, hi;
} W;

/* The NaN that a GPU gives for any float or half. Doubles keep their payloads, as on the host. */
#define CANONICAL_NAN 0x7fffffffU

#define REINTERPRET(name, To, From)         \
    static inline To name(From value)       \
    {                                       \
        To same;                            \
        memcpy(&same, &value, sizeof same); \
        return same;                        \
    }
REINTERPRET(bits_of_f32, U32, F32)
REINTERPRET(bits_of_f64, U64, F64)
REINTERPRET(f32_of_bits, F32, U32)
REINTERPRET(f64_of_bits, F64, U64)

static inline W words(U32 lo, U32 hi)
{
    return (W){ lo, hi };
}

static inline W add_words(W a, W b)
{
    return words(a.lo + b.lo, a.hi + b.hi + (a.lo + b.lo < a.lo));
}

static inline U32 all(bool condition)
{
    return -(U32)condition;
}

static inline U32 choose(U32 where_set, U32 where_clear, U32 mask)
{
    return (where_set & mask) | (where_clear & ~mask);
}

static inline U32 canonical_bits(F32 value)
{
    return isnan(value) ? CANONICAL_NAN : bits_of_f32(value);
}

static inline U32 insert_field(U32 into, U32 value, U32 field)
{
    U32 first_bit = FIELD_OUTSIDE(field) - FIELD_ABOVE(field);
    return choose(value << first_bit, into, UINT32_MAX >> FIELD_OUTSIDE(field) << first_bit);
}

static inline U32 less_words(W a, W b, bool high_is_less)
{
    return all(high_is_less) | (all(a.hi == b.hi) & all(a.lo < b.lo));
}

/* Processors have vector division for doubles but not for integers, and a double holds any 32-bit
 * integer exactly. As on a GPU, division by zero gives all ones. */
static inline U32 divide_u32(U32 a, U32 b)
{
    U32 quotient = (U32)(S32)((F64)a / (F64)MAX(b, 2));
    return choose(a, quotient, all(b == 1)) | all(b == 0);
}

static inline U32 divide_s32(S32 a, S32 b)
{
    U32 quotient = (U32)(S32)((F64)a / (F64)(S32)choose(1, (U32)b, all((U32)b + 1 < 2)));
    return choose(-(U32)a, quotient, all(b == -1)) | all(b == 0);
}

/* -0 is less than +0. If one operand is NaN, minimum and maximum return the other. */
#define EXTREMA(F, f)                                                 \
    static inline F lesser_##F(F a, F b)                              \
    {                                                                 \
        F either_sign = f##_of_bits(bits_of_##f(a) | bits_of_##f(b)); \
        return a == b ? either_sign : b < a ? b : a;                  \
    }                                                                 \
    static inline F greater_##F(F a, F b)                             \
    {                                                                 \
        F both_signs = f##_of_bits(bits_of_##f(a) & bits_of_##f(b));  \
        return a == b ? both_signs : b > a ? b : a;                   \
    }                                                                 \
    static inline F minimum_##F(F a, F b)                             \
    {                                                                 \
        return isnan(a) ? b : lesser_##F(a, b);                       \
    }                                                                 \
    static inline F maximum_##F(F a, F b)                             \
    {                                                                 \
        return isnan(a) ? b : greater_##F(a, b);                      \
    }
EXTREMA(F32, f32)
EXTREMA(F64, f64)

static inline U32 flush_f32(U32 bits)
{
    return bits & 0x7f800000 ? bits : bits & 0x80000000;
}

static inline W flush_f64(W a)
{
    U32 is_normal = all(a.hi & 0x7ff00000);
    return words(a.lo & is_normal, a.hi & (is_normal | 0x80000000));
}

static inline F32 widen_f16(U32 half)
{
    U32 size = half & 0x7fff;
    U32 normal = (size << 13) + ((size >= 0x7c00 ? 255U - 31 : 127U - 15) << 23);
    U32 subnormal = bits_of_f32((F32)(S32)size * 0x1p-24F);
    return f32_of_bits(choose(subnormal, normal, all(size < 0x400)) | (half & 0x8000) << 16);
}

/* All ones if the mode rounds every inexact value with the sign of `bits` away from zero. */
static inline U32 rounds_outward(U32 bits, U32 rounding)
{
    return all(rounding == (bits >> 31 ? ROUND_DOWN : ROUND_UP));
}

/* Shifts a magnitude right by `dropped` bits, with rounding. `bits` gives the sign. */
static inline U32 round_off(U32 magnitude, U32 dropped, U32 bits, U32 rounding)
{
    U32 half = 1U << (dropped - 1);
    U32 increment = (all(rounding == ROUND_NEAREST) & (half - 1 + (magnitude >> dropped & 1))) |
                    (all(rounding == ROUND_NEAREST_AWAY) & half) |
                    (rounds_outward(bits, rounding) & (2 * half - 1));
    return (magnitude + increment) >> dropped;
}

/* Rounds a float to bf16 or tf32, which are floats with fewer bits of significand. */
static inline U32 shorten_f32(U32 bits, U32 dropped, U32 rounding)
{
    U32 magnitude = bits & 0x7fffffff;
    U32 rounded = (bits & 0x80000000) | round_off(magnitude, dropped, bits, rounding) << dropped;
    return magnitude > 0x7f800000 ? CANONICAL_NAN >> dropped << dropped : rounded;
}

static inline U32 narrow_to_f16(U32 bits, U32 rounding)
{
    enum { SMALLEST_NORMAL = 127 - 14, INFINITE = 0x7c00 };
    U32 magnitude = bits & 0x7fffffff, exponent = magnitude >> 23;
    U32 significand = (magnitude & 0x7fffff) | (all(exponent) & 1U << 23);
    U32 shortfall = SMALLEST_NORMAL - MIN(exponent, SMALLEST_NORMAL);
    /* The hidden bit, and any carry out of the rounding, add to the exponent. */
    U32 rounded = ((exponent + shortfall - SMALLEST_NORMAL) << 10) +
                  round_off(significand, 13 + MIN(shortfall, 13), bits, rounding);
    U32 may_overflow =
        all(rounding == ROUND_NEAREST) | rounds_outward(bits, rounding) | all(exponent == 255);
    U32 largest = INFINITE - 1 - may_overflow;
    return magnitude > 0x7f800000 ? CANONICAL_NAN >> 16
                                  : (bits >> 16 & 0x8000) | MIN(rounded, largest);
}

/* Rounds `value + error` to a float whose last bit is set unless it is exact. Such a float can be
 * rounded again, to a half, with the result of rounding once. */
static inline F32 narrow_to_odd(F64 value, F64 error)
{
    F32 nearest = (F32)value;
    F64 excess = nearest == value ? error : value - nearest;
    if (!isfinite(value) || excess == 0)
        return nearest;
    bool overshot = (excess < 0) != (signbit(nearest) != 0);
    return f32_of_bits((bits_of_f32(nearest) - overshot) | 1);
}

/* The product is exact, and Knuth's two-sum finds what the addition lost. */
static inline F32 fma_to_odd(F64 a, F64 b, F64 c)
{
    F64 product = a * b, sum = product + c, from_c = sum - product;
    return narrow_to_odd(sum, (product - (sum - from_c)) + (c - from_c));
}

static inline S32 f32_to_s32(F32 a)
{
    F32 bounded = a > -0x1p31F ? a : -0x1p31F;
    bounded = bounded < 0x1p31F ? bounded : 0;
    return (S32)(choose(INT32_MAX, (U32)(S32)bounded, all(a >= 0x1p31F)) & ~all(isnan(a)));
}

static inline U32 f32_to_u32(F32 a)
{
    F32 bounded = a > 0 ? a : 0;
    bounded = bounded < 0x1p32F ? bounded : 0;
    U32 is_large = all(bounded >= 0x1p31F);
    F32 rest = bounded - f32_of_bits(is_large & bits_of_f32(0x1p31F));
    return (U32)(S32)rest | (is_large & 0x80000000) | all(a >= 0x1p32F);
}

/* As on a GPU, these three make just the top bit of a NaN. */
static inline S32 f64_to_s32(F64 a)
{
    F64 bounded = a > -0x1p31 ? a : -0x1p31;
    return (S32)(bounded < INT32_MAX ? bounded : INT32_MAX);
}

static inline S64 f64_to_s64(F64 a)
{
    F64 bounded = a > -0x1p63 ? a : -0x1p63;
    S64 whole = (S64)(bounded < 0x1p63 ? bounded : 0);
    return a >= 0x1p63 ? INT64_MAX : whole;
}

static inline U64 f64_to_u64(F64 a)
{
    return isnan(a) ? 1ULL << 63 : a >= 0x1p64 ? UINT64_MAX : a > 0 ? (U64)a : 0;
}

/* Is within one unit in the last place, where PTX allows two. The library's exp2f would not be
 * vectorised. This takes the Taylor series of 2 to the fraction of `a`, and scales that by two
 * powers of 2, since one could not reach the subnormal results. */
static inline F32 approximate_exp2(F32 a)
{
    const F32 rounder = 0x1.8p23F; /* adding it leaves the nearest integer in the low bits */
    a = a < -152 ? -152 : a;
    a = a > 129 ? 129 : a;
    F32 rounded = a + rounder, fraction = a - (rounded - rounder), sum = 1.52527338e-5F;
    sum = fmaf(sum, fraction, 1.54035304e-4F);
    sum = fmaf(sum, fraction, 1.33335581e-3F);
    sum = fmaf(sum, fraction, 9.61812911e-3F);
    sum = fmaf(sum, fraction, 5.55041087e-2F);
    sum = fmaf(sum, fraction, 2.40226507e-1F);
    sum = fmaf(sum, fraction, 6.93147181e-1F);
    U32 exponents = bits_of_f32(rounded) - bits_of_f32(rounder) + 2 * 127, first = exponents / 2;
    return fmaf(sum, fraction, 1) * f32_of_bits(first << 23) *
           f32_of_bits((exponents - first) << 23);
}

static inline U32 nth_one(U32 mask, U32 base, S32 offset)
{
    if (offset == 0)
        return base < 32 && mask >> base & 1 ? base : UINT32_MAX;
    S32 step = offset > 0 ? 1 : -1;
    for (U32 bit = base; bit < 32; bit += (U32)step)
        if (mask >> bit & 1 && (offset -= step) == 0)
            return bit;
    return UINT32_MAX;
}

static inline U32 reverse_bits(U32 a)
{
    a = choose(a >> 1, a << 1, 0x55555555);
    a = choose(a >> 2, a << 2, 0x33333333);
    return __builtin_bswap32(choose(a >> 4, a << 4, 0x0f0f0f0f));
}

/* PTX's prmt. A selector's top bit replaces the byte with copies of its sign bit. */
static inline U32 permute_bytes(U32 a, U32 b, U32 selectors)
{
    U32 result = 0;
#pragma GCC unroll 4
    for (unsigned i = 0; i < 4; i++, selectors >>= 4) {
        U32 byte = choose(b, a, all(selectors & 4)) >> 8 * (selectors & 3);
        result |= (choose(all(byte & 0x80), byte, all(selectors & 8)) & 0xff) << 8 * i;
    }
    return result;
}

static inline U64 field_unsigned(U64 a, U32 first_bit, U32 width)
{
    a = first_bit < 64 ? a >> first_bit : 0;
    return width < 64 ? a & ((1ULL << width) - 1) : a;
}

static inline S64 field_signed(S64 a, U32 first_bit, U32 width)
{
    U32 outside = 64 - MIN(width, 64);
    return width ? (S64)((U64)(a >> MIN(first_bit, 63)) << outside) >> outside : 0;
}

static inline U32 add_halves(PtxType type, U32 a, U32 b)
{
    if (type == PTX_F16 || type == PTX_F16X2)
        return narrow_to_f16(bits_of_f32(widen_f16(a) + widen_f16(b)), ROUND_NEAREST);
    F32 sum = f32_of_bits(a << 16) + f32_of_bits(b << 16);
    return shorten_f32(bits_of_f32(sum), 16, ROUND_NEAREST) >> 16;
}

static inline U64 add_as(PtxType type, U64 a, U64 b)
{
    switch (type) {
    case PTX_F16:
    case PTX_BF16:
        return add_halves(type, (U32)a, (U32)b);
    case PTX_F16X2:
    case PTX_BF16X2:
        return add_halves(type, (U32)a, (U32)b) | add_halves(type, (U32)a >> 16, (U32)b >> 16)
                                                      << 16;
    case PTX_F32:
        return canonical_bits(f32_of_bits((U32)a) + f32_of_bits((U32)b));
    case PTX_F64:
        return bits_of_f64(f64_of_bits(a) + f64_of_bits(b));
    default:
        return a + b;
    }
}

static inline bool is_less_as(PtxType type, U64 a, U64 b)
{
    return type == PTX_S32 ? (S32)a < (S32)b : type == PTX_S64 ? (S64)a < (S64)b : a < b;
}

/* Returns the value that an atomic or a reduction makes of the old value and the new one. */
static inline U64 combine(Combiner combiner, PtxType type, U64 old, U64 value)
{
    switch (combiner) {
    case COMBINE_ADD:
        return add_as(type, old, value);
    case COMBINE_MIN:
        return is_less_as(type, value, old) ? value : old;
    case COMBINE_MAX:
        return is_less_as(type, old, value) ? value : old;
    case COMBINE_AND:
        return old & value;
    case COMBINE_OR:
        return old | value;
    case COMBINE_XOR:
        return old ^ value;
    case COMBINE_INCREMENT:
        return old >= value ? 0 : old + 1;
    case COMBINE_DECREMENT:
        return old == 0 || old > value ? value : old - 1;
    default:
        return value;
    }
}
