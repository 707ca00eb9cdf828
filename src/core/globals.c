/* A module's __device__ and __constant__ variables, and views of them. */
#include "core/globals.h"

#include "core/recovery.h"

#include <string.h>

const char *global_key(const GlobalInfo *global)
{
    return global->name ? global->name : global->symbol;
}

const GlobalInfo *global_find(const Program *program, const char *name)
{
    for (size_t i = 0; i < program->global_count; i++)
        if (!strcmp(global_key(&program->globals[i]), name))
            return &program->globals[i];
    return NULL;
}

Variable *module_find_variable(const Module *module, const Device *device, const char *name)
{
    for (size_t i = 0; i < module->variables.count; i++) {
        Variable *variable = &module->variables.items[i];
        if (variable->buffer->device == device && !strcmp(variable->name, name))
            return variable;
    }
    return NULL;
}

static bool fail_no_global(const Module *module, const Program *program, const char *name,
                           Error *err)
{
    error_set(err, ERROR_INVALID, "%s has no __device__ or __constant__ variable '%s'",
              module->source.label, name);
    const char *separator = "; it has ";
    for (size_t i = 0; i < program->global_count; i++) {
        if (program->globals[i].name) {
            error_append(err, "%s%s", separator, program->globals[i].name);
            separator = ", ";
        }
    }
    return false;
}

static bool expose(Module *module, Build *build, const GlobalInfo *global, Buffer **out, Error *err)
{
    const Variable *known = module_find_variable(module, build->device, global_key(global));
    if (known) {
        *out = known->buffer;
        return true;
    }
    const char *name = arena_format(&module->arena, "%s", global_key(global));
    if (!name || !LIST_RESERVE(module->variables, module->variables.count + 1))
        return FAIL_NO_MEMORY(err);
    if (!build_open_variable(build, global, out, err))
        return false;
    if (!recovery_protect(*out, err)) {
        buffer_release(*out);
        return false;
    }
    module->variables.items[module->variables.count++] = (Variable){ name, *out };
    return true;
}

bool module_global(Module *module, const char *name, Shape *shape, Array *out, Error *err)
{
    Build *build;
    if (!module_main_build(module, &build, err))
        return false;
    const GlobalInfo *global = global_find(build->program, name);
    if (!global)
        return fail_no_global(module, build->program, name, err);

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
