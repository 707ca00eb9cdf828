/* The box of a pointer to a device function. It is an immutable value, which Lua gets only by
 * reading one from device memory. */
#pragma once

#include "bindings/support/class.h"

typedef struct {
    Handle handle;
    const Type *type; /* of the pointer; retained */
    uint64_t value;
} FunctionPointerBox;

/* Pushes a function pointer of that pointer type. May raise. */
void function_pointer_push(lua_State *L, const Type *type, uint64_t value);
