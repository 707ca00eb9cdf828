#include "core/order/work.h"

#include "core/order/capture.h"
#include "core/order/observer.h"

static bool order_after_earlier_uses(Stream *stream, const Work *work, Error *err)
{
    for (size_t i = 0; i < work->buffer_count; i++) {
        if (!buffer_usable(work->buffers[i], err))
            return false;
        if (!stream->is_default)
            buffer_note_host_work(work->buffers[i]);
        if (!last_use_order(buffer_last_use(work->buffers[i]), stream, err))
            return false;
    }
    return !work->code || last_use_reserve(&work->code->last_use, stream, err);
}

static bool enqueue(Stream *stream, const Work *work, Error *err)
{
    if (!queue_append(stream->device, stream->object, &work->command, work->arguments, err))
        return false;
    stream_next_sequence(stream, work->name);
    if (work->code)
        last_use_note(&work->code->last_use, stream);
    for (size_t i = 0; i < work->buffer_count; i++)
        last_use_note(buffer_last_use(work->buffers[i]), stream);
    return true;
}

/* A synchronous device raises a fault at its launch, which it could not do for one that waited. */
static bool may_wait_in_queue(const Device *device, const Work *work)
{
    return work->batched && device->backend->is_asynchronous &&
           device->work->command_count < QUEUE_MAX_BATCH &&
           !observers_time_each_work(device->runtime);
}

static bool send(Stream *stream, const Work *work, Error *err)
{
    Device *device = stream->device;
    WorkObserver *observers = device->runtime->observers;
    if (!order_after_earlier_uses(stream, work, err))
        return false;
    for (WorkObserver *each = observers; each; each = each->next)
        if (each->before_work && !each->before_work(each, stream, work, err))
            return false;
    if (!enqueue(stream, work, err))
        return false;
    if (may_wait_in_queue(device, work)) {
        device->work->has_batch = true;
        return true;
    }
    if (!queue_flush(device, err))
        return false;
    for (WorkObserver *each = observers; each; each = each->next)
        if (each->after_work && !each->after_work(each, stream, err))
            return false;
    return true;
}

/* A kernel may write through an address that it was given in an earlier launch. */
static bool prepare_writes(Device *device, const Work *work, Error *err)
{
    CommandKind kind = work->command.kind;
    if (kind == COMMAND_LAUNCH)
        return device->work->before_write(device, NULL, err);
    bool is_transfer = kind != COMMAND_LIBRARY && kind != COMMAND_TEXELS;
    for (size_t i = 0; !is_transfer && i < work->buffer_count; i++)
        if (!buffer_prepare_write(work->buffers[i], err))
            return false;
    return true;
}

bool work_submit(Stream *stream, const Work *work, Error *err)
{
    Device *device = stream->device;
    bool is_captured;
    if (device->work->before_write && !prepare_writes(device, work, err))
        return false;
    if (!queue_prepare(device, err) || !device_is_capturing(device, &is_captured, err))
        return false;
    if (is_captured) {
        Work replayable = *work;
        return queue_flush(device, err) && capture_adopt(stream, &replayable, err) &&
               send(stream, &replayable, err);
    }
    /* Throttle only between batches. A marker would split a batch, whose graph would not recur. */
    return (device->work->command_count || stream_throttle(stream, err)) && send(stream, work, err);
}

static void release_finished(Device *device)
{
    captures_collect(device);
    streams_note_idle(device);
    deferred_sweep(device);
    streams_sweep(device);
}

bool device_sync(Device *device, Error *err)
{
    if (!queue_wait(device, WAIT_DEVICE, NULL, NULL, err))
        return false;
    release_finished(device);
    return true;
}

void device_quiesce(Device *device)
{
    /* Try twice: the first call may fail while sending queued work, before it has waited. */
    for (int attempt = 0; attempt < 2; attempt++) {
        Error ignored;
        device->has_pending_error = false;
        if (queue_wait(device, WAIT_DEVICE, NULL, NULL, &ignored))
            break;
    }
    queue_discard(device);
    captures_release(device);
    release_finished(device);
}
