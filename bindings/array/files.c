/* gpu.read, a:save and a:show. */
#include "bindings/array/array.h"
#include "bindings/support/arguments.h"
#include "bindings/support/origin.h"
#include "bindings/support/scope.h"
#include "bindings/values/dtype.h"
#include "formats/npy.h"
#include "formats/show.h"
#include "os/file.h"

#include <limits.h>

#define ZIP_MAGIC "PK\3\4"

static Contents check_contents(lua_State *L, const Array *array)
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

static void remember_saved(lua_State *L, const char *path)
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
    OsReader file;
    NpyHeader header;
    Image image;
} FileReading;

static void raise_unless_read(lua_State *L, const FileReading *reading, bool ok, const Error *err)
{
    if (!ok)
        raise_message(L, "cannot read %s: %s", reading->path, err->message);
}

static bool push_npy(lua_State *L, FileReading *reading, Error *err)
{
    const NpyHeader *header = &reading->header;
    if (reading->channels || reading->dtype)
        return FAIL(err, ERROR_INVALID, "'%s' is for images, and this is a .npy file",
                    reading->channels ? "channels" : "dtype");
    if (!npy_read_header(&reading->file, &reading->header, err))
        return false;
    Contents contents =
        check_contents(L, array_push_new(L, header->dtype, &header->shape, reading->placement));
    return npy_read_data(&reading->file, header, contents_writer(&contents), err);
}

static bool push_image(lua_State *L, FileReading *reading, ImageDecoder *decode, Error *err)
{
    if (!image_read(&reading->file, decode, &reading->image, err))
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
    char start[8] = "";
    if (!reading->file.size)
        return FAIL(err, ERROR_INVALID, "the file is empty");
    if (!os_reader_read(&reading->file, 0, start, MIN(reading->file.size, sizeof start - 1), err))
        return false;
    if (starts_with(start, NPY_MAGIC))
        return push_npy(L, reading, err);
    if (starts_with(start, PNG_MAGIC))
        return push_image(L, reading, image_decode_png, err);
    if (starts_with(start, JPEG_MAGIC))
        return push_image(L, reading, image_decode_jpeg, err);
    if (starts_with(start, ZIP_MAGIC))
        return FAIL(err, ERROR_INVALID,
                    "it is a zip archive, such as .npz; unzip it, and read the .npy files inside");
    return FAIL(err, ERROR_INVALID,
                "it is not a .npy, PNG or JPEG file; for raw bytes, use gpu.frombytes");
}

static int l_read_open_file(lua_State *L)
{
    FileReading *reading = lua_touserdata(L, 1);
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

static int l_read(lua_State *L)
{
    static const char *const keys[] = { "channels", "dtype", "device", "memory", NULL };
    check_argument_count(L, 2, "gpu.read(path, options)");
    lua_settop(L, 2);
    const char *path = check_text(L, 1, "the path");
    check_options(L, 2, keys);
    FileReading reading = { .placement = check_placement(L, 2) };
    if (push_option(L, 2, "channels"))
        reading.channels = (size_t)check_integer(L, -1, "channels", 1, IMAGE_MAX_CHANNELS);
    if (push_option(L, 2, "dtype"))
        reading.dtype = check_sample_type(L, lua_gettop(L));
    reading.path = resolve(L, path);

    /* The array can be made only once the file is open, and making it may raise. */
    lua_pushlightuserdata(L, state_of(L));
    lua_pushcclosure(L, l_read_open_file, 1);
    lua_pushlightuserdata(L, &reading);
    Error err;
    raise_unless_read(L, &reading, os_reader_open(&reading.file, reading.path, &err), &err);
    int status = lua_pcall(L, 1, 1, 0);
    os_reader_close(&reading.file);
    npy_release_header(&reading.header);
    free(reading.image.samples);
    return status == LUA_OK ? 1 : lua_error(L);
}

static int l_array_save(lua_State *L)
{
    check_argument_count(L, 2, "a:save(path)");
    const Array *array = array_check(L, 1);
    const char *path = check_text(L, 2, "the path");
    bool is_png = os_path_has_suffix(path, ".png");
    if (!is_png && !os_path_has_suffix(path, ".npy"))
        raise_message(L, "cannot save as '%s': the name must end in .npy or .png", path);
    Contents contents = check_contents(L, array);
    Error err;
    size_t clamped = 0;
    raise_unless(L,
                 is_png ? image_save_png(path, &contents, &clamped, &err)
                        : npy_save(path, &contents, &err),
                 &err);
    remember_saved(L, path);
    if (clamped) {
        error_set(&err, ERROR_INVALID,
                  "%s: %zu of %zu values were NaN or outside 0 to 1, and were clamped", path,
                  clamped, contents.count);
        send_warning(L, err.message);
    }
    return 0;
}

static int l_array_show(lua_State *L)
{
    check_argument_count(L, 1, "a:show()");
    Contents contents = check_contents(L, array_check(L, 1));
    Error err;
    raise_unless(L, show_contents(&contents, stdout, &err), &err);
    return 0;
}

const luaL_Reg file_functions[] = { { "read", l_read }, { 0 } };
const luaL_Reg file_methods[] = { { "save", l_array_save }, { "show", l_array_show }, { 0 } };
