-- Follows docs/shipping.md, from a checkout to a folder that runs with no toolkit.

local simulator = require "simulator"
local support = require "support"
local lu = support.luaunit

local quote = support.quote

local tests = {}

local dist

-- Runs the page's commands, but for those that build, in a stand-in for the checkout. It then
-- moves the folder away, and makes it read-only.
local function shipped_folder()
  lu.skipIf(support.is_luajit, "its host embeds Lua 5.4")
  if dist then
    return dist
  end
  local page = support.read_file(support.root .. "/docs/shipping.md")
  local commands = page:match "## The example engine.-```sh\n(.-)```":gsub("cmake [^\n]*\n", "")
  local checkout, folder = support.folder(), support.folder() .. "/Spiel für zwei"
  local result = support.shell(
    ([[
    set -e; cd %s; ln -s %s build; mkdir -p scripts/examples; cp -r %s scripts/examples
    export GPULUA_DEVICE=cpu
    %s
    mv dist %s; rm -r scripts; chmod -R a-w %s]]):format(
      quote(checkout),
      quote(support.build),
      quote(support.root .. "/scripts/examples/engine"),
      commands,
      quote(folder),
      quote(folder)
    )
  )
  lu.assertEquals(result.code, 0, result.err)
  dist = folder
  return dist
end

-- Runs the engine with an empty environment but for `env`, and returns its frames' heights.
local function play(program, folder, env)
  local line = { "cd", quote(folder), "&& env -i" }
  for _, name in ipairs { "ASAN_OPTIONS", "LSAN_OPTIONS", "UBSAN_OPTIONS" } do
    env[name] = os.getenv(name)
  end
  for name, value in pairs(env) do
    line[#line + 1] = quote(name .. "=" .. value)
  end
  line[#line + 1] = quote(program) .. " particles.lua 3"
  local result = support.shell(table.concat(line, " "))
  lu.assertEquals({ result.err, result.code }, { "", 0 })
  result.heights = result.out:gsub(", [%d.]+ us in the script", "")
  return result
end

local function play_shipped(env)
  local folder = shipped_folder()
  env.GPULUA_CUDA_HOME, env.HOME = "/nowhere", folder
  local result = play("./engine", folder, env)
  lu.assertEquals(
    support.shell("ls -A " .. quote(folder)).out,
    "engine\nparticles.lua\nparticles.pack\n"
  )
  return result
end

local expected_heights
-- From the engine in the build folder, which compiles its kernels from source.
local function heights_from_source()
  expected_heights = expected_heights
    or play(
      support.build .. "/scripts/examples/engine/engine",
      support.root .. "/scripts/examples/engine",
      {
        CUDA_VISIBLE_DEVICES = "",
        GPULUA_CUDA_HOME = os.getenv "GPULUA_CUDA_HOME",
        GPULUA_CACHE_DIR = os.getenv "GPULUA_CACHE_DIR",
      }
    ).heights
  support.assert_contains(expected_heights, "frame 3: mean height")
  return expected_heights
end

function tests.test_the_folder_runs_with_no_gpu()
  lu.assertEquals(play_shipped({ CUDA_VISIBLE_DEVICES = "" }).heights, heights_from_source())
end

function tests.test_the_folder_runs_with_only_a_driver()
  local result = simulator.observe({ GPULUA_SIM_CAPABILITY = "8.9" }, play_shipped)
  lu.assertEquals({ result.heights, result.misuse }, { heights_from_source(), "" })
  lu.assertTrue(result.counters.calls > 0)
end

function tests.test_the_folder_runs_on_a_real_gpu()
  lu.skipIf(not support.runs_cubins(), "needs a GPU")
  local env = { LD_LIBRARY_PATH = os.getenv "LD_LIBRARY_PATH" }
  lu.assertEquals(play_shipped(env).heights, heights_from_source())
end

function tests.test_the_engine_is_small_and_needs_only_the_c_library()
  local engine = shipped_folder() .. "/engine"
  local settings = support.read_file(support.build .. "/CMakeCache.txt")
  lu.skipIf(
    not settings:find "CMAKE_BUILD_TYPE:STRING=Release" or settings:find "GPULUA_SANITIZE:STRING=%a",
    "needs a release build"
  )
  lu.assertTrue(#support.read_file(engine) < 3e6)
  support.need_program "readelf"
  local needed = support.shell("readelf -d " .. quote(engine)).out
  support.assert_contains(needed, "[libc.so")
  for library in needed:gmatch "Shared library: %[(.-)%.so" do
    lu.assertTrue(library == "libc" or library == "libm" or library:find "^ld%-" ~= nil, library)
  end
end

function tests.test_the_static_library_has_only_public_names()
  support.need_program "nm"
  local names = support.shell("nm -g --defined-only " .. quote(support.build .. "/libgpulua.a")).out
  support.assert_contains(names, " luaopen_gpulua\n")
  for name in names:gmatch "%x+ %a (%S+)" do
    lu.assertTrue(name:find "^gpulua_" ~= nil or name == "luaopen_gpulua", name)
  end
end

return tests
