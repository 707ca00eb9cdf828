/* Recognises cuda::std::mdspan in DWARF.
 *
 * An mdspan's members are private and differ between toolkits, and its name in the DWARF may spell
 * a template argument by any of its aliases. So its template arguments come from a probe (see
 * layout_probes.h), and only the offsets of its values come from its members. */
#pragma once

#include "compiler/reflect/dwarf.h"

/* Whether the entry is a struct whose name suggests an mdspan, or one that only derives from such
 * a struct. */
bool mdspan_is_candidate(const Die *die);

/* Appends the source of a probe. `spelling` names an mdspan, or a class derived from one. */
void mdspan_write_probe(Writer *source, size_t number, const char *spelling);
/* If the entry is the result of such a probe, notes what it shows. */
void mdspan_note_probe(const Die *die);
/* Whether a probe has shown the entry to be an mdspan. */
bool mdspan_is_known(const Die *die);

/* Returns the entry of the pointer that a struct holds at any depth, or NULL if it has none. */
Die *mdspan_find_pointer(const Die *record);

/* Turns `type`, which was built as an ordinary struct from a known mdspan's entry, into a
 * TYPE_MDSPAN. It stays a struct if it holds anything else than a pointer, extents and strides.
 * Returns false when memory runs out. */
bool mdspan_convert(Type *type, const Die *die, const char *element_name);
