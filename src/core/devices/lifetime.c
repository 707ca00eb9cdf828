#include "core/devices/lifetime.h"

#include "core/devices/exported_ref.h"
#include "core/devices/platform.h"
#include "core/devices/specifier.h"
#include "core/memory/pointer_refs.h"
#include "core/order/observer.h"
#include "core/order/work.h"
#include "os/clock.h"

#define CLOSING_SECONDS 2

static bool copy_option_strings(Runtime *runtime)
{
    RuntimeOptions *options = &runtime->options;
    const char **copies =
        arena_alloc(&runtime->arena, options->compile_option_count, sizeof *copies);
    if (!copies)
        return false;
    for (size_t i = 0; i < options->compile_option_count; i++)
        if (!(copies[i] = runtime_intern(runtime, options->compile_options[i])))
            return false;
    options->compile_options = copies;
    const char **worker = &options->backend.worker;
    if (*worker && !(*worker = runtime_intern(runtime, *worker)))
        return false;
    return !options->device || (options->device = runtime_intern(runtime, options->device));
}

bool runtime_create(const RuntimeOptions *options, Runtime **out, Error *err)
{
    Runtime *runtime = calloc(1, sizeof *runtime);
    if (!runtime)
        return FAIL_NO_MEMORY(err);
    runtime->options = *options;
    runtime->options.backend.closing_deadline = &runtime->closing_deadline;
    runtime->platforms[PLATFORM_CUDA].backend = &cuda_backend;
    runtime->platforms[PLATFORM_CPU].backend = &cpu_backend;
    if (!(copy_option_strings(runtime) || FAIL_NO_MEMORY(err)) ||
        !compiler_create(&options->compiler, &runtime->compiler, err)) {
        runtime_destroy(runtime);
        return false;
    }
    *out = runtime;
    return true;
}

/* Leaves the current device unset, so that the notice of a missing GPU comes when the script first
 * uses a device. */
static void *open_ahead(void *argument)
{
    Runtime *runtime = argument;
    Device *device = runtime->current;
    Error ignored;
    if (!device)
        runtime_default_device(runtime, PLATFORM_ANY, &device, &ignored);
    if (device)
        device_query(device, &(Query){ .kind = QUERY_FREE_MEMORY }, &ignored);
    return NULL;
}

void runtime_warm_up(Runtime *runtime)
{
    if (runtime->is_warming_up)
        return;
    compiler_warm_up(runtime->compiler);
    /* After the first use, a finaliser could touch a device at the same time as the thread. */
    if (!runtime->is_used)
        runtime->is_warming_up = os_thread_start(&runtime->warm_up, 0, open_ahead, runtime);
}

void runtime_await_warm_up(Runtime *runtime)
{
    if (runtime->is_warming_up)
        os_thread_join(runtime->warm_up);
    runtime->is_warming_up = false;
    runtime->is_used = true;
}

static void notify(const Runtime *runtime, const Error *notice)
{
    if (runtime->options.notice)
        runtime->options.notice(runtime->options.backend.user, notice->message);
}

/* Sets *done if every stream is idle, without blocking. */
static bool poll_device(Device *device, bool *done, Error *err)
{
    *done = true;
    for (Stream *stream = device->work->streams; stream && *done; stream = stream->next)
        if (!stream_wait_idle(stream, done, err))
            return false;
    return true;
}

/* Waits for the device's work. Where the backend can stop it, the wait ends at the deadline. */
static bool finish_or_stop(Device *device, uint64_t deadline, Error *err)
{
    enum { POLL_NANOSECONDS = 1000000 };
    if (!device->backend->stop)
        return device_sync(device, err);
    bool ok, done;
    while ((ok = poll_device(device, &done, err)) && !done && os_nanoseconds() < deadline)
        os_sleep(POLL_NANOSECONDS);
    /* A worker that is blocked behind a kernel, as in unloading code, does not answer a poll. */
    bool is_late = ok ? !done : err->kind == ERROR_INTERRUPTED && os_nanoseconds() >= deadline;
    if (!is_late)
        return ok;
    device->backend->stop(device->backend_device);
    return FAIL(err, ERROR_EARLIER_WORK,
                "work on %s had not finished after %d s, and was stopped. To let it finish, "
                "call gpu.sync() first",
                device->label, CLOSING_SECONDS);
}

/* The script can no longer be told of a loss of work, so the host is. */
static void close_device(Device *device, uint64_t deadline)
{
    Error err;
    if (!device->lost && device_is_ours(device) && !finish_or_stop(device, deadline, &err) &&
        (error_lost_work(&err) || err.kind == ERROR_DEVICE_LOST)) {
        error_prepend(&err, "as the Lua state closed: ");
        notify(device->runtime, &err);
    }
    device_quiesce(device);
}

void runtime_close(Runtime *runtime)
{
    runtime_await_warm_up(runtime);
    while (runtime->observers)
        runtime->observers->close(runtime->observers);
    uint64_t deadline = os_nanoseconds() + CLOSING_SECONDS * UINT64_C(1000000000);
    runtime->closing_deadline = deadline;
    for (Device *device = NULL; (device = runtime_next_device(runtime, device));) {
        close_device(device, deadline);
        pointer_refs_collect_cycles(device); /* a captured graph may have kept a cycle until now */
        deferred_sweep(device);
    }
    compiler_destroy(runtime->compiler);
    runtime->compiler = NULL;
    exported_refs_take_over(runtime);
}

static void announce_fallback(const Runtime *runtime)
{
    if (runtime->options.backend.check)
        return;
    Error notice;
    error_set(&notice, ERROR_UNAVAILABLE, "running on the CPU device (%s)",
              runtime->platforms[PLATFORM_CUDA].reason);
    notify(runtime, &notice);
}

bool runtime_current_device(Runtime *runtime, Device **out, Error *err)
{
    if (!runtime->current) {
        const char *wanted = runtime->options.device;
        Specifier specifier = { .kind = SPECIFIER_FIRST, .platform = PLATFORM_ANY };
        bool found = (!wanted || specifier_parse(wanted, &specifier, err)) &&
                     specifier_first(runtime, &specifier, &runtime->current, err);
        specifier_free(&specifier);
        if (!found)
            return false;
        if (!wanted && runtime->current->backend->type == DEVICE_CPU)
            announce_fallback(runtime);
    }
    *out = runtime->current;
    return true;
}

bool runtime_flush(Runtime *runtime, Error *err)
{
    for (Device *device = NULL; (device = runtime_next_device(runtime, device));)
        if (!queue_flush(device, err))
            return false;
    return true;
}

bool runtime_sync(Runtime *runtime, Error *err)
{
    exported_refs_collect(runtime);
    for (Device *device = NULL; (device = runtime_next_device(runtime, device));)
        if (!device_sync(device, err))
            return false;
    return true;
}

bool runtime_finish(Runtime *runtime, Error *err)
{
    if (runtime->is_warming_up) /* and so has been given no work */
        return true;
    for (Device *device = NULL; (device = runtime_next_device(runtime, device));)
        if (!device->lost && device_is_ours(device) && !device_sync(device, err)) {
            runtime_note_reported(runtime, err);
            return false;
        }
    return true;
}
