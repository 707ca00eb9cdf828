/* A device, and the guarded calls into its backend. The rest of the core reaches a backend only
 * through these, so that three things happen in one place:
 *
 * - A device that is lost, has a pending error, or belongs to a parent process is refused.
 * - The submit thread finishes its launches first, which keeps all work in order.
 * - A failure that loses the device, or loses work, is recorded.
 *
 * Functions that return bool fill in `err` when they return false. */
#pragma once

#include "core/gate/runtime.h"
#include "core/gate/submit_thread.h"

typedef struct {
    Dim3 max_block, max_grid;
    uint32_t max_threads, max_shared, warp_size, threads_per_multiprocessor, multiprocessors;
    uint32_t major, minor; /* the compute capability */
    uint32_t has_cooperative_launch, has_clusters;
} DeviceLimits;

struct Device {
    Runtime *runtime;
    Platform *platform;
    const Backend *backend;
    BackendDevice *backend_device;
    int index;
    char label[16]; /* "cuda:0" */
    DeviceIdentity identity;
    DeviceLimits limits;
    bool has_host_stream; /* the default stream is a host's, which may capture it */
    bool is_checking;     /* it was opened with BackendOptions.check */

    /* The state of the layers above. */
    struct Stream *default_stream;
    struct DeviceWork *work;
    struct DeviceMemory *memory;
    struct {
        Region slab, mapped;
    } range_report; /* see order/range_report.h */

    SubmitThread submit_thread;
    unsigned forks_at_open;
    unsigned reset_count; /* how often isolation has replaced the device's worker */
    const char *lost;     /* the message of the fault that ended the device, or NULL */
    /* Called for ERROR_DEVICE_LOST, ERROR_DEVICE_RESET and ERROR_EARLIER_FAULT. It adds to the
     * message, and after a reset it restores what it can. */
    void (*on_fault)(Device *device, Error *err);
    bool is_in_on_fault;
    /* A loss of work that the script has not been told of. Every use of the device fails with it
     * until then, so no caller can hide it by ignoring a failure. */
    bool has_pending_error;
    Error pending_error;
};

/* False in a forked child, which must leave its parent's device alone. */
static inline bool device_is_ours(const Device *device)
{
    return device->forks_at_open == os_fork_count();
}

/* Whether work on an explicit stream may still be running when it has been submitted. */
static inline bool device_has_asynchronous_streams(const Device *device)
{
    return device->backend->is_asynchronous || !device->is_checking;
}

/* Says why device_usable fails, and returns false. */
bool device_refuse(const Device *device, Error *err);

/* Fails if the device is lost, has a pending error, or belongs to a parent process. */
static inline bool device_usable(const Device *device, Error *err)
{
    return (!device->lost && !device->has_pending_error && device_is_ours(device)) ||
           device_refuse(device, err);
}

/* Fails with ERROR_UNAVAILABLE for a GPU that another process holds in exclusive mode, or on which
 * computing is prohibited. */
bool device_available(Device *device, Error *err);
/* Makes `err`, the failure of work that an earlier call accepted, the pending error. Returns
 * false. */
bool device_fail_earlier_work(Device *device, Error *err);

/* Every backend call comes after device_ready, and its result goes through device_checked, which
 * returns `ok`. The functions below do both, for the Backend entries of the same names. */
bool device_ready(Device *device, Error *err);
bool device_checked(Device *device, bool ok, Error *err);

/* `size` is that of all the commands, in bytes. Launches may be left with the submit thread. */
bool device_submit(Device *device, const Command *first, size_t count, size_t size, Fault *fault,
                   Error *err);
bool device_wait(Device *device, WaitKind kind, BackendHandle object, bool *done, Error *err);
bool device_alloc(Device *device, MemoryKind kind, Region *region, Error *err);
void device_release(Device *device, MemoryKind kind, const Region *region);
/* These three do nothing on a device whose backend lacks the entry. */
bool device_map(Device *device, Region *region, bool is_host_writable, Error *err);
bool device_alias(Device *device, const Region *region, Error *err);
void device_unmap(Device *device, const Region *region);
bool device_create_object(Device *device, const ObjectRecipe *recipe, BackendHandle *out,
                          Error *err);
/* The object may be NULL. */
void device_destroy_object(Device *device, ObjectKind kind, BackendHandle object);
bool device_lookup(Device *device, Symbol *symbol, Error *err);
bool device_query(Device *device, Query *query, Error *err);
bool device_attribute(Device *device, Attribute id, int *value, Error *err);
bool device_connect_peer(Device *device, Device *peer, Error *err);
bool device_watch_capture(Device *device, void (*on_end)(void *user), void *user, Error *err);
bool device_find_capture(Device *device, uint64_t *id, Error *err);

/* Finds out whether the host is capturing the default stream into a graph. */
static inline bool device_is_capturing(Device *device, bool *out, Error *err)
{
    uint64_t id = 0;
    bool ok = !device->has_host_stream || device_find_capture(device, &id, err);
    *out = id != 0;
    return ok;
}

/* Fails if it is, with "cannot <action> while the host is capturing its stream". */
static inline bool device_forbid_capture(Device *device, const char *action, Error *err)
{
    bool is_capturing;
    return device_is_capturing(device, &is_capturing, err) &&
           (!is_capturing ||
            FAIL(err, ERROR_INVALID, "cannot %s while the host is capturing its stream", action));
}
