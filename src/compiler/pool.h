/* Hands tasks to workers: helper processes, or else one thread. It has no thread of its own, and
 * moves on only when it is called. */
#ifndef GPULUA_COMPILER_POOL_H
#define GPULUA_COMPILER_POOL_H

#include "compiler/task.h"

/* A task on its way. Its owner sets the first three fields, and keeps it until it is withdrawn. */
typedef struct Ticket {
    TaskKind kind;
    Bytes task;
    struct Ticket *sequel; /* not worth starting if this one fails; may be NULL */

    bool is_done;
    char *reply; /* NULL if no worker answered */
    size_t reply_size;
    char failure[256]; /* why none did */

    bool is_queued;
    struct Ticket *prev, *next;
} Ticket;

typedef struct {
    const char *helper; /* NULL for a thread */
    LIST(struct Worker) workers;
    Ticket *queue;
    unsigned fork_count;
} Pool;

void pool_submit(Pool *pool, Ticket *ticket);
/* Collects replies, waiting that long for the first, and hands out waiting tasks. */
void pool_advance(Pool *pool, int milliseconds);
/* Frees its reply. A task that is under way runs on unheeded; `stop` ends its helper instead. */
void pool_withdraw(Pool *pool, Ticket *ticket, bool stop);

/* Starts enough helpers for one compile, and has each new one do this task. */
void pool_warm_up(Pool *pool, Bytes task);
void pool_free(Pool *pool);

#endif
