/* Runs the work of the CPU device's explicit streams on threads of its own.
 *
 * Each stream has a list of tasks. A thread takes the first task of a stream that is ready, and
 * another thread starts when more streams are ready than threads are free.
 *
 * When a task fails, the running kernels are stopped, and all tasks are skipped until a wait has
 * reported the failure as ERROR_EARLIER_FAULT. What kernels print is kept for a wait too, so that
 * it reaches the host on the host's own thread. Only that thread calls the functions below. */
#pragma once

#include "backends/backend.h"
#include "backends/cpu/races.h"

typedef struct Scheduler Scheduler;

/* A stream's handle points to one of these. Allocate it as zeros, and set its priority. */
typedef struct CpuStream {
    int priority;
    WorkSet earlier_work;

    /* The rest is the scheduler's. */
    struct Task *tasks; /* oldest first, with the one that is running */
    bool is_destroyed;
    unsigned lost_in; /* the number of the latest failure that has cost it work; 0 if none has */
    struct CpuStream *prev, *next; /* among the ready streams, or those that wait for one record */
} CpuStream;

/* An event's handle points to one of these. Allocate it as zeros. */
typedef struct {
    uint64_t nanoseconds; /* when it was last recorded, unless there is a `record` */
    WorkSet earlier_work;
    bool is_scripts;       /* as in ObjectRecipe */
    struct Record *record; /* the scheduler's; set if it was last recorded behind other work */
} CpuEvent;

typedef struct {
    /* Runs any command but a record or a wait. It is called on several threads at once. */
    bool (*run)(BackendDevice *device, const Command *command, const MachineBackground *background,
                Fault *fault, Error *err);
    BackendDevice *device;
    const BackendOptions *options; /* the device's; they must outlive the scheduler */
} SchedulerSetup;

/* Starts no thread. Returns NULL if memory runs out. */
Scheduler *scheduler_create(SchedulerSetup setup);
/* Stops whatever work is left. The streams and the events must have been destroyed. */
void scheduler_destroy(Scheduler *self);

/* Queues a copy of the command, and sets *is_queued. Otherwise the caller must run the command now.
 * That is so for brief work on an idle stream, and, after a wait for what it must follow, for a
 * download and for a wait by the default stream. */
bool scheduler_offer(Scheduler *self, const Command *command, bool *is_queued, Error *err);
/* As Backend.wait. Ctrl-C during the wait stops all the work, as a failure does. */
bool scheduler_wait(Scheduler *self, WaitKind kind, BackendHandle object, bool *done, Error *err);
/* As Backend.stop. */
void scheduler_stop(Scheduler *self);
/* Answers QUERY_EARLIER_FAULT. */
void scheduler_describe_failure(const Scheduler *self, Query *query);

/* These free the object. Its queued records and waits still take effect. */
void scheduler_destroy_stream(Scheduler *self, CpuStream *stream);
void scheduler_destroy_event(Scheduler *self, CpuEvent *event);

/* Returns when an event happened, by os_nanoseconds. A wait must have found that it has. */
uint64_t event_nanoseconds(const CpuEvent *event);
