/* Writes a .npy file, with the header spelled as NumPy spells it. */
#include "formats/npy.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define DATA_ALIGNMENT 64
#define GROWTH_DIGITS 21

static void print_shape(Writer *out, int rank, const int64_t *extents)
{
    writer_add_text(out, "(");
    for (int i = 0; i < rank; i++)
        writer_format(out, "%s%" PRId64, i ? ", " : "", extents[i]);
    writer_add_text(out, rank == 1 ? ",)" : ")");
}

static bool refuse(const char *what, Error *err)
{
    return FAIL(err, ERROR_INVALID,
                "NumPy has no dtype for %s; to keep the bytes, save a:view \"uint8\"", what);
}

static bool print_descr(Writer *out, const Type *type, Error *err);

static bool print_field(Writer *out, const Field *field, Error *err)
{
    Shape shape;
    const Type *element = shape_of_type(field->type, &shape);
    char quote = strchr(field->name, '\'') ? '"' : '\'';
    writer_format(out, "(%c%s%c, ", quote, field->name, quote);
    if (!print_descr(out, element, err))
        return false;
    if (shape.rank) {
        writer_add_text(out, ", ");
        print_shape(out, shape.rank, shape.extents);
    }
    writer_add_text(out, ")");
    return true;
}

static bool print_record(Writer *out, const Type *type, Error *err)
{
    size_t end = 0;
    writer_add_text(out, "[");
    for (const Field *field = type->fields; field < type->fields + type->field_count; field++) {
        if (field->bit_count)
            return refuse("a bit field", err);
        if (field->offset < end)
            return refuse("the overlapping fields of a union", err);
        if (type_field(type, field->name) != field)
            return refuse("two fields of one name", err);
        if (!field->type->size)
            continue;
        writer_add_text(out, end ? ", " : "");
        if (field->offset > end)
            writer_format(out, "('', '|V%zu'), ", field->offset - end);
        if (!print_field(out, field, err))
            return false;
        end = field->offset + field->type->size;
    }
    if (type->size > end)
        writer_format(out, "%s('', '|V%zu')", end ? ", " : "", type->size - end);
    writer_add_text(out, "]");
    return true;
}

static bool print_descr(Writer *out, const Type *type, Error *err)
{
    if (type_has_fields(type) && !type_is_complex(type))
        return print_record(out, type, err);
    if (type->kind == TYPE_POINTER)
        return contents_refuse_pointer(type, err);
    if (!type_is_number(type))
        return refuse(type->name, err);
    int letter = type_traits(type)->npy_letter;
    if (letter == NO_CODE)
        return FAIL(
            err, ERROR_INVALID,
            "NumPy has no %s; use gpu.save and a .safetensors file, or save a:astype \"float32\", "
            "or a:view \"uint%zu\" for the bits",
            type_scalar(type->kind)->name, 8 * type->size);
    writer_format(out, "'%c%c%zu'", type->size == 1 ? '|' : '<', letter, type->size);
    return true;
}

static bool print_dictionary(Writer *out, const Contents *contents, Error *err)
{
    if (!contents_check_rank(contents, err))
        return false;
    writer_add_text(out, "{'descr': ");
    if (!print_descr(out, contents->dtype, err))
        return false;
    writer_add_text(out, ", 'fortran_order': False, 'shape': ");
    print_shape(out, contents->rank, contents->extents);
    writer_add_text(out, ", }");
    /* Like NumPy, leave room for tools that append rows to rewrite the first length in place. */
    if (contents->rank)
        writer_format(out, "%*s",
                      GROWTH_DIGITS - snprintf(NULL, 0, "%" PRId64, contents->extents[0]), "");
    if (out->failed)
        return FAIL_NO_MEMORY(err);
    return out->bytes.count + DATA_ALIGNMENT <= NPY_MAX_HEADER ||
           refuse("a struct of so many fields", err);
}

/* The reader has limits of its own, and a file that it would refuse is not written. */
static bool check_readable(Bytes text, Error *err)
{
    StoredArray header = { 0 };
    bool is_readable = npy_parse_header(text.data, text.size, true, &header, err);
    stored_release(&header);
    if (!is_readable && err->kind == ERROR_INVALID) {
        error_prepend(err, "gpu.read could not read it back, since ");
        error_append(err, "; to keep the bytes, save a:view \"uint8\"");
    }
    return is_readable;
}

/* Returns the oldest version that can hold the header. Version 2 allows a long header, and
 * version 3 allows UTF-8. */
static int choose_version(Bytes text)
{
    for (size_t i = 0; i < text.size; i++)
        if ((unsigned char)text.data[i] >= 0x80)
            return 3;
    return text.size + DATA_ALIGNMENT <= UINT16_MAX ? 1 : 2;
}

static void print_header(Writer *out, Bytes text)
{
    int version = choose_version(text);
    size_t preamble_size = npy_preamble_size(version);
    uint32_t length =
        (uint32_t)(round_up(preamble_size + text.size + 1, DATA_ALIGNMENT) - preamble_size);
    char preamble[NPY_MAGIC_SIZE + 2 + sizeof length] = NPY_MAGIC;
    preamble[NPY_MAGIC_SIZE] = (char)version;
    memcpy(preamble + NPY_MAGIC_SIZE + 2, &length, sizeof length);
    writer_add(out, (Bytes){ preamble, preamble_size });
    writer_add(out, text);
    writer_format(out, "%*s", (int)(length - text.size), "\n");
}

bool npy_format_header(const Contents *contents, Writer *out, Error *err)
{
    Writer text = { 0 };
    bool ok = print_dictionary(&text, contents, err) && check_readable(writer_bytes(&text), err);
    if (ok)
        print_header(out, writer_bytes(&text));
    writer_free(&text);
    return ok && (!out->failed || FAIL_NO_MEMORY(err));
}

bool npy_save(const char *path, const Contents *contents, Error *err)
{
    Writer header = { 0 };
    OsDraft draft;
    bool ok = npy_format_header(contents, &header, err);
    if (!ok)
        error_prepend(err, "cannot save %s as %s: ", contents->name.text, path);
    ok = ok && os_draft_open(&draft, path, err);
    if (ok) {
        os_draft_reserve(&draft, header.bytes.count + contents->span.size);
        ok = os_draft_write(&draft, header.bytes.items, header.bytes.count, err) &&
             contents_write(contents, &draft, err);
        ok = os_draft_close(&draft, ok, err);
    }
    writer_free(&header);
    return ok;
}
