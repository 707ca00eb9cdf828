# build/simulator/libcuda.so.1, which only build/simulate puts on a program's library path.
set(folder "${PROJECT_BINARY_DIR}/simulator")
set(interpreter_objects
  "/(src/(base|os|types|ptx|interpreter)/|src/program/names|src/compiler/reflect/dwarf[.]c|generated/interpreter_)")
add_library(simulator SHARED
  absent.c capture.c context.c copy.c device.c entry.c errors.c event.c external.c graph.c launch.c memory.c
  module.c report.c schedule.c stream.c texture.c virtual.c
  "$<FILTER:$<TARGET_OBJECTS:gpulua_core>,INCLUDE,${interpreter_objects}>")
add_dependencies(simulator gpulua_core)
set_target_properties(simulator PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1 C_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY "${folder}")
target_include_directories(simulator PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_include_directories(simulator SYSTEM PRIVATE "${GPULUA_CUDA_INCLUDE_DIR}"
                           "${GPULUA_XXHASH_INCLUDE_DIR}" "${GPULUA_UTHASH_INCLUDE_DIR}")
# cuda.h declares only the newest version of each entry point.
target_compile_options(simulator PRIVATE -Wno-missing-prototypes)
target_link_options(simulator PRIVATE LINKER:-z,nodelete
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
target_link_libraries(simulator PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)
configure_file(simulate.sh "${PROJECT_BINARY_DIR}/simulate" COPYONLY)

# It is linked against the simulator, but has no run path, so it runs on whichever driver is found.
add_executable(driver_conformance
  conformance/main.c conformance/capture.c conformance/objects.c conformance/order.c)
set_target_properties(driver_conformance PROPERTIES SKIP_BUILD_RPATH ON
                      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
target_include_directories(driver_conformance SYSTEM PRIVATE "${GPULUA_CUDA_INCLUDE_DIR}")
target_link_libraries(driver_conformance PRIVATE simulator Threads::Threads)
