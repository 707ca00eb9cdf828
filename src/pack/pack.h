/* A pack is compiled code that ships with a program. This is its stored form, which
 * docs/pack-format.md specifies, and which every later release must still read. It therefore shares
 * no code with the compile cache, whose records may change freely. */
#pragma once

#include "program/builder.h"

#define PACK_VERSION 1
#define PACK_HEADER_SIZE 28
#define PACK_MAX_SIZE (4 * GIB)

typedef struct {
    uint64_t high, low;
} Digest;

static inline bool digest_equal(Digest a, Digest b)
{
    return a.high == b.high && a.low == b.low;
}

/* A file that a script loaded or linked. */
typedef struct {
    const char *id;           /* a hash of its absolute path when it was baked */
    const char *from_program; /* its path from the folder of the bake's main script */
    const char *from_script;  /* its path from the folder of the script that named it */
    const char *main_folder, *main_script; /* the last two parts of the main script's path */
} PackName;

/* Stands in for a source file that is absent. */
typedef struct {
    const char *id;      /* as in PackName */
    Digest settings;     /* of the options that it was compiled with, but for include folders */
    const char *folders; /* the last part of each include folder's path */
    Digest digest;       /* of the settings, the file and its headers */
} PackSource;

/* One compile's result, for one architecture. */
typedef struct {
    Digest key;       /* of all that was compiled; see compiler/packs/identify.h */
    const char *arch; /* "sm_90" or "compute_80" */
    int toolkit;      /* the release of CUDA that made it: 1204 for 12.4 */
    bool is_unoptimised, has_cubin;
    bool has_whole_ptx; /* a driver can compile its PTX in place of the cubin */
    Bytes program;      /* see pack_program_read */
} PackEntry;

/* All zeros is empty. In each list, a later item is a newer one. */
typedef struct {
    LIST(PackName) names;
    LIST(PackSource) sources;
    LIST(PackEntry) entries;
    Arena arena;
} Pack;

/* Checks the bytes, and appends their items to the pack's. The entries point into the bytes. If
 * they are no pack, or a damaged or newer one, it fails with ERROR_INVALID and appends nothing. */
bool pack_read(Pack *pack, Bytes bytes, Error *err);
void pack_write(const Pack *pack, Writer *out);
/* Sets the size and the checksum in the header of a pack's bytes. */
void pack_seal(char *bytes, size_t size);

/* These append an item, and remove any that it replaces. They do not copy what it points to. They
 * return false when memory runs out. */
bool pack_put_name(Pack *pack, PackName name);
bool pack_put_source(Pack *pack, PackSource source);
bool pack_put_entry(Pack *pack, PackEntry entry);

void pack_free(Pack *pack);

void pack_program_write(const OwnedProgram *owned, Writer *out);
/* Returns a program that owns all its memory, or NULL on failure. Fails with ERROR_INVALID if the
 * bytes are malformed, or if one of CUDA's types has another layout on this platform. */
OwnedProgram *pack_program_read(Bytes bytes, Error *err);
