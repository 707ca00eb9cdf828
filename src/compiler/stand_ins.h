/* NVRTC has no standard headers. The small ones in headers/ stand in for them. */
#ifndef GPULUA_COMPILER_STAND_INS_H
#define GPULUA_COMPILER_STAND_INS_H

#include "compiler/compiler.h"

/* Every file that gpulua makes up has this in its name, as diagnostics and line info give it. */
#define BUILT_IN_MARK "<gpulua>"

/* Included ahead of every source. */
#define STAND_IN_PRELUDE "gpulua/prelude.h"

bool stand_in_exists(const char *name);

/* One for each name that can be included. False when memory runs out. */
bool stand_ins_list(Arena *arena, const SourceHeader **headers, size_t *count);

#endif
