#include "core/examine/stores.h"

#include "compiler/reflect/dwarf_types.h"
#include "interpreter/source.h"
#include "types/number.h"

#include <inttypes.h>

/* The array or the variable that a store went to. */
typedef struct {
    const Type *type; /* of one element, if it is indexed; NULL if unknown */
    bool is_indexed;
    uint64_t offset; /* of the store */
} Target;

/* Appends the indices and fields that lead to the byte at *offset, as far as the first part that
 * has at most `size` bytes or cannot be divided. Returns that part, and makes *offset relative to
 * it. */
static const Type *append_path(Writer *name, const Type *type, uint64_t *offset, size_t size)
{
    if (type->kind == TYPE_ARRAY && type->element->size) {
        writer_format(name, "[%" PRIu64 "]", *offset / type->element->size);
        *offset %= type->element->size;
        return append_path(name, type->element, offset, size);
    }
    for (size_t i = 0; type->size > size && i < type->field_count; i++) {
        const Field *field = &type->fields[i];
        if (!field->bit_count && *offset - field->offset < field->type->size) {
            writer_format(name, ".%s", field->name);
            *offset -= field->offset;
            return append_path(name, field->type, offset, size);
        }
    }
    return type;
}

/* Looks for the pointer among the arguments that is nearest below a store, in the same array. */
typedef struct {
    const unsigned char *arguments;
    const TraceStore *store;
    const Parameter *visited, *parameter;
    uint64_t pointer_offset;
    Target target;
} PointerSearch;

static bool consider_pointer(void *user, const Type *type, size_t offset)
{
    PointerSearch *search = user;
    uint64_t distance = search->store->address - LOAD_AS(uint64_t, search->arguments + offset);
    if (distance <= search->store->offset &&
        (!search->parameter || distance < search->target.offset)) {
        search->parameter = search->visited;
        search->pointer_offset = offset - search->visited->offset;
        search->target = (Target){ type->element, true, distance };
    }
    return true;
}

/* Memory that no argument points to is named by its address. */
static Target name_array(const Replica *replica, const TraceStore *store, Writer *name)
{
    PointerSearch search = { .arguments = replica->launch.arguments, .store = store };
    for (size_t i = 0; i < replica->kernel->parameter_count; i++) {
        const Parameter *parameter = search.visited = &replica->kernel->parameters[i];
        type_visit_pointers(parameter->type, parameter->offset, consider_pointer, &search);
    }
    if (!search.parameter) {
        writer_format(name, "0x%" PRIx64, store->address - store->offset);
        return (Target){ NULL, true, store->offset };
    }
    writer_add_text(name, search.parameter->name);
    append_path(name, search.parameter->type, &search.pointer_offset, 1);
    return search.target;
}

/* NVRTC describes no shared variable, so the type of one is unknown. */
static bool name_variable(Probed *probed, const TraceStore *store, Writer *name, Target *out,
                          Error *err)
{
    Bytes own = source_static_name(store->symbol);
    Die *die = dwarf_find(&probed->dwarf, store->symbol);
    writer_add(name, own.size ? own : bytes_of(die && die->name ? die->name : store->symbol));
    *out = (Target){ NULL, false, store->offset };
    return !die || dwarf_type(probed->types, die->type, &out->type, err);
}

static const Type *stored_type(PtxType type)
{
    static const TypeKind integers[] = { TYPE_INT8, TYPE_INT16, TYPE_INT32, TYPE_INT64 };
    unsigned size = MIN(ptx_type_size(type), sizeof(uint64_t));
    return type_scalar(type == PTX_F32   ? TYPE_FLOAT32
                       : type == PTX_F64 ? TYPE_FLOAT64
                                         : integers[__builtin_ctz(size)]);
}

/* Appends the path to the part of the target that starts at its offset, and returns the part's
 * type. Returns NULL if there is no such part of at most `size` bytes. */
static const Type *append_part(Writer *name, Target target, size_t size)
{
    if (!target.type || (target.is_indexed && !target.type->size))
        return NULL;
    if (target.is_indexed) {
        writer_format(name, "[%" PRIu64 "]", target.offset / target.type->size);
        target.offset %= target.type->size;
    }
    const Type *part = append_path(name, target.type, &target.offset, size);
    return !target.offset && part->size && part->size <= size ? part : NULL;
}

/* A store that does not fit the declared type went through a cast, as is usual with dynamic shared
 * memory. The target is then taken as an array of what was stored. */
static bool add_parts(NamedStores *out, const TraceStore *store, Target target, Writer *name)
{
    const Type *stored = stored_type(store->type);
    size_t root_size = writer_bytes(name).size;
    for (size_t done = 0; done < store->size;) {
        const Type *part = append_part(name, target, store->size - done);
        if (!part || (type_is_float(stored) && type_is_integer(part))) {
            writer_truncate(name, root_size);
            if (target.is_indexed || store->object_size > stored->size)
                writer_format(name, "[%" PRIu64 "]", target.offset / stored->size);
            part = stored;
        }
        if (part->size > store->size - done)
            break;
        const char *copy = name->failed ? NULL : arena_format(&out->names, "%s", writer_text(name));
        if (!copy ||
            !LIST_PUSH(out->list, (NamedStore){ store->step, copy, part, store->value + done }))
            return false;
        writer_truncate(name, root_size);
        done += part->size;
        target.offset += part->size;
    }
    return true;
}

bool stores_name(Replica *replica, const ThreadTrace *trace, NamedStores *out, Error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < trace->stores.count; i++) {
        const TraceStore *store = &trace->stores.items[i];
        Writer name = { 0 };
        Target target;
        if (store->symbol)
            ok = name_variable(&replica->probed, store, &name, &target, err);
        else
            target = name_array(replica, store, &name);
        ok = ok && (add_parts(out, store, target, &name) || FAIL_NO_MEMORY(err));
        writer_free(&name);
    }
    return ok;
}

void named_stores_free(NamedStores *stores)
{
    LIST_FREE(stores->list);
    arena_free(&stores->names);
}
