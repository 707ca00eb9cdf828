/* Reads what a cubin tells of its kernels and globals. Nothing in the file is trusted. */
#ifndef GPULUA_COMPILER_CUBIN_H
#define GPULUA_COMPILER_CUBIN_H

#include "compiler/program.h"

bool is_cubin(Bytes image);

/* The image must be the program's own memory. */
bool cubin_read(OwnedProgram *owned, Bytes image, Error *err);

#endif
