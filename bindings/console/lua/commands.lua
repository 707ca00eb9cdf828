-- The REPL's commands, which start with a colon, such as :time and :load.

local cuda = require "cuda"
local evaluate = require "evaluate"
local frontend = require "frontend"
local native = require "native"
local pending = require "pending"
local program = require "cuda_program"
local sets = require "sets"
local style = require "style"
local transcript = require "transcript"

local commands = {}

local CUDA_SUFFIXES = sets.of "cu cuh h cpp hpp"

---@class gpulua.repl.Command
---@field name string
---@field argument? string # In brackets if it is optional.
---@field summary string
---@field run fun(argument: string)

---@generic T
---@param result T|false|nil
---@param problem string?
---@return T
local function check(result, problem)
  return result or error(problem, 0)
end

---@param argument string # It may be quoted, and may start with ~/.
---@return string
local function path_of(argument)
  local path = select(2, argument:match "^([\"'])(.*)%1$") or argument
  return path:find "^~/" and (os and os.getenv and os.getenv "HOME" or "~") .. path:sub(2) or path
end

---@param expression string
local function time(expression)
  local seconds = evaluate.lua(expression)
  local figure = seconds < 1 and ("%.3f ms"):format(seconds * 1e3) or ("%.3f s"):format(seconds)
  style.say(style.paint("faint", "time: " .. figure))
end

---@param argument string
local function load_file(argument)
  local path = path_of(argument)
  local text = check(native.read_file(path))
  if text:find "%z" then
    error(path .. " is binary data, not text; if it is UTF-16, save it as UTF-8", 0)
  elseif CUDA_SUFFIXES[path:lower():match "%.(%a+)$"] then
    evaluate.cuda(text, { file = path })
  else
    evaluate.lua(text:gsub("^\239\187\191", ""):gsub("^#[^\n]*", ""), "@" .. path)
  end
end

---@param argument string
local function save(argument)
  local path = path_of(argument)
  check(native.write_file(path, transcript.script()))
  style.say(style.paint("faint", "saved " .. path))
end

---@type table<string, string>
local lua_drafts = {}

---An edited text stays as a draft until it succeeds, so that the next :edit can correct it.
---@param name string
local function edit(name)
  local part = cuda.definitions[name]
  local cuda_text = pending.rejected[name] or part and program.text(part)
  if cuda_text then
    pending.rejected[name] = frontend.edit(cuda_text, ".cu")
    evaluate.cuda(pending.rejected[name], { edited = name })
    pending.rejected[name] = nil
  else
    local text = lua_drafts[name] or transcript.find_lua(name)
    local problem = ("nothing called '%s' has been defined here"):format(name)
    lua_drafts[name] = frontend.edit(check(text, problem), ".lua")
    evaluate.lua(lua_drafts[name])
    lua_drafts[name] = nil
  end
end

---@param topic string
local function help(topic)
  if topic == "" then
    require "help"()
  else
    require "help"(require("complete").resolve(topic) or topic)
  end
end

local REPEAT_NOTE = "\n  This ran on the arrays as they are now, after the launch. If the kernel changes "
  .. "its own input, such as a counter, reset that and enter :check again."

---@param launcher gpulua.Launcher?
---@param ... any
local function check_launch(launcher, ...)
  local ok, problem = pcall(check(launcher, "nothing has been launched yet").check, launcher, ...)
  check(ok, tostring(problem) .. (tostring(problem):find ", thread %(" and REPEAT_NOTE or ""))
  style.say(style.paint("faint", "the last launch has no mistake that --check can find"))
end

local function check_last_launch()
  check_launch(native.last_launch())
end

---@type gpulua.repl.Command[]
commands.list = {}

---@param name string
---@param argument string?
---@param run? fun(argument: string) # nil if the frontend cannot have the command.
---@param summary string
local function define(name, argument, run, summary)
  if run then
    table.insert(commands.list, { name = name, argument = argument, run = run, summary = summary })
  end
end

define("time", "EXPR", time, "run it once, and time it until the devices finish")
define("check", nil, check_last_launch, "run the last launch again on copies, as --check would")
define("load", "FILE", load_file, "enter a .cu or Lua file as if it were typed")
define("edit", "NAME", frontend.edit and edit, "change a definition in $VISUAL or $EDITOR")
define("save", "FILE", save, "write a script of all that has succeeded")
define("help", "[NAME]", help, "the same as help(NAME)")
define("quit", nil, frontend.quit, "leave, as Ctrl-D does")

---Runs a command, or raises an error. Its name may be shortened to any prefix.
---@param line string
function commands.run(line)
  local name, rest = line:match "^%s*:(%S*)%s*(.*)"
  local argument = rest:match "^.*%S" or ""
  for _, command in ipairs(commands.list) do
    if name ~= "" and command.name:sub(1, #name) == name then
      local is_missing = argument == "" and command.argument and not command.argument:find "^%["
      check(not is_missing, ("usage: :%s %s"):format(command.name, command.argument))
      return command.run(argument)
    end
  end
  error(("there is no command ':%s'; :help lists them"):format(name), 0)
end

return commands
