/* Serialises a Program. Types can form cycles, so they refer to each other by number: the built-in
 * types come first, and then the program's own, in the order in which the encoder meets them. */
#include "base/codec.h"
#include "base/hash.h"
#include "program/builder.h"

typedef struct {
    const Type *type;
    size_t number;
    UT_hash_handle hh;
} NumberedType;

typedef struct {
    Codec codec;
    size_t builtin_count;
    LIST(Type) types;       /* the program's own, by number; an encoder has shallow copies */
    NumberedType *numbered; /* an encoder's index of the originals, kept in codec.arena */
} ProgramCodec;

static size_t count_builtins(void)
{
    size_t count = 0;
    while (type_builtin(count))
        count++;
    return count;
}

/* Gives the type the next number, if it has none yet. */
static size_t number_of(ProgramCodec *encoder, const Type *type)
{
    for (size_t i = 0; !type->set && i < encoder->builtin_count; i++)
        if (type_builtin(i) == type)
            return i;
    NumberedType *entry;
    HASH_FIND_PTR(encoder->numbered, &type, entry);
    if (entry)
        return entry->number;

    size_t number = encoder->builtin_count + encoder->types.count;
    entry = arena_alloc(encoder->codec.arena, 1, sizeof *entry);
    if (entry) {
        *entry = (NumberedType){ .type = type, .number = number };
        HASH_ADD_PTR(encoder->numbered, type, entry);
    }
    if (!entry || !HASH_ADDED(entry) || !LIST_PUSH(encoder->types, *type))
        encoder->codec.out->failed = true;
    return number;
}

/* Numbers every type that the program reaches, so that their count can be written first. */
static void number_types(ProgramCodec *encoder, const Program *program)
{
    for (size_t i = 0; i < program->kernel_count; i++)
        for (size_t j = 0; j < program->kernels[i].parameter_count; j++)
            number_of(encoder, program->kernels[i].parameters[j].type);
    for (size_t i = 0; i < program->global_count; i++)
        number_of(encoder, program->globals[i].type);
    for (size_t i = 0; i < encoder->types.count; i++) {
        Type type = encoder->types.items[i]; /* a copy, because the list grows */
        if (type.element)
            number_of(encoder, type.element);
        for (size_t j = 0; j < type.field_count; j++)
            number_of(encoder, type.fields[j].type);
    }
}

static void codec_reference(ProgramCodec *state, const Type **type)
{
    Codec *codec = &state->codec;
    size_t number = codec->out ? number_of(state, *type) : 0;
    CODEC_NUMBER(codec, number);
    if (codec->out)
        return;
    if (number < state->builtin_count)
        *type = type_builtin(number);
    else if (number - state->builtin_count < state->types.count)
        *type = &state->types.items[number - state->builtin_count];
    else
        codec->in.failed = true;
}

/* Types outlive their program, so a decoded name is a copy and not a pointer into the input. */
static void codec_type_name(Codec *codec, const char **name)
{
    Bytes text = bytes_of(codec->out ? *name : "");
    codec_aligned_bytes(codec, &text);
    if (!codec->out)
        *name = text.data;
}

static void codec_type(ProgramCodec *state, Type *type)
{
    Codec *codec = &state->codec;
    CODEC_NUMBER(codec, type->kind);
    codec_type_name(codec, &type->name);
    CODEC_NUMBER(codec, type->size);
    CODEC_NUMBER(codec, type->align);
    CODEC_NUMBER(codec, type->count);
    CODEC_NUMBER(codec, type->points_to_const);
    CODEC_NUMBER(codec, type->any_sign);
    CODEC_NUMBER(codec, type->is_size);
    CODEC_NUMBER(codec, type->untyped);
    if (type->kind == TYPE_MDSPAN) {
        CODEC_NUMBER(codec, type->layout);
        uint64_t *extents = CODEC_ARRAY(codec, type->static_extents, type->count);
        for (size_t i = 0; i < type->count; i++)
            CODEC_NUMBER(codec, extents[i]);
    }
    bool has_element = type->element != NULL;
    CODEC_NUMBER(codec, has_element);
    if (has_element)
        codec_reference(state, &type->element);
    Field *fields = CODEC_ARRAY(codec, type->fields, type->field_count);
    for (size_t i = 0; i < type->field_count; i++) {
        codec_type_name(codec, &fields[i].name);
        codec_reference(state, &fields[i].type);
        CODEC_NUMBER(codec, fields[i].offset);
        CODEC_NUMBER(codec, fields[i].bit_offset);
        CODEC_NUMBER(codec, fields[i].bit_count);
    }
}

static void codec_types(ProgramCodec *state)
{
    Type *types = CODEC_ARRAY(&state->codec, state->types.items, state->types.count);
    for (size_t i = 0; i < state->types.count; i++)
        codec_type(state, &types[i]);
}

static void codec_kernel(ProgramCodec *state, KernelInfo *kernel)
{
    Codec *codec = &state->codec;
    codec_string(codec, &kernel->name);
    codec_string(codec, &kernel->symbol);
    CODEC_NUMBER(codec, kernel->argument_size);
    CODEC_NUMBER(codec, kernel->uses);
    codec_raw(codec, &kernel->required_block, sizeof kernel->required_block);
    CODEC_NUMBER(codec, kernel->grid_counts_clusters);
    Parameter *parameters = CODEC_ARRAY(codec, kernel->parameters, kernel->parameter_count);
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        codec_string(codec, &parameters[i].name);
        codec_reference(state, &parameters[i].type);
        CODEC_NUMBER(codec, parameters[i].offset);
    }
}

static void codec_template(Codec *codec, TemplateInfo *template)
{
    codec_string(codec, &template->name);
    codec_string(codec, &template->heading);
    codec_string(codec, &template->signature);
    CODEC_NUMBER(codec, template->argument_count);
    CODEC_NUMBER(codec, template->prefers_int64_t);
    TemplateParameter *parameters =
        CODEC_ARRAY(codec, template->parameters, template->parameter_count);
    for (size_t i = 0; i < template->parameter_count; i++) {
        codec_string(codec, &parameters[i].name);
        codec_string(codec, &parameters[i].default_argument);
        CODEC_NUMBER(codec, parameters[i].is_type);
        CODEC_NUMBER(codec, parameters[i].is_pack);
    }
    DeductionRule *rules = CODEC_ARRAY(codec, template->rules, template->rule_count);
    for (size_t i = 0; i < template->rule_count; i++) {
        CODEC_NUMBER(codec, rules[i].argument);
        CODEC_NUMBER(codec, rules[i].parameter);
        CODEC_NUMBER(codec, rules[i].position);
        CODEC_NUMBER(codec, rules[i].pointer_depth);
        CODEC_NUMBER(codec, rules[i].is_nested);
        CODEC_NUMBER(codec, rules[i].is_mdspan);
    }
}

static void codec_global(ProgramCodec *state, GlobalInfo *global)
{
    Codec *codec = &state->codec;
    codec_string(codec, &global->name);
    CODEC_NUMBER(codec, global->owner);
    codec_string(codec, &global->symbol);
    codec_reference(state, &global->type);
    CODEC_NUMBER(codec, global->is_const);
    CODEC_NUMBER(codec, global->is_hidden);
    CODEC_NUMBER(codec, global->initial_hash);
    CODEC_NUMBER(codec, global->points_to_variables);
    CODEC_NUMBER(codec, global->points_to_code);
}

/* Describes everything but the types, which come before it. */
static void codec_program(ProgramCodec *state, OwnedProgram *owned)
{
    Codec *codec = &state->codec;
    Program *program = &owned->program;
    KernelInfo *kernels = CODEC_ARRAY(codec, program->kernels, program->kernel_count);
    for (size_t i = 0; i < program->kernel_count; i++)
        codec_kernel(state, &kernels[i]);
    TemplateInfo *templates = CODEC_ARRAY(codec, program->templates, program->template_count);
    for (size_t i = 0; i < program->template_count; i++)
        codec_template(codec, &templates[i]);
    GlobalInfo *globals = CODEC_ARRAY(codec, program->globals, program->global_count);
    for (size_t i = 0; i < program->global_count; i++)
        codec_global(state, &globals[i]);
    codec_strings(codec, &program->instantiated, &owned->instantiated_count);
    CODEC_NUMBER(codec, program->prints);
    CODEC_NUMBER(codec, program->launches_kernels);
    codec_string(codec, &program->needs_gpu);
    codec_string(codec, &program->unresolved);
    codec_aligned_bytes(codec, &owned->lto_ir);
    codec_string(codec, &program->log);
    codec_bytes(codec, &program->ptx);
    codec_aligned_bytes(codec, &program->cubin);
}

void program_encode(Writer *out, const OwnedProgram *owned)
{
    Arena scratch = { 0 };
    ProgramCodec encoder = { .codec = { .out = out, .arena = &scratch },
                             .builtin_count = count_builtins() };
    number_types(&encoder, &owned->program);
    if (!out->failed) {
        codec_types(&encoder);
        codec_program(&encoder, (OwnedProgram *)owned);
    }
    HASH_CLEAR(hh, encoder.numbered);
    LIST_FREE(encoder.types);
    arena_free(&scratch);
}

bool program_decode_into(OwnedProgram *empty, Bytes bytes)
{
    bytes.data = arena_copy(&empty->arena, bytes.data, bytes.size);
    if (!bytes.data)
        return false;
    ProgramCodec decoder = { .codec = { .in.rest = bytes, .arena = &empty->types->arena },
                             .builtin_count = count_builtins() };
    codec_types(&decoder);
    for (size_t i = 0; i < decoder.types.count; i++)
        decoder.types.items[i].set = empty->types;
    decoder.codec.arena = &empty->arena;
    codec_program(&decoder, empty);
    return !decoder.codec.in.failed;
}

OwnedProgram *program_decode(Bytes bytes)
{
    OwnedProgram *owned = program_create();
    if (owned && program_decode_into(owned, bytes))
        return owned;
    program_free(owned);
    return NULL;
}
