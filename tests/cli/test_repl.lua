-- The REPL with piped input: Lua, help and the commands.

local support = require "support"
local lu, contains = support.luaunit, support.assert_contains

local T = {}

-- Gives the output without the banner and the prompts, and the messages.
local function repl(input, options)
  options = options or {}
  options.input = input
  local result = support.gpulua({ "-e", "_PROMPT, _PROMPT2 = '', ''", "-i" }, options)
  lu.assertEquals(result.code, 0, result.err)
  return result.out:match "^gpulua [^\n]*\n(.-)\n*$", result.err
end

local function assert_prints(input, expected, options)
  lu.assertEquals({ repl(input, options) }, { expected, "" })
end

function T.test_expressions_statements_and_continuation()
  assert_prints("1 + 1\nx = {\n40 }\nx[1] +\n2\n'a', nil\n\nprint 'b'\r\n#x", "2\n42\na\tnil\nb\n1")
  assert_prints("line = io.read()\nnot Lua\nline\n:quit\nprint 'after'", "not Lua")
  lu.assertEquals(support.gpulua({ "-i" }, { input = "os.exit(3)" }).code, 3)
end

-- The expected texts are those of `lua5.4 -i`.
function T.test_conventions_of_the_standard_interpreter()
  assert_prints("=1 + 1\n= 'a',\n2\n=\nx = {\n1 }\n=#x", "2\na\t2\n1")
  assert_prints("tostring(1);\ntostring(2) -- why;", "2")
  assert_prints(
    "function print(...) io.write('<', select('#', ...), type(...), '>') end\n{}, nil\nx = 1",
    "<2table>"
  )
  contains(select(2, repl "print = error\n'mine'"), "error calling 'print' (mine)")
  local counter =
    "setmetatable({}, { __tostring = function() n = (n or 0) + 1 return n .. ':' end })"
  assert_prints("_PROMPT, _PROMPT2 = " .. counter .. ", 7\nx = {\n}", "1:72:")
end

function T.test_a_prompt_that_raises_can_be_replaced()
  local out, err =
    repl "_PROMPT = setmetatable({}, { __tostring = function() error('no', 0) end })\n_PROMPT = ''\n1"
  lu.assertEquals({ out, err }, { "> 1", "error in _PROMPT (no)\n" })
end

function T.test_utf16_is_named()
  local text = "\255\254" .. ("x = 1"):gsub(".", "%0\0")
  contains(select(2, repl(text)), "UTF-16")
  local path = support.write_file(support.folder() .. "/wide.lua", text)
  contains(select(2, repl(":load " .. path)), "UTF-16")
end

function T.test_locals_last_and_stay_local()
  assert_prints(
    [[
local n, m <const> = 1, 5
local function bump() n = n + m end
bump()
n, _G.n
local n = n + 100 -- another variable
bump()
n
do local hidden = 1 end
hidden
local print = nil
print]],
    "6\tnil\n106\nnil\nnil"
  )
end

function T.test_tables_print_briefly()
  assert_prints(
    "t = { 1, 'a\\n', k = { [true] = {} } } t.me = t\nt",
    '{ 1, "a\\n", k = { [true] = {} }, me = <cycle> }'
  )
  assert_prints("{ gpu.range(2) }", "{ float32[2] {0, 1} }")
  assert_prints("{ gpu.null }", "{ gpu.null }")
  local out = repl [[
list, map, deep = {}, {}, {}
for i = 1, 1e5 do list[i], map["k" .. i], deep = { i }, ("x"):rep(100), { deep, deep } end
list, map, deep, gpu.zeros(1e6)]]
  contains(out, "... 99980 more", "many more", "{...}")
  lu.assertTrue(#out < 10000)
end

function T.test_errors_are_brief()
  local out, err =
    repl "error 'mine'\nx = = 1\nerror { code = 1 }\nfunction f()\n error 'deep'\nend\nf()\n'on'\nif x then"
  lu.assertEquals(out, "on")
  lu.assertEquals(
    err,
    [[
stdin:1: mine
stdin:1: unexpected symbol near '='
{ code = 1 }
stdin:2: deep
  at stdin:2 in 'f'
stdin:1: 'end' expected near <eof>
]]
  )
end

function T.test_a_launch_in_cudas_syntax_gets_a_hint()
  contains(select(2, repl "k<<<1, 32>>>(a, b);"), "k { 1, 32 } (a, b)")
end

function T.test_the_repl_survives_lost_globals_and_hostile_values()
  local out, err = repl [[
bad = setmetatable({}, { __tostring = function() error "no text" end })
bad
error(bad)
function f() return 1 + f() end
f()
for name in pairs(_G) do _ENV[name] = name:find "PROMPT" and "" or nil end
{ 1 + 1 }]]
  lu.assertEquals(out, "{ 2 }")
  contains(err, "no text", "cannot be printed", "stack overflow")
end

function T.test_coroutines_are_as_in_lua()
  assert_prints(
    [[
co = coroutine.wrap(function(a) error(coroutine.yield(a + 1), 0) end)
co(1)
pcall(co, "x")
coroutine.resume(coroutine.create(function(...) return ... end), 1, nil)]],
    "2\nfalse\tx\ntrue\t1\tnil"
  )
end

function T.test_binary_junk_and_very_long_input()
  local out, err = repl(
    "\0\1\2\n\27Lua\nx = '\255\n" .. "t = {\n" .. ("{ a = '}' }, -- end\n"):rep(60000) .. "}\n#t"
  )
  lu.assertEquals(out, "60000")
  lu.assertEquals(err, ("the input is binary data, not text, and was ignored\n"):rep(3))
  assert_prints("s = [==[\n" .. ("a line ]] of text\n"):rep(60000) .. "]==]\n#s", "1080000")
end

function T.test_help()
  contains(repl "help()", ":edit NAME", "gpu.zeros")
  contains(repl "help(gpu.zeros)", "gpu.zeros(shape, dtype, options)", "memory?")
  contains(repl "a = gpu.zeros(1)\nhelp(a.slice)\nhelp(a)", "Array:slice(first, last)", ":reshape")
  contains(
    repl ":help gpu.grid\nhelp 'sync'\nhelp 'nonsense'",
    "gpu.grid(extent",
    "gpu.sync()",
    "no help on 'nonsense'"
  )
  contains(
    repl "__global__ void k(int n, float *x) {}\nhelp(k)",
    "k { grid, block } (n, x)",
    "registers"
  )
end

function T.test_every_binding_is_described()
  local out = repl [[
function check(name, value) print("<" .. name .. ">") help(value) end
for name, value in pairs(gpu) do if type(value) == "function" then check(name, value) end end
for name, value in pairs(gpu.dim3) do check(name, value) end
for _, class in pairs(debug.getregistry()) do
  for name, member in pairs(type(class) == "table" and rawget(class, "members") or {}) do
    if type(member) == "function" then
      check(name, member)
    else
      check("." .. name, class.__name:match "%.(%w+)":gsub("^.", string.upper))
    end
  end
end]]
  local missing, count = {}, 0
  for name, text in (out .. "\n<"):gsub("\n<", "\n\0<"):gmatch "<([%w_.]+)>\n(%Z*)" do
    local is_property = name:sub(1, 1) == "."
    count = count + 1
    if
      not text:find(
        is_property and "\n  " .. name:sub(2) .. "%??:" or "^[%w_.]+[.:]" .. name .. "%("
      )
    then
      missing[#missing + 1] = name .. " -> " .. text:match "[^\n]*"
    end
  end
  lu.assertTrue(count > 80)
  lu.assertEquals(missing, {})
end

function T.test_time_and_mistaken_commands()
  local out, err = repl ":time 6 * 7\n:nonsense\n:load\n:load missing.lua\n:edit nothing"
  lu.assertStrMatches(out, "42\ntime: [%d.]+ m?s")
  contains(
    err,
    "no command ':nonsense'",
    "usage: :load FILE",
    "missing.lua",
    "nothing called 'nothing'"
  )
end

function T.test_load()
  local folder = support.folder()
  support.write_file(folder .. "/a b/value.h", "#define VALUE 3")
  support.write_file(
    folder .. "/a b/k.cu",
    '#include "value.h"\r\n__global__ void k(int *a) { *a = VALUE; }\r\n'
  )
  support.write_file(folder .. "/a b/bad.cu", "__global__ void k(int *a) {}\n\nint x = oops;")
  support.write_file(folder .. "/s.lua", "#!gpulua\nlocal a = gpu.zeros(1, 'int')")
  local out, err =
    repl(":load a b/k.cu\n:load 'a b/bad.cu'\n:load s.lua\nk { 1, 1 } (a)\na", { folder = folder })
  contains(out, "{3}")
  contains(err, "a b/bad.cu(3): error")
end

function T.test_text_with_a_bom_or_crlf()
  for _, ending in ipairs { "\r\n", "\r" } do
    local source = "\u{FEFF}// one\n#define N \\\n 3\n__global__ void k(int *a) { *a = N; }\n"
    source = source:gsub("\n", ending)
    local folder, use = support.folder(), "a = gpu.zeros(1, 'int') k { 1, 1 } (a) print(a)"
    support.write_file(folder .. "/K.CU", source)
    for _, input in ipairs { source, ":load K.CU\n" } do
      assert_prints(input .. use, "kernel k(int *a)\nint32[1] {3}", { folder = folder })
    end
  end
end

function T.test_edit()
  local folder = support.folder()
  local editor = support.write_file(
    folder .. "/editor",
    [[sed -i 's/oops/2/; s/= 1;/= oops;/; s/old/new/' "$1"]]
  )
  local options = { folder = folder, env = { VISUAL = false, EDITOR = "sh " .. editor } }
  local out, err = repl(
    [[
__global__ void k(int *a) { *a = 1; }
a = gpu.zeros(1, "int")
:edit k
k { 1, 1 } (a) print(a)
:edit k
k { 1, 1 } (a) print(a)
local function f() return "old" end
:edit f
f()
:edit k; touch made]],
    options
  )
  lu.assertStrMatches(out, ".*{1}.*{2}\nnew")
  contains(err, "oops", "nothing called")
  lu.assertNil(io.open(folder .. "/made"))
  options.env.VISUAL = "false"
  contains(select(2, repl("x = 1\n:edit x", options)), "the editor (false) failed")
end

function T.test_save_gives_a_script_that_does_the_same()
  local folder = support.folder()
  local out = repl([==[
local k = "hidden"
#define N 1 // ]] ]=]
__global__ void k(int *a, const int *i) { a[i[0]] += N; }
local a = gpu.zeros(1, "int")
k { 1, 1 } (a, { 0 })
error "left out"
__global__ void k() { wrong; }
#define N 10
(k { 1, 1 }) (a, { 0 })
a -- shown
help(gpu.zeros)
return 5;
]==] .. ("local many = 1\n"):rep(300) .. "a[1] + many\n:save it.lua", { folder = folder })
  contains(out, "int32[1] {11}\n", "5\n12\n")
  lu.assertEquals(
    support.gpulua({ "it.lua" }, { folder = folder }),
    { out = "int32[1] {11}\n5\n12\n", err = "", code = 0 }
  )
  contains(select(2, repl(":save it.lua/x\n:save .", { folder = folder })), "it.lua/x")
  contains(support.read_file(folder .. "/it.lua"), "#define N 10")
end

return T
