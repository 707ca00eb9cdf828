add_executable(embedding_host main.c interface.c dlpack.c guest.c opengl.c)
target_include_directories(embedding_host PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(embedding_host PRIVATE engine_host Threads::Threads)
set_target_properties(embedding_host PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
