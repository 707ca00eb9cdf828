/* The compiler's C++ scanner as a Lua function, for the REPL and for the fuzzer of its splitter. */
#pragma once

#include "bindings/support/compat.h"
#include "compiler/source/scanner.h"

/* scan_cuda(text) -> tokens, the position of each token's last character, missing closer or nil */
static inline int l_scan_cuda(lua_State *L)
{
    const char *text = luaL_checkstring(L, 1);
    lua_newtable(L);
    lua_newtable(L);
    Scanner scanner = scanner_start(text);
    for (lua_Integer i = 1; scanner.token.size; i++, scanner_advance(&scanner)) {
        lua_pushlstring(L, scanner.token.data, scanner.token.size);
        lua_rawseti(L, -3, i);
        lua_pushinteger(L, bytes_end(scanner.token) - text);
        lua_rawseti(L, -2, i);
    }
    lua_pushstring(L, *scanner.missing_closer ? scanner.missing_closer : NULL);
    return 3;
}
