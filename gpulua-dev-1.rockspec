rockspec_format = "3.0"
package = "gpulua"
version = "dev-1"

-- `luarocks make` builds the checkout that it is run in. For `luarocks build`, give a clone's URL.
source = { url = "git+file://." }

description = {
  summary = "CUDA kernels from Lua",
  detailed = "Compiles CUDA C++ at run time and launches it, on an NVIDIA GPU or on the CPU.",
  license = "MIT",
}

supported_platforms = { "linux" }
dependencies = { "lua >= 5.4, < 5.5" }

build = {
  type = "cmake",
  variables = {
    GPULUA_COMMAND = "OFF",
    GPULUA_LUAJIT = "OFF",
    GPULUA_LUA_INCLUDE_DIR = "$(LUA_INCDIR)",
  },
  install_pass = false,
  install = { lib = { gpulua = "build.luarocks/gpulua.so" } },
  copy_directories = { "docs", "bindings/meta" },
}
