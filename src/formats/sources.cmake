file(GLOB sources CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/*.c")
target_sources(gpulua_core PRIVATE ${sources})

# libjpeg is linked statically where that is possible, because distributions disagree on its soname.
# Its symbols are hidden, so that they cannot clash with a host's own copy.
find_package(PNG 1.6 REQUIRED)
find_path(GPULUA_JPEG_INCLUDE_DIR jpeglib.h REQUIRED)
find_library(GPULUA_JPEG_LIBRARY NAMES libjpeg.a jpeg REQUIRED)
target_include_directories(gpulua_core SYSTEM PRIVATE "${GPULUA_JPEG_INCLUDE_DIR}")
target_link_libraries(gpulua_core PUBLIC PNG::PNG "${GPULUA_JPEG_LIBRARY}")
target_link_options(gpulua_core PUBLIC LINKER:--exclude-libs,libjpeg.a)
