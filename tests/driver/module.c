/* Modules and their functions. Only PTX can run, so a cubin is always refused. If a real driver
 * would have loaded the cubin, the error is the one that makes callers try the same code's PTX. */
#include "simulator.h"

#include <elf.h>
#include <stdio.h>

typedef struct {
    Object object;
    MachineCode *code;
} Module;

/* True if this thread's last image was a cubin that a real driver would run. The PTX that is loaded
 * in its place then skips the version check, because real drivers take any cubin of their major
 * version although they take no PTX newer than themselves. */
static _Thread_local bool replaces_cubin;

static CUresult judge_cubin(const char *image)
{
    enum { FIRST_ABI_WITH_NOTES = 8 };
    static const char release[] = "Cuda compilation tools, release ";
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    bool has_notes = header.e_ident[EI_ABIVERSION] >= FIRST_ABI_WITH_NOTES;
    const char *note = memmem(image, header.e_shoff, release, strlen(release));
    long toolkit_major = note ? strtol(note + strlen(release), NULL, 10) : header.e_version / 10;
    int arch = (int)(header.e_flags >> (has_notes ? 8 : 0) & 0xff);
    if (toolkit_major > settings.version / 1000)
        return CUDA_ERROR_INVALID_IMAGE;
    replaces_cubin = arch / 10 == settings.capability / 10 && arch <= settings.capability;
    return CUDA_ERROR_NO_BINARY_FOR_GPU;
}

/* Returns 84 for PTX 8.4. PTX's version follows CUDA's, except that CUDA 12.6 brought no new
 * PTX. */
static long newest_ptx_version(void)
{
    int major = settings.version / 1000, minor = settings.version % 1000 / 10;
    return 10 * (major - 4) + minor - (major == 12 && minor >= 6);
}

static CUresult judge_ptx(const char *ptx, bool checks_version, Error *err)
{
    const char *version = strstr(ptx, ".version "), *target = strstr(ptx, ".target sm_");
    if (!version || !target)
        return CUDA_SUCCESS; /* the interpreter will accept or refuse it */
    char *end;
    long major = strtol(version + strlen(".version "), &end, 10), minor = strtol(end + 1, NULL, 10);
    if (checks_version && 10 * major + minor > newest_ptx_version()) {
        error_set(err, ERROR_COMPILE, "Unsupported .version %ld.%ld", major, minor);
        return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    }
    long arch = strtol(target + strlen(".target sm_"), &end, 10);
    if (arch > settings.capability || (*end == 'a' && arch != settings.capability) ||
        (*end == 'f' && arch / 10 != settings.capability / 10)) {
        error_set(err, ERROR_COMPILE, "the PTX's .target does not suit sm_%d", settings.capability);
        return CUDA_ERROR_INVALID_PTX;
    }
    return CUDA_SUCCESS;
}

static void clean_up(void *object)
{
    Module *module = object;
    for (Function *function = object_next(KIND_FUNCTION, NULL), *next; function; function = next) {
        next = object_next(KIND_FUNCTION, function);
        if (function->module == module)
            object_destroy(function);
    }
    for (Memory *memory = object_next(KIND_MEMORY, NULL), *next; memory; memory = next) {
        next = object_next(KIND_MEMORY, memory);
        if (memory->module == module)
            object_destroy(memory);
    }
    machine_unload(module->code);
}

static CUresult load(CUmodule *out, const char *image, Error *err)
{
    bool checks_version = !replaces_cubin;
    replaces_cubin = false;
    if (starts_with(image, ELFMAG))
        return judge_cubin(image);
    CUresult result = judge_ptx(image, checks_version, err);
    if (result)
        return result;
    MachineCode *code;
    schedule_pause();
    if (!machine_load(machine, image, strlen(image), &code, err))
        return err->kind == ERROR_COMPILE ? CUDA_ERROR_INVALID_PTX : CUDA_ERROR_OUT_OF_MEMORY;
    Module *module = object_create(KIND_MODULE, sizeof *module, current_context(), clean_up);
    module->code = code;
    *out = module->object.handle;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadDataEx(CUmodule *out, const void *image, unsigned count, CUjit_option *options,
                            void **values)
{
    ENTER(NEEDS_CONTEXT);
    char *log = NULL;
    size_t log_size = 0;
    for (unsigned i = 0; i < count; i++) {
        if (options[i] == CU_JIT_ERROR_LOG_BUFFER)
            log = values[i];
        if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
            log_size = (uintptr_t)values[i];
    }
    Error err = { 0 };
    CUresult result = load(out, image, &err);
    if (log)
        snprintf(log, log_size, "%s", err.message);
    return result;
}

CUresult cuModuleUnload(CUmodule handle)
{
    ENTER(NEEDS_CONTEXT);
    CUresult result = capture_forbid_unsafe_call();
    if (result)
        return result;
    Module *module = object_use(KIND_MODULE, handle);
    if (!module)
        return CUDA_ERROR_INVALID_HANDLE;
    result = schedule_wait_for_context(module->object.context);
    schedule_pause();
    object_destroy(module);
    return result;
}

static CUresult use_module(CUmodule handle, Module **out)
{
    schedule_pause();
    *out = object_use(KIND_MODULE, handle);
    if (!*out)
        return CUDA_ERROR_INVALID_HANDLE;
    if ((*out)->object.context != current_context())
        return misuse(CUDA_ERROR_INVALID_HANDLE, "the module is of another context");
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr *address_out, size_t *size_out, CUmodule handle,
                           const char *name)
{
    ENTER(NEEDS_CONTEXT);
    Module *module;
    CUresult result = use_module(handle, &module);
    if (result)
        return result;
    uint64_t address;
    size_t size;
    Error err;
    if (!machine_find_global(module->code, name, &address, &size, &err))
        return CUDA_ERROR_NOT_FOUND;
    if (!memory_find(address, size))
        memory_add(MEMORY_VARIABLE, address, machine_resolve(machine, address, size), size)
            ->module = module;
    if (address_out)
        *address_out = address;
    if (size_out)
        *size_out = size;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *out, CUmodule handle, const char *name)
{
    ENTER(NEEDS_CONTEXT);
    Module *module;
    CUresult result = use_module(handle, &module);
    if (result)
        return result;
    MachineKernel *kernel;
    MachineKernelInfo info;
    Error err;
    if (!machine_find_kernel(module->code, name, &kernel, &info, &err)) {
        if (err.kind == ERROR_INVALID)
            return CUDA_ERROR_NOT_FOUND;
        fprintf(stderr, "simulated driver: %s\n", err.message);
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    Function *function = object_create(KIND_FUNCTION, sizeof *function, current_context(), NULL);
    function->module = module;
    function->kernel = kernel;
    function->info = info;
    function->max_dynamic_shared = MACHINE_STATIC_SHARED - info.shared_size;
    *out = function->object.handle;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction handle)
{
    ENTER(NEEDS_NO_FAULT);
    const Function *function = object_use(KIND_FUNCTION, handle);
    if (!function)
        return CUDA_ERROR_INVALID_HANDLE;
    const uint32_t values[CU_FUNC_ATTRIBUTE_MAX] = {
        [CU_FUNC_ATTRIBUTE_NUM_REGS] = 32, /* nothing is assembled; 32 never limits a launch */
        [CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = function->info.max_threads,
        [CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES] = function->info.shared_size,
        [CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES] = function->info.local_size,
        [CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = function->max_dynamic_shared,
    };
    if (attribute >= CU_FUNC_ATTRIBUTE_MAX)
        return CUDA_ERROR_INVALID_VALUE;
    *value = (int)values[attribute];
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value)
{
    ENTER(NEEDS_NO_FAULT);
    Function *function = object_use(KIND_FUNCTION, handle);
    if (!function)
        return CUDA_ERROR_INVALID_HANDLE;
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (value < 0 || (uint32_t)value + function->info.shared_size > MAX_SHARED)
        return CUDA_ERROR_INVALID_VALUE;
    function->max_dynamic_shared = (uint32_t)value;
    return CUDA_SUCCESS;
}
