#include "os/thread.h"

#include "os/clock.h"

#include <sched.h>
#include <signal.h>
#include <time.h>

bool os_thread_start(OsThread *thread, size_t stack_size, void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes))
        return false;
    sigset_t blocked, previous;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGFPE);
    sigdelset(&blocked, SIGILL);
    pthread_sigmask(SIG_SETMASK, NULL, &previous);
    if (!sigismember(&previous, SIGPIPE))
        sigdelset(&blocked, SIGPIPE);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    bool started = (!stack_size || !pthread_attr_setstacksize(&attributes, stack_size)) &&
                   !pthread_create(thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

void os_thread_join(OsThread thread)
{
    pthread_join(thread, NULL);
}

void os_yield(void)
{
    sched_yield();
}

void os_lock(OsMutex *mutex)
{
    pthread_mutex_lock(mutex);
}

bool os_try_lock(OsMutex *mutex)
{
    return pthread_mutex_trylock(mutex) == 0;
}

void os_unlock(OsMutex *mutex)
{
    pthread_mutex_unlock(mutex);
}

static bool spin_until_ready(uint64_t nanoseconds, bool (*is_ready)(void *), void *argument)
{
    enum { POLL_NANOSECONDS = 200 };
    for (uint64_t start = os_nanoseconds(); os_nanoseconds() - start < nanoseconds;) {
        if (is_ready(argument))
            return true;
        os_spin(POLL_NANOSECONDS);
    }
    return false;
}

/* The deadline is on the monotonic clock, and may be NULL. */
static bool sleep_until_ready(OsWakeup *wakeup, const struct timespec *deadline,
                              bool (*is_ready)(void *), void *argument)
{
    /* The count goes up before the condition is read, and a notifier does the opposite. So either
     * this thread sees the condition, or the notifier sees a sleeper. */
    os_lock(&wakeup->lock);
    wakeup->sleepers++;
    bool is_late = false;
    while (!is_late && !is_ready(argument))
        is_late = deadline ? pthread_cond_clockwait(&wakeup->condition, &wakeup->lock,
                                                    CLOCK_MONOTONIC, deadline)
                           : pthread_cond_wait(&wakeup->condition, &wakeup->lock);
    wakeup->sleepers--;
    os_unlock(&wakeup->lock);
    return !is_late;
}

void os_wakeup_await(OsWakeup *wakeup, uint64_t spin_nanoseconds, bool (*is_ready)(void *),
                     void *argument)
{
    if (!spin_until_ready(spin_nanoseconds, is_ready, argument))
        sleep_until_ready(wakeup, NULL, is_ready, argument);
}

bool os_wakeup_await_for(OsWakeup *wakeup, uint64_t spin_nanoseconds, uint64_t sleep_nanoseconds,
                         bool (*is_ready)(void *), void *argument)
{
    enum { SECOND = 1000000000 };
    if (spin_until_ready(spin_nanoseconds, is_ready, argument))
        return true;
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    uint64_t nanoseconds = (uint64_t)deadline.tv_nsec + sleep_nanoseconds;
    deadline.tv_sec += (time_t)(nanoseconds / SECOND);
    deadline.tv_nsec = (long)(nanoseconds % SECOND);
    return sleep_until_ready(wakeup, &deadline, is_ready, argument);
}

void os_wakeup_wake_sleepers(OsWakeup *wakeup)
{
    /* A sleeper holds the lock from reading the condition until it is really asleep. */
    os_lock(&wakeup->lock);
    os_unlock(&wakeup->lock);
    pthread_cond_broadcast(&wakeup->condition);
}

void os_once(OsOnce *once, void (*run)(void))
{
    pthread_once(once, run);
}

int os_core_count(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? 1 : CPU_COUNT(&cores);
}

unsigned os_forks_so_far;

static void count_fork(void)
{
    os_forks_so_far++;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, count_fork);
}
