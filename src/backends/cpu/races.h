/* Finds races between streams, on a CPU device that checks. That device runs each command at once,
 * but remembers the footprints of the latest work on explicit streams until the host waits for it.
 * New work is compared with all of that which its stream has not waited for.
 *
 * The core orders the default stream against the others itself, so work there is not compared. */
#pragma once

#include "interpreter/interpreter.h"

enum { REMEMBERED_WORK = 64 };

/* The remembered work that a stream or an event comes after. Work is numbered from 1, and bit i
 * stands for number `newest - i`. All zeros is none. */
typedef struct {
    uint64_t newest, bits;
} WorkSet;

/* All zeros is empty. */
typedef struct {
    uint64_t newest;
    MachineFootprint *footprints[REMEMBERED_WORK]; /* by number; NULL once forgotten */
} WorkHistory;

void work_set_add(WorkSet *to, WorkSet from);

/* Takes over the footprint of work that has just run on a stream. Fails if that work races. */
bool history_add(WorkHistory *history, Machine *machine, WorkSet *stream,
                 MachineFootprint *footprint, MachineAccess *access, Error *err);
/* Whether any of this work is still compared with new work. */
bool history_remembers(WorkHistory *history, WorkSet work);
/* Forgets work that the host has waited for, or with NULL, all of it. */
void history_forget(WorkHistory *history, const WorkSet *finished);
/* Call this before the code is unloaded. */
void history_forget_code(WorkHistory *history, const MachineCode *code);
