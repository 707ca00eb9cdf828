/* Connects a program to the variables that it imports: those whose storage is in an earlier program
 * of the same module. variables.h decides which they are.
 *
 * Such a program runs rewritten PTX (see program/rewrite.h), which reads the variables' addresses
 * from a table. It also has its own copy of each imported __constant__, which is renewed before a
 * launch if the script may have written the variable. */
#include "core/code/loaded_program.h"
#include "core/memory/transfer.h"
#include "core/order/capture.h"

/* Makes a buffer over one of the program's own variables. It does not retain the program. */
static bool borrow_storage(LoadedProgram *loaded, const char *symbol, Buffer **out, Error *err)
{
    Region region;
    return loaded_program_locate(loaded, symbol, &region, err) &&
           buffer_borrow(loaded->device, region, (ExternalOwner){ 0 }, out, err);
}

/* Writes to a variable outside the script's and the host's streams, so that every later launch sees
 * the write, and a capture does not defer it. */
static bool write_at_once(LoadedProgram *loaded, const char *symbol, size_t offset, Bytes bytes,
                          Error *err)
{
    Buffer *storage;
    if (!borrow_storage(loaded, symbol, &storage, err))
        return false;
    bool ok = capture_upload_outside((Span){ storage, offset, bytes.size }, bytes.data, err);
    buffer_release(storage);
    return ok;
}

static bool write_addresses(LoadedProgram *loaded, uint64_t *addresses, Error *err)
{
    const Imports *imports = &loaded->imports;
    size_t count = loaded->program->global_count;
    bool has_imports = false;
    for (size_t i = 0; i < count; i++) {
        const Variable *variable = imports->variables[i];
        Region region = { 0 };
        if (variable &&
            !(imports_connect(variable->home, err) &&
              loaded_program_locate(variable->home, variable->global->symbol, &region, err)))
            return false;
        addresses[i] = region.address;
        has_imports |= variable != NULL;
    }
    Bytes table = { (const char *)addresses, count * sizeof *addresses };
    if (has_imports && !write_at_once(loaded, REWRITE_ADDRESS_TABLE, 0, table, err))
        return false;
    for (size_t i = 0; i < imports->rewritten.patches.count; i++) {
        const AddressPatch *patch = &imports->rewritten.patches.items[i];
        uint64_t value = (addresses[patch->global] + patch->addend) >> patch->shift;
        if (!write_at_once(loaded, patch->symbol, patch->offset,
                           (Bytes){ (const char *)&value, patch->size }, err))
            return false;
    }
    return true;
}

/* After a reset, an isolated device loads the code again, with its variables at new addresses. */
bool imports_connect(LoadedProgram *loaded, Error *err)
{
    Imports *imports = &loaded->imports;
    unsigned reset_count = loaded->device->reset_count;
    if (!loaded_program_load(loaded, err))
        return false;
    if (!imports->rewritten.ptx.size ||
        (imports->is_connected && imports->reset_count == reset_count))
        return true;
    loaded_program_drop_copies(loaded);
    imports->copies = calloc(imports->rewritten.copied_constants.count + 1, sizeof(ConstantCopy));
    uint64_t *addresses = calloc(loaded->program->global_count + 1, sizeof *addresses);
    imports->is_connected = ((imports->copies && addresses) || FAIL_NO_MEMORY(err)) &&
                            write_addresses(loaded, addresses, err);
    imports->reset_count = reset_count;
    free(addresses);
    return imports->is_connected;
}

/* Earlier launches read the copy without listing its buffer, so they are added to its last use. */
static bool open_copy(LoadedProgram *loaded, const GlobalInfo *global, ConstantCopy *copy,
                      Error *err)
{
    Buffer *buffer;
    if (!borrow_storage(loaded, global->symbol, &buffer, err))
        return false;
    if (!last_use_merge(buffer_last_use(buffer), &loaded->resource.last_use, err)) {
        buffer_release(buffer);
        return false;
    }
    copy->buffer = buffer;
    return true;
}

/* The copy is made on the default stream, which every other stream is ordered against. */
static bool renew_copy(ConstantCopy *copy, Variable *variable, Error *err)
{
    Buffer *view = variable->view;
    Device *device = view->device;
    bool is_capturing;
    if (!queue_prepare(device, err) || !device_is_capturing(device, &is_capturing, err))
        return false;
    /* The host can write the variable without gpulua seeing it, as can a graph that it replays. */
    bool sees_writes = !is_capturing && !buffer_is_reachable_by_host(view);
    uint64_t write_count = buffer_last_use(view)->count - variable->read_count;
    if (sees_writes && copy->is_current && copy->write_count == write_count)
        return true;

    size_t size = view->region.size;
    if (!transfer_copy((Span){ copy->buffer, 0, size }, (Span){ view, 0, size },
                       device->default_stream, err))
        return false;
    variable->read_count++;
    copy->write_count = write_count;
    copy->is_current = sees_writes;
    return true;
}

/* A __constant__ with no view still has its initial value, and so does the copy. */
bool imports_prepare_launch(LoadedProgram *loaded, BufferList *buffers, Error *err)
{
    if (!imports_connect(loaded, err))
        return false;
    Imports *imports = &loaded->imports;
    for (size_t i = 0; i < imports->rewritten.copied_constants.count; i++) {
        size_t global = imports->rewritten.copied_constants.items[i];
        Variable *variable = imports->variables[global];
        ConstantCopy *copy = &imports->copies[i];
        if (!variable->view)
            continue;
        if ((!copy->buffer && !open_copy(loaded, &loaded->program->globals[global], copy, err)) ||
            !renew_copy(copy, variable, err))
            return false;
        if (!LIST_PUSH(*buffers, copy->buffer))
            return FAIL_NO_MEMORY(err);
    }
    return true;
}
