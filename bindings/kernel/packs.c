/* gpu.add_pack, and what gpu.load does with packs. */
#include "bindings/kernel/packs.h"

#include "bindings/support/arguments.h"
#include "bindings/support/origin.h"
#include "compiler/source/absent.h"

static Packs *check_packs(lua_State *L)
{
    return compiler_packs(check_runtime(L)->compiler);
}

static const char *push_script_folder(lua_State *L)
{
    CompileRequest request = { 0 };
    origin_locate(L, &request);
    return request.folder;
}

static StringList push_running_scripts(lua_State *L)
{
    lua_Debug frame;
    size_t count = 0;
    for (int level = 0; next_user_frame(L, &level, &frame);)
        count += frame.source[0] == '@';
    StringList scripts = { .items = lua_newuserdatauv(L, count * sizeof(char *), 0),
                           .count = count };
    for (int level = 0; next_user_frame(L, &level, &frame);)
        if (frame.source[0] == '@')
            scripts.items[--count] = frame.source + 1;
    return scripts;
}

/* Pushes what the result points to. */
static FileUse push_use(lua_State *L, const char *given, const char *path)
{
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    FileUse use = { .current = "", .given = given, .path = path };
    use.scripts = push_running_scripts(L);
    use.folder = push_script_folder(L);
    char *current = origin_host_files(L).open ? NULL : os_path_absolute(".");
    if (current)
        use.current = push_and_free(L, current, strlen(current));
    return use;
}

void pack_note_file(lua_State *L, const char *path, Bytes text)
{
    Packs *packs = check_packs(L);
    if (!packs->bake_path)
        return;
    FileUse use = push_use(L, path, path);
    Error err;
    raise_unless(L, packs_note_file(packs, &use, text, &err), &err);
}

static bool is_absent(lua_State *L, const char *path)
{
    HostFiles files = origin_host_files(L);
    return files.open ? !host_files_look(files, path).exists
                      : os_file_stamp(path).kind == OS_MISSING;
}

bool pack_push_stand_in(lua_State *L, const char *given, const char *path)
{
    const Packs *packs = check_packs(L);
    if (!packs->is_in_use || !is_absent(L, path))
        return false;
    FileUse use = push_use(L, given, path);
    const char *id;
    Error err;
    raise_unless(L, packs_find_file(packs, &use, &id, &err), &err);
    if (!id)
        return false;
    lua_pushlstring(L, ABSENT_PREFIX, ABSENT_PREFIX_SIZE);
    lua_pushstring(L, id);
    lua_concat(L, 2);
    return true;
}

const char *pack_resolve_link(lua_State *L, const char *given)
{
    const char *path = origin_resolve(L, given);
    Packs *packs = check_packs(L);
    if (!packs->is_in_use)
        return path;
    int result = lua_gettop(L);
    FileUse use = push_use(L, given, path);
    Error err;
    if (is_absent(L, path))
        raise_unless(L, packs_find_link(packs, &use, &path, &err), &err);
    else if (packs->bake_path)
        raise_unless(L, packs_note_link(packs, &use, &err), &err);
    lua_pushstring(L, path);
    lua_replace(L, result);
    lua_settop(L, result);
    return lua_tostring(L, result);
}

static int l_add_pack(lua_State *L)
{
    check_argument_count(L, 1, "gpu.add_pack(bytes)");
    Bytes bytes = check_bytes(L, 1, "the pack's bytes");
    Error err;
    raise_unless(L, packs_add(check_packs(L), bytes, &err), &err);
    return 0;
}

const luaL_Reg pack_functions[] = { { "add_pack", l_add_pack }, { 0 } };
