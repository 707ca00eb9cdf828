#include "core/code/views.h"

#include "core/memory/device_memory.h"
#include "core/memory/strides.h"

#include <string.h>

/* Whether the kernel may also reach the buffer as a variable, or through another pointer. */
static bool has_other_route(const Work *launch, size_t given_count, const Buffer *buffer)
{
    for (size_t i = given_count; i < launch->buffer_count; i++)
        if (launch->buffers[i] == buffer)
            return true;
    return buffer->is_shared || (buffer->device->memory->holders && buffer->attachments);
}

bool submit_with_views(Stream *stream, const Work *launch, const PointerRefList *given,
                       const char *caller, Error *err)
{
    size_t size = round_up(launch->command.argument_size, sizeof(uint64_t));
    size_t caller_size = caller ? strlen(caller) + 1 : 0;
    unsigned char *bytes = calloc(size + given->count * sizeof(LaunchView) + caller_size + 1, 1);
    if (!bytes)
        return FAIL_NO_MEMORY(err);
    memcpy(bytes, launch->arguments, launch->command.argument_size);
    Work work = *launch;
    work.command.argument_size = (uint32_t)size;
    for (size_t i = 0; i < given->count; i++) {
        Span span = array_footprint(given->items[i].target);
        if (span.buffer->handles || has_other_route(launch, given->count, span.buffer))
            continue;
        LaunchView view = { span_address(span), span.size };
        memcpy(bytes + work.command.argument_size, &view, sizeof view);
        work.command.argument_size += sizeof view;
        work.command.launch.view_count++;
    }
    if (caller)
        memcpy(bytes + work.command.argument_size, caller, caller_size);
    work.command.argument_size += (uint32_t)caller_size;
    work.command.launch.caller_size = (uint16_t)caller_size;
    work.arguments = bytes;
    bool ok = work_submit(stream, &work, err);
    free(bytes);
    return ok;
}
