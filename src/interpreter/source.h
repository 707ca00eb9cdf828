/* Names places and variables as the user wrote them, for messages. */
#ifndef GPULUA_INTERPRETER_SOURCE_H
#define GPULUA_INTERPRETER_SOURCE_H

#include "interpreter/kernel.h"

bool source_is_in_toolkit(const char *path);

/* Appends " at file:line", or else the line of the PTX. */
void source_append_site(Error *err, const MachineKernel *kernel, uint32_t site);

/* Appends the name of a variable: `tile` for _ZZ6matmulPfE4tile. */
void source_append_name(Error *err, const char *symbol);

/* The array into which the compiler packs a function's local variables. */
bool source_is_depot(const PtxVariable *variable);

/* False if it has none. A part of a depot has a name only in PTX with debug information. */
bool source_local_name(const PtxModule *module, LocalObject local, char *name, size_t capacity);

#endif
