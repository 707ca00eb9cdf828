/* A reference to a buffer that the host holds, as through a DLPack tensor. The host may return it
 * on any thread and at any time, even after the runtime has closed. */
#pragma once

#include "core/order/buffer.h"

/* It must be at the start of a block from malloc, which is freed when the reference is released. */
typedef struct ExportedRef {
    Buffer *buffer;
    struct ExportedRef *next;
} ExportedRef;

/* Retains the buffer. Call it on the runtime's thread. */
void exported_ref_init(ExportedRef *ref, Buffer *buffer);
/* For any thread. While the runtime is open, the reference only joins a list. */
void exported_ref_return(ExportedRef *ref);
/* Releases the references on that list. Call it on the runtime's thread. */
void exported_refs_collect(Runtime *runtime);
/* The last step of closing. From now on a reference is released as it is returned, and the runtime
 * is destroyed when none is left. */
void exported_refs_take_over(Runtime *runtime);
