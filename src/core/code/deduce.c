/* A handle to a kernel template chooses an instantiation for each launch. It remembers its latest
 * choices, so that a launch with familiar dtypes only compares a few pointers. */
#include "core/code/kernel.h"

enum { MOST_CHOICES = 32 };

typedef struct Choice {
    struct Choice *next;
    Kernel instantiation;
    size_t argument_count, array_count;
    ArrayArgument arrays[]; /* their dtypes are retained */
} Choice;

void kernel_forget_choices(Kernel *kernel)
{
    for (Choice *choice; (choice = kernel->choices);) {
        kernel->choices = choice->next;
        kernel_release(&choice->instantiation);
        for (size_t i = 0; i < choice->array_count; i++)
            type_release(choice->arrays[i].dtype);
        free(choice);
    }
}

static bool is_for(const Choice *choice, const ArrayArguments *arrays, size_t argument_count)
{
    if (choice->array_count != arrays->count || choice->argument_count != argument_count)
        return false;
    for (size_t i = 0; i < arrays->count; i++) {
        const ArrayArgument *a = &choice->arrays[i], *b = &arrays->items[i];
        if (a->dtype != b->dtype || a->position != b->position || a->rank != b->rank ||
            a->is_strided != b->is_strided)
            return false;
    }
    return true;
}

/* Of overloaded templates, prefers the first that has as many arguments as the launch. */
static const TemplateInfo *find_template(const Program *program, const char *name,
                                         size_t argument_count)
{
    const TemplateInfo *found = NULL;
    for (size_t i = 0; i < program->template_count; i++) {
        const TemplateInfo *template = &program->templates[i];
        if (!template_needs_deduction(template, name))
            continue;
        if (template->argument_count == argument_count)
            return template;
        found = found ? found : template;
    }
    return found;
}

const TemplateInfo *module_find_template(const Module *module, const char *name,
                                         size_t argument_count)
{
    for (size_t i = module->programs.count; i--;) {
        const LoadedProgram *loaded = module->programs.items[i];
        if (loaded->unit != MAIN_UNIT)
            continue;
        for (size_t j = 0; j < loaded->program->template_count; j++)
            if (template_has_name(&loaded->program->templates[j], name))
                return find_template(loaded->program, name, argument_count);
    }
    return NULL;
}

static bool instantiate(Kernel *kernel, const ArrayArguments *arrays, size_t argument_count,
                        Kernel *out, Error *err)
{
    Module *module = kernel->module;
    const TemplateInfo *template = module_find_template(module, kernel->name, argument_count);
    Writer name = { 0 };
    bool ok = template_deduce(template, kernel->name, arrays, &name, err) &&
              (LIST_RESERVE(module->deduced, module->deduced.count + 1) || FAIL_NO_MEMORY(err)) &&
              kernel_find(module, writer_text(&name), out, err);
    writer_free(&name);
    if (ok && !module_has_deduced(module, out->name))
        module->deduced.items[module->deduced.count++] = out->name;
    return ok;
}

bool kernel_deduce(Kernel *kernel, const ArrayArguments *arrays, size_t argument_count,
                   Kernel **out, Error *err)
{
    size_t choice_count = 0;
    for (Choice *choice = kernel->choices; choice; choice = choice->next, choice_count++) {
        *out = &choice->instantiation;
        if (is_for(choice, arrays, argument_count))
            return true;
    }
    Choice *choice = calloc(1, sizeof *choice + arrays->count * sizeof(ArrayArgument));
    if (!choice)
        return FAIL_NO_MEMORY(err);
    if (!instantiate(kernel, arrays, argument_count, &choice->instantiation, err)) {
        free(choice);
        return false;
    }
    if (choice_count == MOST_CHOICES)
        kernel_forget_choices(kernel);
    choice->argument_count = argument_count;
    for (; choice->array_count < arrays->count; choice->array_count++) {
        choice->arrays[choice->array_count] = arrays->items[choice->array_count];
        type_retain(arrays->items[choice->array_count].dtype);
    }
    choice->next = kernel->choices;
    kernel->choices = choice;
    *out = &choice->instantiation;
    return true;
}
