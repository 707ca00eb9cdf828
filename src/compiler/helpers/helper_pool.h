/* Gives tasks to helpers: up to one process per core, or else a single thread. Helpers start
 * when they are first needed. The pool has no thread of its own, so queued tasks are dispatched
 * only during calls. No function fails; a task that no helper answers is marked done, without a
 * reply. */
#pragma once

#include "compiler/helpers/task.h"

/* A submitted task. The caller sets the first four fields and zeroes the rest. It must keep this
 * struct and the task's bytes until helper_pool_withdraw. */
typedef struct PendingTask {
    TaskKind kind;
    Bytes task;
    double time_limit; /* in seconds, after which a helper process is killed; 0 for none */
    struct PendingTask *dependent; /* dropped from the queue if this task fails; may be NULL */

    bool is_done;
    char *reply; /* NULL if no helper answered */
    size_t reply_size;
    char failure[512]; /* why no helper answered */

    struct PendingTask *next;
} PendingTask;

/* The caller sets `program` and zeroes the rest. */
typedef struct {
    const char *program; /* the helper program; NULL to use a thread */
    LIST(struct Helper) helpers;
    PendingTask *queue;
    unsigned fork_count;
    bool avoids_precompiling; /* set once a helper has died while using a precompiled header */
} HelperPool;

void helper_pool_submit(HelperPool *pool, PendingTask *pending);
/* Collects replies, waiting up to that long for the first. It then stops the tasks that are
 * past their time limit, and dispatches queued ones. */
void helper_pool_advance(HelperPool *pool, int milliseconds);
/* Forgets the task and frees its reply. If the task is running, `stop` kills its helper process;
 * otherwise, and always on a thread, the task runs to its end and the reply is discarded. */
void helper_pool_withdraw(HelperPool *pool, PendingTask *pending, bool stop);

/* Starts enough helper processes for one compile, and sends each new one this task as a warm-up. */
void helper_pool_warm_up(HelperPool *pool, Bytes task);
/* Kills the helper processes, or waits for the thread. */
void helper_pool_free(HelperPool *pool);
