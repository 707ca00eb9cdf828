-- Packs: baking them, what they serve with no NVRTC, and their stored form.
--
-- sample/game.pack and sample/maths.pack.gz have version 1 of the format, and every later release
-- must open them. Do not bake them again: a new version of the format gets samples of its own.
-- GPULUA_TEST_ALL_MATHS=1 also bakes every kind of array maths, which takes a while.

local gpu = require "gpulua"
local in_host = require "embedding.in_host"
local simulator = require "simulator"
local support = require "support"
local lu = support.luaunit

local quote, contains = support.quote, support.assert_contains
local HERE = support.root .. "/tests/packs"
local SAMPLE = HERE .. "/sample/game.pack"

local tests = {}

local function without_nvrtc(env)
  env = env or {}
  env.GPULUA_CUDA_HOME = "/nowhere"
  return env
end

local function copy_of_sample(names)
  local folder = support.folder()
  local line = ("cd %s && cp %s %s"):format(quote(HERE .. "/sample"), names, quote(folder))
  lu.assertEquals(support.shell(line).code, 0)
  return folder
end

local function assert_prints(result, text)
  lu.assertEquals({ result.code, result.out }, { 0, text .. "\n" }, result.err)
end

local function assert_fails(result, ...)
  lu.assertEquals(result.code, 1, result.err)
  contains(result.err, ...)
end

-- The samples were baked by CUDA 13, whose PTX an older driver refuses.
local function need_driver_for_samples()
  local is_older = support.on_gpu() and gpu.device():version() < 13
  lu.skipIf(is_older, "needs a driver for CUDA 13")
end

-- Runs Lua, with no NVRTC, after adding the pack from its bytes.
local function run_with_pack(pack, code, folder, env)
  local script = ("gpu.add_pack(io.open(%q, 'rb'):read '*a')\n%s"):format(pack, code)
  return support.script(script, { folder = folder, env = without_nvrtc(env) })
end

local function play_on_simulator(pack, env)
  local folder = copy_of_sample "game.lua"
  local result = simulator.observe(without_nvrtc(env), function(all)
    return support.gpulua({ "--pack", pack, "game.lua" }, { folder = folder, env = all })
  end)
  lu.assertEquals(result.misuse, "")
  return result
end

local baked_game
-- The sample's game, baked afresh on the CPU device.
local function game_pack()
  support.need_command()
  if not baked_game then
    local pack = support.folder() .. "/game.pack"
    local words =
      { "--device", "cpu", "--bake", pack, "--arch", "sm_86", HERE .. "/sample/game.lua" }
    assert_prints(support.gpulua(words), "played")
    baked_game = pack
  end
  return baked_game
end

function tests.test_the_sample_serves_its_sources_in_another_folder()
  need_driver_for_samples()
  assert_prints(run_with_pack(SAMPLE, 'dofile "game.lua"', copy_of_sample "*.lua *.cu*"), "played")
end

function tests.test_the_sample_serves_files_that_are_absent()
  need_driver_for_samples()
  assert_prints(run_with_pack(SAMPLE, 'dofile "game.lua"', copy_of_sample "game.lua"), "played")
end

function tests.test_the_sample_serves_array_maths_at_other_sizes()
  need_driver_for_samples()
  local pack = support.folder() .. "/maths.pack"
  support.shell(("gzip -dc %s >%s"):format(quote(HERE .. "/sample/maths.pack.gz"), quote(pack)))
  local code = "arg = { 'few', '2x3', '1x1', '1x7', '9x1', '8x4', '33x65' } dofile %q"
  assert_prints(run_with_pack(pack, code:format(HERE .. "/maths.lua")), "computed")
end

function tests.test_a_host_gives_a_pack_and_its_own_files()
  need_driver_for_samples()
  local script = [[
    local function read(name) return io.open(name, "rb"):read "*a" end
    local pack = read "game.pack"
    host.archive "files = {} function read(path) return files[path] ~= nil, 1, files[path] end"
    contains(select(2, host.open { pack = pack:sub(1, -2) }), "truncated")
    local gpu = open { pack = pack, read_file = true, cuda_home = "/nowhere" }
    package.loaded.gpulua = gpu
    load(read "game.lua", "@level/game.lua")()
    for _, name in ipairs { "physics.cu", "shapes.cuh", "library.cu" } do
      host.archive(("files[%q] = ..."):format("level/" .. name), read(name))
    end
    load(read "game.lua", "@level/game.lua")()
    local job = gpu.load("level/physics.cu", { defines = { STRIDE = 100 }, wait = false })
    equal(job:ready(), true)
    equal(job:await():kernels()[1], "fall")]]
  lu.assertEquals(in_host(script, copy_of_sample "*.lua *.cu* game.pack"), "played\nplayed\n")
end

function tests.test_line_endings_and_a_bom_make_no_difference()
  local folder = copy_of_sample "*.lua *.cu*"
  for _, name in ipairs { "/physics.cu", "/shapes.cuh", "/library.cu" } do
    local text = support.read_file(folder .. name):gsub("\n", "\r\n")
    support.write_file(folder .. name, "\239\187\191" .. text)
  end
  assert_prints(
    run_with_pack(SAMPLE, 'dofile "game.lua"', folder, { GPULUA_DEVICE = "cpu" }),
    "played"
  )
end

function tests.test_an_edited_source_or_header_is_not_served()
  for name, named in pairs {
    ["physics.cu"] = "physics.cu'",
    ["shapes.cuh"] = "physics.cu'",
    ["library.cu"] = "the source at game.lua:",
  } do
    local folder = copy_of_sample "*.lua *.cu*"
    support.write_file(folder .. "/" .. name, support.read_file(folder .. "/" .. name) .. "//")
    local result = run_with_pack(SAMPLE, 'dofile "game.lua"', folder, { GPULUA_DEVICE = "cpu" })
    assert_fails(result, "the pack has no code for", named, "NVRTC")
  end
end

function tests.test_an_edited_text_or_link_input_is_blamed()
  local folder, env = copy_of_sample "*.lua *.cu*", { GPULUA_DEVICE = "cpu" }
  support.write_file(folder .. "/library.cu", "// edited")
  assert_fails(run_with_pack(SAMPLE, 'dofile "game.lua"', folder, env), "and link inputs")
  local code = [[
    local physics = gpu.load("physics.cu", { defines = { STRIDE = 100 } })
    assert(physics["scale<int>"])
    physics:reload { source = "template <class T> __global__ void scale(T *x, T by) {}" }]]
  local result = run_with_pack(SAMPLE, code, folder, env)
  assert_fails(result, "with this text")
  lu.assertNotStrContains(result.err, "scale<int>")
end

local function bake_script(folder, ...)
  return support.gpulua({ "--device", "cpu", "--bake", "game.pack", ... }, { folder = folder })
end

local function ship_script(folder, ...)
  local words = { "--device", "cpu", "--pack", "game.pack", ... }
  return support.gpulua(words, { folder = folder, env = without_nvrtc() })
end

local function folder_of(files)
  support.need_command()
  local folder = support.folder()
  for name, text in pairs(files) do
    support.shell("mkdir -p " .. quote((folder .. "/" .. name):match "(.*)/"))
    support.write_file(folder .. "/" .. name, text)
  end
  return folder
end

local RUN_K = "local x = gpu.zeros(1, 'int32') gpu.load('k.cu').k { 1, 1 }(x) print(x[1])"

function tests.test_an_absent_file_never_gets_the_code_of_another_with_its_name()
  local folder = folder_of {
    ["main.lua"] = "for _, name in ipairs(arg) do dofile(name .. '.lua') end",
    ["top.lua"] = RUN_K,
    ["fire/init.lua"] = RUN_K,
    ["water/init.lua"] = RUN_K,
    ["water/main.lua"] = RUN_K,
    ["water/link.lua"] = "gpu.compile('', { link = 'k.cu' })",
    ["k.cu"] = "__global__ void k(int *x) { *x = 1; }",
  }
  assert_prints(bake_script(folder, "main.lua", "top"), "1")
  assert(os.remove(folder .. "/k.cu"))
  support.write_file(folder .. "/fire/k.cu", "__global__ void k(int *x) { *x = 2; }")
  assert_prints(bake_script(folder, "main.lua", "fire/init"), "2")
  assert(os.remove(folder .. "/fire/k.cu"))
  local moved = support.folder() .. "/moved"
  support.shell(("cp -r %s %s"):format(quote(folder), quote(moved)))
  for _, place in ipairs { folder, moved } do
    assert_prints(ship_script(place, "main.lua", "fire/init", "top"), "2\n1")
    assert_fails(ship_script(place, "main.lua", "water/init"), "k.cu: No such file")
    assert_fails(ship_script(place, "main.lua", "water/main"), "k.cu: No such file")
    assert_fails(ship_script(place, "main.lua", "water/link"), "the missing file")
  end
end

function tests.test_which_header_is_found_counts()
  local folder = folder_of {
    ["main.lua"] = RUN_K,
    ["low.h"] = "",
    ["k.cu"] = [[
      #if __has_include("low.h") || !__has_include("high.h")
      __global__ void k(int *x) { *x = 1; }
      #endif]],
  }
  assert_prints(bake_script(folder, "main.lua"), "1")
  assert_prints(ship_script(folder, "main.lua"), "1")
  assert(os.rename(folder .. "/low.h", folder .. "/high.h"))
  assert_fails(ship_script(folder, "main.lua"), "with this text, headers and options")
end

function tests.test_maths_that_was_baked_on_a_plain_array_serves_views_and_empty_arrays()
  local folder = folder_of {
    ["main.lua"] = [[
      local m = gpu.array({ { 1, 2, 3 }, { 4, 5, 6 } }, "int32")
      local function fused(x)
        return gpu.fuse(function() return x * x + x end)
      end
      if arg[1] == "bake" then
        return print(m:sum(-1)[2], m:clone()[2][3], fused(m)[2][3], m:clone():fill(7)[1][1])
      end
      local t = m:permute { 2, 1 }
      print(t:sum(-1)[3], m[2]:sum(1), t:clone()[3][1], fused(gpu.zeros({ 0, 4 }, "int32")).shape[2])
      m[{ {}, 2 }]:fill(7)
      print(m[2][2])]],
  }
  assert_prints(bake_script(folder, "main.lua", "bake"), "15\t6\t42\t7")
  assert_prints(ship_script(folder, "main.lua"), "9\t15\t3\t4\n7")
end

-- A BLAS needs a copy of an operand with gaps along both axes, and any product one of such an `out`.
function tests.test_a_product_that_was_baked_on_plain_arrays_serves_any_strides()
  local folder = folder_of {
    ["main.lua"] = [[
      local function ones(shape, count)
        return gpu.frombytes(("f"):pack(1):rep(count), "float32"):reshape(shape)
      end
      local a = ones({ 8, 8 }, 64)
      if arg[1] == "bake" then
        return print(gpu.matmul(a, a)[1][1])
      end
      local pairs = ones({ 8, 8, 2 }, 128)
      local gaps = pairs[{ {}, {}, 1 }]
      local product = gpu.matmul(gaps, gaps)
      gpu.matmul(a, product, { out = gaps })
      gpu.matmul(a, a, { out = a })
      print(product[8][8], pairs[8][8][1], a[8][8])]],
  }
  assert_prints(bake_script(folder, "main.lua", "bake"), "8.0")
  assert_prints(ship_script(folder, "main.lua"), "8.0\t64.0\t8.0")
end

function tests.test_a_pack_does_not_name_the_folders_that_it_was_baked_in()
  local bytes = support.read_file(game_pack())
  contains(bytes, '"physics.cu"')
  lu.assertNil(bytes:find(support.root, 1, true))
  lu.assertNil(support.read_file(SAMPLE):find '%.file%s+%d+ "/')
end

function tests.test_what_a_pack_lacks_is_named()
  local result = run_with_pack(
    SAMPLE,
    [[
    local function try(...) print(select(2, pcall(...))) end
    local physics = gpu.load("physics.cu", { defines = { STRIDE = 100 } })
    try(gpu.load, "physics.cu", { defines = { STRIDE = 1 } })
    try(gpu.load, "other/physics.cu", { defines = { STRIDE = 100 } })
    try(function() return physics["scale<double>"] end)
    try(gpu.compile, "", { link = "lost.cu" })
    try(physics.type, physics, "int3")
    local shorts = gpu.zeros({ 2, 2 }, "int16")
    try(function() return shorts + shorts end)
    try(shorts.clone, shorts:permute { 2, 1 })
    try(shorts.max, shorts)
    try(shorts.sort, shorts)
    local bodies = gpu.zeros(1, physics:type "Body")
    try(function() physics.fall { 1, 1 }:check(1, bodies, 0.5) end)]],
    nil,
    { GPULUA_DEVICE = "cpu" }
  )
  lu.assertEquals(result.code, 0, result.err)
  contains(
    result.out,
    "physics.cu' with these options, and its file is absent",
    "other/physics.cu: No such file",
    "linked with the missing file",
    "no code for scale<double> of '",
    "no code for the type int3 of '",
    '"x + y" of int16, int16: the pack has no code for this operation',
    "clone or copy of a view with 2-byte elements: the pack has no code",
    "max of int16: the pack has no code",
    "sort or argsort of int16: the pack has no code",
    "that can be checked, since its bake used neither --check nor :check"
  )
end

function tests.test_what_a_pack_lacks_is_compiled_and_a_file_that_appears_is_reloaded()
  support.need_command()
  local script = [[
    local physics = gpu.load("physics.cu", { defines = { STRIDE = 100 } })
    local file = io.open("physics.cu", "w")
    file:write "__global__ void mark(int *x) { *x = STRIDE; }"
    file:close()
    assert(physics:reload())
    local x = gpu.zeros(1, "int32")
    physics.mark { 1, 1 }(x)
    print(x[1])]]
  assert_prints(support.script(script, { flags = { "--device", "cpu", "--pack", SAMPLE } }), "100")
end

function tests.test_a_bake_with_no_gpu_serves_its_gpus_and_newer_ones()
  for _, capability in ipairs { "8.6", "8.9", "12.0" } do
    assert_prints(play_on_simulator(game_pack(), { GPULUA_SIM_CAPABILITY = capability }), "played")
  end
end

function tests.test_a_gpu_gets_machine_code_only_of_its_own_family()
  local code = [[print(pcall(function()
    return #gpu.load("physics.cu", { defines = { STRIDE = 100 } }):cubin() > 0
  end))]]
  for capability, expected in pairs { ["8.9"] = "true\ttrue", ["9.0"] = "has only PTX" } do
    local env = without_nvrtc { GPULUA_SIM_CAPABILITY = capability }
    contains(simulator.script(code, { flags = { "--pack", game_pack() }, env = env }).out, expected)
  end
end

function tests.test_a_pack_with_no_code_for_this_gpu_or_driver_says_so()
  local result = play_on_simulator(game_pack(), { GPULUA_SIM_CAPABILITY = "8.0" })
  assert_fails(result, "physics.cu' that suits this GPU (sm_80), only for compute_80, sm_86")
  result = play_on_simulator(SAMPLE, { GPULUA_SIM_CAPABILITY = "7.5", GPULUA_SIM_VERSION = "12.4" })
  assert_fails(result, "sm_75 (which needs a driver for CUDA 13.0)")
end

function tests.test_a_bake_adds_to_a_pack_and_maths_then_serves_other_sizes_on_a_gpu()
  local folder = copy_of_sample "game.lua"
  local pack = support.write_file(folder .. "/both.pack", support.read_file(game_pack()))
  local script = [[
    local rows, columns = %d, %d
    local row = gpu.full(columns, 2, "int32")
    print((gpu.full({ rows, columns }, 5, "int32") * row)[rows][columns])]]
  local flags = { "--device", "cpu", "--bake", pack, "--arch", "sm_86" }
  assert_prints(support.script(script:format(2, 4), { flags = flags }), "10")
  local env = without_nvrtc { GPULUA_SIM_CAPABILITY = "8.6" }
  assert_prints(
    simulator.script(script:format(7, 301), { flags = { "--pack", pack }, env = env }),
    "10"
  )
  assert_prints(play_on_simulator(pack, { GPULUA_SIM_CAPABILITY = "8.6" }), "played")
end

function tests.test_all_array_maths_serves_other_sizes()
  support.need_command()
  lu.skipIf(not os.getenv "GPULUA_TEST_ALL_MATHS", "needs GPULUA_TEST_ALL_MATHS=1")
  local pack, script = support.folder() .. "/all.pack", HERE .. "/maths.lua"
  assert_prints(
    support.gpulua { "--device", "cpu", "--bake", pack, script, "all", "2x3" },
    "computed"
  )
  local words = { "--pack", pack, script, "all" }
  for size in ("1x1 1x7 9x1 4x4 6x10 33x65 300x20 40000x2"):gmatch "%S+" do
    words[#words + 1] = size
  end
  assert_prints(support.gpulua(words, { env = without_nvrtc() }), "computed")
end

function tests.test_a_bake_that_fails_leaves_the_pack_as_it_was()
  support.need_command()
  local folder = copy_of_sample "game.pack"
  local function bake(arch, script)
    local flags = { "--device", "cpu", "--bake", "game.pack", "--arch", arch }
    return support.script(script, { folder = folder, flags = flags })
  end
  local compile = 'gpu.compile "__global__ void k() {}" '
  assert_fails(bake("sm_75", compile .. "error 'stopped'"), "stopped")
  assert_fails(bake("sm_75", compile .. "os.exit(1)"))
  assert_fails(bake("sm_75,86", ""), "'86' is not an architecture")
  assert_fails(bake("sm_7", ""), "'sm_7' is not an architecture")
  assert_fails(bake("sm_999", compile), "script.lua:1:", "cannot bake for sm_999")
  local guarded = [[gpu.compile "#if __CUDA_ARCH__ < 800\n#error too old\n#endif"]]
  assert_fails(bake("sm_75", guarded), "cannot bake for sm_75", "too old")
  lu.assertTrue(support.read_file(folder .. "/game.pack") == support.read_file(SAMPLE))
  lu.assertEquals(support.shell("ls -A " .. quote(folder)).out, "game.pack\nscript.lua\n")
end

function tests.test_bad_command_lines()
  support.need_command()
  local folder = copy_of_sample "game.lua"
  local function run(...)
    return support.script("print 'ran'", { folder = folder, flags = { ... } })
  end
  assert_fails(run("--arch", "sm_75"), "'--arch' needs '--bake'")
  assert_fails(run("--pack", "missing.pack"), "missing.pack", "No such file")
  assert_fails(run("--pack", "game.lua"), "game.lua: this is not a pack")
  assert_fails(run("--bake", "game.lua"), "game.lua: this is not a pack")
  local result = run("--bake", "missing/game.pack")
  assert_fails(result, "missing/game.pack")
  lu.assertEquals(result.out, "")
end

function tests.test_a_truncated_altered_or_newer_pack_is_refused()
  local bytes = support.read_file(SAMPLE)
  local function assert_refused(pack, cause)
    support.assert_raises(function()
      gpu.add_pack(pack)
    end, cause)
  end
  local function altered(at)
    return bytes:sub(1, at - 1) .. string.char((bytes:byte(at) + 1) % 256) .. bytes:sub(at + 1)
  end
  assert_refused("", "not a pack: it is empty")
  assert_refused(altered(1), "not a pack")
  assert_refused(altered(9), "version 2, so it is from a newer gpulua")
  assert_refused(altered(13), "its header says")
  assert_refused(bytes .. "\0", "damaged")
  for at = 21, #bytes, 499 do
    assert_refused(altered(at), "its checksum is wrong")
    assert_refused(bytes:sub(1, at), "truncated")
  end
end

-- made_elsewhere.pack has one kernel, whose parameter is a long2 of 8 bytes, as on Windows.
function tests.test_a_type_with_another_layout_is_refused()
  local result = run_with_pack(
    HERE .. "/made_elsewhere.pack",
    'gpu.compile "__global__ void k(long2 x) {}"',
    nil,
    { GPULUA_DEVICE = "cpu" }
  )
  assert_fails(result, "another platform", "long2", "8 bytes, and 16 here")
end

-- Both hold `extern "C" __global__ void twice(float *x) { x[threadIdx.x] *= 2; }`, from nvcc 13.0:
-- zstd.fatbin as sm_75, sm_90a, sm_100f and compute_80, and lz4.fatbin as sm_80 and compute_80.
function tests.test_a_fatbin_loads()
  need_driver_for_samples()
  for _, name in ipairs { "zstd", "lz4" } do
    local x = gpu.array { 1, 2.5 }
    gpu.load(("%s/%s.fatbin"):format(HERE, name)).twice { 1, 2 }(x)
    lu.assertEquals(x:table(), { 2, 5 })
  end
end

function tests.test_a_fatbin_gives_each_gpu_its_own_cubin()
  local code = ("print(pcall(function() return #gpu.load(%q):cubin() end))"):format(
    HERE .. "/zstd.fatbin"
  )
  for capability, expected in pairs {
    ["7.5"] = "2984",
    ["9.0"] = "3696",
    ["10.3"] = "5272",
    ["8.6"] = "has only PTX",
    ["7.0"] = "no code for this GPU, which is sm_70; it has sm_75 sm_90a sm_100f compute_80",
  } do
    local env = without_nvrtc { GPULUA_SIM_CAPABILITY = capability }
    contains(simulator.script(code, { env = env }).out, expected)
  end
end

function tests.test_a_damaged_fatbin_is_refused()
  local bytes = support.read_file(HERE .. "/lz4.fatbin")
  for cause, damaged in pairs {
    ["truncated or damaged"] = bytes:sub(1, -9),
    ["does not decompress"] = bytes:sub(1, -201) .. ("\255"):rep(200),
  } do
    support.assert_raises(function()
      gpu.load(support.write_file(support.folder() .. "/k.fatbin", damaged), { device = "cpu" })
    end, "k.fatbin", cause)
  end
end

return tests
