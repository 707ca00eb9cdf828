/* The two 16-bit floats. Narrowing rounds once, to nearest even, and keeps subnormals. */
#ifndef GPULUA_BASE_HALF_H
#define GPULUA_BASE_HALF_H

#include <stdint.h>

uint16_t float16_from_double(double value);
uint16_t bfloat16_from_double(double value);
float float16_to_float(uint16_t bits);
float bfloat16_to_float(uint16_t bits);

#endif
