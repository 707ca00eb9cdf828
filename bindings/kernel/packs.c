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

void pack_note_file(lua_State *L, const char *path, Bytes text)
{
    Packs *packs = check_packs(L);
    Error err;
    if (packs->bake_path)
        raise_unless(L, packs_note_file(packs, push_script_folder(L), path, text, &err), &err);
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
    const char *baked = NULL;
    Error err;
    if (packs->is_in_use && is_absent(L, path))
        raise_unless(L, packs_find_file(packs, push_script_folder(L), given, path, &baked, &err),
                     &err);
    if (!baked)
        return false;
    lua_pushlstring(L, ABSENT_PREFIX, ABSENT_PREFIX_SIZE);
    lua_pushstring(L, baked);
    lua_concat(L, 2);
    return true;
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
