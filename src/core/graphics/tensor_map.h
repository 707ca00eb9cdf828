/* A CUtensorMap, which tells the tensor memory accelerator (TMA) how to copy parts of an array.
 * A "box" is the part that one copy moves. */
#pragma once

#include "core/memory/array.h"

typedef struct {
    Array array;                          /* retained */
    int64_t storage[2 * TENSOR_MAX_RANK]; /* for array_keep */
    Shape box;                            /* in the order of the array's axes */
    TensorLayout layout;
    unsigned char bytes[TENSOR_MAP_SIZE]; /* the CUtensorMap itself */
} TensorMap;

/* Checks CUDA's rules first, so that a broken one is named even on a device without TMA. After
 * success the struct must not be moved, and the caller must call tensor_map_drop. */
bool tensor_map_init(TensorMap *map, const Array *array, const Shape *box, uint32_t swizzle,
                     Error *err);
void tensor_map_drop(TensorMap *map);

/* Call this before using `bytes`. It encodes them again if the array has moved, as a module's
 * variable can on a reload. */
bool tensor_map_refresh(TensorMap *map, Error *err);
