#include "compiler/helpers/helper_pool.h"

#include "compiler/helpers/helper.h"
#include "compiler/nvrtc/pch.h"
#include "os/process.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

#define KILLED_HINT "it was killed, perhaps because the machine or its container ran out of memory"

enum { TASKS_PER_COMPILE = 2 };

typedef struct CompileWorker {
    OsChannel channel;
    OsProcess process; /* 0 for a thread */
    OsThread thread;
    bool is_busy;
    bool is_precompiling; /* its task makes or uses a precompiled header */
    PendingTask *pending; /* NULL if no one wants the reply */
} CompileWorker;

static size_t worker_limit(const HelperPool *pool)
{
    int cores = os_core_count();
    return pool->helper ? (size_t)MIN(MAX(cores, TASKS_PER_COMPILE), OS_CHANNEL_WAIT_MAX) : 1;
}

static void fail_pending(PendingTask *pending, const char *what, const char *cause)
{
    if (!pending)
        return;
    pending->is_done = true;
    snprintf(pending->failure, sizeof pending->failure, "%s: %.400s", what, cause);
}

/* Adds a worker at the end of the pool's list. */
static bool start_worker(HelperPool *pool, Error *err)
{
    CompileWorker worker = { 0 };
    OsChannel theirs;
    if (!LIST_RESERVE(pool->workers, pool->workers.count + 1))
        return FAIL_NO_MEMORY(err);
    if (!os_channel_pair(&worker.channel, &theirs, err))
        return false;
    bool started = pool->helper ? os_process_start(&worker.process, pool->helper,
                                                   COMPILER_HELPER_FLAG, theirs, err)
                                : helper_thread_start(&worker.thread, theirs, err);
    if (pool->helper || !started)
        os_channel_close(theirs);
    if (started)
        return LIST_PUSH(pool->workers, worker);
    os_channel_close(worker.channel);
    if (strstr(err->message, strerror(EAGAIN)))
        error_append(err, "; " PROCESS_LIMIT_HINT);
    return false;
}

static void stop_worker(HelperPool *pool, CompileWorker *worker)
{
    char cause[64] = "out of host memory";
    if (worker->process) {
        os_process_kill(worker->process);
        os_process_reap(worker->process, cause, sizeof cause);
    }
    os_channel_close(worker->channel);
    if (!worker->process)
        os_thread_join(worker->thread);
    if (worker->is_precompiling)
        pch_remove_drafts(worker->process);
    if (worker->is_precompiling && worker->pending) {
        pool->avoids_precompiling = true;
        worker->pending->next = pool->queue;
        pool->queue = worker->pending;
    } else {
        bool was_killed = !strcmp(cause, strsignal(SIGKILL));
        fail_pending(worker->pending, "the compiler crashed", was_killed ? KILLED_HINT : cause);
    }
    *worker = pool->workers.items[--pool->workers.count];
}

/* In the child of a fork, forgets the workers: the processes are the parent's, and the thread is
 * gone. */
static void notice_fork(HelperPool *pool)
{
    unsigned fork_count = os_fork_count();
    if (pool->fork_count == fork_count)
        return;
    pool->fork_count = fork_count;
    for (size_t i = 0; i < pool->workers.count; i++) {
        os_channel_close(pool->workers.items[i].channel);
        fail_pending(pool->workers.items[i].pending, "the compile was lost", "the process forked");
    }
    pool->workers.count = 0;
}

static bool send_task(const HelperPool *pool, const CompileWorker *worker, TaskKind kind,
                      Bytes task)
{
    TaskHeading heading = { (uint8_t)kind, !pool->avoids_precompiling };
    return os_channel_send(worker->channel, &heading, sizeof heading) &&
           os_channel_send(worker->channel, task.data, task.size);
}

static CompileWorker *idle_worker(HelperPool *pool)
{
    for (size_t i = 0; i < pool->workers.count;) {
        CompileWorker *worker = &pool->workers.items[i];
        if (worker->is_busy)
            i++;
        else if (os_channel_closes(worker->channel, 0))
            stop_worker(pool, worker);
        else
            return worker;
    }
    return NULL;
}

/* Returns the pointer in the queue that points to the task, or the NULL at the queue's end. */
static PendingTask **link_to(HelperPool *pool, const PendingTask *pending)
{
    PendingTask **link = &pool->queue;
    while (*link && *link != pending)
        link = &(*link)->next;
    return link;
}

/* Returns whether the task was still in the queue. */
static bool dequeue(HelperPool *pool, const PendingTask *pending)
{
    PendingTask **link = link_to(pool, pending);
    if (!*link)
        return false;
    *link = (*link)->next;
    return true;
}

static void dispatch(HelperPool *pool)
{
    while (pool->queue) {
        Error err;
        CompileWorker *worker = idle_worker(pool);
        if (!worker && pool->workers.count < worker_limit(pool) && start_worker(pool, &err))
            worker = &pool->workers.items[pool->workers.count - 1];
        if (!worker && pool->workers.count)
            return;

        PendingTask *pending = pool->queue;
        pool->queue = pending->next;
        if (!worker) {
            fail_pending(pending, "the compiler did not start", err.message);
            continue;
        }
        worker->is_busy = true;
        worker->pending = pending;
        if (!send_task(pool, worker, pending->kind, pending->task))
            stop_worker(pool, worker);
    }
}

static void collect(HelperPool *pool, CompileWorker *worker)
{
    PendingTask unwanted = { 0 }, *pending = worker->pending ? worker->pending : &unwanted;
    if (!os_channel_receive(worker->channel, &pending->reply, &pending->reply_size)) {
        stop_worker(pool, worker);
        return;
    }
    /* An empty message is not the reply. It announces the use of a precompiled header. */
    worker->is_precompiling = !pending->reply_size;
    if (worker->is_precompiling) {
        free(pending->reply);
        pending->reply = NULL;
        return;
    }
    pending->is_done = true;
    if (reply_is_failure((Bytes){ pending->reply, pending->reply_size }) &&
        dequeue(pool, pending->sequel))
        fail_pending(pending->sequel, "the compile was dropped", "an earlier step failed");
    if (!worker->pending)
        free(pending->reply);
    worker->is_busy = false;
    worker->pending = NULL;
}

void helper_pool_submit(HelperPool *pool, PendingTask *pending)
{
    notice_fork(pool);
    *link_to(pool, NULL) = pending;
    dispatch(pool);
}

void helper_pool_advance(HelperPool *pool, int milliseconds)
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

void helper_pool_withdraw(HelperPool *pool, PendingTask *pending, bool stop)
{
    notice_fork(pool);
    dequeue(pool, pending);
    for (size_t i = 0; i < pool->workers.count; i++) {
        CompileWorker *worker = &pool->workers.items[i];
        if (worker->pending != pending)
            continue;
        worker->pending = NULL;
        if (stop && worker->process) {
            stop_worker(pool, worker);
            dispatch(pool);
        }
        break;
    }
    free(pending->reply);
    pending->reply = NULL;
}

void helper_pool_warm_up(HelperPool *pool, Bytes task)
{
    notice_fork(pool);
    Error ignored;
    for (size_t i = pool->workers.count; pool->helper && i < TASKS_PER_COMPILE; i++)
        if (!start_worker(pool, &ignored) ||
            !send_task(pool, &pool->workers.items[i], TASK_WARM_UP, task))
            return;
}

void helper_pool_free(HelperPool *pool)
{
    notice_fork(pool);
    /* Kill them all first, so that they free their memory in parallel. */
    for (size_t i = 0; i < pool->workers.count; i++)
        if (pool->workers.items[i].process)
            os_process_kill(pool->workers.items[i].process);
    while (pool->workers.count)
        stop_worker(pool, &pool->workers.items[0]);
    LIST_FREE(pool->workers);
}
