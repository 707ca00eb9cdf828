# The build needs CUDA's headers and none of its libraries: those are loaded at run time.

find_program(GPULUA_NVCC nvcc)
mark_as_advanced(GPULUA_NVCC)
if(GPULUA_NVCC)
  file(REAL_PATH "${GPULUA_NVCC}" nvcc_path)
  get_filename_component(nvcc_folder "${nvcc_path}" DIRECTORY)
  get_filename_component(nvcc_root "${nvcc_folder}" DIRECTORY)
endif()

find_path(
  GPULUA_CUDA_INCLUDE_DIR cudaTypedefs.h
  HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH ${nvcc_root}
  PATHS /usr/local/cuda /opt/cuda ENV CONDA_PREFIX
  PATH_SUFFIXES include targets/x86_64-linux/include targets/sbsa-linux/include)
if(NOT GPULUA_CUDA_INCLUDE_DIR)
  message(FATAL_ERROR "CUDA's headers were not found. Set CUDA_HOME, or let scripts/run.sh fetch them.")
endif()
get_filename_component(GPULUA_CUDA_ROOT "${GPULUA_CUDA_INCLUDE_DIR}" DIRECTORY)

# Every CU_DEVICE_ATTRIBUTE_* as an X-macro row, so that the list follows the header.
file(STRINGS "${GPULUA_CUDA_INCLUDE_DIR}/cuda.h" attribute_lines
     REGEX "^ *CU_DEVICE_ATTRIBUTE_[A-Z0-9_]+ *= *[0-9]+")
string(REGEX MATCHALL "CU_DEVICE_ATTRIBUTE_[A-Z0-9_]+ *= *[0-9]+" attributes "${attribute_lines}")
set(rows "")
foreach(attribute IN LISTS attributes)
  string(REGEX MATCH "CU_DEVICE_ATTRIBUTE_([A-Z0-9_]+) *= *([0-9]+)" match "${attribute}")
  string(TOLOWER "${CMAKE_MATCH_1}" key)
  string(APPEND rows " \\\n    X(${CMAKE_MATCH_1}, \"${key}\", ${CMAKE_MATCH_2})")
endforeach()
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/device_attributes.h"
     CONTENT "#define DEVICE_ATTRIBUTES(X)@rows@\n" @ONLY)
