-- The REPL's frontend in a host: gpulua_console_eval and gpulua_console_complete. The reader runs in
-- a coroutine, which is suspended in the middle of an entry until the host gives the next line.

local native = require "native"

-- stylua: ignore
native.check_standard_library("the console", {
  "load", "pcall", "coroutine.create", "debug.upvaluejoin", "math.min", "string.find", "table.concat",
})
if _VERSION == "Lua 5.4" then
  native.check_standard_library("the console", { "utf8.len" })
else
  require "lua54"
end

---@class gpulua.repl.Frontend
local frontend = require "frontend"

---@type string? # What the host has given, until the reader takes it.
local input
---@type string[]? # The lines that the running call has printed. nil between calls.
local output
local has_failed = false
---@type thread? # The reader, while it is in the middle of an entry.
local reading

function frontend.read()
  if not input then
    coroutine.yield()
  end
  local text = input
  input = nil
  return text, true
end

function frontend.has_input()
  return input ~= nil
end

function frontend.write(text, role)
  has_failed = has_failed or role == "error"
  table.insert(output --[[@as string[] ]], text .. "\n")
end

function frontend.is_interrupted()
  return false
end
frontend.take_interrupt = frontend.is_interrupted

local complete = require "complete"
local pending = require "pending"
local reader = require "reader"
local session = require "session"

---@type function? # The global `print` that the running or the last call has put aside.
local host_print

---The global `print` during a call. A script may keep it, and call it later.
---@param ... any
local function print_to_console(...)
  if not output then
    return host_print and host_print(...)
  end
  local texts = table.pack(...)
  for i = 1, texts.n do
    texts[i] = tostring(texts[i])
  end
  frontend.write(table.concat(texts, "\t"))
end
_ENV.print = print_to_console -- so that evaluate.lua takes it for the usual one

---Starts to read an entry, or goes on with it, and runs it if it is whole.
local function advance()
  local thread = reading or coroutine.create(reader.read)
  reading = nil
  local succeeded, entry = coroutine.resume(thread, pending.kind_of)
  if not succeeded then
    error(entry, 0)
  elseif entry then
    session.run(entry)
  else
    reading = thread
  end
end

---@param text string? # nil cancels the unfinished entry.
local function enter(text)
  if not reading then
    advance() -- with no input yet, so that the text does not count as more of the last paste
  end
  input = text and text:gsub("\r?\n$", "")
  repeat
    advance()
  until not reader.has_input()
  pending.flush()
end

local console = {}

---@param text string?
---@return string output
---@return boolean has_failed
---@return boolean is_unfinished
function console.eval(text)
  if output then
    error("the console cannot be used by code that it is running", 0)
  end
  local printed = {}
  native.remember_launches(true)
  if rawget(_G, "print") ~= print_to_console then
    host_print = rawget(_G, "print")
    rawset(_G, "print", print_to_console)
  end
  output, has_failed = printed, false
  local succeeded, problem = pcall(enter, text)
  input, output = nil, nil
  if rawget(_G, "print") == print_to_console then
    rawset(_G, "print", host_print)
  end
  native.remember_launches(false)
  if not succeeded then
    error(problem, 0)
  end
  return table.concat(printed), has_failed, reading ~= nil
end

---@param before_cursor string
---@return string insertion
---@return string matches # One on each line.
function console.complete(before_cursor)
  local insertion, matches = complete.line(before_cursor)
  matches[#matches + 1] = #matches > 0 and "" or nil
  return insertion, table.concat(matches, "\n")
end

session.start()
if rawget(_G, "gpu") == nil then
  rawset(_G, "gpu", native.gpu)
end

return console
