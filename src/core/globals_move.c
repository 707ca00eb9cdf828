/* New code has its variables at new addresses. Their contents move there, and so do the views of
 * them and every pointer to them whose type is known. */
#include "core/holds.h"
#include "core/module.h"
#include "core/recovery.h"
#include "types/number.h"

#include <string.h>

#define SCAN_BYTES MIB

typedef struct {
    const GlobalInfo *old, *new;
    Buffer *from, *to;
} Move;

typedef LIST(Move) MoveList; /* by rising old address, once planned */

typedef struct {
    const MoveList *moves;
    unsigned char *contents;
    const unsigned char *initial; /* of a variable; NULL for an array */
    bool has_changed;
} Relocation;

/* A pointer may be one past its variable's end, unless a slab of arrays could start there. */
static uint64_t moved_address(const MoveList *moves, uint64_t pointer)
{
    size_t low = 0;
    for (size_t high = moves->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (moves->items[middle].from->region.address <= pointer)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return pointer;
    const Move *move = &moves->items[low - 1];
    uint64_t distance = pointer - move->from->region.address, size = move->from->region.size;
    bool belongs = distance < size || (distance == size && pointer % POOL_SLAB_GRANULE);
    return belongs ? move->to->region.address + distance : pointer;
}

/* The old code's functions go with it, so a variable's pointers to functions start afresh. */
static bool relocate_pointer(void *user, const Type *type, size_t offset)
{
    Relocation *relocation = user;
    uint64_t pointer = LOAD_AS(uint64_t, relocation->contents + offset), moved = pointer;
    if (type->element->kind != TYPE_FUNCTION)
        moved = type_is_texture_object(type) ? pointer : moved_address(relocation->moves, pointer);
    else if (relocation->initial)
        moved = LOAD_AS(uint64_t, relocation->initial + offset);
    STORE_AS(uint64_t, relocation->contents + offset, moved);
    relocation->has_changed |= moved != pointer;
    return true;
}

static bool relocate_array(Buffer *array, const MoveList *moves, Error *err)
{
    size_t stride = array->layout->size, step = round_up(SCAN_BYTES, stride);
    Span whole = { array, 0, array->region.size };
    Stream *stream = array->device->default_stream;
    unsigned char *bytes = malloc(MIN(step, whole.size) + 1);
    bool ok = bytes || FAIL_NO_MEMORY(err);
    for (size_t done = 0; ok && done < whole.size; done += step) {
        Span part = span_part(whole, done, step);
        Relocation relocation = { .moves = moves, .contents = bytes };
        ok = transfer_read(part, bytes, stream, err);
        for (size_t at = 0; ok && at < part.size; at += stride)
            type_visit_pointers(array->layout, at, relocate_pointer, &relocation);
        ok = ok && (!relocation.has_changed || transfer_write(part, bytes, stream, err));
    }
    free(bytes);
    return ok;
}

static bool move_contents(const Move *move, const MoveList *moves, Error *err)
{
    size_t size = move->new->type->size;
    Span from = { move->from, 0, size }, to = { move->to, 0, size };
    Stream *stream = move->to->device->default_stream;
    if (move->new->is_const || move->new->initial_hash != move->old->initial_hash)
        return true;
    if (!type_has_pointers(move->new->type))
        return transfer_copy(to, from, stream, err);

    unsigned char *bytes = calloc(2, size);
    if (!bytes)
        return FAIL_NO_MEMORY(err);
    Relocation relocation = { .moves = moves, .contents = bytes, .initial = bytes + size };
    bool ok = transfer_read(from, bytes, stream, err) &&
              transfer_read(to, bytes + size, stream, err) &&
              type_visit_pointers(move->new->type, 0, relocate_pointer, &relocation) &&
              transfer_write(to, bytes, stream, err);
    free(bytes);
    return ok;
}

static int compare_old_addresses(const void *a, const void *b)
{
    const Move *first = a, *second = b;
    return COMPARE(first->from->region.address, second->from->region.address);
}

/* The only variable of that name, or of several the owner's; NULL if there is none. */
static const GlobalInfo *namesake(const Build *build, const GlobalInfo *wanted)
{
    const GlobalInfo *found = NULL;
    const NameKey *keys;
    size_t count = 0, key_count = name_index_find(&build->global_names, wanted->name, &keys);
    for (size_t i = 0; i < key_count; i++) {
        const GlobalInfo *global = &build->program->globals[keys[i].position];
        if (strcmp(global->name, wanted->name) != 0)
            continue;
        if (global->owner == wanted->owner)
            return global;
        found = global;
        count++;
    }
    return count == 1 ? found : NULL;
}

static bool plan_moves(Build *from, Build *to, MoveList *moves, Error *err)
{
    for (size_t i = 0; i < from->program->global_count; i++) {
        const GlobalInfo *old = &from->program->globals[i];
        const GlobalInfo *new = namesake(to, old);
        if (!new || namesake(from, new) != old || !type_equal(old->type, new->type))
            continue;
        if (!LIST_PUSH(*moves, (Move){ .old = old, .new = new }))
            return FAIL_NO_MEMORY(err);
        Move *move = &moves->items[moves->count - 1];
        Buffer *opened;
        if (!build_open_variable(from, old, &opened, err))
            return false;
        move->from = opened;
        if (!build_open_variable(to, new, &opened, err))
            return false;
        move->to = opened;
    }
    if (moves->count)
        qsort(moves->items, moves->count, sizeof(Move), compare_old_addresses);
    return true;
}

/* The script's buffer trades places with the new one, which then takes the old code away. */
static void move_view(Buffer *view, Buffer *fresh)
{
    Buffer old = *view;
    view->region = fresh->region;
    view->lender = fresh->lender;
    view->origin = fresh->origin;
    fresh->region = old.region;
    fresh->lender = old.lender;
}

typedef struct {
    uint64_t old_address;
    Error *err;
} Follower;

/* A pointer that a kernel has since overwritten is left alone. */
static bool follow_move(Span slot, const Array *target, void *user)
{
    const Follower *follower = user;
    Stream *stream = slot.buffer->device->default_stream;
    uint64_t stored, wanted = array_address(target);
    return transfer_read(slot, &stored, stream, follower->err) &&
           (stored != follower->old_address + target->offset ||
            transfer_write(slot, &wanted, stream, follower->err));
}

static void disown_stale_views(Module *module, Build *old)
{
    size_t kept = 0;
    for (size_t i = 0; i < module->variables.count; i++) {
        Buffer *variable = module->variables.items[i];
        if (variable->lender.user == old) {
            variable->staleness = "it was a global that has since changed its type, or gone; "
                                  "ask the module for it again";
            buffer_release(variable);
        } else {
            module->variables.items[kept++] = variable;
        }
    }
    module->variables.count = kept;
    memset((void *)old->views, 0, old->program->global_count * sizeof(Buffer *));
}

bool module_move_globals(Module *module, Build *from, Build *to, Error *err)
{
    if (!from->code || !from->program->global_count)
        return true;
    Device *device = from->device;
    MoveList moves = { 0 };
    bool ok = device_sync(device, err) && plan_moves(from, to, &moves, err);
    for (size_t i = 0; ok && i < moves.count; i++)
        ok = move_contents(&moves.items[i], &moves, err);
    for (Buffer *array = device->with_pointers; ok && moves.count && array;
         array = array->next_with_pointers)
        ok = relocate_array(array, &moves, err);
    ok = ok && device_sync(device, err);
    for (size_t i = 0; ok && i < moves.count; i++) {
        const Move *move = &moves.items[i];
        Buffer *variable = *build_view(from, move->old);
        if (variable) {
            move_view(variable, move->to);
            *build_view(from, move->old) = NULL;
            *build_view(to, move->new) = variable;
            ok = recovery_protect(variable, err) &&
                 holds_visit(variable, follow_move, &(Follower){ move->from->region.address, err });
        }
    }
    ok = ok && device_sync(device, err);
    for (size_t i = 0; i < moves.count; i++) {
        if (moves.items[i].from)
            buffer_release(moves.items[i].from);
        if (moves.items[i].to)
            buffer_release(moves.items[i].to);
    }
    LIST_FREE(moves);
    if (ok)
        disown_stale_views(module, from);
    return ok;
}
