/* External memory and timeline semaphores. Files stand for Vulkan's objects: see README.md. */
#include "simulator.h"

#include "os/ipc.h"
#include "os/pages.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>

/* Memory or a semaphore. */
typedef struct {
    Object object;
    int descriptor;
    void *file; /* mapped */
    size_t file_size;
    size_t declared_size; /* of memory */
    Numbers jobs;         /* a semaphore's waits and signals */
} Import;

static void clean_up(void *object)
{
    Import *import = object;
    os_pages_free(import->file, import->file_size);
    os_descriptor_close(import->descriptor);
    LIST_FREE(import->jobs);
}

/* Like the real driver, it owns the descriptor after a success, and leaves it alone otherwise. */
static CUresult adopt(Kind kind, int descriptor, size_t declared_size, void **handle)
{
    void *file;
    size_t size;
    Error ignored;
    CUresult result = capture_forbid_unsafe_call();
    if (result)
        return result;
    if (fcntl(descriptor, F_GETFD) < 0)
        return misuse(CUDA_ERROR_INVALID_HANDLE, "%d is not an open descriptor", descriptor);
    if (!os_ipc_memory_map_whole(descriptor, &file, &size, &ignored))
        return CUDA_ERROR_OPERATING_SYSTEM;
    if ((size == sizeof(uint64_t)) != (kind == KIND_SEMAPHORE) || declared_size > size) {
        os_pages_free(file, size);
        return declared_size > size ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_HANDLE;
    }
    Import *import = object_create(kind, sizeof *import, current_context(), clean_up);
    import->descriptor = descriptor;
    import->file = file;
    import->file_size = size;
    import->declared_size = declared_size;
    *handle = import->object.handle;
    return CUDA_SUCCESS;
}

/* The driver's descriptor must stay open for as long as the object lives. */
static CUresult destroy(Import *import)
{
    if (fcntl(import->descriptor, F_GETFD) < 0)
        return misuse(CUDA_ERROR_INVALID_HANDLE, "the descriptor was closed after its import");
    object_destroy(import);
    return CUDA_SUCCESS;
}

CUresult cuImportExternalMemory(CUexternalMemory *out,
                                const CUDA_EXTERNAL_MEMORY_HANDLE_DESC *description)
{
    ENTER(NEEDS_CONTEXT);
    if (description->type != CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (!description->size || description->flags & ~(unsigned)CUDA_EXTERNAL_MEMORY_DEDICATED)
        return misuse(CUDA_ERROR_INVALID_VALUE, "the size is 0, or a flag is unknown");
    return adopt(KIND_EXTERNAL_MEMORY, description->handle.fd, description->size, (void **)out);
}

CUresult cuExternalMemoryGetMappedBuffer(CUdeviceptr *out, CUexternalMemory handle,
                                         const CUDA_EXTERNAL_MEMORY_BUFFER_DESC *part)
{
    ENTER(NEEDS_CONTEXT);
    const Import *memory = object_use(KIND_EXTERNAL_MEMORY, handle);
    if (!memory)
        return CUDA_ERROR_INVALID_HANDLE;
    if (part->offset)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (part->flags || !part->size || part->size > memory->declared_size)
        return misuse(CUDA_ERROR_INVALID_VALUE, "the buffer must lie in the memory, with no flags");
    void *host = os_ipc_memory_map(memory->descriptor, 0, part->size, 0);
    if (!host)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *out = memory_add_to_device(host, part->size)->address;
    return CUDA_SUCCESS;
}

CUresult cuDestroyExternalMemory(CUexternalMemory handle)
{
    ENTER(NEEDS_INIT);
    Import *memory = object_use(KIND_EXTERNAL_MEMORY, handle);
    return memory ? destroy(memory) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuImportExternalSemaphore(CUexternalSemaphore *out,
                                   const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC *description)
{
    ENTER(NEEDS_CONTEXT);
    if (description->type != CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (description->flags)
        return misuse(CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    return adopt(KIND_SEMAPHORE, description->handle.fd, 0, (void **)out);
}

static void forget_finished_jobs(Import *semaphore)
{
    size_t kept = 0;
    for (size_t i = 0; i < semaphore->jobs.count; i++)
        if (!schedule_is_finished(semaphore->jobs.items[i]))
            semaphore->jobs.items[kept++] = semaphore->jobs.items[i];
    semaphore->jobs.count = kept;
}

CUresult cuDestroyExternalSemaphore(CUexternalSemaphore handle)
{
    ENTER(NEEDS_INIT);
    Import *semaphore = object_use(KIND_SEMAPHORE, handle);
    if (!semaphore)
        return CUDA_ERROR_INVALID_HANDLE;
    forget_finished_jobs(semaphore);
    if (semaphore->jobs.count && !device_fault)
        return misuse(CUDA_ERROR_INVALID_HANDLE, "a wait or a signal is still outstanding");
    return destroy(semaphore);
}

/* Returns NULL if the semaphore has gone with its context. */
static _Atomic uint64_t *counter_of(const Work *work)
{
    const Import *semaphore = object_find(KIND_SEMAPHORE, work->handle);
    return semaphore ? semaphore->file : NULL;
}

static bool is_signalled(const Work *work)
{
    _Atomic uint64_t *counter = counter_of(work);
    return !counter || atomic_load(counter) >= work->semaphore_value;
}

static CUresult run_signal(Work *work)
{
    _Atomic uint64_t *counter = counter_of(work);
    if (counter && atomic_exchange(counter, work->semaphore_value) >= work->semaphore_value)
        misuse(CUDA_ERROR_INVALID_VALUE, "the signal of %" PRIu64 " does not raise the semaphore",
               work->semaphore_value);
    return CUDA_SUCCESS;
}

static CUresult queue_operation(Work work, unsigned count, unsigned flags, CUstream stream_handle)
{
    Import *semaphore = object_use(KIND_SEMAPHORE, work.handle);
    Stream *stream;
    CUresult result = semaphore ? stream_use(stream_handle, &stream) : CUDA_ERROR_INVALID_HANDLE;
    if (result)
        return result;
    if (semaphore->object.context != stream->object.context)
        return misuse(CUDA_ERROR_INVALID_HANDLE, "the semaphore and the stream differ in context");
    if (count != 1 || flags || stream->capture)
        return CUDA_ERROR_NOT_SUPPORTED;
    forget_finished_jobs(semaphore);
    JobId job_id = stream_queue(stream, work, 0);
    APPEND(semaphore->jobs, job_id);
    schedule_pace(job_id);
    return CUDA_SUCCESS;
}

CUresult cuWaitExternalSemaphoresAsync(const CUexternalSemaphore *handles,
                                       const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS *wait,
                                       unsigned count, CUstream stream)
{
    ENTER(NEEDS_NO_FAULT);
    Work work = { .is_ready = is_signalled,
                  .handle = *handles,
                  .semaphore_value = wait->params.fence.value };
    return queue_operation(work, count, wait->flags, stream);
}

CUresult cuSignalExternalSemaphoresAsync(const CUexternalSemaphore *handles,
                                         const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS *signal,
                                         unsigned count, CUstream stream)
{
    ENTER(NEEDS_NO_FAULT);
    Work work = { .run = run_signal,
                  .handle = *handles,
                  .semaphore_value = signal->params.fence.value };
    return queue_operation(work, count, signal->flags, stream);
}
