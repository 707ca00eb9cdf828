/* The protocol between the parent and its worker. The parent writes requests into a ring buffer
 * that both have mapped. The worker executes them in order, and writes each answer over its
 * request. A side with nothing to do spins for a while, and then sleeps on the channel between
 * them. The channel also carries file descriptors, and closes when the other process dies. */
#pragma once

#include "backends/backend.h"
#include "backends/isolate/watchdog.h"
#include "base/util.h"
#include "os/thread.h"

#include <stdalign.h>
#include <stdatomic.h>

#define RING_SIZE (2 * MIB)
#define LARGEST_PAYLOAD (RING_SIZE / 8)
#define YIELD_AFTER_NANOSECONDS 10000
#define SLEEP_AFTER_NANOSECONDS 200000

/* Where the worker maps host memory. All of it lies in one file, and an address is this base plus
 * the offset in that file. */
#define IPC_HOST_BASE (IPC_DEVICE_BASE + 2 * IPC_SPACE_SIZE)

/* Each comment names the request's payload. */
typedef enum {
    REQUEST_SKIP,    /* unused bytes, such as those up to the ring's end */
    REQUEST_OPEN,    /* OpenRequest */
    REQUEST_ATTACH,  /* Region; a GPU's own memory comes with a descriptor */
    REQUEST_DETACH,  /* Region */
    REQUEST_MAP,     /* MapRequest */
    REQUEST_REMAP,   /* Region */
    REQUEST_ALIAS,   /* Region; its host pointer is the parent's */
    REQUEST_UNMAP,   /* Region */
    REQUEST_BLOB,    /* bytes to append to the blob, which a create or lookup consumes */
    REQUEST_CREATE,  /* ObjectRequest; the blob is the cubin, then the PTX; an import comes with a
                        descriptor */
    REQUEST_DESTROY, /* ObjectRequest */
    REQUEST_LOOKUP,  /* Symbol; the blob is the offsets and then the name */
    REQUEST_QUERY,   /* Query */
    REQUEST_SUBMIT,  /* SubmitRequest and its commands; then an upload's or a download's bytes */
    REQUEST_WAIT,    /* WaitRequest */
} RequestKind;

typedef struct {
    RequestKind kind;
    uint32_t size; /* of the payload, which follows */
} Request;

typedef struct {
    int index;
    DeviceType type;
    bool check, trap_nan;
    int threads;
    double time_limit;
} OpenRequest;

typedef struct {
    Region region;
    bool is_host_writable;
} MapRequest;

typedef struct {
    ObjectRecipe recipe;
    BackendHandle object;
} ObjectRequest;

typedef struct {
    size_t count;
    Fault fault;
} SubmitRequest;

typedef struct {
    WaitKind kind;
    BackendHandle object;
    bool blocks, done;
} WaitRequest;

typedef struct {
    /* These count all bytes since the start. Each side writes one, so they are on separate cache
     * lines. */
    alignas(64) atomic_uint_fast64_t posted;
    alignas(64) atomic_uint_fast64_t served;
    alignas(64) atomic_bool parent_sleeps, worker_sleeps;
    volatile sig_atomic_t interrupt;

    /* While has_failed is set, the worker executes only the requests that release something. The
     * parent clears it when it has read the failure. */
    atomic_bool has_failed;
    uint64_t failed_request; /* the position of its end */
    Error failure;
    Verdict verdict;

    alignas(64) unsigned char ring[RING_SIZE];
} Mailbox;

/* Call this while spinning; it returns false once it is time to sleep. It yields after a while,
 * because the other process may be waiting for this very core. */
static inline bool spin_once(uint64_t waited)
{
    if (waited > YIELD_AFTER_NANOSECONDS && waited < SLEEP_AFTER_NANOSECONDS)
        os_yield();
    return waited < SLEEP_AFTER_NANOSECONDS;
}

static inline size_t request_span(size_t payload_size)
{
    return sizeof(Request) + round_up(payload_size, sizeof(Request));
}
