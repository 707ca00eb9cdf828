/* With LTO, and for PTX, the linker makes the machine code. So what the user told NVRTC about that
 * must reach the linker too. */
#ifndef GPULUA_COMPILER_LINK_OPTIONS_H
#define GPULUA_COMPILER_LINK_OPTIONS_H

#include "compiler/writer.h"

/* Adds nvJitLink's options for a module's request. False when memory runs out. */
bool link_options_list(const CompileRequest *request, StringList *list, Arena *arena);

bool link_options_ask_for_lto(const CompileRequest *request);
/* All that is optimised together gets one setting of --fmad and the like. */
bool link_options_share_arithmetic(const CompileRequest *a, const CompileRequest *b);

#endif
