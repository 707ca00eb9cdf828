/* Runs commands. Those of the default stream run to their end inside submit, and so do all commands
 * on a device that checks (races.h). The others go to the scheduler. */
#include "backends/cpu/internal.h"

#include "backends/cpu/blas.h"
#include "backends/cpu/fft/fft.h"
#include "base/util.h"
#include "os/clock.h"

#include <assert.h>

/* Returns NULL unless the device looks for races on the command's stream. */
static WorkSet *checked_stream(const BackendDevice *device, const Command *command)
{
    CpuStream *stream = command->stream;
    return stream && device->options.check ? &stream->earlier_work : NULL;
}

static bool launch(BackendDevice *device, const Command *command,
                   const MachineBackground *background, MachineAccess *access, Error *err)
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
                          .argument_size =
                              command->argument_size - view_bytes - command->launch.caller_size,
                          .view_count = command->launch.view_count,
                          .footprint = stream ? &footprint : NULL,
                          .background = background };
    job.views = (const MachineSpan *)(command_arguments(command) + job.argument_size);
    job.caller = command->launch.caller_size ? (const char *)job.views + view_bytes : NULL;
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

static void copy_texels(BackendDevice *device, const Command *command)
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

static WorkSet *work_before(BackendDevice *device, CpuStream *stream)
{
    return stream ? &stream->earlier_work : &device->default_stream;
}

static bool run_command(BackendDevice *device, const Command *command,
                        const MachineBackground *background, MachineAccess *access, Error *err)
{
    MachineSpan read = { 0 }, written = { 0 };
    switch (command->kind) {
    case COMMAND_LAUNCH:
        return launch(device, command, background, access, err);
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
        copy_texels(device, command);
        return true;
    case COMMAND_RECORD:
        *(CpuEvent *)command->event =
            (CpuEvent){ .nanoseconds = os_nanoseconds(),
                        .is_scripts = ((CpuEvent *)command->event)->is_scripts,
                        .earlier_work = *work_before(device, command->stream) };
        return true;
    case COMMAND_WAIT:
        work_set_add(work_before(device, command->stream),
                     ((const CpuEvent *)command->event)->earlier_work);
        return true;
    case COMMAND_LIBRARY:
        if (command->library == LIBRARY_BLAS)
            return cpu_blas_multiply(device, (const BlasMatmul *)command_arguments(command), err);
        return cpu_fft(device->machine, (const FftCall *)command_arguments(command), err);
    }
    return note_copy(device, command, read, written, access, err);
}

bool cpu_run_command(BackendDevice *device, const Command *command,
                     const MachineBackground *background, Fault *fault, Error *err)
{
    MachineAccess access = { 0 };
    if (run_command(device, command, background, &access, err))
        return true;
    *fault =
        (Fault){ access.address, access.range_address, access.range_size, access.name_position };
    return false;
}

static bool concerns_scheduler(const BackendDevice *device, const Command *command)
{
    if (command->stream)
        return !device->options.check;
    return (command->kind == COMMAND_RECORD || command->kind == COMMAND_WAIT) &&
           ((const CpuEvent *)command->event)->record;
}

bool cpu_submit(BackendDevice *device, const Command *first, size_t count, Fault *fault, Error *err)
{
    const Command *command = first;
    for (size_t i = 0; i < count; i++, command = command_next(command)) {
        bool is_queued = false;
        if (concerns_scheduler(device, command) &&
            !scheduler_offer(device->scheduler, command, &is_queued, err))
            return false;
        if (!is_queued && !cpu_run_command(device, command, NULL, fault, err))
            return false;
    }
    return true;
}

bool cpu_wait(BackendDevice *device, WaitKind kind, BackendHandle object, bool *done, Error *err)
{
    if (!device->options.check)
        return scheduler_wait(device->scheduler, kind, object, done, err);
    /* On a GPU, a poll that gpulua makes for itself may find the work still running, and the
     * script cannot tell. So that work counts as running for as long as it is remembered. */
    const CpuEvent *event = kind == WAIT_EVENT ? object : NULL;
    if (done && event && !event->is_scripts) {
        *done = !history_remembers(&device->history, event->earlier_work);
        return true;
    }
    history_forget(&device->history, kind == WAIT_DEVICE   ? NULL
                                     : kind == WAIT_STREAM ? work_before(device, object)
                                                           : &event->earlier_work);
    if (done)
        *done = true;
    return true;
}
