/* Reads and writes one scalar in host memory, as an int64_t or a double. The memory need not be
 * aligned. Nothing here fails: an integer that is too large wraps, and a float is rounded. */
#pragma once

#include "base/half.h"
#include "types/type.h"

#include <math.h>
#include <string.h>

#define LOAD_AS(ctype, bytes) (*(ctype *)memcpy(&(ctype){ 0 }, bytes, sizeof(ctype)))
#define STORE_AS(ctype, bytes, value) memcpy(bytes, &(ctype){ (ctype)(value) }, sizeof(ctype))

/* Extends the low `count` bits to 64, with their sign if the type is signed. */
static inline int64_t integer_extend(const Type *type, uint64_t bits, unsigned count)
{
    uint64_t high = bits << (64 - count);
    return type_is_signed(type) ? (int64_t)high >> (64 - count) : (int64_t)(high >> (64 - count));
}

/* These two take an integer, a bool or a pointer. A uint64 keeps its bits in the int64_t. */
static inline int64_t integer_load(const Type *type, const void *bytes)
{
    uint64_t bits = type->size == 4   ? LOAD_AS(uint32_t, bytes)
                    : type->size == 8 ? LOAD_AS(uint64_t, bytes)
                    : type->size == 2 ? LOAD_AS(uint16_t, bytes)
                                      : LOAD_AS(uint8_t, bytes);
    return type->kind == TYPE_BOOL ? bits != 0
                                   : integer_extend(type, bits, (unsigned)type->size * 8);
}

static inline void integer_store(const Type *type, void *bytes, uint64_t bits)
{
    if (type->size == 4)
        STORE_AS(uint32_t, bytes, bits);
    else if (type->size == 8)
        STORE_AS(uint64_t, bytes, bits);
    else if (type->size == 2)
        STORE_AS(uint16_t, bytes, bits);
    else
        STORE_AS(uint8_t, bytes, bits);
}

/* The type must be a float for these two. The compiler drops the cases of the other dtypes. */
static inline double float_load(const Type *type, const void *bytes)
{
    switch (type->kind) {
#define AS_CASE(id, name, category, stored, widen, ...) \
    case TYPE_##id:                                     \
        if ((category) == SCALAR_FLOAT)                 \
            return widen(LOAD_AS(stored, bytes));       \
        break;
        SCALAR_TYPES(AS_CASE)
#undef AS_CASE
    default:
        break;
    }
    __builtin_unreachable();
}

static inline void float_store(const Type *type, void *bytes, double value)
{
    switch (type->kind) {
#define AS_CASE(id, name, category, stored, widen, narrow, ...) \
    case TYPE_##id:                                             \
        if ((category) != SCALAR_FLOAT)                         \
            break;                                              \
        STORE_AS(stored, bytes, narrow(value));                 \
        return;
        SCALAR_TYPES(AS_CASE)
#undef AS_CASE
    default:
        break;
    }
    __builtin_unreachable();
}

/* Whether a finite value was too large for the float that float_store made of it. */
static inline bool float_overflowed(const Type *type, const void *stored, double value)
{
    if (type->kind == TYPE_FLOAT8_E4M3) /* it has no infinity */
        return fabs(value) > E4M3_ROUNDS_TO_LARGEST;
    return isinf(float_load(type, stored)) && !isinf(value);
}

/* For a bit field, `bytes` points to the byte at the field's offset, and the field touches
 * bit_field_size() bytes from there. */
static inline size_t bit_field_size(const Field *field)
{
    return (field->bit_offset + field->bit_count + 7) / 8;
}

static inline int64_t bit_field_load(const Field *field, const unsigned char *bytes)
{
    uint64_t bits = 0;
    for (unsigned i = 0, at = field->bit_offset; i < field->bit_count; i++, at++)
        bits |= (uint64_t)(bytes[at / 8] >> at % 8 & 1) << i;
    return integer_extend(field->type, bits, field->bit_count);
}

static inline void bit_field_store(const Field *field, unsigned char *bytes, uint64_t bits)
{
    for (unsigned i = 0, at = field->bit_offset; i < field->bit_count; i++, at++)
        bytes[at / 8] =
            (unsigned char)((bytes[at / 8] & ~(1U << at % 8)) | (bits >> i & 1) << at % 8);
}
