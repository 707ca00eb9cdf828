#include "compiler/helpers/helper_pool.h"

#include "compiler/helpers/helper.h"
#include "compiler/nvrtc/pch.h"
#include "os/clock.h"
#include "os/process.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>

#define KILLED_HINT "it was killed, perhaps because the machine or its container ran out of memory"

enum { TASKS_PER_COMPILE = 2 };

/* A time limit counts a helper's processor time, from when it has loaded NVRTC, so that a busy
 * machine does not fail a small compile. A helper that is stuck uses none, so it is also stopped
 * once this much more than the limit has passed on the clock. */
#define GRACE_SECONDS 5.0

typedef struct Helper {
    OsChannel channel;
    OsProcess process; /* 0 for a thread */
    OsThread thread;
    bool is_busy;
    bool is_precompiling;          /* its task makes or uses a precompiled header */
    bool has_answered;             /* it has sent a message, so it is a real helper */
    PendingTask *pending;          /* NULL if no one wants the reply */
    double time_limit;             /* of its task, in seconds; 0 if there is none */
    double deadline, cpu_deadline; /* by the clock, and by the process's processor time */
} Helper;

static double seconds_now(void)
{
    return (double)os_nanoseconds() / 1e9;
}

static size_t helper_limit(const HelperPool *pool)
{
    int cores = os_core_count();
    return pool->program ? (size_t)MIN(MAX(cores, TASKS_PER_COMPILE), OS_CHANNEL_WAIT_MAX) : 1;
}

static void fail_pending(PendingTask *pending, const char *what, const char *cause)
{
    if (!pending)
        return;
    pending->is_done = true;
    snprintf(pending->failure, sizeof pending->failure, "%s: %.400s", what, cause);
}

/* Adds a helper at the end of the pool's list. */
static bool start_helper(HelperPool *pool, Error *err)
{
    Helper helper = { 0 };
    OsChannel theirs;
    if (!LIST_RESERVE(pool->helpers, pool->helpers.count + 1))
        return FAIL_NO_MEMORY(err);
    if (!os_channel_pair(&helper.channel, &theirs, err))
        return false;
    bool started = pool->program ? os_process_start(&helper.process, pool->program,
                                                    COMPILER_HELPER_FLAG, theirs, err)
                                 : helper_thread_start(&helper.thread, theirs, err);
    if (pool->program || !started)
        os_channel_close(theirs);
    if (started)
        return LIST_PUSH(pool->helpers, helper);
    os_channel_close(helper.channel);
    if (strstr(err->message, strerror(EAGAIN)))
        error_append(err, "; " PROCESS_LIMIT_HINT);
    return false;
}

static void stop_helper(HelperPool *pool, Helper *helper)
{
    char cause[64] = "out of host memory";
    if (helper->process) {
        os_process_kill(helper->process);
        os_process_reap(helper->process, cause, sizeof cause);
    }
    os_channel_close(helper->channel);
    if (!helper->process)
        os_thread_join(helper->thread);
    if (helper->is_precompiling)
        pch_remove_drafts(helper->process);
    if (helper->is_precompiling && helper->pending) {
        pool->avoids_precompiling = true;
        helper->pending->next = pool->queue;
        pool->queue = helper->pending;
    } else {
        bool was_killed = !strcmp(cause, strsignal(SIGKILL));
        fail_pending(helper->pending, "the compiler crashed", was_killed ? KILLED_HINT : cause);
        if (helper->pending && !helper->has_answered && starts_with(cause, "exit code"))
            snprintf(helper->pending->failure, sizeof helper->pending->failure,
                     "the compiler ended with %s; check that the helper, %.300s, is the gpulua "
                     "command of version " GPULUA_VERSION,
                     cause, pool->program);
    }
    *helper = pool->helpers.items[--pool->helpers.count];
}

static bool is_overdue(const Helper *helper)
{
    return helper->is_busy && helper->time_limit &&
           (seconds_now() > helper->deadline ||
            os_process_cpu_seconds(helper->process) > helper->cpu_deadline);
}

static void stop_overdue_helpers(HelperPool *pool)
{
    for (size_t i = pool->helpers.count; i--;) {
        Helper *helper = &pool->helpers.items[i];
        if (!is_overdue(helper))
            continue;
        char cause[64];
        snprintf(cause, sizeof cause, "it ran past the time limit of %g s", helper->time_limit);
        fail_pending(helper->pending, "the compile was stopped", cause);
        helper->pending = NULL;
        stop_helper(pool, helper);
    }
}

/* In the child of a fork, forgets the helpers: the processes are the parent's, and the thread is
 * gone. */
static void notice_fork(HelperPool *pool)
{
    unsigned fork_count = os_fork_count();
    if (pool->fork_count == fork_count)
        return;
    pool->fork_count = fork_count;
    for (size_t i = 0; i < pool->helpers.count; i++) {
        os_channel_close(pool->helpers.items[i].channel);
        fail_pending(pool->helpers.items[i].pending, "the compile was lost", "the process forked");
    }
    pool->helpers.count = 0;
}

static bool send_task(const HelperPool *pool, const Helper *helper, TaskKind kind, Bytes task)
{
    /* Making a precompiled header could take a source past a limit that it is well within. */
    bool is_timed = helper->time_limit > 0;
    TaskHeading heading = { (uint8_t)kind, !pool->avoids_precompiling && !is_timed, is_timed,
                            GPULUA_VERSION };
    return os_channel_send(helper->channel, &heading, sizeof heading) &&
           os_channel_send(helper->channel, task.data, task.size);
}

static Helper *idle_helper(HelperPool *pool)
{
    for (size_t i = 0; i < pool->helpers.count;) {
        Helper *helper = &pool->helpers.items[i];
        if (helper->is_busy)
            i++;
        else if (os_channel_closes(helper->channel, 0))
            stop_helper(pool, helper);
        else
            return helper;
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
        Helper *helper = idle_helper(pool);
        if (!helper && pool->helpers.count < helper_limit(pool) && start_helper(pool, &err))
            helper = &pool->helpers.items[pool->helpers.count - 1];
        if (!helper && pool->helpers.count)
            return;

        PendingTask *pending = pool->queue;
        pool->queue = pending->next;
        if (!helper) {
            fail_pending(pending, "the compiler did not start", err.message);
            continue;
        }
        helper->is_busy = true;
        helper->pending = pending;
        helper->time_limit = helper->process ? pending->time_limit : 0;
        helper->deadline = seconds_now() + helper->time_limit + GRACE_SECONDS;
        helper->cpu_deadline = INFINITY;
        if (!send_task(pool, helper, pending->kind, pending->task))
            stop_helper(pool, helper);
    }
}

static void collect(HelperPool *pool, Helper *helper)
{
    PendingTask unwanted = { 0 }, *pending = helper->pending ? helper->pending : &unwanted;
    if (!os_channel_receive(helper->channel, &pending->reply, &pending->reply_size)) {
        stop_helper(pool, helper);
        return;
    }
    helper->has_answered = true;
    helper->is_precompiling = pending->reply_size == TASK_PRECOMPILING;
    if (pending->reply_size == TASK_STARTED)
        helper->cpu_deadline = os_process_cpu_seconds(helper->process) + helper->time_limit;
    if (pending->reply_size <= TASK_STARTED) {
        free(pending->reply);
        pending->reply = NULL;
        return;
    }
    pending->is_done = true;
    if (reply_is_failure((Bytes){ pending->reply, pending->reply_size }) &&
        dequeue(pool, pending->dependent))
        fail_pending(pending->dependent, "the compile was dropped", "an earlier step failed");
    if (!helper->pending)
        free(pending->reply);
    helper->is_busy = false;
    helper->pending = NULL;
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
    for (; pool->helpers.count; milliseconds = 0) {
        OsChannel channels[OS_CHANNEL_WAIT_MAX];
        for (size_t i = 0; i < pool->helpers.count; i++)
            channels[i] = pool->helpers.items[i].channel;
        int ready = os_channel_wait(channels, pool->helpers.count, milliseconds);
        if (ready < 0)
            break;
        collect(pool, &pool->helpers.items[ready]);
    }
    stop_overdue_helpers(pool);
    dispatch(pool);
}

void helper_pool_withdraw(HelperPool *pool, PendingTask *pending, bool stop)
{
    notice_fork(pool);
    dequeue(pool, pending);
    for (size_t i = 0; i < pool->helpers.count; i++) {
        Helper *helper = &pool->helpers.items[i];
        if (helper->pending != pending)
            continue;
        helper->pending = NULL;
        if (stop && helper->process) {
            stop_helper(pool, helper);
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
    for (size_t i = pool->helpers.count; pool->program && i < TASKS_PER_COMPILE; i++)
        if (!start_helper(pool, &ignored) ||
            !send_task(pool, &pool->helpers.items[i], TASK_WARM_UP, task))
            return;
}

void helper_pool_free(HelperPool *pool)
{
    notice_fork(pool);
    /* Kill them all first, so that they free their memory in parallel. */
    for (size_t i = 0; i < pool->helpers.count; i++)
        if (pool->helpers.items[i].process)
            os_process_kill(pool->helpers.items[i].process);
    while (pool->helpers.count)
        stop_helper(pool, &pool->helpers.items[0]);
    LIST_FREE(pool->helpers);
}
