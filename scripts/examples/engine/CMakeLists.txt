# A host links its own Lua and gpulua::gpulua. Outside this tree, find_package(gpulua) defines that.

add_library(engine_host OBJECT host_device.c)
target_include_directories(engine_host PUBLIC .)
target_include_directories(engine_host SYSTEM PUBLIC "${GPULUA_LUA_INCLUDE_DIR}")
target_link_libraries(engine_host PUBLIC gpulua::gpulua "${GPULUA_LUA_LIBRARY}" ${CMAKE_DL_LIBS} m)

add_executable(engine main.c)
target_link_libraries(engine PRIVATE engine_host)
set_target_properties(engine PROPERTIES BUILD_RPATH_USE_ORIGIN ON)

# The same engine as it ships: with gpulua inside it, and without what it does not use.
add_executable(shipped_engine main.c host_device.c)
target_include_directories(shipped_engine SYSTEM PRIVATE "${GPULUA_LUA_INCLUDE_DIR}")
target_link_libraries(shipped_engine PRIVATE gpulua::static "${GPULUA_LUA_LIBRARY}" m)
target_link_options(shipped_engine PRIVATE LINKER:--gc-sections $<$<CONFIG:Release>:-s>)
include(CheckLinkerFlag)
check_linker_flag(C LINKER:--fatal-warnings,-z,pack-relative-relocs GPULUA_CAN_PACK_RELOCATIONS)
if(GPULUA_CAN_PACK_RELOCATIONS)
  target_link_options(shipped_engine PRIVATE LINKER:-z,pack-relative-relocs)
endif()
