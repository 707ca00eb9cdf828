#include "core/order/capture.h"

#include <stdatomic.h>
#include <utlist.h>

/* What one graph keeps alive. */
typedef struct Capture {
    uint64_t id;
    atomic_int owners;          /* the device and the graph; the last to let go frees the struct */
    LIST(Resource *) resources; /* retained */
    Arena uploads;
    struct Capture *next;
} Capture;

/* The graph calls this from a thread of the driver's, where no CUDA call is allowed. */
static void disown(void *user)
{
    Capture *capture = user;
    if (atomic_fetch_sub(&capture->owners, 1) == 1)
        free(capture);
}

static void release(Device *device, Capture *capture)
{
    for (size_t i = 0; i < capture->resources.count; i++)
        resource_release(device, capture->resources.items[i]);
    LIST_FREE(capture->resources);
    arena_free(&capture->uploads);
    disown(capture);
}

void captures_collect(Device *device)
{
    for (Capture **link = &device->work->captures; *link;) {
        Capture *capture = *link;
        if (atomic_load(&capture->owners) == 1) {
            *link = capture->next;
            release(device, capture);
        } else {
            link = &capture->next;
        }
    }
}

void captures_release(Device *device)
{
    while (device->work->captures) {
        Capture *capture = device->work->captures;
        device->work->captures = capture->next;
        release(device, capture);
    }
}

static bool find_current(Device *device, Capture **out, Error *err)
{
    uint64_t id;
    if (!device_find_capture(device, &id, err))
        return false;
    *out = device->work->captures; /* the newest */
    if (*out && (*out)->id == id)
        return true;

    captures_collect(device);
    Capture *capture = *out = calloc(1, sizeof *capture);
    if (!capture)
        return FAIL_NO_MEMORY(err);
    capture->id = id;
    atomic_init(&capture->owners, 2);
    if (!device_watch_capture(device, disown, capture, err)) {
        disown(capture);
        return false;
    }
    LL_PREPEND(device->work->captures, capture);
    return true;
}

static bool keep(Capture *capture, Resource *resource, Error *err)
{
    if (!LIST_PUSH(capture->resources, resource))
        return FAIL_NO_MEMORY(err);
    resource->references++;
    return true;
}

bool capture_adopt(Stream *stream, Work *work, Error *err)
{
    Command *command = &work->command;
    Device *device = stream->device;
    if (!stream->is_default)
        return device_forbid_capture(device, "use another stream", err);
    if (command->kind == COMMAND_DOWNLOAD)
        return device_forbid_capture(device, "read an array", err);
    Capture *capture;
    if (!find_current(device, &capture, err) || (work->code && !keep(capture, work->code, err)))
        return false;
    for (size_t i = 0; i < work->buffer_count; i++)
        if (!buffer_usable(work->buffers[i], err) ||
            !keep(capture, &work->buffers[i]->resource, err))
            return false;

    work->batched = false;
    if (command->kind == COMMAND_LAUNCH)
        command->launch.is_captured = true;
    if (command->kind != COMMAND_UPLOAD)
        return true;
    /* The graph reads the host's bytes at each replay. */
    command->transfer.host =
        arena_copy(&capture->uploads, command->transfer.host, command->transfer.size);
    return command->transfer.host || FAIL_NO_MEMORY(err);
}

bool capture_upload_outside(Span to, const void *bytes, Error *err)
{
    Device *device = to.buffer->device;
    Command command = { .kind = COMMAND_UPLOAD,
                        .transfer = { span_address(to), to.size, (void *)bytes } };
    if (!last_use_wait(buffer_last_use(to.buffer), device, err) ||
        !device_create_object(device, &(ObjectRecipe){ .kind = OBJECT_STREAM }, &command.stream,
                              err))
        return false;
    bool ok = device_submit(device, &command, 1, sizeof command, &(Fault){ 0 }, err) &&
              device_wait(device, WAIT_STREAM, command.stream, NULL, err);
    device_destroy_object(device, OBJECT_STREAM, command.stream);
    return ok;
}
