# The benchmark's C programs. They are built only if there is a driver, or its stub, to link with.

find_library(GPULUA_CUDA_DRIVER cuda HINTS "${GPULUA_CUDA_ROOT}" PATH_SUFFIXES lib64/stubs lib/stubs)
if(GPULUA_CUDA_DRIVER)
  add_executable(with_driver with_driver.c with_driver_features.c)
  target_include_directories(with_driver SYSTEM PRIVATE "${GPULUA_CUDA_INCLUDE_DIR}")
  target_link_libraries(with_driver PRIVATE "${GPULUA_CUDA_DRIVER}")
  set_target_properties(with_driver PROPERTIES SKIP_BUILD_RPATH ON) # or it would load the stub
endif()

add_executable(with_embedding with_embedding.c)
target_link_libraries(with_embedding PRIVATE engine_host)

add_executable(functions_host functions/host.c)
target_link_libraries(functions_host PRIVATE engine_host)
set_target_properties(with_embedding functions_host PROPERTIES BUILD_RPATH_USE_ORIGIN ON)

add_executable(with_helper with_helper.c)
target_link_libraries(with_helper PRIVATE engine_host Threads::Threads)
set_target_properties(with_helper PROPERTIES BUILD_RPATH_USE_ORIGIN ON)

add_executable(with_limits frames/with_limits.c)
target_link_libraries(with_limits PRIVATE engine_host)
set_target_properties(with_limits PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
