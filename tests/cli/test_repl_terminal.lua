-- The REPL on a terminal: editing, pasting and Ctrl-C.

local support = require "support"
local terminal = require "terminal"
local lu, contains = support.luaunit, support.assert_contains

local T = {}

local CTRL_C, CTRL_D, CTRL_U, UP, LEFT = "\3", "\4", "\21", "\27[A", "\27[D"

local function repl(use, options)
  terminal.with({}, options or {}, function(t)
    t:prompt()
    use(t)
    t:send(CTRL_D)
    lu.assertEquals(t:finish(), 0)
  end)
end

local function assert_alive(t)
  t:send "'ali' .. 've'\r"
  t:expect "alive"
  t:prompt()
end

function T.test_editing_and_utf8()
  repl(function(t)
    t:send '#"éü"'
    t:expect '"éü"'
    contains(t:enter(LEFT .. "\127"), "m2\27[0m")
  end, { env = { LC_ALL = "C" } })
end

function T.test_no_color_is_respected()
  repl(function(t)
    contains(t:enter "{ 1, 'a' }", '{ 1, "a" }')
  end, { env = { NO_COLOR = "1" } })
end

function T.test_history_lasts_across_runs_with_whole_entries()
  local options = { folder = support.folder() }
  repl(function(t)
    t:enter "('a\\n' .."
    t:enter "'b'):upper()"
  end, options)
  repl(function(t)
    contains(t:enter(UP), "A\r\nB")
  end, options)
end

function T.test_an_unwritable_history_is_reported_once()
  local blocker = support.write_file(support.folder() .. "/file", "")
  repl(function(t)
    contains(t:enter "x = 1", "the history will not be saved", blocker)
    lu.assertNotStrContains(t:enter "x = 2", "history")
    assert_alive(t)
  end, { env = { GPULUA_HISTORY = blocker .. "/history" } })
end

function T.test_completion()
  local folder = support.folder()
  support.write_file(folder .. "/kernels.cu", "")
  repl(function(t)
    t:enter "local lasting, a, dev = { inner = { field = 1 } }, gpu.zeros(1), gpu.device()"
    t:enter "mod = gpu.compile '__global__ void sharpen() {}'"
    t:enter "__device__ int helper() { return 1; }"
    for start, rest in pairs {
      ["collectg"] = "arbage",
      ["print(gpu.zer"] = "os",
      ["lasti"] = "ng",
      ["lasting.inner.f"] = "ield",
      ["a:resh"] = "ape",
      ["a.sha"] = "pe",
      ["dev.info.max_compute"] = "_units",
      ["gpu.device().info.warp"] = "_size",
      ["mod.sha"] = "rpen",
      [":sa"] = "ve",
      [":load ker"] = "nels.cu",
      [":edit hel"] = "per",
    } do
      t:send(start .. "\t")
      t:expect(start, rest)
      t:send(CTRL_C)
      t:prompt()
    end
    t:send "gpu.device\t"
    t:expect("device ", "devices")
    t:enter(CTRL_U)
  end, { folder = folder })
end

function T.test_completion_runs_none_of_the_users_code()
  repl(function(t)
    t:enter "ran = 0 function trip() ran = ran + 1 return {} end"
    t:enter "wired = setmetatable({ aaa = 1 }, { __index = trip, __pairs = trip })"
    for _, start in ipairs { "wired.", "wired.x.", "trip().", "wired:x()." } do
      t:send(start .. "\t")
      t:expect(start)
      t:enter(CTRL_U)
    end
    contains(t:enter "'ran ' .. ran", "ran 0")
  end)
end

local TABBED = "__global__ void\tfill(int *out)\n{\n\t// é\n\n\n\tint\tgp\t= 7;\n\t*out = gp;\n}"

function T.test_a_paste_with_tabs_works_with_and_without_bracketed_paste()
  for _, way in ipairs { "paste", "send" } do
    repl(function(t)
      t[way](t, TABBED)
      t:expect("*out = gp;", "}")
      contains(t:enter "", "kernel fill(int *out)")
      contains(t:enter "a = gpu.zeros(1, 'int') fill { 1, 1 } (a) print(a)", "{7}")
    end)
  end
end

function T.test_a_bracketed_paste_survives_a_signal()
  repl(function(t)
    t:send "\27[200~print('a"
    support.shell(("for i in $(seq 20); do kill -WINCH %d; sleep 0.01; done"):format(t.process))
    t:send "\1b' .. #'\t')\27[201~"
    t:expect "')"
    t:send "\r"
    t:expect "a\u{FFFD}b1"
    t:prompt()
  end)
end

function T.test_a_paste_goes_in_at_the_cursor()
  repl(function(t)
    t:send("('a' .. 'd'):upper()" .. LEFT:rep(12))
    t:paste "'b' ..\n'c' .. "
    t:expect "'c'"
    contains(t:enter "", "ABCD")
  end)
end

-- Until the prompt, the terminal is not raw, and keeps only 4095 bytes of a line.
function T.test_pasted_megabytes_and_junk()
  repl(function(t)
    t:paste("t = {\n" .. ("  1234567890, 1234567890,\n"):rep(40000) .. "}\nprint('rows', #t)\n")
    t:expect "rows\t80000"
    t:prompt()
    t:paste("s = '" .. ("x\t"):rep(500000) .. "' print('bytes', #s)")
    t:send "\r"
    t:expect "bytes\t1000000"
    t:prompt()
    t:paste "\1\2\255\254\n"
    t:expect "binary data"
    t:prompt()
    assert_alive(t)
  end)
end

function T.test_two_empty_lines_give_up_on_an_open_brace()
  repl(function(t)
    t:enter "__global__ void f() { {"
    t:enter "}"
    t:enter ""
    contains(t:enter "", "'}' was expected")
    assert_alive(t)
  end)
end

function T.test_ctrl_c_cancels_the_entry_every_time()
  repl(function(t)
    t:enter "function unfinished()"
    t:send "error 'never'"
    t:expect "never"
    for _ = 1, 5 do
      t:send(CTRL_C)
      t:expect "^C"
    end
    t:prompt()
    assert_alive(t)
  end)
end

local function interrupt(t, line)
  t:send("print('start' .. 'ed') " .. line .. "\r")
  t:expect "started\r\n"
  t:send(CTRL_C)
  return t:prompt()
end

function T.test_ctrl_c_stops_any_lua()
  repl(function(t)
    t:enter "function spin() while true do end end"
    for _, line in ipairs {
      "spin()",
      "while true do pcall(spin) end",
      "coroutine.wrap(spin)()",
      "while true do coroutine.resume(coroutine.create(function() coroutine.wrap(spin)() end)) end",
      "gpu.batch(spin)",
    } do
      contains(interrupt(t, line), "interrupted!")
      assert_alive(t)
    end
  end)
end

function T.test_ctrl_c_stops_a_kernel_and_keeps_the_arrays()
  repl(function(t)
    t:enter(terminal.spin_kernel())
    t:enter "a = gpu.array({ 1, 2 }, 'int')"
    contains(interrupt(t, "while true do spin { 1, 1 } (a) gpu.sync() end"), "nterrupted")
    contains(t:enter "a[1] = 0 spin { 1, 1 } (a) print(a)", "{0, 2}")
  end)
end

function T.test_ctrl_c_stops_a_compile()
  repl(function(t)
    t:enter "__global__ void f(int *p) { *p = 1; }"
    -- The first error shows that the whole paste has been read.
    t:paste [[
#define A(x) x x x x x x x x x x
__global__ void f(int *p) { oops; }
__global__ void f(volatile int *p) { A(A(A(A(A(A(*p += *p * 3;)))))) }
]]
    t:expect "is undefined"
    t:send(CTRL_C)
    t:prompt()
    contains(t:enter "a = gpu.zeros(1, 'int') f { 1, 1 } (a) print(a)", "{1}")
  end)
end

return T
