# The Lua face once more, for LuaJIT 2.1, where its headers are found: build/luajit/gpulua.so, and
# the objects for a host to link along with gpulua_core. Neither links LuaJIT itself.

option(GPULUA_LUAJIT "Build the module for LuaJIT too, if its headers are found" ON)
find_path(GPULUA_LUAJIT_INCLUDE_DIR luajit.h PATH_SUFFIXES luajit-2.1)
# A sanitized module cannot be loaded by a luajit that is not.
if(NOT GPULUA_LUAJIT OR NOT GPULUA_LUAJIT_INCLUDE_DIR OR GPULUA_SANITIZE)
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS bindings/*.c)
foreach(table lua_sources console_sources meta_sources)
  list(APPEND sources "${PROJECT_BINARY_DIR}/generated/${table}.c")
endforeach()
add_library(gpulua_luajit_bindings OBJECT ${sources})
# Two targets must not run the commands that generate those files at the same time.
add_dependencies(gpulua_luajit_bindings gpulua_bindings)
target_include_directories(gpulua_luajit_bindings PUBLIC . include)
target_include_directories(gpulua_luajit_bindings SYSTEM PUBLIC "${GPULUA_LUAJIT_INCLUDE_DIR}")
target_link_libraries(gpulua_luajit_bindings PUBLIC gpulua_core)
# LuaJIT raises an error by unwinding the C frames, where Lua 5.4 jumps over them.
target_compile_options(gpulua_luajit_bindings PRIVATE -funwind-tables)

add_library(gpulua_luajit_module MODULE)
set_target_properties(gpulua_luajit_module PROPERTIES OUTPUT_NAME gpulua PREFIX ""
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/luajit")
target_link_libraries(gpulua_luajit_module PRIVATE gpulua_luajit_bindings gpulua_core)
target_link_options(gpulua_luajit_module PRIVATE LINKER:-z,nodelete)
