# gpulua::static, which is build/libgpulua.a. Its one object holds gpulua and the C libraries that
# it uses. Only the public names stay global, so that none can clash with a host's own.

find_library(GPULUA_STATIC_PNG_LIBRARY NAMES libpng16.a libpng.a)
find_library(GPULUA_STATIC_ZLIB_LIBRARY NAMES libz.a)
set(libraries "${jansson}" "${GPULUA_JPEG_LIBRARY}" "${GPULUA_MINIZIP_LIBRARY}")
if(GPULUA_STATIC_PNG_LIBRARY AND GPULUA_STATIC_ZLIB_LIBRARY)
  list(APPEND libraries "${GPULUA_STATIC_PNG_LIBRARY}" "${GPULUA_STATIC_ZLIB_LIBRARY}")
else()
  list(APPEND libraries ${PNG_LIBRARIES})
endif()
set(archives ${libraries})
list(FILTER archives INCLUDE REGEX "\\.a$")
list(FILTER libraries EXCLUDE REGEX "\\.a$")

# libjpeg-turbo's decoder refers to its encoder's largest routine and its tables, and uses neither.
set(unused --defsym=jsimd_huff_encode_one_block_sse2=jpeg_abort
           --defsym=jconst_huff_encode_one_block=jpeg_abort)
if(NOT GPULUA_JPEG_LIBRARY MATCHES "\\.a$")
  set(unused "")
endif()

# The sections stay apart, so that a host's --gc-sections can drop what it does not use.
set(object "${PROJECT_BINARY_DIR}/gpulua_whole.o")
set(parts $<TARGET_OBJECTS:gpulua_bindings> $<TARGET_OBJECTS:gpulua_core>)
add_custom_command(
  OUTPUT "${object}"
  COMMAND "${CMAKE_LINKER}" -r --unique=.text* --unique=.rodata* --unique=.data*
          --force-group-allocation ${unused} -o "${object}" "${parts}"
          $<TARGET_FILE:gpulua_fft_line> ${archives}
  COMMAND "${CMAKE_OBJCOPY}" --wildcard --keep-global-symbol=gpulua_*
          --keep-global-symbol=luaopen_gpulua "${object}"
  DEPENDS gpulua_bindings gpulua_core gpulua_fft_line ${parts}
  COMMAND_EXPAND_LISTS VERBATIM)

add_library(gpulua_static STATIC "${object}")
add_library(gpulua::static ALIAS gpulua_static)
set_target_properties(gpulua_static PROPERTIES OUTPUT_NAME gpulua EXPORT_NAME static
                      LINKER_LANGUAGE C)
target_include_directories(gpulua_static INTERFACE
                           "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
# A host in C++ has that runtime already.
target_link_libraries(gpulua_static INTERFACE ${libraries}
                      $<$<LINK_LANGUAGE:C>:-l:libstdc++.a> $<$<LINK_LANGUAGE:C>:-static-libgcc>
                      -pthread ${CMAKE_DL_LIBS} m)
