/* Calling a launcher checks the arguments against the kernel's signature, packs them, chooses the
 * device and launches. One attempt at this runs no Lua code and never raises, so it can be repeated
 * if the device runs out of memory. */
#include "bindings/kernel/module.h"
#include "bindings/support/array_box.h"
#include "bindings/support/collector.h"
#include "bindings/values/encode.h"
#include "core/devices/lifetime.h"
#include "core/memory/allocation.h"
#include "core/memory/transfer.h"

#include <stdio.h>
#include <string.h>

#define FIRST_ARGUMENT 2
#define SMALL_ARGUMENTS 512

typedef struct {
    Encoder encoder; /* first, so that upload_table can find the rest */
    const Launcher *launcher;
    const Scope *scope;
    int argument_count;
    Device *device;     /* the one that the arguments are being packed for */
    BufferList uploads; /* copies of the tables among the arguments; released after the launch */
    unsigned char small[SMALL_ARGUMENTS];
    unsigned char *large; /* on the heap, if the arguments do not fit in `small` */
} LaunchAttempt;

static bool find_stream(const LaunchAttempt *attempt, Stream **out, Error *err)
{
    const StreamBox *given = attempt->launcher->stream;
    if (given && given->stream->device == attempt->device) {
        *out = given->stream;
        return true;
    }
    return scope_stream(attempt->scope, attempt->device, out, err);
}

static bool upload_bytes(LaunchAttempt *attempt, const void *bytes, size_t size, uint64_t *address)
{
    Error *err = attempt->encoder.err;
    Span span = { .size = size };
    Stream *stream;
    if (!LIST_RESERVE(attempt->uploads, attempt->uploads.count + 1))
        return FAIL_NO_MEMORY(err);
    if (!buffer_create(attempt->device, MEMORY_DEVICE, size, &span.buffer, err))
        return false;
    attempt->uploads.items[attempt->uploads.count++] = span.buffer;
    *address = span.buffer->region.address;
    return find_stream(attempt, &stream, err) && transfer_write(span, bytes, stream, err);
}

static bool upload_table(Encoder *encoder, int index, const Type *element, uint64_t *address)
{
    Shape shape;
    size_t count;
    if (!infer_shape(encoder->L, encoder->state, index, element, &shape, encoder->err) ||
        !shape_count(&shape, element, &count, encoder->err))
        return false;
    unsigned char *outer = encoder->bytes, *bytes = calloc(count + 1, element->size);
    if (!bytes)
        return FAIL_NO_MEMORY(encoder->err);
    encoder->bytes = bytes;
    bool ok = encode_nested(encoder, index, element, shape.rank, shape.extents, 0) &&
              upload_bytes((LaunchAttempt *)encoder, bytes, count * element->size, address);
    encoder->bytes = outer;
    free(bytes);
    return ok;
}

static bool fail_argument_count(const LaunchAttempt *attempt, const KernelInfo *kernel, Error *err)
{
    Writer signature = { 0 };
    kernel_write_signature(&signature, kernel);
    error_set(err, ERROR_INVALID, "kernel '%s' takes %zu argument%s but was given %d: %s",
              kernel->name, kernel->parameter_count, kernel->parameter_count == 1 ? "" : "s",
              attempt->argument_count, writer_text(&signature));
    writer_free(&signature);
    return false;
}

static bool pack(LaunchAttempt *attempt, const KernelInfo *kernel, Error *err)
{
    Encoder *encoder = &attempt->encoder;
    if ((size_t)attempt->argument_count != kernel->parameter_count)
        return fail_argument_count(attempt, kernel, err);
    if (kernel->argument_size <= SMALL_ARGUMENTS) {
        encoder->bytes = memset(attempt->small, 0, kernel->argument_size);
    } else {
        free(attempt->large);
        encoder->bytes = attempt->large = calloc(1, kernel->argument_size);
        if (!attempt->large)
            return FAIL_NO_MEMORY(err);
    }
    encoder->refs->count = 0;
    for (int i = 0; i < attempt->argument_count; i++) {
        const Parameter *parameter = &kernel->parameters[i];
        if (encode_value(encoder, FIRST_ARGUMENT + i, parameter->type, parameter->offset))
            continue;
        if (err->kind == ERROR_INVALID)
            error_prepend(err, "kernel '%s', argument %d '%s'%s%s", kernel->name, i + 1,
                          parameter->name, encoder->has_path ? " at " : ": ",
                          encoder->has_path ? parameter->name : "");
        return false;
    }
    return true;
}

static void drop_uploads(LaunchAttempt *attempt)
{
    while (attempt->uploads.count)
        // NOLINTNEXTLINE(*.NullDereference): a list that counts items has them
        buffer_release(attempt->uploads.items[--attempt->uploads.count]);
}

/* Chooses the device of the arrays, else of the launcher's stream, else the current device. */
static bool choose_device(const LaunchAttempt *attempt, Device **out, Error *err)
{
    const StreamBox *stream = attempt->launcher->stream;
    Device *of_arrays = attempt->encoder.device;
    if (stream && of_arrays && of_arrays != stream->stream->device)
        return FAIL(err, ERROR_INVALID,
                    "kernel '%s': its arrays are on %s, but the stream is on %s",
                    attempt->launcher->kernel->kernel.name, of_arrays->label,
                    stream->stream->device->label);
    *out = stream ? stream->stream->device : of_arrays;
    return *out || runtime_current_device(attempt->encoder.state->runtime, out, err);
}

/* The arguments decide the device, but the parameters' types come from the code that was compiled
 * for that device. So pack for the device that the kernel last ran on, and again if it is wrong. */
static inline __attribute__((always_inline)) bool
pack_for_right_device(LaunchAttempt *attempt, Kernel *kernel, Function **out, Error *err)
{
    const Function *last = kernel_last_function(kernel);
    Device *wanted = last ? last->loaded->device : kernel->module->programs.items[0]->device;
    do {
        attempt->device = wanted;
        drop_uploads(attempt);
        if (!kernel_resolve(kernel, wanted, out, err) || !pack(attempt, (*out)->kernel, err) ||
            !choose_device(attempt, &wanted, err))
            return false;
    } while (wanted != attempt->device);
    return true;
}

static inline __attribute__((always_inline)) bool list_buffers(const LaunchAttempt *attempt,
                                                               BufferList *buffers, Error *err)
{
    const PointerRefList *refs = attempt->encoder.refs;
    if (!LIST_RESERVE(*buffers, refs->count + attempt->uploads.count))
        return FAIL_NO_MEMORY(err);
    buffers->count = 0;
    for (size_t i = 0; i < refs->count; i++)
        buffers->items[buffers->count++] = refs->items[i].target->buffer;
    for (size_t i = 0; i < attempt->uploads.count; i++)
        buffers->items[buffers->count++] = attempt->uploads.items[i];
    return true;
}

bool kernel_for_arguments(lua_State *L, KernelBox *box, int first, int count, Kernel **out,
                          Error *err)
{
    *out = &box->kernel;
    if (!kernel_is_template(&box->kernel))
        return true;
    if (!LIST_RESERVE(box->arrays, (size_t)count))
        return FAIL_NO_MEMORY(err);
    const State *state = state_of(L);
    box->arrays.count = 0;
    for (int i = 0; i < count; i++) {
        const ArrayBox *argument = array_test_any(L, state, first + i);
        if (!argument)
            continue;
        if (!argument->handle.is_usable)
            return FAIL(err, ERROR_INVALID, "kernel '%s', argument %d: the array has been freed",
                        box->kernel.name, i + 1);
        const Array *array = &argument->array;
        box->arrays.items[box->arrays.count++] =
            (ArrayArgument){ (size_t)i, array->dtype, array->rank, array->strides != NULL };
    }
    return kernel_deduce(&box->kernel, &box->arrays, (size_t)count, out, err);
}

/* Returns the buffer, with the script's "file:line", or NULL if no Lua code made the call. */
static __attribute__((noinline)) const char *describe_caller(lua_State *L, char *buffer,
                                                             size_t size)
{
    lua_Debug frame;
    int level = 0;
    if (!next_user_frame(L, &level, &frame))
        return NULL;
    snprintf(buffer, size, "%s:%d", frame.short_src, frame.currentline);
    return buffer;
}

static inline __attribute__((always_inline)) bool try_launch(lua_State *L, const Launcher *launcher,
                                                             int argument_count, LaunchTaker *taker,
                                                             Error *err)
{
    State *state = state_of(L);
    Kernel *kernel = &launcher->kernel->kernel;
    if (!kernel_last_function(kernel) &&
        !kernel_for_arguments(L, launcher->kernel, FIRST_ARGUMENT, argument_count, &kernel, err))
        return false;
    LaunchAttempt attempt; /* not zeroed as a whole, which would cost as much as packing does */
    attempt.encoder = (Encoder){ .L = L,
                                 .state = state,
                                 .err = err,
                                 .refs = &state->refs,
                                 .for_launch = true,
                                 .functions = &kernel->module->function_numbers,
                                 .upload = upload_table };
    attempt.launcher = launcher;
    attempt.scope = scope_current(L, state);
    attempt.argument_count = argument_count;
    attempt.uploads = (BufferList){ 0 };
    attempt.large = NULL;

    Function *function;
    Stream *stream;
    bool ok = pack_for_right_device(&attempt, kernel, &function, err) &&
              find_stream(&attempt, &stream, err) && list_buffers(&attempt, &state->buffers, err);
    LaunchArguments arguments = { attempt.encoder.bytes, &state->buffers, &state->refs, NULL };
    char caller[LUA_IDSIZE + 16];
    if (ok && stream->device->is_checking)
        arguments.caller = describe_caller(L, caller, sizeof caller);
    if (ok && taker)
        ok = taker->take(taker, kernel->module, function, &launcher->config, &arguments, err);
    else if (ok)
        ok = launch_submit(kernel->module, function, &launcher->config, &arguments, stream,
                           attempt.scope->defers, err);
    if (attempt.uploads.items || attempt.large) {
        drop_uploads(&attempt);
        LIST_FREE(attempt.uploads);
        free(attempt.large);
    }
    return ok;
}

static inline __attribute__((always_inline)) void call_launcher(lua_State *L, LaunchTaker *taker)
{
    const Launcher *launcher = object_check(L, 1, CLASS_LAUNCHER);
    if (!launcher->kernel->handle.is_usable)
        raise_message(L, "the kernel has been freed");
    if (launcher->stream && !launcher->stream->handle.is_usable)
        raise_message(L, "the stream has been freed");
    int argument_count = lua_gettop(L) - 1;
    Error err;
    RAISE_UNLESS_RETRIED(L, &err, try_launch(L, launcher, argument_count, taker, &err));
    module_report_warnings(L, launcher->kernel->kernel.module);
}

void launcher_hand_over(lua_State *L, LaunchTaker *taker)
{
    call_launcher(L, taker);
}

int l_launcher_call(lua_State *L)
{
    call_launcher(L, NULL);
    return 0;
}
