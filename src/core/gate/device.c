#include "core/gate/device.h"

bool device_refuse(const Device *device, Error *err)
{
    if (device->lost)
        return FAIL(err, ERROR_DEVICE_LOST, "%s", device->lost);
    if (device->has_pending_error) {
        device->runtime->last_failed_device = (Device *)device;
        *err = device->pending_error;
        return false;
    }
    return FAIL(err, ERROR_UNAVAILABLE,
                "%s cannot be used in a process that was forked after it was opened",
                device->label);
}

bool device_available(Device *device, Error *err)
{
    enum { COMPUTE_MODE_DEFAULT = 0 };
    int mode;
    if (!device_attribute(device, ATTRIBUTE_COMPUTE_MODE, &mode, err))
        return false;
    /* Only making a context tells whether another process has one, and this query makes it. */
    return mode == COMPUTE_MODE_DEFAULT ||
           device_query(device, &(Query){ .kind = QUERY_FREE_MEMORY }, err);
}

bool device_fail_earlier_work(Device *device, Error *err)
{
    error_belongs_to_earlier_work(err);
    if (error_lost_work(err)) {
        device->has_pending_error = true;
        device->pending_error = *err;
        device->runtime->last_failed_device = device;
    }
    return false;
}

bool device_checked(Device *device, bool ok, Error *err)
{
    if (ok || device->is_in_on_fault)
        return ok;
    bool is_newly_lost = err->kind == ERROR_DEVICE_LOST && !device->lost;
    if (is_newly_lost || err->kind == ERROR_DEVICE_RESET || err->kind == ERROR_EARLIER_FAULT) {
        device->reset_count += err->kind == ERROR_DEVICE_RESET;
        device->is_in_on_fault = true;
        device->on_fault(device, err);
        device->is_in_on_fault = false;
    }
    if (is_newly_lost) {
        const char *message = runtime_intern(device->runtime, err->message);
        device->lost = message ? message : "the device was lost to a kernel's fault";
    }
    return error_lost_work(err) ? device_fail_earlier_work(device, err) : false;
}

bool device_ready(Device *device, Error *err)
{
    return device_usable(device, err) &&
           (!device->submit_thread.ring ||
            device_checked(device, submit_thread_drain(&device->submit_thread, err), err));
}

/* As device_ready, before a backend call that releases something and cannot fail. */
static bool ready_to_release(Device *device)
{
    return device_is_ours(device) && submit_thread_drain(&device->submit_thread, NULL);
}

#define GUARDED(device, err, entry, ...)                                                          \
    (device_ready(device, err) &&                                                                 \
     device_checked(device, (device)->backend->entry((device)->backend_device, __VA_ARGS__, err), \
                    err))

/* Several commands are a batch of launches and one final command, so only the last needs checking.
 */
static bool are_launches(const Command *command, size_t count)
{
    while (--count)
        command = command_next(command);
    return command->kind == COMMAND_LAUNCH;
}

bool device_submit(Device *device, const Command *first, size_t count, size_t size, Fault *fault,
                   Error *err)
{
    if (!device_usable(device, err))
        return false;
    if (are_launches(first, count) &&
        submit_thread_offer(&device->submit_thread, first, count, size))
        return true;
    return GUARDED(device, err, submit, first, count, fault);
}

bool device_wait(Device *device, WaitKind kind, BackendHandle object, bool *done, Error *err)
{
    if (kind != WAIT_EVENT && !done)
        submit_thread_end_burst(&device->submit_thread);
    return GUARDED(device, err, wait, kind, object, done);
}

bool device_alloc(Device *device, MemoryKind kind, Region *region, Error *err)
{
    return GUARDED(device, err, alloc, kind, region);
}

void device_release(Device *device, MemoryKind kind, const Region *region)
{
    if (ready_to_release(device))
        device->backend->release(device->backend_device, kind, region);
}

bool device_map(Device *device, Region *region, bool is_host_writable, Error *err)
{
    return !device->backend->map || GUARDED(device, err, map, region, is_host_writable);
}

bool device_alias(Device *device, const Region *region, Error *err)
{
    return !device->backend->alias || !region->host || GUARDED(device, err, alias, region);
}

void device_unmap(Device *device, const Region *region)
{
    if (device->backend->unmap && ready_to_release(device))
        device->backend->unmap(device->backend_device, region);
}

bool device_create_object(Device *device, const ObjectRecipe *recipe, BackendHandle *out,
                          Error *err)
{
    return GUARDED(device, err, create, recipe, out);
}

void device_destroy_object(Device *device, ObjectKind kind, BackendHandle object)
{
    if (object && ready_to_release(device))
        device->backend->destroy(device->backend_device, kind, object);
}

bool device_lookup(Device *device, Symbol *symbol, Error *err)
{
    const Backend *backend = device->backend;
    if (symbol->offsets && device->runtime->options.backend.time_limit > 0 &&
        backend->runs_machine_code && !backend->is_isolated)
        return FAIL(err, ERROR_UNAVAILABLE,
                    "%s cannot run kernels under a time_limit, because it is not isolated",
                    device->label);
    return GUARDED(device, err, lookup, symbol);
}

bool device_query(Device *device, Query *query, Error *err)
{
    return GUARDED(device, err, query, query);
}

bool device_attribute(Device *device, Attribute id, int *value, Error *err)
{
    Query query = { .kind = QUERY_ATTRIBUTE, .attribute.id = id };
    if (!device_query(device, &query, err))
        return false;
    *value = query.attribute.value;
    return true;
}

bool device_connect_peer(Device *device, Device *peer, Error *err)
{
    return GUARDED(device, err, connect_peer, peer->backend_device);
}

/* It skips device_ready, because on_end must be called even after a failure. */
bool device_watch_capture(Device *device, void (*on_end)(void *user), void *user, Error *err)
{
    bool ok = device->backend->watch_capture(device->backend_device, on_end, user, err);
    return device_checked(device, ok, err);
}

bool device_find_capture(Device *device, uint64_t *id, Error *err)
{
    return GUARDED(device, err, find_capture, id);
}
