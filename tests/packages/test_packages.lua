-- Installs gpulua outside the checkout in each way, and runs saxpy from there.
-- The two cases that build the whole project again run only with GPULUA_TEST_REBUILDS=1.

local support = require "support"
local lu = support.luaunit
local quote = support.quote

local tests = {}

local consumer = support.root .. "/tests/packages"
local saxpy = quote(consumer .. "/saxpy.lua")
local build_settings = support.shell("cat " .. quote(support.build .. "/CMakeCache.txt")).out

-- Neither installed files nor a copy of the project know of a toolkit that the checkout fetched.
local fetched = quote(support.build .. "/fetched-cuda")
local use_fetched = ("if test -d %s; then export GPULUA_CUDA_HOME=%s; fi; "):format(
  fetched,
  fetched
)

-- Asserts that the formatted command line succeeds, and gives its output.
local function run(format, ...)
  local command = format:format(...)
  local result = support.shell(use_fetched .. command)
  lu.assertEquals(result.code, 0, command .. "\n" .. result.out .. result.err)
  return result.out
end

local function assert_runs_saxpy(format, ...)
  local output = run("cd / && %s %s", format:format(...), saxpy)
  lu.assertEquals(output, "float32[3] {2, 4, 6}\n")
end

-- Skips unless this is a build to package, and the tools are there.
local function need(...)
  lu.skipIf(
    build_settings:find "\nGPULUA_SANITIZE:STRING=%a",
    "a sanitizer build is not for packaging"
  )
  for _, tool in ipairs { ... } do
    support.need_program(tool)
  end
end

local function need_lua_libraries()
  need "pkg-config"
  lu.skipIf(support.shell("pkg-config lua5.4 lua5.4-c++").code ~= 0, "needs Lua 5.4's libraries")
end

-- Skips if the build folder has been moved, because CMake's files contain its original path.
local function need_original_build()
  need("cmake", "cpack")
  local is_original =
    build_settings:find("\nCMAKE_CACHEFILE_DIR:INTERNAL=" .. support.build .. "\n", 1, true)
  lu.skipIf(not is_original, "the build folder has been moved")
end

local function cpack(generator, pattern)
  need_original_build()
  local folder = support.folder()
  run(
    "cpack --config %s -G %s -B %s",
    quote(support.build .. "/CPackConfig.cmake"),
    generator,
    folder
  )
  return (run("ls %s/%s", folder, pattern):gsub("\n$", ""))
end

local unpacked

local function tarball_prefix()
  if not unpacked then
    local tarball, folder = cpack("TGZ", "gpulua-*.tar.gz"), support.folder()
    run("tar -xzf %s -C %s --strip-components 1", tarball, folder)
    unpacked = folder
  end
  return unpacked
end

-- Returns a command line for the interpreter, with its default search path moved under `root`.
local function lua_under(root, lua)
  local cpath = run("%s -E -e 'io.write(package.cpath)'", lua)
  return ("LUA_CPATH=%s %s"):format(
    quote((";" .. cpath):gsub(";/", ";" .. root .. "/"):sub(2)),
    lua
  )
end

local function assert_modules_run(root)
  run("cd / && %s -e 'require \"gpulua\"'", lua_under(root, "lua5.4"))
  assert_runs_saxpy("%s", lua_under(root, "lua5.4"))
  if
    support.shell("command -v luajit && ls " .. quote(support.build .. "/luajit/gpulua.so")).code
    == 0
  then
    assert_runs_saxpy("%s", lua_under(root, "luajit"))
  end
end

local function assert_hosts_run(cmake_options)
  local folder = support.folder()
  run("cmake -S %s -B %s %s", quote(consumer), folder, cmake_options)
  run("cmake --build %s --parallel 2 --target host cxx_host", folder)
  assert_runs_saxpy("%s/host", folder)
  assert_runs_saxpy("%s/cxx_host", folder)
  return folder
end

function tests.test_the_libraries_export_only_their_own_names_and_link_no_lua()
  need("nm", "readelf")
  for _, name in ipairs { "libgpulua.so", "gpulua.so" } do
    local path = quote(support.build .. "/" .. name)
    lu.skipIf(support.shell("test -e " .. path).code ~= 0, "needs " .. name)
    local symbols = run("nm --dynamic --defined-only %s", path)
    support.assert_contains(symbols, " luaopen_gpulua\n")
    for symbol in symbols:gmatch "(%S+)\n" do
      lu.assertTrue(
        symbol == "luaopen_gpulua" or symbol:find "^gpulua_" ~= nil,
        name .. " exports " .. symbol
      )
    end
    lu.assertNotStrContains(run("readelf --dynamic %s", path), "[liblua")
  end
end

function tests.test_cmake_installs_where_lua_looks()
  need_original_build()
  need "lua5.4"
  local root = support.folder()
  run("DESTDIR=%s cmake --install %s --prefix /usr/local", root, quote(support.build))
  assert_modules_run(root)
  assert_runs_saxpy("%s/usr/local/bin/gpulua", root)
  run(
    "cd %s/usr/local && ls include/gpulua.h share/gpulua/meta/gpulua.lua share/doc/gpulua/copyright",
    root
  )
end

function tests.test_the_deb_runs_and_declares_its_dependencies()
  need("dpkg-deb", "dpkg-shlibdeps", "file", "lua5.4")
  local deb, root = cpack("DEB", "gpulua_*.deb"), support.folder()
  local depends = run("dpkg-deb --field %s Depends", deb)
  support.assert_contains(depends, "libc6", "libpng", "libedit2", "libstdc++6")
  lu.assertNotStrContains(depends, "liblua")
  run("dpkg-deb --extract %s %s", deb, root)
  assert_runs_saxpy("%s/usr/bin/gpulua", root)
  assert_modules_run(root)
  run("gzip --test %s/usr/share/man/man1/gpulua.1.gz", root)
end

function tests.test_the_tarball_runs_and_names_no_path_of_the_checkout()
  local prefix = tarball_prefix()
  assert_runs_saxpy("%s/bin/gpulua", prefix)
  local search = ("grep -rlF -e %s -e %s %s"):format(
    quote(support.root .. "/"),
    quote(support.build .. "/"),
    prefix
  )
  lu.assertEquals(support.shell(search).out, "")
end

function tests.test_the_man_page_has_every_option()
  need()
  local page = support.read_file(support.root .. "/packaging/gpulua.1.in"):gsub("\\%-", "-")
  for option in support.gpulua({ "--help" }).out:gmatch " (%-%-?%a[%a-]*)" do
    support.assert_contains(page, " " .. option)
  end
end

function tests.test_find_package_serves_a_static_lua_and_one_built_as_cxx()
  need("cc", "c++")
  need_lua_libraries()
  assert_hosts_run("-DCMAKE_PREFIX_PATH=" .. tarball_prefix())
end

function tests.test_pkg_config_follows_the_files()
  need "cc"
  need_lua_libraries()
  local host = support.folder() .. "/host"
  local folder = run("dirname $(find %s -name gpulua.pc)", tarball_prefix()):gsub("\n$", "")
  local flags = ("$(PKG_CONFIG_PATH=%s pkg-config --cflags --libs gpulua lua5.4)"):format(folder)
  run("cc %s -o %s %s", quote(consumer .. "/host.c"), host, flags)
  assert_runs_saxpy("LD_LIBRARY_PATH=%s/.. %s", folder, host)
end

-- A repository of the checkout's files as they are now, committed or not.
local function repository()
  lu.skipIf(
    os.getenv "GPULUA_TEST_REBUILDS" ~= "1",
    "set GPULUA_TEST_REBUILDS=1 to build the project again"
  )
  need("git", "cmake", "make")
  local folder = support.folder() .. "/gpulua"
  run("git init --quiet --bare --initial-branch main %s", folder)
  local git = ("git -C %s --git-dir %s --work-tree ."):format(quote(support.root), folder)
  run("%s add --all && %s -c user.name=test -c user.email= commit --quiet --message test", git, git)
  return "file://" .. folder
end

function tests.test_fetch_content_builds_only_the_library()
  need("cc", "c++")
  need_lua_libraries()
  local folder = assert_hosts_run("-DCOMMIT=main -DREPOSITORY=" .. repository())
  run("cmake --install %s --prefix %s/prefix && test ! -e %s/prefix", folder, folder, folder)
end

function tests.test_luarocks_installs_from_a_git_url()
  need("luarocks", "lua5.4")
  local url, folder = repository(), support.folder()
  local rockspec = support.read_file(support.root .. "/gpulua-dev-1.rockspec")
  support.write_file(
    folder .. "/gpulua-dev-1.rockspec",
    (rockspec:gsub('"git%+file://%."', '"git+' .. url .. '"'))
  )
  local luarocks = "CMAKE_BUILD_PARALLEL_LEVEL=2 luarocks --lua-version 5.4 --tree tree"
  run("cd %s && %s build gpulua-dev-1.rockspec", folder, luarocks)
  assert_runs_saxpy("LUA_CPATH='%s/tree/lib/lua/5.4/?.so' lua5.4", folder)
end

return tests
