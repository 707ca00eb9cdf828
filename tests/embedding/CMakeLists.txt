add_executable(embedding_host main.c interface.c dlpack.c guest.c opengl.c
               compatibility.c older_host.c script.c)
target_include_directories(embedding_host PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(embedding_host PRIVATE engine_host Threads::Threads)
set_target_properties(embedding_host PROPERTIES BUILD_RPATH_USE_ORIGIN ON)

# The same cases from a host of LuaJIT, which links gpulua's objects.
find_library(GPULUA_LUAJIT_LIBRARY luajit-5.1)
if(TARGET gpulua_luajit_bindings AND GPULUA_LUAJIT_LIBRARY)
  get_target_property(cases embedding_host SOURCES)
  set(engine "${PROJECT_SOURCE_DIR}/scripts/examples/engine")
  add_executable(embedding_luajit_host ${cases} "${engine}/host_device.c")
  target_include_directories(embedding_luajit_host PRIVATE "${engine}")
  target_link_libraries(embedding_luajit_host PRIVATE gpulua_luajit_bindings gpulua_core
                        "${GPULUA_LUAJIT_LIBRARY}")
endif()
