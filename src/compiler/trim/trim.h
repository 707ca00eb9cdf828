/* Leaves the host's code out of a source that NVRTC cannot compile whole.
 *
 * What stays is everything that is marked as device code, and every declaration that it can reach
 * by name. The rest is replaced with spaces, so lines and columns stay where they were.
 *
 * A name can also reach host code by chance. If NVRTC rejects such a declaration, the next attempt
 * leaves it out. A function loses only its body at first, so that it still takes part in overload
 * resolution. If device code then turns out to need what was left out, that is put back, and its
 * errors are the ones reported. So a wrong guess gives an error, never a different kernel.
 *
 * The trimmed text also spells a few of GCC's extensions in standard C++. */
#pragma once

#include "compiler/syntax/declarations.h"

typedef struct Trim Trim;

/* A quick look, which is true for nearly every source that has host code or __COUNTER__. */
bool trim_may_be_needed(const SourceSnapshot *snapshot);

/* Reads the snapshot, which must outlive the result. `type_name` is a type that must be kept, or
 * NULL. A source that is too malformed to read counts as having no declarations, so it is compiled
 * whole and NVRTC explains it. Fails if device code depends on a macro that a missing or skipped
 * header may define. */
bool trim_create(const SourceSnapshot *snapshot, const Toolkit *toolkit, const char *type_name,
                 Trim **out, Error *err);
void trim_destroy(Trim *trim);

/* All of the source's declarations, whether or not they are left out. */
const Declarations *trim_declarations(const Trim *trim);

/* Whether compiling the source as it is would waste time, because it clearly has host code, or
 * would be wrong, because it uses __COUNTER__. */
bool trim_is_needed(const Trim *trim);

/* Call this after a compile error, with NVRTC's log and the error as the user would see it. Returns
 * whether there is a different text to try. */
bool trim_revise(Trim *trim, Bytes log, const Error *failure);

/* Replaces the texts in a copy of the snapshot's request and preamble with trimmed ones, which last
 * until the next call. Fails as trim_create does. */
bool trim_apply(Trim *trim, CompileRequest *request, Bytes *preamble, Error *err);

/* Appends lines for a module's log that say what was left out. `trim` may be NULL. */
void trim_write_notes(const Trim *trim, const SourceSnapshot *snapshot, Writer *out);
/* Adds to the last compile error what may be its cause: the errors in code that was left out, and
 * the missing headers. */
void trim_explain(const Trim *trim, Error *err);
