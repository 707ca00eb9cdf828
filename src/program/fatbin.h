/* Reads a fatbin: the file in which nvcc puts cubins and PTX for several architectures. */
#pragma once

#include "program/binary.h"
#include "program/program.h"

static inline bool is_fatbin(Bytes image)
{
    return bytes_start_with(image, MAGIC_FATBIN);
}

/* Does what program_from_image does, with the part of the fatbin that best suits a device of this
 * architecture (86 for sm_86). A device that runs no machine code takes any PTX. Fails with
 * ERROR_UNAVAILABLE if no part suits, or if the library that decompresses it is missing. */
bool program_from_fatbin(Bytes image, const char *path, int arch, bool runs_machine_code,
                         Program **out, Error *err);

/* How well code for the architecture `target`, such as "86" or "90a", suits a GPU of `arch`. A
 * higher rank is better, any cubin is better than any PTX, and 0 means that the code cannot run. */
int arch_rank(const char *target, bool is_cubin, int arch);
