# A project that uses gpulua: an installed one, or with REPOSITORY one that it fetches and builds.

cmake_minimum_required(VERSION 3.20)
project(host LANGUAGES C CXX)

find_path(LUA_INCLUDE_DIR lua.h PATH_SUFFIXES lua5.4 REQUIRED)
find_library(STATIC_LUA liblua5.4.a REQUIRED)
find_library(CXX_LUA lua5.4-c++ REQUIRED)

if(REPOSITORY)
  include(FetchContent)
  set(GPULUA_LUA_INCLUDE_DIR "${LUA_INCLUDE_DIR}")
  FetchContent_Declare(gpulua GIT_REPOSITORY "${REPOSITORY}" GIT_TAG "${COMMIT}")
  FetchContent_MakeAvailable(gpulua)

  get_directory_property(options COMPILE_OPTIONS)
  get_directory_property(folders DIRECTORY "${gpulua_SOURCE_DIR}" SUBDIRECTORIES)
  if(options OR folders OR CMAKE_BUILD_TYPE OR CMAKE_C_STANDARD OR TARGET gpulua_command)
    message(FATAL_ERROR "gpulua forced its settings, its tests or its command on this project")
  endif()
else()
  find_package(gpulua 0.1 REQUIRED)
endif()

include_directories("${LUA_INCLUDE_DIR}")

add_executable(host host.c)
target_link_libraries(host gpulua::gpulua "${STATIC_LUA}" m)

configure_file(host.c host.cpp COPYONLY)
add_executable(cxx_host "${PROJECT_BINARY_DIR}/host.cpp")
target_link_libraries(cxx_host gpulua::gpulua "${CXX_LUA}")
