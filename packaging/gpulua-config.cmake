# Gives the targets gpulua::gpulua and gpulua::static. They bring no Lua: the host links its own.

include("${CMAKE_CURRENT_LIST_DIR}/gpulua-targets.cmake")
