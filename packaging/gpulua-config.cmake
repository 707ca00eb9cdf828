# Gives the target gpulua::gpulua. It brings no Lua: the host links its own.

include("${CMAKE_CURRENT_LIST_DIR}/gpulua-targets.cmake")
