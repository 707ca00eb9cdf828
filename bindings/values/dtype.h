/* The dtype class: the type of an array's elements. */
#pragma once

#include "bindings/support/class.h"

typedef struct {
    Handle handle;
    const Type *type; /* retained */
} DtypeBox;

/* Pushes the type's userdata. While a script holds that, each call pushes the same one. */
void dtype_push(lua_State *L, const Type *type);

/* Reads a dtype or its name, or raises. Nil gives `absent`, unless that is NULL. The result is
 * valid for as long as the Lua value lives. */
const Type *dtype_check(lua_State *L, int index, const Type *absent);
