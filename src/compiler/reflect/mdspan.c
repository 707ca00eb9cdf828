#include "compiler/reflect/mdspan.h"

#include <inttypes.h>

#define RESULT "__gpulua_mdspan"

/* The probe's result has two members: the mdspan, and a pointer to a function whose parameters
 * carry the facts. They are the index type, the layout and each static extent. A number N is
 * carried as `char (*)[N + BIAS]`, which wraps to a size of 1 for a dynamic extent. */
enum { BIAS = 2, OTHER_LAYOUT = LAYOUT_STRIDE + 1 };

enum { MOST_NESTING = 8 };

typedef LIST(Field) Fields;

/* CUDA 12 mangles a struct's name, and any version may mangle that of a base class. */
static bool has_mdspans_name(const Die *die)
{
    const char *library = die->name ? strstr(die->name, "_N4cuda3std") : NULL;
    library = die->name && starts_with(die->name, "_ZN4cuda3std") ? die->name : library;
    const char *end = library ? strchr(library, 'I') : NULL;
    return end ? starts_with(end - strlen("6mdspan"), "6mdspan")
               : die->name && starts_with(die->name, "mdspan<");
}

bool mdspan_is_candidate(const Die *die)
{
    for (int depth = 0; depth < MOST_NESTING && die_is_record(die); depth++) {
        if (has_mdspans_name(die))
            return true;
        const Die *base = die->child;
        bool is_alone = base && (!base->sibling || die_is_padding(base->sibling));
        die = is_alone && die_is_embedded(base) ? die_unwrap(base->type) : NULL;
    }
    return false;
}

/* An explicit instantiation may name private members, which the spelling may involve. */
void mdspan_write_probe(Writer *source, size_t number, const char *spelling)
{
    writer_format(
        source,
        "namespace __gpulua_probe%zu {\n"
        "namespace __std = ::cuda::std;\n"
        "template <class _Span, class _Facts> struct " RESULT
        " { _Span __span; _Facts *__facts; };\n"
        "template <class _Lp> char (*__layout(_Lp *))[%d];\n"
        "char (*__layout(__std::layout_right *))[%d];\n"
        "char (*__layout(__std::layout_left *))[%d];\n"
        "char (*__layout(__std::layout_stride *))[%d];\n"
        "template <class _Span, class _Tp, class _Ip, size_t... _Es, class _Lp, class _Ap>\n" RESULT
        "<_Span, void(_Ip, decltype(__layout((_Lp *)0)), char (*...__sizes)[_Es + %d])>\n"
        "__describe(__std::mdspan<_Tp, __std::extents<_Ip, _Es...>, _Lp, _Ap> *);\n"
        "template <class _Tp> __global__ void __use(void *__p)\n"
        "{ auto *__r = (decltype(__describe<_Tp>((_Tp *)0)) *)__p; __r[1].__facts = 0; }\n"
        "template __global__ void __use<__gpulua_core<%s>>(void *);\n"
        "}\n",
        number, OTHER_LAYOUT + BIAS, LAYOUT_RIGHT + BIAS, LAYOUT_LEFT + BIAS, LAYOUT_STRIDE + BIAS,
        BIAS, spelling);
}

/* Returns what a pointer points to, or NULL if the type is no pointer. */
static const Die *pointee_of(Die *type)
{
    const Die *pointer = die_unwrap(type);
    return die_is_pointer(pointer) ? die_unwrap(pointer->type) : NULL;
}

/* NVRTC may describe one struct in several entries, but those share the entry of their first
 * member's type. So that is where the facts are kept. Returns NULL if there is no such entry. */
static Die *keeper_of(const Die *span)
{
    return mdspan_is_candidate(span) && span->child ? die_unwrap(span->child->type) : NULL;
}

bool mdspan_is_known(const Die *die)
{
    return keeper_of(die) && keeper_of(die)->mdspan_facts;
}

void mdspan_note_probe(const Die *die)
{
    if (!die_is_record(die) || !die->name || !strstr(die->name, RESULT) || !die->child ||
        !die->child->sibling)
        return;
    Die *keeper = keeper_of(die_unwrap(die->child->type));
    const Die *facts = pointee_of(die->child->sibling->type);
    if (keeper && facts && facts->child && facts->child->sibling)
        keeper->mdspan_facts = facts->child;
}

static Die *find_pointer_within(const Die *record, int depth)
{
    for (const Die *member = record->child; member; member = member->sibling) {
        Die *type = die_unwrap(member->type);
        if (die_is_pointer(type))
            return type;
        if (die_is_record(type) && type->size >= sizeof(uint64_t))
            return depth < MOST_NESTING ? find_pointer_within(type, depth + 1) : NULL;
    }
    return NULL;
}

Die *mdspan_find_pointer(const Die *record)
{
    return find_pointer_within(record, 0);
}

static uint64_t carried_number(const Die *parameter)
{
    const Die *array = pointee_of(parameter->type);
    return array && array->child ? array->child->count - BIAS : OTHER_LAYOUT;
}

/* Lists the scalars and pointers in a value, in the order of their offsets. */
static bool list_leaves(Fields *leaves, const Type *type, size_t offset)
{
    bool ok = true;
    if (type->kind == TYPE_ARRAY) {
        for (size_t i = 0; ok && i < type->count; i++)
            ok = list_leaves(leaves, type->element, offset + i * type->element->size);
    } else if (type_has_fields(type)) {
        for (size_t i = 0; ok && i < type->field_count; i++)
            ok = list_leaves(leaves, type->fields[i].type, offset + type->fields[i].offset);
    } else {
        ok = LIST_PUSH(*leaves, (Field){ .type = type, .offset = offset });
    }
    return ok;
}

static bool read_extents(Type *type, const Die *layout)
{
    for (const Die *extent = layout->sibling; extent; extent = extent->sibling)
        type->count++;
    uint64_t *extents = arena_alloc(&type->set->arena, type->count, sizeof *extents);
    type->static_extents = extents;
    for (const Die *extent = layout->sibling; extents && extent; extent = extent->sibling)
        *extents++ = carried_number(extent);
    return extents != NULL;
}

static size_t count_dynamic(const Type *type)
{
    size_t count = 0;
    for (size_t axis = 0; axis < type->count; axis++)
        count += type->static_extents[axis] == DYNAMIC_EXTENT;
    return count;
}

static size_t count_fields(const Type *type)
{
    return 1 + count_dynamic(type) + (type->layout == LAYOUT_STRIDE ? type->count : 0);
}

static bool has_usual_leaves(const Type *type, const Fields *leaves)
{
    if (!leaves->count || leaves->count != count_fields(type) ||
        leaves->items[0].type->kind != TYPE_POINTER)
        return false;
    for (size_t i = 1; i < leaves->count; i++)
        if (!type_is_integer(leaves->items[i].type))
            return false;
    return true;
}

/* The names count axes from 0, as extent() and stride() do. */
static bool adopt_leaves(Type *type, Fields *leaves)
{
    Arena *arena = &type->set->arena;
    Field *field = leaves->items;
    (field++)->name = "data";
    for (size_t axis = 0; axis < type->count; axis++)
        if (type->static_extents[axis] == DYNAMIC_EXTENT)
            (field++)->name = arena_format(arena, "extent%zu", axis);
    for (size_t axis = 0; type->layout == LAYOUT_STRIDE && axis < type->count; axis++)
        (field++)->name = arena_format(arena, "stride%zu", axis);
    for (size_t i = 0; i < leaves->count; i++)
        if (!leaves->items[i].name)
            return false;
    type->field_count = leaves->count;
    type->fields = (const Field *)arena_copy(arena, leaves->items, leaves->count * sizeof(Field));
    return type->fields != NULL;
}

static bool spell(Type *type, const char *element, const char *index)
{
    static const char *const layouts[] = { "", ", layout_left", ", layout_stride" };
    Writer name = { 0 };
    if (type->count && count_dynamic(type) == type->count) {
        writer_format(&name, "mdspan<%s, dextents<%s, %zu", element, index, type->count);
    } else {
        writer_format(&name, "mdspan<%s, extents<%s", element, index);
        for (size_t axis = 0; axis < type->count; axis++) {
            if (type->static_extents[axis] == DYNAMIC_EXTENT)
                writer_add_text(&name, ", dynamic_extent");
            else
                writer_format(&name, ", %" PRIu64, type->static_extents[axis]);
        }
    }
    writer_format(&name, ">%s>", layouts[type->layout]);
    type->name = writer_finish(&name, &type->set->arena);
    return type->name != NULL;
}

bool mdspan_convert(Type *type, const Die *die, const char *element_name)
{
    const Die *facts = keeper_of(die)->mdspan_facts;
    const Die *index = die_unwrap(facts->type), *layout = facts->sibling;
    uint64_t layout_number = carried_number(layout);
    if (layout_number > LAYOUT_STRIDE || !index || !index->name)
        return true;
    Type span = *type;
    span.kind = TYPE_MDSPAN;
    span.layout = (MdspanLayout)layout_number;
    Fields leaves = { 0 };
    bool ok = read_extents(&span, layout) && list_leaves(&leaves, type, 0);
    if (ok && has_usual_leaves(&span, &leaves)) {
        ok = adopt_leaves(&span, &leaves) && spell(&span, element_name, index->name);
        *type = span;
    }
    LIST_FREE(leaves);
    return ok;
}
