#include "core/devices/platform.h"

#include "backends/isolate/isolate.h"
#include "core/devices/open.h"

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
                                             "so a kernel's fault will end the GPU's use");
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

bool runtime_platform(Runtime *runtime, PlatformId id, Platform **out, Error *err)
{
    if (id == PLATFORM_ANY)
        return runtime_default_platform(runtime, out, err);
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

bool runtime_default_platform(Runtime *runtime, Platform **out, Error *err)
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
