/* Files and folders, for the REPL's Lua. */
#include "bindings/console/console.h"
#include "bindings/support/origin.h"
#include "os/file.h"

static int l_make_folder(lua_State *L)
{
    os_folder_make(luaL_checkstring(L, 1));
    return 0;
}

static bool add_path(void *user, const char *path)
{
    writer_format(user, "%s%s\n", path + os_path_folder_length(path),
                  os_file_stamp(path).kind == OS_FOLDER ? "/" : "");
    return true;
}

/* A host's files cannot be listed. */
static int l_list_folder(lua_State *L)
{
    const char *folder = luaL_checkstring(L, 1);
    bool is_for_reading = lua_toboolean(L, 2);
    Writer names = { 0 };
    if (!is_for_reading || !origin_host_files(L).open)
        os_path_match(folder, "*", add_path, &names);
    push_writer(L, &names);
    return 1;
}

static int l_read_file(lua_State *L)
{
    Error err;
    return origin_read_source(L, luaL_checkstring(L, 1), COMPILER_MAX_SOURCE, &(uint64_t){ 0 },
                              &err)
               ? 1
               : push_outcome(L, false, &err);
}

static int l_write_file(lua_State *L)
{
    size_t size;
    const char *path = luaL_checkstring(L, 1), *text = luaL_checklstring(L, 2, &size);
    OsDraft draft;
    Error err;
    bool ok = os_draft_open(&draft, path, &err) &&
              os_draft_close(&draft, os_draft_write(&draft, text, size, &err), &err);
    return push_outcome(L, ok, &err);
}

const luaL_Reg file_natives[] = {
    { "make_folder", l_make_folder },
    { "list_folder", l_list_folder },
    { "read_file", l_read_file },
    { "write_file", l_write_file },
    { 0 },
};
