/* A buffer that stores a pointer to an array holds a reference to that array. The array stays
 * alive, and counts as used by every kernel that is given the holder.
 *
 * This is the one place where references can form cycles, so it has a collector for them. Unless it
 * says otherwise, a function here fails only if memory runs out. */
#pragma once

#include "core/memory/array.h"

/* Call these after writing a span. The first is for a value, repeated to the span's end. */
bool pointer_refs_replace(Span span, const Packed *value, Error *err);
bool pointer_refs_copy(Span to, Span from, Error *err);
bool pointer_refs_any_in(Span span);

/* Returns the held array that has this address, or NULL. `offset` is where it was read from. */
const Array *pointer_refs_find(const Buffer *holder, size_t offset, uint64_t address);

/* Gets the bytes of one stored pointer, and its target. Returning false ends the visit with that
 * result. */
typedef bool PointerRefVisitor(Span slot, const Array *target, void *user);
bool pointer_refs_visit_to(const Buffer *target, PointerRefVisitor *visit, void *user);
bool pointer_refs_visit_in(Span span, PointerRefVisitor *visit, void *user, Error *err);

/* Frees the arrays that only cycles keep alive. Short of memory, it does nothing. */
void pointer_refs_collect_cycles(Device *device);

/* Call this once for a new buffer that is all elements of one dtype. If that dtype has pointers,
 * pointer_layouts_visit will find the buffer. */
bool pointer_layout_note(Buffer *buffer, const Type *dtype, Error *err);
typedef bool PointerLayoutVisitor(Buffer *buffer, const Type *dtype, const void *user, Error *err);
bool pointer_layouts_visit(Device *device, PointerLayoutVisitor *visit, const void *user,
                           Error *err);
