#include "bindings/values/encode.h"

#include "bindings/support/array_box.h"
#include "bindings/values/dim3.h"
#include "core/memory/pointer_refs.h"
#include "core/memory/transfer.h"
#include "types/number.h"
#include "types/promote.h"

#include <inttypes.h>
#include <math.h>

/* Puts a field's name, or else a position, in front of the error, and returns false. Each level of
 * nesting calls this in turn, which builds the whole path. */
static bool fail_within(Encoder *encoder, const char *field, int64_t position)
{
    const char *separator = encoder->has_path ? "" : ": ";
    if (encoder->err->kind != ERROR_INVALID)
        return false;
    if (field)
        error_prepend(encoder->err, ".%s%s", field, separator);
    else
        error_prepend(encoder->err, "[%" PRId64 "]%s", position, separator);
    encoder->has_path = true;
    return false;
}

static bool read_integer(Encoder *encoder, int index, const Type *type, unsigned bits,
                         uint64_t *out)
{
    lua_State *L = encoder->L;
    bool allows_negative = type_is_signed(type) || type->any_sign;
    bool allows_top_bit = !type_is_signed(type) || type->any_sign;
    int64_t value;
    if (!to_integer(L, index, &value)) {
        if (lua_type(L, index) != LUA_TNUMBER)
            return encode_mismatch(encoder, index, type, NULL);
        double number = lua_tonumber(L, index);
        if (bits == 64 && allows_top_bit && number >= 0x1p63 && number < 0x1p64) {
            *out = (uint64_t)number;
            return true;
        }
        return encode_mismatch(encoder, index, type,
                               number == floor(number) ? "which is out of its range"
                                                       : "which is not an integer");
    }
    *out = (uint64_t)value;
    /* Lua 5.4 spells a large uint64 as the negative integer with the same bits. */
    if (value < 0 && !allows_negative)
        return (COMPAT_HAS_INTEGERS && bits == 64 && !(encoder->for_launch && type->is_size)) ||
               encode_mismatch(encoder, index, type,
                               "which is negative, and so out of the range of an unsigned type");
    bool fits = bits == 64 ||
                (value < 0 ? value >> (bits - 1) == -1 : value >> (bits - !allows_top_bit) == 0);
    return fits || encode_mismatch(encoder, index, type, "which is out of its range");
}

static bool encode_float(Encoder *encoder, int index, const Type *type, unsigned char *bytes)
{
    lua_State *L = encoder->L;
    if (lua_type(L, index) != LUA_TNUMBER)
        return encode_mismatch(encoder, index, type,
                               encoder->dtype_is_default ? "so give a dtype" : NULL);
    double value = lua_tonumber(L, index);
    float_store(type, bytes, value);
    if (fabs(value) < (double)(1ULL << type_traits(type)->precision)) /* exact if an integer */
        return true;

    if (type->kind == TYPE_FLOAT32 && fabs(value) >= 0x1p24 && lua_isinteger(L, index)) {
        int64_t integer = lua_tointeger(L, index);
        float rounded = (float)integer; /* going through double could round twice */
        STORE_AS(float, bytes, rounded);
        if (encoder->dtype_is_default && (rounded >= 0x1p63F || (int64_t)rounded != integer))
            return encode_mismatch(encoder, index, type,
                                   "which it cannot hold exactly; give a dtype such as \"int32\", "
                                   "\"int64\" or \"float64\"");
    } else if (type->kind == TYPE_BFLOAT16 && fabs(value) >= 0x1p53 && lua_isinteger(L, index)) {
        /* Round to odd, at a bit that a double keeps, so that rounding again is safe. */
        int64_t integer = lua_tointeger(L, index), lost = integer & 0x7FF;
        float_store(type, bytes, (double)((integer - lost) | (lost ? 0x800 : 0)));
    }
    return !encoder->for_launch || !float_overflowed(type, bytes, value) ||
           encode_mismatch(encoder, index, type,
                           isinf(float_load(type, bytes))
                               ? "which is out of its range, and would become infinite"
                               : "which is out of its range");
}

static bool encode_scalar(Encoder *encoder, int index, const Type *type, size_t offset)
{
    unsigned char *bytes = encoder->bytes + offset;
    uint64_t bits = 0;
    if (type_is_float(type))
        return encode_float(encoder, index, type, bytes);
    if (type->kind == TYPE_BOOL) {
        *bytes = (unsigned char)lua_toboolean(encoder->L, index);
        return lua_isboolean(encoder->L, index) || encode_mismatch(encoder, index, type, NULL);
    }
    if (type->untyped && lua_type(encoder->L, index) != LUA_TNUMBER) {
        if (type->size == sizeof(uint64_t))
            return encode_pointer(encoder, index, type, offset);
        if (type->size == 1 && lua_isboolean(encoder->L, index))
            return encode_scalar(encoder, index, type_scalar(TYPE_BOOL), offset);
    }
    if (!read_integer(encoder, index, type, (unsigned)type->size * 8, &bits))
        return false;
    integer_store(type, bytes, bits);
    return true;
}

bool encode_field(Encoder *encoder, int index, const Field *field, size_t offset)
{
    if (!field->bit_count)
        return encode_value(encoder, index, field->type, offset) ||
               fail_within(encoder, field->name, 0);
    if (field->bit_count > 64)
        return FAIL(encoder->err, ERROR_INVALID, WIDE_BIT_FIELD_MESSAGE, field->name);
    uint64_t bits = (uint64_t)lua_toboolean(encoder->L, index);
    bool ok =
        field->type->kind == TYPE_BOOL
            ? lua_isboolean(encoder->L, index) || encode_mismatch(encoder, index, field->type, NULL)
            : read_integer(encoder, index, field->type, field->bit_count, &bits);
    if (ok)
        bit_field_store(field, encoder->bytes + offset, bits);
    return ok || fail_within(encoder, field->name, 0);
}

static const Field *field_of_key(lua_State *L, int key, const Type *type)
{
    int64_t position;
    if (lua_type(L, key) == LUA_TSTRING)
        return type_field(type, lua_tostring(L, key));
    bool in_range =
        to_integer(L, key, &position) && position >= 1 && (size_t)position <= type->field_count;
    return in_range ? &type->fields[position - 1] : NULL;
}

static bool fail_unknown_field(Encoder *encoder, int key, const Type *type)
{
    lua_State *L = encoder->L;
    Error *err = encoder->err;
    if (lua_type(L, key) == LUA_TSTRING)
        error_set(err, ERROR_INVALID, "%s has no field '%.100s'", type->name, lua_tostring(L, key));
    else
        error_set(err, ERROR_INVALID, "%s has no field at %s", type->name,
                  describe_value(L, key).text);
    for (size_t i = 0; i < type->field_count; i++)
        error_append(err, "%s%s", i ? ", " : "; its fields are ", type->fields[i].name);
    return false;
}

static size_t first_bit(const Field *field)
{
    // NOLINTNEXTLINE(*.NullDereference): a type that counts fields has them
    return field->offset * 8 + field->bit_offset;
}

static size_t end_bit(const Field *field)
{
    return first_bit(field) + (field->bit_count ? field->bit_count : field->type->size * 8);
}

static bool overlap(const Field *a, const Field *b)
{
    return a == b || (first_bit(a) < end_bit(b) && first_bit(b) < end_bit(a));
}

static bool has_overlapping_fields(const Type *type)
{
    for (size_t i = 1; i < type->field_count; i++)
        if (first_bit(&type->fields[i]) < end_bit(&type->fields[i - 1]))
            return true;
    return false;
}

/* Each field must be given exactly once, unless it shares its bytes with a given one in a union. */
static bool check_coverage(Encoder *encoder, int table, const Type *type)
{
    lua_State *L = encoder->L;
    LIST(const Field *) keys = { 0 };
    bool ok = true;
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1))
        ok = ok && (LIST_PUSH(keys, field_of_key(L, -2, type)) || FAIL_NO_MEMORY(encoder->err));
    for (const Field *field = type->fields; ok && field < type->fields + type->field_count;
         field++) {
        size_t given = 0, overlapping = 0;
        for (size_t i = 0; i < keys.count; i++) {
            given += keys.items[i] == field;
            overlapping += overlap(field, keys.items[i]);
        }
        if (!overlapping || (given && overlapping > 1))
            // NOLINTNEXTLINE(*.NullDereference): a type that counts fields has them
            ok =
                FAIL(encoder->err, ERROR_INVALID, "field '%s' of %s is %s", field->name, type->name,
                     given ? "given twice, or with another that shares its bytes" : "missing");
    }
    LIST_FREE(keys);
    return ok;
}

static bool encode_fields(Encoder *encoder, int table, const Type *type, size_t offset)
{
    lua_State *L = encoder->L;
    size_t given = 0, named = 0;
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
        const Field *field = field_of_key(L, -2, type);
        if (!field)
            return fail_unknown_field(encoder, -2, type);
        if (!encode_field(encoder, lua_gettop(L), field, offset + field->offset))
            return false;
        given++;
        named += lua_type(L, -2) == LUA_TSTRING;
    }
    bool is_surely_complete =
        given == type->field_count && (!named || named == given) && !has_overlapping_fields(type);
    return is_surely_complete || check_coverage(encoder, table, type);
}

typedef struct {
    Encoder *encoder;
    const Array *element;
    size_t offset;
} ElementCopy;

/* Gives the copy of a struct a reference that the original has. A tensor map refers to its array
 * too, but does not store the address, so the search by address finds nothing for it. */
static bool copy_reference(Span slot, const Array *stored, void *user)
{
    const ElementCopy *copy = user;
    size_t at = copy->offset + slot.offset - copy->element->offset;
    const Array *target =
        slot.offset + slot.size <= copy->element->offset + copy->element->dtype->size
            ? pointer_refs_find(slot.buffer, slot.offset,
                                LOAD_AS(uint64_t, copy->encoder->bytes + at))
            : NULL;
    return encode_reference(copy->encoder, target ? target : stored, at);
}

static bool encode_element(Encoder *encoder, const Array *element, size_t offset)
{
    Span span = { element->buffer, element->offset, element->dtype->size };
    return transfer_read(span, encoder->bytes + offset, array_device(element)->default_stream,
                         encoder->err) &&
           pointer_refs_visit_in(span, copy_reference, &(ElementCopy){ encoder, element, offset },
                                 encoder->err);
}

static bool is_uint3(const Type *type)
{
    return type_is_vector(type) && type->count == 3 && type->element->kind == TYPE_UINT32;
}

/* A kernel's uint3 parameter accepts any spelling of a dim3, in which missing dimensions are 1. Any
 * other uint3 is ordinary data, and needs all its fields. */
static bool stands_for_dim3(const Encoder *encoder, int index, const Type *type)
{
    bool is_parameter = encoder->for_launch && encoder->depth == 1;
    return is_uint3(type) && (is_parameter || !strcmp(type->name, "dim3") ||
                              object_test(encoder->L, encoder->state, index, CLASS_DIM3));
}

/* Pushing "re" to look it up could allocate, and so raise. */
static bool has_real_part(lua_State *L, int table)
{
    bool is_present = false;
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1))
        is_present |= lua_type(L, -2) == LUA_TSTRING && !strcmp(lua_tostring(L, -2), "re");
    return is_present;
}

static bool encode_struct(Encoder *encoder, int index, const Type *type, size_t offset)
{
    lua_State *L = encoder->L;
    const ArrayBox *element = object_test(L, encoder->state, index, CLASS_ELEMENT);
    if (element && element->handle.is_usable &&
        (type_equal(element->array.dtype, type) || type_spells_complex(type, element->array.dtype)))
        return encode_element(encoder, &element->array, offset);
    if (type_is_complex(type) && lua_type(L, index) == LUA_TNUMBER) {
        memset(encoder->bytes + offset, 0, type->size);
        return encode_scalar(encoder, index, type->element, offset);
    }
    /* cuComplex is float2, so a kernel's float2 parameter takes a complex number too. */
    if (encoder->for_launch && type_is_vector(type) && lua_istable(L, index) &&
        type_spells_complex(type, type_as_complex(type->element)) && has_real_part(L, index))
        type = type_as_complex(type->element);
    if (stands_for_dim3(encoder, index, type)) {
        Dim3 value;
        if (!dim3_read(L, encoder->state, index, &value, encoder->err))
            return false;
        memcpy(encoder->bytes + offset, &value, sizeof value);
        return true;
    }
    return lua_istable(L, index) ? encode_fields(encoder, index, type, offset)
                                 : encode_mismatch(encoder, index, type, NULL);
}

/* A string must leave room for a NUL in a char array, and must fill any other type exactly. */
static bool encode_string(Encoder *encoder, int index, const Type *type, size_t offset)
{
    size_t size =
        lua_type(encoder->L, index) == LUA_TSTRING ? lua_rawlen(encoder->L, index) : SIZE_MAX;
    if (type->kind == TYPE_ARRAY ? size >= type->size : size != type->size) {
        encode_mismatch(encoder, index, type, NULL);
        error_append(encoder->err, "; it takes a string of %s %zu bytes",
                     type->kind == TYPE_ARRAY ? "under" : "exactly", type->size);
        return false;
    }
    memcpy(encoder->bytes + offset, lua_tostring(encoder->L, index), size);
    return true;
}

/* A value past Lua's integers can be given as a float, or as its bytes. */
static bool encode_int128(Encoder *encoder, int index, const Type *type, size_t offset)
{
    lua_State *L = encoder->L;
    if (lua_type(L, index) == LUA_TSTRING)
        return encode_string(encoder, index, type, offset);
    if (lua_type(L, index) != LUA_TNUMBER)
        return encode_mismatch(encoder, index, type, NULL);
    bool is_signed = type_is_signed(type->element);
    double number = lua_tonumber(L, index);
    if (number != floor(number))
        return encode_mismatch(encoder, index, type, "which is not an integer");
    if (number < (is_signed ? -0x1p127 : 0) || number >= (is_signed ? 0x1p127 : 0x1p128))
        return encode_mismatch(encoder, index, type, "which is out of its range");
    int64_t integer;
    if (to_integer(L, index, &integer))
        STORE_AS(__int128, encoder->bytes + offset, integer);
    else if (is_signed)
        STORE_AS(__int128, encoder->bytes + offset, number);
    else
        STORE_AS(unsigned __int128, encoder->bytes + offset, number);
    return true;
}

static bool descend(Encoder *encoder)
{
    encoder->depth++;
    if (encoder->depth > TYPE_MAX_DEPTH)
        return FAIL(encoder->err, ERROR_INVALID,
                    "tables are nested more than %d deep, or form a cycle", TYPE_MAX_DEPTH);
    return lua_checkstack(encoder->L, 8) || FAIL_NO_MEMORY(encoder->err);
}

static bool encode_compound(Encoder *encoder, int index, const Type *type, size_t offset)
{
    int64_t count = (int64_t)type->count;
    switch (type->kind) {
    case TYPE_POINTER:
        return encode_pointer(encoder, index, type, offset);
    case TYPE_MDSPAN:
        return encode_mdspan(encoder, index, type, offset);
    case TYPE_INT128:
        return encode_int128(encoder, index, type, offset);
    case TYPE_TENSOR_MAP:
        return encode_tensor_map(encoder, index, type, offset);
    case TYPE_STRUCT:
    case TYPE_UNION:
    case TYPE_COMPLEX64:
    case TYPE_COMPLEX128:
        return encode_struct(encoder, index, type, offset);
    case TYPE_ARRAY:
        if (lua_type(encoder->L, index) == LUA_TSTRING && type->element->size == 1 &&
            type_is_integer(type->element))
            return encode_string(encoder, index, type, offset);
        return encode_nested(encoder, index, type->element, 1, &count, offset);
    default:
        return encode_string(encoder, index, type, offset);
    }
}

bool encode_value(Encoder *encoder, int index, const Type *type, size_t offset)
{
    if (type_is_scalar(type))
        return encode_scalar(encoder, index, type, offset);
    bool ok =
        descend(encoder) && encode_compound(encoder, lua_absindex(encoder->L, index), type, offset);
    encoder->depth--;
    return ok;
}

static bool check_row(Encoder *encoder, int index, int64_t extent)
{
    size_t length;
    if (!lua_istable(encoder->L, index))
        return FAIL(encoder->err, ERROR_INVALID, "expected a list of %" PRId64 ", got %s%s", extent,
                    describe_value(encoder->L, index).text,
                    encoder->depth > 1 ? " (the table is ragged)" : "");
    if (!list_length(encoder->L, index, &length, encoder->err))
        return false;
    return (int64_t)length == extent ||
           FAIL(encoder->err, ERROR_INVALID, "expected a list of %" PRId64 ", got one of %zu%s",
                extent, length, encoder->depth > 1 ? " (the table is ragged)" : "");
}

enum { NUMBERS_AT_ONCE = 64 };

/* Numbers from `low` to `high` can be stored as `dtype` with no further check. */
typedef struct {
    const Type *dtype;
    double low, high;
    unsigned char *bytes;
} PlainRun;

static inline int64_t encode_run(lua_State *L, int index, PlainRun run, int64_t first, int64_t last)
{
    int top = lua_gettop(L);
    bool is_float = type_is_float(run.dtype);
    for (; first <= last && compat_get_plain(L, index, first) == LUA_TNUMBER;
         first++, run.bytes += run.dtype->size) {
        double value = lua_tonumber(L, -1);
        if (!(value >= run.low && value <= run.high) ||
            (!is_float && value != (double)(int64_t)value))
            break;
        if (is_float)
            float_store(run.dtype, run.bytes, value);
        else
            integer_store(run.dtype, run.bytes, (uint64_t)(int64_t)value);
        if (first % NUMBERS_AT_ONCE == 0)
            lua_settop(L, top);
    }
    lua_settop(L, top);
    return first;
}

/* The fast path for lists of ordinary numbers, whose cost is mostly Lua's API: it makes only two
 * calls for each. Returns the position of the first item that it leaves to encode_scalar. */
static int64_t encode_plain_numbers(Encoder *encoder, int index, const Type *dtype, int64_t first,
                                    int64_t last, unsigned char *bytes)
{
    /* Passing the default dtype as a constant lets the compiler specialise the loop for it. */
    static const Type float32 = { .kind = TYPE_FLOAT32, .size = sizeof(float) };
    lua_State *L = encoder->L;
    if (dtype->kind == TYPE_BOOL || dtype->untyped || !lua_checkstack(L, NUMBERS_AT_ONCE))
        return first;
    if (lua_getmetatable(L, index)) {
        lua_pop(L, 1);
        return first;
    }
    if (dtype->kind == TYPE_FLOAT32)
        return encode_run(L, index, (PlainRun){ &float32, -0x1p24, 0x1p24, bytes }, first, last);
    double high = ldexp(1, MIN(type_traits(dtype)->precision, 53)) - 1;
    double low = type_is_float(dtype) || type_is_signed(dtype) ? -high : 0;
    return encode_run(L, index, (PlainRun){ dtype, low, high, bytes }, first, last);
}

static bool encode_row(Encoder *encoder, int index, const Type *dtype, int rank,
                       const int64_t *extents, size_t offset)
{
    lua_State *L = encoder->L;
    size_t stride = dtype->size;
    for (int axis = 1; axis < rank; axis++)
        stride *= (size_t)extents[axis];
    int item = lua_gettop(L) + 1;
    bool is_scalar = rank == 1 && type_is_scalar(dtype);
    for (int64_t i = 1, retry_from = 1; i <= extents[0]; i++, offset += stride) {
        if (is_scalar && i >= retry_from) {
            int64_t next =
                encode_plain_numbers(encoder, index, dtype, i, extents[0], encoder->bytes + offset);
            if (next > extents[0])
                break;
            offset += (size_t)(next - i) * stride;
            retry_from = next + (next == i ? 64 : 1);
            i = next;
        }
        lua_rawgeti(L, index, i);
        if (is_scalar ? !encode_scalar(encoder, item, dtype, offset)
                      : !encode_nested(encoder, item, dtype, rank - 1, extents + 1, offset)) {
            if (is_scalar && lua_istable(L, item))
                error_append(encoder->err, " (the table is ragged)");
            return fail_within(encoder, NULL, i);
        }
        lua_pop(L, 1);
    }
    return true;
}

bool encode_nested(Encoder *encoder, int index, const Type *dtype, int rank, const int64_t *extents,
                   size_t offset)
{
    if (!rank)
        return encode_value(encoder, index, dtype, offset);
    index = lua_absindex(encoder->L, index);
    bool ok = descend(encoder) && check_row(encoder, index, extents[0]) &&
              encode_row(encoder, index, dtype, rank, extents, offset);
    encoder->depth--;
    return ok;
}

/* Whether the Lua value is one complete value of the type, rather than just its first member. */
static bool is_one_value(lua_State *L, const State *state, int index, const Type *type)
{
    if (type->kind == TYPE_ARRAY)
        return lua_type(L, index) == LUA_TSTRING && type->element->size == 1;
    if (!type_has_fields(type) || (type_is_complex(type) && lua_type(L, index) == LUA_TNUMBER))
        return true;
    if (lua_istable(L, index)) {
        lua_pushnil(L);
        bool has_key = lua_next(L, index), is_field = has_key && field_of_key(L, -2, type);
        lua_pop(L, has_key ? 2 : 0);
        return is_field;
    }
    const ArrayBox *element = object_test(L, state, index, CLASS_ELEMENT);
    return element ? element->handle.is_usable && type_equal(element->array.dtype, type)
                   : is_uint3(type) && object_test(L, state, index, CLASS_DIM3);
}

/* `innermost` is what remains after following the first item of each nested list. Returns how many
 * of the lists around it belong to a single element of the type. */
static int element_nesting(lua_State *L, const State *state, int innermost, const Type *type)
{
    int levels = 0;
    for (; !is_one_value(L, state, innermost, type); levels++) {
        if (type->kind != TYPE_ARRAY && !type->field_count)
            return 0;
        // NOLINTNEXTLINE(*.NullDereference): a type that counts fields has them
        type = type->kind == TYPE_ARRAY ? type->element : type->fields[0].type;
    }
    /* A table that matches none of the structs is treated as the element, which gives the clearer
     * error later. */
    return lua_istable(L, innermost) && !type_has_fields(type) ? 0 : levels;
}

bool infer_shape(lua_State *L, const State *state, int index, const Type *dtype, Shape *out,
                 Error *err)
{
    int64_t extents[TYPE_MAX_DEPTH];
    int levels = 0;
    lua_pushvalue(L, index);
    for (; levels < TYPE_MAX_DEPTH && lua_istable(L, -1) && lua_rawlen(L, -1); levels++) {
        extents[levels] = (int64_t)lua_rawlen(L, -1);
        lua_rawgeti(L, -1, 1);
        lua_replace(L, -2);
    }
    bool too_deep = levels == TYPE_MAX_DEPTH;
    size_t length;
    if (!too_deep && lua_istable(L, -1) &&
        (type_is_scalar(dtype) || !levels || list_length(L, -1, &length, err)))
        extents[levels++] = 0;
    else
        levels -= element_nesting(L, state, lua_gettop(L), dtype);
    lua_pop(L, 1);

    if (too_deep)
        return FAIL(err, ERROR_INVALID, "tables are nested more than %d deep, or form a cycle",
                    TYPE_MAX_DEPTH);
    if (levels > ARRAY_MAX_RANK)
        return FAIL(err, ERROR_INVALID, "the table has %d dimensions, past the rank limit of %d",
                    levels, ARRAY_MAX_RANK);
    if (levels < 1)
        return FAIL(err, ERROR_INVALID, "expected a list of %s, each a table of its own",
                    dtype->name);
    out->rank = levels;
    memcpy(out->extents, extents, (size_t)levels * sizeof *extents);
    return true;
}
