#include "core/graphics/vulkan.h"

#include "core/memory/device_memory.h"
#include "core/memory/recovery.h"
#include "core/order/work.h"
#include "os/ipc.h"

#include <inttypes.h>

/* Memory or a semaphore. It belongs to its buffer. */
typedef struct {
    Attachment attachment;
    Recoverable recoverable;
    Device *device;
    ObjectKind kind;
    BackendHandle object;
} Import;

static void destroy(void *user)
{
    Import *import = user;
    device_destroy_object(import->device, import->kind, import->object);
    free(import);
}

static void on_buffer_dropped(Attachment *attachment)
{
    Import *import = (Import *)attachment;
    __auto_type imported = &import->device->memory->imported;
    BufferList *buffers = &imported->buffers;
    size_t index = 0;
    while (buffers->items[index] != import->recoverable.buffer)
        index++;
    buffers->items[index] = buffers->items[--buffers->count];
    if (!buffers->count)
        LIST_FREE(*buffers);
    if (import->kind == OBJECT_IMPORTED_MEMORY) {
        imported->last_use_of_dropped = import->device->default_stream->submitted;
        recovery_unregister(&import->recoverable);
    }
}

static bool locate(const Import *memory, Region *out, Error *err)
{
    Query query = { .kind = QUERY_IMPORTED, .imported.object = memory->object };
    if (!device_query(memory->device, &query, err))
        return false;
    *out = query.imported.region;
    if (memory->device->backend->is_isolated)
        out->host = NULL; /* it was the worker's pointer */
    return true;
}

/* Asking where the memory is makes a new worker process import it. Its contents are Vulkan's, and
 * so have survived. A semaphore is imported again at its next use. */
static bool restore(Recoverable *recoverable, Error *err)
{
    return locate(recoverable->buffer->owner.user, &recoverable->buffer->region, err);
}

/* Comes before the device's context is made, which could open a file under a closed number. */
static bool check_open(int descriptor, Error *err)
{
    int duplicate;
    if (!os_descriptor_duplicate(descriptor, &duplicate, err))
        return false;
    os_descriptor_close(duplicate);
    return true;
}

static bool import_object(Device *device, const ObjectRecipe *recipe, Import **out, Error *err)
{
    static const AttachmentType type = { .release = on_buffer_dropped };
    Import *import = calloc(1, sizeof *import);
    if (!import)
        return FAIL_NO_MEMORY(err);
    import->device = device;
    import->kind = recipe->kind;
    bool is_memory = recipe->kind == OBJECT_IMPORTED_MEMORY;
    Region region = { .address = 1 }; /* a semaphore has no address, but 0 would ask for one */
    Buffer *buffer;
    if (!device_create_object(device, recipe, &import->object, err) ||
        (is_memory && !locate(import, &region, err)) ||
        !buffer_borrow(device, region, (ExternalOwner){ destroy, import }, &buffer, err)) {
        destroy(import);
        return false;
    }
    if (!LIST_PUSH(device->memory->imported.buffers, buffer)) {
        buffer_release(buffer);
        return FAIL_NO_MEMORY(err);
    }
    buffer_attach(buffer, &import->attachment, &type);
    import->recoverable =
        (Recoverable){ .buffer = buffer, .description = "Imported memory", .restore = restore };
    if (is_memory)
        recovery_register(&import->recoverable);
    *out = import;
    return true;
}

static bool import_checked(Device *device, const ObjectRecipe *recipe, Import **out, Error *err)
{
    int descriptor = recipe->import.descriptor;
    if (!device_usable(device, err))
        return false;
    if (check_open(descriptor, err) && device_forbid_capture(device, "import from Vulkan", err) &&
        import_object(device, recipe, out, err))
        return true;
    if (err->kind != ERROR_DEVICE_LOST && !error_lost_work(err))
        error_prepend(err, "cannot import the handle %d as %s on %s: ", descriptor,
                      recipe->kind == OBJECT_SEMAPHORE ? "a semaphore" : "memory", device->label);
    return false;
}

bool vulkan_import_memory(Device *device, int descriptor, size_t size, bool is_dedicated,
                          Buffer **out, Error *err)
{
    ObjectRecipe recipe = { .kind = OBJECT_IMPORTED_MEMORY,
                            .import = { descriptor, is_dedicated, size } };
    Import *import;
    if (!import_checked(device, &recipe, &import, err))
        return false;
    *out = import->recoverable.buffer;
    return true;
}

bool semaphore_import(Device *device, int descriptor, Semaphore *out, Error *err)
{
    if (device->backend->type != DEVICE_GPU)
        return FAIL(err, ERROR_UNAVAILABLE,
                    "a semaphore needs a GPU, and the device is %s; there, call gpu.sync() before "
                    "Vulkan uses the memory, and wait for Vulkan before the script does",
                    device->label);
    ObjectRecipe recipe = { .kind = OBJECT_SEMAPHORE, .import.descriptor = descriptor };
    Import *import;
    if (!import_checked(device, &recipe, &import, err))
        return false;
    *out = (Semaphore){ .buffer = import->recoverable.buffer, .object = import->object };
    return true;
}

static void forget_last_signal(Semaphore *semaphore)
{
    if (semaphore->last_signal.stream)
        stream_release(semaphore->last_signal.stream);
}

void semaphore_release(Semaphore *semaphore)
{
    forget_last_signal(semaphore);
    buffer_release(semaphore->buffer);
}

static bool submit(const Semaphore *semaphore, Stream *stream, CommandKind kind, uint64_t value,
                   Error *err)
{
    Device *device = stream->device;
    if (device != semaphore->buffer->device)
        return FAIL(err, ERROR_INVALID, "the semaphore is on %s, but the stream is on %s",
                    semaphore->buffer->device->label, device->label);
    /* Sending the element cache's writes can drop a buffer, so that comes before the list is read.
     */
    if (!device_forbid_capture(device, "use a semaphore", err) || !queue_prepare(device, err))
        return false;
    __auto_type imported = &device->memory->imported;
    if (!stream_follow(stream, device->default_stream, imported->last_use_of_dropped, err))
        return false;
    Work work = { .command = { .kind = kind,
                               .event = semaphore->object,
                               .is_semaphore = true,
                               .value = value },
                  .buffers = imported->buffers.items,
                  .buffer_count = imported->buffers.count };
    return work_submit(stream, &work, err);
}

bool semaphore_wait(Semaphore *semaphore, Stream *stream, uint64_t value, Error *err)
{
    return submit(semaphore, stream, COMMAND_WAIT, value, err);
}

/* Signals on different streams may rightly be queued in any order, and a reset may have lost one.
 */
bool semaphore_signal(Semaphore *semaphore, Stream *stream, uint64_t value, Error *err)
{
    __auto_type last = &semaphore->last_signal;
    unsigned reset_count = stream->device->reset_count;
    if (last->stream == stream && last->reset_count == reset_count && value <= last->value)
        return FAIL(err, ERROR_INVALID,
                    "a semaphore's value must rise, and the stream has already signalled %" PRIu64
                    ", so it cannot signal %" PRIu64,
                    last->value, value);
    if (!submit(semaphore, stream, COMMAND_RECORD, value, err))
        return false;
    forget_last_signal(semaphore);
    last->stream = stream_retain(stream);
    last->value = value;
    last->reset_count = reset_count;
    return true;
}
