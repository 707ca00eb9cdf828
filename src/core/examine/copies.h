/* Copies of a device's buffers in an interpreter, where a launch can run and change nothing.
 *
 * A copy has an address of its own, so the pointers in the arguments and in the copies are
 * rewritten. They are found by their types, and by the references that buffers hold. */
#pragma once

#include "core/code/launch.h"
#include "interpreter/interpreter.h"

/* Set the first three members, and zero the rest. */
typedef struct {
    Machine *machine;
    Device *device; /* where the originals are; it must have finished its work */
    bool is_lazy;   /* a large array stays empty until copies_fill is asked for a part of it */

    struct Copy *by_original, *by_address; /* two hash tables of the same copies */
    const BufferList *given;
    BufferList known;          /* what a pointer may lead to, by rising address; not retained */
    BufferList virtual_tables; /* those of `known` that are such, on the CPU device */
    bool has_lost_pointer;     /* some pointer leads to memory that is in no known buffer */
} Copies;

/* Copies all that the launch can reach: the buffers of its arguments, the module's variables, and
 * those of `others` that a pointer leads to. The variables go into `code`, which was loaded from
 * `program`. `bytes` is a copy of the arguments, whose pointers this rewrites. */
bool copies_make(Copies *copies, Module *module, const Program *program, MachineCode *code,
                 const KernelInfo *kernel, const BufferList *given, const BufferList *others,
                 unsigned char *bytes, Error *err);

/* Gives the part of a copy that stands for an array among the arguments. Returns false if the
 * kernel may also reach the rest of that copy, through a variable or a stored pointer. */
bool copies_find_view(const Copies *copies, const Array *array, MachineSpan *out);

/* An ArrayFiller's function, whose user is the Copies. */
bool copies_fill(void *user, uint64_t array, const uint64_t *offsets, size_t count,
                 uint64_t *filled, Error *err);

/* Call this when the machine will run nothing more. */
void copies_free(Copies *copies);
