/* Exchanges arrays as DLPack 1.x tensors, with no copy. The host includes its own dlpack.h.
 *
 * Work is ordered through gpulua's default stream. A producer's work must have finished or be on
 * that stream, and a consumer's work must be ordered after that stream's. */
#ifndef GPULUA_DLPACK_H
#define GPULUA_DLPACK_H

#include "../gpulua.h"

#ifdef __cplusplus
extern "C" {
#endif

struct DLManagedTensorVersioned;

/* Returns a tensor over the array at `index`, with its strides, or NULL if the value is not a
 * usable array of numbers or vectors. The tensor keeps the memory alive until the caller calls its
 * deleter, which it may do on any thread, and even after the state has closed. */
GPULUA_API struct DLManagedTensorVersioned *gpulua_to_dlpack(lua_State *L, int index);

/* Pushes an array over a tensor with any strides; it is read-only if elements may share memory. On
 * success, returns LUA_OK, and gpulua will call the tensor's deleter. On failure, returns a Lua
 * error code and pushes a message, and the caller still owns the tensor. */
GPULUA_API int gpulua_push_dlpack(lua_State *L, struct DLManagedTensorVersioned *tensor);

#ifdef __cplusplus
}
#endif

#endif
