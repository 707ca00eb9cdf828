/* A .safetensors file holds the header's length in 8 bytes, the header, and the elements. The
 * header is JSON: { "name": { "dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24] }, ... }.
 * The offsets count from the header's end, and the arrays fill the rest of the file exactly. */
#include "formats/archives/archive.h"

#include <inttypes.h>
#include <jansson.h>

#define LENGTH_SIZE sizeof(uint64_t)
#define MAX_HEADER 100000000 /* the format's own limit */
#define DATA_ALIGNMENT 8
#define METADATA "__metadata__"

/* Stands for stdin in Jansson (formats/sources.cmake), which uses it only to name a FILE in errors.
 */
FILE *jansson_stdin;

static const struct {
    const char *code;
    TypeKind kind;
} dtypes[] = {
    { "BOOL", TYPE_BOOL },           { "I8", TYPE_INT8 },
    { "I16", TYPE_INT16 },           { "I32", TYPE_INT32 },
    { "I64", TYPE_INT64 },           { "U8", TYPE_UINT8 },
    { "U16", TYPE_UINT16 },          { "U32", TYPE_UINT32 },
    { "U64", TYPE_UINT64 },          { "F16", TYPE_FLOAT16 },
    { "F32", TYPE_FLOAT32 },         { "F64", TYPE_FLOAT64 },
    { "BF16", TYPE_BFLOAT16 },       { "F8_E4M3", TYPE_FLOAT8_E4M3 },
    { "F8_E5M2", TYPE_FLOAT8_E5M2 }, { "C64", TYPE_COMPLEX64 },
};

static const Type *dtype_of(const char *code)
{
    for (size_t i = 0; i < COUNT_OF(dtypes); i++)
        if (!strcmp(dtypes[i].code, code))
            return type_scalar(dtypes[i].kind);
    return NULL;
}

static const char *code_of(const Type *dtype)
{
    for (size_t i = 0; i < COUNT_OF(dtypes); i++)
        if (dtypes[i].kind == dtype->kind)
            return dtypes[i].code;
    return NULL;
}

typedef struct {
    json_t *json;
    uint64_t end; /* in the file, where the elements start */
} Header;

static bool parse_header(Header *header, const char *text, size_t size, Error *err)
{
    json_error_t problem;
    header->json = json_loadb(text, size, JSON_REJECT_DUPLICATES, &problem);
    if (header->json)
        return json_is_object(header->json) ||
               FAIL(err, ERROR_INVALID, "its header is not a JSON object");
    if (!*problem.text || json_error_code(&problem) == json_error_out_of_memory)
        return FAIL_NO_MEMORY(err);
    return FAIL(err, ERROR_INVALID, "its JSON header is malformed at its byte %d: %s",
                problem.position, problem.text);
}

static bool read_header(const OsReader *file, Header *header, Error *err)
{
    uint64_t size;
    if (!os_reader_read(file, 0, &size, LENGTH_SIZE, err))
        return false;
    if (size > MAX_HEADER)
        return FAIL(err, ERROR_INVALID,
                    "its header of %" PRIu64 " bytes is too large: the limit is %d", size,
                    MAX_HEADER);
    header->end = LENGTH_SIZE + size;
    if (header->end > file->size)
        return FAIL(err, ERROR_INVALID,
                    "the file is truncated: its header has %" PRIu64 " bytes, but %" PRIu64
                    " follow",
                    size, file->size - LENGTH_SIZE);
    char *text = malloc(size + 1);
    bool ok = (text || FAIL_NO_MEMORY(err)) && os_reader_read(file, LENGTH_SIZE, text, size, err) &&
              parse_header(header, text, size, err);
    free(text);
    return ok;
}

static bool list_tensor(Archive *archive, const char *name, json_t *tensor, Error *err)
{
    const Header *header = archive->state;
    json_int_t start, end;
    if (json_unpack(tensor, "{s:[II!]}", "data_offsets", &start, &end) || start < 0 || end < start)
        return FAIL(err, ERROR_INVALID,
                    "the data_offsets of '%s' are not a start and an end, from 0 up", name);
    uint64_t available = archive->file->size - header->end;
    if ((uint64_t)end > available)
        return FAIL(err, ERROR_INVALID,
                    "the file is truncated: '%s' needs %" PRIu64 " bytes after the header, but "
                    "%" PRIu64 " follow",
                    name, (uint64_t)end, available);
    return archive_add(archive, bytes_of(name), header->end + (uint64_t)start,
                       header->end + (uint64_t)end, tensor, err);
}

static bool list(Archive *archive, Error *err)
{
    Header *header = archive->state = arena_alloc(&archive->arena, 1, sizeof *header);
    if (!header)
        return FAIL_NO_MEMORY(err);
    if (!read_header(archive->file, header, err))
        return false;
    for (void *at = json_object_iter(header->json); at;
         at = json_object_iter_next(header->json, at)) {
        const char *name = json_object_iter_key(at);
        if (strcmp(name, METADATA) != 0 &&
            !list_tensor(archive, name, json_object_iter_value(at), err))
            return false;
    }
    return true;
}

static bool check_places(const Archive *archive, Error *err)
{
    uint64_t end = ((const Header *)archive->state)->end;
    for (size_t i = 0; i < archive->entries.count; i++) {
        const ArchiveEntry *entry = &archive->entries.items[i];
        if (entry->start != end)
            return FAIL(err, ERROR_INVALID, "the %" PRIu64 " bytes before '%s' belong to no entry",
                        entry->start - end, entry->name);
        end = entry->end;
    }
    return end == archive->file->size ||
           FAIL(err, ERROR_INVALID, "its last %" PRIu64 " bytes belong to no entry",
                archive->file->size - end);
}

static bool read_shape(const json_t *extents, Shape *shape, Error *err)
{
    if (json_array_size(extents) > ARRAY_MAX_RANK)
        return FAIL(err, ERROR_INVALID, "its rank is over the limit of %d dimensions",
                    ARRAY_MAX_RANK);
    bool is_valid = json_is_array(extents);
    shape->rank = (int)json_array_size(extents);
    for (int axis = 0; axis < shape->rank; axis++) {
        const json_t *extent = json_array_get(extents, (size_t)axis);
        shape->extents[axis] = json_integer_value(extent);
        is_valid &= json_is_integer(extent) && shape->extents[axis] >= 0;
    }
    return is_valid || FAIL(err, ERROR_INVALID, "its shape is not a list of integers from 0 up");
}

static bool describe(Archive *archive, const ArchiveEntry *entry, StoredArray *out, Error *err)
{
    const char *code = json_string_value(json_object_get(entry->details, "dtype"));
    if (!code)
        return FAIL(err, ERROR_INVALID, "it has no dtype");
    out->dtype = dtype_of(code);
    if (!out->dtype)
        return FAIL(err, ERROR_INVALID, "its dtype '%.40s' is not supported", code);
    size_t count;
    if (!read_shape(json_object_get(entry->details, "shape"), &out->shape, err) ||
        !shape_count(&out->shape, out->dtype, &count, err))
        return false;
    out->source = file_source(archive->file);
    out->data_offset = entry->start;
    out->data_size = count * out->dtype->size;
    return out->data_size == entry->end - entry->start ||
           FAIL(err, ERROR_INVALID, "%s%s is %zu bytes, but its data_offsets span %" PRIu64,
                out->dtype->name, shape_describe(out->shape.rank, out->shape.extents).text,
                out->data_size, entry->end - entry->start);
}

static void free_state(void *header)
{
    json_decref(((Header *)header)->json);
}

static bool check_array(const NamedArray *array, Error *err)
{
    const Contents *contents = &array->contents;
    if (!strcmp(array->name, METADATA))
        return FAIL(err, ERROR_INVALID, "the format reserves that name");
    if (contents->dtype->kind == TYPE_POINTER)
        return contents_refuse_pointer(contents->dtype, err);
    if (!code_of(contents->dtype))
        return FAIL(err, ERROR_INVALID,
                    "safetensors has no dtype for %s; save it in a .npz file, or save a:view "
                    "\"uint8\" for the bytes",
                    contents->dtype->name);
    return contents_check_rank(contents, err);
}

/* This and the next function return NULL if memory runs out. */
static json_t *format_tensor(const Contents *contents, size_t start)
{
    size_t end = start + contents->span.size;
    json_t *shape = json_array();
    for (int axis = 0; axis < contents->rank; axis++)
        if (json_array_append_new(shape, json_integer(contents->extents[axis]))) {
            json_decref(shape);
            return NULL;
        }
    return json_pack("{s:s, s:o, s:[II]}", "dtype", code_of(contents->dtype), "shape", shape,
                     "data_offsets", (json_int_t)start, (json_int_t)end);
}

static char *format_header(const ArchiveSaving *saving, size_t *data_size)
{
    json_t *header = json_object();
    bool ok = header != NULL;
    for (size_t i = 0; ok && i < saving->count; i++) {
        const NamedArray *array = &saving->arrays[i];
        ok = !json_object_set_new(header, array->name, format_tensor(&array->contents, *data_size));
        *data_size += array->contents.span.size;
    }
    char *text = ok ? json_dumps(header, JSON_COMPACT) : NULL;
    json_decref(header);
    return text;
}

static bool write_header(Bytes text, OsDraft *draft, Error *err)
{
    uint64_t size = round_up(text.size, DATA_ALIGNMENT);
    if (size > MAX_HEADER)
        return FAIL(err, ERROR_INVALID,
                    "cannot write %s: its header would pass the format's limit of %d bytes",
                    draft->path, MAX_HEADER);
    return os_draft_write(draft, &size, LENGTH_SIZE, err) &&
           os_draft_write(draft, text.data, text.size, err) &&
           os_draft_write(draft, "        ", size - text.size, err);
}

static bool write_file(const ArchiveSaving *saving, OsDraft *draft, Error *err)
{
    size_t data_size = 0;
    char *text = format_header(saving, &data_size);
    bool ok = (text || FAIL_NO_MEMORY(err)) && write_header(bytes_of(text), draft, err);
    free(text);
    if (ok)
        os_draft_reserve(draft, draft->size + data_size);
    for (size_t i = 0; ok && i < saving->count; i++)
        ok = contents_write(&saving->arrays[i].contents, draft, err);
    return ok;
}

const ArchiveFormat safetensors_format = { .suffix = ".safetensors",
                                           .list = list,
                                           .check_places = check_places,
                                           .describe = describe,
                                           .free_state = free_state,
                                           .check_array = check_array,
                                           .write = write_file };
