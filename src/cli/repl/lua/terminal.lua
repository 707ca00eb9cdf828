-- The REPL's frontend in the command: standard input and output, which may be a terminal.

---@class gpulua.repl.Frontend
local frontend = require "frontend"
local history = require "history"
local native = require "terminal_native"
local style = require "style"

local terminal = { has_quit = false }

local MAX_LISTED = 200

local stdout, stderr = io.stdout, io.stderr
local allows_colour = (os.getenv "NO_COLOR" or "") == "" and os.getenv "TERM" ~= "dumb"
local errors_have_colour = allows_colour and native.terminal(stderr)

frontend.has_colour = allows_colour and native.terminal(stdout)
frontend.has_input, frontend.is_interrupted = native.has_input, native.is_interrupted
frontend.key_help = "Tab completes, Ctrl-C stops whatever is running, and Ctrl-D quits.\n"

function frontend.width()
  local _, columns = native.terminal(stdout)
  return columns > 0 and columns or nil
end

-- Only a problem's first line is coloured, because the others may quote code.
function frontend.write(text, role)
  native.leave_window()
  if not role then
    stdout:write(text, "\n")
    stdout:flush()
    return
  end
  local first, rest = text:match "^([^\n]*)(.*)"
  stdout:flush()
  stderr:write(errors_have_colour and style.with_colour(role, first) or first, rest, "\n")
end

function frontend.take_interrupt()
  local was_interrupted = native.take_interrupt()
  if was_interrupted and native.terminal(stdout) then
    style.say "" -- the terminal has echoed ^C
  end
  return was_interrupted
end

function frontend.quit()
  terminal.has_quit = true
end

---As in lua5.4, _PROMPT and _PROMPT2 go through tostring. If that fails, the usual prompt is used, so
---that the user can correct it.
---@param is_first boolean
---@return string
local function prompt(is_first)
  local name, usual = is_first and "_PROMPT" or "_PROMPT2", is_first and "> " or ">> "
  local is_readable, value = pcall(function()
    return _G[name]
  end)
  if not is_readable or value == nil then
    return usual
  end
  local is_converted, text = pcall(tostring, value)
  if not is_converted then
    style.fail(("error in %s (%s)"):format(name, type(text) == "string" and text or type(text)))
  end
  return is_converted and text or usual
end

---@param matches string[]
---@return string
local function columns(matches)
  local cells, width = {}, 0
  for i = 1, math.min(#matches, MAX_LISTED) do
    width = math.max(width, #matches[i])
  end
  for i = 1, math.min(#matches, MAX_LISTED) do
    cells[i] = matches[i] .. (" "):rep(width + 1 - #matches[i])
  end
  cells[#cells + 1] = #matches > MAX_LISTED and ("... %d more"):format(#matches - MAX_LISTED) or nil
  return style.fill(cells, "") .. "\n"
end

---@param before_cursor string
---@return string insertion
---@return string? listing # The candidates to show, if there are several and nothing to insert.
local function complete(before_cursor)
  local insertion, matches = require("complete").line(before_cursor)
  return insertion, insertion == "" and #matches > 1 and columns(matches) or nil
end

function frontend.read(is_first)
  native.leave_window()
  local text = native.read_line(prompt(is_first), complete)
  if text then
    return text
  end
  local was_interrupted = native.take_interrupt()
  style.say(was_interrupted and frontend.is_editing and "^C" or "")
  return nil, was_interrupted
end

-- $VISUAL and $EDITOR are shell commands by convention. The file's name needs no escaping, because
-- it comes from os.tmpname.
function frontend.edit(text, suffix)
  local editor = (os.getenv "VISUAL" or ""):match ".*%S"
    or (os.getenv "EDITOR" or ""):match ".*%S"
    or "vi"
  local private = os.tmpname()
  local path = private .. suffix
  local is_renamed, cause = os.rename(private, path)
  if not is_renamed then
    error(cause, 0)
  end
  local written, problem = native.write_file(path, text .. "\n")
  local has_run = written and os.execute(("%s '%s'"):format(editor, path))
  local edited = has_run and native.read_file(path)
  os.remove(path)
  problem = problem or ("the editor (%s) failed, and nothing was changed"):format(editor)
  return ((edited or error(problem, 0)):gsub("\n$", ""))
end

function terminal.start_editing()
  if not (native.terminal(io.stdin) and native.terminal(stdout)) then
    return
  end
  local problem
  frontend.is_editing, problem = native.start_editing()
  if frontend.is_editing then
    history.open()
    frontend.remember = history.add
  else
    style.warn("there is no line editing: " .. problem)
  end
end

return terminal
