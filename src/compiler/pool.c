#include "compiler/pool.h"

#include "compiler/worker.h"
#include "os/process.h"

#include <stdio.h>
#include <utlist.h>

enum { TASKS_PER_COMPILE = 2 };

typedef struct Worker {
    OsChannel channel;
    OsProcess process; /* 0 for a thread */
    OsThread thread;
    bool is_busy;
    Ticket *ticket; /* NULL if no one wants the reply */
} Worker;

static size_t worker_limit(const Pool *pool)
{
    int cores = os_core_count();
    return pool->helper ? (size_t)MIN(MAX(cores, TASKS_PER_COMPILE), OS_CHANNEL_WAIT_MAX) : 1;
}

static void fail_ticket(Ticket *ticket, const char *what, const char *cause)
{
    if (!ticket)
        return;
    ticket->is_done = true;
    snprintf(ticket->failure, sizeof ticket->failure, "%s: %.200s", what, cause);
}

static Worker *hire(Pool *pool, Error *err)
{
    Worker worker = { 0 };
    OsChannel theirs;
    if (!LIST_RESERVE(pool->workers, pool->workers.count + 1)) {
        (void)FAIL_NO_MEMORY(err);
        return NULL;
    }
    if (!os_channel_pair(&worker.channel, &theirs, err))
        return NULL;
    bool started = pool->helper ? os_process_start(&worker.process, pool->helper,
                                                   COMPILER_HELPER_FLAG, theirs, err)
                                : worker_start(&worker.thread, theirs, err);
    if (pool->helper || !started)
        os_channel_close(theirs);
    if (!started) {
        os_channel_close(worker.channel);
        return NULL;
    }
    pool->workers.items[pool->workers.count] = worker;
    return &pool->workers.items[pool->workers.count++];
}

static void dismiss(Pool *pool, Worker *worker)
{
    char cause[64] = "out of host memory";
    if (worker->process) {
        os_process_kill(worker->process);
        os_process_reap(worker->process, cause, sizeof cause);
    }
    os_channel_close(worker->channel);
    if (!worker->process)
        os_thread_join(worker->thread);
    fail_ticket(worker->ticket, "the compiler crashed", cause);
    *worker = pool->workers.items[--pool->workers.count];
}

/* The workers belong to the parent, and its threads do not exist here. */
static void notice_fork(Pool *pool)
{
    unsigned fork_count = os_fork_count();
    if (pool->fork_count == fork_count)
        return;
    pool->fork_count = fork_count;
    for (size_t i = 0; i < pool->workers.count; i++) {
        os_channel_close(pool->workers.items[i].channel);
        fail_ticket(pool->workers.items[i].ticket, "the compile was lost", "the process forked");
    }
    pool->workers.count = 0;
}

static bool send_task(const Worker *worker, TaskKind kind, Bytes task)
{
    char kind_byte = (char)kind;
    return os_channel_send(worker->channel, &kind_byte, 1) &&
           os_channel_send(worker->channel, task.data, task.size);
}

static Worker *idle_worker(Pool *pool)
{
    for (size_t i = 0; i < pool->workers.count;) {
        Worker *worker = &pool->workers.items[i];
        if (worker->is_busy)
            i++;
        else if (os_channel_closes(worker->channel, 0))
            dismiss(pool, worker);
        else
            return worker;
    }
    return NULL;
}

static void dequeue(Pool *pool, Ticket *ticket)
{
    DL_DELETE(pool->queue, ticket);
    ticket->is_queued = false;
}

static void dispatch(Pool *pool)
{
    while (pool->queue) {
        Error err;
        Worker *worker = idle_worker(pool);
        if (!worker && pool->workers.count < worker_limit(pool))
            worker = hire(pool, &err);
        if (!worker && pool->workers.count)
            return;

        Ticket *ticket = pool->queue;
        dequeue(pool, ticket);
        if (!worker) {
            fail_ticket(ticket, "the compiler did not start", err.message);
            continue;
        }
        worker->is_busy = true;
        worker->ticket = ticket;
        if (!send_task(worker, ticket->kind, ticket->task))
            dismiss(pool, worker);
    }
}

static void collect(Pool *pool, Worker *worker)
{
    Ticket unwanted = { 0 }, *ticket = worker->ticket ? worker->ticket : &unwanted;
    if (!os_channel_receive(worker->channel, &ticket->reply, &ticket->reply_size)) {
        dismiss(pool, worker);
        return;
    }
    ticket->is_done = true;
    if (ticket->sequel && ticket->sequel->is_queued &&
        reply_is_failure((Bytes){ ticket->reply, ticket->reply_size })) {
        dequeue(pool, ticket->sequel);
        fail_ticket(ticket->sequel, "the compile was dropped", "an earlier step failed");
    }
    if (!worker->ticket)
        free(ticket->reply);
    worker->is_busy = false;
    worker->ticket = NULL;
}

void pool_submit(Pool *pool, Ticket *ticket)
{
    notice_fork(pool);
    ticket->is_queued = true;
    DL_APPEND(pool->queue, ticket);
    dispatch(pool);
}

void pool_advance(Pool *pool, int milliseconds)
{
    notice_fork(pool);
    for (; pool->workers.count; milliseconds = 0) {
        OsChannel channels[OS_CHANNEL_WAIT_MAX];
        for (size_t i = 0; i < pool->workers.count; i++)
            channels[i] = pool->workers.items[i].channel;
        int ready = os_channel_wait(channels, pool->workers.count, milliseconds);
        if (ready < 0)
            break;
        collect(pool, &pool->workers.items[ready]);
    }
    dispatch(pool);
}

void pool_withdraw(Pool *pool, Ticket *ticket, bool stop)
{
    notice_fork(pool);
    if (ticket->is_queued)
        dequeue(pool, ticket);
    for (size_t i = 0; i < pool->workers.count; i++) {
        Worker *worker = &pool->workers.items[i];
        if (worker->ticket != ticket)
            continue;
        worker->ticket = NULL;
        if (stop && worker->process) {
            dismiss(pool, worker);
            dispatch(pool);
        }
        break;
    }
    free(ticket->reply);
    ticket->reply = NULL;
}

void pool_warm_up(Pool *pool, Bytes task)
{
    notice_fork(pool);
    while (pool->helper && pool->workers.count < TASKS_PER_COMPILE) {
        Error ignored;
        const Worker *worker = hire(pool, &ignored);
        if (!worker || !send_task(worker, TASK_WARM_UP, task))
            return;
    }
}

void pool_free(Pool *pool)
{
    notice_fork(pool);
    /* All at once, so that they free their memory side by side. */
    for (size_t i = 0; i < pool->workers.count; i++)
        if (pool->workers.items[i].process)
            os_process_kill(pool->workers.items[i].process);
    while (pool->workers.count)
        dismiss(pool, &pool->workers.items[0]);
    LIST_FREE(pool->workers);
}
