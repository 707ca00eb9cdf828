/* The parent's side of an isolated device. It records everything that a new worker must be told. */
#pragma once

#include "backends/isolate/connection.h"
#include "base/hash.h"

/* One allocation of the core's pool. File descriptors are scarce, so whole slabs are exported to
 * the worker, and not single arrays. */
typedef struct IpcSlab {
    Region region;   /* its host pointer is the parent's, and NULL for a GPU's own memory */
    uint64_t handle; /* from IpcMemoryOps.create, for a GPU's own memory */
    struct IpcSlab *prev, *next;
} IpcSlab;

/* An array that the CPU device has mapped. */
typedef struct {
    Region region; /* its host pointer is the worker's */
    void *alias;   /* the parent's pointer, once kernels may use it; else NULL */
    UT_hash_handle hh;
} MappedArray;

/* This is what the core holds as the BackendDevice. */
typedef struct {
    const Backend *inner;        /* the real backend */
    BackendDevice *inner_device; /* answers queries that need no context, and owns a GPU's memory */
    int index;
    BackendOptions options;

    Connection connection;
    unsigned generation;    /* counts the workers that have been started */
    bool has_pending_error; /* seen in a call that cannot report it; the next call that can will */
    Error pending_error;

    int host_memory;           /* the descriptor of the file that holds every slab of host memory */
    uint64_t host_memory_room; /* bytes that may still be allocated in it */
    IpcSlab *slabs;            /* in order of address */
    MappedArray *mappings;     /* keyed by address */
} IsolatedDevice;

/* request.c. Those that return a result first report a pending error, and start a worker if there
 * is none. */

/* Like connection_reserve. */
void *request_reserve(IsolatedDevice *self, RequestKind kind, size_t size, Error *err);
/* Sends a request, waits for it, and copies the worker's answer over the payload. */
bool request_call(IsolatedDevice *self, RequestKind kind, void *payload, size_t size, Error *err);
/* Sends a request to release something, unless there is no worker. A failure becomes pending. */
void request_post(IsolatedDevice *self, RequestKind kind, const void *payload, size_t size);
bool request_attach(IsolatedDevice *self, const IpcSlab *slab, Error *err);
bool request_alias(IsolatedDevice *self, const MappedArray *mapping, void *alias, Error *err);

/* memory.c and objects.c have the Backend entries of these names. */
bool isolate_alloc(BackendDevice *device, MemoryKind kind, Region *region, Error *err);
void isolate_release(BackendDevice *device, MemoryKind kind, const Region *region);
bool isolate_map(BackendDevice *device, Region *region, bool is_host_writable, Error *err);
bool isolate_alias(BackendDevice *device, const Region *region, Error *err);
void isolate_unmap(BackendDevice *device, const Region *region);
bool isolate_create(BackendDevice *device, const ObjectRecipe *recipe, BackendHandle *out,
                    Error *err);
void isolate_destroy(BackendDevice *device, ObjectKind kind, BackendHandle object);
bool isolate_lookup(BackendDevice *device, Symbol *symbol, Error *err);

/* Replaces the core's handle for an object with the worker's; NULL stays NULL. If the worker is
 * new, this first creates the object there, which takes requests of its own. */
bool isolate_translate(IsolatedDevice *self, BackendHandle *object, Error *err);
