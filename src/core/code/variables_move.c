/* Moves variables to a program that cannot import them (see variables.h), and so has them at new
 * addresses. Their contents are copied, and their views are redirected. So is every pointer to them
 * that can be found: those in the variables, and those in arrays whose dtype has pointers. */
#include "core/code/variables.h"
#include "core/memory/pointer_refs.h"
#include "core/memory/pool.h"
#include "core/memory/transfer.h"
#include "core/order/capture.h"
#include "types/number.h"

#define SCAN_BYTES MIB

typedef struct {
    Variable *old, *new;
    Buffer *from, *to;
} Move;

typedef LIST(Move) MoveList; /* plan_moves sorts it by old address */

typedef struct {
    const MoveList *moves;
    unsigned char *contents;
    const unsigned char *initial; /* the new initial value of a variable; NULL for an array */
    bool has_changed;
} PointerFixer;

/* Returns where the pointer must point after the moves. A pointer just past a variable's end counts
 * as the variable's, unless one of the pool's slabs could start at that address. */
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

/* The old functions will be unloaded, so a variable's function pointer gets its initial value. */
static bool relocate_pointer(void *user, const Type *type, size_t offset)
{
    PointerFixer *fixer = user;
    uint64_t pointer = LOAD_AS(uint64_t, fixer->contents + offset), moved = pointer;
    if (type->element->kind != TYPE_FUNCTION)
        moved = type_is_texture_object(type) ? pointer : moved_address(fixer->moves, pointer);
    else if (fixer->initial)
        moved = LOAD_AS(uint64_t, fixer->initial + offset);
    STORE_AS(uint64_t, fixer->contents + offset, moved);
    fixer->has_changed |= moved != pointer;
    return true;
}

static bool relocate_array(Buffer *array, const Type *dtype, const void *moves, Error *err)
{
    size_t stride = dtype->size, step = round_up(SCAN_BYTES, stride);
    Span whole = { array, 0, array->region.size };
    Stream *stream = array->device->default_stream;
    unsigned char *bytes = malloc(MIN(step, whole.size) + 1);
    bool ok = bytes || FAIL_NO_MEMORY(err);
    for (size_t done = 0; ok && done < whole.size; done += step) {
        Span part = span_part(whole, done, step);
        PointerFixer fixer = { .moves = moves, .contents = bytes };
        ok = transfer_read(part, bytes, stream, err);
        for (size_t at = 0; ok && at < part.size; at += stride)
            type_visit_pointers(dtype, at, relocate_pointer, &fixer);
        ok = ok && (!fixer.has_changed || transfer_write(part, bytes, stream, err));
    }
    free(bytes);
    return ok;
}

/* PTX and cubins do not say what is a pointer. So if a variable's initial value holds
 * addresses, or it has the size of an address, any word that points into a variable counts. */
static bool may_hide_pointers(const GlobalInfo *global)
{
    return global->points_to_variables ||
           (global->type->untyped && global->type->size == sizeof(uint64_t));
}

static void relocate_words(const MoveList *moves, unsigned char *bytes, size_t size)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t))
        STORE_AS(uint64_t, bytes + at, moved_address(moves, LOAD_AS(uint64_t, bytes + at)));
}

static bool move_contents(const Module *module, const Move *move, const MoveList *moves, Error *err)
{
    const GlobalInfo *global = move->new->global;
    size_t size = global->type->size;
    Span from = { move->from, 0, size }, to = { move->to, 0, size };
    Stream *stream = move->to->device->default_stream;
    /* An initial value may point to functions or string literals that are to be unloaded. */
    if (global->is_const || global->points_to_code ||
        variable_starts_afresh(module, move->old, move->new))
        return true;
    if (!type_has_pointers(global->type) && !may_hide_pointers(global))
        return transfer_copy(to, from, stream, err);

    unsigned char *bytes = calloc(2, size);
    if (!bytes)
        return FAIL_NO_MEMORY(err);
    PointerFixer fixer = { .moves = moves, .contents = bytes, .initial = bytes + size };
    bool ok =
        transfer_read(from, bytes, stream, err) && transfer_read(to, bytes + size, stream, err);
    if (ok && type_has_pointers(global->type))
        type_visit_pointers(global->type, 0, relocate_pointer, &fixer);
    else if (ok)
        relocate_words(moves, bytes, size);
    ok = ok && transfer_write(to, bytes, stream, err);
    free(bytes);
    return ok;
}

static int compare_old_addresses(const void *a, const void *b)
{
    const Move *first = a, *second = b;
    return COMPARE(first->from->region.address, second->from->region.address);
}

static bool plan_moves(const Module *module, LoadedProgram *to, MoveList *moves, Error *err)
{
    for (size_t i = 0; i < to->program->global_count; i++) {
        Variable *new = &to->variables[i];
        Variable *old = variables_find_predecessor(module, new);
        if (!old)
            continue;
        if (!LIST_PUSH(*moves, (Move){ .old = old, .new = new }))
            return FAIL_NO_MEMORY(err);
        Move *move = &moves->items[moves->count - 1];
        if (!variable_open(old, &move->from, err) || !variable_open(new, &move->to, err))
            return false;
    }
    if (moves->count)
        qsort(moves->items, moves->count, sizeof(Move), compare_old_addresses);
    return true;
}

/* Swaps the memory of the two buffers. The script's view then shows the new variable, and releasing
 * the other buffer releases the old code. */
static void move_view(Buffer *view, Buffer *fresh)
{
    Buffer old = *view;
    view->region = fresh->region;
    view->owner = fresh->owner;
    fresh->region = old.region;
    fresh->owner = old.owner;
}

typedef struct {
    uint64_t old_address;
    Error *err;
} MovedView;

/* Redirects a pointer that the script stored, unless a kernel has overwritten it since. */
static bool follow_move(Span slot, const Array *target, void *user)
{
    const MovedView *moved = user;
    Stream *stream = slot.buffer->device->default_stream;
    uint64_t stored, wanted = array_address(target);
    return transfer_read(slot, &stored, stream, moved->err) &&
           (stored != moved->old_address + target->offset ||
            transfer_write(slot, &wanted, stream, moved->err));
}

static bool hand_over_view(Module *module, const Move *move, Error *err)
{
    Buffer *view = move->old->view;
    move_view(view, move->to);
    move->old->view = NULL;
    move->new->view = view;
    move->new->is_kept = true;
    for (size_t i = 0; i < module->exposed.count; i++)
        if (module->exposed.items[i] == move->old)
            module->exposed.items[i] = move->new;
    return variable_back_up(move->new, view, err) &&
           pointer_refs_visit_to(view, follow_move,
                                 &(MovedView){ move->from->region.address, err });
}

bool variables_move(Module *module, LoadedProgram *to, Error *err)
{
    Device *device = to->device;
    MoveList moves = { 0 };
    captures_collect(device);
    bool ok = plan_moves(module, to, &moves, err);
    if (ok && moves.count && device->work->captures)
        ok = FAIL(err, ERROR_INVALID,
                  "cannot replace the code of %s while the host keeps a captured graph: the "
                  "variables would move, and the graph would go on using the old ones",
                  module->source.label);
    for (size_t i = 0; ok && i < moves.count; i++)
        ok = move_contents(module, &moves.items[i], &moves, err);
    ok = ok && (!moves.count || pointer_layouts_visit(device, relocate_array, &moves, err));
    ok = ok && device_sync(device, err);
    for (size_t i = 0; ok && i < moves.count; i++)
        ok = !moves.items[i].old->view || hand_over_view(module, &moves.items[i], err);
    for (size_t i = 0; i < moves.count; i++) {
        if (moves.items[i].from)
            buffer_release(moves.items[i].from);
        if (moves.items[i].to)
            buffer_release(moves.items[i].to);
    }
    LIST_FREE(moves);
    return ok;
}
