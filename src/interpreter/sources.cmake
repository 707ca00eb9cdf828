option(GPULUA_PORTABLE "Leave out the CPU device's AVX2 and AVX-512 code" OFF)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/*.c")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT GPULUA_PORTABLE)
  set(has_variants ON)
  # Few x86 processors lack AVX2, so their handlers are kept small, and they have no lockstep.
  list(FILTER sources EXCLUDE REGEX "/vector/lockstep[a-z_]*\\.c$")
endif()
target_sources(gpulua_core PRIVATE ${sources})

# Each operation must round exactly as written. Neither errno nor the exception flags are read, and
# saying so lets the loops over lanes be vectorised.
set(options -ffp-contract=off -fno-math-errno -fno-trapping-math)
# GCC would otherwise turn the move of a row into a call of memmove.
list(APPEND options $<$<C_COMPILER_ID:GNU>:-fno-tree-loop-distribute-patterns>)
# As in cmake/Size.cmake.
list(APPEND options $<$<CONFIG:Release>:-fno-unwind-tables>
     $<$<CONFIG:Release>:-fno-asynchronous-unwind-tables>)
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "${options}")

# Compiles the hot handlers again, through wrappers, for some processors. dispatch.c chooses.
function(gpulua_add_handlers variant)
  string(TOUPPER "${variant}" upper)
  set(folder "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/vector")
  set_property(SOURCE "${folder}/dispatch.c" "${folder}/access.c" "${folder}/arithmetic.c"
               "${folder}/moves.c"
               APPEND PROPERTY COMPILE_DEFINITIONS GPULUA_HAS_${upper}_VARIANT)
  foreach(name access arithmetic lockstep lockstep_access lockstep_arithmetic moves)
    set(wrapper "${PROJECT_BINARY_DIR}/generated/interpreter_${name}_${variant}.c")
    file(CONFIGURE OUTPUT "${wrapper}" CONTENT "#include \"interpreter/vector/${name}.c\"\n")
    target_sources(gpulua_core PRIVATE "${wrapper}")
    set_source_files_properties("${wrapper}" PROPERTIES COMPILE_DEFINITIONS GPULUA_${upper}_VARIANT
                                COMPILE_OPTIONS "${options};-mavx2;-mfma;-mbmi;-mbmi2;${ARGN}")
  endforeach()
endfunction()

if(has_variants)
  gpulua_add_handlers(avx2)
  set_property(SOURCE "${CMAKE_CURRENT_LIST_DIR}/vector/access.c" "${CMAKE_CURRENT_LIST_DIR}/vector/arithmetic.c"
               "${CMAKE_CURRENT_LIST_DIR}/vector/moves.c"
               APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
  # Leaving these out of a sanitized build lets one machine test both variants.
  if(NOT GPULUA_SANITIZE)
    gpulua_add_handlers(avx512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mprefer-vector-width=512)
  endif()
endif()
