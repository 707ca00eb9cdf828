#include "bindings/values/decode.h"

#include "bindings/support/array_box.h"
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

static void decode_pointer(lua_State *L, const Snapshot *from, size_t offset)
{
    uint64_t address = LOAD_AS(uint64_t, from->bytes + offset);
    const Array *target =
        from->buffer ? pointer_refs_find(from->buffer, from->buffer_offset + offset, address)
                     : NULL;
    if (target && texture_of(target->buffer))
        texture_push(L, texture_of(target->buffer));
    else if (target)
        array_push_view(L, target);
    else if (address)
        compat_push_unsigned(L, address);
    else
        lua_pushlightuserdata(L, NULL);
}

void decode_field(lua_State *L, const Snapshot *from, const Field *field, size_t offset)
{
    if (!field->bit_count)
        decode_value(L, from, field->type, offset);
    else if (field->type->kind == TYPE_BOOL)
        lua_pushboolean(L, bit_field_load(field, from->bytes + offset) != 0);
    else
        decode_integer(L, field->type, bit_field_load(field, from->bytes + offset));
}

void decode_value(lua_State *L, const Snapshot *from, const Type *type, size_t offset)
{
    if (type_is_scalar(type)) {
        decode_scalar(L, type, from->bytes + offset);
    } else if (type->kind == TYPE_POINTER) {
        decode_pointer(L, from, offset);
    } else if (type->kind == TYPE_ARRAY) {
        decode_nested(L, from, type->element, 1, &(int64_t){ (int64_t)type->count }, offset);
    } else if (type_has_fields(type)) {
        luaL_checkstack(L, 8, NULL);
        lua_createtable(L, 0, (int)type->field_count);
        for (size_t i = 0; i < type->field_count; i++) {
            decode_field(L, from, &type->fields[i], offset + type->fields[i].offset);
            lua_setfield(L, -2, type->fields[i].name);
        }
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
