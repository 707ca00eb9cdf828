#include "bindings/values/dtype.h"

#include "bindings/support/arguments.h"

static void release(void *box)
{
    type_release(((DtypeBox *)box)->type);
}

void dtype_push(lua_State *L, const Type *type)
{
    State *state = state_of(L);
    type = type_as_dtype(type);
    push_table(L, state, TABLE_DTYPES);
    /* A box whose __gc was called by hand stays in the table, and its address may be reused. */
    if (lua_rawgetp(L, -1, type) == LUA_TNIL || !((Handle *)lua_touserdata(L, -1))->is_usable) {
        lua_pop(L, 1);
        DtypeBox *box = object_new(L, state, CLASS_DTYPE, sizeof *box, 0);
        box->type = type_retain(type);
        handle_adopt(state, &box->handle, CLASS_DTYPE);
        lua_pushvalue(L, -1);
        lua_rawsetp(L, -3, type);
    }
    lua_remove(L, -2);
}

static _Noreturn void raise_unknown(lua_State *L, const char *name)
{
    Nearest nearest = { .wanted = name };
    for (size_t i = 0; type_builtin(i); i++) {
        nearest_consider(&nearest, type_builtin(i)->name);
        nearest_consider(&nearest, type_c_name(type_builtin(i)));
    }
    Error err;
    error_set(&err, ERROR_INVALID, "unknown dtype '%.100s'%s (there are ", name,
              nearest_hint(&nearest).text);
    for (TypeKind kind = 0; kind < NUMBER_COUNT; kind++)
        error_append(&err, "%s, ", type_scalar(kind)->name);
    raise_message(L, "%svectors such as float4, and mod:type(name))", err.message);
}

const Type *dtype_check(lua_State *L, int index, const Type *absent)
{
    if (absent && lua_isnoneornil(L, index))
        return absent;
    if (lua_type(L, index) == LUA_TSTRING) {
        const char *name = check_text(L, index, "the dtype");
        const Type *type = type_find(name);
        if (!type)
            raise_unknown(L, name);
        return type;
    }
    if (!object_test(L, state_of(L), index, CLASS_DTYPE))
        raise_message(L, "a dtype is a name or comes from mod:type, and cannot be %s",
                      describe_value(L, index).text);
    const Type *type = ((DtypeBox *)object_check(L, index, CLASS_DTYPE))->type;
    if (!type->size)
        raise_message(L, "the dtype %s has no size", type->name);
    return type_as_dtype(type);
}

static const Type *check_self(lua_State *L)
{
    return ((DtypeBox *)object_check(L, 1, CLASS_DTYPE))->type;
}

static int l_dtype_name(lua_State *L)
{
    lua_pushstring(L, check_self(L)->name);
    return 1;
}

static int l_dtype_size(lua_State *L)
{
    lua_pushinteger(L, (lua_Integer)check_self(L)->size);
    return 1;
}

static void push_field(lua_State *L, const Field *field)
{
    lua_newtable(L);
    set_string_field(L, "name", field->name);
    set_string_field(L, "type", field->type->name);
    set_integer_field(L, "offset", field->offset);
    set_integer_field(L, "size", field->type->size);
    dtype_push(L, field->type);
    lua_setfield(L, -2, "dtype");
}

static int l_dtype_fields(lua_State *L)
{
    const Type *type = check_self(L);
    lua_newtable(L);
    for (size_t i = 0; i < type->field_count; i++) {
        push_field(L, &type->fields[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int l_dtype_equal(lua_State *L)
{
    const DtypeBox *a = object_test(L, state_of(L), 1, CLASS_DTYPE),
                   *b = object_test(L, state_of(L), 2, CLASS_DTYPE);
    lua_pushboolean(L, a && b && a->handle.is_usable && b->handle.is_usable &&
                           type_equal(a->type, b->type));
    return 1;
}

const Class dtype_class = {
    .name = "dtype",
    .properties = (const luaL_Reg[]){ { "name", l_dtype_name },
                                      { "size", l_dtype_size },
                                      { "fields", l_dtype_fields },
                                      { 0 } },
    .metamethods = (const luaL_Reg[]){ { "__eq", l_dtype_equal }, { 0 } },
    .tostring = l_dtype_name,
    .release = release,
};
