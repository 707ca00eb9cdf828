-- What every frontend does with an entry.

local commands = require "commands"
local evaluate = require "evaluate"
local pending = require "pending"

local session = {}

---@param ... any
local function help(...)
  require "help"(...)
end

---Defines the global `help`, unless the user has one.
function session.start()
  if rawget(_G, "help") == nil then
    rawset(_G, "help", help)
  end
end

---Prints the user's errors, and does not raise them. CUDA is only queued, until pending.flush.
---@param entry gpulua.repl.Entry
function session.run(entry)
  if entry.kind == "cuda" then
    return pending.add(entry)
  elseif entry.kind == "lua" and not entry.text:find "%S" then
    return
  elseif entry.text == "help" and rawget(_G, "help") == help then
    entry.text = "help()"
  end
  local was_interrupted = pending.flush()
  if entry.kind == "problem" then
    evaluate.report(entry.text)
  elseif (entry.kind == "lua" or entry.kind == "command") and not was_interrupted then
    evaluate.attempt(entry.kind == "lua" and evaluate.lua or commands.run, entry.text)
  end
end

return session
