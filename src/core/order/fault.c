#include "core/order/fault.h"

#include "core/order/stream.h"

#include <inttypes.h>
#include <string.h>

#define MAX_SUSPECTS 16

typedef struct {
    const unsigned char *arguments;
    const Fault *fault;
    const Parameter *parameter; /* the one being visited */

    const Parameter *best_parameter;
    const Type *best_type;
    size_t best_offset;
    uint64_t best_pointer;
} ArgumentSearch;

/* A pointer to the very end of an array or a view is more likely the start of the next view. */
static uint64_t distance_from(const Fault *fault, uint64_t pointer)
{
    return pointer == fault->range_address + fault->range_size ? UINT64_MAX
                                                               : fault->address - pointer;
}

/* Of several pointers into one array, the culprit is the nearest at or below the address. */
static bool consider(void *user, const Type *type, size_t offset)
{
    ArgumentSearch *search = user;
    const Fault *fault = search->fault;
    uint64_t pointer;
    memcpy(&pointer, search->arguments + offset, sizeof pointer);
    if (pointer - fault->range_address > fault->range_size)
        return true;
    if (!search->best_parameter ||
        distance_from(fault, pointer) < distance_from(fault, search->best_pointer)) {
        search->best_parameter = search->parameter;
        search->best_type = type;
        search->best_offset = offset;
        search->best_pointer = pointer;
    }
    return true;
}

static void append_path(const Type *type, size_t offset, Error *err)
{
    if (type->kind == TYPE_ARRAY) {
        // NOLINTNEXTLINE(*.NullDereference,*.DivideZero): an array of pointers has sized elements
        error_append(err, "[%zu]", offset / type->element->size);
        append_path(type->element, offset % type->element->size, err);
    }
    for (size_t i = 0; i < type->field_count; i++) {
        const Field *field = &type->fields[i];
        if (offset - field->offset < field->type->size && type_has_pointers(field->type)) {
            error_append(err, ".%s", field->name);
            append_path(field->type, offset - field->offset, err);
            return;
        }
    }
}

static void append_element(const ArgumentSearch *search, Error *err)
{
    const Fault *fault = search->fault;
    const Parameter *parameter = search->best_parameter;
    const Type *element = search->best_type->element;
    bool sized = element && element->size;
    int64_t size = sized ? (int64_t)element->size : 1;
    int64_t bytes = (int64_t)(fault->address - search->best_pointer);
    int64_t index = bytes / size - (bytes % size < 0);
    int64_t count =
        (int64_t)(fault->range_address + fault->range_size - search->best_pointer) / size;

    error_append(err, ": %s %" PRId64 " of argument '%s", sized ? "element" : "byte", index,
                 parameter->name);
    append_path(parameter->type, search->best_offset - parameter->offset, err);
    error_append(err, "', which has %" PRId64 " %s%s", count, sized ? "element" : "byte",
                 count == 1 ? "" : "s");
}

static void append_byte(const Fault *fault, Error *err)
{
    error_append(err, ": byte %" PRId64 " of an array of %" PRIu64 " bytes",
                 (int64_t)(fault->address - fault->range_address), fault->range_size);
}

static void name_element(const Command *launch, const KernelInfo *kernel, const Fault *fault,
                         Error *err)
{
    ArgumentSearch search = { .arguments = command_arguments(launch), .fault = fault };
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        const Parameter *parameter = search.parameter = &kernel->parameters[i];
        if (parameter->type->untyped && parameter->type->size == sizeof(uint64_t))
            consider(&search, parameter->type, parameter->offset);
        else
            type_visit_pointers(parameter->type, parameter->offset, consider, &search);
    }
    if (search.best_parameter)
        append_element(&search, err);
    else
        append_byte(fault, err);
}

void fault_explain(const Command *command, const KernelInfo *kernel, const Fault *fault, Error *err)
{
    if (fault->range_address) {
        Error whole = *err;
        err->message[fault->name_position] = '\0';
        if (kernel)
            name_element(command, kernel, fault, err);
        else
            append_byte(fault, err);
        error_append(err, "%s", whole.message + fault->name_position);
    }
    if (kernel)
        error_prepend(err, "kernel '%s': ", kernel->name);
}

/* Returns the command to blame, which the caller frees, or NULL. */
static Command *fetch_failed_command(Device *device, Fault *fault)
{
    Query query = { .kind = QUERY_EARLIER_FAULT };
    __auto_type part = &query.earlier_fault;
    Error ignored;
    if (!device_query(device, &query, &ignored) || !part->size)
        return NULL;
    *fault = part->fault;
    char *bytes = calloc(round_up(part->size, sizeof part->bytes), 1);
    for (; bytes && part->offset < part->size; part->offset += sizeof part->bytes) {
        if (part->offset && !device_query(device, &query, &ignored)) {
            free(bytes);
            return NULL;
        }
        memcpy(bytes + part->offset, part->bytes, sizeof part->bytes);
    }
    return (Command *)bytes;
}

void fault_explain_earlier(Device *device, Error *err)
{
    Fault fault;
    Command *command = fetch_failed_command(device, &fault);
    if (command) {
        fault_explain(command, command_kernel(command), &fault, err);
        error_prepend(err, "in earlier work on a stream, ");
    } else {
        error_prepend(err, "%s was stopped: ", device->label);
    }
    free(command);
    error_append(
        err, "\n  The device is still usable. Unfinished work on its explicit streams is lost.");
}

typedef struct {
    const char *names[MAX_SUSPECTS];
    size_t launches[MAX_SUSPECTS];
    size_t count, others;
} Suspects;

static void add_suspect(Suspects *suspects, const char *name)
{
    size_t i = 0;
    while (i < suspects->count && suspects->names[i] != name)
        i++;
    if (i == MAX_SUSPECTS) {
        suspects->others++;
        return;
    }
    suspects->count = MAX(suspects->count, i + 1);
    suspects->names[i] = name;
    suspects->launches[i]++;
}

static void list_suspects(const Device *device, Error *err)
{
    Suspects suspects = { 0 };
    for (const Stream *stream = device->work->streams; stream; stream = stream->next) {
        SequenceNumber outstanding = MIN(stream->submitted - stream->completed, STREAM_DEPTH);
        for (SequenceNumber t = stream->submitted - outstanding + 1; t <= stream->submitted; t++)
            if (stream->launches[t % STREAM_DEPTH])
                add_suspect(&suspects, stream->launches[t % STREAM_DEPTH]);
    }

    error_append(err, "\n  launched since the last good synchronisation:%s",
                 suspects.count ? "" : " nothing by this script");
    for (size_t i = 0; i < suspects.count; i++) {
        error_append(err, "%s '%s'", i ? "," : "", suspects.names[i]);
        if (suspects.launches[i] > 1)
            error_append(err, " (%zu times)", suspects.launches[i]);
    }
    if (suspects.others)
        error_append(err, " and %zu more", suspects.others);
}

void fault_explain_loss(const Device *device, Error *err)
{
    error_prepend(err, "a kernel faulted on %s: ", device->label);
    list_suspects(device, err);
    error_append(err,
                 "\n  CUDA cannot continue in this process. Run the script with 'gpulua --check' "
                 "to find the line, or with --isolate to survive it. A launcher's :check, as in "
                 "k { grid, block }:check(arguments), finds the line for one launch.");
}

void fault_explain_reset(const Device *device, Error *err)
{
    error_prepend(err, "%s was stopped: ", device->label);
    list_suspects(device, err);
    error_append(err,
                 "\n  The device is still usable. Arrays keep their contents. Unfinished work is "
                 "lost, and so is what kernels wrote to module globals and surfaces.");
    if (strstr(err->message, "CUDA_ERROR"))
        error_append(err, "\n  To find the line, enter :check in the REPL, call k { grid, block "
                          "}:check(arguments), "
                          "or run the script with 'gpulua --check'.");
}
