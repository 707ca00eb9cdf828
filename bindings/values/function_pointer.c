#include "bindings/values/function_pointer.h"

#include <inttypes.h>

static void release(void *box)
{
    type_release(((FunctionPointerBox *)box)->type);
}

void function_pointer_push(lua_State *L, const Type *type, uint64_t value)
{
    FunctionPointerBox *box = object_new(L, state_of(L), CLASS_FUNCTION_POINTER, sizeof *box, 0);
    box->type = type_retain(type);
    box->value = value;
    handle_adopt(state_of(L), &box->handle, CLASS_FUNCTION_POINTER);
}

static int l_function_pointer_equal(lua_State *L)
{
    const FunctionPointerBox *a = object_test(L, state_of(L), 1, CLASS_FUNCTION_POINTER);
    const FunctionPointerBox *b = object_test(L, state_of(L), 2, CLASS_FUNCTION_POINTER);
    lua_pushboolean(L, a && b && a->value == b->value);
    return 1;
}

static int l_function_pointer_tostring(lua_State *L)
{
    const FunctionPointerBox *box = object_check(L, 1, CLASS_FUNCTION_POINTER);
    Writer text = { 0 };
    writer_format(&text, "function pointer 0x%" PRIx64 " to %s", box->value,
                  box->type->element->name);
    push_writer(L, &text);
    return 1;
}

const Class function_pointer_class = {
    .name = "function pointer",
    .metamethods = (const luaL_Reg[]){ { "__eq", l_function_pointer_equal }, { 0 } },
    .tostring = l_function_pointer_tostring,
    .release = release,
};
