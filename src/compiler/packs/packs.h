/* The packs that one compiler takes programs from, and the one that it is baking. */
#pragma once

#include "compiler/source/request.h"
#include "pack/pack.h"

/* A file that gpu.load has read during a bake. */
typedef struct {
    PackName name;
    uint64_t text_hash;
} LoadedFile;

/* All zeros is empty. */
typedef struct {
    bool is_in_use;       /* a pack has been added, or one is being baked */
    Pack served;          /* the items of all the packs that were added */
    LIST(Bytes) contents; /* owned; those packs' bytes */

    const char *bake_path; /* NULL unless a pack is being baked */
    StringList bake_archs; /* empty for the default ones */
    Pack baked;            /* what this run adds to that pack */
    LIST(LoadedFile) loaded_files;
} Packs;

/* These two check a pack, and keep a copy. A pack that is refused changes nothing. */
bool packs_add(Packs *packs, Bytes bytes, Error *err);
bool packs_add_file(Packs *packs, const char *path, Error *err);

/* From now on, all that is compiled is also compiled for `archs`, a list such as "sm_75,sm_90", or
 * NULL for the default. Fails if the list is malformed, or if the file cannot be written, or exists
 * and is not a sound pack. */
bool packs_start_baking(Packs *packs, const char *path, const char *archs, Error *err);
/* Adds what has been baked to the file, which changes all at once. Does nothing without a bake. */
bool packs_finish_baking(Packs *packs, Error *err);

void packs_free(Packs *packs);

/* Tells a bake that gpu.load has read a file, so that the pack can later stand in for it. `folder`
 * is the calling script's. It and the path are absolute, or start at the root of a host's files. */
bool packs_note_file(Packs *packs, const char *folder, const char *path, Bytes text, Error *err);
/* Whether the request's source is the text of a file that has been noted. */
bool packs_know_file(const Packs *packs, const CompileRequest *request);
/* For a file that is absent, gives the path that it had when it was baked, or NULL if no pack has
 * it. `given` is the path as the script wrote it, and `path` its resolved form. */
bool packs_find_file(const Packs *packs, const char *folder, const char *given, const char *path,
                     const char **out, Error *err);
/* The same, for a file to link with, which is known only by its path. */
const char *packs_find_linked_file(const Packs *packs, const char *path);

/* Returns the entry of this key that best suits the request's architecture. If none will do, it
 * returns NULL, with an ERROR_UNAVAILABLE that says why. `type_name` is that of a request for a
 * type, or else NULL. */
const PackEntry *packs_choose(const Packs *packs, Digest key, const CompileRequest *request,
                              const char *type_name, Error *err);
/* Reads the entry, and keeps only the code that the request can use. Returns NULL on failure. */
OwnedProgram *packs_read_entry(const PackEntry *entry, const CompileRequest *request, Error *err);
