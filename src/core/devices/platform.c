#include "core/devices/platform.h"

#include "backends/isolate/isolate.h"
#include "core/memory/device_memory.h"
#include "core/memory/pointer_refs.h"
#include "core/memory/recovery.h"
#include "core/order/fault.h"
#include "core/order/range_report.h"
#include "core/order/work.h"

#include <stdio.h>

/* One allocation for a device and the state of its layers. */
typedef struct {
    Device device;
    DeviceWork work;
    DeviceMemory memory;
} WholeDevice;

static bool read_limits(Device *device, Error *err)
{
    DeviceLimits *limits = &device->limits;
    const struct {
        Attribute id;
        uint32_t *value;
    } wanted[] = {
        { ATTRIBUTE_MAX_BLOCK_DIM_X, &limits->max_block.x },
        { ATTRIBUTE_MAX_BLOCK_DIM_Y, &limits->max_block.y },
        { ATTRIBUTE_MAX_BLOCK_DIM_Z, &limits->max_block.z },
        { ATTRIBUTE_MAX_GRID_DIM_X, &limits->max_grid.x },
        { ATTRIBUTE_MAX_GRID_DIM_Y, &limits->max_grid.y },
        { ATTRIBUTE_MAX_GRID_DIM_Z, &limits->max_grid.z },
        { ATTRIBUTE_MAX_THREADS_PER_BLOCK, &limits->max_threads },
        { ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &limits->max_shared },
        { ATTRIBUTE_WARP_SIZE, &limits->warp_size },
        { ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, &limits->threads_per_multiprocessor },
        { ATTRIBUTE_MULTIPROCESSOR_COUNT, &limits->multiprocessors },
        { ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &limits->major },
        { ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &limits->minor },
        { ATTRIBUTE_COOPERATIVE_LAUNCH, &limits->has_cooperative_launch },
        { ATTRIBUTE_CLUSTER_LAUNCH, &limits->has_clusters },
    };
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (!device_attribute(device, wanted[i].id, (int *)wanted[i].value, err))
            return false;
    return true;
}

static void on_fault(Device *device, Error *err)
{
    if (err->kind == ERROR_DEVICE_LOST) {
        fault_explain_loss(device, err);
        return;
    }
    if (err->kind == ERROR_EARLIER_FAULT) {
        fault_explain_earlier(device, err);
        streams_note_fault(device, ERROR_EARLIER_FAULT);
        return;
    }
    fault_explain_reset(device, err);
    streams_note_fault(device, ERROR_DEVICE_RESET);
    queue_discard(device); /* its launches may hold the old worker's addresses */
    recovery_run(device, err);
}

/* No buffer or code of the device may have a reference left. */
static void device_destroy(Device *device)
{
    pointer_refs_collect_cycles(device); /* an exported reference may have kept one until now */
    if (device->work->deferred.count)
        device_quiesce(device);
    for (MemoryKind kind = 0; kind < MEMORY_KIND_COUNT; kind++)
        pool_trim(device_pool(device, kind));
    range_report_destroy(device);
    streams_destroy(device);
    element_cache_destroy(&device->memory->element_cache);
    os_thread_pool_destroy(device->memory->copy_helpers);
    LIST_FREE(device->work->commands);
    submit_thread_destroy(&device->submit_thread, device_is_ours(device));
    if (device->backend_device && device_is_ours(device))
        device->backend->close(device->backend_device);
    free(device);
}

/* Cheap: a GPU's context is made when something first needs it. */
static bool device_create(Runtime *runtime, Platform *platform, int index,
                          const BackendOptions *options, Device **out, Error *err)
{
    WholeDevice *whole = calloc(1, sizeof *whole);
    if (!whole)
        return FAIL_NO_MEMORY(err);
    Device *device = &whole->device;
    const Backend *backend = platform->backend;
    *device = (Device){ .runtime = runtime,
                        .platform = platform,
                        .backend = backend,
                        .index = index,
                        .has_host_stream = options->stream && backend->watch_capture,
                        .is_checking = options->check,
                        .work = &whole->work,
                        .memory = &whole->memory,
                        .forks_at_open = os_fork_count(),
                        .on_fault = on_fault };
    snprintf(device->label, sizeof device->label, "%s:%d", backend->name, index);
    for (MemoryKind kind = 0; kind < MEMORY_KIND_COUNT; kind++)
        *device_pool(device, kind) = (Pool){ .device = device, .kind = kind };

    Query query = { .kind = QUERY_IDENTITY };
    if (!backend->open(index, options, &device->backend_device, err) ||
        !device_query(device, &query, err) || !read_limits(device, err) ||
        !stream_create_default(device, err)) {
        device_destroy(device);
        return false;
    }
    device->identity = query.identity;
    /* A synchronous device must raise a fault at its launch. A host that has given its context or
     * its stream counts on a launch being with the driver when its call returns. */
    device->submit_thread = (SubmitThread){ .backend = backend,
                                            .backend_device = device->backend_device,
                                            .is_disabled = !backend->is_asynchronous ||
                                                           options->context || options->stream };
    *out = device;
    return true;
}

static bool open_devices(Runtime *runtime, Platform *platform, Error *err)
{
    PlatformSummary summary = { 0 };
    if (!platform->backend->enumerate(&runtime->options.backend, &summary, err))
        return false;
    const Backend *real = platform->backend;
    const RuntimeOptions *wanted = &runtime->options;
    if (wanted->backend.worker && summary.can_isolate)
        platform->backend =
            platform->backend == &cuda_backend ? &isolated_cuda_backend : &isolated_cpu_backend;
    else if (wanted->backend.worker && wanted->notice)
        wanted->notice(wanted->backend.user, "this driver cannot share memory between processes, "
                                             "so a kernel's fault will make the GPU unusable");
    platform->devices =
        arena_alloc(&runtime->arena, (size_t)summary.device_count, sizeof(Device *));
    if (!platform->devices)
        return FAIL_NO_MEMORY(err);
    for (int i = 0; i < summary.device_count; i++) {
        BackendOptions options = runtime->options.backend;
        options.context = summary.host_context;
        /* With no host device, a stream is one of CUDA's built-in ones, which every GPU has. */
        if (summary.host_device >= 0 && i != summary.host_device)
            options.context = options.stream = NULL;
        if (!device_create(runtime, platform, i, &options, &platform->devices[i], err)) {
            while (i--)
                device_destroy(platform->devices[i]);
            platform->backend = real;
            return false;
        }
    }
    platform->summary = summary;
    return true;
}

static bool default_platform(Runtime *runtime, Platform **out, Error *err)
{
    if (!runtime_platform(runtime, PLATFORM_CUDA, out, err))
        return false;
    if ((*out)->summary.device_count)
        return true;
    const BackendOptions *host = &runtime->options.backend;
    if (host->context || host->stream)
        return FAIL(err, ERROR_UNAVAILABLE, "the host's %s cannot be used: %s",
                    host->context ? "context" : "stream", (*out)->reason);
    return runtime_platform(runtime, PLATFORM_CPU, out, err);
}

bool runtime_platform(Runtime *runtime, PlatformId id, Platform **out, Error *err)
{
    if (id == PLATFORM_ANY)
        return default_platform(runtime, out, err);
    Platform *platform = *out = &runtime->platforms[id];
    if (platform->probed)
        return true;
    if (id == PLATFORM_CUDA && runtime->options.backend.check) {
        platform->reason = "--check runs everything on the CPU device";
    } else if (!open_devices(runtime, platform, err)) {
        if (err->kind == ERROR_HOST_MEMORY ||
            !(platform->reason = runtime_intern(runtime, err->message)))
            return FAIL_NO_MEMORY(err);
    }
    platform->probed = true;
    return true;
}

/* The reason is left in `err` when the result is NULL. */
static Device *first_available(const Platform *platform, Error *err)
{
    if (platform->summary.device_count && platform->summary.host_device >= 0)
        return platform->devices[platform->summary.host_device];
    for (int i = 0; i < platform->summary.device_count; i++)
        if (device_available(platform->devices[i], err))
            return platform->devices[i];
    return NULL;
}

bool runtime_default_device(Runtime *runtime, PlatformId within, Device **out, Error *err)
{
    Platform *platform;
    if (!runtime_platform(runtime, within, &platform, err))
        return false;
    *out = first_available(platform, err);
    if (*out || !platform->summary.device_count)
        return true;
    if (err->kind != ERROR_UNAVAILABLE || within != PLATFORM_ANY)
        return false;
    if (!(platform->reason = runtime_intern(runtime, err->message)))
        return FAIL_NO_MEMORY(err);
    return runtime_default_device(runtime, PLATFORM_CPU, out, err);
}

void runtime_destroy(Runtime *runtime)
{
    for (int id = 0; id < PLATFORM_COUNT; id++) {
        Platform *platform = &runtime->platforms[id];
        for (int i = 0; i < platform->summary.device_count; i++)
            device_destroy(platform->devices[i]);
    }
    runtime_free_names(runtime);
    arena_free(&runtime->arena);
    free(runtime);
}
