file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/*.c")
target_sources(gpulua_core PRIVATE ${sources})

# Only SDL's headers are needed: the library is loaded when the first window opens.
find_path(GPULUA_SDL2_INCLUDE_DIR SDL2/SDL.h REQUIRED)
target_include_directories(gpulua_core SYSTEM PRIVATE "${GPULUA_SDL2_INCLUDE_DIR}")
