# One libFuzzer program for each parser; see run.sh. Without GPULUA_FUZZ they only replay files, for
# test_fuzz.lua.

set(archive_formats npz safetensors)
foreach(name cache cubin dwarf fatbin link npy pack ptx specifier splitter trim ${archive_formats})
  if(name IN_LIST archive_formats)
    add_executable(fuzz_${name} archive.c)
    target_compile_definitions(fuzz_${name} PRIVATE FORMAT=${name}_format)
  else()
    add_executable(fuzz_${name} ${name}.c)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE gpulua_core)
  if(GPULUA_FUZZ)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz_${name} PRIVATE replay.c)
  endif()
endforeach()

target_sources(fuzz_link PRIVATE ptx_mutator.c)
target_sources(fuzz_ptx PRIVATE ptx_mutator.c)
target_include_directories(fuzz_splitter SYSTEM PRIVATE "${GPULUA_LUA_INCLUDE_DIR}")
target_include_directories(fuzz_splitter PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(fuzz_splitter PRIVATE "${GPULUA_LUA_LIBRARY}")
