#include "types/type.h"

#include "base/util.h"

#include <string.h>

TypeSet *type_set_create(void)
{
    TypeSet *set = calloc(1, sizeof *set);
    if (set)
        atomic_init(&set->references, 1);
    return set;
}

void type_set_release(TypeSet *set)
{
    if (set && atomic_fetch_sub(&set->references, 1) == 1) {
        arena_free(&set->arena);
        free(set);
    }
}

const Type *type_retain(const Type *type)
{
    if (type->set)
        atomic_fetch_add(&type->set->references, 1);
    return type;
}

void type_release(const Type *type)
{
    if (type)
        type_set_release(type->set);
}

const Field *type_field(const Type *type, const char *name)
{
    for (size_t i = 0; i < type->field_count; i++)
        if (!strcmp(type->fields[i].name, name))
            return &type->fields[i];
    return NULL;
}

static bool equal_within(const Type *a, const Type *b, bool follow_pointers);

static bool fields_equal(const Type *a, const Type *b, bool follow_pointers)
{
    if (a->field_count != b->field_count)
        return false;
    for (size_t i = 0; i < a->field_count; i++) {
        const Field *x = &a->fields[i], *y = &b->fields[i];
        if (x->offset != y->offset || x->bit_offset != y->bit_offset ||
            x->bit_count != y->bit_count || strcmp(x->name, y->name) != 0 ||
            !equal_within(x->type, y->type, follow_pointers))
            return false;
    }
    return true;
}

static bool is_opaque(const Type *type)
{
    return type->kind == TYPE_STRUCT && type->size == 0;
}

/* Follows only one level of pointers, so that comparing cyclic types comes to an end. */
static bool equal_within(const Type *a, const Type *b, bool follow_pointers)
{
    if (a == b)
        return true;
    if (a->size != b->size)
        return false;
    if (type_is_integer(a) && type_is_integer(b))
        return a->kind == b->kind || a->any_sign || b->any_sign;
    if (a->kind != b->kind)
        return false;
    if (type_is_vector(a) && type_is_vector(b))
        return a->count == b->count && a->element->kind == b->element->kind;
    switch (a->kind) {
    case TYPE_POINTER:
        if (!follow_pointers || is_opaque(a->element) || is_opaque(b->element))
            return type_has_fields(a->element) == type_has_fields(b->element);
        return equal_within(a->element, b->element, false);
    case TYPE_ARRAY:
        return a->count == b->count && equal_within(a->element, b->element, follow_pointers);
    case TYPE_STRUCT:
    case TYPE_UNION:
        return fields_equal(a, b, follow_pointers);
    case TYPE_INT128:
        return a->element->kind == b->element->kind;
    case TYPE_FUNCTION:
        return (!a->element || equal_within(a->element, b->element, follow_pointers)) &&
               fields_equal(a, b, follow_pointers);
    case TYPE_MDSPAN:
        return a->layout == b->layout && a->count == b->count &&
               !memcmp(a->static_extents, b->static_extents, a->count * sizeof(uint64_t)) &&
               fields_equal(a, b, follow_pointers);
    default:
        return true;
    }
}

bool type_equal(const Type *a, const Type *b)
{
    return equal_within(a, b, true);
}

bool type_spells_complex(const Type *type, const Type *complex)
{
    if (!type_is_complex(complex) || type->size != complex->size)
        return false;
    return type_is_vector(type) ? type->element->kind == complex->element->kind
                                : fields_equal(type, complex, false);
}

bool type_has_pointers(const Type *type)
{
    if (type->kind == TYPE_ARRAY)
        return type_has_pointers(type->element);
    for (size_t i = 0; i < type->field_count; i++)
        if (type_has_pointers(type->fields[i].type))
            return true;
    return type->kind == TYPE_POINTER;
}

bool type_visit_pointers(const Type *type, size_t offset, PointerVisitor *visit, void *user)
{
    if (type->kind == TYPE_POINTER)
        return visit(user, type, offset);
    if (type->kind == TYPE_ARRAY && type_has_pointers(type->element))
        for (size_t i = 0; i < type->count; i++)
            if (!type_visit_pointers(type->element, offset + i * type->element->size, visit, user))
                return false;
    for (size_t i = 0; i < type->field_count; i++)
        if (!type_visit_pointers(type->fields[i].type, offset + type->fields[i].offset, visit,
                                 user))
            return false;
    return true;
}
