# build/scripted_host. It is beside the command, so that it can run tests/run.lua too.
add_executable(scripted_host main.c)
target_include_directories(scripted_host PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(scripted_host PRIVATE engine_host)
set_target_properties(scripted_host PROPERTIES BUILD_RPATH_USE_ORIGIN ON
                      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
