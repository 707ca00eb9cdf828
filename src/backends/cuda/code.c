/* Loaded modules, their kernels and their variables. */
#include "backends/cuda/internal.h"

#define PORTABLE_CLUSTER_BLOCKS 8

static void enlarge_printf_buffer(void)
{
    /* The driver refuses once a kernel of this context has printed; the size then stays. */
    size_t size;
    if (!driver.CtxGetLimit(&size, CU_LIMIT_PRINTF_FIFO_SIZE) && size < PRINTF_BUFFER_SIZE)
        driver.CtxSetLimit(CU_LIMIT_PRINTF_FIFO_SIZE, PRINTF_BUFFER_SIZE);
}

static bool load_module(const ObjectRecipe *recipe, CUmodule *module, Error *err)
{
    char log[4096] = "";
    CUjit_option names[] = { CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES };
    void *values[] = { log, (void *)sizeof log };

    CUresult result = CUDA_ERROR_NO_BINARY_FOR_GPU;
    if (recipe->code.cubin)
        result = driver.ModuleLoadDataEx(module, recipe->code.cubin, 2, names, values);
    if (result == CUDA_ERROR_NO_BINARY_FOR_GPU && recipe->code.ptx)
        result = driver.ModuleLoadDataEx(module, recipe->code.ptx, 2, names, values);
    if (driver_ok(result, "loading the code", err))
        return true;
    if (log[0])
        error_append(err, "\n%s", log);
    return false;
}

bool cuda_code_load(const ObjectRecipe *recipe, BackendHandle *out, Error *err)
{
    CudaCode *code = calloc(1, sizeof *code);
    if (!code)
        return FAIL_NO_MEMORY(err);
    if (recipe->code.prints)
        enlarge_printf_buffer();
    if (!load_module(recipe, &code->module, err)) {
        free(code);
        return false;
    }
    code->launches_kernels = recipe->code.launches_kernels;
    *out = code;
    return true;
}

void cuda_code_unload(CudaCode *code)
{
    driver.ModuleUnload(code->module);
    while (code->functions) {
        CudaFunction *next = code->functions->next;
        free(code->functions);
        code->functions = next;
    }
    free(code);
}

static CUresult read_attributes(CudaFunction *function, FunctionInfo *info)
{
    const struct {
        CUfunction_attribute id;
        uint32_t *value;
    } wanted[] = {
        { CU_FUNC_ATTRIBUTE_NUM_REGS, &info->registers },
        { CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, &info->shared_size },
        { CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, &info->local_size },
        { CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &info->max_threads },
        { CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, &info->required_cluster.x },
        { CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, &info->required_cluster.y },
        { CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, &info->required_cluster.z },
        { CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, &function->shared_allowed },
    };
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < COUNT_OF(wanted) && !result; i++)
        result = driver.FuncGetAttribute((int *)wanted[i].value, wanted[i].id, function->handle);
    return result;
}

static bool find_function(CudaCode *code, Symbol *symbol, Error *err)
{
    size_t count = symbol->parameter_count;
    CudaFunction *function =
        calloc(1, sizeof *function + count * (sizeof(void *) + sizeof(uint32_t)));
    if (!function)
        return FAIL_NO_MEMORY(err);
    function->code = code;
    function->parameter_count = count;
    function->offsets = (uint32_t *)(function->pointers + count);
    memcpy(function->offsets, symbol->offsets, count * sizeof(uint32_t));

    symbol->function = (FunctionInfo){ .object = function };
    CUresult result = driver.ModuleGetFunction(&function->handle, code->module, symbol->name);
    if (!driver_ok(result ? result : read_attributes(function, &symbol->function),
                   "loading the kernel", err)) {
        free(function);
        return false;
    }
    function->next = code->functions;
    code->functions = function;
    return true;
}

bool cuda_lookup(BackendDevice *device, Symbol *symbol, Error *err)
{
    CudaCode *code = symbol->code;
    ContextScope scope;
    if (!cuda_enter(device, &scope, err))
        return false;
    if (symbol->offsets)
        return cuda_leave(&scope, find_function(code, symbol, err));
    CUdeviceptr address = 0;
    size_t size = 0;
    CUresult result = driver.ModuleGetGlobal(&address, &size, code->module, symbol->name);
    symbol->variable = (Region){ .address = address, .size = size };
    return cuda_leave(&scope, driver_ok(result, "finding the variable", err));
}

CUresult cuda_function_allow_shared(CudaFunction *function, uint32_t bytes)
{
    if (bytes <= function->shared_allowed)
        return CUDA_SUCCESS;
    CUresult result = driver.FuncSetAttribute(
        function->handle, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)bytes);
    if (!result)
        function->shared_allowed = bytes;
    return result;
}

/* The driver gets a pointer to each argument, and not one packed buffer, because it may place
 * over-aligned parameters at other offsets than ours. */
CUresult cuda_describe_launch(const Command *launch, CUDA_KERNEL_NODE_PARAMS *out)
{
    CudaFunction *function = launch->launch.function;
    const LaunchShape *shape = &launch->launch.shape;
    for (size_t i = 0; i < function->parameter_count; i++)
        function->pointers[i] = (void *)(command_arguments(launch) + function->offsets[i]);
    *out = (CUDA_KERNEL_NODE_PARAMS){
        .func = function->handle,
        .gridDimX = shape->grid.x,
        .gridDimY = shape->grid.y,
        .gridDimZ = shape->grid.z,
        .blockDimX = shape->block.x,
        .blockDimY = shape->block.y,
        .blockDimZ = shape->block.z,
        .sharedMemBytes = shape->shared,
        .kernelParams = function->pointers,
    };
    if (dim3_total(shape->cluster) > PORTABLE_CLUSTER_BLOCKS && !function->allows_large_clusters) {
        CUresult result = driver.FuncSetAttribute(
            function->handle, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
        if (result)
            return result;
        function->allows_large_clusters = true;
    }
    return cuda_function_allow_shared(function, shape->shared);
}

unsigned cuda_launch_attributes(const LaunchShape *shape, CUlaunchAttribute *out)
{
    unsigned count = 0;
    if (shape->cooperative)
        out[count++] =
            (CUlaunchAttribute){ .id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1 };
    if (!dim3_is_empty(shape->cluster))
        out[count++] =
            (CUlaunchAttribute){ .id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                 .value.clusterDim = { shape->cluster.x, shape->cluster.y,
                                                       shape->cluster.z } };
    return count;
}
