-- Gathers lines into entries: a command, a chunk of Lua, or some whole CUDA declarations.

local cuda = require "repl.cuda"
local history = require "repl.history"
local language = require "repl.language"
local locals = require "repl.locals"
local lua_nesting = require "repl.lua_nesting"
local native = require "repl.native"
local split = require "repl.cuda_split"
local style = require "repl.style"

local reader = {}

---@class gpulua.repl.Entry
---@field kind "command"|"lua"|"cuda"|"problem"|"cancelled"|"end"
---@field text string # For a problem, the message.
---@field units? gpulua.repl.Unit[]

---Up to this size Lua is parsed after every line, so that a mistake ends the entry at once.
local MAX_EAGER_SIZE = 4096
local NOT_TEXT = "the input is binary data, not text, and was ignored"

local is_editing = false
---The rest of an entry that came back from the history, last line first.
---@type string[]
local recalled = {}

function reader.open()
  if not (native.terminal(io.stdin) and native.terminal(io.stdout)) then
    return
  end
  local problem
  is_editing, problem = native.start_editing()
  if is_editing then
    history.open()
  else
    style.warn("there is no line editing: " .. problem)
  end
end

---@return boolean
function reader.has_input()
  return #recalled > 0 or native.has_input()
end

---@param text string
local function complete(text)
  return require("repl.complete").line(text)
end

---@param is_first boolean
---@return string?
local function read_line(is_first)
  if #recalled == 0 then
    local prompt = rawget(_G, is_first and "_PROMPT" or "_PROMPT2")
    prompt = type(prompt) == "string" and prompt or is_first and "> " or ">> "
    local text = native.read_line(prompt, complete)
    for line in (text and text:reverse() .. "\n" or ""):gmatch "\r?(.-)\n" do
      recalled[#recalled + 1] = line:reverse()
    end
  end
  return table.remove(recalled)
end

---@param text string
---@return string? chunk # The text as a chunk, which for an expression gives its values.
---@return string? problem
---@return boolean? is_unfinished
function reader.parse_lua(text)
  local expression, expression_problem = native.load_lua("return " .. text, "=stdin")
  if expression then
    return "return " .. text
  end
  local statement, problem = native.load_lua(text, "=stdin")
  if statement then
    return text
  end
  local function is_at_end(message)
    return message:find "^[^\n]* near <eof>" ~= nil
  end
  local is_unfinished = is_at_end(problem) or is_at_end(expression_problem)
  return nil, text:find "^%s*[%a_]" and problem or expression_problem, is_unfinished
end

---Takes the lines so far, and gives the entry once they make one. At the end, it must.
---@alias gpulua.repl.Gatherer fun(lines: string[], is_at_end: boolean): gpulua.repl.Entry?

---@return gpulua.repl.Gatherer
local function gather_lua()
  local must_go_on, size = lua_nesting.start(), 0
  return function(lines, is_at_end)
    size = size + #lines[#lines] + 1
    if
      not is_at_end
      and must_go_on(lines[#lines])
      and size > MAX_EAGER_SIZE
      and reader.has_input()
    then
      return nil
    end
    local text = table.concat(lines, "\n")
    local chunk, problem, is_unfinished = reader.parse_lua(text)
    if chunk then
      return { kind = "lua", text = text }
    elseif not utf8.len(text) then
      return { kind = "problem", text = NOT_TEXT }
    end
    return (is_at_end or not is_unfinished) and { kind = "problem", text = problem } or nil
  end
end

---Two empty lines give up on a brace that is never closed, unless they are part of a paste.
---@return gpulua.repl.Gatherer
local function gather_cuda()
  local splitter = split.start()
  return function(lines, is_at_end)
    if not is_at_end then
      splitter:feed(lines[#lines])
    end
    local awaited = splitter:awaited()
    if not awaited then
      return { kind = "cuda", text = table.concat(lines, "\n"), units = splitter.units }
    end
    local is_given_up = is_editing and lines[#lines] == "" and lines[#lines - 1] == ""
    if is_at_end or is_given_up and not reader.has_input() then
      return {
        kind = "problem",
        text = ("the CUDA ends where %s was expected, and was dropped"):format(awaited),
      }
    end
  end
end

---@type gpulua.repl.Gatherer
local function gather_command(lines)
  return { kind = "command", text = lines[1] }
end

---@param name string
local function is_lua_name(name)
  return locals.lookup(name) ~= nil
end

---@param line string
---@param pending_names gpulua.repl.Set
---@return gpulua.repl.Gatherer
local function choose_gatherer(line, pending_names)
  local function is_cuda_name(name)
    return pending_names[name] or cuda.find(name) ~= nil
  end
  if line:find "^%s*:[^:]" or line:find "^%s*:$" then
    return gather_command
  end
  return language.is_cuda(line, is_lua_name, is_cuda_name) and gather_cuda() or gather_lua()
end

---@param lines string[]
---@param gather gpulua.repl.Gatherer?
---@return gpulua.repl.Entry
local function stop_reading(lines, gather)
  if native.take_interrupt() then
    style.say(is_editing and "^C" or "")
    return { kind = "cancelled", text = "" }
  end
  style.say ""
  return gather and gather(lines, true) or { kind = "end", text = "" }
end

---@param pending_names gpulua.repl.Set # What CUDA that has been read but not compiled declares.
---@return gpulua.repl.Entry
function reader.read(pending_names)
  local lines = {}
  local gather, entry
  repeat
    local line = read_line(#lines == 0)
    if not line then
      entry = stop_reading(lines, gather)
    elseif line:find "[\0-\8\14-\31]" then
      return { kind = "problem", text = NOT_TEXT }
    else
      lines[#lines + 1] = line
      gather = gather or choose_gatherer(line, pending_names)
      entry = gather(lines, false)
    end
  until entry
  if is_editing then
    history.add(table.concat(lines, "\n"))
  end
  return entry
end

return reader
