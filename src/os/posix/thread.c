#include "os/thread.h"

#include "os/clock.h"

#include <sched.h>
#include <signal.h>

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

void os_wakeup_await(OsWakeup *wakeup, uint64_t spin_nanoseconds, bool (*is_ready)(void *),
                     void *argument)
{
    enum { POLL_NANOSECONDS = 200 };
    for (uint64_t start = os_nanoseconds(); os_nanoseconds() - start < spin_nanoseconds;) {
        if (is_ready(argument))
            return;
        os_spin(POLL_NANOSECONDS);
    }
    /* The count goes up before the condition is read, and a notifier does the opposite. So either
     * this thread sees the condition, or the notifier sees a sleeper. */
    os_lock(&wakeup->lock);
    wakeup->sleepers++;
    while (!is_ready(argument))
        pthread_cond_wait(&wakeup->condition, &wakeup->lock);
    wakeup->sleepers--;
    os_unlock(&wakeup->lock);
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
