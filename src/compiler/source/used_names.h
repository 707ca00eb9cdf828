/* Finds which of the names in library_names.h a source uses, and writes the headers that declare
 * them. The source's words give most of them. NVRTC's errors give the rest, such as those that
 * follow `using namespace std;`, where a word alone is more likely to be the user's own. */
#pragma once

#include "compiler/source/library_names.h"
#include "compiler/source/std_shims.h"

/* All zeros is empty. */
typedef struct {
    /* used_names_settle sets these. */
    bool uses_libcudacxx;
    bool uses_toolkit; /* its headers, or what NVRTC's --minimal leaves out */
    bool uses_std, uses_maths, uses_promotions, uses_int64, uses_fast_integers;

    bool uses_system_macros; /* those of internal/system.h */

    struct UsedName *names, *other_words;
    bool opens_std, opens_thrust; /* there is a `using namespace` for it */
    bool has_library;             /* a shim in libraries/ is included */
    Writer pasted_names; /* a #define for each name that RENAMED_MARK has been pasted into */
    bool out_of_memory;
    Arena arena;
} UsedNames;

/* Notes the names in a compile's texts, each of which must be followed by a NUL. `type_name` may be
 * NULL. */
void used_names_read(UsedNames *used, const CompileRequest *request, Bytes preamble,
                     const char *type_name);

/* Takes the log of a compile that failed. Returns whether the names have changed as a result, so
 * that another attempt may succeed. */
bool used_names_revise(UsedNames *used, const char *log);

/* Works out what the names call for. Call it after reading, and after each revision. */
void used_names_settle(UsedNames *used);

/* Adds the header of each group, with its text in the arena. Returns false if memory has run out,
 * now or earlier. */
bool used_names_list(const UsedNames *used, SourceHeaders *list, Arena *arena);

void used_names_free(UsedNames *used);
