# Run by CPack on the staged files. Debian's LuaJIT looks for modules only in the architecture's
# folder, and its manual pages are compressed.

if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()
set(usr "${CPACK_TEMPORARY_DIRECTORY}/usr")

if(EXISTS "${usr}/lib/lua" AND CPACK_GPULUA_MULTIARCH)
  file(MAKE_DIRECTORY "${usr}/lib/${CPACK_GPULUA_MULTIARCH}")
  file(RENAME "${usr}/lib/lua" "${usr}/lib/${CPACK_GPULUA_MULTIARCH}/lua")
endif()
execute_process(COMMAND gzip -9n "${usr}/share/man/man1/gpulua.1" COMMAND_ERROR_IS_FATAL ANY)
