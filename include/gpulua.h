/* gpulua for programs that embed Lua. */
#ifndef GPULUA_H
#define GPULUA_H

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define GPULUA_API __attribute__((visibility("default")))
#else
#define GPULUA_API
#endif

typedef struct lua_State lua_State;

/* Pushes the module, as `require "gpulua"` does. */
GPULUA_API int luaopen_gpulua(lua_State *L);

#ifdef __cplusplus
}
#endif

#endif
