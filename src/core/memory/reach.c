#include "core/memory/reach.h"

#include "core/memory/pointer_graph.h"

/* Fewer pointers than this are followed afresh for each launch. */
#define LEAST_REMEMBERED_POINTERS 32

typedef struct Reach {
    NodeList members; /* the holder and all that it reaches; its references keep them alive */
    NodeList loose;   /* the other members that have not joined; it has room for all of them */
    const Stream *stream;
    SequenceNumber sequence; /* of the latest launch on that stream */
} Reach;

bool reach_close_over(DeviceMemory *memory, NodeList *nodes)
{
    uint64_t stamp = ++memory->visit_stamp;
    for (size_t i = 0; i < nodes->count; i++)
        nodes->items[i]->visit_stamp = stamp;
    for (size_t i = 0; i < nodes->count; i++) {
        for (const StoredRef *ref = nodes->items[i]->refs; ref; ref = ref->hh.next) {
            if (ref->target->visit_stamp != stamp && !LIST_PUSH(*nodes, ref->target))
                return false;
            ref->target->visit_stamp = stamp;
        }
    }
    return true;
}

/* Copies the reach's latest launch into the buffer's last use. The entry for that stream exists
 * already, because a buffer joins only after a launch on it. */
void reach_leave(Attachment *node)
{
    PointerNode *member = (PointerNode *)node;
    Reach *reach = member->joined_reach;
    member->joined_reach = NULL;
    member->buffer->last_use_is_behind = false;
    reach->loose.items[reach->loose.count++] = member;
    LastUse *last_use = &member->buffer->resource.last_use;
    if (reach->stream->is_default)
        last_use->on_default = reach->sequence;
    for (size_t i = 0; i < last_use->others.count; i++)
        if (last_use->others.items[i].stream == reach->stream)
            last_use->others.items[i].sequence = reach->sequence;
}

static void loosen_all(Reach *reach)
{
    for (size_t i = 0; i < reach->members.count; i++)
        if (reach->members.items[i]->joined_reach == reach)
            reach_leave(&reach->members.items[i]->attachment);
}

void reach_forget_own(PointerNode *holder)
{
    Reach *reach = holder->own_reach;
    if (!reach)
        return;
    loosen_all(reach);
    for (size_t i = 0; i < reach->members.count; i++)
        reach->members.items[i]->reach_count--;
    LIST_FREE(reach->members);
    LIST_FREE(reach->loose);
    free(reach);
    holder->own_reach = NULL;
}

void reach_forget_all_with(PointerNode *holder)
{
    reach_forget_own(holder);
    PointerNode *other = holder->buffer->device->memory->holders;
    for (; other && holder->reach_count; other = other->next)
        reach_forget_own(other);
}

/* Gives the first of the members a reach that takes the list over. Short of memory, it does not. */
static void remember(NodeList *members)
{
    Reach *reach = calloc(1, sizeof *reach);
    if (!reach || !LIST_RESERVE(reach->loose, members->count)) {
        free(reach);
        return;
    }
    for (size_t i = 0; i < members->count; i++)
        members->items[i]->reach_count++;
    for (size_t i = 1; i < members->count; i++)
        reach->loose.items[reach->loose.count++] = members->items[i];
    members->items[0]->own_reach = reach;
    reach->members = *members;
    *members = (NodeList){ 0 };
}

static bool add_buffers(const NodeList *nodes, size_t first, BufferList *buffers)
{
    if (!LIST_RESERVE(*buffers, buffers->count + nodes->count))
        return false;
    for (size_t i = first; i < nodes->count; i++)
        buffers->items[buffers->count++] = nodes->items[i]->buffer;
    return true;
}

/* Returns false if memory runs out. */
static bool add_held(PointerNode *holder, const Stream *stream, BufferList *buffers)
{
    Reach *reach = holder->own_reach;
    if (reach && reach->stream != stream)
        loosen_all(reach);
    if (reach)
        return add_buffers(&reach->loose, 0, buffers);

    NodeList members = { 0 };
    bool ok = LIST_PUSH(members, holder) && reach_close_over(stream->device->memory, &members) &&
              add_buffers(&members, 1, buffers);
    size_t pointer_count = 0;
    for (size_t i = 0; i < members.count; i++)
        pointer_count += HASH_COUNT(members.items[i]->refs);
    if (ok && pointer_count >= LEAST_REMEMBERED_POINTERS)
        remember(&members);
    LIST_FREE(members);
    return ok;
}

bool reach_add_held(Stream *stream, BufferList *buffers, Error *err)
{
    if (!stream->device->memory->holders)
        return true;
    for (size_t i = 0, count = buffers->count; i < count; i++) {
        PointerNode *holder = find_node(buffers->items[i]);
        if (!holder || !holder->refs)
            continue;
        /* Cached writes are sent first, because sending them makes their buffers leave. */
        if (!queue_prepare(stream->device, err))
            return false;
        if (!add_held(holder, stream, buffers))
            return FAIL_NO_MEMORY(err);
    }
    return true;
}

/* Borrowed memory can go stale, which each launch must check. A host can use shared memory unseen,
 * and can capture a launch, whose graph must keep every buffer. */
static bool can_join(const PointerNode *member)
{
    const Buffer *buffer = member->buffer;
    return buffer->resource.pooled_bytes && !buffer->is_shared &&
           !buffer->device->has_host_stream && !member->joined_reach;
}

static void join_loose(Reach *reach)
{
    size_t kept = 0;
    for (size_t i = 0; i < reach->loose.count; i++) {
        PointerNode *member = reach->loose.items[i];
        if (can_join(member)) {
            member->joined_reach = reach;
            member->buffer->last_use_is_behind = true;
        } else {
            reach->loose.items[kept++] = member;
        }
    }
    reach->loose.count = kept;
}

void reach_note_launch(Stream *stream, Buffer *const *buffers, size_t count, bool was_submitted)
{
    for (size_t i = 0; stream->device->memory->holders && i < count; i++) {
        const PointerNode *holder = find_node(buffers[i]);
        Reach *reach = holder ? holder->own_reach : NULL;
        if (!reach)
            continue;
        reach->stream = stream;
        reach->sequence = stream->submitted;
        if (was_submitted)
            join_loose(reach);
    }
}
