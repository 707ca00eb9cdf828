/* Names source lines and variables as the user wrote them, for error messages. */
#pragma once

#include "interpreter/kernel.h"

bool source_is_in_toolkit(const char *path);

/* Appends " at file:line", or " at PTX line N" if the source line is unknown. */
void source_append_site(Error *err, const MachineKernel *kernel, uint32_t site);

/* Returns the name of a function's static variable, or no bytes for any other symbol. */
Bytes source_static_name(const char *symbol);
/* Appends the name of a variable, in quotes: 'tile' for _ZZ6matmulPfE4tile. */
void source_append_name(Error *err, const char *symbol);

/* Whether this is a depot: the array into which NVRTC packs a function's local variables. */
bool source_is_depot(const PtxVariable *variable);

/* Returns the object's name, or NULL. A part of a depot is named only in debug PTX. */
const char *source_local_name(const MachineCode *code, LocalObject local);
