/* The threads that help the calling thread with a long launch. */
#include "interpreter/run/launch.h"

enum { MAX_HANDS = 255, STACK_SIZE = 1 << 20 };

typedef struct {
    Crew *crew;
    Worker *worker;
    OsThread thread;
} Hand;

struct Crew {
    OsMutex lock;
    OsCondition has_work, is_done;
    Launch *launch; /* NULL unless it may still be joined */
    uint64_t launch_count;
    unsigned busy_count;
    bool is_dismissed;
    unsigned fork_count; /* a fork's child has none of the threads */
    int hand_count;
    Hand hands[MAX_HANDS];
};

static void *serve(void *argument)
{
    Hand *hand = argument;
    Crew *crew = hand->crew;
    os_lock(&crew->lock);
    for (uint64_t served = 0; !crew->is_dismissed;) {
        Launch *launch = crew->launch;
        if (!launch || served == crew->launch_count) {
            os_wait(&crew->has_work, &crew->lock);
            continue;
        }
        served = crew->launch_count;
        crew->busy_count++;
        os_unlock(&crew->lock);
        worker_run(hand->worker, launch);
        os_lock(&crew->lock);
        if (--crew->busy_count == 0)
            os_wake_all(&crew->is_done);
    }
    os_unlock(&crew->lock);
    return NULL;
}

static Crew *crew_create(void)
{
    Crew *crew = malloc(sizeof *crew);
    if (!crew)
        return NULL;
    *crew = (Crew){ OS_MUTEX_INIT, OS_CONDITION_INIT, OS_CONDITION_INIT,
                    .fork_count = os_fork_count() };
    int others = os_core_count() - 1;
    for (; crew->hand_count < MIN(others, MAX_HANDS); crew->hand_count++) {
        Hand *hand = &crew->hands[crew->hand_count];
        *hand = (Hand){ .crew = crew, .worker = worker_create() };
        if (!hand->worker || !os_thread_start(&hand->thread, STACK_SIZE, serve, hand)) {
            worker_destroy(hand->worker);
            break;
        }
    }
    return crew;
}

void crew_join_launch(Machine *machine, Launch *launch)
{
    if (machine->crew && machine->crew->fork_count != os_fork_count()) {
        crew_destroy(machine->crew);
        machine->crew = NULL;
    }
    if (!machine->crew && !(machine->crew = crew_create()))
        return;
    Crew *crew = machine->crew;
    os_lock(&crew->lock);
    crew->launch = launch;
    crew->launch_count++;
    os_unlock(&crew->lock);
    os_wake_all(&crew->has_work);
}

void crew_wait(Crew *crew)
{
    if (!crew)
        return;
    os_lock(&crew->lock);
    crew->launch = NULL;
    while (crew->busy_count)
        os_wait(&crew->is_done, &crew->lock);
    os_unlock(&crew->lock);
}

void crew_destroy(Crew *crew)
{
    if (!crew)
        return;
    bool has_threads = crew->fork_count == os_fork_count();
    if (has_threads) {
        os_lock(&crew->lock);
        crew->is_dismissed = true;
        os_unlock(&crew->lock);
        os_wake_all(&crew->has_work);
    }
    for (int i = 0; i < crew->hand_count; i++) {
        if (has_threads)
            os_thread_join(crew->hands[i].thread);
        worker_destroy(crew->hands[i].worker);
    }
    free(crew);
}
