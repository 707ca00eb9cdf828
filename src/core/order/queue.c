#include "core/order/queue.h"

#include "core/order/fault.h"
#include "core/order/range_report.h"
#include "core/order/section.h"
#include "os/clock.h"

#include <string.h>

bool queue_append(Device *device, BackendHandle stream, const Command *command,
                  const void *arguments, Error *err)
{
    DeviceWork *work = device->work;
    size_t size = command_size(command);
    if (!LIST_RESERVE(work->commands, work->commands.count + size))
        return FAIL_NO_MEMORY(err);
    Command *copy = (Command *)(work->commands.items + work->commands.count);
    *copy = *command;
    copy->stream = stream;
    if (arguments)
        memcpy(copy + 1, arguments, command->argument_size);
    work->commands.count += size;
    work->command_count++;
    return true;
}

void queue_discard(Device *device)
{
    DeviceWork *work = device->work;
    work->command_count = work->commands.count = 0;
    work->has_batch = false;
}

static bool send_commands(Device *device, Error *err)
{
    DeviceWork *work = device->work;
    const Command *first = (const Command *)work->commands.items;
    Fault fault = { 0 };
    bool has_batch = work->has_batch;
    uint64_t started = device->runtime->observers ? os_nanoseconds() : 0;
    bool ok = device_submit(device, first, work->command_count, work->commands.count, &fault, err);
    if (started)
        work->busy_nanoseconds += os_nanoseconds() - started;
    /* Only a synchronous stream reports a fault here, and it is sent one command at a time. */
    if (!ok && err->kind == ERROR_FAULT)
        fault_explain(first, command_kernel(first), &fault, err);
    queue_discard(device);
    return ok || (has_batch && device_fail_earlier_work(device, err));
}

bool queue_flush(Device *device, Error *err)
{
    const DeviceWork *work = device->work;
    if (work->has_batch &&
        !device_forbid_capture(device, "send the launches of a gpu.batch that began earlier", err))
        return false;
    if (work->command_count <= 1)
        return !work->command_count || send_commands(device, err);
    Section section = section_open(device->runtime, "gpu.batch");
    bool ok = send_commands(device, err);
    section_close(device->runtime, &section);
    return ok;
}

bool queue_drain(Device *device, Error *err)
{
    return queue_prepare(device, err) && queue_flush(device, err) && device_ready(device, err);
}

bool queue_drain_from_now_on(Device *device, Error *err)
{
    device->submit_thread.is_disabled = true;
    return queue_drain(device, err);
}

bool queue_wait(Device *device, WaitKind kind, BackendHandle object, bool *done, Error *err)
{
    bool includes_default_stream = kind == WAIT_DEVICE || (kind == WAIT_STREAM && !object);
    return (!includes_default_stream || device_forbid_capture(device, "wait for the GPU", err)) &&
           queue_prepare(device, err) && queue_flush(device, err) &&
           device_wait(device, kind, object, done, err) && range_report_check(device, err);
}
