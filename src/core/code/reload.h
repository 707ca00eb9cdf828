/* Replaces a module's code, while kernel handles and views of variables stay valid. All of the new
 * code is compiled before any of it is put in use, so a failed compile changes nothing. */
#pragma once

#include "core/code/module.h"

/* Compiles the module again if one of its files has changed, and sets *replaced if the new code is
 * in use. Without `wait`, the compile runs in the background and a later call completes it.
 *
 * If the files are at fault, the error is ERROR_COMPILE and is reported once for each edit. After
 * any other error the edit is still pending, and the next call tries again. */
bool module_reload(Module *module, bool wait, bool *replaced, Error *err);
/* Call this just before module_reload, with the same `wait`. It counts as an edit that makes a copy
 * of `source` the module's text. A later edit of the module's file takes over again. */
bool module_give_source(Module *module, Bytes source, bool wait, Error *err);
/* Call this in its place when no source is given. If the last one did not compile, and a header has
 * been edited that only the code in use includes, the module goes back to that code's source. */
bool module_reconsider_source(Module *module, Error *err);

/* A new source for a module. */
typedef struct {
    Bytes source;
    /* A shorter source that has all that an instantiation can need. It may have no data. */
    Bytes template_source;
    StringList resets; /* the variables that get their initial value, even if it is as before */

    /* For module_patch: a source that has every definition whose meaning may have changed, and
     * whether the templates' instantiations are unaffected. No kernel or variable may have gone. */
    Bytes patch;
    bool keeps_instantiations;
} Redefinition;

/* Replaces the source and the code, as a reload does. If it does not compile, nothing changes. */
bool module_redefine(Module *module, const Redefinition *redefinition, Error *err);
/* Has the same effect, but compiles only the patch. If the code is of a kind that cannot be
 * patched, succeeds without changing anything, and clears *is_patched. */
bool module_patch(Module *module, const Redefinition *redefinition, bool *is_patched, Error *err);
/* Like module_main_program, but first compiles a patched module whole, so that the program has all
 * of its kernels. */
bool module_whole_program(Module *module, LoadedProgram **out, Error *err);

/* Compiles all of the module's code again as its main unit, with one more instantiation unless
 * `name` is NULL. The name must last as long as the module. */
bool module_compile_together(Module *module, const char *name, Error *err);

/* Stops and discards a reload that is in the background, if there is one. */
void module_cancel_revision(Module *module);
