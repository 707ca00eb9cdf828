/* a:save and gpu.save. */
#include "bindings/array/files.h"

#include "bindings/support/arguments.h"
#include "core/order/checks.h"
#include "formats/archives/archive.h"
#include "formats/image.h"
#include "formats/npy.h"

/* Under --check, saving elements that nothing has written is an error, as reading them is. */
static Contents check_contents_to_save(lua_State *L, const Array *array)
{
    Contents contents = check_contents(L, array);
    Error err;
    raise_unless(L, check_elements_written(contents.span, contents.span, array->dtype->size, &err),
                 &err);
    return contents;
}

int l_array_save(lua_State *L)
{
    check_argument_count(L, 2, "a:save(path)");
    array_check_strided(L, 1);
    const char *path = check_text(L, 2, "the path");
    bool is_png = os_path_has_suffix(path, ".png");
    if (!is_png && !os_path_has_suffix(path, ".npy"))
        raise_message(L, "cannot save as '%s': the name must end in .npy or .png%s", path,
                      archive_format_of_path(path) ? "; use gpu.save(path, { name = a })" : "");
    Contents contents = check_contents_to_save(L, array_check_contiguous_copy(L, 1));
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

/* Pushes a list with each name of the table at `index`, followed by its array, made contiguous.
 * Returns how many arrays there are. The list keeps them alive whatever becomes of the table. */
static size_t push_named_arrays(lua_State *L, int index)
{
    if (array_test_any(L, state_of(L), index))
        raise_message(L, "gpu.save takes a table of arrays by name, such as { weights = a }");
    check_table(L, index, "the arrays to save");
    lua_newtable(L);
    int list = lua_gettop(L);
    lua_Integer length = 0;
    for (lua_pushnil(L); lua_next(L, index); lua_settop(L, list + 1)) {
        const char *name = check_text(L, list + 1, "the name of each array");
        if (!object_test(L, state_of(L), list + 2, CLASS_ARRAY))
            raise_message(L, "cannot save '%s': it must be an array, not %s", name,
                          describe_value(L, list + 2).text);
        array_check_contiguous_copy(L, list + 2);
        lua_pushvalue(L, list + 1);
        lua_rawseti(L, list, ++length);
        lua_pushvalue(L, list + 2);
        lua_rawseti(L, list, ++length);
    }
    return (size_t)length / 2;
}

int l_save(lua_State *L)
{
    static const char *const keys[] = { "compress", NULL };
    check_argument_count(L, 3, "gpu.save(path, arrays, options)");
    lua_settop(L, 3);
    ArchiveSaving saving = { .path = check_text(L, 1, "the path") };
    const ArchiveFormat *format = archive_format_of_path(saving.path);
    if (!format)
        raise_message(L,
                      "cannot save as '%s': the name must end in .safetensors or .npz; for a .npy "
                      "or PNG file, use a:save(path)",
                      saving.path);
    check_options(L, 3, keys);
    saving.compress = check_flag(L, 3, "compress");
    if (saving.compress && !format->can_compress)
        raise_message(L, "a %s file cannot be compressed; a .npz file can", format->suffix);

    saving.count = push_named_arrays(L, 2);
    int list = lua_gettop(L);
    saving.arrays = lua_newuserdatauv(L, saving.count * sizeof *saving.arrays, 0);
    for (size_t i = 0; i < saving.count; i++) {
        lua_rawgeti(L, list, 2 * (lua_Integer)i + 1);
        lua_rawgeti(L, list, 2 * (lua_Integer)i + 2);
        saving.arrays[i] =
            (NamedArray){ lua_tostring(L, -2), check_contents_to_save(L, array_check(L, -1)) };
        lua_pop(L, 2);
    }
    Error err;
    raise_unless(L, archive_save(format, &saving, &err), &err);
    remember_saved(L, saving.path);
    return 0;
}
