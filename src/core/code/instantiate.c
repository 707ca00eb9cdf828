/* Compiles a template's instantiation when it is first named: as a unit of its own if that is
 * safe, and otherwise together with all of the module's other code. */
#include "core/code/module_compile.h"
#include "core/code/reload.h"
#include "core/code/variables.h"

static bool has_variables(const Program *program)
{
    for (size_t i = 0; i < program->global_count; i++)
        if (!program->globals[i].is_const)
            return true;
    return false;
}

static bool instantiation_uses_function_pointers(const Program *program)
{
    for (size_t i = 0; i < program->kernel_count; i++)
        if (!strcmp(program->kernels[i].symbol, program->instantiated[0]))
            return program->kernels[i].uses & USES_FUNCTION_POINTERS;
    return true;
}

/* Whether the instantiation can be a unit of its own. A kernel can call only the functions of its
 * own program, so kernels that exchange function pointers need programs with the same functions. */
static bool can_stand_alone(const Module *module, const LoadedProgram *main,
                            const LoadedProgram *loaded)
{
    bool uses_pointers = instantiation_uses_function_pointers(loaded->program);
    if (!module_can_import(module, loaded))
        return !uses_pointers && !has_variables(loaded->program);
    return !uses_pointers ||
           loaded->imports.rewritten.function_set == main->imports.rewritten.function_set;
}

static bool has_run(const Module *module)
{
    for (size_t i = 0; i < module->programs.count; i++)
        if (module->programs.items[i]->has_run)
            return true;
    return false;
}

/* The code that is replaced stays loaded if it has run, because its kernels may have stored the
 * addresses of its string literals. */
static bool instantiate_with_the_rest(Module *module, const char *name, Error *err)
{
    for (size_t i = 0; i < module->programs.count; i++) {
        LoadedProgram *loaded = module->programs.items[i];
        if (!loaded->has_run)
            continue;
        if (!LIST_PUSH(module->replaced, loaded))
            return FAIL_NO_MEMORY(err);
        loaded_program_retain(loaded);
    }
    return module_compile_together(module, name, err);
}

/* `name` must last as long as the module. */
static bool instantiate(Module *module, const char *name, Error *err)
{
    LoadedProgram *main, *loaded;
    if (!module_main_program(module, &main, err) ||
        !module_compile_unit(module, name, main->device, &loaded, err))
        return false;
    if (can_stand_alone(module, main, loaded))
        return module_add_program(module, loaded, err);
    bool would_move_variables = !module_can_import(module, loaded);
    loaded_program_release(loaded);
    if (would_move_variables && has_run(module))
        return FAIL(err, ERROR_INVALID,
                    "cannot instantiate '%s' after a kernel of %s has run: the module is linked "
                    "with machine code, so its variables and functions would move, and pointers "
                    "to them would go stale. Name every instantiation before the first launch",
                    name, module->source.label);
    return instantiate_with_the_rest(module, name, err);
}

static bool find(const Module *module, const char *name, const char **unit, size_t *position)
{
    *unit = MAIN_UNIT;
    for (*position = 0; *position < module->instantiations.count; ++*position)
        if (names_match(name, module->instantiations.items[*position]))
            return true;
    *position = 0;
    for (size_t i = 0; i < module->programs.count; i++) {
        *unit = module->programs.items[i]->unit;
        if (*unit != MAIN_UNIT && names_match(name, *unit))
            return true;
    }
    return false;
}

bool module_has_deduced(const Module *module, const char *name)
{
    for (size_t i = 0; i < module->deduced.count; i++)
        if (names_match(name, module->deduced.items[i]))
            return true;
    return false;
}

bool module_instantiate(Module *module, const char *name, const char **unit, size_t *position,
                        Error *err)
{
    if (find(module, name, unit, position))
        return true;
    name = arena_format(&module->arena, "%s", name);
    if (!name)
        return FAIL_NO_MEMORY(err);
    return instantiate(module, name, err) && find(module, name, unit, position);
}
