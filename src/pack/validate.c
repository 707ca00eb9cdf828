#include "pack/validate.h"

enum { TOO_DEEP = 4 * TYPE_MAX_DEPTH };

static bool lies_within(size_t offset, size_t size, size_t whole)
{
    return offset <= whole && size <= whole - offset;
}

static bool field_is_sound(const Type *owner, const Field *field)
{
    if (!field->type || owner->kind == TYPE_FUNCTION)
        return field->type != NULL;
    size_t bits = (size_t)field->bit_offset + field->bit_count;
    return field->bit_offset < 8 &&
           lies_within(field->offset, field->bit_count ? divide_up(bits, 8) : field->type->size,
                       owner->size);
}

static bool is_locally_sound(const Type *type)
{
    for (size_t i = 0; i < type->field_count; i++)
        if (!field_is_sound(type, &type->fields[i]))
            return false;
    if (type_is_number(type) && type->size != type_scalar(type->kind)->size)
        return false;
    size_t elements_size;
    if (type->kind == TYPE_ARRAY || type_is_complex(type) || type_is_vector(type))
        return type->element &&
               !__builtin_mul_overflow(type->element->size, type->count, &elements_size) &&
               elements_size <= type->size;
    if (type->kind == TYPE_MDSPAN)
        return type->field_count && type->fields[0].type->kind == TYPE_POINTER &&
               type->layout <= LAYOUT_STRIDE;
    if (type->kind == TYPE_POINTER)
        return type->element && type->size == sizeof(uint64_t);
    return type->kind != TYPE_INT128 || (type->element && type->size == 2 * sizeof(uint64_t));
}

static int compare_addresses(const void *type, const void *checked)
{
    return COMPARE((uintptr_t)type, (uintptr_t)((const CheckedType *)checked)->type);
}

/* Returns how deeply values nest within one of this type, or TOO_DEEP, as for a cycle. */
static int nesting(TypeList types, const Type *type, int level)
{
    CheckedType *checked =
        type ? bsearch(type, types.items, types.count, sizeof *checked, compare_addresses) : NULL;
    if (!checked || type->kind == TYPE_POINTER)
        return 0;
    if (checked->depth || level == TOO_DEEP)
        return checked->depth ? checked->depth : TOO_DEEP;
    checked->depth = TOO_DEEP;
    int deepest = nesting(types, type->element, level + 1);
    for (size_t i = 0; i < type->field_count; i++) {
        int depth = nesting(types, type->fields[i].type, level + 1);
        deepest = MAX(deepest, depth);
    }
    checked->depth = MIN(deepest + 1, TOO_DEEP);
    return checked->depth;
}

bool types_are_sound(TypeList types)
{
    for (size_t i = 0; i < types.count; i++) {
        const Type *type = types.items[i].type;
        if (!is_locally_sound(type) || nesting(types, type, 0) == TOO_DEEP ||
            (type->kind == TYPE_POINTER && type->field_count))
            return false;
    }
    return true;
}

static bool kernel_is_sound(const KernelInfo *kernel)
{
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        const Parameter *parameter = &kernel->parameters[i];
        if (!parameter->type ||
            !lies_within(parameter->offset, parameter->type->size, kernel->argument_size))
            return false;
    }
    return true;
}

static bool template_is_sound(const TemplateInfo *template)
{
    for (size_t i = 0; i < template->rule_count; i++)
        if (template->rules[i].parameter >= template->parameter_count)
            return false;
    return true;
}

bool program_is_sound(const Program *program)
{
    bool is_sound = true;
    for (size_t i = 0; i < program->kernel_count; i++)
        is_sound &= kernel_is_sound(&program->kernels[i]);
    for (size_t i = 0; i < program->template_count; i++)
        is_sound &= template_is_sound(&program->templates[i]);
    for (size_t i = 0; i < program->global_count; i++)
        is_sound &= program->globals[i].type != NULL;
    return is_sound;
}
