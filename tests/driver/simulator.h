/* A simulated CUDA driver, for the tests. README.md says what it does and how to use it.
 *
 * One lock guards all of its state. Every entry point takes that lock with ENTER, and only a wait
 * for the device (schedule.c) lets go of it before the call returns. */
#pragma once

#include "base/hash.h"
#include "base/util.h"
#include "interpreter/interpreter.h"

#include <cuda.h>
#include <pthread.h>

enum {
    DEVICE_COUNT = 2,
    MULTIPROCESSORS = 4,
    THREADS_PER_MULTIPROCESSOR = 2048,
    BLOCKS_PER_MULTIPROCESSOR = 32,
    MAX_BLOCK_DEPTH = 64,
    MAX_SHARED = 163 << 10,
};

/* entry.c: the settings, the start and end of every call, and handles. */

typedef struct {
    uint64_t seed;
    int version;    /* 12040 for CUDA 12.4 */
    int capability; /* 80 for 8.0 */
    int device_count, busy_device;
    bool has_peer_access, launches_block, traces;
    size_t memory_size;
    const char *failing_name; /* NULL to count calls of every name */
    uint64_t failing_number;  /* from 1; 0 if no call is to fail */
    CUresult failure;
} Settings;

extern Settings settings;
extern pthread_mutex_t driver_lock;

/* What a call requires. Each includes those before it. */
typedef enum { NEEDS_NOTHING, NEEDS_INIT, NEEDS_NO_FAULT, NEEDS_CONTEXT } Needs;

CUresult call_begin(const char *name, Needs needs);
void call_end(const CUresult *refusal);
const char *call_name(void); /* the entry point that this thread is in */

/* The first statement of every entry point. It returns from that function if the call is refused,
 * or is the one that the test wants to fail. Otherwise it holds the lock until the function
 * returns. */
#define ENTER(needs)                                                                   \
    __attribute__((cleanup(call_end))) CUresult refusal = call_begin(__func__, needs); \
    if (refusal)                                                                       \
    return refusal

#define OBJECT_KINDS(X)                   \
    X(CONTEXT, "context")                 \
    X(STREAM, "stream")                   \
    X(EVENT, "event")                     \
    X(MODULE, "module")                   \
    X(FUNCTION, "function")               \
    X(GRAPH, "graph")                     \
    X(EXECUTABLE, "executable")           \
    X(USER_OBJECT, "user_object")         \
    X(MEMORY, "memory")                   \
    X(PHYSICAL, "physical")               \
    X(ARRAY, "array")                     \
    X(TEXTURE, "texture")                 \
    X(EXTERNAL_MEMORY, "external_memory") \
    X(SEMAPHORE, "semaphore")

#define AS_OBJECT_KIND(id, name) KIND_##id,
typedef enum { OBJECT_KINDS(AS_OBJECT_KIND) KIND_COUNT } Kind;

typedef struct Context Context;

/* The first member of everything that has a handle. A handle is a number that is never used again
 * and differs between processes, so a destroyed or foreign one is always recognised. */
typedef struct Object {
    void *handle;
    Kind kind;
    Context *context;               /* if not NULL, destroying the context destroys the object */
    void (*clean_up)(void *object); /* may be NULL */
    UT_hash_handle hh;
} Object;

void *object_create(Kind kind, size_t size, Context *context, void (*clean_up)(void *object));
void object_destroy(void *object);
/* Both return NULL unless the handle is live and of that kind. object_use then reports misuse. */
void *object_find(Kind kind, const void *handle);
void *object_use(Kind kind, const void *handle);
CUresult object_destroy_handle(Kind kind, const void *handle);
/* Returns the object of that kind after `previous`, or the first one if `previous` is NULL. */
void *object_next(Kind kind, const void *previous);

/* Ends the process unless `ok`. The simulator uses it when it runs out of memory itself. */
void require(bool ok);
void *duplicate(const void *bytes, size_t size);
#define APPEND(list, ...) require(LIST_PUSH(list, __VA_ARGS__))

/* report.c: what tests can observe. */

#define COUNTERS(X)                                   \
    X(CALLS, "calls")                                 \
    X(MATCHING_CALLS, "matching_calls")               \
    X(LAUNCHES, "launches")                           \
    X(ABANDONED, "abandoned")                         \
    X(GRAPH_LAUNCHES, "graph_launches")               \
    X(GRAPH_UPDATES, "graph_updates")                 \
    X(OTHER_THREAD_LAUNCHES, "other_thread_launches") \
    X(DIRECT_PEER_COPIES, "direct_peer_copies")       \
    X(STAGED_PEER_COPIES, "staged_peer_copies")

#define AS_COUNTER(id, name) COUNT_##id,
/* COUNT_LIVE plus a Kind counts the objects of that kind. */
typedef enum { COUNTERS(AS_COUNTER) COUNT_LIVE } Counter;

void report_open(void);
uint64_t report_count(Counter counter, int change); /* gives the new count */
void report_injected_failure(void);
/* Records a call that cuda.h forbids, and returns `result`. */
CUresult misuse(CUresult result, const char *format, ...) PRINTF_LIKE(2);

/* schedule.c: the device, which runs queued work on a thread of its own. */

typedef uint64_t JobId; /* jobs are numbered from 1 as they are queued; 0 is always finished */
typedef LIST(uint64_t) Numbers;

/* One operation of a stream, or one node of a graph. */
typedef struct Work {
    CUresult (*run)(struct Work *work); /* returns a fault; NULL if it only orders other work */
    bool (*is_ready)(const struct Work *work); /* if set, the work starts only once this is true */
    Context *context;
    void *handle;
    void *bytes; /* owned: a kernel's arguments, or a copy of pageable memory */
    size_t size; /* of those bytes, or of a copy or fill */
    union {
        MachineLaunch launch;
        struct {
            CUdeviceptr to, from;
            bool to_pageable, from_pageable;
        } copy;
        struct {
            CUdeviceptr to;
            uint32_t pattern, width;
        } fill;
        uint64_t record_number, semaphore_value;
    };
} Work;

extern CUresult device_fault; /* once a kernel has faulted, the result of nearly every call */

uint64_t random_below(uint64_t limit);
bool schedule_is_device_thread(void);
/* Queues the work to run after the jobs in `after`, and returns its id. Takes ownership of the
 * work's bytes and of `after`. */
JobId schedule_add(Work work, Numbers after);
bool schedule_is_finished(JobId job_id);
/* Returns CUDA_ERROR_NOT_READY if the job is unfinished. The seed decides whether polling starts
 * it. */
CUresult schedule_poll(JobId job_id);
CUresult schedule_wait(JobId job_id);
CUresult schedule_wait_for_context(const Context *context);
/* Call this after queueing a job. It waits if the queue is full, and sometimes starts the job. */
void schedule_pace(JobId job_id);
/* Waits until no work is running. The caller may then use the interpreter until it unlocks. */
void schedule_pause(void);

/* context.c */

struct Context {
    Object object;
    CUdevice device;
    unsigned retains; /* of a primary context */
    struct Stream *legacy_stream;
    pthread_t first_thread; /* the one that created it */
    Numbers peers;          /* the handles of contexts whose memory it can reach */
    size_t printf_limit;
};

Context *current_context(void);
bool context_reaches(const Context *context, const Context *owner);
bool device_exists(CUdevice device); /* device.c; reports misuse if not */

/* stream.c, event.c and capture.c */

typedef struct Capture Capture;

typedef struct Stream {
    Object object;
    bool is_blocking; /* it is ordered with the legacy stream */
    JobId last;
    Capture *capture; /* NULL unless it is being captured */
    Numbers tips;     /* the captured nodes that its next one will depend on */
} Stream;

typedef struct {
    Object object;
    bool is_timed;
    JobId job_id;
    uint64_t record_count, nanoseconds;
    uint64_t capture_id; /* of the capture in which it was last recorded, or 0 */
    Numbers tips;
} Event;

Stream *stream_create(Context *context, bool is_blocking);
/* Looks up a stream. A NULL handle means the current context's legacy stream. */
CUresult stream_find(CUstream handle, Stream **out);
/* Like stream_find, but also refuses the legacy stream while a capture makes it unusable. */
CUresult stream_use(CUstream handle, Stream **out);
/* Queues the work behind the stream's earlier work and the job `after`. Never waits. */
JobId stream_queue(Stream *stream, Work work, JobId after);
/* Queues or captures the work. Takes ownership of its bytes, even on failure. */
CUresult stream_submit(Stream *stream, Work work);

CUresult capture_add(Stream *stream, Work work);
CUresult capture_record(Stream *stream, Event *event);
CUresult capture_wait(Stream *stream, const Event *event);
void capture_abandon(Stream *stream);
/* Each of these refuses what a capture in progress forbids, and invalidates that capture. */
CUresult capture_forbid_on(const Stream *stream);
CUresult capture_forbid_event(const Event *event);
CUresult capture_forbid_legacy_stream(const Context *context);
CUresult capture_forbid_in_context(const Context *context);
CUresult capture_forbid_unsafe_call(void);

/* graph.c */

typedef struct {
    Work work;
    Numbers after; /* indices of earlier nodes */
} Node;

typedef struct {
    Object object;
    LIST(Node) nodes;
    Numbers user_objects; /* a handle for each reference that it holds */
    void *source;         /* of an executable graph: the graph that it was made from */
    JobId last_launch;
} Graph;

Graph *graph_create(void);
/* Adds a node and returns its index. Takes ownership of the work's bytes. */
size_t graph_add(Graph *graph, Work work, const Numbers *after);
void numbers_add_all(Numbers *to, const Numbers *from);

/* memory.c */

typedef enum {
    MEMORY_DEVICE,
    MEMORY_PAGE_LOCKED,
    MEMORY_REGISTERED,
    MEMORY_MANAGED,
    MEMORY_MAPPED,   /* by cuMemMap */
    MEMORY_VARIABLE, /* of a module */
} MemoryType;

typedef struct {
    Object object;
    MemoryType type;
    CUdeviceptr address;
    char *host; /* the bytes; equal to the address only if the host may touch them */
    size_t size;
    CUdevice device;
    unsigned mapped_for;      /* of MEMORY_MAPPED: a bit for each device that was given access */
    void *module;             /* of MEMORY_VARIABLE */
    uint64_t machine_address; /* its address in the interpreter, or 0 if it is not mapped there */
} Memory;

Memory *memory_add(MemoryType type, CUdeviceptr address, void *host, size_t size);
/* Gives pages of the host a new address on the current GPU, and takes ownership of them. */
Memory *memory_add_to_device(void *host, size_t size);
CUresult memory_allocate(MemoryType type, size_t size, CUdeviceptr *out);
CUresult memory_release(MemoryType type, CUdeviceptr address);
/* Returns the allocation that contains the whole range, or NULL. */
Memory *memory_find(CUdeviceptr address, size_t size);
bool memory_is_on_host(const Memory *memory);
bool memory_is_reachable(const Memory *memory, const Context *context);
size_t memory_free_on(CUdevice device);
void memory_poison(void *host, size_t size);
/* Gives the interpreter exactly the memory that this context's kernels can reach. */
void memory_show_to_kernels(const Context *context);
size_t physical_bytes_on(CUdevice device); /* virtual.c */
/* copy.c. Either address may be that of any memory, pageable memory included. */
CUresult copy_submit(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream handle);

/* module.c and launch.c */

typedef struct {
    Object object;
    void *module;
    MachineKernel *kernel;
    MachineKernelInfo info;
    uint32_t max_dynamic_shared;
} Function;

extern Machine *machine; /* one interpreter runs the kernels of every context */

void launch_start_machine(void);
CUresult launch_describe(const CUDA_KERNEL_NODE_PARAMS *params, bool cooperative, Work *out);
CUresult launch_set_attribute(Work *work, CUlaunchAttributeID id,
                              const CUlaunchAttributeValue *value);
void launch_count(Counter counter, const Context *context);
void launch_flush_printf(void);
