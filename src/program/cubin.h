/* Reads a cubin, the ELF file that holds machine code for one GPU architecture. */
#pragma once

#include "program/binary.h"
#include "program/builder.h"

/* Tests only the first bytes, which every ELF file shares. */
static inline bool is_cubin(Bytes image)
{
    return bytes_start_with(image, MAGIC_ELF);
}

/* Makes the image the cubin of an empty program, and describes its kernels and globals. The image
 * must live as long as the program. Nothing in it is trusted: damage is an ERROR_INVALID. */
bool cubin_read(OwnedProgram *owned, Bytes image, Error *err);

/* The functions below take a cubin that passed cubin_read, or that NVIDIA's tools just made. */

/* Returns the device memory that its variables take, or UINT64_MAX if the sum overflows. */
uint64_t cubin_variable_bytes(Bytes image);

typedef enum {
    LINKAGE_LOCAL,    /* private to the file */
    LINKAGE_IMPORTED, /* used here, and defined in another file */
    LINKAGE_WEAK,     /* defined here, unless a link picks another file's definition */
    LINKAGE_STRONG,   /* defined here, and nowhere else */
} Linkage;

/* Calls `visit` for each function and variable, with a name that points into the image. Stops and
 * returns false as soon as `visit` does. */
typedef bool CubinVisitor(void *user, const char *name, Linkage linkage);
bool cubin_visit_symbols(Bytes image, CubinVisitor *visit, void *user);

/* Calls `visit` with the part of the image that each section of debugging information takes. */
void cubin_visit_debug_sections(Bytes image, void (*visit)(void *user, Bytes section), void *user);
