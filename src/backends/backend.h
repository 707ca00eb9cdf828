/* The interface between the core and one kind of device. To write a backend, fill in the Backend at
 * the end of this file; cpu/cpu.c is the simplest example. These rules hold for every entry:
 *
 * - A backend is thin. The core has checked the arguments, and does the pooling, staging, batching
 *   and ordering between streams.
 * - Calls for one device come one at a time, but not always from the same thread.
 * - An entry that returns bool fills in `err` when it returns false, and has then acquired nothing.
 *   The kind of error tells the core what to do: see base/error.h.
 * - Pointers in arguments are borrowed for the length of the call, unless a comment says otherwise.
 * - The core frees no memory or object until the work that uses it has finished.
 *
 * Commands and queries are flat structs, so that isolation can send them to another process. */
#pragma once

#include "backends/libraries.h"
#include "base/dim3.h"
#include "base/error.h"
#include "device_attributes.h"
#include "types/texture_format.h"

#include <signal.h>
#include <stddef.h>

#define MAX_ARGUMENT_BYTES 32764

/* Every backend describes its devices by CUDA's device attributes, under CUDA's numbers. */
typedef enum {
#define AS_ENUM(id, key, number) ATTRIBUTE_##id = (number),
    DEVICE_ATTRIBUTES(AS_ENUM)
#undef AS_ENUM
} Attribute;

typedef struct BackendDevice BackendDevice; /* an open device; each backend defines the struct */
typedef void *BackendHandle; /* names a stream, an event, code, a kernel or a texture */

typedef struct {
    void *context, *stream; /* the CUDA context and stream of an embedding host, or NULL */
    /* True if gpulua is not embedded, and the process ends when its devices close. The device's
     * context may then stay current between calls, and need not be destroyed. */
    bool owns_process;
    const char *worker; /* the program to run as a worker process; setting it turns isolation on */
    bool check;         /* look for races and other mistakes in kernels (the CPU device only) */
    bool trap_nan;      /* with `check`: also stop where finite numbers give a NaN or an infinity */
    int threads;        /* the most that the CPU device may use; 0 for one on each core */
    double time_limit;  /* a kernel that runs for more seconds than this fails; 0 for no limit */
    const volatile sig_atomic_t *interrupt; /* becomes non-zero at Ctrl-C; may be NULL */
    /* Points to 0 until the runtime closes, and then to a time of os_nanoseconds. A call that is
     * still waiting for a worker then ends it, and fails with ERROR_INTERRUPTED. */
    const uint64_t *closing_deadline;
    /* Receives what interpreted kernels print. If it is NULL, that goes to stdout. */
    void (*print)(void *user, const char *text, size_t size);
    void *user;
} BackendOptions;

typedef struct {
    int device_count;
    int host_device;         /* the device that the host's context or stream belongs to, or -1 */
    void *host_context;      /* the host's context, or that of its stream */
    bool can_isolate;        /* read only if BackendOptions.worker is set */
    int driver_cuda_version; /* the newest CUDA that the driver supports: 12040 for 12.4; else 0 */
    char version[48];
} PlatformSummary;

typedef struct {
    uint64_t address; /* where kernels and commands find the memory */
    void *host;       /* where the host finds it, or NULL if the host cannot reach it */
    size_t size;
} Region;

/* Pinned memory is the host's, and kernels can reach it too. */
typedef enum { MEMORY_DEVICE, MEMORY_PINNED, MEMORY_KIND_COUNT } MemoryKind;

typedef enum {
    OBJECT_STREAM,
    OBJECT_EVENT,
    OBJECT_CODE,
    OBJECT_TEXTURE,
    OBJECT_IMPORTED_MEMORY,
    OBJECT_SEMAPHORE, /* an imported timeline semaphore; only a GPU is asked for one */
} ObjectKind;

static inline bool object_is_imported(ObjectKind kind)
{
    return kind == OBJECT_IMPORTED_MEMORY || kind == OBJECT_SEMAPHORE;
}

/* Describes an object to create. Only the members for its kind are set. */
typedef struct {
    ObjectKind kind;
    int priority; /* of a stream: lower runs sooner */
    bool timed;   /* whether an event must support QUERY_ELAPSED */
    /* Whether the script can poll the event. With `check`, gpulua's polls of its own events do not
     * count as the script's waits. */
    bool is_scripts;
    struct {
        const char *cubin, *ptx; /* either may be NULL; they outlive the code, and end in a NUL */
        size_t cubin_size, ptx_size;
        bool prints, launches_kernels; /* whether its kernels call printf, or launch others */
        bool is_built_in; /* gpulua's own kernels, in which `check` looks for no mistakes */
    } code;
    struct {
        TextureFormat format;
        void *external_array; /* a CUarray of that format, borrowed; NULL to allocate one */
    } texture;
    struct {
        int descriptor;    /* as Vulkan exported it; it stays the caller's */
        bool is_dedicated; /* memory that Vulkan allocated for one buffer or image */
        uint64_t size;     /* of memory */
    } import;
} ObjectRecipe;

typedef struct {
    BackendHandle object; /* the kernel; it is destroyed with its code */
    uint32_t registers, shared_size, local_size, max_threads;
    Dim3 required_block, required_cluster; /* empty if any will do */
} FunctionInfo;

/* Something to find in loaded code: a kernel if `offsets` is set, otherwise a variable. */
typedef struct {
    BackendHandle code;
    const char *name;        /* mangled */
    const uint32_t *offsets; /* of the parameters in a launch's argument bytes */
    size_t parameter_count;
    FunctionInfo function; /* out, for a kernel */
    Region variable;       /* out, for a variable */
} Symbol;

/* What a device does not know is left empty or 0. */
typedef struct {
    char name[128], vendor[32], uuid[48], pci_bus_id[24];
    uint64_t vendor_id;
    uint64_t vector_bytes; /* the width of the SIMD instructions that an interpreter runs on */
    uint64_t cache_line;
    uint64_t timer_nanoseconds;
    uint64_t memory_size;
    uint64_t printf_buffer_size;
} DeviceIdentity;

#define TENSOR_MAX_RANK 5

/* What a tensor map describes. Axes are in CUDA's order, the contiguous one first. */
typedef struct {
    uint64_t address;
    TypeKind element;
    uint32_t rank;
    uint64_t extents[TENSOR_MAX_RANK], strides[TENSOR_MAX_RANK]; /* in elements; in bytes */
    uint32_t box[TENSOR_MAX_RANK];
    uint32_t swizzle; /* its span in bytes, or 0 */
} TensorLayout;

/* The memory access that caused an ERROR_FAULT. It stays zero for a fault of another kind. */
typedef struct {
    uint64_t address;
    uint64_t range_address, range_size; /* the mapped range that the address was derived from */
    size_t name_position; /* where in the error's message the element's name belongs */
} Fault;

/* Each kind uses the member of Query that has its name. */
typedef enum {
    QUERY_IDENTITY,
    QUERY_DRIVER_VERSION,
    QUERY_ATTRIBUTE,
    QUERY_FREE_MEMORY,
    QUERY_OCCUPANCY,  /* how many blocks of a kernel can run at once */
    QUERY_ELAPSED,    /* the time between two events that have happened */
    QUERY_TEXTURE,    /* the values that stand for a texture in a kernel's arguments */
    QUERY_IMPORTED,   /* where imported memory is */
    QUERY_TENSOR_MAP, /* encodes a CUtensorMap */
    QUERY_POINTER,    /* what memory an address from outside gpulua points to */
    QUERY_LIBRARY,    /* opens a vendor library; after success, COMMAND_LIBRARY may call it */
    QUERY_UNWRITTEN,  /* the first element that nothing has written; needs BackendOptions.check */
    QUERY_EARLIER_FAULT, /* straight after ERROR_EARLIER_FAULT, a part of the command that failed */
} QueryKind;

/* The other queries must be answered without creating a context, so that listing devices is cheap
 * and needs no worker process. */
static inline bool query_needs_context(QueryKind kind)
{
    return kind != QUERY_IDENTITY && kind != QUERY_DRIVER_VERSION && kind != QUERY_ATTRIBUTE;
}

typedef struct {
    QueryKind kind;
    union {
        DeviceIdentity identity; /* out */
        char driver_version[80]; /* out */
        struct {
            Attribute id;
            int value; /* out */
        } attribute;
        uint64_t free_memory; /* out */
        LibraryQuery library;
        struct {
            uint64_t address, count, element_size;
            uint64_t first; /* out; counted from 0, and `count` if there is none */
        } unwritten;
        struct {
            uint64_t offset;          /* of the part within the command and its arguments */
            uint64_t size;            /* out; of the whole, or 0 if no command is to blame */
            Fault fault;              /* out */
            unsigned char bytes[128]; /* out */
        } earlier_fault;
        struct {
            uint64_t address;
            bool is_known, is_reachable_by_all; /* out; pinned and managed memory is the latter */
            int device;                         /* out */
            uint64_t bytes_left;                /* out; to the end of the allocation */
        } pointer;
        struct {
            BackendHandle function;
            uint32_t threads, shared; /* per block; `shared` is its dynamic shared memory */
            uint32_t blocks_per_multiprocessor, resident_blocks; /* out */
        } occupancy;
        struct {
            BackendHandle from, to;
            double seconds; /* out */
        } elapsed;
        struct {
            BackendHandle object;
            uint64_t handles[FACE_COUNT]; /* out */
        } texture;
        struct {
            BackendHandle object;
            Region region; /* out */
        } imported;
        struct {
            TensorLayout layout;
            unsigned char bytes[TENSOR_MAP_SIZE]; /* out */
        } tensor_map;
    };
} Query;

typedef enum {
    COMMAND_LAUNCH,
    COMMAND_COPY,     /* between two device addresses */
    COMMAND_UPLOAD,   /* must have read the host's bytes by the time that submit returns */
    COMMAND_DOWNLOAD, /* must have written the host's bytes once the stream has been waited for */
    COMMAND_FILL,     /* writes a pattern `count` times */
    COMMAND_TEXELS,   /* copies all of a texture, to or from packed rows at a device address */
    COMMAND_LIBRARY,  /* calls a vendor library: see libraries.h */
    COMMAND_RECORD,   /* makes an event happen, or signals a semaphore, when the stream gets here */
    COMMAND_WAIT,     /* holds the stream until an event has happened, or a semaphore has a value */
} CommandKind;

typedef struct {
    Dim3 grid, block, cluster; /* the cluster is empty in an ordinary launch */
    uint32_t shared;           /* bytes of dynamic shared memory for each block */
    uint32_t cooperative;      /* 0 or 1; no padding, so that shapes compare as bytes */
} LaunchShape;

/* A part of an array that a launch was given. The kernel may not write to the array's other parts.
 */
typedef struct {
    uint64_t address, size;
} LaunchView;

/* One piece of work for a stream. A launch or a library call is followed in memory by its argument
 * bytes, padded to a multiple of 8. */
typedef struct {
    CommandKind kind;
    uint32_t argument_size;
    BackendHandle stream; /* NULL is the default stream */
    union {
        struct {
            BackendHandle function;
            LaunchShape shape;
            bool is_captured; /* the host is capturing the stream */
            /* Only with BackendOptions.check: the argument bytes end with this many LaunchViews,
             * which start at a multiple of 8, and then the script's "file:line" and its NUL. */
            uint16_t view_count, caller_size;
            const void
                *kernel_info; /* the core's, for a fault's message; a backend only keeps it */
        } launch;
        struct {
            uint64_t to, from, size; /* the two ranges do not overlap */
        } copy;
        struct {
            uint64_t address, size;
            void *host;
        } transfer; /* an upload or a download */
        struct {
            uint64_t address, count;
            uint32_t pattern, width; /* the pattern is 1, 2 or 4 bytes wide */
        } fill;
        struct {
            BackendHandle texture;
            uint64_t address;
            bool is_write; /* true if the texture is the destination */
        } texels;
        LibraryId library;
        struct {
            BackendHandle event; /* to record or to wait for */
            bool is_semaphore; /* `event` is a semaphore, and `value` is the one to signal or await
                                */
            uint64_t value;
        };
    };
} Command;

static inline size_t command_size(const Command *command)
{
    return sizeof *command + ((command->argument_size + 7) & ~(size_t)7);
}

static inline const unsigned char *command_arguments(const Command *command)
{
    return (const unsigned char *)(command + 1);
}

static inline const Command *command_next(const Command *command)
{
    return (const Command *)((const char *)command + command_size(command));
}

typedef enum { WAIT_DEVICE, WAIT_STREAM, WAIT_EVENT } WaitKind;

/* Where a worker process maps a GPU's memory: addresses that nothing else uses. */
#define IPC_DEVICE_BASE 0x200000000000ULL
#define IPC_SPACE_SIZE 0x20000000000ULL

/* Device memory that one process owns and another uses, for isolation (isolate/isolate.h). */
typedef struct {
    /* These three run in the process that owns the memory, and must not create a context. `export`
     * makes a file descriptor for the memory, which the caller closes. */
    bool (*create)(BackendDevice *device, size_t size, uint64_t *handle, Error *err);
    bool (*export)(uint64_t handle, int *descriptor, Error *err);
    void (*destroy)(uint64_t handle);
    /* These two run in the worker. `attach` maps exported memory at exactly region->address. If
     * region->host is set, there is no descriptor, and it pins that host memory instead. */
    bool (*attach)(BackendDevice *device, int descriptor, const Region *region, Error *err);
    void (*detach)(BackendDevice *device, const Region *region);
} IpcMemoryOps;

/* Where an OpenGL resource is while it is mapped. */
typedef struct {
    Region region;        /* for a buffer */
    void *array;          /* for a texture: its first level, for ObjectRecipe.texture */
    TextureFormat format; /* for a texture: only the element, the channels and the extents */
} GlMapping;

/* An OpenGL buffer or 2-D texture is registered once, by its OpenGL name. Kernels may use it while
 * it is mapped, and OpenGL while it is not. Mapping and unmapping happen on the default stream. */
typedef struct {
    bool (*register_resource)(BackendDevice *device, uint32_t id, bool is_texture,
                              BackendHandle *out, Error *err);
    void (*unregister_resource)(BackendDevice *device, BackendHandle resource);
    bool (*map)(BackendDevice *device, BackendHandle resource, bool is_texture, GlMapping *out,
                Error *err);
    bool (*unmap)(BackendDevice *device, BackendHandle resource, Error *err);
} OpenGlOps;

typedef enum { DEVICE_GPU, DEVICE_CPU } DeviceType;

/* A backend's type and capabilities, which its isolated form also has. */
#define CUDA_TRAITS \
    .name = "cuda", .type = DEVICE_GPU, .is_asynchronous = true, .runs_machine_code = true
#define CPU_TRAITS .name = "cpu", .type = DEVICE_CPU, .uses_host_memory = true

typedef struct {
    const char *name;       /* the "cuda" of "cuda:0" */
    DeviceType type;        /* only for telling users and hosts; decide nothing by it */
    bool is_asynchronous;   /* even the default stream's work may outlast its submit */
    bool runs_machine_code; /* otherwise it interprets PTX */
    bool uses_host_memory;  /* the host can reach every array, but kernels see other addresses */
    bool is_isolated;       /* it runs in a worker process, which can be replaced */
    const IpcMemoryOps *ipc_memory; /* needed for isolation, unless it uses host memory */
    const OpenGlOps *opengl;        /* optional */

    /* Describes the platform. Fails with ERROR_UNAVAILABLE if it has no driver or no device. */
    bool (*enumerate)(const BackendOptions *options, PlatformSummary *out, Error *err);
    /* Must be cheap: the device's context is created when something first needs it. */
    bool (*open)(int index, const BackendOptions *options, BackendDevice **out, Error *err);
    /* Called last, when the device's memory and objects have been released. */
    void (*close)(BackendDevice *device);

    /* Allocates region->size bytes, and fills in the rest of the region; a backend with `map` may
     * leave the address 0. The core asks for large blocks, and divides them among arrays. Fails
     * with ERROR_DEVICE_MEMORY if there is no room. */
    bool (*alloc)(BackendDevice *device, MemoryKind kind, Region *region, Error *err);
    void (*release)(BackendDevice *device, MemoryKind kind, const Region *region);

    /* The next four are optional, for a backend that checks every access against its array.
     * `map` gives the one array at region->host an address of its own, in region->address. If
     * is_host_writable, the host may write the array directly, so all of it counts as written. */
    bool (*map)(BackendDevice *device, Region *region, bool is_host_writable, Error *err);
    /* Maps an array at the region->address that an earlier worker process gave it. A new worker
     * calls this before it maps anything else, in order of rising address. */
    bool (*remap)(BackendDevice *device, const Region *region, Error *err);
    /* Lets kernels also reach a mapped array or a variable through region->host, the pointer that
     * scripts and hosts are given for it. */
    bool (*alias)(BackendDevice *device, const Region *region, Error *err);
    /* Undoes map, remap and alias. */
    void (*unmap)(BackendDevice *device, const Region *region);

    /* Creates, loads or imports an object. The handle is never NULL. */
    bool (*create)(BackendDevice *device, const ObjectRecipe *recipe, BackendHandle *out,
                   Error *err);
    void (*destroy)(BackendDevice *device, ObjectKind kind, BackendHandle object);
    /* Finds a kernel or a variable in loaded code, and fills in the symbol's `out` member. */
    bool (*lookup)(BackendDevice *device, Symbol *symbol, Error *err);
    /* Fills in the query's `out` members. Fails with ERROR_UNAVAILABLE if there is no answer. */
    bool (*query)(BackendDevice *device, Query *query, Error *err);

    /* Starts `count` commands that lie one after another (see command_next), and stops at the first
     * that fails. A stream runs its commands in order. A command that runs before this returns
     * reports a kernel's fault here, as ERROR_FAULT and in `fault`. Others do from a later call. */
    bool (*submit)(BackendDevice *device, const Command *first, size_t count, Fault *fault,
                   Error *err);
    /* Waits for the whole device, or for the stream or event `object`. If `done` is not NULL, it
     * does not block, and only stores there whether the stream or event has finished. After
     * ERROR_EARLIER_FAULT, it fails for a script's event that followed work which was lost. */
    bool (*wait)(BackendDevice *device, WaitKind kind, BackendHandle object, bool *done,
                 Error *err);

    /* Optional, for a device that is about to be closed. Ends the work that is running or queued,
     * so that the next wait returns soon. That wait may fail. */
    void (*stop)(BackendDevice *device);
    /* Optional, for a backend whose COMMAND_COPY can read another of its devices. It is called
     * before such a copy, to make it direct where the hardware allows that. */
    bool (*connect_peer)(BackendDevice *device, BackendDevice *peer, Error *err);
    /* Optional. Sets `id` to 0, unless the host is capturing the default stream into a graph. Each
     * capture has an id of its own. Every launch on a host's stream asks this. */
    bool (*find_capture)(BackendDevice *device, uint64_t *id, Error *err);
    /* Needed with find_capture. Calls `on_end`, from any thread, once the graph that is being
     * captured and all its replays are gone. A failure also calls `on_end`. */
    bool (*watch_capture)(BackendDevice *device, void (*on_end)(void *user), void *user,
                          Error *err);
} Backend;

extern const Backend cuda_backend, cpu_backend;
