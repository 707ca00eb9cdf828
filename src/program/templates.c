#include "program/templates.h"

#include "program/name_index.h"

#include <ctype.h>

/* What a template parameter has been found to be. Its strings are in the Deduction's arena. */
typedef struct {
    const char *text; /* NULL if nothing has decided it */
    size_t argument;  /* the position of the array that decided it */
} Value;

typedef struct {
    const TemplateInfo *template;
    size_t given_count; /* of the arguments that the name has */
    Value *values;      /* one for each parameter */
    Arena arena;
    Error *err;
} Deduction;

/* Returns an argument of a name such as "Vec<float, 3>", or no data if it has too few. */
static Bytes argument_of(const char *name, size_t position)
{
    const char *start = strchr(name, '<');
    int depth = 0;
    for (const char *c = start; c && *c; c++) {
        depth += (*c == '<' || *c == '(') - (*c == '>' || *c == ')');
        if (depth && !(depth == 1 && *c == ','))
            continue;
        start += 1 + strspn(start + 1, " ");
        if (!position || !depth)
            return position || start == c ? (Bytes){ 0 } : bytes_between(start, c);
        position--;
        start = c;
    }
    return (Bytes){ 0 };
}

static size_t count_arguments(const char *name)
{
    size_t count = 0;
    while (argument_of(name, count).data)
        count++;
    return count;
}

bool template_has_name(const TemplateInfo *template, const char *name)
{
    if (!starts_with(name, template->name))
        return false;
    name += strlen(template->name);
    return !*name || name[strspn(name, " ")] == '<';
}

static bool has_rule(const TemplateInfo *template, size_t parameter)
{
    for (size_t i = 0; i < template->rule_count; i++)
        if (template->rules[i].parameter == parameter)
            return true;
    return false;
}

bool template_needs_deduction(const TemplateInfo *template, const char *name)
{
    if (!template_has_name(template, name))
        return false;
    if (!strchr(name, '<'))
        return true;
    bool lacks_any = false;
    for (size_t i = count_arguments(name); i < template->parameter_count; i++) {
        const TemplateParameter *parameter = &template->parameters[i];
        if (parameter->default_argument || parameter->is_pack)
            continue;
        if (!has_rule(template, i))
            return false;
        lacks_any = true;
    }
    return lacks_any;
}

/* An enum keeps its own name, and a vector of 16-bit floats gets the one that CUDA reserves. */
static const char *spell_type(Deduction *deduction, const Type *type)
{
    Arena *arena = &deduction->arena;
    if (type->any_sign && !type->untyped)
        return type->name;
    if (deduction->template->prefers_int64_t &&
        (type->kind == TYPE_INT64 || type->kind == TYPE_UINT64))
        return type->kind == TYPE_INT64 ? "int64_t" : "uint64_t";
    if (type_is_vector(type) && type_is_float(type->element) && type->element->size == 2)
        return arena_format(arena, "%s2", type_c_name(type->element));
    return type_c_name(type);
}

/* Gives what the array makes of the rule's parameter: "" if nothing, and NULL if memory runs out.
 */
static const char *apply_rule(Deduction *deduction, const DeductionRule *rule,
                              const ArrayArgument *array)
{
    Arena *arena = &deduction->arena;
    const Type *type = array->dtype;
    for (unsigned depth = 1; depth < rule->pointer_depth; depth++) {
        if (type->kind != TYPE_POINTER)
            return "";
        type = type->element;
    }
    const char *name = spell_type(deduction, type);
    if (!name)
        return NULL;
    if (rule->pointer_depth || !array->rank) {
        Bytes part = rule->is_nested ? argument_of(name, rule->position) : bytes_of(name);
        /* The name of a Vec<int64_t> has the type that int64_t stands for. */
        if (deduction->template->prefers_int64_t &&
            (bytes_are(part, "long") || bytes_are(part, "unsigned long")))
            return bytes_are(part, "long") ? "int64_t" : "uint64_t";
        return part.data ? arena_copy(arena, part.data, part.size) : "";
    }
    if (!rule->is_nested)
        return arena_format(arena, "%s *", name);
    if (rule->position == 0)
        return name;
    if (rule->is_mdspan && rule->position == 1)
        return arena_format(arena, "cuda::std::dextents<long long, %d>", array->rank);
    if (rule->is_mdspan && rule->position == 2)
        return array->is_strided ? "cuda::std::layout_stride" : "cuda::std::layout_right";
    return "";
}

static bool decide(Deduction *deduction, const DeductionRule *rule, const ArrayArgument *array)
{
    const TemplateParameter *parameter = &deduction->template->parameters[rule->parameter];
    Value *value = &deduction->values[rule->parameter];
    const char *text = apply_rule(deduction, rule, array);
    if (text && *text && value->text && parameter->is_pack)
        text = arena_format(&deduction->arena, "%s, %s", value->text, text);
    if (!text)
        return FAIL_NO_MEMORY(deduction->err);
    if (!*text)
        return true;
    if (strpbrk(text, ";{}#\"\n"))
        return FAIL(deduction->err, ERROR_INVALID, "the dtype of argument %zu has no name in C++",
                    array->position + 1);
    if (value->text && !parameter->is_pack && !names_match(value->text, text))
        return FAIL(deduction->err, ERROR_INVALID,
                    "argument %zu makes %s %s, but argument %zu makes it %s", value->argument + 1,
                    parameter->name, value->text, array->position + 1, text);
    *value = (Value){ text, array->position };
    return true;
}

/* A rule for a pack applies to all the arguments from its own on. */
static bool apply_rules(Deduction *deduction, const ArrayArguments *arrays)
{
    const TemplateInfo *template = deduction->template;
    for (size_t i = 0; i < arrays->count; i++) {
        const ArrayArgument *array = &arrays->items[i];
        for (size_t j = 0; j < template->rule_count; j++) {
            const DeductionRule *rule = &template->rules[j];
            bool applies = template->parameters[rule->parameter].is_pack
                               ? array->position >= rule->argument
                               : array->position == rule->argument;
            if (applies && rule->parameter >= deduction->given_count &&
                !decide(deduction, rule, array))
                return false;
        }
    }
    return true;
}

/* Spells out a default argument, with the earlier parameters replaced by their values. */
static const char *expand_default(Deduction *deduction, size_t index)
{
    const TemplateParameter *parameters = deduction->template->parameters;
    Writer text = { 0 };
    for (const char *c = parameters[index].default_argument, *end; *c; c = end) {
        for (end = c; isalnum((unsigned char)*end) || *end == '_';)
            end++;
        end += end == c;
        size_t earlier = 0;
        while (earlier < index && !bytes_are(bytes_between(c, end), parameters[earlier].name))
            earlier++;
        if (earlier == index || !deduction->values[earlier].text)
            writer_add(&text, bytes_between(c, end));
        else
            writer_format(&text, parameters[earlier].is_type ? "%s" : "(%s)",
                          deduction->values[earlier].text);
    }
    return writer_finish(&text, &deduction->arena);
}

/* Writes the name. It stops after the last argument that has no default or has been decided. An
 * argument that is still unknown is written as an example, and *unknown is the first such one. */
static void write_name(Deduction *deduction, Writer *out, const TemplateParameter **unknown)
{
    const TemplateParameter *parameters = deduction->template->parameters;
    size_t count = deduction->template->parameter_count;
    while (count && !deduction->values[count - 1].text &&
           (parameters[count - 1].default_argument || parameters[count - 1].is_pack))
        count--;
    writer_format(out, "%s<", deduction->template->name);
    for (size_t i = 0; i < count; i++) {
        Value *value = &deduction->values[i];
        if (!value->text && parameters[i].default_argument) {
            value->text = expand_default(deduction, i);
            out->failed |= !value->text;
        }
        if (!value->text && !*unknown)
            *unknown = &parameters[i];
        const char *example = parameters[i].is_type ? "float" : parameters[i].name;
        writer_format(out, "%s%s", i ? ", " : "", value->text ? value->text : example);
    }
    writer_add_text(out, ">");
}

static bool deduce(Deduction *deduction, const char *name, const ArrayArguments *arrays,
                   Writer *out)
{
    size_t count = deduction->template->parameter_count;
    deduction->given_count = MIN(count_arguments(name), count);
    deduction->values = arena_alloc(&deduction->arena, count, sizeof(Value));
    if (!deduction->values)
        return FAIL_NO_MEMORY(deduction->err);
    for (size_t i = 0; i < deduction->given_count; i++) {
        Bytes given = argument_of(name, i);
        deduction->values[i].text = arena_copy(&deduction->arena, given.data, given.size);
        if (!deduction->values[i].text)
            return FAIL_NO_MEMORY(deduction->err);
    }
    if (!apply_rules(deduction, arrays))
        return false;
    const TemplateParameter *unknown = NULL;
    write_name(deduction, out, &unknown);
    if (out->failed)
        return FAIL_NO_MEMORY(deduction->err);
    return !unknown || FAIL(deduction->err, ERROR_INVALID,
                            "no array decides %s, so give the arguments, as in mod[\"%s\"]",
                            *unknown->name ? unknown->name : "a parameter", writer_text(out));
}

bool template_deduce(const TemplateInfo *template, const char *name, const ArrayArguments *arrays,
                     Writer *out, Error *err)
{
    Deduction deduction = { .template = template, .err = err };
    bool ok = deduce(&deduction, name, arrays, out);
    arena_free(&deduction.arena);
    if (!ok && err->kind == ERROR_INVALID)
        error_prepend(err, "kernel template %s%s: ", template->heading, template->signature);
    return ok;
}

void template_write_includes(Writer *source, StringList instantiations)
{
    static const struct {
        const char *type, *header;
    } needs[] = { { "__half", "cuda_fp16.h" },
                  { "__nv_bfloat16", "cuda_bf16.h" },
                  { "__nv_fp8", "cuda_fp8.h" },
                  { "cuda::std::complex", "cuda/std/complex" } };
    for (size_t i = 0; i < COUNT_OF(needs); i++) {
        bool is_needed = false;
        for (size_t j = 0; j < instantiations.count; j++)
            is_needed |= strstr(instantiations.items[j], needs[i].type) != NULL;
        if (is_needed)
            writer_format(source, "\n\n#include <%s>\n", needs[i].header);
    }
}
