/* gpu.read and a:show. */
#include "bindings/array/files.h"

#include "bindings/support/arguments.h"
#include "bindings/support/origin.h"
#include "bindings/support/scope.h"
#include "bindings/values/dtype.h"
#include "formats/archives/archive.h"
#include "formats/npy.h"
#include "formats/terminal/show.h"

#include <limits.h>

#define GIT_LFS_MAGIC "version h" /* the first line names a URL */

Contents check_contents(lua_State *L, const Array *array)
{
    Stream *stream = check_current_stream(L, array_device(array));
    Contents contents;
    Error err;
    raise_unless(L, contents_of(array, stream, &contents, &err), &err);
    return contents;
}

/* Pushes the set of saved paths, and then the file's real path, or "" if it has none. */
static void push_saved_and_real(lua_State *L, const char *path)
{
    char real[PATH_MAX];
    push_table(L, state_of(L), TABLE_SAVED);
    lua_pushstring(L, os_path_real(path, real) ? real : "");
}

void remember_saved(lua_State *L, const char *path)
{
    push_saved_and_real(L, path);
    lua_pushboolean(L, lua_rawlen(L, -1) > 0);
    lua_rawset(L, -3);
}

/* A file beside the script must not hide the one that was saved in the current folder. */
static const char *resolve(lua_State *L, const char *path)
{
    push_saved_and_real(L, path);
    lua_rawget(L, -2);
    return lua_toboolean(L, -1) ? path : origin_resolve(L, path);
}

typedef struct {
    const char *path;
    size_t channels;   /* 0 for the file's own */
    const Type *dtype; /* NULL if none was asked for */
    Placement placement;
    bool has_names;
    OsReader file;
    HostFile hosted; /* what `file` reads, if the file is the host's */
    Archive archive;
    StoredArray stored;
    size_t total_size; /* of the arrays that have been made for the archive */
    Staging staging;
    Image image;
} FileReading;

/* The stack of l_read_open_file. */
enum { READING_INDEX = 1, NAMES_INDEX, WANTED_INDEX, ARRAYS_INDEX };

static void raise_unless_read(lua_State *L, const FileReading *reading, bool ok, const Error *err)
{
    if (!ok)
        raise_message(L, "cannot read %s: %s", reading->path, err->message);
}

static bool refuse_image_options(const FileReading *reading, const char *suffix, Error *err)
{
    return !(reading->channels || reading->dtype) ||
           FAIL(err, ERROR_INVALID, "'%s' is for images, and this is a %s file",
                reading->channels ? "channels" : "dtype", suffix);
}

static bool refuse_names(const FileReading *reading, Error *err)
{
    return !reading->has_names ||
           FAIL(err, ERROR_INVALID,
                "'names' is for .safetensors and .npz files, and this file holds one array");
}

static void prepare_staging(FileReading *reading, size_t size)
{
    stored_prepare(&reading->staging, reading->placement.device, reading->placement.memory, size);
}

static bool push_npy(lua_State *L, FileReading *reading, Error *err)
{
    StoredArray *stored = &reading->stored;
    if (!refuse_image_options(reading, ".npy", err) || !refuse_names(reading, err) ||
        !npy_read_header(file_source(&reading->file), reading->file.size, stored, err))
        return false;
    Contents contents =
        check_contents(L, array_push_new(L, stored->dtype, &stored->shape, reading->placement));
    prepare_staging(reading, stored->data_size);
    return stored_load(stored, &contents, &reading->staging, err);
}

static bool fail_for_missing(const Archive *archive, const char *name, Error *err)
{
    enum { MOST_LISTED = 8 };
    size_t count = archive->entries.count;
    Nearest nearest = { .wanted = name };
    for (size_t i = 0; i < count; i++)
        nearest_consider(&nearest, archive->entries.items[i].name);
    error_set(err, ERROR_INVALID, "it has no array called '%s'%s", name,
              nearest_hint(&nearest).text);
    for (size_t i = 0; !nearest.best && i < MIN(count, MOST_LISTED); i++)
        error_append(err, "%s'%s'", i ? ", " : "; it has ", archive->entries.items[i].name);
    if (!nearest.best && count > MOST_LISTED)
        error_append(err, " and %zu more", count - MOST_LISTED);
    return false;
}

/* Pushes a table that has each entry's name as a key, and true for those that are to be read. */
static bool push_wanted(lua_State *L, const FileReading *reading, Error *err)
{
    const Archive *archive = &reading->archive;
    lua_newtable(L);
    for (size_t i = 0; i < archive->entries.count; i++) {
        lua_pushboolean(L, !reading->has_names);
        lua_setfield(L, WANTED_INDEX, archive->entries.items[i].name);
    }
    for (size_t i = 1; reading->has_names && i <= lua_rawlen(L, NAMES_INDEX); i++) {
        lua_rawgeti(L, NAMES_INDEX, (lua_Integer)i);
        const char *name = check_text(L, -1, "each of the names");
        if (lua_getfield(L, WANTED_INDEX, name) == LUA_TNIL)
            return fail_for_missing(archive, name, err);
        lua_pushboolean(L, true);
        lua_setfield(L, WANTED_INDEX, name);
        lua_settop(L, WANTED_INDEX);
    }
    return true;
}

typedef bool EntryStep(lua_State *L, FileReading *reading, const char *name, Error *err);

/* Calls `step` for each entry that is to be read, with reading->stored describing it. */
static bool for_each_wanted(lua_State *L, FileReading *reading, EntryStep *step, Error *err)
{
    for (size_t i = 0; i < reading->archive.entries.count; i++) {
        const ArchiveEntry *entry = &reading->archive.entries.items[i];
        lua_getfield(L, WANTED_INDEX, entry->name);
        bool ok = !lua_toboolean(L, -1) ||
                  (archive_describe(&reading->archive, entry, &reading->stored, err) &&
                   step(L, reading, entry->name, err));
        stored_release(&reading->stored);
        lua_settop(L, ARRAYS_INDEX);
        if (!ok) {
            error_prepend(err, "entry '%.200s': ", entry->name);
            return false;
        }
    }
    return true;
}

static bool allocate_entry(lua_State *L, FileReading *reading, const char *name, Error *err)
{
    (void)err;
    const StoredArray *stored = &reading->stored;
    array_push_new(L, stored->dtype, &stored->shape, reading->placement);
    lua_setfield(L, ARRAYS_INDEX, name);
    reading->total_size += stored->data_size;
    return true;
}

static bool load_entry(lua_State *L, FileReading *reading, const char *name, Error *err)
{
    lua_getfield(L, ARRAYS_INDEX, name);
    Contents contents = check_contents(L, array_check(L, -1));
    if (contents.span.size != reading->stored.data_size)
        return FAIL(err, ERROR_INVALID, "the file changed while it was being read");
    return stored_load(&reading->stored, &contents, &reading->staging, err);
}

/* Every array is made before any is filled. So a bad header or a lack of memory is reported at
 * once, and the staging buffers take only memory that the arrays leave. */
static bool push_archive(lua_State *L, FileReading *reading, const ArchiveFormat *format,
                         Error *err)
{
    if (!refuse_image_options(reading, format->suffix, err) ||
        !archive_open(&reading->archive, format, &reading->file, err) ||
        !push_wanted(L, reading, err))
        return false;
    lua_newtable(L);
    if (!for_each_wanted(L, reading, allocate_entry, err))
        return false;
    prepare_staging(reading, reading->total_size);
    return for_each_wanted(L, reading, load_entry, err);
}

static bool push_image(lua_State *L, FileReading *reading, ImageDecoder *decode, Error *err)
{
    if (!refuse_names(reading, err) || !image_read(&reading->file, decode, &reading->image, err))
        return false;
    size_t channels = reading->channels ? reading->channels : reading->image.size.channels;
    Shape shape = image_shape(&reading->image, channels);
    const Type *dtype = reading->dtype ? reading->dtype : type_scalar(TYPE_UINT8);
    if (!reading->dtype && reading->image.sample_size > dtype->size)
        send_warning(L,
                     lua_pushfstring(L,
                                     "%s has 16 bits a sample, and is scaled to 8; give gpu.read "
                                     "{ dtype = \"uint16\" } to keep them, or \"uint8\"",
                                     reading->path));
    Contents contents = check_contents(L, array_push_new(L, dtype, &shape, reading->placement));
    return image_convert(&reading->image, (PixelFormat){ channels, dtype->size },
                         contents_writer(&contents), err);
}

static bool push_any_format(lua_State *L, FileReading *reading, Error *err)
{
    char start[ARCHIVE_SIGNATURE_SIZE + 1] = "";
    if (!reading->file.size)
        return FAIL(err, ERROR_INVALID, "the file is empty");
    if (!os_reader_read(&reading->file, 0, start, MIN(reading->file.size, sizeof start - 1), err))
        return false;
    const ArchiveFormat *format = archive_format_of_start(start);
    if (format)
        return push_archive(L, reading, format, err);
    if (starts_with(start, NPY_MAGIC))
        return push_npy(L, reading, err);
    if (starts_with(start, PNG_MAGIC))
        return push_image(L, reading, image_decode_png, err);
    if (starts_with(start, JPEG_MAGIC))
        return push_image(L, reading, image_decode_jpeg, err);
    if (starts_with(start, GIT_LFS_MAGIC))
        return FAIL(err, ERROR_INVALID,
                    "it looks like a Git LFS pointer; fetch the real file with 'git lfs pull'");
    /* A damaged file gets a more exact error from the reader that its name suggests. */
    format = archive_format_of_path(reading->path);
    if (format)
        return push_archive(L, reading, format, err);
    return FAIL(err, ERROR_INVALID,
                "it is not a .npy, .npz, .safetensors, PNG or JPEG file; for raw bytes, use "
                "gpu.frombytes");
}

static int l_read_open_file(lua_State *L)
{
    FileReading *reading = lua_touserdata(L, READING_INDEX);
    Error err;
    raise_unless_read(L, reading, push_any_format(L, reading, &err), &err);
    return 1;
}

static const Type *check_sample_type(lua_State *L, int index)
{
    const Type *dtype = dtype_check(L, index, NULL);
    if (dtype->kind != TYPE_UINT8 && dtype->kind != TYPE_UINT16)
        raise_message(L, "an image is read as uint8 or uint16, not %s; convert it with astype",
                      dtype->name);
    return type_scalar(dtype->kind);
}

static bool open_file(FileReading *reading, HostFiles files, Error *err)
{
    HostFile *hosted = &reading->hosted;
    if (!files.open)
        return os_reader_open(&reading->file, reading->path, err);
    if (!files.open(files.user, reading->path, true, hosted, err))
        return false;
    reading->file = (OsReader){ .size = hosted->contents.size, .memory = hosted->contents.data };
    if (!hosted->exists)
        host_file_release(hosted);
    return hosted->exists || FAIL(err, ERROR_INVALID, HOST_LACKS_FILE);
}

static int l_read(lua_State *L)
{
    static const char *const keys[] = { "channels", "dtype", "names", "device", "memory", NULL };
    check_argument_count(L, 2, "gpu.read(path, options)");
    lua_settop(L, 2);
    const char *path = check_text(L, 1, "the path");
    check_options(L, 2, keys);
    FileReading reading = { .placement = check_placement(L, 2) };
    if (push_option(L, 2, "channels"))
        reading.channels = (size_t)check_integer(L, -1, "channels", 1, IMAGE_MAX_CHANNELS);
    if (push_option(L, 2, "dtype"))
        reading.dtype = check_sample_type(L, lua_gettop(L));
    reading.has_names = push_option(L, 2, "names");
    if (reading.has_names)
        check_list(L, lua_gettop(L), "names");
    else
        lua_pushnil(L);
    int names = lua_gettop(L);
    reading.path = resolve(L, path);

    /* The array can be made only once the file is open, and making it may raise. */
    lua_pushlightuserdata(L, state_of(L));
    lua_pushcclosure(L, l_read_open_file, 1);
    lua_pushlightuserdata(L, &reading);
    lua_pushvalue(L, names);
    Error err;
    raise_unless_read(L, &reading, open_file(&reading, origin_host_files(L), &err), &err);
    int status = lua_pcall(L, 2, 1, 0);
    staging_end(&reading.staging);
    stored_release(&reading.stored);
    archive_close(&reading.archive);
    os_reader_close(&reading.file);
    host_file_release(&reading.hosted);
    free(reading.image.samples);
    return status == LUA_OK ? 1 : lua_error(L);
}

static int l_array_show(lua_State *L)
{
    check_argument_count(L, 1, "a:show()");
    Contents contents = check_contents(L, array_check_contiguous_copy(L, 1));
    Error err;
    raise_unless(L, show_contents(&contents, &err), &err);
    return 0;
}

const luaL_Reg file_functions[] = { { "read", l_read }, { "save", l_save }, { 0 } };
const luaL_Reg file_methods[] = { { "save", l_array_save }, { "show", l_array_show }, { 0 } };
