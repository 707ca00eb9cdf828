/* A program as a pack stores it.
 *
 *   program = type-count {built-in name} {type} body
 *
 * Types refer to each other by number, from 1. A kind is stored by name, and a built-in type with
 * its whole layout, so a release or a platform that differs in either can tell. */
#include "base/hash.h"
#include "pack/pack.h"
#include "pack/records.h"
#include "pack/validate.h"

_Static_assert(USES_DYNAMIC_SHARED == 1 && USES_TEX1D == 2 && USES_TEX1D_FETCH == 4 &&
                   USES_FUNCTION_POINTERS == 8 && USES_STATIC_VARIABLES == 16 &&
                   LAYOUT_RIGHT == 0 && LAYOUT_LEFT == 1 && LAYOUT_STRIDE == 2,
               "packs hold these values");

/* A number's kind is named as its dtype. */
static const char *const kind_names[] = {
    [TYPE_VOID] = "void",       [TYPE_POINTER] = "pointer", [TYPE_ARRAY] = "array",
    [TYPE_STRUCT] = "struct",   [TYPE_UNION] = "union",     [TYPE_FUNCTION] = "function",
    [TYPE_BYTES] = "bytes",     [TYPE_INT128] = "int128",   [TYPE_MDSPAN] = "mdspan",
    [TYPE_TEXTURE] = "texture", [TYPE_SURFACE] = "surface", [TYPE_TENSOR_MAP] = "tensor map",
};

typedef struct {
    Type type;
    const char *kind;
    size_t extent_count;
    const char *built_in_name; /* NULL for one of the program's own */
    const Type *meant;         /* what a reference to it gives: `type`, or else a built-in one */
} StoredType;

static const Column number_columns[] = { { .kind = COLUMN_NUMBER, .size = sizeof(uint64_t) },
                                         END_OF_COLUMNS };
static const Column text_columns[] = { { .kind = COLUMN_TEXT }, END_OF_COLUMNS };
static const Column built_in_columns[] = { COLUMN(OPTIONAL_TEXT, StoredType, built_in_name),
                                           END_OF_COLUMNS };

static const Column field_columns[] = {
    COLUMN(TEXT, Field, name),        COLUMN(REFERENCE, Field, type),
    COLUMN(NUMBER, Field, offset),    COLUMN(NUMBER, Field, bit_offset),
    COLUMN(NUMBER, Field, bit_count), END_OF_COLUMNS,
};

static const Column type_columns[] = {
    COLUMN(TEXT, StoredType, kind),
    COLUMN(TEXT, StoredType, type.name),
    COLUMN(NUMBER, StoredType, type.size),
    COLUMN(NUMBER, StoredType, type.align),
    COLUMN(REFERENCE, StoredType, type.element),
    COLUMN(NUMBER, StoredType, type.count),
    LIST_COLUMN(StoredType, type.fields, type.field_count, field_columns),
    COLUMN(NUMBER, StoredType, type.layout),
    LIST_COLUMN(StoredType, type.static_extents, extent_count, number_columns),
    COLUMN(FLAG, StoredType, type.points_to_const),
    COLUMN(FLAG, StoredType, type.is_size),
    COLUMN(FLAG, StoredType, type.any_sign),
    COLUMN(FLAG, StoredType, type.untyped),
    END_OF_COLUMNS,
};

static const Column parameter_columns[] = {
    COLUMN(TEXT, Parameter, name),
    COLUMN(REFERENCE, Parameter, type),
    COLUMN(NUMBER, Parameter, offset),
    END_OF_COLUMNS,
};

static const Column kernel_columns[] = {
    COLUMN(TEXT, KernelInfo, name),
    COLUMN(TEXT, KernelInfo, symbol),
    LIST_COLUMN(KernelInfo, parameters, parameter_count, parameter_columns),
    COLUMN(NUMBER, KernelInfo, argument_size),
    COLUMN(NUMBER, KernelInfo, uses),
    COLUMN(NUMBER, KernelInfo, required_block.x),
    COLUMN(NUMBER, KernelInfo, required_block.y),
    COLUMN(NUMBER, KernelInfo, required_block.z),
    COLUMN(FLAG, KernelInfo, grid_counts_clusters),
    END_OF_COLUMNS,
};

static const Column template_parameter_columns[] = {
    COLUMN(TEXT, TemplateParameter, name),
    COLUMN(OPTIONAL_TEXT, TemplateParameter, default_argument),
    COLUMN(FLAG, TemplateParameter, is_type),
    COLUMN(FLAG, TemplateParameter, is_pack),
    END_OF_COLUMNS,
};

static const Column rule_columns[] = {
    COLUMN(NUMBER, DeductionRule, argument),
    COLUMN(NUMBER, DeductionRule, parameter),
    COLUMN(NUMBER, DeductionRule, position),
    COLUMN(NUMBER, DeductionRule, pointer_depth),
    COLUMN(FLAG, DeductionRule, is_nested),
    COLUMN(FLAG, DeductionRule, is_mdspan),
    END_OF_COLUMNS,
};

static const Column template_columns[] = {
    COLUMN(TEXT, TemplateInfo, name),
    COLUMN(TEXT, TemplateInfo, heading),
    COLUMN(TEXT, TemplateInfo, signature),
    COLUMN(NUMBER, TemplateInfo, argument_count),
    LIST_COLUMN(TemplateInfo, parameters, parameter_count, template_parameter_columns),
    LIST_COLUMN(TemplateInfo, rules, rule_count, rule_columns),
    COLUMN(FLAG, TemplateInfo, prefers_int64_t),
    END_OF_COLUMNS,
};

static const Column global_columns[] = {
    COLUMN(TEXT, GlobalInfo, name),           COLUMN(NUMBER, GlobalInfo, owner),
    COLUMN(TEXT, GlobalInfo, symbol),         COLUMN(REFERENCE, GlobalInfo, type),
    COLUMN(FLAG, GlobalInfo, is_const),       COLUMN(FLAG, GlobalInfo, is_hidden),
    COLUMN(NUMBER, GlobalInfo, initial_hash), COLUMN(FLAG, GlobalInfo, points_to_variables),
    COLUMN(FLAG, GlobalInfo, points_to_code), END_OF_COLUMNS,
};

static const Column body_columns[] = {
    LIST_COLUMN(OwnedProgram, program.kernels, program.kernel_count, kernel_columns),
    LIST_COLUMN(OwnedProgram, program.templates, program.template_count, template_columns),
    LIST_COLUMN(OwnedProgram, program.instantiated, instantiated_count, text_columns),
    LIST_COLUMN(OwnedProgram, program.globals, program.global_count, global_columns),
    COLUMN(FLAG, OwnedProgram, program.prints),
    COLUMN(FLAG, OwnedProgram, program.launches_kernels),
    COLUMN(OPTIONAL_TEXT, OwnedProgram, program.needs_gpu),
    COLUMN(OPTIONAL_TEXT, OwnedProgram, program.unresolved),
    COLUMN(TEXT, OwnedProgram, program.log),
    COLUMN(BYTES, OwnedProgram, program.ptx),
    COLUMN(BYTES, OwnedProgram, program.cubin),
    END_OF_COLUMNS,
};

static const char *kind_name(TypeKind kind)
{
    return kind < NUMBER_COUNT ? type_scalar(kind)->name : kind_names[kind];
}

typedef struct {
    const Type *type;
    uint64_t number;
    UT_hash_handle hh;
} SeenType;

/* The table keeps its items in the order of their numbers. */
typedef struct {
    RecordCoder coder;
    SeenType *seen;
} ProgramWriter;

static void write_reference(RecordCoder *coder, const void **type)
{
    ProgramWriter *writer = (ProgramWriter *)coder;
    SeenType *seen;
    HASH_FIND_PTR(writer->seen, type, seen);
    if (*type && !seen) {
        seen = arena_alloc(coder->arena, 1, sizeof *seen);
        if (seen) {
            *seen = (SeenType){ .type = *type, .number = HASH_COUNT(writer->seen) + 1 };
            HASH_ADD_PTR(writer->seen, type, seen);
        }
        coder->out->failed |= !seen || !HASH_ADDED(seen);
    }
    record_code_number(coder, &(uint64_t){ seen ? seen->number : 0 });
}

/* The parts are made last to first, since each one's references find the types before it. */
void pack_program_write(const OwnedProgram *owned, Writer *out)
{
    Arena scratch = { 0 };
    Writer body = { 0 }, types = { 0 }, names = { 0 };
    ProgramWriter writer = { .coder = {
                                 .out = &body, .arena = &scratch, .refer = write_reference } };
    record_code(&writer.coder, body_columns, (OwnedProgram *)owned);
    writer.coder.out = &types;
    for (const SeenType *seen = writer.seen; seen; seen = seen->hh.next) {
        const Type *type = seen->type;
        StoredType stored = { .type = *type,
                              .kind = kind_name(type->kind),
                              .extent_count = type->kind == TYPE_MDSPAN ? type->count : 0,
                              .built_in_name = type->set ? NULL : type->name };
        record_code(&(RecordCoder){ .out = &names }, built_in_columns, &stored);
        record_code(&writer.coder, type_columns, &stored);
    }
    record_code_number(&(RecordCoder){ .out = out }, &(uint64_t){ HASH_COUNT(writer.seen) });
    Writer *parts[] = { &names, &types, &body };
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        writer_add(out, writer_bytes(parts[i]));
        out->failed |= parts[i]->failed;
        writer_free(parts[i]);
    }
    HASH_CLEAR(hh, writer.seen);
    arena_free(&scratch);
}

typedef struct {
    RecordCoder coder;
    StoredType *types;
    uint64_t count;
} ProgramReader;

static void read_reference(RecordCoder *coder, const void **type)
{
    const ProgramReader *reader = (ProgramReader *)coder;
    uint64_t number = 0;
    record_code_number(coder, &number);
    coder->in.failed |= number > reader->count;
    *type = number && !coder->in.failed ? reader->types[number - 1].meant : NULL;
}

static bool read_kind(StoredType *stored)
{
    Type *type = &stored->type;
    while (type->kind < COUNT_OF(kind_names) && strcmp(stored->kind, kind_name(type->kind)) != 0)
        type->kind++;
    return type->kind < COUNT_OF(kind_names) &&
           stored->extent_count == (type->kind == TYPE_MDSPAN ? type->count : 0);
}

static void read_types(ProgramReader *reader, TypeSet *set)
{
    RecordCoder *coder = &reader->coder;
    record_code_number(coder, &reader->count);
    reader->types = record_allocate(coder, reader->count, sizeof *reader->types);
    for (size_t i = 0; !coder->in.failed && i < reader->count; i++) {
        StoredType *stored = &reader->types[i];
        record_code(coder, built_in_columns, stored);
        const char *name = coder->in.failed ? NULL : stored->built_in_name;
        const Type *built_in = name ? type_find(name) : NULL;
        stored->meant = built_in ? built_in : &stored->type;
        stored->type.set = set;
    }
    for (size_t i = 0; !coder->in.failed && i < reader->count; i++) {
        record_code(coder, type_columns, &reader->types[i]);
        coder->in.failed = coder->in.failed || !read_kind(&reader->types[i]);
    }
}

/* A program may have its own copy of a vector type, which must still match arrays of that dtype. */
static const Type *counterpart(const StoredType *stored)
{
    const Type *named = type_is_vector(&stored->type) ? type_find(stored->type.name) : NULL;
    return named && type_is_vector(named) && !stored->built_in_name ? named : stored->meant;
}

static bool check_built_in_types(const ProgramReader *reader, Error *err)
{
    for (size_t i = 0; i < reader->count; i++) {
        const Type *baked = &reader->types[i].type, *here = counterpart(&reader->types[i]);
        if (!type_equal(baked, here))
            return FAIL(err, ERROR_INVALID,
                        "the pack was baked on another platform, where the type %s has another "
                        "layout (%zu bytes, and %zu here); bake it on this one",
                        here->name, baked->size, here->size);
    }
    return true;
}

static bool read_program(OwnedProgram *owned, Bytes bytes, Error *err)
{
    ProgramReader reader = {
        .coder = { .in.rest = bytes, .arena = &owned->types->arena, .refer = read_reference }
    };
    read_types(&reader, owned->types);
    reader.coder.arena = &owned->arena;
    record_code(&reader.coder, body_columns, owned);
    bool is_sound = !reader.coder.in.failed && !reader.coder.in.rest.size;
    TypeList types = { 0 };
    if (reader.coder.lacks_memory || (is_sound && !LIST_RESERVE(types, reader.count)))
        return FAIL_NO_MEMORY(err);
    for (; is_sound && types.count < reader.count; types.count++)
        types.items[types.count] = (CheckedType){ .type = &reader.types[types.count].type };
    is_sound = is_sound && types_are_sound(types) && program_is_sound(&owned->program);
    LIST_FREE(types);
    return (is_sound || FAIL(err, ERROR_INVALID, "the pack is damaged: a program is malformed")) &&
           check_built_in_types(&reader, err);
}

OwnedProgram *pack_program_read(Bytes bytes, Error *err)
{
    OwnedProgram *owned = program_create();
    if (owned ? read_program(owned, bytes, err) : FAIL_NO_MEMORY(err))
        return owned;
    program_free(owned);
    return NULL;
}
