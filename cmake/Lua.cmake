# Lua 5.4. The command carries its own copy; the module and the library use their host's.

find_path(GPULUA_LUA_INCLUDE_DIR lua.h PATH_SUFFIXES lua5.4 lua54 lua-5.4 REQUIRED)

file(STRINGS "${GPULUA_LUA_INCLUDE_DIR}/lua.h" lua_version REGEX "define LUA_VERSION_NUM")
if(NOT lua_version MATCHES "504")
  message(FATAL_ERROR "${GPULUA_LUA_INCLUDE_DIR}/lua.h is not Lua 5.4's. Set GPULUA_LUA_INCLUDE_DIR.")
endif()
