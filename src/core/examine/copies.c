#include "core/examine/copies.h"

#include "core/code/variables.h"
#include "core/graphics/texture.h"
#include "core/memory/allocation.h"
#include "core/memory/pointer_graph.h"
#include "core/memory/pointer_refs.h"
#include "core/memory/strides.h"
#include "core/memory/transfer.h"
#include "interpreter/texture.h"
#include "program/names.h"
#include "types/number.h"

enum { ALIGNMENT = 256, CHUNK = 4 << 10, LEAST_LAZY_SIZE = 8 << 20 };

typedef struct Copy {
    Buffer *original; /* retained */
    uint64_t address;
    unsigned char *bytes;
    void *allocation;   /* holds `bytes`, unless the original is a variable */
    bool *has_chunk;    /* NULL if all the bytes have been copied */
    const Type *layout; /* the type of its elements, if that has pointers; else NULL */
    bool is_pointed_to; /* by something other than the arguments */
    bool is_rewritten;
    MachineTexture texture;
    uint64_t handles[FACE_COUNT];
    UT_hash_handle hh, address_hh;
} Copy;

/* Bytes whose pointers are being rewritten: those of a copy, or else the arguments. */
typedef struct {
    Copies *copies;
    const Copy *holder;
    unsigned char *bytes;
    const unsigned char *initial; /* for a variable, its bytes as the code was loaded */
    Error *err;
} CopyRewriter;

static bool read_original(Span span, void *bytes, Error *err)
{
    return !span.size || transfer_read(span, bytes, span.buffer->device->default_stream, err);
}

static Span whole(Buffer *buffer)
{
    return (Span){ buffer, 0, buffer->region.size };
}

static Copy *find_copy(const Copies *copies, const Buffer *original)
{
    Copy *copy;
    HASH_FIND(hh, copies->by_original, (const void *)&original, sizeof(Buffer *), copy);
    return copy;
}

/* Returns a copy that has no bytes yet, or NULL if memory runs out. */
static Copy *add_copy(Copies *copies, Buffer *original)
{
    Copy *copy = calloc(1, sizeof *copy);
    if (!copy)
        return NULL;
    copy->original = original;
    HASH_ADD(hh, copies->by_original, original, sizeof(Buffer *), copy);
    if (!HASH_ADDED(copy)) {
        free(copy);
        return NULL;
    }
    buffer_retain(original);
    return copy;
}

static bool copy_texture(Copies *copies, Copy *copy, Texture *texture, Error *err)
{
    size_t size = texture_size(&texture->plan.format);
    Array texels = { .dtype = type_scalar(TYPE_UINT8), .count = size };
    copy->allocation = malloc(size);
    if (!copy->allocation)
        return FAIL_NO_MEMORY(err);
    if (!buffer_create(copies->device, MEMORY_DEVICE, size, &texels.buffer, err))
        return false;
    copy->texture = (MachineTexture){ texture->plan.format, copy->allocation };
    bool ok = texture_read(texture, &texels, copies->device->default_stream, err) &&
              read_original((Span){ texels.buffer, 0, size }, copy->allocation, err) &&
              machine_add_texture(copies->machine, &copy->texture, copy->handles, err);
    buffer_release(texels.buffer);
    return ok;
}

/* The pointer that a script or a host is given for the buffer. */
static uint64_t outside_address(const Buffer *buffer)
{
    return buffer->device->backend->uses_host_memory ? (uintptr_t)buffer->region.host
                                                     : buffer->region.address;
}

/* That pointer leads to the copy too, since it may be kept where no type shows it. */
static bool keep_old_address(const Copies *copies, const Copy *copy, Error *err)
{
    uint64_t address = outside_address(copy->original);
    return !address || !copy->original->region.size ||
           machine_alias(copies->machine, copy->address, address, err);
}

static bool copy_array(Copies *copies, Copy *copy, const Type *element, Error *err)
{
    Buffer *original = copy->original;
    size_t size = original->region.size;
    const PointerNode *node = find_node(original);
    copy->layout = node && node->layout                    ? node->layout
                   : element && type_has_pointers(element) ? element
                                                           : NULL;
    copy->allocation = calloc(1, size + ALIGNMENT);
    if (!copy->allocation)
        return FAIL(err, ERROR_HOST_MEMORY,
                    "out of host memory for the copy of an array of %zu bytes", size);
    /* The copy is aligned as the original is. */
    copy->bytes = (unsigned char *)copy->allocation +
                  (original->region.address - (uintptr_t)copy->allocation) % ALIGNMENT;
    if (!machine_map(copies->machine, copy->bytes, size, &copy->address, err) ||
        !keep_old_address(copies, copy, err))
        return false;
    machine_mark_written(copies->machine, copy->address, size);
    if (!copies->is_lazy || size < LEAST_LAZY_SIZE || copy->layout || (node && node->refs))
        return read_original(whole(original), copy->bytes, err);
    copy->has_chunk = calloc(divide_up(size, CHUNK), sizeof(bool));
    if (copy->has_chunk)
        HASH_ADD(address_hh, copies->by_address, address, sizeof copy->address, copy);
    return copy->address_hh.tbl || FAIL_NO_MEMORY(err);
}

/* `element` is what the pointer that leads to the buffer points to, or NULL. */
static bool copy_of(Copies *copies, Buffer *original, const Type *element, Copy **out, Error *err)
{
    *out = find_copy(copies, original);
    if (*out)
        return true;
    if (!buffer_usable(original, err))
        return false;
    *out = add_copy(copies, original);
    if (!*out)
        return FAIL_NO_MEMORY(err);
    Texture *texture = texture_of(original);
    return texture ? copy_texture(copies, *out, texture, err)
                   : copy_array(copies, *out, element, err);
}

bool copies_fill(void *user, uint64_t array, const uint64_t *offsets, size_t count,
                 uint64_t *filled, Error *err)
{
    const Copies *copies = user;
    Copy *copy;
    HASH_FIND(address_hh, copies->by_address, &array, sizeof array, copy);
    /* Chunks are counted from an aligned address, so that no access lies in two of them. */
    size_t skew = array % ALIGNMENT;
    for (size_t i = 0; copy && i < count; i++) {
        size_t last = divide_up(copy->original->region.size, CHUNK) - 1;
        size_t chunk = MIN((offsets[i] + skew) / CHUNK, last);
        if (copy->has_chunk[chunk])
            continue;
        size_t start = chunk ? chunk * CHUNK - skew : 0;
        size_t end = chunk == last ? SIZE_MAX : (chunk + 1) * CHUNK - skew;
        Span span = span_part(whole(copy->original), start, end - start);
        if (!read_original(span, copy->bytes + start, err))
            return false;
        copy->has_chunk[chunk] = true;
        *filled += span.size;
    }
    return true;
}

/* Pointers */

/* With `or_end`, a pointer just past the buffer counts too. */
static bool leads_to(const Buffer *buffer, uint64_t pointer, bool or_end)
{
    if (buffer->handles)
        return pointer == buffer->handles[FACE_TEXTURE] || pointer == buffer->handles[FACE_SURFACE];
    return pointer - buffer->region.address < buffer->region.size + or_end;
}

static Buffer *search_given(const Copies *copies, uint64_t pointer, bool or_end)
{
    for (size_t i = 0; i < copies->given->count; i++)
        if (leads_to(copies->given->items[i], pointer, or_end))
            return copies->given->items[i];
    return NULL;
}

static Buffer *search_known(const Copies *copies, uint64_t pointer)
{
    size_t after = 0;
    for (size_t end = copies->known.count; after < end;) {
        size_t middle = after + (end - after) / 2;
        if (copies->known.items[middle]->region.address <= pointer)
            after = middle + 1;
        else
            end = middle;
    }
    Buffer *nearest = after ? copies->known.items[after - 1] : NULL;
    return nearest && leads_to(nearest, pointer, true) ? nearest : NULL;
}

static Buffer *find_target(const CopyRewriter *rewriter, size_t offset, uint64_t pointer)
{
    const Copies *copies = rewriter->copies;
    if (!rewriter->holder) {
        Buffer *given = search_given(copies, pointer, false);
        given = given ? given : search_given(copies, pointer, true);
        return given ? given : search_known(copies, pointer);
    }
    const Array *held = pointer_refs_find(rewriter->holder->original, offset, pointer);
    return held ? held->buffer : search_known(copies, pointer);
}

static bool redirect(const CopyRewriter *rewriter, size_t offset, Buffer *target,
                     const Type *element)
{
    Copy *copy;
    uint64_t pointer;
    memcpy(&pointer, rewriter->bytes + offset, sizeof pointer);
    if (!copy_of(rewriter->copies, target, element, &copy, rewriter->err))
        return false;
    copy->is_pointed_to |= rewriter->holder != NULL;
    pointer = target->handles ? copy->handles[pointer != target->handles[FACE_TEXTURE]]
                              : pointer - target->region.address + copy->address;
    memcpy(rewriter->bytes + offset, &pointer, sizeof pointer);
    return true;
}

static bool rewrite_pointer(void *user, const Type *type, size_t offset)
{
    const CopyRewriter *rewriter = user;
    uint64_t pointer;
    memcpy(&pointer, rewriter->bytes + offset, sizeof pointer);
    /* A function has the same number in all of a module's code. */
    if (!pointer || (type->element && type->element->kind == TYPE_FUNCTION))
        return true;
    Buffer *target = find_target(rewriter, offset, pointer);
    if (target)
        return redirect(rewriter, offset, target, type->element);
    uint64_t initial = 0;
    if (rewriter->initial)
        memcpy(&initial, rewriter->initial + offset, sizeof initial);
    if (initial) /* it is taken to point to the same string literal as it did at first */
        memcpy(rewriter->bytes + offset, &initial, sizeof initial);
    else
        rewriter->copies->has_lost_pointer |= !type->untyped;
    return true;
}

/* For a stored pointer that the copy's layout does not show. */
static bool rewrite_reference(Span slot, const Array *target, void *user)
{
    const CopyRewriter *rewriter = user;
    uint64_t stored = array_stored_value(target);
    return memcmp(rewriter->bytes + slot.offset, &stored, sizeof stored) != 0 ||
           redirect(rewriter, slot.offset, target->buffer, target->dtype);
}

/* No type shows an object's pointer to its virtual table, and on the CPU device keep_old_address
 * does not help. So any word that points into a virtual table is taken to be such a pointer. */
static bool rewrite_table_pointers(const CopyRewriter *rewriter, size_t size)
{
    const BufferList *tables = &rewriter->copies->virtual_tables;
    for (size_t i = 0; i < tables->count; i++)
        for (size_t at = 0; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t))
            if (leads_to(tables->items[i], LOAD_AS(uint64_t, rewriter->bytes + at), false) &&
                !redirect(rewriter, at, tables->items[i], NULL))
                return false;
    return true;
}

static bool rewrite_copy(Copies *copies, Copy *copy, const unsigned char *initial, Error *err)
{
    CopyRewriter rewriter = { copies, copy, copy->bytes, initial, err };
    const Type *layout = copy->layout;
    size_t size = copy->original->region.size;
    copy->is_rewritten = true;
    for (size_t at = 0; layout && at + layout->size <= size; at += layout->size)
        if (!type_visit_pointers(layout, at, rewrite_pointer, &rewriter))
            return false;
    return pointer_refs_visit_in(whole(copy->original), rewrite_reference, &rewriter, err) &&
           rewrite_table_pointers(&rewriter, size);
}

/* An integer argument may be an array's `pointer`. */
static bool copy_if_pointer(Copies *copies, uint64_t number, Error *err)
{
    for (size_t i = 0; i < copies->known.count; i++) {
        Buffer *buffer = copies->known.items[i];
        if (buffer->is_shared && number - outside_address(buffer) < buffer->region.size)
            return copy_of(copies, buffer, NULL, &(Copy *){ 0 }, err);
    }
    return true;
}

static bool rewrite_arguments(Copies *copies, const KernelInfo *kernel, unsigned char *bytes,
                              Error *err)
{
    CopyRewriter rewriter = { .copies = copies, .err = err };
    rewriter.bytes = bytes;
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        const Parameter *parameter = &kernel->parameters[i];
        const Type *type = parameter->type;
        bool ok = type->untyped && type->size == sizeof(uint64_t)
                      ? rewrite_pointer(&rewriter, type, parameter->offset)
                      : type_visit_pointers(type, parameter->offset, rewrite_pointer, &rewriter);
        if (ok && type_is_integer(type) && type->size == sizeof(uint64_t))
            ok = copy_if_pointer(copies, LOAD_AS(uint64_t, bytes + parameter->offset), err);
        if (!ok)
            return false;
    }
    return true;
}

/* Variables */

/* Returns NULL if the variable has no storage on the device, and so has its initial value. */
static const Variable *find_original(const Copies *copies, const Module *module,
                                     const GlobalInfo *global)
{
    Variable *const *named;
    const Variable *found = NULL;
    for (size_t i = variables_named(module, global->name, &named); i--;) {
        const Variable *each = named[i];
        if (each->home->device == copies->device && each->home->code && !each->is_disabled &&
            each->global->type->size == global->type->size &&
            (!found || !strcmp(each->global->symbol, global->symbol)))
            found = each;
    }
    return found;
}

static bool add_variable(Copies *copies, const Module *module, MachineCode *code,
                         const GlobalInfo *global, Error *err)
{
    const Variable *variable = find_original(copies, module, global);
    uint64_t address;
    size_t size;
    Buffer *original;
    if (!variable)
        return true;
    if (!machine_find_global(code, global->symbol, &address, &size, err))
        return false;
    if (variable->view)
        original = buffer_retain(variable->view);
    else if (!variable_open(variable, &original, err))
        return false;
    Copy *copy = add_copy(copies, original);
    buffer_release(original);
    if (!copy || !LIST_PUSH(copies->known, original))
        return FAIL_NO_MEMORY(err);
    if (symbol_is_virtual_table(global->symbol) && copies->device->backend->uses_host_memory) {
        copies->is_lazy = false;
        if (!LIST_PUSH(copies->virtual_tables, original))
            return FAIL_NO_MEMORY(err);
    }
    if (size != original->region.size)
        return FAIL(err, ERROR_INVALID, "the variable '%s' has another size on the CPU device",
                    global->name);
    copy->address = address;
    copy->bytes = machine_resolve(copies->machine, address, size);
    copy->layout = type_has_pointers(global->type) ? global->type : NULL;
    copy->is_pointed_to = true;
    /* Nothing has changed a constant that the script cannot see, such as a virtual table. */
    copy->is_rewritten = global->is_const && !variable->view;
    return keep_old_address(copies, copy, err);
}

static bool copy_variable(Copies *copies, Copy *copy, Error *err)
{
    size_t size = copy->original->region.size;
    unsigned char *initial = copy->layout ? malloc(size) : NULL;
    if (copy->layout && !initial)
        return FAIL_NO_MEMORY(err);
    if (initial)
        memcpy(initial, copy->bytes, size);
    bool ok = read_original(whole(copy->original), copy->bytes, err) &&
              rewrite_copy(copies, copy, initial, err);
    free(initial);
    return ok;
}

static int by_rising_address(const void *first, const void *second)
{
    const Region *a = &(*(Buffer *const *)first)->region, *b = &(*(Buffer *const *)second)->region;
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->size, b->size);
}

static bool add_known(Copies *copies, const BufferList *buffers, Error *err)
{
    for (size_t i = 0; i < buffers->count; i++) {
        Buffer *buffer = buffers->items[i];
        if (buffer->device == copies->device && !buffer->staleness &&
            !LIST_PUSH(copies->known, buffer))
            return FAIL_NO_MEMORY(err);
    }
    return true;
}

bool copies_make(Copies *copies, Module *module, const Program *program, MachineCode *code,
                 const KernelInfo *kernel, const BufferList *given, const BufferList *others,
                 unsigned char *bytes, Error *err)
{
    copies->given = given;
    for (size_t i = 0; i < program->global_count; i++)
        if (!add_variable(copies, module, code, &program->globals[i], err))
            return false;
    if (!add_known(copies, given, err) || !add_known(copies, others, err))
        return false;
    if (copies->known.count)
        qsort((void *)copies->known.items, copies->known.count, sizeof(Buffer *),
              by_rising_address);
    if (!rewrite_arguments(copies, kernel, bytes, err))
        return false;
    /* Rewriting one copy may add others to the end of the table. */
    for (Copy *copy = copies->by_original; copy; copy = copy->hh.next) {
        if (copy->is_rewritten || copy->original->handles)
            continue;
        if (!(copy->allocation ? rewrite_copy(copies, copy, NULL, err)
                               : copy_variable(copies, copy, err)))
            return false;
    }
    return true;
}

bool copies_find_view(const Copies *copies, const Array *array, MachineSpan *out)
{
    const Copy *copy = find_copy(copies, array->buffer);
    if (!copy || copy->is_pointed_to || array->buffer->handles || array->buffer->is_shared)
        return false;
    Span span = array_footprint(array);
    *out = (MachineSpan){ copy->address + span.offset, span.size };
    return true;
}

void copies_free(Copies *copies)
{
    Copy *next = copies->by_original;
    HASH_CLEAR(address_hh, copies->by_address);
    HASH_CLEAR(hh, copies->by_original);
    for (Copy *copy; (copy = next);) {
        next = copy->hh.next;
        buffer_release(copy->original);
        free(copy->allocation);
        free(copy->has_chunk);
        free(copy);
    }
    LIST_FREE(copies->known);
    LIST_FREE(copies->virtual_tables);
}
