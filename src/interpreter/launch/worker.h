/* Shares a launch's blocks among host threads. */
#pragma once

#include "interpreter/run/block.h"

/* Runs all the blocks. Returns false after a failure, which is recorded in the launch. */
bool workers_run(Launch *launch);
/* Accepts NULL. */
void worker_destroy(LaunchWorker *worker);
/* Ends the machine's helper threads, and frees their workers. */
void workers_free(Machine *machine);
