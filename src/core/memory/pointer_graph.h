/* The structs that pointer_refs.c and reach.c share. */
#pragma once

#include "base/hash.h"
#include "core/memory/array.h"
#include "core/memory/device_memory.h"

/* A pointer that a buffer stores, to an array that it thereby keeps alive. */
typedef struct StoredRef {
    size_t offset; /* of the pointer, in the buffer that stores it */
    struct PointerNode *target;
    Array array; /* owned */
    UT_hash_handle hh;
    int64_t storage[]; /* for array_keep */
} StoredRef;

/* Attached to each buffer that has a dtype with pointers, stores a reference, or is the target of
 * one. */
typedef struct PointerNode {
    Attachment attachment;
    Buffer *buffer;
    StoredRef *refs;       /* a hash table, by offset */
    size_t incoming_count; /* of the stored references to this buffer */
    uint64_t visit_stamp;
    struct PointerNode *prev, *next; /* in DeviceMemory.holders, or in DeviceMemory.releasing */

    const Type *layout; /* retained; the dtype with pointers that the buffer was made for */
    struct PointerNode *prev_typed, *next_typed;

    /* See reach.h. */
    struct Reach *own_reach, *joined_reach;
    uint32_t reach_count; /* of the reaches that include this buffer */
} PointerNode;

typedef LIST(PointerNode *) NodeList;

extern const AttachmentType pointer_node_type;

/* Returns NULL if the buffer has no node. */
static inline PointerNode *find_node(const Buffer *buffer)
{
    return buffer_attachment(buffer, &pointer_node_type);
}

/* reach.c. Adds to the list every other node that those in it lead to, and gives all of them the
 * device's newest visit_stamp. Returns false if memory runs out. */
bool reach_close_over(DeviceMemory *memory, NodeList *nodes);
/* Call this before a node's references change. */
void reach_forget_all_with(PointerNode *holder);
void reach_forget_own(PointerNode *holder);
/* The AttachmentType.update_last_use of a node. */
void reach_leave(Attachment *node);
