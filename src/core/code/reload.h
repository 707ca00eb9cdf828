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

/* Compiles all of the module's code again as its main unit, with one more instantiation. `name`
 * must last as long as the module. */
bool module_add_instantiation(Module *module, const char *name, Error *err);

/* Stops and discards a reload that is in the background, if there is one. */
void module_cancel_revision(Module *module);
