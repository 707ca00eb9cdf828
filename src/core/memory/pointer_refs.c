#include "core/memory/pointer_refs.h"

#include "core/memory/pointer_graph.h"

#include <utlist.h>

typedef LIST(StoredRef *) RefList;

static void free_ref(StoredRef *ref)
{
    array_drop(&ref->array);
    free(ref);
}

/* A linked list of arrays can be longer than the stack is deep. So a node that is released while
 * another one is only joins a list, which the outermost call works through. */
static void release_node(Attachment *attachment)
{
    PointerNode *node = (PointerNode *)attachment;
    DeviceMemory *memory = node->buffer->device->memory;
    if (node->layout) {
        DL_DELETE2(memory->typed, node, prev_typed, next_typed);
        type_release(node->layout);
    }
    if (node->refs) {
        reach_forget_own(node);
        DL_DELETE(memory->holders, node);
    }
    LL_PREPEND(memory->releasing, node);
    if (memory->is_releasing)
        return;
    memory->is_releasing = true;
    while ((node = memory->releasing)) {
        memory->releasing = node->next;
        StoredRef *ref = node->refs;
        HASH_CLEAR(hh, node->refs);
        for (StoredRef *next; ref; ref = next) {
            next = ref->hh.next;
            ref->target->incoming_count--;
            free_ref(ref);
        }
        free(node);
    }
    memory->is_releasing = false;
}

const AttachmentType pointer_node_type = { .release = release_node,
                                           .update_last_use = reach_leave };

/* Returns NULL if memory runs out. */
static PointerNode *ensure_node(Buffer *buffer)
{
    PointerNode *node = find_node(buffer);
    if (!node && (node = calloc(1, sizeof *node))) {
        node->buffer = buffer;
        buffer_attach(buffer, &node->attachment, &pointer_node_type);
    }
    return node;
}

static StoredRef *refs_of(const Buffer *buffer)
{
    const PointerNode *node = find_node(buffer);
    return node ? node->refs : NULL;
}

static StoredRef *ref_at(StoredRef *refs, size_t offset)
{
    StoredRef *ref;
    HASH_FIND(hh, refs, &offset, sizeof offset, ref);
    return ref;
}

/* Looks through the span's slots or through the buffer's references, whichever are fewer. */
static bool list_refs(Span span, RefList *list)
{
    StoredRef *refs = refs_of(span.buffer);
    bool ok = true;
    if (span.size / sizeof(uint64_t) < HASH_COUNT(refs)) {
        size_t end = span.offset + span.size;
        for (size_t at = round_up(span.offset, sizeof(uint64_t)); ok && at < end;
             at += sizeof(uint64_t)) {
            StoredRef *ref = ref_at(refs, at);
            ok = !ref || LIST_PUSH(*list, ref);
        }
        return ok;
    }
    for (StoredRef *ref = refs; ok && ref; ref = ref->hh.next)
        ok = ref->offset - span.offset >= span.size || LIST_PUSH(*list, ref);
    return ok;
}

static bool make_ref(RefList *list, size_t offset, const Array *target)
{
    PointerNode *node = ensure_node(target->buffer);
    StoredRef *ref =
        node ? calloc(1, sizeof *ref + (size_t)array_storage_count(target) * sizeof(int64_t))
             : NULL;
    if (!ref || !LIST_PUSH(*list, ref)) {
        free(ref);
        return false;
    }
    ref->offset = offset;
    ref->target = node;
    ref->array = array_keep(target, ref->storage);
    return true;
}

static void remove_ref(PointerNode *holder, StoredRef *ref)
{
    reach_forget_all_with(holder);
    HASH_DEL(holder->refs, ref);
    ref->target->incoming_count--;
    if (!holder->refs)
        DL_DELETE(holder->buffer->device->memory->holders, holder);
    free_ref(ref);
}

static bool add_ref(PointerNode *holder, StoredRef *ref)
{
    reach_forget_all_with(holder);
    StoredRef *misaligned_old = ref_at(holder->refs, ref->offset);
    if (misaligned_old)
        remove_ref(holder, misaligned_old);
    bool is_first = !holder->refs;
    HASH_ADD(hh, holder->refs, offset, sizeof ref->offset, ref);
    if (!HASH_ADDED(ref))
        return false;
    ref->target->incoming_count++;
    if (is_first)
        DL_APPEND(holder->buffer->device->memory->holders, holder);
    return true;
}

/* Replaces the span's references with the fresh ones, which it takes over. Those were made first,
 * because an old reference may be all that keeps the same array alive. `ok` says whether making
 * them succeeded. */
static bool exchange(Span span, RefList *fresh, bool ok, Error *err)
{
    RefList old = { 0 };
    PointerNode *holder = ensure_node(span.buffer);
    ok = ok && holder && list_refs(span, &old);
    for (size_t i = 0; ok && i < old.count; i++)
        remove_ref(holder, old.items[i]);
    for (size_t i = 0; i < fresh->count; i++) {
        ok = ok && add_ref(holder, fresh->items[i]);
        if (!ok)
            free_ref(fresh->items[i]);
    }
    LIST_FREE(old);
    LIST_FREE(*fresh);
    return ok || FAIL_NO_MEMORY(err);
}

bool pointer_refs_replace(Span span, const Packed *value, Error *err)
{
    if (!value->ref_count && !refs_of(span.buffer))
        return true;
    RefList fresh = { 0 };
    bool ok = true;
    for (size_t start = 0; value->ref_count && start < span.size; start += value->size)
        for (size_t i = 0; ok && i < value->ref_count; i++)
            ok = make_ref(&fresh, span.offset + start + value->refs[i].offset,
                          value->refs[i].target);
    return exchange(span, &fresh, ok, err);
}

bool pointer_refs_copy(Span to, Span from, Error *err)
{
    if (!refs_of(to.buffer) && !refs_of(from.buffer))
        return true;
    RefList source = { 0 }, fresh = { 0 };
    bool ok = list_refs(from, &source);
    for (size_t i = 0; ok && i < source.count; i++)
        ok = make_ref(&fresh, source.items[i]->offset - from.offset + to.offset,
                      &source.items[i]->array);
    LIST_FREE(source);
    return exchange(to, &fresh, ok, err);
}

bool pointer_refs_any_in(Span span)
{
    for (const StoredRef *ref = refs_of(span.buffer); ref; ref = ref->hh.next)
        if (ref->offset - span.offset < span.size)
            return true;
    return false;
}

const Array *pointer_refs_find(const Buffer *holder, size_t offset, uint64_t address)
{
    StoredRef *refs = refs_of(holder);
    const StoredRef *ref = ref_at(refs, offset);
    if (!ref)
        return NULL;
    if (array_stored_value(&ref->array) == address)
        return &ref->array;
    for (ref = refs; ref; ref = ref->hh.next) /* a kernel may have swapped the pointers */
        if (array_stored_value(&ref->array) == address)
            return &ref->array;
    return NULL;
}

bool pointer_refs_visit_in(Span span, PointerRefVisitor *visit, void *user, Error *err)
{
    RefList found = { 0 };
    bool ok = list_refs(span, &found) || FAIL_NO_MEMORY(err);
    for (size_t i = 0; ok && i < found.count; i++)
        ok = visit((Span){ span.buffer, found.items[i]->offset, sizeof(uint64_t) },
                   &found.items[i]->array, user);
    LIST_FREE(found);
    return ok;
}

bool pointer_refs_visit_to(const Buffer *target, PointerRefVisitor *visit, void *user)
{
    const PointerNode *node = find_node(target);
    if (!node || !node->incoming_count)
        return true;
    for (PointerNode *holder = target->device->memory->holders; holder; holder = holder->next)
        for (const StoredRef *ref = holder->refs; ref; ref = ref->hh.next)
            if (ref->target == node &&
                !visit((Span){ holder->buffer, ref->offset, sizeof(uint64_t) }, &ref->array, user))
                return false;
    return true;
}

/* The roots are the holders that have a reference from anywhere but a stored pointer. */
void pointer_refs_collect_cycles(Device *device)
{
    DeviceMemory *memory = device->memory;
    NodeList alive = { 0 }, garbage = { 0 };
    bool ok = true;
    for (PointerNode *node = memory->holders; ok && node; node = node->next)
        ok = node->buffer->resource.references == node->incoming_count || LIST_PUSH(alive, node);
    ok = ok && reach_close_over(memory, &alive);
    for (PointerNode *node = memory->holders; ok && node; node = node->next)
        ok = node->visit_stamp == memory->visit_stamp || LIST_PUSH(garbage, node);
    for (size_t i = 0; i < garbage.count; i++)
        buffer_retain(garbage.items[i]->buffer);
    for (size_t i = 0; i < garbage.count; i++)
        while (garbage.items[i]->refs)
            // NOLINTNEXTLINE(*.Malloc): remove_ref takes the reference out of the table
            remove_ref(garbage.items[i], garbage.items[i]->refs);
    for (size_t i = 0; i < garbage.count; i++)
        buffer_release(garbage.items[i]->buffer);
    LIST_FREE(alive);
    LIST_FREE(garbage);
}

bool pointer_layout_note(Buffer *buffer, const Type *dtype, Error *err)
{
    if (!type_has_pointers(dtype))
        return true;
    PointerNode *node = ensure_node(buffer);
    if (!node)
        return FAIL_NO_MEMORY(err);
    node->layout = type_retain(dtype);
    DL_APPEND2(buffer->device->memory->typed, node, prev_typed, next_typed);
    return true;
}

bool pointer_layouts_visit(Device *device, PointerLayoutVisitor *visit, const void *user,
                           Error *err)
{
    for (const PointerNode *node = device->memory->typed; node; node = node->next_typed)
        if (!visit(node->buffer, node->layout, user, err))
            return false;
    return true;
}
