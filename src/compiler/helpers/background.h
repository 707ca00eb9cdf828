/* A thread that takes jobs through their steps, with a helper pool of its own. So a job in the
 * background goes on while the script runs, costs the script's thread none of the work between its
 * tasks, and never stands in the queue before a compile that the script is waiting for.
 *
 * These functions are for the script's thread. */
#pragma once

#include "compiler/helpers/helper_pool.h"

#include <stdatomic.h>

typedef struct Background Background;

typedef enum {
    BACKGROUND_RUNNING,   /* the job belongs to the background's thread */
    BACKGROUND_DONE,      /* it is its submitter's again */
    BACKGROUND_ABANDONED, /* the thread will discard it */
    BACKGROUND_LOST,      /* this is the child of a fork, where nothing may touch the job */
} BackgroundState;

/* The submitter sets the two functions, which are called on the background's thread. */
typedef struct BackgroundJob {
    /* Does what needs no waiting. Returns true once the job has ended and has left the pool. */
    bool (*step)(struct BackgroundJob *job);
    void (*discard)(struct BackgroundJob *job); /* stops the job, and frees it */

    _Atomic BackgroundState state;
    unsigned fork_count;
    struct BackgroundJob *next;
} BackgroundJob;

/* Sets *background, unless it has one that works in this process. `program` is as for a HelperPool,
 * and is borrowed. */
bool background_ensure(Background **background, const char *program, Error *err);
/* Every job must be done or abandoned. Accepts NULL. */
void background_destroy(Background *background);

/* Only a job's two functions may use the pool. */
HelperPool *background_helpers(Background *background);

void background_submit(Background *background, BackgroundJob *job);
BackgroundState background_state(const BackgroundJob *job);
/* Gives the job up without waiting. Returns false if it is done already, and so the caller's to
 * free. */
bool background_abandon(BackgroundJob *job);
