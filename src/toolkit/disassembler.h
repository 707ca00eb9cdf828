/* A kernel's machine code as text, from NVIDIA's nvdisasm. cuobjdump would be no substitute: it
 * runs nvdisasm itself. */
#pragma once

#include "program/program.h"

/* The caller frees *text. If nvdisasm is missing, fails with ERROR_UNAVAILABLE and lists the places
 * tried. */
bool disassemble(Bytes cubin, const KernelInfo *kernel, char **text, Error *err);
