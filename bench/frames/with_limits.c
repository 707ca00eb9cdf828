/* Runs a script in a host that sets the options `threads` and `time_limit`. The tests use it too.
 *
 *   with_limits HELPER ISOLATE THREADS TIME_LIMIT SCRIPT
 *
 * ISOLATE is 0 or 1. The script has the global `gpu`, and can also require it. */
#include <gpulua.h>
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **words)
{
    if (count != 6) {
        fputs("usage: with_limits HELPER ISOLATE THREADS TIME_LIMIT SCRIPT\n", stderr);
        return EXIT_FAILURE;
    }
    gpulua_options options = { .device = getenv("GPULUA_DEVICE"),
                               .helper = words[1],
                               .isolate = (int)strtol(words[2], NULL, 10),
                               .threads = (int)strtol(words[3], NULL, 10),
                               .time_limit = strtod(words[4], NULL) };
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    bool ok = gpulua_open(L, &options) == LUA_OK;
    if (ok) {
        lua_setglobal(L, "gpu");
        ok = luaL_dofile(L, words[5]) == LUA_OK;
    }
    if (!ok)
        fprintf(stderr, "%s\n", lua_tostring(L, -1));
    lua_close(L);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
