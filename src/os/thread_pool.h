/* Helper threads that join the calling thread in one job at a time.
 *
 * The caller starts a job, works on it too, and then finishes it. Each helper runs the job at most
 * once, and one that wakes after the finish skips it. So a job must hand out its own work, as from
 * an atomic counter, and be complete even if no helper comes. In return nothing here can fail: if
 * threads or memory are short, there are just fewer helpers.
 *
 * A pool is used by one thread at a time. In a forked child it starts helpers of its own. */
#pragma once

#include <stdint.h>

enum { OS_MAX_HELPERS = 255 };

/* A NULL pointer is a pool that has not been needed yet. */
typedef struct OsThreadPool OsThreadPool;

typedef struct {
    void (*run)(void *argument, int helper); /* `helper` is below OS_MAX_HELPERS */
    void *argument;
    /* How long a thread with nothing to do polls before it sleeps: a helper after this job, and
     * the caller in os_thread_pool_finish. */
    uint64_t spin_nanoseconds;
} OsJob;

/* Offers the job to the helpers and returns at once. If *pool is NULL, it first creates a pool
 * of `helper_count` threads. */
void os_thread_pool_start(OsThreadPool **pool, int helper_count, OsJob job);
/* Returns when no helper is running the job, after which none will. */
void os_thread_pool_finish(OsThreadPool *pool);
/* Ends the threads and frees the pool. No job may be under way. */
void os_thread_pool_destroy(OsThreadPool *pool);
