-- Helpers that the tests share: files, running the command, assertions, and reasons to skip.

local support = { is_luajit = package.loaded.jit ~= nil }

support.environment = support.is_luajit and require "lua54_library" or _G

function support.quote(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

function support.read_file(path)
  local file = assert(io.open(path, "rb"))
  local contents = file:read "a"
  file:close()
  return contents
end

local function write(path, contents)
  local file = assert(io.open(path, "wb"))
  assert(file:write(contents))
  assert(file:close())
  return path
end

-- Runs a command line. Gives { out, err, code }, where a signal counts as 128 plus its number.
function support.shell(command, input)
  local base = os.tmpname()
  write(base, input or "")
  os.execute(
    ("(%s) <%s >%s.out 2>%s.err; echo $? >%s.code"):format(command, base, base, base, base)
  )
  local result = {}
  for _, part in ipairs { "out", "err", "code" } do
    result[part] = support.read_file(base .. "." .. part)
    os.remove(base .. "." .. part)
  end
  os.remove(base)
  result.code = tonumber(result.code)
  return result
end

local function absolute(path)
  return (support.shell("realpath " .. support.quote(path)).out:gsub("\n$", ""))
end

local first = 0
while arg[first - 1] do
  first = first - 1
end

support.root = absolute(arg[0]):match "(.*)/tests/"
if support.is_luajit then
  support.build = absolute(os.getenv "GPULUA_BUILD_DIR" or support.root .. "/build")
else
  support.build = absolute(arg[first]):match "(.*)/"
end
support.command = support.build .. "/gpulua"
support.luajit_cpath = support.build .. "/luajit/?.so"
if support.is_luajit then
  package.cpath = support.luajit_cpath .. ";" .. package.cpath
end

package.path = support.build .. "/?.lua;" .. package.path
local gpu = require "gpulua"
local lu = require "luaunit"
support.luaunit = lu

-- The path of each subject's file, by the subject's name.
support.subjects = {}
for path in
  support.shell("ls " .. support.quote(support.root) .. "/tests/*/test_*.lua").out:gmatch "[^\n]+"
do
  support.subjects[path:match "test_([%w_]+)%.lua$"] = path
end

function support.load_tests(subject)
  local path = assert(support.subjects[subject], "there is no subject " .. subject)
  return assert(loadfile(path, "t", support.environment))()
end

function support.list_of(size, value_at)
  local values = {}
  for i = 1, size do
    values[i] = value_at(i)
  end
  return values
end

-- The number of elements along the axes in that range; by default, along all of them.
function support.count_of(shape, first_axis, last_axis)
  local count = 1
  for axis = first_axis or 1, last_axis or #shape do
    count = count * shape[axis]
  end
  return count
end

-- Replacements for <<, // and ~, which LuaJIT cannot parse. Under Lua 5.4 they return integers.

function support.pow2(exponent)
  return math.floor(2 ^ exponent)
end

function support.div(a, b)
  return math.floor((a - a % b) / b)
end

-- The exclusive or of two 32-bit unsigned numbers.
support.xor =
  load(support.is_luajit and "return bit.bxor(...) % 2 ^ 32" or "local a, b = ... return a ~ b")

-- Calls fn(resource) and then releases the resource, with <close> where Lua has it.
support.closing = load(
  support.is_luajit and "local resource, fn = ... fn(resource) resource:free()"
    or "local resource <close>, fn = ... fn(resource)"
)

local folders = {}

-- A new empty folder, which is removed when the suite ends.
function support.folder()
  local path = support.shell("mktemp -d").out:gsub("\n$", "")
  folders[#folders + 1] = path
  return path
end

function support.clean_up()
  for _, path in ipairs(folders) do
    support.shell(("chmod -R u+w %s; rm -rf %s"):format(support.quote(path), support.quote(path)))
  end
end

-- Writes the file, making its folders if necessary, and returns the path.
function support.write_file(path, contents)
  support.shell("mkdir -p " .. support.quote(path:match "(.*)/"))
  return write(path, contents)
end

function support.need_command()
  lu.skipIf(support.is_luajit, "tests the command")
end

function support.need_program(name)
  lu.skipIf(support.shell("command -v " .. name).code ~= 0, "needs " .. name)
end

-- Compiles C source into a shared library at `path`, which it returns. Skips the test if there is
-- no C compiler.
function support.build_library(path, source)
  support.need_program "cc"
  support.shell("mkdir -p " .. support.quote(path:match "(.*)/"))
  local built = support.shell("cc -shared -fPIC -x c - -o " .. support.quote(path), source)
  lu.assertEquals(built, { out = "", err = "", code = 0 })
  return path
end

function support.need_integers()
  lu.skipIf(support.is_luajit, "needs 64-bit integers")
end

function support.need_luajit()
  lu.skipIf(not support.is_luajit, "needs LuaJIT")
end

-- Returns the start of a command line that runs Lua. Under LuaJIT that is luajit with the module
-- loaded, and the test is skipped if `words` has an option that only the gpulua command takes.
local function interpreter_for(words)
  if not support.is_luajit then
    return support.quote(support.command)
  end
  for _, word in ipairs(words) do
    if word:find "^%-[-ID]" then
      support.need_command()
    end
  end
  local luajit = support.shell("command -v " .. support.quote(arg[first])).out:match "[^\n]*"
  local line = [[LUA_CPATH=%s %s -e 'gpu = require "gpulua"']]
  return line:format(support.quote(support.luajit_cpath), support.quote(absolute(luajit)))
end

-- Runs the command, on the suite's device unless the words or `env` choose another.
-- options: env = { NAME = value, or false to unset }, input = text, folder = path to run in
function support.gpulua(words, options)
  options = options or {}
  local device = gpu.device()
  local env = { GPULUA_DEVICE = device.platform .. ":" .. device.index }
  for name, value in pairs(options.env or {}) do
    env[name] = value
  end
  local line = { options.folder and "cd " .. support.quote(options.folder) .. " &&" or "" }
  for name, value in pairs(env) do
    line[#line + 1] = value and ("export %s=%s &&"):format(name, support.quote(value))
      or ("unset %s &&"):format(name)
  end
  line[#line + 1] = interpreter_for(words)
  for _, word in ipairs(words) do
    line[#line + 1] = support.quote(word)
  end
  return support.shell(table.concat(line, " "), options.input)
end

-- Runs the text as script.lua in a folder of its own. `options.flags` go before its name.
function support.script(text, options)
  options = options or {}
  options.folder = options.folder or support.folder()
  write(options.folder .. "/script.lua", text)
  local words = { support.environment.table.unpack(options.flags or {}) }
  words[#words + 1] = "script.lua"
  return support.gpulua(words, options)
end

-- Asserts that the text has each of the plain fragments.
function support.assert_contains(text, ...)
  for _, fragment in ipairs { ... } do
    if not text:find(fragment, 1, true) then
      lu.fail(("%q is missing from:\n%s"):format(fragment, text))
    end
  end
end

-- Asserts that fn raises a string that starts with a script's file and line and has each of the
-- plain fragments. Gives the message.
function support.assert_raises(fn, ...)
  local ok, message = pcall(fn)
  lu.assertFalse(ok, "no error was raised")
  lu.assertIsString(message)
  lu.assertStrMatches(message, "[^\n]-%.lua:%d+: .*")
  support.assert_contains(message, ...)
  return message
end

-- Asserts that a list of messages is empty, and otherwise shows them all.
function support.assert_none(failures)
  if #failures > 0 then
    lu.fail(("%d cases failed:\n%s"):format(#failures, table.concat(failures, "\n")))
  end
end

-- Runs `kernel(int *out)` over `size` zeros, and returns them as a list.
function support.run_on_zeros(kernel, launch, size)
  local out = gpu.zeros(size, "int32")
  kernel(launch)(out)
  return out:table()
end

-- Runs `kernel(int *out, ...)` in one thread, and returns *out.
function support.result_of(kernel, ...)
  local out = gpu.zeros(1, "int32")
  kernel { 1, 1 }(out, ...)
  return out[1]
end

-- Returns a function that returns the compiled module. It compiles at the first call, so a compile
-- error fails a test rather than the loading of its file.
function support.lazy_module(source)
  local module
  return function()
    module = module or gpu.compile(source)
    return module
  end
end

-- Returns the number of the source's first line that is marked "// here".
function support.marked_line(source)
  local _, newlines = source:sub(1, (source:find "// here")):gsub("\n", "")
  return newlines + 1
end

-- Returns the results of fn(), during which the global `warn` is `replacement`.
function support.with_warn(replacement, fn)
  local real_warn = rawget(_G, "warn")
  local function restore(ok, ...)
    rawset(_G, "warn", real_warn)
    if not ok then
      error((...), 0)
    end
    return ...
  end
  rawset(_G, "warn", replacement)
  return restore(pcall(fn))
end

function support.on_gpu()
  return gpu.device().type == "gpu"
end

function support.need_gpu()
  lu.skipIf(not support.on_gpu(), "needs a GPU")
end

-- Whether the suite's GPU is one of those that tests/driver simulates.
function support.on_simulator()
  return gpu.device().name == "Simulated GPU"
end

function support.runs_cubins()
  return support.on_gpu() and not support.on_simulator()
end

function support.need_simulator()
  lu.skipIf(not support.on_simulator(), "needs the simulated driver")
end

-- For a test of something that the simulated driver lacks, such as "cubins" or "cuBLAS".
function support.skip_on_simulator(lacking)
  lu.skipIf(support.on_simulator(), "the simulated driver lacks " .. lacking)
end

function support.need_asynchronous_launches()
  lu.skipIf(
    os.getenv "NV_SANITIZER_INJECTION_PORT_BASE" ~= nil,
    "compute-sanitizer waits for launches"
  )
end

-- Makes the CPU device current while fn runs, for tests of what only it does.
function support.on_cpu(fn)
  local previous = gpu.device()
  gpu.use "cpu"
  local ok, problem = pcall(fn)
  gpu.use(previous)
  if not ok then
    error(problem, 0)
  end
end

return support
