/* The REPL's splitter of CUDA. It is Lua, so a hook tells libFuzzer which lines ran. */
#include "fuzz.h"

#include "bindings/console/scan_cuda.h"

#include <lualib.h>

__attribute__((used, section("__libfuzzer_extra_counters"))) static uint8_t steps[1 << 14];

/* Counts the step from the previous line to this one. */
static void count_step(lua_State *L, lua_Debug *debug)
{
    (void)L;
    static unsigned previous;
    unsigned line = (unsigned)debug->currentline;
    steps[(previous * 331 + line) % sizeof steps]++;
    previous = line;
}

/* Leaves the function that splitter.lua returns on the stack. */
static lua_State *open_state(void)
{
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    lua_register(L, "scan_cuda", l_scan_cuda);
    require(!luaL_dofile(L, "tests/fuzz/splitter.lua"), "this runs in the root of the checkout");
    lua_sethook(L, count_step, LUA_MASKLINE, 0);
    return L;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    static lua_State *L;
    if (!L)
        L = open_state();
    lua_pushvalue(L, -1);
    lua_pushlstring(L, data, size);
    lua_call(L, 1, 0); /* on an error, Lua prints it and aborts */
    return 0;
}
