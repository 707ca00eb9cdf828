/* Formats an array as short text. Only the elements that are shown are read from the device. */
#include "bindings/support/raise.h"
#include "bindings/support/scope.h"
#include "bindings/values/decode.h"
#include "core/memory/strides.h"
#include "core/memory/transfer.h"
#include "types/number.h"

#include <inttypes.h>
#include <math.h>

enum {
    WHOLE_UP_TO = 16, /* an axis with no more items than this is shown whole */
    ENDS = 3,         /* the items shown at each end of a longer axis */
    MOST_VALUES = 256,
};

typedef struct {
    Buffer *buffer;
    Stream *stream;
    int values_left;
    Writer text;
    Error *err;
} Formatter;

/* Uses the fewest digits that read back as the same value of this type. */
static void format_float(const Type *type, const unsigned char *bytes, Writer *text)
{
    double value = float_load(type, bytes);
    if (isnan(value) || (value == floor(value) && fabs(value) < 1e9)) {
        writer_format(text, isnan(value) ? "nan" : "%.0f", value);
        return;
    }
    char digits[32];
    unsigned char again[sizeof(double)];
    for (int precision = 1; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        float_store(type, again, strtod(digits, NULL));
        if (!memcmp(again, bytes, type->size))
            break;
    }
    writer_add_text(text, digits);
}

static void format_integer(const Type *type, int64_t value, Writer *text)
{
    if (type->kind == TYPE_BOOL)
        writer_add_text(text, value ? "true" : "false");
    else if (type->kind == TYPE_POINTER)
        writer_format(text, value ? "0x%" PRIx64 : "null", (uint64_t)value);
    else if (type->kind == TYPE_UINT64)
        writer_format(text, "%" PRIu64, (uint64_t)value);
    else
        writer_format(text, "%" PRId64, value);
}

static bool format_nested(Formatter *out, const Type *dtype, int rank, const int64_t *extents,
                          const int64_t *strides, size_t offset);

static bool format_field(Formatter *out, const Field *field, size_t offset)
{
    const Type *type = field->type;
    unsigned char bytes[2 * sizeof(uint64_t)];
    if (type->kind == TYPE_ARRAY)
        return format_nested(out, type->element, 1, &(int64_t){ (int64_t)type->count },
                             &(int64_t){ (int64_t)type->element->size }, offset);
    if (type_has_fields(type)) {
        writer_add_text(&out->text, "{");
        for (size_t i = 0; i < type->field_count && out->values_left > 0; i++) {
            writer_format(&out->text, "%s%s = ", i ? ", " : "", type->fields[i].name);
            if (!format_field(out, &type->fields[i], offset + type->fields[i].offset))
                return false;
        }
        writer_add_text(&out->text, out->values_left > 0 ? "}" : " ...}");
        return true;
    }
    out->values_left--;
    if (!type_is_scalar(type) && type->kind != TYPE_POINTER) {
        writer_format(&out->text, "<%zu bytes>", type->size);
        return true;
    }
    Span span = { out->buffer, offset, field->bit_count ? bit_field_size(field) : type->size };
    if (!transfer_read(span, bytes, out->stream, out->err))
        return false;
    if (type_is_float(type))
        format_float(type, bytes, &out->text);
    else
        format_integer(type,
                       field->bit_count ? bit_field_load(field, bytes) : integer_load(type, bytes),
                       &out->text);
    return true;
}

static bool format_nested(Formatter *out, const Type *dtype, int rank, const int64_t *extents,
                          const int64_t *strides, size_t offset)
{
    if (!rank)
        return format_field(out, &(Field){ .type = dtype }, offset);
    out->values_left -= !extents[0];
    writer_add_text(&out->text, "{");
    for (int64_t i = 0; i < extents[0]; i++) {
        writer_add_text(&out->text, i ? ", " : "");
        if (out->values_left <= 0 || (i == ENDS && extents[0] > WHOLE_UP_TO)) {
            writer_add_text(&out->text, "...");
            i = extents[0] - 1 - (out->values_left > 0 ? ENDS : 0);
        } else if (!format_nested(out, dtype, rank - 1, extents + 1, strides + 1,
                                  offset + (size_t)(i * strides[0]))) {
            return false;
        }
    }
    writer_add_text(&out->text, "}");
    return true;
}

void format_push(lua_State *L, const Array *array)
{
    Error err;
    Formatter out = { .buffer = array->buffer,
                      .stream = check_current_stream(L, array_device(array)),
                      .values_left = MOST_VALUES + 1,
                      .err = &err };
    Strides strides;
    array_strides(array, &strides);
    if (!format_nested(&out, array->dtype, array->rank, array->extents, strides.bytes,
                       array->offset)) {
        writer_free(&out.text);
        raise_error(L, &err);
    }
    push_writer(L, &out.text);
}
