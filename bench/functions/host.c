/* functions_host CHUNK runs Lua through the C interface: on a GPU, in the host's own context and on
 * its stream. */
#include "host_device.h"

#include <gpulua.h>
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>

int main(int count, char **words)
{
    HostDevice host = host_device_open();
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    gpulua_options options = { .device = host.context ? NULL : "cpu",
                               .context = host.context,
                               .stream = host.stream };
    bool failed = gpulua_open(L, &options) || luaL_dostring(L, count > 1 ? words[1] : "");
    if (failed)
        fprintf(stderr, "%s\n", lua_tostring(L, -1));
    lua_close(L);
    host_device_close(&host);
    return failed;
}
