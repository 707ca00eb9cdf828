/* Threads, locks, and a way for one thread to wait for another. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef pthread_t OsThread;
typedef pthread_mutex_t OsMutex;
typedef pthread_once_t OsOnce;

#define OS_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
#define OS_ONCE_INIT PTHREAD_ONCE_INIT

/* Starts a thread that calls run(argument), and returns false if the system refuses. A stack_size
 * of 0 means the system's default. The new thread blocks asynchronous signals, so that they keep
 * reaching the host's own threads. It blocks SIGPIPE only if the calling thread does. */
bool os_thread_start(OsThread *thread, size_t stack_size, void *(*run)(void *), void *argument);
void os_thread_join(OsThread thread);
/* Lets another thread have this core, if one is waiting for it. */
void os_yield(void);

void os_lock(OsMutex *mutex);
bool os_try_lock(OsMutex *mutex);
void os_unlock(OsMutex *mutex);
void os_once(OsOnce *once, void (*run)(void));

/* Lets threads sleep until a condition becomes true. The condition must be made of sequentially
 * consistent atomics, and whoever makes it true then calls os_wakeup_notify. */
typedef struct {
    atomic_int sleepers;
    OsMutex lock;
    pthread_cond_t condition;
} OsWakeup;

#define OS_WAKEUP_INIT ((OsWakeup){ 0, OS_MUTEX_INIT, PTHREAD_COND_INITIALIZER })

/* Returns once is_ready(argument) is true. It polls for spin_nanoseconds, and then sleeps. */
void os_wakeup_await(OsWakeup *wakeup, uint64_t spin_nanoseconds, bool (*is_ready)(void *),
                     void *argument);
/* The same, but gives up after sleeping for sleep_nanoseconds. Returns whether it is ready. */
bool os_wakeup_await_for(OsWakeup *wakeup, uint64_t spin_nanoseconds, uint64_t sleep_nanoseconds,
                         bool (*is_ready)(void *), void *argument);
void os_wakeup_wake_sleepers(OsWakeup *wakeup);

/* Costs only one load while nobody sleeps. */
static inline void os_wakeup_notify(OsWakeup *wakeup)
{
    if (atomic_load(&wakeup->sleepers))
        os_wakeup_wake_sleepers(wakeup);
}

/* Returns the number of cores that this process may run on. */
int os_core_count(void);

/* Only for os_fork_count. */
extern __attribute__((visibility("hidden"))) unsigned os_forks_so_far;

/* Returns a number that is one higher in the child of each fork. Threads do not survive a fork, so
 * their owners compare this. It costs one load. */
static inline unsigned os_fork_count(void)
{
    return os_forks_so_far;
}
