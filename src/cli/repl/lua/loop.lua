-- The REPL: reads an entry, runs it, and goes on whatever happened.

local commands = require "commands"
local evaluate = require "evaluate"
local native = require "native"
local pending = require "pending"
local reader = require "reader"
local style = require "style"

---@param ... any
local function help(...)
  require "help"(...)
end

---@param entry gpulua.repl.Entry
local function run(entry)
  if entry.kind == "cuda" then
    return pending.add(entry)
  elseif entry.kind == "lua" and not entry.text:find "%S" then
    return
  elseif entry.text == "help" and rawget(_G, "help") == help then
    entry.text = "help()"
  end
  local was_interrupted = pending.flush()
  if entry.kind == "end" then
    commands.has_quit = true
  elseif entry.kind == "problem" then
    evaluate.report(entry.text)
  elseif entry.kind ~= "cancelled" and not was_interrupted then
    evaluate.attempt(entry.kind == "lua" and evaluate.lua or commands.run, entry.text)
  end
end

return function()
  if rawget(_G, "help") == nil then
    rawset(_G, "help", help)
  end
  reader.open()
  if native.terminal(io.stdin) then
    style.say(style.paint("faint", "Type Lua, or paste CUDA. help() explains, and Ctrl-D quits."))
  end
  native.warm_up()
  repeat
    if not reader.has_input() then
      pending.flush()
    end
    run(reader.read(pending.kind_of))
  until commands.has_quit
end
