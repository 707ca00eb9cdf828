/* What globals.c and globals_move.c share. */
#ifndef GPULUA_CORE_GLOBALS_H
#define GPULUA_CORE_GLOBALS_H

#include "core/module.h"

/* NULL unless the script has asked for that variable of that code. */
Buffer *module_find_view(const Module *module, const Build *build, const GlobalInfo *global);

#endif
