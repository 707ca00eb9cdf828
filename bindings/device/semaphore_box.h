/* The box of the semaphore class, which interop/vulkan.c makes and streams use. */
#pragma once

#include "bindings/support/class.h"
#include "core/graphics/vulkan.h"

typedef struct {
    Handle handle;
    Semaphore semaphore;
} SemaphoreBox;

/* Raises unless the value is a semaphore that has not been freed. */
static inline Semaphore *semaphore_check(lua_State *L, int index)
{
    return &((SemaphoreBox *)object_check(L, index, CLASS_SEMAPHORE))->semaphore;
}
