/* Words the faults. Each halts the worker, with the message in its Error. */
#ifndef GPULUA_INTERPRETER_RUN_FAULT_H
#define GPULUA_INTERPRETER_RUN_FAULT_H

#include "interpreter/run/access.h"

/* "<what> at file:line, block (1, 0, 0), thread (5, 0, 0)", to which the caller may add. Gives what
 * the handler should return. */
const Op *fault(Warp *warp, const Op *op, uint32_t lane, const char *format, ...) PRINTF_LIKE(4);

/* Ends such a message, once what happened is in the worker's Error. */
void fault_at(Block *block, const Op *users_op, uint32_t thread);

typedef struct {
    Verdict verdict;
    Place place;
    Access access;
    bool writes;
} BadAccess;

void fault_access(Warp *warp, const Op *op, uint32_t lane, const BadAccess *bad);
void fault_deadlock(Block *block);

const char *fault_space_name(PtxSpace space);
/* Appends "thread (5, 0, 0)". */
void fault_append_thread(Worker *worker, uint32_t thread);
/* Names the variable and the element, or else leaves that to the launch's caller. */
void fault_append_place(Worker *worker, const Place *place, PtxType element_type);

#endif
