# What `cmake --install` puts where. Installed files refer to each other by relative paths, so the
# whole tree can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(GPULUA_INSTALL_MODULEDIR lib/lua CACHE STRING "Holds the module for each Lua, in 5.4 and 5.1")
set(templates "${PROJECT_SOURCE_DIR}/packaging")
set(generated "${PROJECT_BINARY_DIR}/generated")

install(TARGETS gpulua gpulua_static EXPORT gpulua INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/ TYPE INCLUDE)
install(TARGETS gpulua_module DESTINATION "${GPULUA_INSTALL_MODULEDIR}/5.4")
if(TARGET gpulua_luajit_module)
  install(TARGETS gpulua_luajit_module DESTINATION "${GPULUA_INSTALL_MODULEDIR}/5.1")
endif()
if(GPULUA_COMMAND)
  configure_file("${templates}/gpulua.1.in" "${generated}/gpulua.1" @ONLY)
  install(TARGETS gpulua_command)
  install(FILES "${generated}/gpulua.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
endif()

install(DIRECTORY bindings/meta DESTINATION "${CMAKE_INSTALL_DATADIR}/gpulua")
set(documents "${CMAKE_INSTALL_DATAROOTDIR}/doc/gpulua")
install(DIRECTORY docs/ DESTINATION "${documents}")
install(FILES LICENSE DESTINATION "${documents}" RENAME copyright)
# These are linked in statically, so their notices go with the binaries.
foreach(package liblua5.4-dev libjansson-dev libjpeg-dev libkissfft-dev libminizip-dev
                libpng-dev zlib1g-dev)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION "${documents}"
          RENAME copyright.${package} OPTIONAL)
endforeach()

set(config_folder "${CMAKE_INSTALL_LIBDIR}/cmake/gpulua")
write_basic_package_version_file("${generated}/gpulua-config-version.cmake"
                                 COMPATIBILITY SameMinorVersion)
install(EXPORT gpulua NAMESPACE gpulua:: FILE gpulua-targets.cmake DESTINATION "${config_folder}")
install(FILES "${templates}/gpulua-config.cmake" "${generated}/gpulua-config-version.cmake"
        DESTINATION "${config_folder}")

file(RELATIVE_PATH includes_from_libraries "${CMAKE_INSTALL_FULL_LIBDIR}"
     "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file("${templates}/gpulua.pc.in" "${generated}/gpulua.pc" @ONLY)
install(FILES "${generated}/gpulua.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
