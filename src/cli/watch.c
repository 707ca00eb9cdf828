#include "cli/watch.h"

#include "cli/watched_files.h"
#include "core/devices/lifetime.h"
#include "core/devices/platform.h"
#include "os/clock.h"
#include "os/console.h"
#include "os/process.h"
#include "os/terminal.h"

#define MILLISECOND ((uint64_t)1000000)

enum {
    TICK_MILLISECONDS = 40,
    /* The spare starts when the run ends, or this long after it began. Making a context any sooner
     * would delay the run's first result. */
    SPARE_DELAY_MILLISECONDS = 300,
    RELEASE_MILLISECONDS = 500, /* the longest wait for the last run's memory */
};

typedef struct {
    OsProcess process; /* 0 if there is none */
    OsChannel channel;
} Child;

typedef struct {
    Child run, spare;
    uint64_t run_began, last_tick;
    WatchedFiles files;
} Watcher;

/* These are set only in a child. */
static OsChannel to_watcher = -1;
static const char *script_path;
static bool is_spare;

bool watch_is_on(void)
{
    return to_watcher >= 0;
}

void watch_file(const char *path)
{
    char *absolute = watch_is_on() ? os_path_absolute(path) : NULL;
    if (!absolute)
        return;
    UsedFile file = { .stamp = os_file_stamp(absolute) };
    snprintf(file.path, sizeof file.path, "%s", absolute);
    os_channel_send(to_watcher, &file, sizeof file);
    free(absolute);
}

static bool has_exclusive_gpu(Runtime *runtime)
{
    Platform *cuda;
    Error ignored;
    if (!runtime_platform(runtime, PLATFORM_CUDA, &cuda, &ignored))
        return true;
    for (int i = 0, mode; i < cuda->summary.device_count; i++)
        if (!device_attribute(cuda->devices[i], ATTRIBUTE_COMPUTE_MODE, &mode, &ignored) || mode)
            return true;
    return false;
}

/* The spare and the run would compete for a GPU in exclusive mode, and a missing device would be
 * reported too soon. The runtime that tells makes no context. */
static bool can_get_ready(const char *specifier)
{
    Runtime *runtime;
    Device *device;
    Error ignored;
    if (!runtime_create(&(RuntimeOptions){ .device = specifier }, &runtime, &ignored))
        return false;
    bool can = !has_exclusive_gpu(runtime) && runtime_current_device(runtime, &device, &ignored);
    runtime_close(runtime);
    return can;
}

/* Returns the device that it opened, or NULL. Whatever fails here fails again when the script needs
 * it, and is reported then. */
static Device *get_ready(Runtime *runtime)
{
    Device *device = runtime->current;
    Error ignored;
    compiler_warm_up(runtime->compiler);
    if (!device)
        runtime_default_device(runtime, PLATFORM_ANY, &device, &ignored);
    /* This query makes the context, and starts an isolated device's worker. */
    return device && device_query(device, &(Query){ .kind = QUERY_FREE_MEMORY }, &ignored) ? device
                                                                                           : NULL;
}

/* The worker of a run that has just been ended takes a moment to give its memory back. The new run
 * probably needs as much, which is surely there once half of the GPU's memory is free. */
static void await_memory(Device *device)
{
    Query query = { .kind = QUERY_FREE_MEMORY };
    Error ignored;
    uint64_t deadline = os_nanoseconds() + RELEASE_MILLISECONDS * MILLISECOND;
    while (device_query(device, &query, &ignored) &&
           query.free_memory < device->identity.memory_size / 2 && os_nanoseconds() < deadline)
        os_sleep(MILLISECOND);
}

/* Makes the spare the run. Returns whether the last run was still going. */
static bool receive_turn(void)
{
    char *message;
    if (!os_channel_receive(to_watcher, &message, &(size_t){ 0 }))
        exit(EXIT_FAILURE);
    bool was_running = *message;
    free(message);
    is_spare = false;
    watch_file(script_path);
    return was_running;
}

void watch_await_turn(Runtime *runtime)
{
    if (!is_spare)
        return;
    Device *device = get_ready(runtime);
    bool was_running = receive_turn();
    if (was_running && device && device->backend->type != DEVICE_CPU)
        await_memory(device);
}

static void end_child(Child *child)
{
    if (!child->process)
        return;
    os_process_end(child->process);
    os_channel_close(child->channel);
    child->process = 0;
}

static void note_end_of_run(Child *run)
{
    char cause[64];
    os_process_lead(0);
    bool succeeded = os_process_reap(run->process, cause, sizeof cause);
    os_channel_close(run->channel);
    run->process = 0;
    os_console_check_output();
    fprintf(stderr, "gpulua: %s; waiting for a change (Ctrl-C quits)\n",
            succeeded ? "finished" : cause);
}

static bool take_report(Watcher *watcher, Error *err)
{
    char *message;
    size_t size;
    if (!os_channel_receive(watcher->run.channel, &message, &size)) {
        note_end_of_run(&watcher->run);
        return true;
    }
    bool ok = watched_files_add(&watcher->files, (const UsedFile *)message, err);
    free(message);
    return ok;
}

/* Waits for at most a tick. Sets *changed to a file that has changed, or NULL. */
static bool look_for_change(Watcher *watcher, const char **changed, Error *err)
{
    enum { RUN, SAVES };
    OsChannel channels[] = { watcher->run.process ? watcher->run.channel : -1,
                             watcher->files.saves };
    int ready = os_channel_wait(channels, COUNT_OF(channels), TICK_MILLISECONDS);
    if (ready == RUN && !take_report(watcher, err))
        return false;
    *changed = ready == SAVES ? watched_files_take_saves(&watcher->files) : NULL;
    if (*changed || os_nanoseconds() - watcher->last_tick < TICK_MILLISECONDS * MILLISECOND)
        return true;
    watcher->last_tick = os_nanoseconds();
    os_process_reap_orphans(watcher->run.process, watcher->spare.process);
    if (!watcher->run.process) /* a run ends at its own next write, as without --watch */
        os_console_check_output();
    *changed = watched_files_poll(&watcher->files);
    return true;
}

/* Returns in both processes. watch_is_on tells which is the child. */
static bool fork_child(Watcher *watcher, Child *child, Error *err)
{
    if (!os_fork(&child->process, &child->channel, err)) {
        child->process = 0;
        return false;
    }
    if (!child->process) {
        to_watcher = child->channel;
        is_spare = child == &watcher->spare;
        watched_files_clear(&watcher->files);
        setvbuf(stdout, NULL, _IOLBF, 0); /* a run that is ended flushes nothing */
    }
    return true;
}

/* Gives the spare its turn, and tells it whether the last run was still going. Or else forks. */
static bool begin_run(Watcher *watcher, bool was_running, Error *err)
{
    if (watcher->spare.process &&
        os_channel_send(watcher->spare.channel, &was_running, sizeof was_running)) {
        watcher->run = watcher->spare;
        watcher->spare.process = 0;
    } else {
        end_child(&watcher->spare);
        if (!fork_child(watcher, &watcher->run, err))
            return false;
    }
    watcher->run_began = os_nanoseconds();
    if (watcher->run.process)
        os_process_lead(watcher->run.process);
    return true;
}

static bool run_again(Watcher *watcher, const char *changed, Error *err)
{
    bool was_running = watcher->run.process != 0;
    end_child(&watcher->run);
    os_process_end_orphans(watcher->spare.process);
    fprintf(stderr, "gpulua: %s changed; running again\n", changed);
    watched_files_clear(&watcher->files);
    os_terminal_discard_input(); /* it would keep a:show() from asking what the terminal can do */
    return begin_run(watcher, was_running, err);
}

static bool needs_spare(const Watcher *watcher)
{
    return !watcher->spare.process &&
           (!watcher->run.process ||
            os_nanoseconds() - watcher->run_began > SPARE_DELAY_MILLISECONDS * MILLISECOND);
}

bool watch_start(const char *script, const char *device, Error *err)
{
    if (os_file_stamp(script).kind != OS_FILE)
        return FAIL(err, ERROR_INVALID, "cannot watch %s: there is no such file", script);
    script_path = script;
    os_console_on_interrupt(NULL);
    os_process_adopt_orphans();
    Watcher watcher = { .files.saves = os_saves_open() };
    bool ok = begin_run(&watcher, false, err);
    while (ok && !watch_is_on()) {
        const char *changed;
        ok = look_for_change(&watcher, &changed, err);
        if (ok && changed)
            ok = run_again(&watcher, changed, err);
        else if (ok && needs_spare(&watcher))
            fork_child(&watcher, &watcher.spare, err); /* a run can do without */
    }
    if (!ok) {
        end_child(&watcher.run);
        watched_files_clear(&watcher.files);
    } else if (!is_spare) {
        watch_file(script);
    } else if (!can_get_ready(device)) {
        receive_turn();
    }
    return ok;
}
