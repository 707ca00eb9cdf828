# One CTest test for each file of the LuaUnit suite. GPULUA_DEVICE chooses the device.
# `ctest -C simulated -L simulated` runs a second set, on the simulated driver's first GPU.

find_path(GPULUA_LUAUNIT_DIR luaunit.lua PATHS /usr/share /usr/local/share PATH_SUFFIXES lua/5.4 lua/5.3)
if(NOT GPULUA_LUAUNIT_DIR)
  message(STATUS "LuaUnit was not found, so there are no tests")
  return()
endif()
# LuaUnit is copied beside the command, so that a build folder can be tested on another machine.
configure_file("${GPULUA_LUAUNIT_DIR}/luaunit.lua" "${PROJECT_BINARY_DIR}/luaunit.lua" COPYONLY)

file(GLOB files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */test_*.lua)
foreach(file IN LISTS files)
  string(REGEX REPLACE "^.*/test_|\\.lua$" "" subject "${file}")
  set(command $<TARGET_FILE:gpulua_command> "${CMAKE_CURRENT_SOURCE_DIR}/run.lua" ${subject})
  add_test(NAME ${subject} COMMAND ${command})
  add_test(NAME simulated_${subject} CONFIGURATIONS simulated
           COMMAND "${PROJECT_BINARY_DIR}/simulate" ${command})
  set_tests_properties(simulated_${subject} PROPERTIES LABELS simulated)
  set_tests_properties(${subject} simulated_${subject} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 1200
                       ENVIRONMENT "GPULUA_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache")
endforeach()
# These are not run on the simulated driver: parsers and packaging do not depend on a driver,
# injected_failures starts its own, and the LÖVE example needs OpenGL.
set_tests_properties(simulated_fuzz simulated_packages simulated_injected_failures simulated_love
                     PROPERTIES DISABLED ON)
set_tests_properties(packages PROPERTIES TIMEOUT 7200) # it may build the project twice
# These measure a GPU's free memory, which every process on it changes.
set_tests_properties(embedding isolate memory PROPERTIES RUN_SERIAL ON)

find_program(GPULUA_LUAJIT_PROGRAM luajit)
if(TARGET gpulua_luajit_module AND GPULUA_LUAJIT_PROGRAM)
  add_test(NAME under_luajit COMMAND "${GPULUA_LUAJIT_PROGRAM}" "${CMAKE_CURRENT_SOURCE_DIR}/run.lua")
  set_tests_properties(under_luajit PROPERTIES RUN_SERIAL ON TIMEOUT 1200 ENVIRONMENT
                       "GPULUA_BUILD_DIR=${PROJECT_BINARY_DIR};GPULUA_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache")
endif()

# build/pty.so, with which the tests of the REPL and of --watch drive a terminal.
add_library(test_pty MODULE support/pty.c)
set_target_properties(test_pty PROPERTIES OUTPUT_NAME pty PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
target_include_directories(test_pty SYSTEM PRIVATE "${GPULUA_LUA_INCLUDE_DIR}")
target_link_libraries(test_pty PRIVATE util)

add_executable(continuing terminal/continuing.c ../src/os/posix/clock.c)
target_include_directories(continuing PRIVATE ../src)
target_link_libraries(continuing PRIVATE pthread)

# emulated_spawn.so, which only scripts/test-arm.sh builds.
add_library(test_emulated_spawn MODULE EXCLUDE_FROM_ALL support/emulated_spawn.c)
set_target_properties(test_emulated_spawn PROPERTIES OUTPUT_NAME emulated_spawn PREFIX ""
                      C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
target_link_libraries(test_emulated_spawn PRIVATE ${CMAKE_DL_LIBS})

# Never built here: it puts the packages' host in the compile commands, for clang-tidy and editors.
add_library(test_packages_host OBJECT EXCLUDE_FROM_ALL packages/host.c)
target_include_directories(test_packages_host SYSTEM PRIVATE "${GPULUA_LUA_INCLUDE_DIR}" ../include)
