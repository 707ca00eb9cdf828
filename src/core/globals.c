/* A module's __device__ and __constant__ variables, and views of them. */
#include "compiler/names.h"
#include "core/module.h"
#include "core/recovery.h"

#include <string.h>

/* As in the module's own source: its static variable comes before one that all inputs see. */
static int nearness(const GlobalInfo *global)
{
    return global->owner == 1 ? 2 : !global->owner;
}

static void append_names(const Program *program, Error *err)
{
    const char *separator = "; it has ";
    for (size_t i = 0; i < program->global_count; i++) {
        if (!symbol_is_hidden(program->globals[i].symbol)) {
            error_append(err, "%s%s", separator, program->globals[i].name);
            separator = ", ";
        }
    }
}

static bool find(const Module *module, const Build *build, const char *name, const GlobalInfo **out,
                 Error *err)
{
    bool is_tied = false;
    const NameKey *keys;
    size_t count = name_index_find(&build->global_names, name, &keys);
    *out = NULL;
    for (size_t i = 0; i < count; i++) {
        const GlobalInfo *global = &build->program->globals[keys[i].position];
        if (symbol_is_hidden(global->symbol) || strcmp(global->name, name) != 0 ||
            (*out && nearness(global) < nearness(*out)))
            continue;
        is_tied = *out && nearness(global) == nearness(*out);
        *out = global;
    }
    if (!*out) {
        error_set(err, ERROR_INVALID, "%s has no __device__ or __constant__ variable '%s'",
                  module->source.label, name);
        append_names(build->program, err);
        return false;
    }
    return !is_tied || FAIL(err, ERROR_INVALID, "%s has several static variables named '%s'",
                            module->source.label, name);
}

static bool expose(Module *module, Build *build, const GlobalInfo *global, Buffer **out, Error *err)
{
    if ((*out = *build_view(build, global)))
        return true;
    if (!LIST_RESERVE(module->variables, module->variables.count + 1))
        return FAIL_NO_MEMORY(err);
    if (!build_open_variable(build, global, out, err))
        return false;
    if (!recovery_protect(*out, err)) {
        buffer_release(*out);
        return false;
    }
    module->variables.items[module->variables.count++] = *build_view(build, global) = *out;
    return true;
}

bool module_global(Module *module, const char *name, Shape *shape, Array *out, Error *err)
{
    Build *build;
    const GlobalInfo *global;
    if (!module_main_build(module, &build, err) || !find(module, build, name, &global, err))
        return false;

    const Type *type = shape_of_type(global->type, shape);
    if (!shape->rank)
        shape->extents[shape->rank++] = 1;
    *out = (Array){ .dtype = type, .rank = shape->rank, .extents = shape->extents };
    if (!shape_count(shape, type, &out->count, err) ||
        !expose(module, build, global, &out->buffer, err))
        return false;
    return (type->size && array_bytes(out) <= out->buffer->region.size) ||
           FAIL(err, ERROR_INVALID, "the layout of '%s' is not known", name);
}
