/* What the DWARF of unoptimised code tells of a function: its variables' names, and the calls that
 * were inlined into it. Code with no DWARF gives no answers. */
#pragma once

#include "interpreter/kernel.h"

/* Sets code->debug_info from code->module. Fails only if memory runs out: the code runs as well
 * without debug information that cannot be read. Free it even after a failure. */
bool debug_info_read(MachineCode *code, Error *err);
void debug_info_free(MachineCode *code);

/* A local variable, and a byte within it. `name` is NULL if there is no such variable. */
typedef struct {
    const char *name;
    struct Die *type;
    uint64_t offset;
} DebugVariable;

/* Finds the variable that holds a byte of the function's depot. */
DebugVariable debug_variable_in_depot(const MachineCode *code, const PtxFunction *function,
                                      uint64_t offset);
/* Finds the variable that gets its value from this register, by moves alone. */
DebugVariable debug_variable_from_register(const MachineKernel *kernel, const PtxFunction *function,
                                           uint32_t index);
/* Appends ": 'sum'", ": element 3 of 'acc'" or ": field 'x' of 'p'", unless there is no variable.
 */
void debug_append_variable(Error *err, DebugVariable variable);

/* Calls `visit` with the PTX of each inlined call that is in the user's source, and with the call's
 * place. An outer call comes before those within it. Returns false if memory runs out. */
bool debug_visit_inlined_calls(const MachineCode *code, const PtxFunction *function,
                               void (*visit)(void *user, Bytes ptx, Site call), void *user);
