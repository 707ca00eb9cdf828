/* Turns commands into driver calls. */
#include "backends/cuda/port.h"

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

bool host_is_capturing(const Port *port)
{
    CUstreamCaptureStatus status;
    return port->default_stream && (driver.StreamIsCapturing(port->default_stream, &status) ||
                                    status != CU_STREAM_CAPTURE_STATUS_NONE);
}

/* Sends the run of launches that starts at *next, as one graph if it has recurred. */
static CUresult launch_run(Port *port, const Command **next, size_t *remaining)
{
    const Command *first = *next;
    size_t count = 0;
    for (; count < *remaining && can_join_graph(*next) && (*next)->stream == first->stream; count++)
        *next = command_next(*next);
    *remaining -= count;

    /* A graph launched into a capture would be updated behind the captured copy's back. */
    bool use_graphs = !host_is_capturing(port);
    CUresult result = CUDA_SUCCESS;
    if (use_graphs && count > 1 && graphs_launch(port, first, count, &result))
        return result;
    for (; count && !result; count--, first = command_next(first))
        if (!use_graphs || !graphs_launch(port, first, 1, &result))
            result = launch_directly(first, port_stream(port, first->stream));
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

static CUresult run_one(const Command *command, CUstream stream)
{
    switch (command->kind) {
    case COMMAND_LAUNCH:
        return launch_directly(command, stream);
    case COMMAND_COPY:
        return driver.MemcpyAsync(command->copy.to, command->copy.from, command->copy.size, stream);
    case COMMAND_UPLOAD:
        return driver.MemcpyHtoDAsync(command->transfer.address, command->transfer.host,
                                      command->transfer.size, stream);
    case COMMAND_DOWNLOAD:
        return driver.MemcpyDtoHAsync(command->transfer.host, command->transfer.address,
                                      command->transfer.size, stream);
    case COMMAND_FILL:
        return fill(command, stream);
    case COMMAND_TEXELS:
        return cuda_texture_copy(command, stream);
    case COMMAND_RECORD:
        return driver.EventRecord(command->event, stream);
    default:
        return driver.StreamWaitEvent(stream, command->event, 0);
    }
}

bool cuda_submit(Port *port, const Command *first, size_t count, Error *err)
{
    static const char *const doing[] = {
        [COMMAND_LAUNCH] = "the launch",
        [COMMAND_COPY] = "the copy",
        [COMMAND_UPLOAD] = "the upload",
        [COMMAND_DOWNLOAD] = "the download",
        [COMMAND_FILL] = "the fill",
        [COMMAND_TEXELS] = "copying the texture",
        [COMMAND_RECORD] = "recording the event",
        [COMMAND_WAIT] = "waiting for the event",
    };
    for (const Command *next = first; count;) {
        CommandKind kind = next->kind;
        CUresult result;
        if (can_join_graph(next)) {
            result = launch_run(port, &next, &count);
        } else {
            if (kind == COMMAND_MATMUL && !blas_multiply(port, next, err))
                return false;
            result = kind == COMMAND_MATMUL ? CUDA_SUCCESS
                                            : run_one(next, port_stream(port, next->stream));
            next = command_next(next);
            count--;
        }
        if (!driver_ok(result, doing[kind], err))
            return false;
    }
    return true;
}
