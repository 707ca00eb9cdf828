/* Kernel launches: their checks, their run on the interpreter, their faults and their printf. */
#include "simulator.h"

#include "interpreter/kernel.h"

#include <limits.h>
#include <stdio.h>

Machine *machine;

static LIST(char) printed; /* since the last flush */
static size_t printf_limit;

static void print(void *user, const char *text, size_t size)
{
    (void)user;
    pthread_mutex_lock(&driver_lock);
    if (printed.count + size > printf_limit)
        printed.count = 0; /* a real driver's buffer is circular, and loses the older text too */
    require(LIST_RESERVE(printed, printed.count + size + 1));
    memcpy(printed.items + printed.count, text, size);
    printed.count += size;
    pthread_mutex_unlock(&driver_lock);
}

void launch_flush_printf(void)
{
    if (printed.count)
        fwrite(printed.items, 1, printed.count, stdout);
    printed.count = 0;
}

void launch_start_machine(void)
{
    Error err;
    if (!machine)
        require(machine_create(&(MachineOptions){ .print = print }, &machine, &err));
}

/* Converts the interpreter's error to a CUresult. Like a GPU, it reports only the kind of fault,
 * and a place only for an assertion. */
static CUresult fault_of(const Error *err)
{
    bool is_assertion = starts_with(err->message, "assertion");
    if (is_assertion || settings.traces)
        fprintf(stderr, "%s\n", err->message);
    if (is_assertion)
        return CUDA_ERROR_ASSERT;
    if (starts_with(err->message, "misaligned"))
        return CUDA_ERROR_MISALIGNED_ADDRESS;
    return strstr(err->message, " memory") ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_ERROR_LAUNCH_FAILED;
}

static CUresult run_kernel(Work *work)
{
    if (!object_use(KIND_FUNCTION, work->handle))
        return CUDA_ERROR_LAUNCH_FAILED; /* a graph has outlived the kernel's module */
    memory_show_to_kernels(work->context);
    printf_limit = work->context->printf_limit;
    work->launch.arguments = work->bytes;
    MachineAccess access;
    Error err;
    pthread_mutex_unlock(&driver_lock);
    bool ok = machine_launch(machine, &work->launch, &access, &err);
    pthread_mutex_lock(&driver_lock);
    return ok ? CUDA_SUCCESS : fault_of(&err);
}

static uint64_t blocks_per_multiprocessor(const Function *function, uint64_t threads, size_t shared)
{
    if (!threads || threads > function->info.max_threads || shared > function->max_dynamic_shared)
        return 0;
    uint64_t by_threads = THREADS_PER_MULTIPROCESSOR / round_up(threads, MACHINE_WARP_SIZE);
    uint64_t by_shared = MAX_SHARED / MAX(function->info.shared_size + shared, 1);
    return MIN(MIN(by_threads, by_shared), BLOCKS_PER_MULTIPROCESSOR);
}

static CUresult check_shape(const Function *function, const MachineLaunch *launch)
{
    Dim3 grid = launch->grid, block = launch->block, required = function->info.required_block;
    uint64_t blocks =
        blocks_per_multiprocessor(function, dim3_total(block), launch->dynamic_shared);
    if (!blocks || block.z > MAX_BLOCK_DEPTH || !dim3_total(grid) || grid.x > INT_MAX ||
        grid.y > UINT16_MAX || grid.z > UINT16_MAX ||
        (!dim3_is_empty(required) && !dim3_equal(block, required)))
        return CUDA_ERROR_INVALID_VALUE;
    if (launch->cooperative && dim3_total(grid) > blocks * MULTIPROCESSORS)
        return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
    return CUDA_SUCCESS;
}

CUresult launch_describe(const CUDA_KERNEL_NODE_PARAMS *params, bool cooperative, Work *out)
{
    const Function *function = object_use(KIND_FUNCTION, params->func);
    if (!function)
        return CUDA_ERROR_INVALID_HANDLE;
    const PtxFunction *entry = function->kernel->function;
    *out = (Work){ .run = run_kernel,
                   .context = function->object.context,
                   .handle = params->func,
                   .size = entry->parameter_size,
                   .launch = { .kernel = function->kernel,
                               .grid = { params->gridDimX, params->gridDimY, params->gridDimZ },
                               .block = { params->blockDimX, params->blockDimY, params->blockDimZ },
                               .dynamic_shared = params->sharedMemBytes,
                               .cooperative = cooperative,
                               .argument_size = entry->parameter_size } };
    if (out->context != current_context())
        return misuse(CUDA_ERROR_INVALID_HANDLE, "the kernel is not of the current context");
    if (params->extra)
        return CUDA_ERROR_NOT_SUPPORTED;
    CUresult result = check_shape(function, &out->launch);
    if (result)
        return result;
    out->bytes = calloc(1, out->size + 1);
    require(out->bytes);
    for (size_t i = 0; i < entry->parameter_count; i++)
        memcpy((char *)out->bytes + entry->parameters[i].offset, params->kernelParams[i],
               entry->parameters[i].size);
    return CUDA_SUCCESS;
}

CUresult launch_set_attribute(Work *work, CUlaunchAttributeID id,
                              const CUlaunchAttributeValue *value)
{
    const Function *function = object_use(KIND_FUNCTION, work->handle);
    if (!function)
        return CUDA_ERROR_INVALID_HANDLE;
    if (id != CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
        return CUDA_ERROR_NOT_SUPPORTED;
    work->launch.cooperative = value->cooperative;
    return check_shape(function, &work->launch);
}

void launch_count(Counter counter, const Context *context)
{
    report_count(counter, 1);
    if (!pthread_equal(context->first_thread, pthread_self()))
        report_count(COUNT_OTHER_THREAD_LAUNCHES, 1);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments,
                          void **extra)
{
    ENTER(NEEDS_CONTEXT);
    const CUDA_KERNEL_NODE_PARAMS params = { .func = function,
                                             .gridDimX = config->gridDimX,
                                             .gridDimY = config->gridDimY,
                                             .gridDimZ = config->gridDimZ,
                                             .blockDimX = config->blockDimX,
                                             .blockDimY = config->blockDimY,
                                             .blockDimZ = config->blockDimZ,
                                             .sharedMemBytes = config->sharedMemBytes,
                                             .kernelParams = arguments,
                                             .extra = extra };
    Stream *stream;
    Work work;
    CUresult result;
    if ((result = stream_use(config->hStream, &stream)) ||
        (result = launch_describe(&params, false, &work)))
        return result;
    if (stream->object.context != work.context)
        result = misuse(CUDA_ERROR_INVALID_HANDLE, "the kernel and the stream differ in context");
    for (unsigned i = 0; i < config->numAttrs && !result; i++)
        result = launch_set_attribute(&work, config->attrs[i].id, &config->attrs[i].value);
    if (result) {
        free(work.bytes);
        return result;
    }
    launch_flush_printf();
    launch_count(COUNT_LAUNCHES, work.context);
    result = stream_submit(stream, work);
    return result || !settings.launches_block ? result : schedule_wait(stream->last);
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction handle, int threads,
                                                     size_t shared)
{
    ENTER(NEEDS_CONTEXT);
    const Function *function = object_use(KIND_FUNCTION, handle);
    if (!function)
        return CUDA_ERROR_INVALID_HANDLE;
    *blocks = (int)blocks_per_multiprocessor(function, (uint64_t)threads, shared);
    return CUDA_SUCCESS;
}
