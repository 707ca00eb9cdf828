/* Conversions for the 16-bit and 8-bit floats, which are passed as their bits. Converting from a
 * double rounds once, to the nearest even value, keeps subnormals, and overflows to infinity. */
#pragma once

#include <stdint.h>

uint16_t float16_from_double(double value);
uint16_t bfloat16_from_double(double value);
float float16_to_float(uint16_t bits);
float bfloat16_to_float(uint16_t bits);

uint8_t e5m2_from_double(double value);
float e5m2_to_float(uint8_t bits);

/* e4m3 has no infinity. Anything larger than its largest value, 448, becomes that, as in CUDA. */
#define E4M3_ROUNDS_TO_LARGEST 464 /* the last value that gets there by rounding alone */
uint8_t e4m3_from_double(double value);
float e4m3_to_float(uint8_t bits);
