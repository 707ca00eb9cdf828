/* Parses the header of a .npy file, which is the literal of a Python dictionary. */
#include "base/util.h"
#include "formats/npy.h"

#include <stdio.h>
#include <string.h>

#define MOST_FIELDS 4096

typedef struct {
    const char *start, *at;
    bool is_utf8; /* else Latin-1 */
    bool has_little_endian, has_order, has_shape;
    StoredArray *header;
    Error *err;
} NpyParser;

typedef struct {
    LIST(Field) fields;
    size_t size, align;
} NpyRecord;

static bool malformed(NpyParser *p, const char *expected)
{
    return FAIL(p->err, ERROR_INVALID, "the .npy header is malformed: expected %s at its byte %td",
                expected, p->at - p->start);
}

static void *allocate(NpyParser *p, size_t count, size_t size)
{
    void *memory = arena_alloc(&p->header->types->arena, count, size);
    if (!memory)
        (void)FAIL_NO_MEMORY(p->err);
    return memory;
}

static char peek(NpyParser *p)
{
    p->at += strspn(p->at, " \t\r\n");
    return *p->at;
}

static bool accept(NpyParser *p, const char *token)
{
    if (peek(p) != *token || !starts_with(p->at, token))
        return false;
    p->at += strlen(token);
    return true;
}

static bool expect(NpyParser *p, const char *token)
{
    if (accept(p, token))
        return true;
    char quoted[8];
    snprintf(quoted, sizeof quoted, "'%s'", token);
    return malformed(p, quoted);
}

/* Takes the comma after an item. A closing bracket will do instead, and is left for the caller. */
static bool separator(NpyParser *p, char closing)
{
    return peek(p) == closing || expect(p, ",");
}

/* string = quote characters quote. The result is in UTF-8. */
static bool string(NpyParser *p, const char **out)
{
    char quote = peek(p);
    if (quote != '\'' && quote != '"')
        return malformed(p, "a string");
    size_t length = strcspn(++p->at, (char[]){ quote, '\\', '\n', '\0' });
    char *text = allocate(p, 2 * length + 1, 1);
    if (!text)
        return false;
    for (*out = text; length--; p->at++) {
        unsigned char c = (unsigned char)*p->at;
        if (c >= 0x80 && !p->is_utf8) {
            *text++ = (char)(0xc0 | c >> 6);
            c &= 0xbf;
        }
        *text++ = (char)c;
    }
    return accept(p, (char[]){ quote, '\0' }) || malformed(p, "a closing quote, with no escapes");
}

/* boolean = "True" | "False" */
static bool boolean(NpyParser *p, bool *out)
{
    *out = accept(p, "True");
    return *out || accept(p, "False") || malformed(p, "True or False");
}

/* extent = digits ["L"], where the suffix is Python 2's */
static bool extent(NpyParser *p, int64_t *out)
{
    if (peek(p) < '0' || *p->at > '9')
        return malformed(p, "a length of 0 or more");
    for (*out = 0; *p->at >= '0' && *p->at <= '9'; p->at++)
        if (__builtin_mul_overflow(*out, 10, out) ||
            __builtin_add_overflow(*out, *p->at - '0', out))
            return FAIL(p->err, ERROR_INVALID, "its shape is too large: a length passes 2^63");
    accept(p, "L");
    return true;
}

/* shape = "(" { extent "," } ")" */
static bool shape(NpyParser *p, Shape *out)
{
    if (!expect(p, "("))
        return false;
    for (out->rank = 0; !accept(p, ")"); out->rank++) {
        if (out->rank == ARRAY_MAX_RANK)
            return FAIL(p->err, ERROR_INVALID, "its rank is over the limit of %d dimensions",
                        ARRAY_MAX_RANK);
        if (!extent(p, &out->extents[out->rank]) || !separator(p, ')'))
            return false;
    }
    return true;
}

static bool unsupported(NpyParser *p, const char *code, char letter)
{
    static const struct {
        const char *letters, *advice;
    } kinds[] = {
        { "O", "pickled Python objects; in NumPy, convert them to numbers with astype" },
        { "SUa", "strings; in NumPy, save a.view(np.uint8)" },
        { "Mm", "dates or durations; in NumPy, save a.view(np.int64)" },
        { "V", "raw bytes; in NumPy, view them as integers of that size" },
    };
    const char *advice = "values that gpulua has no dtype for; in NumPy, convert them with astype";
    for (size_t i = 0; letter && i < COUNT_OF(kinds); i++)
        if (strchr(kinds[i].letters, letter))
            advice = kinds[i].advice;
    return FAIL(p->err, ERROR_INVALID, "its dtype '%.40s' is not supported: it holds %s", code,
                advice);
}

/* Takes a scalar's code apart: [byte order] letter size, as in "<f4". */
static bool find_scalar(NpyParser *p, const char *code, const Type **out)
{
    const char *name = code + (*code && strchr("<>|=", *code));
    for (TypeKind kind = 0; kind < NUMBER_COUNT; kind++) {
        const Type *type = type_scalar(kind);
        int letter = type_traits(type)->npy_letter;
        char wanted[24];
        snprintf(wanted, sizeof wanted, "%c%zu", letter, type->size);
        if (letter == NO_CODE || strcmp(name, wanted) != 0)
            continue;
        p->header->is_big_endian |= type->size > 1 && *code == '>';
        p->has_little_endian |= type->size > 1 && *code != '>';
        *out = type;
        return true;
    }
    return unsupported(p, code, *name);
}

static bool check_record_size(NpyParser *p, size_t size)
{
    return (size && size <= CONTENTS_CHUNK) ||
           FAIL(p->err, ERROR_INVALID, "a structured dtype and its fields must have 1 to %zu bytes",
                CONTENTS_CHUNK);
}

static bool check_depth(NpyParser *p, int depth)
{
    return depth <= TYPE_MAX_DEPTH ||
           FAIL(p->err, ERROR_INVALID, "its dtype is nested more than %d deep", TYPE_MAX_DEPTH);
}

static bool keep_type(NpyParser *p, Type type, const Type **out)
{
    Type *kept = allocate(p, 1, sizeof *kept);
    if (!kept)
        return false;
    *kept = type;
    kept->set = p->header->types;
    *out = kept;
    return check_record_size(p, type.size);
}

/* Turns a field's type into a C array of it. */
static bool wrap_in_arrays(NpyParser *p, const Shape *extents, const Type **type)
{
    const char *scalar = (*type)->name;
    for (int axis = extents->rank; axis--;) {
        size_t count = (size_t)extents->extents[axis];
        if (!check_record_size(p, count))
            return false;
        Type array = { .kind = TYPE_ARRAY,
                       .name = arena_format(&p->header->types->arena, "%s[%zu]%s", scalar, count,
                                            (*type)->name + strlen(scalar)),
                       .size = count * (*type)->size,
                       .align = (*type)->align,
                       .element = *type,
                       .count = count };
        if (!(array.name || FAIL_NO_MEMORY(p->err)) || !keep_type(p, array, type))
            return false;
    }
    return true;
}

static bool add_field(NpyParser *p, NpyRecord *record, const char *name, const Type *type)
{
    if (record->fields.count == MOST_FIELDS)
        return FAIL(p->err, ERROR_INVALID, "its dtype has over %d fields", MOST_FIELDS);
    Type so_far = { .fields = record->fields.items, .field_count = record->fields.count };
    if (type_field(&so_far, name))
        return FAIL(p->err, ERROR_INVALID, "its dtype has two fields called '%.40s'", name);
    if (!LIST_PUSH(record->fields, (Field){ .name = name, .type = type, .offset = record->size }))
        return FAIL_NO_MEMORY(p->err);
    record->size += type->size;
    record->align = MAX(record->align, type->align);
    return true;
}

/* padding = "'|V" extent "'" */
static bool padding(NpyParser *p, NpyRecord *record)
{
    int64_t size;
    if (!expect(p, "'|V") || !extent(p, &size) || !check_record_size(p, (size_t)size))
        return false;
    record->size += (size_t)size;
    return expect(p, "'");
}

static bool descr(NpyParser *p, int depth, const Type **out);

/* field = "(" "''" "," padding ")" | "(" string "," descr ["," shape] ")" */
static bool field(NpyParser *p, int depth, NpyRecord *record)
{
    const char *name;
    if (!expect(p, "(") || !string(p, &name) || !expect(p, ","))
        return false;
    if (!*name)
        return padding(p, record) && expect(p, ")");
    const Type *type;
    Shape extents = { 0 };
    return descr(p, depth + 1, &type) && (!accept(p, ",") || shape(p, &extents)) &&
           expect(p, ")") && check_depth(p, depth + extents.rank) &&
           wrap_in_arrays(p, &extents, &type) && add_field(p, record, name, type);
}

static bool keep_record(NpyParser *p, const NpyRecord *record, const Type **out)
{
    Field *fields = allocate(p, record->fields.count + 1, sizeof *fields);
    if (!fields)
        return false;
    /* NumPy packs fields tightly unless it is asked to align them. */
    bool is_packed = record->size % record->align;
    for (size_t i = 0; i < record->fields.count; i++) {
        fields[i] = record->fields.items[i];
        is_packed |= fields[i].offset % fields[i].type->align != 0;
    }
    return keep_type(p,
                     (Type){ .kind = TYPE_STRUCT,
                             .name = "struct",
                             .size = record->size,
                             .align = is_packed ? 1 : record->align,
                             .fields = fields,
                             .field_count = record->fields.count },
                     out);
}

/* descr = string | "[" { field "," } "]" */
static bool descr(NpyParser *p, int depth, const Type **out)
{
    const char *code;
    if (!accept(p, "["))
        return string(p, &code) && find_scalar(p, code, out);
    NpyRecord record = { .align = 1 };
    bool ok = check_depth(p, depth);
    while (ok && !accept(p, "]"))
        ok = field(p, depth, &record) && separator(p, ']');
    ok = ok && keep_record(p, &record, out);
    LIST_FREE(record.fields);
    return ok;
}

/* entry = "'descr':" descr | "'fortran_order':" boolean | "'shape':" shape. Each may occur once. */
static bool entry(NpyParser *p)
{
    const char *key;
    if (!string(p, &key) || !expect(p, ":"))
        return false;
    if (!strcmp(key, "descr") && !p->header->dtype)
        return descr(p, 1, &p->header->dtype);
    if (!strcmp(key, "fortran_order") && !p->has_order) {
        p->has_order = true;
        return boolean(p, &p->header->is_fortran);
    }
    if (!strcmp(key, "shape") && !p->has_shape) {
        p->has_shape = true;
        return shape(p, &p->header->shape);
    }
    return FAIL(p->err, ERROR_INVALID, "the .npy header is malformed: it has an extra key '%.40s'",
                key);
}

/* dictionary = "{" { entry "," } "}" */
static bool dictionary(NpyParser *p)
{
    bool ok = expect(p, "{");
    while (ok && !accept(p, "}"))
        ok = entry(p) && separator(p, '}');
    bool has_all = p->header->dtype && p->has_order && p->has_shape;
    return ok && (has_all || malformed(p, "the keys descr, fortran_order and shape"));
}

bool npy_parse_header(const char *text, size_t size, bool is_utf8, StoredArray *header, Error *err)
{
    NpyParser p = { .start = text, .at = text, .is_utf8 = is_utf8, .header = header, .err = err };
    header->types = type_set_create();
    if (!(header->types || FAIL_NO_MEMORY(err)) || !dictionary(&p))
        return false;
    if (peek(&p) || p.at != text + size)
        return malformed(&p, "its end");
    return !(header->is_big_endian && p.has_little_endian) ||
           FAIL(err, ERROR_INVALID,
                "its fields mix byte orders; in NumPy, save a.astype(a.dtype.newbyteorder('<'))");
}
