#include "bindings/values/decode.h"

#include "bindings/support/array_box.h"
#include "bindings/values/encode.h"
#include "bindings/values/function_pointer.h"
#include "bindings/values/mdspan.h"
#include "bindings/values/texture_box.h"
#include "core/memory/pointer_refs.h"
#include "types/number.h"

#include <limits.h>

static void decode_integer(lua_State *L, const Type *type, int64_t bits)
{
    if (type->kind == TYPE_UINT64)
        compat_push_unsigned(L, (uint64_t)bits);
    else
        lua_pushinteger(L, bits);
}

static void decode_scalar(lua_State *L, const Type *type, const unsigned char *bytes)
{
    if (type_is_float(type))
        lua_pushnumber(L, float_load(type, bytes));
    else if (type->kind == TYPE_BOOL)
        lua_pushboolean(L, *bytes);
    else
        decode_integer(L, type, integer_load(type, bytes));
}

/* A value that no Lua integer can hold is given as its bytes. */
static void decode_int128(lua_State *L, const Type *type, const unsigned char *bytes)
{
    __int128 value = LOAD_AS(__int128, bytes);
    if (value == (int64_t)value && (value >= 0 || type_is_signed(type->element)))
        lua_pushinteger(L, (int64_t)value);
    else
        lua_pushlstring(L, (const char *)bytes, type->size);
}

static const Array *find_target(const Snapshot *from, size_t offset)
{
    uint64_t address = LOAD_AS(uint64_t, from->bytes + offset);
    return from->buffer ? pointer_refs_find(from->buffer, from->buffer_offset + offset, address)
                        : NULL;
}

static void decode_pointer(lua_State *L, const Snapshot *from, const Type *type, size_t offset)
{
    uint64_t address = LOAD_AS(uint64_t, from->bytes + offset);
    const Array *target = find_target(from, offset);
    if (target && texture_of(target->buffer))
        texture_push(L, texture_of(target->buffer));
    else if (target)
        array_push_view(L, target);
    else if (address && type->element->kind == TYPE_FUNCTION)
        function_pointer_push(L, type, address);
    else if (address)
        compat_push_unsigned(L, address);
    else
        lua_pushlightuserdata(L, NULL);
}

void decode_field(lua_State *L, const Snapshot *from, const Field *field, size_t offset)
{
    if (!field->bit_count)
        decode_value(L, from, field->type, offset);
    else if (field->bit_count > 64)
        raise_message(L, WIDE_BIT_FIELD_MESSAGE, field->name);
    else if (field->type->kind == TYPE_BOOL)
        lua_pushboolean(L, bit_field_load(field, from->bytes + offset) != 0);
    else
        decode_integer(L, field->type, bit_field_load(field, from->bytes + offset));
}

static void decode_fields(lua_State *L, const Snapshot *from, const Type *type, size_t offset)
{
    luaL_checkstack(L, 8, NULL);
    lua_createtable(L, 0, (int)type->field_count);
    for (size_t i = 0; i < type->field_count; i++) {
        decode_field(L, from, &type->fields[i], offset + type->fields[i].offset);
        lua_setfield(L, -2, type->fields[i].name);
    }
}

/* One that a kernel has made or changed is given as a table of its fields. */
static void decode_mdspan(lua_State *L, const Snapshot *from, const Type *type, size_t offset)
{
    size_t data = offset + type->fields[0].offset;
    const Array *target = find_target(from, data);
    if (target && mdspan_has_shape(type, target, from->bytes + offset))
        array_push_view(L, target);
    else if (LOAD_AS(uint64_t, from->bytes + data))
        decode_fields(L, from, type, offset);
    else
        lua_pushlightuserdata(L, NULL);
}

void decode_value(lua_State *L, const Snapshot *from, const Type *type, size_t offset)
{
    if (type_is_scalar(type)) {
        decode_scalar(L, type, from->bytes + offset);
    } else if (type->kind == TYPE_POINTER) {
        decode_pointer(L, from, type, offset);
    } else if (type->kind == TYPE_ARRAY) {
        decode_nested(L, from, type->element, 1, &(int64_t){ (int64_t)type->count }, offset);
    } else if (type_has_fields(type)) {
        decode_fields(L, from, type, offset);
    } else if (type->kind == TYPE_MDSPAN) {
        decode_mdspan(L, from, type, offset);
    } else if (type->kind == TYPE_INT128) {
        decode_int128(L, type, from->bytes + offset);
    } else {
        lua_pushlstring(L, (const char *)from->bytes + offset, type->size);
    }
}

void decode_nested(lua_State *L, const Snapshot *from, const Type *dtype, int rank,
                   const int64_t *extents, size_t offset)
{
    if (!rank) {
        decode_value(L, from, dtype, offset);
        return;
    }
    size_t stride = dtype->size;
    for (int axis = 1; axis < rank; axis++)
        stride *= (size_t)extents[axis];
    bool is_scalar = rank == 1 && type_is_scalar(dtype);
    luaL_checkstack(L, 8, NULL);
    lua_createtable(L, (int)MIN(extents[0], INT_MAX), 0);
    if (rank == 1 && dtype->kind == TYPE_FLOAT32) { /* a faster loop for the default dtype */
        const unsigned char *bytes = from->bytes + offset;
        for (int64_t i = 1, count = extents[0]; i <= count; i++, bytes += sizeof(float)) {
            lua_pushnumber(L, LOAD_AS(float, bytes));
            lua_rawseti(L, -2, i);
        }
        return;
    }
    for (int64_t i = 1; i <= extents[0]; i++, offset += stride) {
        if (is_scalar)
            decode_scalar(L, dtype, from->bytes + offset);
        else
            decode_nested(L, from, dtype, rank - 1, extents + 1, offset);
        lua_rawseti(L, -2, i);
    }
}
