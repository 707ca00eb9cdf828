/* Reports faults. Reporting one halts the worker and writes the message to the worker's Error. The
 * fault_append functions add to that message. */
#pragma once

#include "interpreter/run/access.h"

/* Reports "<what> at file:line, block (1, 0, 0), thread (5, 0, 0)", and returns warp_halt(). */
const Op *fault(Warp *warp, const Op *op, uint32_t lane, const char *format, ...) PRINTF_LIKE(4);

/* The same, for a thread that is not running. `users_op` is as from warp_users_op. */
void fault_at(ThreadBlock *block, const Op *users_op, uint32_t thread, const char *what);
/* Reports a block whose live threads all wait at barriers or collectives that cannot open. */
void fault_deadlock(ThreadBlock *block);
/* Reports that a lane waits at a collective whose mask names a lane that waits elsewhere. */
void fault_missing_lane(Warp *warp, uint32_t lane, uint32_t missing);

const char *fault_space_name(PtxSpace space);
/* Appends "thread (5, 0, 0)". */
void fault_append_thread(LaunchWorker *worker, uint32_t thread);
/* Appends "thread (5, 0, 0) waits at file:line", for a blocked lane. */
void fault_append_waiter(Warp *warp, uint32_t lane);
/* Appends the variable and the element. For an array, whose name is not known here, it fills in the
 * launch's MachineAccess instead. */
void fault_append_place(LaunchWorker *worker, const MemoryPlace *place, PtxType element_type);

/* For a fault that no worker reports. The first appends "block (1, 0, 0), thread (5, 0, 0)". The
 * second is as fault_append_place, and needs the kernel only for a local place. */
void describe_thread(Error *err, Dim3 grid, Dim3 block, uint64_t block_number, uint32_t thread);
void describe_place(Error *err, MachineAccess *access, const MachineKernel *kernel,
                    const MemoryPlace *place, PtxType element_type);
