# The .deb and the tarball that `cpack` makes of the installed files.

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_FILE_NAME "gpulua-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_PACKAGE_CONTACT "The gpulua authors")
set(CPACK_PACKAGE_DESCRIPTION "Compiles CUDA C++ at run time and launches it, on an NVIDIA GPU or
on the CPU. Holds the gpulua command, the Lua module and the C library.
Compiling needs NVRTC 12.4 to 13.x, from a CUDA toolkit, conda or pip.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
    GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION interpreters)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps does not see what is loaded at run time. NVRTC has homes that apt does not know.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libedit2, libstdc++6")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libopenblas0, libsdl2-2.0-0, libsixel1")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "lua5.4, libnvrtc12 (>= 12.4) | cuda-nvrtc-13-0")
set(CPACK_PRE_BUILD_SCRIPTS "${PROJECT_SOURCE_DIR}/packaging/DebianLayout.cmake")
set(CPACK_GPULUA_MULTIARCH "${CMAKE_LIBRARY_ARCHITECTURE}")

include(CPack)
