/* Conversions for the two 16-bit floats, which are passed as their bits. Converting from a double
 * rounds once, to the nearest even value, keeps subnormals, and overflows to infinity. */
#pragma once

#include <stdint.h>

uint16_t float16_from_double(double value);
uint16_t bfloat16_from_double(double value);
float float16_to_float(uint16_t bits);
float bfloat16_to_float(uint16_t bits);
