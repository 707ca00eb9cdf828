/* The passes that turn a function's translated steps into operations. They fail as the translator's
 * functions do. */
#pragma once

#include "interpreter/translate/translator.h"

/* kernel.c: runs the passes, for launches whose arguments lie at that address. Returns NULL on
 * failure, which kernel_destroy accepts. */
MachineKernel *kernel_build(const MachineCode *code, const PtxFunction *entry,
                            uint64_t arguments_address, Error *err);
void kernel_destroy(MachineKernel *kernel);

typedef struct {
    uint32_t writes, reads;
    /* The rest start as zeros, and belong to the pass that counted. */
    IrStep *writer;            /* the latest that it has come to */
    const IrStep *last_reader; /* likewise */
    IrValue original;          /* what its readers should read instead, if that has any rows */
    bool exposes_nan;          /* the bits of a NaN in this register can reach a visible result */
} RegisterUses;

/* Whether lanes may join or leave at this step. A run is a series of steps with no such one. */
static inline bool ends_run(const IrStep *step)
{
    return step->code == OP_LABEL || operation_info[step->code].flow != FLOW_GOES_ON;
}

/* copies.c: returns an item for each virtual register. */
RegisterUses *count_uses(Translator *t);

/* In the order in which they run, after translate_function. The middle four are optional. */
void lay_out_steps(Translator *t);
void remove_copies(Translator *t);
void improve_steps(Translator *t);
void mark_unset_registers(Translator *t);
void find_taintable_operands(Translator *t);
void allocate_registers(Translator *t);

/* Where a function's operations are in the kernel's, with an item for each in the two arrays. */
typedef struct {
    uint32_t first, count;
    bool *is_target;
    uint32_t *needed_until; /* as in IrStep, but an index among these operations */
} FunctionOps;

/* flatten.c: fills t->flat_ops, once the kernel is whole. `functions` is by PtxFunction.index. */
void flatten_calls(Translator *t, const FunctionOps *functions);
