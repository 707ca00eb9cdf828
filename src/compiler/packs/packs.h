/* The packs that one compiler takes programs from, and the one that it is baking. */
#pragma once

#include "compiler/source/request.h"
#include "pack/pack.h"

/* A file that gpu.load has read during a bake. */
typedef struct {
    const char *path;
    uint64_t text_hash;
} LoadedFile;

/* A file to link with that is absent, and the id of the one in a pack that stands in for it. */
typedef struct {
    const char *path, *id;
} AbsentLink;

/* All zeros is empty. */
typedef struct {
    bool is_in_use;       /* a pack has been added, or one is being baked */
    Pack served;          /* the items of all the packs that were added */
    LIST(Bytes) contents; /* owned; those packs' bytes */
    LIST(AbsentLink) absent_links;
    const char *main_script; /* absolute; "." in the current folder for none; NULL in a host */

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

/* Tells the packs the script that the command runs, or NULL if it has none. */
bool packs_set_main_script(Packs *packs, const char *path, Error *err);

/* How a script has named a file. `folder` and `path` are absolute, or start at the root of a host's
 * files. */
typedef struct {
    StringList scripts;  /* the Lua files that are running, the outermost first */
    const char *current; /* the folder in which their paths start */
    const char *folder;  /* of the script that names the file */
    const char *given;   /* the path as that script wrote it */
    const char *path;    /* its resolved form; for an absent file, from the current folder */
} FileUse;

/* Returns the id that a bake gives to the file at this path, or NULL when memory runs out. */
const char *packs_file_id(const char *path, Arena *arena);

/* These tell a bake of a file that is at hand, so that the pack can later stand in for it. */
bool packs_note_link(Packs *packs, const FileUse *use, Error *err);
bool packs_note_file(Packs *packs, const FileUse *use, Bytes text, Error *err);
/* Whether the request's source is the text of a file that packs_note_file was given. */
bool packs_know_file(const Packs *packs, const CompileRequest *request);

/* For a file that is absent, gives the id that it has in a pack, or NULL if no pack has it. */
bool packs_find_file(const Packs *packs, const FileUse *use, const char **id, Error *err);
/* Does that for a file to link with. If a pack has it, *path is where the file would be, and
 * packs_link_id will know that path. Otherwise *path is use->path. */
bool packs_find_link(Packs *packs, const FileUse *use, const char **path, Error *err);
/* Returns NULL for a path that packs_find_link has not found. */
const char *packs_link_id(const Packs *packs, const char *path);

/* Replaces the program's PTX, cubin and log with copies in the arena, whose file names do not
 * include the main script's folder, the current one, or those above them. Returns false when memory
 * runs out. */
bool packs_hide_folders(const Packs *packs, Program *program, Arena *arena);

/* Returns the entry of this key that best suits the request's architecture. If none will do, it
 * returns NULL, with an ERROR_UNAVAILABLE that says why. `type_name` is that of a request for a
 * type, or else NULL. */
const PackEntry *packs_choose(const Packs *packs, Digest key, const CompileRequest *request,
                              const char *type_name, Error *err);
/* Reads the entry, and keeps only the code that the request can use. Returns NULL on failure. */
OwnedProgram *packs_read_entry(const PackEntry *entry, const CompileRequest *request, Error *err);
