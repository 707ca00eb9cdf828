#include "core/order/resource.h"

#include <utlist.h>

#define MAX_DEFERRED_BYTES GIB

static bool is_over(const StreamUse *use)
{
    return use->sequence <= use->stream->completed;
}

/* Forgets the uses that are over, and any on the stream `replaced`. */
static void prune(LastUse *last_use, const Stream *replaced)
{
    size_t kept = 0;
    for (size_t i = 0; i < last_use->others.count; i++) {
        StreamUse use = last_use->others.items[i];
        if (use.stream == replaced || is_over(&use))
            stream_release(use.stream);
        else
            last_use->others.items[kept++] = use;
    }
    last_use->others.count = kept;
}

bool last_use_order_streams(LastUse *last_use, Stream *stream, Error *err)
{
    if (!stream->is_default)
        return last_use_reserve(last_use, stream, err) &&
               stream_follow(stream, stream->device->default_stream, last_use->on_default, err);
    for (size_t i = 0; i < last_use->others.count; i++)
        if (!stream_follow(stream, last_use->others.items[i].stream,
                           last_use->others.items[i].sequence, err))
            return false;
    prune(last_use, NULL);
    return true;
}

void last_use_note_explicit(LastUse *last_use, Stream *stream)
{
    prune(last_use, stream);
    last_use->others.items[last_use->others.count++] =
        (StreamUse){ stream_retain(stream), stream->submitted };
}

bool last_use_merge(LastUse *to, const LastUse *from, Error *err)
{
    if (!LIST_RESERVE(to->others, to->others.count + from->others.count))
        return FAIL_NO_MEMORY(err);
    to->on_default = MAX(to->on_default, from->on_default);
    for (size_t i = 0; i < from->others.count; i++) {
        stream_retain(from->others.items[i].stream);
        to->others.items[to->others.count++] = from->others.items[i];
    }
    return true;
}

bool last_use_wait_for_others(const LastUse *last_use, const Stream *except, Error *err)
{
    for (size_t i = 0; i < last_use->others.count; i++) {
        const StreamUse *use = &last_use->others.items[i];
        if (use->stream != except && !stream_wait_for(use->stream, use->sequence, NULL, err))
            return false;
    }
    return true;
}

bool last_use_poll_others(const LastUse *last_use, bool *done, Error *err)
{
    *done = true;
    for (size_t i = 0; *done && i < last_use->others.count; i++) {
        const StreamUse *use = &last_use->others.items[i];
        if (!stream_wait_for(use->stream, use->sequence, done, err))
            return false;
    }
    return true;
}

bool last_use_wait(const LastUse *last_use, Device *device, Error *err)
{
    return device_usable(device, err) && last_use_wait_for_others(last_use, NULL, err) &&
           stream_wait_for(device->default_stream, last_use->on_default, NULL, err);
}

/* Pooled memory can be freed while the default stream still uses it. The block remembers that use,
 * and the next buffer in it inherits it. */
static bool can_destroy(const Device *device, Resource *resource)
{
    LastUse *last_use = &resource->last_use;
    prune(last_use, NULL);
    return !last_use->others.count &&
           (resource->pooled_bytes || last_use->on_default <= device->default_stream->completed);
}

static void destroy(Resource *resource)
{
    LIST_FREE(resource->last_use.others);
    resource->type->destroy(resource);
}

static bool may_be_capturing(Device *device)
{
    bool is_capturing;
    Error ignored;
    return !device_is_capturing(device, &is_capturing, &ignored) || is_capturing;
}

void resource_release(Device *device, Resource *resource)
{
    if (--resource->references)
        return;
    resource->type->drop(resource);
    /* A synchronous default stream has run all its work, so a host gets its memory back at once. A
     * device that checks for races between streams must see every wait, so none may be skipped. */
    if (!resource->pooled_bytes && !device->backend->is_asynchronous && device->work->streams &&
        (!device->is_checking || !device->work->streams->next))
        stream_note_idle(device->default_stream);
    if (can_destroy(device, resource) &&
        (resource->is_destroyed_silently || !may_be_capturing(device))) {
        destroy(resource);
        return;
    }
    DL_APPEND(device->work->deferred.oldest, resource);
    device->work->deferred.count++;
    device->work->deferred.bytes += resource->pooled_bytes;
}

void deferred_sweep(Device *device)
{
    /* Destroying one resource can release another, so the list is brought up to date first. */
    __auto_type list = &device->work->deferred;
    Resource *finished = NULL, *resource, *next;
    DL_FOREACH_SAFE (list->oldest, resource, next) {
        if (can_destroy(device, resource)) {
            // NOLINTNEXTLINE(*.NullDereference): it is in the list
            DL_DELETE(list->oldest, resource);
            list->count--;
            list->bytes -= resource->pooled_bytes;
            LL_PREPEND(finished, resource);
        }
    }
    list->count_after_poll = list->count;
    LL_FOREACH_SAFE (finished, resource, next) {
        destroy(resource);
    }
}

bool deferred_keep_short(Device *device, Error *err)
{
    __auto_type list = &device->work->deferred;
    bool has_doubled = list->count > 2 * list->count_after_poll;
    if ((!has_doubled && list->bytes <= MAX_DEFERRED_BYTES) || may_be_capturing(device))
        return true;
    if (!streams_poll(device, err))
        return false;
    deferred_sweep(device);
    while (list->bytes > MAX_DEFERRED_BYTES) {
        if (!last_use_wait(&list->oldest->last_use, device, err))
            return false;
        deferred_sweep(device);
    }
    return true;
}
