#include "backends/cpu/scheduler.h"

#include "base/bytes.h"
#include "os/clock.h"
#include "os/thread.h"

#include <utlist.h>

#define STACK_SIZE (4 * MIB)
#define BRIEF_BYTES (64 * KIB) /* copying these takes less time than waking a thread */
#define MAX_QUEUED_UPLOAD_BYTES (64 * MIB)
#define MAX_OUTPUT_BYTES (8 * MIB)
#define SPIN_NANOSECONDS 30000
#define INTERRUPT_POLL_NANOSECONDS 10000000

/* One recording of an event. Waits refer to it, because the event may be recorded again. */
typedef struct Record {
    size_t references; /* from the event and from tasks */
    bool has_happened;
    unsigned lost_in; /* the number of the failure that cost it earlier work; 0 if none has */
    uint64_t nanoseconds;
    CpuStream *waiters;
} Record;

typedef struct Task {
    struct Task *prev, *next;
    Record *record;  /* set only for a record or a wait */
    Command command; /* followed by its arguments, or by an upload's bytes */
} Task;

typedef struct {
    Scheduler *scheduler;
    OsThread thread;
} StreamThread;

typedef struct {
    Error error;
    Fault fault;
    Task *task; /* NULL if no task is to blame */
} Failure;

/* The lock guards the streams' tasks, the records, and everything below it. */
struct Scheduler {
    SchedulerSetup setup;
    uint64_t spin_nanoseconds;
    OsMutex lock;

    CpuStream *ready; /* those whose first task can run, in the order in which they will */
    atomic_size_t ready_count;
    size_t busy_count; /* of the streams that have tasks */
    size_t upload_bytes;

    StreamThread threads[MACHINE_BACKGROUND_LAUNCHES];
    size_t thread_count, free_thread_count;
    atomic_bool is_ending;
    OsWakeup work_is_ready;

    atomic_uint progress; /* goes up whenever the host may have something to see */
    OsWakeup progress_made;

    Writer output; /* for each piece of text, its size and then its bytes */
    atomic_bool is_output_full;
    OsWakeup output_taken;

    atomic_bool has_failed; /* from a failure until it has been reported */
    Failure failure;        /* the latest */
    unsigned failure_count; /* which is also the latest one's number */
};

static void note_progress(Scheduler *self)
{
    self->progress++;
    os_wakeup_notify(&self->progress_made);
}

static void release_record(Record *record)
{
    if (record && !--record->references)
        free(record);
}

static size_t upload_size(const Command *command)
{
    return command->kind == COMMAND_UPLOAD ? command->transfer.size : 0;
}

/* Stops all work. Takes over the task, which may be NULL. Only the first failure is reported. */
static void fail(Scheduler *self, const Error *error, Fault fault, Task *task)
{
    if (self->has_failed) {
        free(task);
        return;
    }
    free(self->failure.task);
    self->failure.error = *error;
    self->failure.fault = fault;
    self->failure.task = task;
    self->failure_count++;
    self->has_failed = true;
    os_wakeup_notify(&self->output_taken);
    note_progress(self);
}

static void *serve(void *argument);

/* A host that limits the threads gets one for all the streams, so that with the machine's helpers
 * the device has no more than it allows. Returns false if no thread was started. */
static bool add_thread(Scheduler *self)
{
    size_t limit = self->setup.options->threads ? 1 : COUNT_OF(self->threads);
    if (self->thread_count == limit || self->is_ending)
        return false;
    StreamThread *thread = &self->threads[self->thread_count];
    thread->scheduler = self;
    if (!os_thread_start(&thread->thread, STACK_SIZE, serve, thread))
        return false;
    self->thread_count++;
    self->free_thread_count++;
    return true;
}

/* A stream goes behind those of its own priority, so that they take turns. */
static void make_ready(Scheduler *self, CpuStream *stream)
{
    CpuStream *ahead = self->ready ? self->ready->prev : NULL;
    while (ahead && ahead->priority > stream->priority)
        ahead = ahead == self->ready ? NULL : ahead->prev;
    DL_APPEND_ELEM(self->ready, ahead, stream);
    if (++self->ready_count > self->free_thread_count)
        add_thread(self);
}

static bool is_unreported(const Scheduler *self, unsigned failure_number)
{
    return self->has_failed && failure_number == self->failure_count;
}

/* Returns the streams that were waiting for the record. */
static CpuStream *make_happen(Scheduler *self, Record *record, const CpuStream *stream)
{
    record->has_happened = true;
    record->lost_in = is_unreported(self, stream->lost_in) ? stream->lost_in : 0;
    record->nanoseconds = os_nanoseconds();
    note_progress(self);
    return record->waiters;
}

/* Takes a stream, which is in no list, past its leading records and fulfilled waits. The streams
 * that this sets free are added to *freed. */
static void settle_one(Scheduler *self, CpuStream *stream, CpuStream **freed)
{
    for (Task *task; (task = stream->tasks);) {
        if (!task->record) {
            make_ready(self, stream);
            return;
        }
        if (task->command.kind == COMMAND_RECORD) {
            CpuStream *waiters = make_happen(self, task->record, stream);
            DL_CONCAT(*freed, waiters);
        } else if (!task->record->has_happened) {
            DL_APPEND(task->record->waiters, stream);
            return;
        } else {
            stream->lost_in = MAX(stream->lost_in, task->record->lost_in);
        }
        DL_DELETE(stream->tasks, task);
        release_record(task->record);
        free(task);
    }
    self->busy_count--;
    if (stream->is_destroyed)
        free(stream);
    note_progress(self);
}

/* Call this when a stream's first task has changed. */
static void settle(Scheduler *self, CpuStream *stream)
{
    CpuStream *freed = NULL;
    settle_one(self, stream, &freed);
    while ((stream = freed)) {
        DL_DELETE(freed, stream);
        settle_one(self, stream, &freed);
    }
}

static bool has_room_to_print(void *argument)
{
    Scheduler *self = argument;
    return !self->is_output_full || self->has_failed;
}

/* A kernel that has filled the buffer waits for the host to take it. */
static void keep_output(void *user, const char *text, size_t size)
{
    Scheduler *self = user;
    os_wakeup_await(&self->output_taken, 0, has_room_to_print, self);
    os_lock(&self->lock);
    writer_add(&self->output, (Bytes){ (const char *)&size, sizeof size });
    writer_add(&self->output, (Bytes){ text, size });
    if (self->output.failed) {
        Error error;
        (void)FAIL_NO_MEMORY(&error);
        fail(self, &error, (Fault){ 0 }, NULL);
    }
    self->is_output_full = writer_bytes(&self->output).size > MAX_OUTPUT_BYTES;
    note_progress(self);
    os_unlock(&self->lock);
}

/* Gives the text to the host, and frees it. */
static void print_output(Scheduler *self, Writer *output)
{
    const BackendOptions *options = self->setup.options;
    for (Cursor cursor = { .rest = writer_bytes(output) }; cursor.rest.size && !cursor.failed;) {
        Bytes text = take_raw(&cursor, take_integer(&cursor, sizeof(size_t)));
        if (text.size)
            options->print(options->user, text.data, text.size);
    }
    writer_free(output);
}

/* The caller holds the lock, which is released while the task runs. */
static void run_next_task(Scheduler *self, const MachineBackground *background)
{
    CpuStream *stream = self->ready;
    Task *task = stream->tasks;
    DL_DELETE(self->ready, stream);
    self->ready_count--;
    self->free_thread_count--;
    os_unlock(&self->lock);

    if (self->ready_count)
        os_wakeup_notify(&self->work_is_ready);
    Fault fault = { 0 };
    Error error;
    bool ok = self->has_failed ||
              self->setup.run(self->setup.device, &task->command, background, &fault, &error);

    os_lock(&self->lock);
    self->free_thread_count++;
    self->upload_bytes -= upload_size(&task->command);
    DL_DELETE(stream->tasks, task);
    if (ok)
        free(task);
    else
        fail(self, &error, fault, task);
    if (self->has_failed)
        stream->lost_in = self->failure_count;
    settle(self, stream);
}

static bool is_needed(void *argument)
{
    Scheduler *self = argument;
    return self->ready_count || self->is_ending;
}

static void *serve(void *argument)
{
    StreamThread *thread = argument;
    Scheduler *self = thread->scheduler;
    MachineBackground background = { .number = (unsigned)(thread - self->threads),
                                     .stop = &self->has_failed,
                                     .print = keep_output,
                                     .user = self };
    for (bool is_last_round = false; !is_last_round;) {
        os_wakeup_await(&self->work_is_ready, self->spin_nanoseconds, is_needed, self);
        os_lock(&self->lock);
        while (self->ready)
            run_next_task(self, &background);
        is_last_round = self->is_ending;
        os_unlock(&self->lock);
    }
    return NULL;
}

Scheduler *scheduler_create(SchedulerSetup setup)
{
    Scheduler *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->setup = setup;
    self->spin_nanoseconds = os_core_count() > 1 ? SPIN_NANOSECONDS : 0;
    self->lock = (OsMutex)OS_MUTEX_INIT;
    self->work_is_ready = OS_WAKEUP_INIT;
    self->progress_made = OS_WAKEUP_INIT;
    self->output_taken = OS_WAKEUP_INIT;
    return self;
}

static void interrupt(Scheduler *self)
{
    Error error;
    error_set(&error, ERROR_INTERRUPTED, "interrupted");
    fail(self, &error, (Fault){ 0 }, NULL);
}

void scheduler_stop(Scheduler *self)
{
    os_lock(&self->lock);
    interrupt(self);
    os_unlock(&self->lock);
}

void scheduler_destroy(Scheduler *self)
{
    os_lock(&self->lock);
    interrupt(self);
    self->is_ending = true;
    os_unlock(&self->lock);
    os_wakeup_notify(&self->work_is_ready);
    for (size_t i = 0; i < self->thread_count; i++)
        os_thread_join(self->threads[i].thread);
    writer_free(&self->output);
    free(self->failure.task);
    free(self);
}

typedef struct {
    Scheduler *scheduler;
    unsigned seen;
} ProgressWatch;

static bool has_progressed(void *argument)
{
    const ProgressWatch *watch = argument;
    return watch->scheduler->progress != watch->seen;
}

/* The caller holds the lock, which is released meanwhile. It may return with no progress made. */
static void await_progress(Scheduler *self, uint64_t spin_nanoseconds)
{
    ProgressWatch watch = { self, self->progress };
    os_unlock(&self->lock);
    os_wakeup_await_for(&self->progress_made, spin_nanoseconds, INTERRUPT_POLL_NANOSECONDS,
                        has_progressed, &watch);
    os_lock(&self->lock);
}

/* The caller holds the lock, which is released while the host prints. Returns false if there was
 * nothing to print. */
static bool hand_over_output(Scheduler *self)
{
    Writer output = self->output;
    if (!writer_bytes(&output).size && !output.failed)
        return false;
    self->output = (Writer){ 0 };
    self->is_output_full = false;
    os_unlock(&self->lock);
    os_wakeup_notify(&self->output_taken);
    print_output(self, &output);
    os_lock(&self->lock);
    return true;
}

/* Returns false once every stream is idle, after which work runs again. */
static bool report_failure(Scheduler *self, Error *err)
{
    while (self->busy_count)
        await_progress(self, 0);
    hand_over_output(self);
    self->has_failed = false;
    *err = self->failure.error;
    err->kind = ERROR_EARLIER_FAULT;
    return false;
}

/* Whether the work has ended, with none of it lost to a failure that is yet to be reported. */
static bool is_over(const Scheduler *self, WaitKind kind, BackendHandle object)
{
    if (kind == WAIT_EVENT) {
        const Record *record = ((const CpuEvent *)object)->record;
        return !record || (record->has_happened && !is_unreported(self, record->lost_in));
    }
    return !self->has_failed &&
           (kind == WAIT_DEVICE ? !self->busy_count : !((const CpuStream *)object)->tasks);
}

static bool wait_locked(Scheduler *self, WaitKind kind, BackendHandle object, bool *done,
                        Error *err)
{
    const volatile sig_atomic_t *is_interrupted = self->setup.options->interrupt;
    for (uint64_t spin_nanoseconds = self->spin_nanoseconds;; spin_nanoseconds = 0) {
        bool was_over = is_over(self, kind, object);
        if (!was_over && !done && is_interrupted && *is_interrupted)
            interrupt(self);
        if (!was_over && self->has_failed)
            return report_failure(self, err);
        bool has_printed = hand_over_output(self);
        if (done)
            *done = was_over;
        if (done || was_over)
            return true;
        if (!has_printed)
            await_progress(self, spin_nanoseconds);
    }
}

bool scheduler_wait(Scheduler *self, WaitKind kind, BackendHandle object, bool *done, Error *err)
{
    if (kind == WAIT_STREAM && !object) {
        if (done)
            *done = true;
        return true;
    }
    os_lock(&self->lock);
    bool ok = wait_locked(self, kind, object, done, err);
    const CpuEvent *event = kind == WAIT_EVENT ? object : NULL;
    if (ok && event && event->is_scripts && event->record && event->record->lost_in)
        ok = FAIL(err, ERROR_INVALID, "the work before the event was lost");
    os_unlock(&self->lock);
    return ok;
}

static bool is_brief(const Command *command)
{
    switch (command->kind) {
    case COMMAND_COPY:
        return command->copy.size <= BRIEF_BYTES;
    case COMMAND_FILL:
        return command->fill.count * command->fill.width <= BRIEF_BYTES;
    case COMMAND_UPLOAD: /* a task would have to copy the bytes as well */
    case COMMAND_RECORD:
        return true;
    default:
        return false;
    }
}

/* Returns NULL if memory runs out. */
static Task *create_task(const Command *command)
{
    size_t size = command_size(command);
    Task *task = malloc(offsetof(Task, command) + size + upload_size(command));
    if (!task)
        return NULL;
    task->record = NULL;
    memcpy(&task->command, command, size);
    if (command->kind == COMMAND_UPLOAD)
        task->command.transfer.host =
            memcpy(task + 1, command->transfer.host, command->transfer.size);
    return task;
}

static void replace_record(CpuEvent *event, Record *record)
{
    release_record(event->record);
    event->record = record;
}

/* Gives the task of a record or of a wait its Record. Returns false if memory runs out. */
static bool attach_record(Task *task)
{
    CommandKind kind = task->command.kind;
    if (kind != COMMAND_RECORD && kind != COMMAND_WAIT)
        return true;
    CpuEvent *event = task->command.event;
    if (kind == COMMAND_RECORD) {
        Record *record = calloc(1, sizeof *record);
        if (!record)
            return false;
        record->references = 1;
        replace_record(event, record);
    }
    task->record = event->record;
    task->record->references++;
    return true;
}

static bool enqueue(Scheduler *self, const Command *command, Error *err)
{
    CpuStream *stream = command->stream;
    Task *task = create_task(command);
    if (!task || !attach_record(task)) {
        free(task);
        return FAIL_NO_MEMORY(err);
    }
    bool was_idle = !stream->tasks;
    self->upload_bytes += upload_size(command);
    DL_APPEND(stream->tasks, task);
    if (was_idle) {
        self->busy_count++;
        settle(self, stream);
    }
    return true;
}

static bool offer_locked(Scheduler *self, const Command *command, bool *is_queued, Error *err)
{
    CpuStream *stream = command->stream;
    if (command->kind == COMMAND_WAIT && (!stream || is_over(self, WAIT_EVENT, command->event)))
        return wait_locked(self, WAIT_EVENT, command->event, NULL, err);
    bool is_too_large =
        upload_size(command) && self->upload_bytes + upload_size(command) > MAX_QUEUED_UPLOAD_BYTES;
    if (stream && (command->kind == COMMAND_DOWNLOAD || is_too_large))
        return wait_locked(self, WAIT_STREAM, stream, NULL, err);
    /* If the system refuses even one thread, every stream stays idle and the caller does the work.
     */
    *is_queued = stream && !(is_brief(command) && is_over(self, WAIT_STREAM, stream)) &&
                 (self->thread_count || add_thread(self));
    if (*is_queued)
        return enqueue(self, command, err);
    if (command->kind == COMMAND_RECORD)
        replace_record(command->event, NULL);
    return true;
}

bool scheduler_offer(Scheduler *self, const Command *command, bool *is_queued, Error *err)
{
    *is_queued = false;
    os_lock(&self->lock);
    bool ok = offer_locked(self, command, is_queued, err);
    os_unlock(&self->lock);
    if (self->ready_count)
        os_wakeup_notify(&self->work_is_ready);
    return ok;
}

/* The streams are idle after a failure's report, so this needs no lock. */
void scheduler_describe_failure(const Scheduler *self, Query *query)
{
    __auto_type out = &query->earlier_fault;
    const Task *task = self->failure.task;
    out->fault = self->failure.fault;
    out->size = task ? command_size(&task->command) : 0;
    if (task && out->offset < out->size)
        memcpy(out->bytes, (const char *)&task->command + out->offset,
               MIN(out->size - out->offset, sizeof out->bytes));
}

void scheduler_destroy_stream(Scheduler *self, CpuStream *stream)
{
    os_lock(&self->lock);
    stream->is_destroyed = true;
    if (!stream->tasks)
        free(stream);
    os_unlock(&self->lock);
}

void scheduler_destroy_event(Scheduler *self, CpuEvent *event)
{
    os_lock(&self->lock);
    release_record(event->record);
    os_unlock(&self->lock);
    free(event);
}

uint64_t event_nanoseconds(const CpuEvent *event)
{
    return event->record ? event->record->nanoseconds : event->nanoseconds;
}
