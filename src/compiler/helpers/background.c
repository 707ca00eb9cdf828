#include "compiler/helpers/background.h"

#include "compiler/helpers/helper.h"
#include "os/priority.h"

/* While it has jobs the thread waits for its helpers, and looks this often for other news. */
enum { CHECK_MILLISECONDS = 5 };

struct Background {
    BackgroundJob *_Atomic submitted; /* newest first, until the thread takes them */
    atomic_bool is_closing;
    OsWakeup wakeup;
    OsThread thread;
    unsigned fork_count;

    /* The thread's own. */
    HelperPool helpers;
    BackgroundJob *jobs; /* oldest first */
};

static bool has_news(void *argument)
{
    const Background *background = argument;
    return background->submitted || background->is_closing;
}

static void take_submitted(Background *background)
{
    BackgroundJob **end = &background->jobs;
    while (*end)
        end = &(*end)->next;
    for (BackgroundJob *job = atomic_exchange(&background->submitted, NULL), *older; job;
         job = older) {
        older = job->next;
        job->next = *end;
        *end = job;
    }
}

static bool leave_running(BackgroundJob *job, BackgroundState state)
{
    BackgroundState expected = BACKGROUND_RUNNING;
    return atomic_compare_exchange_strong(&job->state, &expected, state);
}

static void step_jobs(Background *background)
{
    for (BackgroundJob **link = &background->jobs, *job; (job = *link);) {
        if (job->state == BACKGROUND_RUNNING && !job->step(job)) {
            link = &job->next;
            continue;
        }
        *link = job->next;
        if (!leave_running(job, BACKGROUND_DONE))
            job->discard(job);
    }
}

static void *run(void *argument)
{
    Background *background = argument;
    os_thread_stay_behind();
    for (bool is_closing = false; !is_closing;) {
        if (background->jobs)
            helper_pool_advance(&background->helpers, CHECK_MILLISECONDS);
        else
            os_wakeup_await(&background->wakeup, 0, has_news, background);
        is_closing = background->is_closing;
        take_submitted(background);
        step_jobs(background);
    }
    helper_pool_free(&background->helpers);
    return NULL;
}

/* A fork may catch the thread in the middle of anything, so the child leaves all of it alone. */
static bool is_ours(const Background *background)
{
    return background && background->fork_count == os_fork_count();
}

bool background_ensure(Background **background, const char *program, Error *err)
{
    if (is_ours(*background))
        return true;
    Background *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return FAIL_NO_MEMORY(err);
    *fresh = (Background){ .wakeup = OS_WAKEUP_INIT,
                           .fork_count = os_fork_count(),
                           .helpers.program = program };
    if (!os_thread_start(&fresh->thread, 0, run, fresh)) {
        free(fresh);
        return FAIL(err, ERROR_SYSTEM,
                    "cannot start a thread for compiles in the background: " PROCESS_LIMIT_HINT);
    }
    *background = fresh;
    return true;
}

void background_destroy(Background *background)
{
    if (!is_ours(background))
        return;
    background->is_closing = true;
    os_wakeup_notify(&background->wakeup);
    os_thread_join(background->thread);
    free(background);
}

HelperPool *background_helpers(Background *background)
{
    return &background->helpers;
}

void background_submit(Background *background, BackgroundJob *job)
{
    job->state = BACKGROUND_RUNNING;
    job->fork_count = background->fork_count;
    job->next = background->submitted;
    while (!atomic_compare_exchange_weak(&background->submitted, &job->next, job))
        continue;
    os_wakeup_notify(&background->wakeup);
}

BackgroundState background_state(const BackgroundJob *job)
{
    BackgroundState state = job->state;
    return state == BACKGROUND_RUNNING && job->fork_count != os_fork_count() ? BACKGROUND_LOST
                                                                             : state;
}

bool background_abandon(BackgroundJob *job)
{
    return leave_running(job, BACKGROUND_ABANDONED);
}
