-- Runs what the user has entered, reports how it went, and records what succeeded.

local cuda = require "cuda"
local frontend = require "frontend"
local locals = require "locals"
local native = require "native"
local pretty = require "pretty"
local reader = require "reader"
local style = require "style"
local transcript = require "transcript"

local evaluate = {}

local MAX_FRAMES, MAX_MESSAGE, MAX_ANNOUNCED = 8, 10000, 20

---Describes an error, and lists the user's functions that were running. The outermost frame is the
---entry itself, which is listed only if it called the failing function after its first line.
---@param problem any
---@return string
local function describe_error(problem)
  local is_printable, text = pcall(pretty.format, problem)
  local frames, lines = {}, {}
  for level = 2, 4 * MAX_FRAMES - 1 do
    local frame = debug.getinfo(level, "Slnf")
    if not frame or frame.func == evaluate.attempt then -- beyond it is the code of a host
      break
    end
    local is_users = frame.currentline > 0 and not frame.source:find "^=gpulua/"
    frames[#frames + 1] = is_users and frame or nil
  end
  for i, frame in ipairs(frames) do
    if i < #frames or i > 1 and frame.currentline > 1 then
      local name = i < #frames and frame.name and (" in '%s'"):format(frame.name) or ""
      lines[i] = ("\n  at %s:%d%s"):format(frame.short_src, frame.currentline, name)
    end
  end
  return (is_printable and text or "an error that cannot be printed")
    .. table.concat(lines, "", 1, math.min(#lines, MAX_FRAMES))
end

---Prints an error, without the folder that the compiler puts before a definition's <name>.
---@param message string
function evaluate.report(message)
  message = message:gsub(" at /[^\n<:]*(<[%w_]+>:)", " at %1")
  style.fail(#message > MAX_MESSAGE and message:sub(1, MAX_MESSAGE) .. "..." or message)
end

---Calls the action, waits for the devices, and prints any error. It waits even after an error, since
---earlier launches may still print or fault. After Ctrl-C the wait stops them, so that one press
---always brings the prompt back.
---@param action function
---@param ... any
---@return boolean was_interrupted
function evaluate.attempt(action, ...)
  local succeeded, problem = xpcall(action, describe_error, ...)
  local finished, fault = pcall(native.finish)
  local was_interrupted = frontend.take_interrupt()
  if not succeeded then
    evaluate.report(tostring(problem))
  end
  if not finished and fault ~= problem then
    evaluate.report(fault)
  end
  return was_interrupted
end

---If the user has replaced `print`, that function gets the values, as in lua5.4.
---@param ... any
local function print_results(...)
  local current = rawget(_G, "print")
  if current == print or current == nil then
    local texts = table.pack(...)
    for i = 1, texts.n do
      texts[i] = pretty.format(texts[i])
    end
    return style.say(table.concat(texts, "\t"))
  end
  local succeeded, problem = pcall(current, ...)
  if not succeeded then
    error(("error calling 'print' (%s)"):format(pretty.format(problem)), 0)
  end
end

---@param text string
---@param name? string # The chunk name, if the text comes from a file.
---@return number seconds # The time from the start until the devices had finished.
function evaluate.lua(text, name)
  local code, problem
  if name then
    code, problem = text, select(2, native.load_lua(text, name))
  else
    code, problem = reader.parse_lua(text)
  end
  if problem or not code then
    error(problem, 0)
  end
  local chunk = locals.load(code, name or "=stdin")
  local start = native.clock()
  local results = table.pack(chunk())
  native.finish()
  local seconds = native.clock() - start
  transcript.add_lua(text, code ~= text, results.n > 0)
  if results.n > 0 then
    print_results(table.unpack(results, 1, results.n))
  end
  return seconds
end

---Announces the globals that some CUDA has defined, and adds the CUDA to the transcript.
---@param text string
---@param origin gpulua.repl.Origin
---@param names string[] # The names of those globals.
function evaluate.record_cuda(text, origin, names)
  local hidden = {}
  for i, name in ipairs(names) do
    hidden[#hidden + 1] = locals.cells[name] and name
    locals.cells[name] = nil
    local value = rawget(_G, name)
    if i <= MAX_ANNOUNCED then
      local is_array = native.class_of(value) == "array"
      local summary = is_array
        and ("array %s: %s[%s]"):format(name, value.dtype, table.concat(value.shape, ", "))
      style.say(style.paint("faint", summary or tostring(value)))
    end
    if _ENV[name] then
      style.warn(("'%s' now hides the global that gpulua started with"):format(name))
    end
  end
  if #names > MAX_ANNOUNCED then
    style.say(style.paint("faint", ("... and %d more"):format(#names - MAX_ANNOUNCED)))
  end
  transcript.add_cuda(text, origin, hidden)
end

---@param text string
---@param origin gpulua.repl.Origin
function evaluate.cuda(text, origin)
  evaluate.record_cuda(text, origin, cuda.define_text(text, origin))
end

return evaluate
