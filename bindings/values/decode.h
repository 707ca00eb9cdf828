/* Converts the bytes of a C type to Lua values. Each function pushes one value, and may raise. */
#pragma once

#include "bindings/support/state.h"

/* A copy in host memory of part of a buffer. A pointer in it is decoded as the array or texture
 * that the buffer refers to at that place, or else as a plain address. */
typedef struct {
    const unsigned char *bytes;
    const Buffer *buffer; /* may be NULL */
    size_t buffer_offset; /* of bytes[0] */
} Snapshot;

/* `offset` is where the value or field starts in from->bytes. Structs become tables, and C arrays
 * become lists. */
void decode_value(lua_State *L, const Snapshot *from, const Type *type, size_t offset);
void decode_field(lua_State *L, const Snapshot *from, const Field *field, size_t offset);
void decode_nested(lua_State *L, const Snapshot *from, const Type *dtype, int rank,
                   const int64_t *extents, size_t offset);

/* format.c: pushes the array's contents as text, such as "{1, 2, 3}", shortened if it is long. */
void format_push(lua_State *L, const Array *array);
