file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/*.c")
target_sources(gpulua_core PRIVATE ${sources})
gpulua_embed(gpulua_core maths_kernels "${CMAKE_CURRENT_LIST_DIR}/kernels" COMPACT)
