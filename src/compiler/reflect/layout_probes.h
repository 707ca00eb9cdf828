/* Probes are small kernels, added to the end of a source, that make its DWARF complete. The
 * source is compiled again with them, until no more are needed.
 *
 * DWARF gives no members for a struct that is only pointed to, and no alignment for any struct.
 * A probe for the struct T uses `struct { char pad; T value; }`. That use completes T's entry,
 * and the offset of `value` is T's alignment.
 *
 * NVRTC before 12.8 also omits the parameters of a kernel that comes wholly from one macro. A
 * probe that takes a pointer to such a function recovers their types, though not their names.
 *
 * A third kind of probe gives the template arguments of an mdspan (see mdspan.h). */
#pragma once

#include "compiler/reflect/signatures.h"

/* If Probes.type_name is set, the source gains a global of this name, which points to that type.
 * Errors in the type's name are reported as being in the file PROBED_TYPE_FILE. */
#define PROBED_POINTER "__gpulua_asked_for"
#define PROBED_TYPE_FILE "<type>"

typedef struct {
    const char *path;     /* C++ that reaches the type from a kernel or a global, with decltype */
    const char *name;     /* the type's own name, to try if the path does not compile; or NULL */
    const char *spelling; /* which of the two is in use; NULL once both have failed */
    const char *kernel;   /* if the type is that of a kernel, its symbol; NULL for a struct */
    bool is_mdspan;
} Probe;

/* Set the first two fields and zero the rest. Free it with layout_probes_free. */
typedef struct {
    const char *type_name; /* a type whose layout was asked for by name; may be NULL */
    bool wants_alignments; /* if false, only the structs that lack their members are probed */
    LIST(Probe) list;
    Arena arena;
} Probes;

/* Appends the probes' source code. */
void layout_probes_write(const Probes *probes, Writer *source);

/* Call after a compile that failed. Gives each probe that the log complains of its next spelling,
 * or drops it. Returns false if the log names no probe, so that trying again is useless. */
bool layout_probes_retreat(Probes *probes, const char *log);

/* Call these two in turn after a compile that succeeded. The first stores what the probes showed in
 * the entries. The second adds the probes that are still needed, and returns false when memory runs
 * out. */
void layout_probes_note_results(const Probes *probes, Dwarf *dwarf);
bool layout_probes_extend(Probes *probes, const DebugInfo *info);

void layout_probes_free(Probes *probes);
