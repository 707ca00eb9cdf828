-- Runs hosts written in C: the cases that cases.h lists, and scripts/examples/engine.

local gpu = require "gpulua"
local support = require "support"
local lu, raises, quote = support.luaunit, support.assert_raises, support.quote

local T = {}

local HOST = support.is_luajit and "embedding_luajit_host" or "embedding_host"

local function run_host(command, folder)
  local line = "cd %s && GPULUA_DEVICE=%s %s"
  local result =
    support.shell(line:format(quote(folder or support.folder()), gpu.device().platform, command))
  lu.skipIf(result.code == 77, result.err)
  lu.assertEquals(result.code, 0, result.err)
  return result
end

local CASES =
  "arrays dim3 options bad_input dlpack_export dlpack_import dlpack_strides threads cycles failing_allocator guest fork capture opengl handover cpu_beside_a_stream page_locked_memory older_host newer_host struct_round_trip missing_libraries small_stack"
for case in CASES:gmatch "%S+" do
  T["test_" .. case] = function()
    local folder = support.folder()
    support.write_file(folder .. "/headers/from_host.h", "")
    local result =
      run_host(quote(support.build .. "/tests/embedding/" .. HOST) .. " " .. case, folder)
    lu.assertEquals(result.out .. result.err, "") -- the library prints nothing
  end
end

local function need_plain_build()
  lu.skipIf(
    support.shell("ldd " .. quote(support.command)).out:find "lib[at]san" ~= nil,
    "needs a build without sanitizers"
  )
end

local function need_lua_package(name)
  need_plain_build()
  lu.skipIf(support.is_luajit, "starts a host of its own")
  lu.skipIf(
    support.shell("command -v cc && command -v c++ && pkg-config " .. name).code ~= 0,
    "needs compilers and " .. name
  )
end

-- Compiles and links a program against gpulua.h and the library. Gives its path.
local function build_host(compiler, source, flags)
  local program = support.folder() .. "/host"
  local line = "%s -Wall -Wextra -Werror -I%s/include %s -o %s -L%s -Wl,-rpath,%s -lgpulua %s"
  local build = quote(support.build)
  run_host(line:format(compiler, quote(support.root), quote(source), program, build, build, flags))
  return program
end

function T.test_require_names_the_wrong_lua()
  need_plain_build()
  local tried = 0
  for _, case in ipairs {
    { "lua5.1", "", "a standard Lua 5.4", "Lua 5.1" },
    { "lua5.3", "", "a standard Lua 5.4", "Lua 5.3" },
    { "lua5.5", "", "a standard Lua 5.4", "Lua 5.5" },
    { "luajit", "", "a standard Lua 5.4", "LuaJIT 2.1" },
    { "lua5.1", "/luajit", "LuaJIT 2.1", "Lua 5.1" },
    { "lua5.4", "/luajit", "LuaJIT 2.1", "Lua 5.4" },
  } do
    local lua, module = case[1], quote(support.build .. case[2] .. "/gpulua.so")
    if support.shell(("command -v %s && test -e %s"):format(lua, module)).code == 0 then
      local line = [[LUA_CPATH=%s %s -e 'print(pcall(require, "gpulua"))']]
      support.assert_contains(
        run_host(line:format(module, lua)).out,
        ("false\tthis build of gpulua is for %s, but it was loaded into %s"):format(
          case[3],
          case[4]
        )
      )
      tried = tried + 1
    end
  end
  lu.skipIf(tried == 0, "needs another Lua")
end

local function assert_every_entry_refuses(program, difference, cause)
  local message = "this build of gpulua is for a standard Lua 5.4, but it was loaded into " .. cause
  local out = run_host(program .. " " .. difference).out
  for _, entry in ipairs { "luaopen_gpulua", "open", "push_array", "push_dim3", "push_dlpack" } do
    support.assert_contains(out, entry .. ": " .. message)
  end
  support.assert_contains(out, "outside a call: nil nil; converted: 0 0 0; released: 2")
end

function T.test_the_c_interface_names_the_wrong_lua()
  need_lua_package "lua5.4 luajit"
  local source = support.root .. "/tests/embedding/other_lua.c"
  local program = build_host("cc", source, "$(pkg-config --cflags --libs lua5.4) -ldl")
  assert_every_entry_refuses(program, "integers", "a Lua with 32-bit integers")
  assert_every_entry_refuses(program, "floats", "a Lua whose floats are not doubles")
  assert_every_entry_refuses(program, "version", "Lua 5.5")
  program = build_host("cc", source, "$(pkg-config --cflags --libs luajit)")
  assert_every_entry_refuses(program, "none", "LuaJIT 2.1")
end

-- A host with a static Lua exports only the Lua functions that the library used when the host was
-- linked. This is that list for 0.1.0. In such a host, any other Lua function has a null address.
local LUA_FUNCTIONS_OF_0_1 = [[
  luaL_addstring luaL_argerror luaL_buffinit luaL_checklstring luaL_checkstack luaL_checkudata
  luaL_getmetafield luaL_getsubtable luaL_gsub luaL_loadbufferx luaL_newmetatable luaL_pushresult
  luaL_ref luaL_setfuncs luaL_setmetatable luaL_tolstring lua_absindex lua_callk lua_checkstack
  lua_concat lua_copy lua_createtable lua_error lua_gc lua_getfield lua_getglobal lua_gethook
  lua_geti lua_getinfo lua_getiuservalue lua_getmetatable lua_getstack lua_gettop lua_isinteger
  lua_isyieldable lua_newuserdatauv lua_next lua_pcallk lua_pushboolean lua_pushcclosure
  lua_pushfstring lua_pushinteger lua_pushlightuserdata lua_pushlstring lua_pushnil lua_pushnumber
  lua_pushstring lua_pushthread lua_pushvalue lua_rawequal lua_rawget lua_rawgeti lua_rawgetp
  lua_rawlen lua_rawset lua_rawseti lua_rawsetp lua_rotate lua_setfield lua_sethook
  lua_setiuservalue lua_setmetatable lua_settop lua_status lua_toboolean lua_tocfunction
  lua_tointegerx lua_tolstring lua_tonumberx lua_topointer lua_touserdata lua_type lua_typename]]
local CALLED_ONLY_IF_PRESENT = "lua_dump lua_getlocal lua_setlocal lua_toclose lua_version"

function T.test_the_library_needs_no_more_of_lua_than_an_older_host_exports()
  support.need_program "nm"
  local allowed, unexpected = {}, {}
  for name in (LUA_FUNCTIONS_OF_0_1 .. " " .. CALLED_ONLY_IF_PRESENT):gmatch "%S+" do
    allowed[name] = true
  end
  local imports = run_host("nm -D -u " .. quote(support.build .. "/libgpulua.so")).out
  support.assert_contains(imports, "lua_gettop")
  for name in imports:gmatch " (luaL?_[%w_]+)" do
    unexpected[#unexpected + 1] = not allowed[name] and name or nil
  end
  lu.assertEquals(unexpected, {})
end

function T.test_every_way_to_initialise_the_structs_compiles()
  need_lua_package "lua5.4"
  local source = support.write_file(
    support.folder() .. "/host.c",
    [[
    #include <gpulua.h>
    int (*opener)(lua_State *, const gpulua_options *) = gpulua_open;
    gpulua_options listed = { "cpu", NULL, NULL, 0, NULL, NULL, NULL, NULL,
                              NULL, 0, NULL, NULL, NULL, 0, 0, 0 };
    gpulua_array array = { NULL, "int", 1, { 4 }, NULL, NULL };
    #ifndef __cplusplus
    gpulua_options zeros = { 0 }, named = { .device = "cpu" };
    void push(lua_State *L) { gpulua_push_array(L, &(gpulua_array){ .dtype = "int", .rank = 0 }); }
    #endif
    int main(void) { return 0; }
  ]]
  )
  for _, compiler in ipairs { "cc -std=c11 -pedantic", "c++ -std=c++11 -pedantic -x c++" } do
    build_host(compiler, source, "-Wl,--no-as-needed $(pkg-config --libs lua5.4)")
  end
end

-- gpulua's own C includes the host's luaconf.h too, so the recipe has to serve both languages.
function T.test_the_manuals_recipe_for_a_lua_built_as_cxx()
  need_lua_package "lua5.4-c++"
  local manual = support.read_file(support.root .. "/docs/embedding.md")
  local recipe = assert(manual:match "```c\n(#undef LUA_API.-)```")
  local folder = support.folder()
  local installed = run_host("pkg-config --cflags-only-I lua5.4-c++").out:match "%-I(%S+)"
  run_host(("cp %s/l*.h* ."):format(installed), folder)
  local body, ending = support.read_file(folder .. "/luaconf.h"):match "^(.*\n)(#endif.*)$"
  support.write_file(folder .. "/luaconf.h", body .. recipe .. ending)
  local root, flags = quote(support.root), "-Werror -I" .. folder
  run_host(("cc %s -fsyntax-only -I%s %s/bindings/support/host_lua.c"):format(flags, root, root))
  run_host(
    ("cc %s -fsyntax-only -include %s/bindings/support/compat.h -x c /dev/null"):format(flags, root)
  )
  local source = support.write_file(
    folder .. "/host.cpp",
    [[
    #include <gpulua.h>
    #include <lauxlib.h>
    int main() {
      lua_State *L = luaL_newstate();
      luaL_requiref(L, "gpu", luaopen_gpulua, 1);
      if (luaL_dostring(L, "gpu.zeros(-1)")) puts(lua_tostring(L, -1));
      lua_close(L);
    }
  ]]
  )
  local program = build_host("c++ " .. flags, source, "$(pkg-config --libs lua5.4-c++)")
  support.assert_contains(run_host(program).out, "at least 0")
end

function T.test_dlpack_against_pytorch()
  lu.skipIf(support.is_luajit, "its host embeds Lua 5.4")
  need_plain_build()
  local script, library =
    quote(support.root .. "/tests/embedding/with_torch.py"), quote(support.build .. "/libgpulua.so")
  run_host(
    ("sh -c 'command -v python3 || exit 77' && python3 %s %s %s"):format(
      script,
      library,
      gpu.device().platform
    )
  )
end

function T.test_the_engine_reloads_its_kernel()
  lu.skipIf(support.is_luajit, "its host embeds Lua 5.4")
  local folder = support.folder()
  support.shell(
    ("cp %s/scripts/examples/engine/particles.* %s"):format(quote(support.root), quote(folder))
  )
  support.write_file(
    folder .. "/turn.lua",
    [[
    local frame, left, say = 0, nil, print
    local step = assert(loadfile "particles.lua")(...)
    function print(text) left = 240 say(text) end
    return function(seconds)
      frame, left = frame + 1, left and left - 1
      if frame == 240 then
        os.execute "sed -i 's/GRAVITY -/GRAVITY /' particles.cu"
      end
      step(seconds)
      return left ~= 0
    end
  ]]
  )
  local out = run_host(
    quote(support.build .. "/scripts/examples/engine/engine") .. " turn.lua 100000",
    folder
  ).out
  support.assert_contains(out, "\nreloaded\n")
  lu.assertTrue(tonumber(out:match "frame 240: mean height ([%d.]+)") < 0.05)
  lu.assertTrue(tonumber(out:match ".*mean height ([%d.]+)") > 0.95)
end

function T.test_wrap()
  local a = gpu.range(6, "int")
  local wrapped = gpu.wrap(a.pointer + 8, { 2, 2 }, "int")
  lu.assertEquals(a[3], 2)
  wrapped[1][1] = 20
  lu.assertEquals(a[3], 20)
  a[4] = 30
  lu.assertEquals((wrapped + 1):table(), { { 21, 31 }, { 5, 6 } })
  raises(function()
    gpu.wrap(gpu.null, 1)
  end, "null")
  raises(function()
    gpu.wrap(a.pointer + 1, 1)
  end, "misaligned")
  raises(function()
    gpu.wrap("1", 1)
  end, "a pointer")
end

function T.test_host_copies()
  local host, a = gpu.range(4, "int", { device = "cpu" }), gpu.full(4, 9, "int")
  lu.assertEquals(a:copy_from(host.pointer + 4, 8):table(), { 1, 2, 9, 9 })
  a:copy_to(host.pointer)
  lu.assertEquals(host:table(), { 1, 2, 9, 9 })
  raises(function()
    a:copy_to(host.pointer, 17)
  end, "0 to 16")
  raises(function()
    a:copy_from(0, 4)
  end, "null")
end

function T.test_opengl_needs_a_gpu()
  support.on_cpu(function()
    raises(function()
      gpu.gl_buffer(1, "float")
    end, "OpenGL", "GPU")
    raises(function()
      gpu.gl_texture(1)
    end, "OpenGL", "GPU")
  end)
end

return T
