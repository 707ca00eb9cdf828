/* Converts Lua values to the bytes of a C type. Kernel arguments, array elements, struct fields and
 * module variables all go through here, so they accept and refuse the same values.
 *
 * Encoding reads tables without metamethods, allocates nothing from Lua and never raises. No
 * finaliser can therefore run meanwhile, and a caller may hold C resources. On failure a function
 * returns false and fills in the Error, and may leave extra values on the Lua stack. */
#pragma once

#include "bindings/support/arguments.h"
#include "program/rewrite.h"

#define WIDE_BIT_FIELD_MESSAGE "the bit field '%s' is wider than 64 bits, which Lua cannot hold"

typedef struct Encoder {
    lua_State *L;
    const State *state;
    Error *err;
    unsigned char *bytes; /* the output, which the caller has zeroed; offsets count from here */
    PointerRefList *refs; /* receives each array that is stored as a pointer */
    Device *device; /* the device that those arrays must be on; if NULL, the first one sets it */

    bool for_launch;       /* refuse a negative size_t, and a float that would become infinite */
    bool dtype_is_default; /* no dtype was named, so refuse an integer that would be rounded */
    const FunctionNumbers *functions; /* if set, a function pointer must be one of these */
    /* Copies a table that is passed for a const pointer to the device. NULL refuses such tables. */
    bool (*upload)(struct Encoder *encoder, int index, const Type *element, uint64_t *address);

    int depth;     /* of nested values */
    bool has_path; /* whether the error starts with a place inside the value, such as "[2].x" */
} Encoder;

/* `offset` is where the value or the field itself starts. */
bool encode_value(Encoder *encoder, int index, const Type *type, size_t offset);
bool encode_field(Encoder *encoder, int index, const Field *field, size_t offset);
/* Encodes nested lists, which must have exactly these extents. */
bool encode_nested(Encoder *encoder, int index, const Type *dtype, int rank, const int64_t *extents,
                   size_t offset);

/* Finds the shape of nested lists by following their first items. The innermost lists do not count
 * if they spell one element, as { x, y } does a float2. */
bool infer_shape(lua_State *L, const State *state, int index, const Type *dtype, Shape *out,
                 Error *err);

/* The rest are in encode_pointer.c, and only encode.c calls them. */
bool encode_pointer(Encoder *encoder, int index, const Type *type, size_t offset);
bool encode_mdspan(Encoder *encoder, int index, const Type *type, size_t offset);
bool encode_tensor_map(Encoder *encoder, int index, const Type *type, size_t offset);
/* Records that the bytes at `offset` refer to `target`. Fails if it is on the wrong device. */
bool encode_reference(Encoder *encoder, const Array *target, size_t offset);
/* Fails with "expected TYPE, got VALUE, REASON". The reason may be NULL. */
bool encode_mismatch(Encoder *encoder, int index, const Type *type, const char *reason);
