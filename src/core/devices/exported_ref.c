#include "core/devices/exported_ref.h"

#include "core/devices/platform.h"

#include <stdatomic.h>

/* One lock for all runtimes, since returning a reference can destroy its runtime. */
static OsMutex lock = OS_MUTEX_INIT;

void exported_ref_init(ExportedRef *ref, Buffer *buffer)
{
    *ref = (ExportedRef){ .buffer = buffer_retain(buffer) };
    buffer->device->runtime->exports.count++;
}

static void release_all(Runtime *runtime, ExportedRef *ref)
{
    for (ExportedRef *next; ref; ref = next) {
        next = ref->next;
        buffer_release(ref->buffer);
        free(ref);
        runtime->exports.count--;
    }
}

/* Releasing a reference can call a host's deleter, which may return another one, so the lock is not
 * held meanwhile. is_being_released keeps other threads out; they leave their references to this
 * one. */
static void release_after_closing(Runtime *runtime)
{
    for (;;) {
        os_lock(&lock);
        ExportedRef *returned = atomic_exchange(&runtime->exports.returned, NULL);
        bool is_unreferenced = !runtime->exports.count;
        runtime->exports.is_being_released = returned != NULL;
        os_unlock(&lock);
        if (is_unreferenced)
            runtime_destroy(runtime);
        if (is_unreferenced || !returned)
            return;
        release_all(runtime, returned);
    }
}

void exported_ref_return(ExportedRef *ref)
{
    Runtime *runtime = ref->buffer->device->runtime;
    os_lock(&lock);
    ref->next = atomic_load(&runtime->exports.returned);
    atomic_store(&runtime->exports.returned, ref);
    bool must_release = runtime->exports.is_runtime_closed && !runtime->exports.is_being_released;
    if (must_release)
        runtime->exports.is_being_released = true;
    os_unlock(&lock);
    if (must_release)
        release_after_closing(runtime);
}

void exported_refs_collect(Runtime *runtime)
{
    if (!atomic_load(&runtime->exports.returned))
        return;
    os_lock(&lock);
    ExportedRef *returned = atomic_exchange(&runtime->exports.returned, NULL);
    os_unlock(&lock);
    release_all(runtime, returned);
}

void exported_refs_take_over(Runtime *runtime)
{
    os_lock(&lock);
    runtime->exports.is_runtime_closed = runtime->exports.is_being_released = true;
    os_unlock(&lock);
    release_after_closing(runtime);
}
