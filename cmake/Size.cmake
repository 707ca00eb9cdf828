# What a game ships should be small. These options apply to release builds alone.

function(gpulua_add_release_option option)
  list(TRANSFORM ARGN PREPEND "${PROJECT_SOURCE_DIR}/")
  file(GLOB_RECURSE sources ${ARGN})
  set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:${option}>)
endfunction()

# This code runs once for each kernel, or only beside NVRTC, whose time dwarfs it.
gpulua_add_release_option(-Os
  bindings/console/*.c bindings/examine/*.c src/compiler/bake.c src/compiler/compiler.c
  src/compiler/diagnostics.c src/compiler/helpers/*.c src/compiler/link/*.c src/compiler/nvrtc/*.c
  src/compiler/packs/*.c src/compiler/reflect/*.c src/compiler/syntax/*.c src/compiler/trim/*.c
  src/core/examine/*.c src/interpreter/examine/*.c src/interpreter/passes/*.c
  src/interpreter/translate/*.c src/pack/*.c src/toolkit/*.c)

# This code runs once for each device or import, or only to describe a fault.
gpulua_add_release_option(-Os
  src/core/devices/info.c src/core/devices/specifier.c src/core/graphics/vulkan.c
  src/interpreter/debug_info.c src/interpreter/run/fault.c src/interpreter/source.c)

# This code is branches and calls, which -O3 mostly makes larger.
gpulua_add_release_option(-O2
  bindings/window/*.c src/interpreter/run/collective.c src/interpreter/run/print.c
  src/compiler/source/*.c src/formats/archives/*.c src/formats/npy_parse.c
  src/formats/terminal/*.c src/program/*.c src/ptx/*.c src/window/terminal/*.c)

# LuaJIT needs unwind tables to raise an error through a function, but none is raised through these.
foreach(option -fno-unwind-tables -fno-asynchronous-unwind-tables)
  gpulua_add_release_option(${option}
    src/backends/*.c src/compiler/*.c src/pack/*.c src/program/*.c src/ptx/*.c src/toolkit/*.c
    src/types/*.c src/window/*.c)
endforeach()

# Most of xxHash is never called, and this lets a link drop that.
set_property(SOURCE src/base/hash.c APPEND PROPERTY COMPILE_OPTIONS -ffunction-sections)
