/* Arrays as DLPack 1.x tensors, with no copy. The host brings its own dlpack.h.
 *
 * Both sides are ordered through gpulua's default stream: a producer's work must be on it or over,
 * and a consumer's must follow it. */
#ifndef GPULUA_DLPACK_H
#define GPULUA_DLPACK_H

#include "../gpulua.h"

#ifdef __cplusplus
extern "C" {
#endif

struct DLManagedTensorVersioned;

/* NULL unless the value is an array of numbers or vectors that can be used. The tensor keeps the
 * memory alive. Its deleter may be called on any thread, and after the state has closed. */
GPULUA_API struct DLManagedTensorVersioned *gpulua_to_dlpack(lua_State *L, int index);

/* As lua_pcall: gives LUA_OK, pushes an array and takes the tensor over; or gives an error code,
 * pushes a message and leaves the tensor the caller's. It must be contiguous and row-major. */
GPULUA_API int gpulua_push_dlpack(lua_State *L, struct DLManagedTensorVersioned *tensor);

#ifdef __cplusplus
}
#endif

#endif
