/* Under isolation a module's variables live in the worker process, and start afresh in a new one.
 * So the script's writes to a variable also go to a backup, from which it is restored. */
#include "core/code/variables.h"

#include "core/memory/allocation.h"
#include "core/memory/recovery.h"
#include "core/memory/transfer.h"

typedef struct {
    Attachment attachment;
    Recoverable recoverable;
    Buffer *copy;
    BackendHandle code;
    const char *symbol;
} Backup;

static void release(Attachment *attachment)
{
    Backup *backup = (Backup *)attachment;
    recovery_unregister(&backup->recoverable);
    buffer_release(backup->copy);
    free(backup);
}

static bool follow_write(Attachment *attachment, Span written, Stream *stream, Error *err)
{
    const Backup *backup = (const Backup *)attachment;
    return transfer_copy((Span){ backup->copy, written.offset, written.size }, written, stream,
                         err);
}

static const AttachmentType backup_type = { .release = release, .after_write = follow_write };

static bool restore(Recoverable *recoverable, Error *err)
{
    Buffer *variable = recoverable->buffer;
    const Backup *backup = buffer_attachment(variable, &backup_type);
    Symbol symbol = { .code = backup->code, .name = backup->symbol };
    if (!device_lookup(variable->device, &symbol, err))
        return false;
    variable->region = symbol.variable;
    Command copy = { .kind = COMMAND_COPY,
                     .copy = { variable->region.address, backup->copy->region.address,
                               variable->region.size } };
    return recovery_send(variable->device, copy, err);
}

bool variable_back_up(const Variable *variable, Buffer *view, Error *err)
{
    Device *device = view->device;
    if (!device->backend->is_isolated)
        return true;
    Backup *backup = buffer_attachment(view, &backup_type);
    if (!backup) {
        backup = calloc(1, sizeof *backup);
        if (!backup)
            return FAIL_NO_MEMORY(err);
        if (!buffer_create(device, MEMORY_DEVICE, view->region.size, &backup->copy, err)) {
            free(backup);
            return false;
        }
        backup->recoverable =
            (Recoverable){ .buffer = view, .description = "A module's global", .restore = restore };
        recovery_register(&backup->recoverable);
        buffer_attach(view, &backup->attachment, &backup_type);
    }
    backup->code = variable->home->code;
    backup->symbol = variable->global->symbol;
    Span whole = { view, 0, view->region.size };
    return follow_write(&backup->attachment, whole, device->default_stream, err);
}
