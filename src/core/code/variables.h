/* A module's variables, each of which exists once on a device, however many programs use it.
 *
 * A variable's storage is in the first program that had it, its "home", and never moves. Later
 * programs, for instantiations and reloads, "import" it: they use that storage in place of their
 * own. So a pointer to a variable stays valid wherever it is stored. A variable's "view" is the
 * buffer behind the arrays that mod:global gives, and a variable with a view is "exposed".
 *
 * Importing needs PTX that can be rewritten, which rules out a .ptx or .cubin file and a module
 * that is linked with machine code. On a reload, their variables move to the new program.
 *
 * Below, `fresh` is one of a new program's own variables, and `old` is one of the module's. */
#pragma once

#include "core/code/module.h"

/* Whether the program's PTX can be rewritten. */
bool module_can_import(const Module *module, const LoadedProgram *loaded);

/* Returns how many of the module's variables, on any device, have this name. They are adjacent,
 * starting at *first. */
size_t variables_named(const Module *module, const char *name, Variable *const **first);
/* Returns the variable whose place `fresh` takes on a reload, or NULL if there is none. */
Variable *variables_find_predecessor(const Module *module, const Variable *fresh);
/* Whether a reload must give `old` the initial value of `fresh`, rather than keep its contents. */
bool variable_starts_afresh(const Module *module, const Variable *old, const Variable *fresh);
/* Marks the variables of these names, and no others, to start afresh in any case. */
void variables_mark_for_reset(Module *module, StringList names);

typedef enum {
    SHARE_WITH_CURRENT_CODE, /* the program is an instantiation, or the first on its device */
    SHARE_WITH_OLD_CODE,     /* it is to replace all of the module's programs on its device */
} Sharing;

/* Decides which variables a new program imports, rewrites its PTX, and starts assembling that in
 * the background. This leaves the module's variables as they are. Call it again if they change. */
bool variables_start_sharing(Module *module, LoadedProgram *loaded, Sharing sharing, Error *err);
/* Waits for the assembler. */
bool variables_finish_sharing(LoadedProgram *loaded, Error *err);

/* Makes room for the program's variables, so that variables_add cannot fail. */
bool variables_reserve(Module *module, const LoadedProgram *loaded, Error *err);
/* Adds to the module the variables that the program does not import. Each retains the program. */
void variables_add(Module *module, LoadedProgram *loaded);
/* Releases a variable's view and home. The caller takes it out of the module's lists. */
void variable_drop(Variable *variable);

/* Makes a buffer over the variable's storage. The caller owns it, and it retains the home. */
bool variable_open(const Variable *variable, Buffer **out, Error *err);
/* Adds the launches of the module's code on the device, any of which may have touched a variable.
 */
bool variables_note_launches(const Module *module, const Device *device, LastUse *last_use,
                             Error *err);
/* Gives the variable a view, if it has none. */
bool variable_expose(Module *module, Variable *variable, Error *err);
/* On an isolated device, keeps a copy of what the script writes to the view, to restore it after a
 * reset. Call it again if the view comes to show another variable. */
bool variable_back_up(const Variable *variable, Buffer *view, Error *err);

/* Makes the program's variables the module's only ones on its device, and waits for the device if
 * any have contents, unless the module is in_background. Views of variables with no successor go
 * stale. On failure the module keeps its variables, though some may have been given their new
 * initial value. A patch leaves alone the variables whose names it does not have. */
bool variables_replace(Module *module, LoadedProgram *loaded, Error *err);
/* Sets *is_ready if variables_replace, in the background, would not wait for an explicit stream. */
bool variables_poll_replace(const Module *module, const LoadedProgram *loaded, bool *is_ready,
                            Error *err);
/* The part of variables_replace for a program that cannot import: copies the contents of the old
 * variables to the program's own, and redirects their views and the known pointers to them. */
bool variables_move(Module *module, LoadedProgram *to, Error *err);
