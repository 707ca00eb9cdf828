/* The CPU platform. Each command runs to its end inside submit, so there is never anything to
 * wait for. Streams and events matter only to the search for races (streams.h). */
#include "backends/cpu/internal.h"

#include "backends/cpu/fft/fft.h"
#include "base/util.h"
#include "os/clock.h"
#include "os/pages.h"

#include <assert.h>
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
    MachineOptions machine = { .check = options->check,
                               .trap_nan = options->trap_nan,
                               .interrupt = options->interrupt,
                               .print = options->print ? options->print : print_to_stdout,
                               .user = options->user };
    if (!machine_create(&machine, &device->machine, err)) {
        free(device);
        return false;
    }
    device->is_checking = options->check;
    os_describe_host(&device->host);
    *out = device;
    return true;
}

static void cpu_close(BackendDevice *device)
{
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

static void cpu_texture_copy(BackendDevice *device, const Command *command)
{
    const Region *memory = &((const CpuTexture *)command->texels.texture)->memory;
    void *bytes = machine_resolve(device->machine, command->texels.address, memory->size);
    if (command->texels.is_write) {
        memcpy(memory->host, bytes, memory->size);
    } else {
        memcpy(bytes, memory->host, memory->size);
        machine_mark_written(device->machine, command->texels.address, memory->size);
    }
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

static bool cpu_create(BackendDevice *device, const ObjectRecipe *recipe, BackendHandle *out,
                       Error *err)
{
    switch (recipe->kind) {
    case OBJECT_STREAM:
        *out = calloc(1, sizeof(WorkSet));
        return *out || FAIL_NO_MEMORY(err);
    case OBJECT_EVENT:
        *out = calloc(1, sizeof(CpuEvent));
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
    } else {
        free(object);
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

/* Returns NULL unless the device looks for races on the command's stream. */
static WorkSet *checked_stream(const BackendDevice *device, const Command *command)
{
    return device->is_checking ? command->stream : NULL;
}

static bool launch(BackendDevice *device, const Command *command, MachineAccess *access, Error *err)
{
    static_assert(sizeof(LaunchView) == sizeof(MachineSpan), "views are copied as spans");
    const LaunchShape *shape = &command->launch.shape;
    size_t view_bytes = command->launch.view_count * sizeof(LaunchView);
    WorkSet *stream = checked_stream(device, command);
    MachineFootprint *footprint = NULL;
    MachineLaunch job = { .kernel = command->launch.function,
                          .grid = shape->grid,
                          .block = shape->block,
                          .dynamic_shared = shape->shared,
                          .cooperative = shape->cooperative,
                          .arguments = command_arguments(command),
                          .argument_size = command->argument_size - view_bytes,
                          .view_count = command->launch.view_count,
                          .footprint = stream ? &footprint : NULL };
    job.views = (const MachineSpan *)(command_arguments(command) + job.argument_size);
    return machine_launch(device->machine, &job, access, err) &&
           (!footprint ||
            history_add(&device->history, device->machine, stream, footprint, access, err));
}

/* Looks for a race between a copy or a fill and the work of other streams. */
static bool note_copy(BackendDevice *device, const Command *command, MachineSpan read,
                      MachineSpan written, MachineAccess *access, Error *err)
{
    WorkSet *stream = checked_stream(device, command);
    if (!stream)
        return true;
    MachineFootprint *footprint = machine_footprint_of_copy(read, written);
    return footprint
               ? history_add(&device->history, device->machine, stream, footprint, access, err)
               : FAIL_NO_MEMORY(err);
}

static void fill(Machine *machine, const Command *command)
{
    size_t width = command->fill.width, size = command->fill.count * width;
    unsigned char *bytes = machine_resolve(machine, command->fill.address, size);
    if (width == 1) {
        memset(bytes, (int)command->fill.pattern, size);
    } else {
        memcpy(bytes, &command->fill.pattern, width);
        for (size_t done = width, step; done < size; done += step) {
            /* Small steps keep the source in the cache. */
            step = MIN(MIN(done, 16 * KIB), size - done);
            memcpy(bytes + done, bytes, step);
        }
    }
    machine_mark_written(machine, command->fill.address, size);
}

static void transfer(Machine *machine, const Command *command)
{
    uint64_t address = command->transfer.address, size = command->transfer.size;
    void *bytes = machine_resolve(machine, address, size);
    if (command->kind == COMMAND_DOWNLOAD) {
        memmove(command->transfer.host, bytes, size);
    } else {
        memmove(bytes, command->transfer.host, size);
        machine_mark_written(machine, address, size);
    }
}

static WorkSet *work_before(BackendDevice *device, BackendHandle stream)
{
    return stream ? stream : &device->default_stream;
}

static bool run_command(BackendDevice *device, const Command *command, MachineAccess *access,
                        Error *err)
{
    MachineSpan read = { 0 }, written = { 0 };
    switch (command->kind) {
    case COMMAND_LAUNCH:
        return launch(device, command, access, err);
    case COMMAND_COPY:
        read = (MachineSpan){ command->copy.from, command->copy.size };
        written = (MachineSpan){ command->copy.to, command->copy.size };
        machine_copy(device->machine, written.address, read.address, read.size);
        break;
    case COMMAND_UPLOAD:
        written = (MachineSpan){ command->transfer.address, command->transfer.size };
        transfer(device->machine, command);
        break;
    case COMMAND_DOWNLOAD: /* the core has waited for the other streams */
        transfer(device->machine, command);
        return true;
    case COMMAND_FILL:
        written = (MachineSpan){ command->fill.address, command->fill.count * command->fill.width };
        fill(device->machine, command);
        break;
    case COMMAND_TEXELS:
        cpu_texture_copy(device, command);
        return true;
    case COMMAND_RECORD:
        *(CpuEvent *)command->event =
            (CpuEvent){ os_nanoseconds(), *work_before(device, command->stream) };
        return true;
    case COMMAND_WAIT:
        work_set_add(work_before(device, command->stream),
                     ((const CpuEvent *)command->event)->earlier_work);
        return true;
    case COMMAND_LIBRARY: /* the only library here is LIBRARY_FFT */
        return cpu_fft(device->machine, (const FftCall *)command_arguments(command), err);
    }
    return note_copy(device, command, read, written, access, err);
}

static bool cpu_submit(BackendDevice *device, const Command *first, size_t count, Fault *fault,
                       Error *err)
{
    const Command *command = first;
    for (size_t i = 0; i < count; i++, command = command_next(command)) {
        MachineAccess access = { 0 };
        if (!run_command(device, command, &access, err)) {
            *fault = (Fault){ access.address, access.range_address, access.range_size,
                              access.name_position };
            return false;
        }
    }
    return true;
}

static bool cpu_wait(BackendDevice *device, WaitKind kind, BackendHandle object, bool *done,
                     Error *err)
{
    (void)err;
    history_forget(&device->history, kind == WAIT_DEVICE   ? NULL
                                     : kind == WAIT_STREAM ? work_before(device, object)
                                                           : &((CpuEvent *)object)->earlier_work);
    if (done)
        *done = true;
    return true;
}

const Backend cpu_backend = {
    CPU_TRAITS,           .enumerate = cpu_enumerate, .open = cpu_open,     .close = cpu_close,
    .alloc = cpu_alloc,   .release = cpu_release,     .map = cpu_map,       .remap = cpu_remap,
    .alias = cpu_alias,   .unmap = cpu_unmap,         .create = cpu_create, .destroy = cpu_destroy,
    .lookup = cpu_lookup, .query = cpu_query,         .submit = cpu_submit, .wait = cpu_wait,
};
