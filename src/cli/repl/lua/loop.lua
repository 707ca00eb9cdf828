-- The REPL in a terminal: reads an entry, runs it, and goes on whatever happened.

local terminal = require "terminal" -- first, as it fills in the frontend

local native = require "terminal_native"
local pending = require "pending"
local reader = require "reader"
local session = require "session"
local style = require "style"

return function()
  session.start()
  terminal.start_editing()
  if native.terminal(io.stdin) then
    style.say(style.paint("faint", "Type Lua, or paste CUDA. help() explains, and Ctrl-D quits."))
  end
  native.warm_up()
  repeat
    if not reader.has_input() then
      pending.flush()
    end
    local entry = reader.read(pending.kind_of)
    session.run(entry)
  until terminal.has_quit or entry.kind == "end"
end
