/* A module's __device__ and __constant__ variables: views of them, and their move to new code. */
#include "core/holds.h"
#include "core/module.h"
#include "core/recovery.h"

#include <string.h>

static const char *key_of(const GlobalInfo *global)
{
    return global->name ? global->name : global->symbol;
}

static const GlobalInfo *find_global(const Program *program, const char *name)
{
    for (size_t i = 0; i < program->global_count; i++)
        if (!strcmp(key_of(&program->globals[i]), name))
            return &program->globals[i];
    return NULL;
}

static Variable *find_variable(const Module *module, const Device *device, const char *name)
{
    for (size_t i = 0; i < module->variables.count; i++) {
        Variable *variable = &module->variables.items[i];
        if (variable->buffer->device == device && !strcmp(variable->name, name))
            return variable;
    }
    return NULL;
}

static bool fail_no_global(const Module *module, const Program *program, const char *name,
                           Error *err)
{
    error_set(err, ERROR_INVALID, "%s has no __device__ or __constant__ variable '%s'",
              module->source.label, name);
    const char *separator = "; it has ";
    for (size_t i = 0; i < program->global_count; i++) {
        if (program->globals[i].name) {
            error_append(err, "%s%s", separator, program->globals[i].name);
            separator = ", ";
        }
    }
    return false;
}

static bool expose(Module *module, Build *build, const GlobalInfo *global, Buffer **out, Error *err)
{
    const Variable *known = find_variable(module, build->device, key_of(global));
    if (known) {
        *out = known->buffer;
        return true;
    }
    const char *name = arena_format(&module->arena, "%s", key_of(global));
    if (!name || !LIST_RESERVE(module->variables, module->variables.count + 1))
        return FAIL_NO_MEMORY(err);
    if (!build_open_variable(build, global, out, err))
        return false;
    if (!recovery_protect(*out, err)) {
        buffer_release(*out);
        return false;
    }
    module->variables.items[module->variables.count++] = (Variable){ name, *out };
    return true;
}

bool module_global(Module *module, const char *name, Shape *shape, Array *out, Error *err)
{
    Build *build;
    if (!module_main_build(module, &build, err))
        return false;
    const GlobalInfo *global = find_global(build->program, name);
    if (!global)
        return fail_no_global(module, build->program, name, err);

    const Type *type = shape_of_type(global->type, shape);
    if (!shape->rank)
        shape->extents[shape->rank++] = 1;
    *out = (Array){ .dtype = type, .rank = shape->rank, .extents = shape->extents };
    if (!shape_count(shape, type, &out->count, err) ||
        !expose(module, build, global, &out->buffer, err))
        return false;
    return (type->size && array_bytes(out) <= out->buffer->region.size) ||
           FAIL(err, ERROR_INVALID, "the layout of '%s' is not known", name);
}

typedef struct {
    const GlobalInfo *global;
    Buffer *from, *to;
} Move;

typedef LIST(Move) MoveList;

typedef struct {
    const MoveList *moves;
    unsigned char *contents;
    const unsigned char *initial;
} Relocation;

/* The old code's functions go with it, so pointers to functions start afresh. */
static bool relocate_pointer(void *user, const Type *type, size_t offset)
{
    const Relocation *relocation = user;
    uint64_t pointer;
    bool is_code = type->element->kind == TYPE_FUNCTION;
    memcpy(&pointer, (is_code ? relocation->initial : relocation->contents) + offset,
           sizeof pointer);
    const Move *target = NULL;
    for (size_t i = 0; !is_code && i < relocation->moves->count; i++) {
        const Move *move = &relocation->moves->items[i];
        uint64_t distance = pointer - move->from->region.address;
        if (distance < move->from->region.size || (!target && distance == move->from->region.size))
            target = move;
    }
    if (target)
        pointer += target->to->region.address - target->from->region.address;
    memcpy(relocation->contents + offset, &pointer, sizeof pointer);
    return true;
}

static bool move_contents(const Move *move, const MoveList *moves, Error *err)
{
    size_t size = move->global->type->size;
    Span from = { move->from, 0, size }, to = { move->to, 0, size };
    Stream *stream = move->to->device->default_stream;
    if (move->global->is_const)
        return true;
    if (!type_has_pointers(move->global->type))
        return transfer_copy(to, from, stream, err);

    unsigned char *bytes = calloc(2, size);
    if (!bytes)
        return FAIL_NO_MEMORY(err);
    Relocation relocation = { moves, bytes, bytes + size };
    bool ok = transfer_read(from, bytes, stream, err) &&
              transfer_read(to, bytes + size, stream, err) &&
              type_visit_pointers(move->global->type, 0, relocate_pointer, &relocation) &&
              transfer_write(to, bytes, stream, err);
    free(bytes);
    return ok;
}

static bool plan_moves(Build *from, Build *to, MoveList *moves, Error *err)
{
    for (size_t i = 0; i < from->program->global_count; i++) {
        const GlobalInfo *old = &from->program->globals[i];
        const GlobalInfo *new = find_global(to->program, key_of(old));
        if (!new || !type_equal(old->type, new->type))
            continue;
        if (!LIST_PUSH(*moves, (Move){ .global = new }))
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

static void disown_stale_views(Module *module, const Build *old)
{
    size_t kept = 0;
    for (size_t i = 0; i < module->variables.count; i++) {
        Variable variable = module->variables.items[i];
        if (variable.buffer->lender.user == old) {
            variable.buffer->staleness =
                "it was a global that has since changed its type, or gone; "
                "ask the module for it again";
            buffer_release(variable.buffer);
        } else {
            module->variables.items[kept++] = variable;
        }
    }
    module->variables.count = kept;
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
    ok = ok && device_sync(device, err);
    for (size_t i = 0; ok && i < moves.count; i++) {
        const Move *move = &moves.items[i];
        const Variable *variable = find_variable(module, device, key_of(move->global));
        if (variable) {
            move_view(variable->buffer, move->to);
            ok = recovery_protect(variable->buffer, err) &&
                 holds_visit(variable->buffer, follow_move,
                             &(Follower){ move->from->region.address, err });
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
