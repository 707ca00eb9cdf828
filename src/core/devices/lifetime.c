#include "core/devices/lifetime.h"

#include "core/devices/exported_ref.h"
#include "core/devices/platform.h"
#include "core/devices/specifier.h"
#include "core/memory/pointer_refs.h"
#include "core/order/observer.h"
#include "core/order/work.h"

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

void runtime_close(Runtime *runtime)
{
    runtime_await_warm_up(runtime);
    while (runtime->observers)
        runtime->observers->close(runtime->observers);
    for (Device *device = NULL; (device = runtime_next_device(runtime, device));) {
        device_quiesce(device);
        pointer_refs_collect_cycles(device); /* a captured graph may have kept a cycle until now */
        deferred_sweep(device);
    }
    compiler_destroy(runtime->compiler);
    runtime->compiler = NULL;
    exported_refs_take_over(runtime);
}

static void announce_fallback(const Runtime *runtime)
{
    const RuntimeOptions *options = &runtime->options;
    if (!options->notice || options->backend.check)
        return;
    Error notice;
    error_set(&notice, ERROR_UNAVAILABLE, "running on the CPU device (%s)",
              runtime->platforms[PLATFORM_CUDA].reason);
    options->notice(options->backend.user, notice.message);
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
        if (!device->lost && device_is_ours(device) && !device_sync(device, err))
            return false;
    return true;
}
