#include "base/half.h"

#include <math.h>
#include <string.h>

/* Gives a float of `width` bits, whose magnitude's bits are at most `limit`. It works on the
 * double's bits, because converting to float first would round twice. */
static uint16_t narrow(double value, int width, int fraction_bits, uint64_t limit)
{
    int bias = (1 << (width - fraction_bits - 2)) - 1;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (isnan(value))
        return (uint16_t)((1U << (width - 1)) - 1);
    uint64_t sign = bits >> 63 << (width - 1);
    int exponent = (int)(bits >> 52 & 0x7ff) - 1023 + bias;
    int dropped = 52 - fraction_bits + (exponent < 1 ? 1 - exponent : 0);
    if (dropped > 54)
        return (uint16_t)sign;

    uint64_t significand = (bits & ((1ULL << 52) - 1)) | 1ULL << 52;
    uint64_t odd = significand >> dropped & 1;
    uint64_t rounded = (significand + (1ULL << (dropped - 1)) - 1 + odd) >> dropped;
    /* The hidden bit, and any carry out of the rounding, add to the exponent field. */
    uint64_t magnitude = rounded + ((uint64_t)(exponent < 1 ? 0 : exponent - 1) << fraction_bits);
    return (uint16_t)(sign | (magnitude < limit ? magnitude : limit));
}

uint16_t float16_from_double(double value)
{
    return narrow(value, 16, 10, 0x7c00);
}

uint16_t bfloat16_from_double(double value)
{
    return narrow(value, 16, 7, 0x7f80);
}

uint8_t e5m2_from_double(double value)
{
    return (uint8_t)narrow(value, 8, 2, 0x7c);
}

uint8_t e4m3_from_double(double value)
{
    return (uint8_t)narrow(value, 8, 3, 0x7e);
}

static float float_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

float float16_to_float(uint16_t bits)
{
    uint32_t exponent = bits >> 10 & 31, fraction = bits & 0x3ffU;
    uint32_t widened = exponent == 31 ? 255 : exponent + 127 - 15;
    float magnitude =
        exponent ? float_from_bits(widened << 23 | fraction << 13) : (float)fraction * 0x1p-24F;
    return bits & 0x8000 ? -magnitude : magnitude;
}

float bfloat16_to_float(uint16_t bits)
{
    return float_from_bits((uint32_t)bits << 16);
}

float e5m2_to_float(uint8_t bits)
{
    return float16_to_float((uint16_t)(bits << 8));
}

/* Shifted into a float16, whose bias is larger by 8, the bits stand for the value / 2^8. */
float e4m3_to_float(uint8_t bits)
{
    if ((bits & 0x7f) == 0x7f)
        return NAN;
    return 0x1p8F * float16_to_float((uint16_t)((bits & 0x80) << 8 | (bits & 0x7f) << 7));
}
