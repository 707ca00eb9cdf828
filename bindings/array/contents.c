/* Moves an array's contents to and from Lua. A value is encoded whole before any of it is stored,
 * so a bad one leaves the array as it was. */
#include "bindings/array/array.h"
#include "bindings/support/collector.h"
#include "bindings/support/scope.h"
#include "bindings/values/decode.h"
#include "bindings/values/encode.h"
#include "core/memory/array_write.h"
#include "core/memory/transfer.h"
#include "core/order/checks.h"
#include "maths/copy.h"
#include "os/pages.h"
#include "types/number.h"

static inline Maths current_maths(lua_State *L, State *state, Device *device)
{
    const Scope *scope = scope_current(L, state);
    Maths maths = { .cache = &state->maths, .batched = scope->defers };
    Error err;
    raise_unless(L, scope_stream(scope, device, &maths.stream, &err), &err);
    return maths;
}

Maths check_maths(lua_State *L, Device *device)
{
    return current_maths(L, state_of(L), device);
}

void run_map(lua_State *L, const Formula *formula, MapMode mode, const Array *out)
{
    Maths maths = check_maths(L, array_device(out));
    Error err;
    RAISE_UNLESS_RETRIED(L, &err, maths_map(&maths, formula, mode, out, &err));
}

#define STACK_BYTES 256
#define LONG_STRING_BYTES (8 * MIB)

typedef enum { STORE_ONCE, STORE_EVERYWHERE } StoreKind;

/* Encodes the Lua value and stores it. If `field` is given, the array is just that field's bytes.
 * Only STORE_EVERYWHERE takes a mask, or an array with strides. */
static void store(lua_State *L, const Array *array, const Field *field, const Array *mask,
                  int index, StoreKind kind, bool dtype_is_default)
{
    State *state = state_of(L);
    Maths maths = current_maths(L, state, array_device(array));
    size_t size = kind == STORE_ONCE ? array_bytes(array) : array->dtype->size;
    unsigned char small[STACK_BYTES];
    unsigned char *bytes = size <= STACK_BYTES ? memset(small, 0, size) : calloc(1, size);
    if (!bytes)
        raise_message(L, "out of host memory");
    os_pages_prefer_huge(bytes, size);

    Error err;
    PointerRefList refs = { 0 };
    Encoder encoder = { .L = L,
                        .state = state,
                        .err = &err,
                        .bytes = bytes,
                        .refs = &refs,
                        .device = array_device(array),
                        .dtype_is_default = dtype_is_default };
    bool ok;
    if (field) /* a bit field must keep the bits around it */
        ok = (!field->bit_count || transfer_read(array_span(array), bytes, maths.stream, &err)) &&
             encode_field(&encoder, index, field, 0);
    else
        ok = encode_nested(&encoder, index, array->dtype, kind == STORE_ONCE ? array->rank : 0,
                           array->extents, 0);
    if (!ok && encoder.has_path)
        error_prepend(&err, "at ");

    Packed value = { bytes, size, refs.items, refs.count };
    ok = ok &&
         (kind == STORE_ONCE
              ? array_store(array, &value, maths.stream, &err)
              : maths_assign(&maths, &(Assignment){ .to = array, .element = &value, .mask = mask },
                             &err));
    if (bytes != small)
        free(bytes);
    LIST_FREE(refs);
    raise_unless(L, ok, &err);
}

/* The host moves only contiguous bytes. So an array with strides is written through a contiguous
 * one, which begin_write pushes and end_write copies into place. */
static const Array *begin_write(lua_State *L, const Array *array)
{
    array_check_writable(L, array);
    return array->strides ? array_push_like(L, array, array->dtype) : array;
}

static void end_write(lua_State *L, const Array *array, const Array *written)
{
    if (written == array)
        return;
    array_copy_checked(L, array, written);
    array_free_temporary(L, -1);
}

void array_store_nested(lua_State *L, const Array *array, int index, bool dtype_is_default)
{
    const Array *target = begin_write(L, array);
    store(L, target, NULL, NULL, index, STORE_ONCE, dtype_is_default);
    end_write(L, array, target);
}

void array_store_element(lua_State *L, const Array *element, int index)
{
    store(L, element, NULL, NULL, index, STORE_ONCE, false);
}

void array_store_everywhere(lua_State *L, const Array *array, int index, bool dtype_is_default)
{
    array_check_writable(L, array);
    store(L, array, NULL, NULL, index, STORE_EVERYWHERE, dtype_is_default);
}

void array_store_where(lua_State *L, const Array *array, const Array *mask, int index)
{
    store(L, array, NULL, mask, index, STORE_EVERYWHERE, false);
}

static Span field_span(const Array *element, const Field *field)
{
    return (Span){ element->buffer, element->offset + field->offset,
                   field->bit_count ? bit_field_size(field) : field->type->size };
}

void array_store_field(lua_State *L, const Array *element, const Field *field, int index)
{
    Span span = field_span(element, field);
    Array bytes = { .buffer = span.buffer,
                    .offset = span.offset,
                    .dtype = type_scalar(TYPE_UINT8),
                    .count = span.size };
    store(L, &bytes, field, NULL, index, STORE_ONCE, false);
}

void array_store_bytes(lua_State *L, const Array *array, Bytes bytes)
{
    if (bytes.size != array_bytes(array))
        raise_message(L, "%s takes %zu bytes, but the string has %zu", array_describe(array).text,
                      array_bytes(array), bytes.size);
    Packed value = { .bytes = bytes.data, .size = bytes.size };
    Error err;
    const Array *target = begin_write(L, array);
    raise_unless(L, array_store(target, &value, check_current_stream(L, array_device(array)), &err),
                 &err);
    end_write(L, array, target);
}

/* A flat list of the right length fits an array of any shape. */
static void store_table(lua_State *L, const Array *array, int index)
{
    Shape given;
    Error err;
    const Array *target = begin_write(L, array);
    int top = lua_gettop(L);
    Array flat = *target;
    if (array->rank > 1 && infer_shape(L, state_of(L), index, array->dtype, &given, &err) &&
        given.rank == 1 && (size_t)given.extents[0] == array->count) {
        flat.rank = 1;
        flat.extents = given.extents;
    }
    lua_settop(L, top);
    array_store_nested(L, &flat, index, false);
    end_write(L, array, target);
}

void array_store_any(lua_State *L, const Array *array, int index)
{
    if (lua_istable(L, index))
        store_table(L, array, index);
    else if (lua_type(L, index) == LUA_TSTRING)
        array_store_bytes(L, array, (Bytes){ lua_tostring(L, index), lua_rawlen(L, index) });
    else if (object_test(L, state_of(L), index, CLASS_ARRAY))
        array_copy_checked(L, array, array_check_source(L, array, index));
    else
        raise_message(L, "%s takes an array, a table or a string, not %s",
                      array_describe(array).text, describe_value(L, index).text);
}

/* Returns the span of the array that the script is indexing or calling a method of, if that is
 * contiguous and holds `part`. Otherwise returns all of the part's buffer. */
static __attribute__((noinline)) Span span_of_subject(lua_State *L, Span part)
{
    const ArrayBox *box = object_test(L, state_of(L), 1, CLASS_ARRAY);
    if (box && box->handle.is_usable && box->array.buffer == part.buffer && !box->array.strides) {
        Span whole = array_span(&box->array);
        if (part.offset >= whole.offset && part.offset + part.size <= whole.offset + whole.size)
            return whole;
    }
    return (Span){ .buffer = part.buffer, .size = part.buffer->region.size };
}

/* Reads the span into `small` if it fits, and otherwise into a userdata that stays on the stack. */
static inline Snapshot take_snapshot(lua_State *L, Span span, size_t element_size,
                                     unsigned char *small)
{
    unsigned char *bytes = span.size <= STACK_BYTES ? small : lua_newuserdatauv(L, span.size, 0);
    Error err;
    raise_unless(L, transfer_read(span, bytes, check_current_stream(L, span.buffer->device), &err),
                 &err);
    if (span.buffer->device->is_checking)
        raise_unless(L, check_elements_written(span, span_of_subject(L, span), element_size, &err),
                     &err);
    return (Snapshot){ bytes, span.buffer, span.offset };
}

/* An empty array can have any number of rows at no cost, but each would become a table. */
static void check_empty_rows(lua_State *L, const Array *array)
{
    int64_t rows = 1;
    for (int axis = 0; !array->count && axis < array->rank && array->extents[axis]; axis++)
        rows *= array->extents[axis];
    if (rows > INT32_MAX)
        raise_message(L, "%s has too many rows for a Lua table", array_describe(array).text);
}

/* Calls `push` with a contiguous copy of an array that has strides. */
static void push_through_copy(lua_State *L, const Array *array,
                              void (*push)(lua_State *L, const Array *array))
{
    int copy = lua_gettop(L) + 1;
    push(L, array_push_copy(L, array));
    array_free_temporary(L, copy);
}

void array_push_plain(lua_State *L, const Array *array)
{
    if (array->strides) {
        push_through_copy(L, array, array_push_plain);
        return;
    }
    check_empty_rows(L, array);
    unsigned char small[STACK_BYTES];
    Snapshot snapshot = take_snapshot(L, array_span(array), array->dtype->size, small);
    decode_nested(L, &snapshot, array->dtype, array->rank, array->extents, 0);
}

void array_push_field(lua_State *L, const Array *element, const Field *field)
{
    unsigned char small[STACK_BYTES];
    Span span = field_span(element, field);
    Snapshot snapshot = take_snapshot(L, span, element->dtype->size, small);
    decode_field(L, &snapshot, field, 0);
}

/* Pushes a string of zeros for the caller to fill, which is safe because Lua 5.4 does not hash a
 * long string until it is used as a key. Lua makes strings only by copying, and untouched pages are
 * the cheapest thing to copy. */
static char *push_blank_string(lua_State *L, size_t size)
{
    void *zeros = os_pages_alloc(size);
    if (!zeros)
        raise_message(L, "out of host memory");
    bool pushed = compat_try_push_string(L, zeros, size);
    os_pages_free(zeros, size);
    if (!pushed)
        lua_error(L);
    return (char *)lua_tostring(L, -1);
}

void array_push_bytes(lua_State *L, const Array *array)
{
    if (array->strides) {
        push_through_copy(L, array, array_push_bytes);
        return;
    }
    Span span = array_span(array);
    Stream *stream = check_current_stream(L, array_device(array));
    Error err;
    raise_unless(L, check_elements_written(span, span, array->dtype->size, &err), &err);
    if (span.size >= LONG_STRING_BYTES && !COMPAT_INTERNS_LONG_STRINGS) {
        raise_unless(L, transfer_read(span, push_blank_string(L, span.size), stream, &err), &err);
        return;
    }
    /* A userdata would linger as garbage, and the next call could then not reuse its pages. */
    char *bytes = malloc(span.size + 1);
    if (!(bytes || FAIL_NO_MEMORY(&err)) || !transfer_read(span, bytes, stream, &err)) {
        free(bytes);
        raise_error(L, &err);
    }
    push_and_free(L, bytes, span.size);
}
