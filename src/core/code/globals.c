/* Finds a module's __device__ or __constant__ variable by name, for mod:global. */
#include "core/code/variables.h"

/* A name means what it does in the module's own source, which is link input 1. That source's static
 * variable comes first, then one that all inputs share, and last another input's static one. */
static int precedence(const GlobalInfo *global)
{
    return global->owner == 1 ? 2 : !global->owner;
}

static bool can_be_named(const Variable *variable, const Device *device)
{
    return variable->home->device == device && !variable->global->is_hidden;
}

static void append_names(const Module *module, const Device *device, Error *err)
{
    const char *separator = "; it has ";
    for (size_t i = 0; i < module->variables.count; i++) {
        if (can_be_named(module->variables.items[i], device)) {
            error_append(err, "%s%s", separator, module->variables.items[i]->global->name);
            separator = ", ";
        }
    }
}

static bool find(const Module *module, const Device *device, const char *name, Variable **out,
                 Error *err)
{
    bool is_tied = false;
    Variable *const *named;
    size_t count = variables_named(module, name, &named);
    *out = NULL;
    for (size_t i = 0; i < count; i++) {
        int lead = *out ? precedence(named[i]->global) - precedence((*out)->global) : 1;
        if (!can_be_named(named[i], device) || lead < 0)
            continue;
        is_tied = lead == 0;
        *out = named[i];
    }
    if (!*out) {
        error_set(err, ERROR_INVALID, "%s has no __device__ or __constant__ variable '%s'",
                  module->source.label, name);
        append_names(module, device, err);
        return false;
    }
    return !is_tied || FAIL(err, ERROR_INVALID, "%s has several static variables named '%s'",
                            module->source.label, name);
}

/* An instantiation can bring a variable of its own, and may not be compiled for this device yet. */
static bool find_in_any_unit(Module *module, const char *name, Variable **out, Error *err)
{
    LoadedProgram *loaded;
    if (!module_main_program(module, &loaded, err))
        return false;
    Device *device = loaded->device;
    if (find(module, device, name, out, err))
        return true;
    for (size_t i = 0; i < module->programs.count; i++)
        if (!module_program(module, module->programs.items[i]->unit, device, &loaded, err))
            return false;
    return find(module, device, name, out, err);
}

bool module_global(Module *module, const char *name, Shape *shape, Array *out, Error *err)
{
    Variable *variable;
    if (!find_in_any_unit(module, name, &variable, err))
        return false;

    const Type *type = shape_of_type(variable->global->type, shape);
    if (!shape->rank)
        shape->extents[shape->rank++] = 1;
    *out = (Array){ .dtype = type, .rank = shape->rank, .extents = shape->extents };
    if (!shape_count(shape, type, &out->count, err) || !variable_expose(module, variable, err))
        return false;
    out->buffer = variable->view;
    return (type->size && array_bytes(out) <= out->buffer->region.size) ||
           FAIL(err, ERROR_INVALID, "the layout of '%s' is not known", name);
}
