-- The gpulua command: its options, its likeness to lua5.4, signals and exit codes.

local gpu = require "gpulua"
local support = require "support"
local lu, contains = support.luaunit, support.assert_contains

local T = {}

local function output(words, options)
  local result = support.gpulua(words, options)
  lu.assertEquals({ result.err, result.code }, { "", 0 })
  return result.out
end

local PRINT_VALUE = [=[
  local out = gpu.zeros(1, "int")
  gpu.kernel [[#include "value.h"
    __global__ void f(int *out) { *out = FROM_HEADER + FROM_FLAG + BARE; }]] { 1, 1 } (out)
  print(out[1])
]=]

function T.test_script_arguments_and_the_order_of_options()
  local folder = support.folder()
  support.write_file(folder .. "/helper.lua", "return { name = 'helper' }")
  support.write_file(folder .. "/s.lua", "print(x, h.name, arg[0], arg[-1], arg[2], ...)")
  local words = { "-e", "x = 1", "-ex = x + 1", "-l", "h=helper", "--", "s.lua", "-v", "b c" }
  lu.assertEquals(output(words, { folder = folder }), "2\thelper\ts.lua\t--\tb c\t-v\tb c\n")
  lu.assertEquals(output { "-e", "print(gpu == require 'gpulua')" }, "true\n")
  contains(output { "-v" }, "gpulua", "Lua 5.4")
  contains(output { "--help" }, "--device")
end

function T.test_standard_input()
  lu.assertEquals(output({}, { input = "print(1)" }), "1\n")
  lu.assertEquals(output({ "-", "a" }, { input = "print(...)" }), "a\n")
  contains(output({ "-i" }, { input = "x = {\n40 }\nx[1] + 2\n" }), "42\n")
end

function T.test_environment()
  local env = { LUA_INIT = "x = 5", LUA_PATH = "/nowhere/?.lua" }
  local probe = "print(x, package.path == '/nowhere/?.lua')"
  lu.assertEquals(output({ "-e", probe }, { env = env }), "5\ttrue\n")
  lu.assertEquals(output({ "-E", "-e", probe }, { env = env }), "nil\tfalse\n")
end

function T.test_warnings()
  lu.assertEquals(output { "-e", "warn 'quiet'" }, "")
  lu.assertEquals(support.gpulua({ "-W", "-e", "warn('a', 'b')" }).err, "Lua warning: ab\n")
end

function T.test_exit_codes()
  local result = support.script "error 'mine'"
  lu.assertEquals(result.code, 1)
  contains(result.err, "gpulua: script.lua:1: mine", "stack traceback")
  lu.assertEquals(support.script("os.exit(3)").code, 3)
  lu.assertEquals(support.script("os.exit(false, true)").code, 1)
  for _, words in ipairs { { "--nonsense" }, { "-e" }, { "--device" }, { "no-such-file.lua" } } do
    result = support.gpulua(words)
    lu.assertEquals(result.code, 1)
    contains(result.err, words[1])
  end
end

function T.test_a_script_with_a_bom_and_crlf_can_require_from_its_own_folder()
  local folder = support.folder() .. "/é a;b?"
  support.write_file(folder .. "/lib/part.lua", "return 'found'")
  support.write_file(
    folder .. "/main.lua",
    "\xEF\xBB\xBF#!/usr/bin/env gpulua\r\nprint((require 'lib.part'))\r\n"
  )
  lu.assertEquals(output { folder .. "/main.lua" }, "found\n")
end

function T.test_a_module_in_both_folders_is_ambiguous_in_either_of_its_forms()
  for _, beside in ipairs { "lib/mix.lua", "lib/mix/init.lua" } do
    for _, current in ipairs { "lib/mix.lua", "lib/mix/init.lua" } do
      local folder = support.folder()
      support.write_file(folder .. "/sub/main.lua", "print((require 'lib.mix'))")
      local first = support.write_file(folder .. "/sub/" .. beside, "return 1")
      local second = support.write_file(folder .. "/" .. current, "return 1")
      lu.assertEquals(output({ "sub/main.lua" }, { folder = folder }), "1\n")
      support.write_file(second, "return 2")
      local result = support.gpulua({ "sub/main.lua" }, { folder = folder })
      contains(result.err, "is ambiguous", first, second)
    end
  end
end

function T.test_within_one_folder_a_file_comes_before_init()
  local folder = support.folder()
  support.write_file(folder .. "/main.lua", "print((require 'mix'))")
  support.write_file(folder .. "/mix.lua", "return 1")
  support.write_file(folder .. "/mix/init.lua", "return 2")
  lu.assertEquals(output({ "main.lua" }, { folder = folder }), "1\n")
  lu.assertEquals(output({ folder .. "/main.lua" }, { folder = folder }), "1\n")
end

function T.test_utf16_is_named_however_lua_is_read()
  local little, big = ("return 1\n"):gsub(".", "%0\0"), ("return 1\n"):gsub(".", "\0%0")
  for _, text in ipairs { "\255\254" .. little, "\254\255" .. big, little, big } do
    local folder = support.folder()
    support.write_file(folder .. "/wide.lua", text)
    support.write_file(folder .. "/sub/wider.lua", text)
    support.write_file(folder .. "/sub/main.lua", "require 'wider'")
    for _, words in ipairs {
      { "wide.lua" },
      { "-" },
      {},
      { "-l", "wide" },
      { "sub/main.lua" },
      { "-e", "dofile 'wide.lua'" },
      { "-e", "dofile()" },
      { "-e", "error(select(2, loadfile 'wide.lua'))" },
      { "-e", "", init = "@wide.lua" },
    } do
      local options = { folder = folder, input = text, env = { LUA_INIT = words.init } }
      local result = support.gpulua(words, options)
      lu.assertEquals(result.code, 1)
      contains(result.err, "is UTF-16", "save it as UTF-8")
    end
  end
end

function T.test_dofile_and_loadfile_are_as_in_lua()
  local folder = support.folder()
  support.write_file(folder .. "/part.lua", "return coroutine.yield(1), x")
  local code = [[
    local resume = coroutine.wrap(dofile)
    print(resume "part.lua", resume(2))
    print(loadfile("part.lua", "t", { x = 3, coroutine = { yield = tostring } })())
    print(loadfile "absent.lua")
    print(dofile())]]
  lu.assertEquals(
    output({ "-e", code }, { folder = folder, input = "return 4" }),
    "1\t2\tnil\n1\t3\nnil\tcannot open absent.lua: No such file or directory\n4\n"
  )
end

function T.test_a_broken_pipe_ends_a_printing_loop()
  local script = support.write_file(
    support.folder() .. "/loop.lua",
    [=[
    local say = gpu.kernel [[__global__ void say() { printf("hello\n"); }]] { 64, 512 } -- fills a pipe
    local deadline = os.time() + 10
    while os.time() < deadline do
      pcall(say)
      pcall(gpu.sync)
    end
  ]=]
  )
  for _, flag in ipairs { "--isolate", "--no-isolate" } do
    local line = "(env --default-signal=PIPE %s --device %s %s %s; echo $? >&2) | head -1"
    local result = support.shell(
      line:format(support.quote(support.command), gpu.device().platform, flag, script)
    )
    lu.assertEquals({ result.out, result.err }, { "hello\n", "141\n" })
  end
end

local INTERRUPTIBLE = [=[
  local pid = io.open("/proc/self/stat"):read "n"
  local a = gpu.full(1, 42, "int")
  local dawdle = gpu.kernel [[__global__ void dawdle(volatile int *a, long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) *a;
  }]] { 1, 1 }
  local LONG = 3000000000
  dawdle(a, 0)
  gpu.sync()
  local sender = io.popen("sleep 0.3; kill -INT " .. pid) -- os.execute would ignore it
  local ok, message = %s(function() %s end, debug.traceback)
  dawdle(a, 0)
  gpu.sync()
  print(ok, message:find "interrupted" ~= nil, a[1])
]=]

function T.test_one_ctrl_c_is_one_error_that_pcall_catches()
  local failures = {}
  for _, case in ipairs {
    { "pcall", "local deadline = os.time() + 10 while os.time() < deadline do end" },
    { "pcall", "dawdle(a, LONG) gpu.sync()" },
    { "xpcall", "dawdle(a, LONG) return a:table()" },
    { "pcall", "gpu.batch(dawdle, a, LONG) gpu.sync()" },
    { "pcall", "coroutine.wrap(function() dawdle(a, LONG) gpu.sync() end)()" },
    { "pcall", "dawdle(a, LONG) for _ = 1, 100000 do dawdle(a, 0) end gpu.sync()" },
    { "pcall", "local b = gpu.zeros(2 ^ 23) for _ = 1, 2000 do b:string() end" },
    { "pcall", "for n = 1, 1000 do gpu.compile('__global__ void k' .. n .. '() {}') end" },
  } do
    for _, flag in ipairs { "--isolate", "--no-isolate" } do
      local flags = { flag, case[2]:find "compile" and "--no-cache" or nil }
      local result = support.script(INTERRUPTIBLE:format(case[1], case[2]), { flags = flags })
      if result.out ~= "false\ttrue\t42\n" or result.code ~= 0 then
        failures[#failures + 1] = ("%s %s: %s%s"):format(flag, case[2], result.out, result.err)
      end
    end
  end
  support.assert_none(failures)
end

function T.test_ctrl_c_reaches_lua_in_coroutines()
  local prelude = [[
    local function spin()
      local deadline = os.time() + 10
      while os.time() < deadline do end
    end
    local function closing()
      local _ <close> = setmetatable({}, { __close = spin })
      coroutine.yield()
      error "mine"
    end
    local create, resume, wrap = coroutine.create, coroutine.resume, coroutine.wrap
    local sender = io.popen("sleep 0.2; kill -INT " .. io.open("/proc/self/stat"):read "n")
  ]]
  for _, code in ipairs {
    "wrap(spin)()",
    "assert(resume(create(spin)))",
    "wrap(function() wrap(spin)() end)()",
    "local co = create(closing) resume(co) assert(coroutine.close(co))",
    "local step = wrap(closing) step() step()",
    "pcall(wrap(error)) collectgarbage() spin()",
    "local main = coroutine.running() wrap(function() pcall(coroutine.close, main) spin() end)()",
  } do
    local result = support.script(("%s print(pcall(function() %s end))"):format(prelude, code))
    lu.assertStrMatches(result.out, "false\t.*interrupted!\n", nil, nil, code)
    lu.assertEquals(result.code, 0)
  end
end

-- The expected text is what lua5.4 prints.
function T.test_coroutines_are_as_in_lua()
  local result = support.script [[
    local step = coroutine.wrap(function(...) return coroutine.yield(...) end)
    print(step(1, nil, 3))
    print(select("#", step()))
    print(pcall(function() step() end))
    print(pcall(function() coroutine.wrap(function() error "mine" end)() end))
    print(select(2, pcall(coroutine.wrap(error), { 7 }))[1])
    print(pcall(coroutine.wrap(function()
      local _ <close> = setmetatable({}, { __close = function() error("second", 0) end })
      error "first"
    end)))
    print(pcall(function() coroutine.resume(1) end))
    print(pcall(function() coroutine.wrap(1) end))
    print(pcall(function() coroutine.close(coroutine.running()) end))
    local function nest(depth) return depth == 0 or coroutine.wrap(nest)(depth - 1) end
    print(nest(150))]]
  lu.assertEquals(
    result.out,
    table.concat({
      "1\tnil\t3",
      "0",
      "false\tscript.lua:4: cannot resume dead coroutine",
      "false\tscript.lua:5: script.lua:5: mine",
      "7",
      "false\tsecond",
      "false\tscript.lua:11: bad argument #1 to 'resume' (thread expected, got number)",
      "false\tscript.lua:12: bad argument #1 to 'wrap' (function expected, got number)",
      "false\tscript.lua:13: cannot close a running coroutine",
      "true\n",
    }, "\n")
  )
end

-- The loop spends most of its time in gpulua's own Lua, so most signals arrive there.
function T.test_ctrl_c_does_not_leave_a_stream_current()
  local script = [=[
    local pid = io.open("/proc/self/stat"):read "n"
    local stream = gpu.stream()
    local sender
    pcall(function()
      sender = io.popen("sleep 0.02; kill -INT " .. pid)
      for _ = 1, 1e8 do stream:run(gpu.batch, type, 1) end
      print "not interrupted"
    end)
    stream:free()
    print(gpu.zeros(1)[1])
  ]=]
  for _ = 1, 8 do
    local result = support.script(script)
    lu.assertEquals(result.out, "0.0\n", result.err)
  end
end

function T.test_include_and_define_reach_every_compile()
  local folder = support.folder()
  support.write_file(folder .. "/in c/value.h", "#define FROM_HEADER 100")
  lu.assertEquals(
    output({ "-I", "in c", "-DFROM_FLAG=20", "-D", "BARE", "-e", PRINT_VALUE }, { folder = folder }),
    "121\n"
  )
end

function T.test_devices_and_info()
  contains(output { "--devices" }, "cpu:0")
  lu.assertStrMatches(output { "--info", "cpu" }, "type +cpu\n.*warp_size +32\n.*")
  contains(output { "--info" }, "max_compute_units")
  lu.assertEquals(output { "--device=cpu", "-e", "print(gpu.device().type)" }, "cpu\n")
  lu.assertEquals(
    output { "--check", "-e", "print(gpu.device('cuda:3').type, #gpu.devices 'gpu')" },
    "cpu\t1\n"
  )
end

function T.test_neither_cuda_library_is_loaded_until_needed()
  local maps = output(
    { "-e", "io.write(io.open('/proc/self/maps'):read 'a')" },
    { env = { GPULUA_DEVICE = false } }
  )
  contains(maps, "libc")
  lu.assertNil(maps:find "libcuda" or maps:find "libnvrtc")
end

function T.test_the_hint_for_double_brackets()
  local result =
    support.script "k = gpu.kernel [[\n__global__ void f(int *bins, int *data) {\n bins[data[0]]++; }]]"
  contains(result.err, "line 3", "[=[")
  lu.assertNotStrContains(support.script("x = [[a[1] ]] +").err, "hint")
end

function T.test_printf_appears_however_the_script_ends()
  for _, ending in ipairs {
    "",
    "os.exit(0)",
    "error 'late'",
    "gpu.batch(function() say() os.exit() end)",
  } do
    local result = support.script([=[
      say = gpu.kernel [[__global__ void say() { printf("hello\n"); }]] { 1, 1 }
      say()
    ]=] .. ending)
    lu.assertEquals(result.out, ("hello\n"):rep(ending:find "batch" and 2 or 1))
  end
end

local FAULTY = [=[
  local mod = gpu.compile [[
    __global__ void earlier() {}
    __global__ void innocent() {}
    __global__ void wild(int *p) { p[1LL << 36] = 1; }]]
  local kept, stream = gpu.zeros(1, "int"), gpu.stream()
  mod.earlier { 1, 1 } ()
  gpu.sync()
  mod.innocent { 1, 1 } ()
]=]

function T.test_a_late_fault_fails_the_command()
  for _, ending in ipairs { "", "os.exit(0)", "os.exit(true, true)" } do
    local result = support.script(FAULTY .. "mod.wild { 1, 1 } (kept)\n" .. ending)
    lu.assertEquals(result.code, 1)
    contains(result.err, "'wild'")
  end
end

function T.test_a_gpu_fault_lists_the_recent_launches_and_is_raised_again()
  support.need_gpu()
  local result = support.script(FAULTY .. [[
    mod.wild { 1, 1 } (kept)
    local _, first = pcall(gpu.sync)
    local _, second = pcall(gpu.zeros, 1)
    print(first:match ": .*" == second:match ": .*", first)
    kept, stream, mod = nil
    collectgarbage()
  ]], { flags = { "-W", "--no-isolate" } })
  lu.assertEquals({ result.err, result.code }, { "", 0 })
  contains(
    result.out,
    "true\tscript.lua:",
    "CUDA_ERROR_ILLEGAL_ADDRESS",
    "'innocent', 'wild'",
    "--check"
  )
  lu.assertNotStrContains(result.out, "earlier")
end

-- The worker is a child process, and with nothing to compile it is the only one.
function T.test_isolation_is_chosen_by_flag_then_variable_then_mode()
  local probe = [[gpu.zeros(1):table() local pid = io.open("/proc/self/stat"):read "n"
    print("workers", io.popen("cat /proc/[0-9]*/stat 2>/dev/null | grep -v '(sh)' | grep -c ') . " .. pid .. " '"):read "n")]]
  local function is_isolated(variable, ...)
    local words = { ... }
    table.move({ "-e", probe }, 1, 2, #words + 1, words)
    return output(words, { env = { GPULUA_ISOLATE = variable } }):match "workers\t(%d+)" ~= "0"
  end
  lu.assertFalse(is_isolated(false))
  lu.assertTrue(is_isolated(false, "-i"))
  lu.assertFalse(is_isolated("0", "-i"))
  lu.assertTrue(is_isolated "1")
  lu.assertFalse(is_isolated("1", "--isolate", "--no-isolate"))
  lu.assertTrue(is_isolated("0", "--isolate"))
  contains(support.gpulua({ "-v" }, { env = { GPULUA_ISOLATE = "yes" } }).err, "must be 0 or 1")
end

function T.test_the_module_loads_into_plain_lua()
  support.need_program "lua5.4"
  lu.skipIf(
    support.shell("ldd " .. support.quote(support.command)).out:find "libasan",
    "needs a build without ASan"
  )
  local script = support.write_file(
    support.folder() .. "/plain.lua",
    [=[
    local older = setmetatable({}, { __gc = function() print(pcall(package.loaded.gpulua.zeros, 1)) end })
    local gpu = require "gpulua"
    local a = gpu.zeros(2)
    gpu.kernel [[__global__ void f(float *a) { a[threadIdx.x] = 3; }]] { 1, 2 } (a)
    print(a, _G.gpu)
    _G.older = older
  ]=]
  )
  local result = support.shell(
    ("LUA_CPATH=%s lua5.4 %s"):format(
      support.quote(support.build .. "/?.so"),
      support.quote(script)
    )
  )
  lu.assertEquals({ result.err, result.code }, { "", 0 })
  contains(result.out, "float32[2] {3, 3}\tnil\n", "false\t", "already closed")
end

return T
