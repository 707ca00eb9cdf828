# line.cpp is the library's only C++. The C compiler builds it, and the little that it uses of C++'s
# runtime is linked statically and hidden. So gpulua links as a C library, and loads no libstdc++.
find_path(GPULUA_KISSFFT_INCLUDE_DIR kissfft/kissfft.hh REQUIRED)
add_library(gpulua_fft_line STATIC "${CMAKE_CURRENT_LIST_DIR}/line.cpp")
set_source_files_properties("${CMAKE_CURRENT_LIST_DIR}/line.cpp" PROPERTIES LANGUAGE C)
set_property(TARGET gpulua_fft_line PROPERTY C_STANDARD)
set_property(TARGET gpulua_fft_line PROPERTY COMPILE_OPTIONS -xc++ -Wall -Wextra)
target_include_directories(gpulua_fft_line PRIVATE src)
target_include_directories(gpulua_fft_line SYSTEM PRIVATE "${GPULUA_KISSFFT_INCLUDE_DIR}")
target_link_libraries(gpulua_core PUBLIC gpulua_fft_line)
target_link_libraries(gpulua_fft_line INTERFACE -l:libstdc++.a m)
target_link_options(gpulua_core PUBLIC -static-libgcc
                    LINKER:--exclude-libs,libstdc++.a:libgpulua_fft_line.a)
