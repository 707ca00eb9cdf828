#include "os/signals.h"

#include "base/util.h"

#include <time.h>

static const int numbers[] = { SIGTERM, SIGINT, SIGXFSZ };

static void restore(const OsSignalGuard *guard)
{
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaction(numbers[i], &guard->actions[i], NULL);
}

static void *watch(void *argument)
{
    OsSignalGuard *guard = argument;
    bool is_replaced = false;
    /* After the first handler is replaced, one more pause lets the library replace the others. */
    while (!is_replaced && !atomic_load(&guard->is_over)) {
        struct sigaction now;
        sigaction(numbers[0], NULL, &now);
        is_replaced = now.sa_handler != guard->actions[0].sa_handler;
        nanosleep(&(struct timespec){ .tv_nsec = 50000 }, NULL);
    }
    restore(guard);
    return NULL;
}

void os_signal_guard_begin(OsSignalGuard *guard)
{
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaction(numbers[i], NULL, &guard->actions[i]);
    atomic_init(&guard->is_over, false);
    guard->is_watched = os_thread_start(&guard->watcher, 0, watch, guard);
}

void os_signal_guard_end(OsSignalGuard *guard)
{
    atomic_store(&guard->is_over, true);
    if (guard->is_watched)
        os_thread_join(guard->watcher);
    restore(guard);
}

void os_signal_block_broken_pipes(void)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
}
