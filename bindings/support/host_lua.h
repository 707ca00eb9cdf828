/* gpulua links no Lua and uses its host's, which may not be the one that it was compiled for. */
#pragma once

#include <stdbool.h>

struct lua_State;

/* Every entry point calls this before it uses Lua in any other way. It is safe in any Lua from 5.1
 * on. If the Lua is the wrong one, it pushes a message that names the difference, and returns
 * false. */
bool host_lua_check(struct lua_State *L);

/* Whether host_lua_check has passed within a Lua call. Until then, no state has gpulua open. */
bool host_lua_is_accepted(void);

/* Whether a Lua call is running, which could catch an error. This too is safe in any Lua. */
bool host_lua_is_in_call(struct lua_State *L);
