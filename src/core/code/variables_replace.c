/* Hands a module's variables over to the program that replaces its code. */
#include "core/code/variables.h"

#include "core/memory/pointer_refs.h"
#include "core/memory/transfer.h"
#include "core/order/work.h"
#include "program/names.h"

/* Copies the initial value of `fresh` into `old`. The write goes through the view, so that the
 * copies of a __constant__ and the backup of an isolated device follow it. */
static bool reset(Module *module, Variable *old, const Variable *fresh, Error *err)
{
    Buffer *initial;
    if (!variable_expose(module, old, err) || !variable_open(fresh, &initial, err))
        return false;
    Span to = { old->view, 0, fresh->global->type->size }, from = { initial, 0, to.size };
    bool ok = transfer_copy(to, from, fresh->home->device->default_stream, err) &&
              pointer_refs_replace(to, &(Packed){ 0 }, err);
    buffer_release(initial);
    if (!ok)
        return false;
    if (old->initialiser)
        loaded_program_release(old->initialiser);
    old->initialiser = fresh->global->points_to_code ? loaded_program_retain(fresh->home) : NULL;
    old->initial_hash = fresh->initial_hash;
    return true;
}

static bool keep_imported(Module *module, const LoadedProgram *loaded, Error *err)
{
    for (size_t i = 0; i < loaded->program->global_count; i++) {
        const Variable *fresh = &loaded->variables[i];
        Variable *old = loaded->imports.variables[i];
        if (!old)
            continue;
        old->is_kept = true;
        if (variable_starts_afresh(module, old, fresh) && !reset(module, old, fresh, err))
            return false;
        old->identity = fresh->identity;
    }
    return true;
}

/* Objects may still point to a virtual table whose class has gone, or has gained or lost a method.
 * The table stays, full of null pointers, so that a call on such an object faults. */
static bool disable_virtual_tables(Module *module, const Device *device, Error *err)
{
    for (size_t i = 0; i < module->variables.count; i++) {
        Variable *variable = module->variables.items[i];
        if (variable->is_kept || variable->home->device != device || !variable->home->code ||
            !symbol_is_virtual_table(variable->global->symbol))
            continue;
        const char zero = 0;
        if (!variable->is_disabled &&
            !(variable_expose(module, variable, err) &&
              transfer_fill((Span){ variable->view, 0, variable->view->region.size }, &zero, 1,
                            device->default_stream, err)))
            return false;
        variable->is_disabled = true;
        variable->is_kept = true;
    }
    return true;
}

static void drop_unkept(Module *module)
{
    size_t kept = 0;
    for (size_t i = 0; i < module->exposed.count; i++) {
        Variable *variable = module->exposed.items[i];
        if (variable->is_kept)
            module->exposed.items[kept++] = variable;
        else
            variable->view->staleness = "it was a global that has since changed its type, or gone; "
                                        "ask the module for it again";
    }
    module->exposed.count = kept;
    kept = 0;
    for (size_t i = 0; i < module->variables.count; i++) {
        Variable *variable = module->variables.items[i];
        if (variable->is_kept)
            module->variables.items[kept++] = variable;
        else
            variable_drop(variable);
    }
    module->variables.count = kept;
}

static bool carry_contents_over(Module *module, LoadedProgram *loaded, Error *err)
{
    if (!module_can_import(module, loaded))
        return variables_move(module, loaded, err);
    return keep_imported(module, loaded, err) &&
           disable_virtual_tables(module, loaded->device, err);
}

/* The two waits put the changes after the old code's launches and before the new code's, on every
 * stream. Without them, the changes are still ordered against each launch of the module, because
 * they go through the variables' views. */
static bool carry_contents_over_in_order(Module *module, LoadedProgram *loaded, Error *err)
{
    Device *device = loaded->device;
    if (!module->in_background || !module_can_import(module, loaded))
        return device_sync(device, err) && carry_contents_over(module, loaded, err) &&
               device_sync(device, err);
    if (!device_forbid_capture(device, "reload a module that has variables", err))
        return false;
    /* A view that is made later finds the old code's launches through the new code. */
    return variables_note_launches(module, device, &loaded->resource.last_use, err) &&
           carry_contents_over(module, loaded, err);
}

static bool has_contents(const Variable *variable, const Device *device)
{
    return variable->home->device == device && variable->home->code;
}

/* Whether carry_contents_over may write to the variable, for a program that imports. */
static bool is_written(const Module *module, const Variable *old, const LoadedProgram *loaded)
{
    const NameKey *keys;
    for (size_t count = name_index_find(&loaded->global_names, old->global->name, &keys); count--;)
        if (loaded->imports.variables[keys[count].position] == old)
            return variable_starts_afresh(module, old, &loaded->variables[keys[count].position]);
    return !old->is_disabled && symbol_is_virtual_table(old->global->symbol);
}

bool variables_poll_replace(const Module *module, const LoadedProgram *loaded, bool *is_ready,
                            Error *err)
{
    Device *device = loaded->device;
    bool can_import = module_can_import(module, loaded), writes = false;
    *is_ready = true;
    /* On a GPU it is the default stream that waits for the writes' turn, and not the host. */
    if (can_import && device->backend->is_asynchronous)
        return true;
    for (size_t i = 0; *is_ready && i < module->variables.count; i++) {
        const Variable *old = module->variables.items[i];
        if (!has_contents(old, device))
            continue;
        if (!can_import)
            return streams_poll_explicit(device, is_ready, err);
        if (!is_written(module, old, loaded))
            continue;
        writes = true;
        if (old->view && !last_use_poll_others(buffer_last_use(old->view), is_ready, err))
            return false;
    }
    for (size_t i = 0; writes && *is_ready && i < module->programs.count; i++) {
        const LoadedProgram *old = module->programs.items[i];
        if (old->device == device && !last_use_poll_others(&old->resource.last_use, is_ready, err))
            return false;
    }
    return true;
}

bool variables_replace(Module *module, LoadedProgram *loaded, Error *err)
{
    Device *device = loaded->device;
    bool any_has_contents = false;
    for (size_t i = 0; i < module->variables.count; i++) {
        Variable *variable = module->variables.items[i];
        variable->is_kept = variable->home->device != device;
        any_has_contents |= has_contents(variable, device);
        const NameKey *key;
        variable->is_kept |= loaded->is_patch &&
                             !name_index_find(&loaded->global_names, variable->global->name, &key);
    }
    if (!variables_reserve(module, loaded, err))
        return false;
    if (any_has_contents && !carry_contents_over_in_order(module, loaded, err))
        return false;
    drop_unkept(module);
    variables_add(module, loaded);
    return true;
}
