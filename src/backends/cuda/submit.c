/* Turns commands into driver calls. */
#include "backends/cuda/library.h"

static bool can_join_graph(const Command *command)
{
    return command->kind == COMMAND_LAUNCH &&
           !((const CudaFunction *)command->launch.function)->code->launches_kernels;
}

static CUresult launch_directly(const Command *command, CUstream stream)
{
    CUDA_KERNEL_NODE_PARAMS p;
    CUlaunchAttribute attributes[MAX_LAUNCH_ATTRIBUTES];
    CUresult result = cuda_describe_launch(command, &p);
    if (result)
        return result;
    CUlaunchConfig config = {
        p.gridDimX,       p.gridDimY,
        p.gridDimZ,       p.blockDimX,
        p.blockDimY,      p.blockDimZ,
        p.sharedMemBytes, stream,
        attributes,       cuda_launch_attributes(&command->launch.shape, attributes)
    };
    return driver.LaunchKernelEx(&config, p.func, p.kernelParams, NULL);
}

/* Sends the run of launches that starts at *next, as one graph if it has recurred. */
static CUresult launch_run(BackendDevice *device, const Command **next, size_t *remaining)
{
    const Command *first = *next;
    size_t count = 0;
    for (; count < *remaining && can_join_graph(*next) && (*next)->stream == first->stream; count++)
        *next = command_next(*next);
    *remaining -= count;

    /* No graph is launched into a host's capture: updating it later would not reach the copy of it
     * that the capture holds. */
    bool use_graphs = !first->launch.is_captured;
    CUresult result = CUDA_SUCCESS;
    if (use_graphs && count > 1 && graphs_launch(device, first, count, &result))
        return result;
    for (; count && !result; count--, first = command_next(first))
        if (!use_graphs || !graphs_launch(device, first, 1, &result))
            result = launch_directly(first, cuda_stream_of(device, first->stream));
    return result;
}

static CUresult fill(const Command *command, CUstream stream)
{
    uint64_t address = command->fill.address, count = command->fill.count;
    uint32_t pattern = command->fill.pattern;
    switch (command->fill.width) {
    case 1:
        return driver.MemsetD8Async(address, (uint8_t)pattern, count, stream);
    case 2:
        return driver.MemsetD16Async(address, (uint16_t)pattern, count, stream);
    default:
        return driver.MemsetD32Async(address, pattern, count, stream);
    }
}

/* The driver takes its own copy of ordinary memory, but reads page-locked memory only when the
 * stream gets there. */
static CUresult upload(const Command *command, CUstream stream)
{
    CUresult result = driver.MemcpyHtoDAsync(command->transfer.address, command->transfer.host,
                                             command->transfer.size, stream);
    if (result)
        return result;
    Query query = { .kind = QUERY_POINTER, .pointer.address = (uintptr_t)command->transfer.host };
    result = cuda_describe_pointer(&query);
    return !result && query.pointer.is_known ? driver.StreamSynchronize(stream) : result;
}

static bool record_or_wait(const Command *command, CUstream stream, Error *err)
{
    if (command->is_semaphore)
        return cuda_semaphore_submit(command, stream, err);
    if (command->kind == COMMAND_RECORD)
        return driver_ok(driver.EventRecord(command->event, stream), "recording the event", err);
    return driver_ok(driver.StreamWaitEvent(stream, command->event, 0), "waiting for the event",
                     err);
}

static bool run_one(BackendDevice *device, const Command *command, Error *err)
{
    CUstream stream = cuda_stream_of(device, command->stream);
    switch (command->kind) {
    case COMMAND_LAUNCH:
        return driver_ok(launch_directly(command, stream), "the launch", err);
    case COMMAND_COPY:
        return driver_ok(
            driver.MemcpyAsync(command->copy.to, command->copy.from, command->copy.size, stream),
            "the copy", err);
    case COMMAND_UPLOAD:
        return driver_ok(upload(command, stream), "the upload", err);
    case COMMAND_DOWNLOAD:
        return driver_ok(driver.MemcpyDtoHAsync(command->transfer.host, command->transfer.address,
                                                command->transfer.size, stream),
                         "the download", err);
    case COMMAND_FILL:
        return driver_ok(fill(command, stream), "the fill", err);
    case COMMAND_TEXELS:
        return driver_ok(cuda_texture_copy(command, stream), "copying the texture", err);
    case COMMAND_LIBRARY:
        return cuda_library_call(device, command, err);
    default:
        return record_or_wait(command, stream, err);
    }
}

bool cuda_submit(BackendDevice *device, const Command *first, size_t count, Fault *fault,
                 Error *err)
{
    (void)fault; /* a GPU reports faults later, and does not say where */
    /* A single launch on a device with a host's stream is either captured, or is made while no
     * capture is under way. So it can skip the change of capture mode. */
    bool is_safe = device->default_stream && count == 1 && first->kind == COMMAND_LAUNCH;
    ContextScope scope;
    bool ok = (is_safe ? cuda_enter_for_safe_calls : cuda_enter)(device, &scope, err);
    for (const Command *next = first; ok && count;) {
        if (can_join_graph(next)) {
            ok = driver_ok(launch_run(device, &next, &count), "the launch", err);
        } else {
            ok = run_one(device, next, err);
            next = command_next(next);
            count--;
        }
    }
    return cuda_leave(&scope, ok);
}
