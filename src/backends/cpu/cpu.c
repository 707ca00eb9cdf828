/* The CPU platform: its device, memory and objects. commands.c runs its work. */
#include "backends/cpu/internal.h"

#include "base/util.h"
#include "os/pages.h"

#include <stdio.h>

static bool cpu_enumerate(const BackendOptions *options, PlatformSummary *out, Error *err)
{
    (void)options, (void)err;
    *out = (PlatformSummary){ .device_count = 1,
                              .host_device = -1,
                              .can_isolate = true,
                              .version = "gpulua " GPULUA_VERSION };
    return true;
}

static void print_to_stdout(void *user, const char *text, size_t size)
{
    (void)user;
    fwrite(text, 1, size, stdout);
}

static bool cpu_open(int index, const BackendOptions *options, BackendDevice **out, Error *err)
{
    (void)index;
    BackendDevice *device = calloc(1, sizeof *device);
    if (!device)
        return FAIL_NO_MEMORY(err);
    device->options = *options;
    if (!options->print)
        device->options.print = print_to_stdout;
    MachineOptions machine = { .check = options->check,
                               .trap_nan = options->trap_nan,
                               .threads = options->threads,
                               .time_limit = options->time_limit,
                               .interrupt = options->interrupt,
                               .print = device->options.print,
                               .user = options->user };
    if (!machine_create(&machine, &device->machine, err)) {
        free(device);
        return false;
    }
    device->scheduler =
        scheduler_create((SchedulerSetup){ cpu_run_command, device, &device->options });
    if (!device->scheduler) {
        machine_destroy(device->machine);
        free(device);
        return FAIL_NO_MEMORY(err);
    }
    os_describe_host(&device->host);
    *out = device;
    return true;
}

static void cpu_close(BackendDevice *device)
{
    scheduler_destroy(device->scheduler);
    history_forget(&device->history, NULL);
    machine_destroy(device->machine);
    free(device);
}

/* The total is limited here, because Linux would promise more memory than it has, and kill the
 * process when the pages are touched. */
static bool cpu_alloc(BackendDevice *device, MemoryKind kind, Region *region, Error *err)
{
    (void)kind;
    bool fits = region->size <= device->host.memory_size - device->allocated;
    region->host = fits ? os_pages_alloc(region->size) : NULL;
    if (!region->host)
        return FAIL(err, ERROR_DEVICE_MEMORY, "the host has too little memory");
    device->allocated += region->size;
    return true;
}

static void cpu_release(BackendDevice *device, MemoryKind kind, const Region *region)
{
    (void)kind;
    os_pages_free(region->host, region->size);
    device->allocated -= region->size;
}

static bool cpu_texture_create(BackendDevice *device, const TextureFormat *format,
                               BackendHandle *out, Error *err)
{
    CpuTexture *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(err);
    self->memory.size = texture_size(format);
    if (cpu_alloc(device, MEMORY_DEVICE, &self->memory, err)) {
        self->texture = (MachineTexture){ *format, self->memory.host };
        if (machine_add_texture(device->machine, &self->texture, self->handles, err)) {
            *out = self;
            return true;
        }
        cpu_release(device, MEMORY_DEVICE, &self->memory);
    }
    free(self);
    return false;
}

static void cpu_texture_destroy(BackendDevice *device, CpuTexture *self)
{
    machine_unmap(device->machine, self->handles[FACE_TEXTURE]);
    cpu_release(device, MEMORY_DEVICE, &self->memory);
    free(self);
}

static bool cpu_map(BackendDevice *device, Region *region, bool is_host_writable, Error *err)
{
    if (!machine_map(device->machine, region->host, region->size, &region->address, err))
        return false;
    if (is_host_writable)
        machine_mark_written(device->machine, region->address, region->size);
    return true;
}

static bool cpu_remap(BackendDevice *device, const Region *region, Error *err)
{
    return machine_remap(device->machine, region->host, region->size, region->address, err);
}

static bool cpu_alias(BackendDevice *device, const Region *region, Error *err)
{
    return machine_alias(device->machine, region->address, (uintptr_t)region->host, err);
}

static void cpu_unmap(BackendDevice *device, const Region *region)
{
    machine_unmap(device->machine, region->address);
}

static bool load(BackendDevice *device, const ObjectRecipe *recipe, BackendHandle *out, Error *err)
{
    MachineCode *code;
    if (!recipe->code.ptx)
        return FAIL(err, ERROR_UNAVAILABLE,
                    "a cubin runs only on a GPU; the CPU device needs CUDA source or PTX");
    if (!machine_load(device->machine, recipe->code.ptx, recipe->code.ptx_size, &code, err))
        return false;
    if (recipe->code.is_built_in)
        machine_mark_built_in(code);
    *out = code;
    return true;
}

static bool create_stream(int priority, BackendHandle *out, Error *err)
{
    CpuStream *stream = calloc(1, sizeof *stream);
    if (!stream)
        return FAIL_NO_MEMORY(err);
    stream->priority = priority;
    *out = stream;
    return true;
}

static bool cpu_create(BackendDevice *device, const ObjectRecipe *recipe, BackendHandle *out,
                       Error *err)
{
    switch (recipe->kind) {
    case OBJECT_STREAM:
        return create_stream(recipe->priority, out, err);
    case OBJECT_EVENT:
        *out = calloc(1, sizeof(CpuEvent));
        if (*out)
            ((CpuEvent *)*out)->is_scripts = recipe->is_scripts;
        return *out || FAIL_NO_MEMORY(err);
    case OBJECT_TEXTURE:
        return cpu_texture_create(device, &recipe->texture.format, out, err);
    case OBJECT_IMPORTED_MEMORY:
        return cpu_memory_import(device, recipe, out, err);
    default:
        return load(device, recipe, out, err);
    }
}

static void cpu_destroy(BackendDevice *device, ObjectKind kind, BackendHandle object)
{
    if (kind == OBJECT_CODE) {
        history_forget_code(&device->history, object);
        machine_unload(object);
    } else if (kind == OBJECT_TEXTURE) {
        cpu_texture_destroy(device, object);
    } else if (kind == OBJECT_IMPORTED_MEMORY) {
        cpu_imported_memory_destroy(device, object);
    } else if (kind == OBJECT_STREAM) {
        scheduler_destroy_stream(device->scheduler, object);
    } else {
        scheduler_destroy_event(device->scheduler, object);
    }
}

static bool cpu_lookup(BackendDevice *device, Symbol *symbol, Error *err)
{
    if (!symbol->offsets) {
        Region *variable = &symbol->variable;
        if (!machine_find_global(symbol->code, symbol->name, &variable->address, &variable->size,
                                 err))
            return false;
        variable->host = machine_resolve(device->machine, variable->address, variable->size);
        return true;
    }
    MachineKernel *kernel;
    MachineKernelInfo info;
    if (!machine_find_kernel(symbol->code, symbol->name, &kernel, &info, err))
        return false;
    symbol->function = (FunctionInfo){ .object = kernel,
                                       .registers = info.registers,
                                       .shared_size = info.shared_size,
                                       .local_size = info.local_size,
                                       .max_threads = info.max_threads,
                                       .required_block = info.required_block };
    return true;
}

static void cpu_stop(BackendDevice *device)
{
    scheduler_stop(device->scheduler);
}

const Backend cpu_backend = {
    CPU_TRAITS,           .enumerate = cpu_enumerate, .open = cpu_open,     .close = cpu_close,
    .alloc = cpu_alloc,   .release = cpu_release,     .map = cpu_map,       .remap = cpu_remap,
    .alias = cpu_alias,   .unmap = cpu_unmap,         .create = cpu_create, .destroy = cpu_destroy,
    .lookup = cpu_lookup, .query = cpu_query,         .submit = cpu_submit, .wait = cpu_wait,
    .stop = cpu_stop,
};
