/* What the CUDA backend's files share. Unless its comment says otherwise, a function here needs the
 * device's context to be current. One that returns a CUresult sets no message. */
#pragma once

#include "backends/backend.h"
#include "backends/cuda/driver.h"
#include "base/util.h"

/* The default, 1 MiB, wraps around and loses text after some ten thousand lines. */
#define PRINTF_BUFFER_SIZE (64 * MIB)

typedef struct GraphCache GraphCache;

struct BackendDevice {
    CUdevice ordinal;
    CUcontext context;        /* NULL until needed */
    bool owns_context;        /* it is the primary context, retained here, and not a host's */
    bool owns_process;        /* see BackendOptions */
    bool has_ipc_addresses;   /* a worker has reserved the addresses at IPC_DEVICE_BASE */
    CUstream default_stream;  /* the host's, or CUDA's own */
    uint64_t connected_peers; /* a bit for each device that cuda_connect_peer has dealt with */
    GraphCache *graphs;
    void *library_states[LIBRARY_COUNT]; /* NULL until the library is opened */
};

typedef struct CudaFunction {
    CUfunction handle;
    struct CudaCode *code;
    struct CudaFunction *next;
    bool allows_large_clusters;
    uint32_t shared_allowed; /* the dynamic shared memory that the driver allows it so far */
    size_t parameter_count;
    uint32_t *offsets;
    void *pointers[]; /* to the arguments of the launch that is being described */
} CudaFunction;

typedef struct CudaCode {
    CUmodule module;
    bool launches_kernels; /* from the device; such code stays out of graphs */
    CudaFunction *functions;
} CudaCode;

static inline CUstream cuda_stream_of(const BackendDevice *device, BackendHandle stream)
{
    return stream ? stream : device->default_stream;
}

/* These handles name a stream of whichever context is current. */
static inline bool is_builtin_stream(CUstream stream)
{
    return !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

/* context.c. These need no current context. cuda_enter makes the device's context current, and
 * creates it if need be. cuda_leave then restores the thread's state, and returns `ok`. After a
 * failure of cuda_enter it is harmless, but not needed. */
typedef struct {
    bool is_pushed, is_relaxed;
    CUstreamCaptureMode capture_mode; /* the thread's own, while ours is relaxed */
} ContextScope;
bool cuda_enter(BackendDevice *device, ContextScope *scope, Error *err);
/* A quicker cuda_enter, for calls that CUDA allows in any capture mode. */
bool cuda_enter_for_safe_calls(BackendDevice *device, ContextScope *scope, Error *err);
bool cuda_leave(ContextScope *scope, bool ok);
/* Fills in the summary's host_device and host_context. */
bool cuda_find_host_device(const BackendOptions *options, PlatformSummary *out, Error *err);

/* ipc_memory.c and opengl.c. These need no current context. */
extern const IpcMemoryOps cuda_ipc_memory;
CUresult cuda_supports_ipc_memory(int device_count, bool *out);
extern const OpenGlOps cuda_opengl;

/* code.c */
bool cuda_code_load(const ObjectRecipe *recipe, BackendHandle *out, Error *err);
void cuda_code_unload(CudaCode *code);
/* Raises the kernel's limit on dynamic shared memory, if it is below `bytes`. */
CUresult cuda_function_allow_shared(CudaFunction *function, uint32_t bytes);
/* `out` points into the command, and is valid until the same kernel is next described. */
CUresult cuda_describe_launch(const Command *launch, CUDA_KERNEL_NODE_PARAMS *out);
enum { MAX_LAUNCH_ATTRIBUTES = 2 };
/* Writes the attributes that the shape needs, and returns their number. */
unsigned cuda_launch_attributes(const LaunchShape *shape, CUlaunchAttribute *out);

/* graphs.c. Launches the commands as one graph, and stores the driver's result. Returns false if
 * they have no graph; nothing has then been launched, and the caller must launch them itself. */
bool graphs_launch(BackendDevice *device, const Command *first, size_t count, CUresult *result);
/* Drops the graphs that mention a stream or code which is about to be destroyed. */
void graphs_forget(BackendDevice *device, BackendHandle object);
void graphs_destroy(BackendDevice *device);

/* texture.c */
typedef struct {
    TextureFormat format;
    CUarray array;
    bool owns_array;
    CUdeviceptr memory; /* in place of the array, for tex1Dfetch */
    CUtexObject texture;
    CUsurfObject surface;
} CudaTexture;
bool cuda_texture_create(const ObjectRecipe *recipe, BackendHandle *out, Error *err);
void cuda_texture_destroy(CudaTexture *texture);
CUresult cuda_array_describe(CUarray array, TextureFormat *out);
CUresult cuda_texture_copy(const Command *command, CUstream stream);

/* import.c. A semaphore's handle is the driver's CUexternalSemaphore. */
typedef struct {
    CUexternalMemory handle;
    Region region;
} CudaImportedMemory;
bool cuda_memory_import(const ObjectRecipe *recipe, BackendHandle *out, Error *err);
void cuda_imported_memory_destroy(CudaImportedMemory *memory);
bool cuda_semaphore_import(const ObjectRecipe *recipe, BackendHandle *out, Error *err);
/* Runs a COMMAND_RECORD or a COMMAND_WAIT that has a semaphore. */
bool cuda_semaphore_submit(const Command *command, CUstream stream, Error *err);

/* Fills in a QUERY_POINTER. */
CUresult cuda_describe_pointer(Query *query);

/* Entries of the Backend. They enter the context themselves. */
bool cuda_lookup(BackendDevice *device, Symbol *symbol, Error *err);
bool cuda_query(BackendDevice *device, Query *query, Error *err);
bool cuda_submit(BackendDevice *device, const Command *first, size_t count, Fault *fault,
                 Error *err);
bool cuda_connect_peer(BackendDevice *device, BackendDevice *peer, Error *err);
bool cuda_find_capture(BackendDevice *device, uint64_t *id, Error *err);
bool cuda_watch_capture(BackendDevice *device, void (*on_end)(void *user), void *user, Error *err);
