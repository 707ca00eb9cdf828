/* Finds and reads the user's headers, as the preprocessor would. */
#pragma once

#include "compiler/source/dependencies.h"
#include "compiler/source/request.h"
#include "toolkit/toolkit.h"

/* NVRTC knows the user's header files by their absolute paths, so that #pragma once still works if
 * it opens one itself for an `#include MACRO`. A host's file, or one whose path cannot be written
 * in an #include, gets a numbered name in this folder instead, which does not exist on disk. */
#define SNAPSHOT_FOLDER "gpulua-user/"
/* NVRTC would read an absolute path from the disk. Where a host's files replace the disk, this goes
 * before such a path, so that it names no file. */
#define ABSENT_FOLDER SNAPSHOT_FOLDER "absent"

typedef struct {
    const char *name;   /* the name that NVRTC knows it by */
    const char *path;   /* the name that messages show */
    const char *folder; /* searched by its quoted includes; may be NULL */
    int first_line;
    bool is_given;   /* it is one of the request's headers, not a file on disk */
    Bytes text;      /* without a BOM, and with "\n" for every line break */
    size_t position; /* in Includes.files; set when it is added */
} SourceFile;

/* The files of one compile. The caller sets the first three fields and zeroes the others. The files
 * and their text live in the arena, and every path that is tried is recorded as a dependency. */
typedef struct {
    Arena *arena;
    Dependencies *dependencies;
    const Toolkit *toolkit;
    StringList folders; /* absolute, unless they are a host's */
    LIST(SourceFile *) files;
    struct KnownPath *known;
} Includes;

/* The number of the file's last line that is not empty. */
int source_last_line(const SourceFile *file);

/* Whether the text can be written between quotes in a directive and in PTX. */
bool source_is_quotable(const char *text);
/* Returns a quotable copy, with "_" for each unquotable character; NULL when memory runs out. */
const char *source_quotable(Arena *arena, const char *text);

/* Adds a copy of the file, with its text cleaned. Fails if it is too long or is not text. */
bool includes_add(Includes *includes, SourceFile file, Error *err);
/* Adds one of the request's headers. A bad one causes an error only if it is included. */
bool includes_add_given(Includes *includes, SourceFile file, Error *err);

/* Finds the file that `spelling`, a "name" or a <name>, means in the file `from`, and adds it to
 * the list if it is new. Sets *out to NULL if it is not one of the user's files, as an installed
 * host header is not. The preprocessor may never reach this #include, so a file that is unreadable,
 * too long or not text does not fail here: an #error replaces its text. Fails only when memory runs
 * out. */
bool includes_find(Includes *includes, const SourceFile *from, Bytes spelling,
                   const SourceFile **out, Error *err);

/* Whether the "name" or <name> is one that must get ABSENT_FOLDER if NVRTC is to look for it. The
 * toolkit's headers are not. */
bool includes_must_hide(const Includes *includes, Bytes spelling);

void includes_free(Includes *includes);
