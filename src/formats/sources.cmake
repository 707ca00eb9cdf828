file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/*.c")
target_sources(gpulua_core PRIVATE ${sources})

# Three libraries are linked statically where that is possible: distributions disagree on libjpeg's
# soname, and many machines lack Jansson and minizip. Their symbols are hidden, so that they cannot
# clash with a host's own copies.
find_path(GPULUA_JANSSON_INCLUDE_DIR jansson.h REQUIRED)
find_path(GPULUA_JPEG_INCLUDE_DIR jpeglib.h REQUIRED)
find_path(GPULUA_MINIZIP_INCLUDE_DIR minizip/unzip.h REQUIRED)
find_library(GPULUA_JANSSON_LIBRARY NAMES libjansson.a jansson REQUIRED)
find_library(GPULUA_JPEG_LIBRARY NAMES libjpeg.a jpeg REQUIRED)
find_library(GPULUA_MINIZIP_LIBRARY NAMES libminizip.a minizip REQUIRED)
find_package(PNG 1.6 REQUIRED)
find_package(ZLIB REQUIRED)

# Debian's libjansson.a refers to libc's stdin in a way that only an executable can link. So a copy
# is linked, which refers to a variable in archives/safetensors.c instead.
set(jansson "${GPULUA_JANSSON_LIBRARY}")
if(jansson MATCHES "\\.a$")
  set(jansson "${PROJECT_BINARY_DIR}/libjansson.a")
  execute_process(COMMAND "${CMAKE_OBJCOPY}" --preserve-dates --redefine-sym stdin=jansson_stdin
                          "${GPULUA_JANSSON_LIBRARY}" "${jansson}" COMMAND_ERROR_IS_FATAL ANY)
endif()

target_include_directories(gpulua_core SYSTEM PRIVATE "${GPULUA_JANSSON_INCLUDE_DIR}"
                           "${GPULUA_JPEG_INCLUDE_DIR}" "${GPULUA_MINIZIP_INCLUDE_DIR}")
target_link_libraries(gpulua_core PUBLIC "${jansson}" "${GPULUA_JPEG_LIBRARY}"
                      "${GPULUA_MINIZIP_LIBRARY}" PNG::PNG ZLIB::ZLIB)
target_link_options(gpulua_core PUBLIC LINKER:--exclude-libs,libjansson.a:libjpeg.a:libminizip.a)
