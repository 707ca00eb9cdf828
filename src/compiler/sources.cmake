file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/*.c")
target_sources(gpulua_core PRIVATE ${sources})
gpulua_embed(gpulua_core std_shim_files "${CMAKE_CURRENT_LIST_DIR}/source/headers" COMPACT)

set_property(SOURCE "${PROJECT_SOURCE_DIR}/src/toolkit/toolkit.c" PROPERTY COMPILE_DEFINITIONS
             "GPULUA_CUDA_ROOT=\"${GPULUA_LASTING_CUDA_ROOT}\"")

# The cache's key includes a hash of the code that makes its entries, so that no one has to remember
# to raise a version number.
file(GLOB_RECURSE makers "${CMAKE_CURRENT_LIST_DIR}/*" "${PROJECT_SOURCE_DIR}/src/ptx/*"
     "${PROJECT_SOURCE_DIR}/src/types/*" "${PROJECT_SOURCE_DIR}/src/program/*"
     "${PROJECT_SOURCE_DIR}/src/base/bytes.*" "${PROJECT_SOURCE_DIR}/src/base/codec.*")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${makers})
set(revision "")
foreach(maker IN LISTS makers)
  file(SHA1 "${maker}" digest)
  string(SHA1 revision "${revision}${digest}")
endforeach()
set_property(SOURCE "${CMAKE_CURRENT_LIST_DIR}/cache.c" PROPERTY COMPILE_DEFINITIONS
             "COMPILER_REVISION=\"${revision}\"")
