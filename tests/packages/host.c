/* Runs a script with gpulua opened. It is built as C, and as C++ against a Lua that is too. */
#ifdef __cplusplus
#include <lua.hpp>
#else
#include <lauxlib.h>
#include <lualib.h>
#endif

#include <gpulua.h>
#include <stdio.h>

int main(int count, char **words)
{
    if (count != 2)
        return 2;
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    luaL_requiref(L, "gpulua", luaopen_gpulua, 0);
    int failed = luaL_dofile(L, words[1]);
    if (failed)
        fprintf(stderr, "%s\n", lua_tostring(L, -1));
    lua_close(L);
    return failed;
}
