# The shaders are compiled into the program, so it runs where there is no shader compiler.
find_package(Vulkan QUIET)
find_program(GPULUA_GLSLANG glslangValidator)
if(NOT Vulkan_FOUND OR NOT GPULUA_GLSLANG)
  message(STATUS "Vulkan or glslangValidator was not found, so the Vulkan example is not built")
  return()
endif()

add_executable(vulkan_host main.c device.c renderer.c)
foreach(stage vert frag)
  add_custom_command(OUTPUT tiles_${stage}.h DEPENDS tiles.${stage} VERBATIM
                     COMMAND "${GPULUA_GLSLANG}" -V --quiet --vn tiles_${stage} -o tiles_${stage}.h
                             "${CMAKE_CURRENT_SOURCE_DIR}/tiles.${stage}")
  target_sources(vulkan_host PRIVATE tiles_${stage}.h)
endforeach()
target_include_directories(vulkan_host SYSTEM PRIVATE "${GPULUA_LUA_INCLUDE_DIR}" "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(vulkan_host PRIVATE gpulua::gpulua "${GPULUA_LUA_LIBRARY}" Vulkan::Vulkan ${CMAKE_DL_LIBS} m)
set_target_properties(vulkan_host PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
