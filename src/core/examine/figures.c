/* The assembler's figures for a kernel, and how many of its blocks fit on a multiprocessor. */
#include "core/examine/analysis.h"

#include <stdio.h>

#define DEFAULT_ARCH 90

/* What one multiprocessor holds. `reserved` is the shared memory that the system takes from each
 * block. */
typedef struct {
    int arch, threads, blocks, shared, reserved;
} Multiprocessor;

/* For when there is no GPU to ask. An architecture that is not here takes the row before it. */
static const Multiprocessor multiprocessors[] = {
    { 50, 2048, 32, 64 << 10, 0 },      { 70, 2048, 32, 96 << 10, 0 },
    { 75, 1024, 16, 64 << 10, 0 },      { 80, 2048, 32, 164 << 10, 1024 },
    { 86, 1536, 16, 100 << 10, 1024 },  { 87, 1536, 16, 164 << 10, 1024 },
    { 89, 1536, 24, 100 << 10, 1024 },  { 90, 2048, 32, 228 << 10, 1024 },
    { 110, 1536, 24, 228 << 10, 1024 }, { 120, 1536, 24, 100 << 10, 1024 },
};

static Multiprocessor multiprocessor_of_arch(int arch)
{
    size_t row = COUNT_OF(multiprocessors) - 1;
    while (row && multiprocessors[row].arch > arch)
        row--;
    Multiprocessor found = multiprocessors[row];
    found.arch = arch;
    return found;
}

static bool ask_device(Device *device, Multiprocessor *out, Error *err)
{
    out->arch = (int)(10 * device->limits.major + device->limits.minor);
    out->threads = (int)device->limits.threads_per_multiprocessor;
    return device_attribute(device, ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, &out->blocks, err) &&
           device_attribute(device, ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, &out->shared,
                            err) &&
           device_attribute(device, ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, &out->reserved,
                            err);
}

/* A thread gets registers eight at a time, from one of a multiprocessor's four register files. */
static void find_occupancy(Multiprocessor holds, Dim3 block, uint64_t shared, KernelFigures *out)
{
    enum { REGISTER_GRANULE = 8, FILES = 4, SHARED_GRANULE = 128 };
    uint64_t warps = divide_up(dim3_total(block), MACHINE_WARP_SIZE);
    uint64_t slots = (uint64_t)holds.threads / MACHINE_WARP_SIZE;
    uint64_t of_warp = round_up(MAX(out->registers, 1), REGISTER_GRANULE) * MACHINE_WARP_SIZE;
    uint64_t of_block = round_up(MAX(shared + (uint64_t)holds.reserved, 1), SHARED_GRANULE);
    const struct {
        const char *name;
        uint64_t blocks;
    } limits[] = {
        { "threads", slots / warps },
        { "blocks", (uint64_t)holds.blocks },
        { "registers", REGISTERS_PER_BLOCK / FILES / of_warp * FILES / warps },
        { "shared memory", (uint64_t)holds.shared / of_block },
    };
    size_t least = 0;
    for (size_t i = 1; i < COUNT_OF(limits); i++)
        if (limits[i].blocks < limits[least].blocks)
            least = i;
    out->limited_by = limits[least].name;
    out->occupancy = (double)(limits[least].blocks * warps) / (double)slots;
}

/* Leaves *out as zeros if the assembler gives no figures. */
static bool assemble(const ExaminedLaunch *launch, KernelResources *out, int *arch, Error *err)
{
    static const char directive[] = "\n.target sm_";
    LoadedProgram *loaded = launch->function->loaded;
    Program *native;
    if (!module_compile_variant(launch->module, loaded, "sm_90", false, &native, err))
        return err->kind == ERROR_COMPILE || err->kind == ERROR_UNAVAILABLE;
    const KernelInfo *kernel =
        native ? program_same_kernel(native, launch->function->kernel) : NULL;
    if (kernel && program_kernel_resources(native, kernel, out)) {
        const char *target = native->ptx.size ? strstr(native->ptx.data, directive) : NULL;
        *arch = target ? (int)strtol(target + strlen(directive), NULL, 10) : DEFAULT_ARCH;
    }
    program_destroy(native);
    return true;
}

bool find_figures(const ExaminedLaunch *launch, const Replica *replica, KernelFigures *out,
                  Error *err)
{
    Device *device = launch->function->loaded->device;
    const FunctionInfo *info = &launch->function->info;
    KernelResources resources = { 0 };
    Multiprocessor holds;
    uint64_t shared = replica->launch.dynamic_shared;
    if (device->backend->runs_machine_code) {
        resources = (KernelResources){ info->registers, info->local_size };
        shared += info->shared_size;
        if (!ask_device(device, &holds, err))
            return false;
    } else {
        int arch = 0;
        if (!assemble(launch, &resources, &arch, err))
            return false;
        if (!arch)
            return true;
        shared += replica->info.shared_size;
        holds = multiprocessor_of_arch(arch);
    }
    snprintf(out->arch, sizeof out->arch, "sm_%d", holds.arch);
    out->registers = resources.registers;
    /* The local arrays that the PTX declares are not spills. */
    out->spilled_bytes = resources.local_size - MIN(resources.local_size, replica->info.local_size);
    find_occupancy(holds, replica->launch.block, shared, out);
    return true;
}
