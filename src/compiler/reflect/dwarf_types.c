/* A pointer's target is built later, after the type that holds the pointer. So the recursion
 * follows only what nests by value, and structs that point to each other need no special care. */
#include "compiler/reflect/dwarf_types.h"

#include "compiler/reflect/mdspan.h"
#include "program/names.h"

#include <stdio.h>

enum { ENCODING_BOOLEAN = 2, ENCODING_FLOAT = 4, ENCODING_SIGNED = 5, ENCODING_SIGNED_CHAR = 6 };

typedef struct {
    Type *pointer;
    Die *target;
} PendingPointer;

typedef struct {
    TypeSet *set;
    LIST(PendingPointer) pending;
    unsigned depth;
    Error *err;
} TypeBuilder;

typedef LIST(Field) Fields;

/* Like every function here that returns a type, it returns NULL after setting builder->err. */
static const Type *build(TypeBuilder *builder, Die *die);

static Type *fail_no_memory(TypeBuilder *builder)
{
    (void)FAIL_NO_MEMORY(builder->err);
    return NULL;
}

/* Writes a name as users would. NVRTC gives "V<float,3>" without the space (CUDA 12 gives a
 * mangled name), and invents names for anonymous types and 128-bit integers. */
static void spell_name(Writer *out, const Die *die)
{
    const char *name = die ? die->name : "void";
    if (!name || (starts_with(name, "__C") && name[3] >= '0' && name[3] <= '9'))
        name = "(anonymous)";
    else if (starts_with(name, "**128-BIT"))
        name = die->encoding == ENCODING_SIGNED ? "__int128" : "unsigned __int128";
    Arena arena = { 0 };
    name = symbol_name(&arena, name);
    out->failed |= !name;
    for (const char *c = name; c && *c; c++)
        writer_add(out, c[0] == ',' && c[1] != ' ' ? bytes_of(", ") : (Bytes){ c, 1 });
    arena_free(&arena);
}

static bool needs_parentheses(const Die *pointee)
{
    return pointee && (pointee->tag == TAG_ARRAY || pointee->tag == TAG_FUNCTION_TYPE);
}

static void spell_word(Writer *out, const char *word)
{
    Bytes so_far = writer_bytes(out);
    if (so_far.size && !strchr("*( ", bytes_end(so_far)[-1]))
        writer_add_text(out, " ");
    writer_add_text(out, word);
}

/* A C declaration has parts of the type on both sides of the name, as in `int (*name)[3]`.
 * spell_left writes what comes before the name, and spell_right what comes after. */
static void spell_left(Writer *out, const Die *die)
{
    if (die && die_is_pointer(die)) {
        spell_left(out, die->type);
        spell_word(out, needs_parentheses(die->type) ? "(" : "");
        spell_word(out, die->tag == TAG_POINTER ? "*" : "&");
    } else if (die && die_is_qualifier(die)) {
        const char *word = die->tag == TAG_CONST      ? "const"
                           : die->tag == TAG_VOLATILE ? "volatile"
                                                      : "__restrict__";
        if (die_is_pointer(die->type))
            spell_left(out, die->type);
        spell_word(out, word);
        if (!die_is_pointer(die->type))
            spell_left(out, die->type);
    } else if (die && needs_parentheses(die)) {
        spell_left(out, die->type);
    } else {
        spell_word(out, "");
        spell_name(out, die);
    }
}

static void spell_right(Writer *out, const Die *die)
{
    if (!die)
        return;
    if (die_is_pointer(die) && needs_parentheses(die->type)) {
        writer_add_text(out, ")");
    } else if (die->tag == TAG_ARRAY) {
        for (const Die *range = die->child; range; range = range->sibling)
            writer_format(out, "[%llu]", (unsigned long long)range->count);
    } else if (die->tag == TAG_FUNCTION_TYPE) {
        writer_add_text(out, "(");
        for (const Die *parameter = die->child; parameter; parameter = parameter->sibling) {
            spell_left(out, parameter->type);
            spell_right(out, parameter->type);
            writer_add_text(out, parameter->sibling ? ", " : "");
        }
        writer_add_text(out, ")");
    } else if (!die_is_pointer(die) && !die_is_qualifier(die)) {
        return;
    }
    spell_right(out, die->type);
}

/* Copies the model into the set, and names the copy after the entry. */
static Type *new_type(TypeBuilder *builder, const Die *die, Type model)
{
    Writer name = { 0 };
    spell_left(&name, die);
    spell_right(&name, die);
    model.name = writer_finish(&name, &builder->set->arena);
    model.set = builder->set;
    Type *type = model.name ? (Type *)arena_copy(&model.set->arena, &model, sizeof model) : NULL;
    return type ? type : fail_no_memory(builder);
}

static const Type pointer_model = { .kind = TYPE_POINTER, .size = 8, .align = 8 };

static Type integer_model(uint64_t size, bool is_signed)
{
    const Type *integer = type_integer(size, is_signed), *half = type_integer(8, is_signed);
    if (size == 2 * half->size)
        return (Type){ .kind = TYPE_INT128, .size = size, .align = size, .element = half };
    return integer ? *integer : (Type){ .kind = TYPE_BYTES, .size = size, .align = MAX(size, 1) };
}

static Type base_model(const Die *die)
{
    if (die->encoding == ENCODING_BOOLEAN)
        return *type_scalar(TYPE_BOOL);
    if (die->encoding == ENCODING_FLOAT && (die->size == 4 || die->size == 8))
        return *type_scalar(die->size == 4 ? TYPE_FLOAT32 : TYPE_FLOAT64);
    if (die->encoding == ENCODING_FLOAT)
        return (Type){ .kind = TYPE_BYTES, .size = die->size, .align = die->size };
    /* NVRTC records plain char as signed even on Arm, where it compiles it as unsigned. */
    if (die->size == 1 && die->name && !strcmp(die->name, "char"))
        return *type_find("char");
    return integer_model(die->size,
                         die->encoding == ENCODING_SIGNED || die->encoding == ENCODING_SIGNED_CHAR);
}

/* DWARF does not record an enum's underlying type, so choose one that holds every enumerator. */
static Type enum_model(const Die *die)
{
    bool is_signed = die->size >= sizeof(int);
    for (const Die *enumerator = die->child; enumerator; enumerator = enumerator->sibling) {
        if (enumerator->value < 0 || (die->size == sizeof(int) && enumerator->value > INT32_MAX)) {
            is_signed = enumerator->value < 0;
            break;
        }
    }
    Type model = integer_model(die->size, is_signed);
    model.any_sign = true;
    return model;
}

static const Type *build_pointer(TypeBuilder *builder, const Die *spelling, Die *pointer)
{
    Type model = pointer_model;
    model.points_to_const = die_is_const(pointer->type);
    Type *type = new_type(builder, spelling, model);
    if (type && !LIST_PUSH(builder->pending, (PendingPointer){ type, pointer->type }))
        return fail_no_memory(builder);
    return type;
}

/* Builds a member or the element of `whole`, and refuses types that nest too deeply. */
static const Type *build_part(TypeBuilder *builder, Die *whole, Die *part)
{
    const Type *type = NULL;
    if (builder->depth < TYPE_MAX_DEPTH) {
        builder->depth++;
        type = build(builder, part);
        builder->depth--;
        if (!type)
            return NULL;
    }
    if (die_unwrap(part))
        whole->height = MAX(whole->height, die_unwrap(part)->height + 1);
    if (type && whole->height <= TYPE_MAX_DEPTH)
        return type;
    error_set(builder->err, ERROR_INVALID, "structs and arrays nest more than %d deep in %s",
              TYPE_MAX_DEPTH, whole->name ? whole->name : "an array");
    return NULL;
}

/* An entry lists all of an array's dimensions, while a Type has one, so the rest become its
 * element. */
static const Type *build_array(TypeBuilder *builder, Die *die)
{
    Die *inner = die->type;
    if (die->child && die->child->sibling) {
        inner = arena_alloc(&builder->set->arena, 1, sizeof *inner);
        if (!inner)
            return fail_no_memory(builder);
        *inner = (Die){ .tag = TAG_ARRAY, .type = die->type, .child = die->child->sibling };
    }
    Type model = { .kind = TYPE_ARRAY, .count = die->child ? die->child->count : 0 };
    model.element = build_part(builder, die, inner);
    if (!model.element)
        return NULL;
    model.size = model.count * model.element->size;
    model.align = model.element->align;
    return new_type(builder, die, model);
}

static Field field_of(const Die *member, const Type *type)
{
    Field field = { .name = member->name, .type = type, .offset = member->location };
    if (member->bit_count) {
        uint64_t top = 8 * (member->location + member->size) - (uint64_t)member->bit_offset;
        field.offset = (top - member->bit_count) / 8;
        field.bit_offset = (top - member->bit_count) % 8;
        field.bit_count = (unsigned)member->bit_count;
        if (type->kind == TYPE_INT128 && field.bit_count <= 64)
            field.type = type->element;
    }
    return field;
}

static bool has_member(const Die *record, const char *name)
{
    for (const Die *member = record->child; member; member = member->sibling)
        if (member->name && !strcmp(member->name, name))
            return true;
    return false;
}

/* Adds the fields of a base class or an anonymous member to those of its owner. A field that
 * another of the same name hides is added as "Base::name". */
static bool add_embedded(TypeBuilder *builder, Fields *fields, const Die *owner, Field part)
{
    size_t earlier_count = fields->count;
    for (size_t i = 0; i < part.type->field_count; i++) {
        Field field = part.type->fields[i];
        const Type siblings = { .fields = fields->items, .field_count = earlier_count };
        field.offset += part.offset;
        if (has_member(owner, field.name) || type_field(&siblings, field.name))
            field.name = arena_format(&builder->set->arena, "%s::%s", part.type->name, field.name);
        if (!field.name || !LIST_PUSH(*fields, field))
            return FAIL_NO_MEMORY(builder->err);
    }
    return true;
}

static bool add_member(TypeBuilder *builder, Type *model, Fields *fields, Die *record, Die *member)
{
    const Type *type = build_part(builder, record, member->type);
    if (!type)
        return false;
    /* In a packed struct, a member may lie at less than its type's alignment. */
    size_t align = type->align;
    while (align > 1 && (record->size % align || member->location % align))
        align /= 2;
    model->align = MAX(model->align, align);
    Field field = field_of(member, type);
    if (die_is_embedded(member))
        return add_embedded(builder, fields, record, field);
    bool is_generated = !field.name || !strcmp(field.name, "__vptr") || die_is_padding(member);
    if (is_generated)
        return true;
    field.name = arena_format(&builder->set->arena, "%s", field.name);
    return (field.name && LIST_PUSH(*fields, field)) || FAIL_NO_MEMORY(builder->err);
}

/* The element is named without the aliases that the mdspan has for it. */
static const Type *make_mdspan(TypeBuilder *builder, Type *record, const Die *die)
{
    const Die *pointer = mdspan_find_pointer(die);
    if (!pointer)
        return record;
    Writer element = { 0 };
    writer_add_text(&element, die_is_const(pointer->type) ? "const" : "");
    spell_left(&element, die_unwrap(pointer->type));
    spell_right(&element, die_unwrap(pointer->type));
    bool ok = !element.failed && mdspan_convert(record, die, writer_text(&element));
    writer_free(&element);
    return ok ? record : fail_no_memory(builder);
}

static const Type *build_record(TypeBuilder *builder, Die *die)
{
    Type model = { .kind = die->tag == TAG_UNION ? TYPE_UNION : TYPE_STRUCT,
                   .size = die->size,
                   .align = 1 };
    Fields fields = { 0 };
    bool ok = true;
    for (Die *member = die->child; ok && member; member = member->sibling)
        if (member->tag == TAG_MEMBER || member->tag == TAG_INHERITANCE)
            ok = add_member(builder, &model, &fields, die, member);
    model.align = die->align ? die->align : model.align;
    model.field_count = fields.count;
    model.fields =
        (const Field *)arena_copy(&builder->set->arena, fields.items, fields.count * sizeof(Field));
    LIST_FREE(fields);
    if (!ok)
        return NULL;
    Type *type = model.fields ? new_type(builder, die, model) : fail_no_memory(builder);
    return type && mdspan_is_known(die) ? make_mdspan(builder, type, die) : type;
}

static const Type *build_function(TypeBuilder *builder, Die *die)
{
    Type model = { .kind = TYPE_FUNCTION, .align = 1 };
    for (const Die *parameter = die->child; parameter; parameter = parameter->sibling)
        model.field_count++;
    Field *field = arena_alloc(&builder->set->arena, model.field_count, sizeof *field);
    if (!field)
        return fail_no_memory(builder);
    model.fields = field;
    for (const Die *parameter = die->child; parameter; parameter = parameter->sibling, field++) {
        *field = (Field){ .name = "", .type = build_part(builder, die, parameter->type) };
        if (!field->type)
            return NULL;
    }
    model.element = build_part(builder, die, die->type);
    return model.element ? new_type(builder, die, model) : NULL;
}

/* CUDA 13 puts the alignment in the names of its widest vectors: double4_16a, double4_32a. */
static const char *alignment_suffix(const char *name)
{
    const char *suffix = strrchr(name, '_');
    return suffix && (!strcmp(suffix, "_16a") || !strcmp(suffix, "_32a")) ? suffix : NULL;
}

static bool has_lanes(const Die *die, const Type *vector)
{
    const Die *member = die->child;
    for (size_t i = 0; i < vector->field_count; i++, member = member->sibling)
        if (!member || !member->name || strcmp(member->name, vector->fields[i].name) != 0)
            return false;
    return die->size == vector->size;
}

/* CUDA 12 gives a mangled name, which ends as `mangled` does. */
static bool has_name(const Die *die, const char *plain, const char *mangled)
{
    const char *end = starts_with(die->name, "_ZN") ? strstr(die->name, mangled) : NULL;
    return !strcmp(die->name, plain) || (end && !strcmp(end, mangled));
}

/* Finds thrust::complex and cuda::std::complex. A name lacks its namespace, so the first member
 * tells these from a user's own template. */
static const Type *library_complex(const Die *die)
{
    const Type *type = NULL;
    if (has_name(die, "complex<float>", "7complexIfEE"))
        type = type_scalar(TYPE_COMPLEX64);
    else if (has_name(die, "complex<double>", "7complexIdEE"))
        type = type_scalar(TYPE_COMPLEX128);
    const Die *member = type && die->size == type->size ? die->child : NULL;
    while (member && member->tag != TAG_MEMBER)
        member = member->sibling;
    const char *name = member && member->name ? member->name : "";
    bool is_thrusts = !strcmp(name, "data") && die_is_record(die_unwrap(member->type));
    return is_thrusts || !strcmp(name, "__re_") ? type : NULL;
}

const Type *dwarf_builtin(const Die *die)
{
    if (!die_is_record(die) || !die->name)
        return NULL;
    if (library_complex(die))
        return library_complex(die);
    /* PyTorch's at::Half and at::BFloat16, as their shim defines them. */
    if (has_name(die, "__float16<__half>", "9__float16I6__halfEE"))
        return type_find("__half");
    if (has_name(die, "__float16<__nv_bfloat16>", "9__float16I13__nv_bfloat16EE"))
        return type_find("__nv_bfloat16");
    const char *suffix = alignment_suffix(die->name);
    char name[32];
    snprintf(name, sizeof name, "%.*s", suffix ? (int)(suffix - die->name) : -1, die->name);
    const Type *type = type_find(name);
    /* Users may define their own `struct half` or `ns::float3`, so the name alone decides only
     * if it is a reserved one. */
    bool is_builtin =
        type && (starts_with(name, "__") || (type_is_vector(type) && has_lanes(die, type)));
    return is_builtin ? type : NULL;
}

static const Type *build_builtin(TypeBuilder *builder, const Die *die)
{
    Type model = *dwarf_builtin(die);
    const char *suffix = alignment_suffix(die->name);
    if (suffix)
        model.align = strtoul(suffix + 1, NULL, 10);
    return new_type(builder, die, model);
}

/* Returns TYPE_TEXTURE, TYPE_SURFACE, or TYPE_VOID for neither. Both are 64-bit integers, so
 * only the name of a typedef identifies them. */
static TypeKind texture_kind(const Die *die)
{
    for (; die && (die->tag == TAG_TYPEDEF || die_is_qualifier(die)); die = die->type) {
        const char *name = die->name ? die->name : "";
        if (!strcmp(name, "cudaTextureObject_t") || !strcmp(name, "CUtexObject"))
            return TYPE_TEXTURE;
        if (!strcmp(name, "cudaSurfaceObject_t") || !strcmp(name, "CUsurfObject"))
            return TYPE_SURFACE;
    }
    return TYPE_VOID;
}

static const Type *build_typedef(TypeBuilder *builder, Die *die)
{
    if (texture_kind(die) != TYPE_VOID) {
        Type object = pointer_model;
        object.element = new_type(builder, die, (Type){ .kind = texture_kind(die), .align = 1 });
        return object.element ? new_type(builder, die, object) : NULL;
    }
    Die *target = die_unwrap(die);
    if (die_is_pointer(target))
        return build_pointer(builder, die, target);
    const Type *type = build(builder, target);
    if (!type)
        return NULL;
    Type model = *type;
    for (const Die *alias = die; alias != target; alias = alias->type)
        model.is_size |= alias->name && !strcmp(alias->name, "size_t");
    return new_type(builder, die, model);
}

static const Type *build_anew(TypeBuilder *builder, Die *die)
{
    if (die_is_pointer(die))
        return build_pointer(builder, die, die);
    if (die_is_record(die) && die->name && !strcmp(die->name, "CUtensorMap_st"))
        return new_type(builder, die,
                        (Type){ .kind = TYPE_TENSOR_MAP, .size = TENSOR_MAP_SIZE, .align = 64 });
    if (die_is_record(die))
        return dwarf_builtin(die) ? build_builtin(builder, die) : build_record(builder, die);
    switch (die ? die->tag : 0) {
    case TAG_BASE:
        return new_type(builder, die, base_model(die));
    case TAG_ENUMERATION:
        return new_type(builder, die, enum_model(die));
    case TAG_ARRAY:
        return build_array(builder, die);
    case TAG_TYPEDEF:
        return build_typedef(builder, die);
    case TAG_FUNCTION_TYPE:
        return build_function(builder, die);
    default:
        return new_type(builder, die, (Type){ .kind = TYPE_VOID, .align = 1 });
    }
}

static const Type *build(TypeBuilder *builder, Die *die)
{
    while (die_is_qualifier(die))
        die = die->type;
    if (die && !die->built)
        die->built = build_anew(builder, die);
    return die ? die->built : build_anew(builder, NULL);
}

bool dwarf_type(TypeSet *set, Die *die, const Type **out, Error *err)
{
    TypeBuilder builder = { .set = set, .err = err };
    *out = build(&builder, die);
    bool ok = *out != NULL;
    while (ok && builder.pending.count) {
        PendingPointer next = builder.pending.items[--builder.pending.count];
        next.pointer->element = build(&builder, next.target);
        ok = next.pointer->element != NULL;
    }
    LIST_FREE(builder.pending);
    return ok;
}
