# What a game ships should be small. So a release build optimises for size the code that runs once,
# or only beside NVRTC, whose time dwarfs it.

set(cold_folders
    src/compiler/helpers src/compiler/link src/compiler/nvrtc src/compiler/packs
    src/compiler/reflect src/compiler/syntax src/compiler/trim src/core/examine src/pack
    src/toolkit bindings/console bindings/examine)
set(sources src/compiler/bake.c src/compiler/compiler.c src/compiler/diagnostics.c)
foreach(folder IN LISTS cold_folders)
  file(GLOB more "${PROJECT_SOURCE_DIR}/${folder}/*.c")
  list(APPEND sources ${more})
endforeach()
set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)

# Most of xxHash is never called, and this lets a link drop that.
set_property(SOURCE src/base/hash.c APPEND PROPERTY COMPILE_OPTIONS -ffunction-sections)
