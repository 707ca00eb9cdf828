/* The device: a thread that runs queued work, one piece at a time.
 *
 * It runs work as late and in as odd an order as CUDA allows. Work stays queued until the host
 * waits or polls for it, or for something that depends on it; such work is "wanted". While anything
 * is wanted, the seed chooses the next job among those that are ready, with a bias towards the
 * newest. So a missing dependency shows as a wrong result. If the host stops calling the driver,
 * all queued work runs. */
#include "simulator.h"

#include "os/clock.h"
#include "os/thread.h"

enum { QUEUE_DEPTH = 1024, POLL_NANOSECONDS = 1000000, IDLE_NANOSECONDS = 100000000 };

typedef struct {
    JobId id;
    Work work;
    Numbers after, followers; /* ids of the jobs that it waits for, and that wait for it */
    size_t unfinished_before;
    bool is_wanted, is_awaited; /* is_awaited: a host thread waits for this job itself */
} Job;

CUresult device_fault;

static LIST(Job *) queue; /* unfinished work, by rising id */
static JobId last_id;
static size_t wanted_count, pausing_count;
static bool is_running;
static _Thread_local bool is_device_thread;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER, has_progress = PTHREAD_COND_INITIALIZER;

uint64_t random_below(uint64_t limit)
{
    static uint64_t draws;
    draws++;
    return XXH3_64bits_withSeed(&draws, sizeof draws, settings.seed) % limit;
}

bool schedule_is_device_thread(void)
{
    return is_device_thread;
}

static int compare_id_to_job(const void *job_id, const void *job)
{
    return COMPARE(*(const JobId *)job_id, (*(Job *const *)job)->id);
}

/* Returns the job's slot in the queue, or NULL if it has finished. */
static Job **find_job(JobId job_id)
{
    if (!queue.count)
        return NULL;
    return bsearch(&job_id, queue.items, queue.count, sizeof(Job *), compare_id_to_job);
}

bool schedule_is_finished(JobId job_id)
{
    return !find_job(job_id);
}

static void want(JobId job_id)
{
    Job **awaited = find_job(job_id);
    if (!awaited)
        return;
    (*awaited)->is_awaited = true;
    Numbers left = { 0 };
    APPEND(left, job_id);
    while (left.count) {
        Job **job = find_job(left.items[--left.count]);
        if (job && !(*job)->is_wanted) {
            (*job)->is_wanted = true;
            wanted_count++;
            numbers_add_all(&left, &(*job)->after);
        }
    }
    LIST_FREE(left);
    pthread_cond_signal(&has_work);
}

static bool is_ready(const Job *job)
{
    return !job->unfinished_before &&
           (!job->work.is_ready || device_fault || job->work.is_ready(&job->work));
}

/* Returns NULL if all the work is held up by semaphores. */
static Job *choose_job(void)
{
    for (bool is_any_ready = true; is_any_ready;) {
        is_any_ready = false;
        for (size_t i = queue.count; i--;) {
            Job *job = queue.items[i];
            if (!is_ready(job))
                continue;
            if (random_below(8) < (job->is_wanted ? 6 : 1))
                return job;
            is_any_ready = true;
        }
    }
    return NULL;
}

static void finish(Job *job)
{
    size_t index = (size_t)(find_job(job->id) - queue.items);
    queue.count--;
    memmove(&queue.items[index], &queue.items[index + 1], (queue.count - index) * sizeof(Job *));
    for (size_t i = 0; i < job->followers.count; i++)
        (*find_job(job->followers.items[i]))->unfinished_before--;
    wanted_count -= job->is_wanted;
    free(job->work.bytes);
    LIST_FREE(job->after);
    LIST_FREE(job->followers);
    free(job);
}

/* Returns false if the deadline passed. */
static bool wait_until(pthread_cond_t *condition, uint64_t deadline)
{
    struct timespec time = { (time_t)(deadline / 1000000000), (long)(deadline % 1000000000) };
    return !pthread_cond_clockwait(condition, &driver_lock, CLOCK_MONOTONIC, &time);
}

static void idle(void)
{
    JobId before = last_id;
    if (wait_until(&has_work, os_nanoseconds() + IDLE_NANOSECONDS) || last_id != before)
        return;
    for (size_t i = 0; i < queue.count; i++)
        want(queue.items[i]->id);
}

static void *serve(void *unused)
{
    is_device_thread = true;
    pthread_mutex_lock(&driver_lock);
    for (;;) {
        if (!wanted_count || pausing_count) {
            idle();
            continue;
        }
        Job *job = choose_job();
        if (!job) {
            wait_until(&has_work, os_nanoseconds() + POLL_NANOSECONDS);
            continue;
        }
        /* After a fault, the work of every context is dropped. A user object's release has no
         * context, so it still runs. */
        if (job->work.run && !(device_fault && job->work.context)) {
            is_running = true;
            CUresult fault = job->work.run(&job->work);
            device_fault = fault ? fault : device_fault;
            is_running = false;
        }
        if (job->is_awaited || pausing_count)
            pthread_cond_broadcast(&has_progress);
        finish(job);
    }
    return unused;
}

JobId schedule_add(Work work, Numbers after)
{
    if (!last_id) {
        OsThread thread;
        require(os_thread_start(&thread, 0, serve, NULL));
    }
    Job job = { .id = ++last_id, .work = work, .after = after };
    for (size_t i = 0; i < after.count; i++) {
        Job **earlier = find_job(after.items[i]);
        if (earlier) {
            APPEND((*earlier)->followers, job.id);
            job.unfinished_before++;
        }
    }
    APPEND(queue, duplicate(&job, sizeof job));
    return job.id;
}

/* Waits only briefly, since the work may be a kernel that runs until the host tells it to stop. */
static void start(JobId job_id)
{
    uint64_t deadline = os_nanoseconds() + POLL_NANOSECONDS;
    want(job_id);
    while (!schedule_is_finished(job_id) && wait_until(&has_progress, deadline))
        continue;
}

CUresult schedule_poll(JobId job_id)
{
    if (!schedule_is_finished(job_id) && random_below(2))
        start(job_id);
    if (device_fault)
        return device_fault;
    return schedule_is_finished(job_id) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult schedule_wait(JobId job_id)
{
    want(job_id);
    while (!schedule_is_finished(job_id))
        pthread_cond_wait(&has_progress, &driver_lock);
    launch_flush_printf();
    return device_fault;
}

CUresult schedule_wait_for_context(const Context *context)
{
    Numbers all = { 0 };
    for (size_t i = 0; i < queue.count; i++)
        if (queue.items[i]->work.context == context)
            APPEND(all, queue.items[i]->id);
    return schedule_wait(all.count ? schedule_add((Work){ 0 }, all) : 0);
}

void schedule_pace(JobId job_id)
{
    if (queue.count > QUEUE_DEPTH)
        schedule_wait(queue.items[queue.count / 2]->id);
    else if (!random_below(64))
        start(job_id);
}

void schedule_pause(void)
{
    pausing_count++;
    while (is_running)
        pthread_cond_wait(&has_progress, &driver_lock);
    pausing_count--;
    if (wanted_count)
        pthread_cond_signal(&has_work);
}
