/* What globals.c and globals_move.c share. */
#ifndef GPULUA_CORE_GLOBALS_H
#define GPULUA_CORE_GLOBALS_H

#include "core/module.h"

/* What a variable is known by from one compile to the next. */
const char *global_key(const GlobalInfo *global);

/* Both give NULL if there is none. */
const GlobalInfo *global_find(const Program *program, const char *name);
Variable *module_find_variable(const Module *module, const Device *device, const char *name);

#endif
