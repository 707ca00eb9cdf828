-- CUDA entries wait here while more input is ready, so that a whole paste takes one compile.

local cuda = require "cuda"
local evaluate = require "evaluate"
local frontend = require "frontend"
local program = require "cuda_program"
local sets = require "sets"

local pending = {}

local MAX_FAILURES = 10

---@type gpulua.repl.Entry[]
local entries = {}
---What redefinition_keys gives for the waiting entries.
---@type gpulua.repl.Set
local keys = {}
---The kind of each name that the waiting entries declare.
---@type table<string, string>
local kinds = {}

---The text of the latest definition of each name, if that did not compile.
---@type table<string, string>
pending.rejected = {}

---@param batch gpulua.repl.Entry[]
---@param text string?
local function set_rejected(batch, text)
  for _, entry in ipairs(batch) do
    for _, part in ipairs(program.parts(entry.units)) do
      pending.rejected[part.names[1] or ""] = text
    end
  end
end

---@param batch gpulua.repl.Entry[]
local function define(batch)
  local units, texts = {}, {}
  for i, entry in ipairs(batch) do
    table.move(entry.units, 1, #entry.units, #units + 1, units)
    texts[i] = entry.text
  end
  evaluate.record_cuda(table.concat(texts, "\n"), {}, cuda.define(units))
  set_rejected(batch, nil)
end

---Splits a batch that fails and tries each half, so that the result is the same as if each entry had
---been compiled alone.
---@param batch gpulua.repl.Entry[]
---@param failures integer # How many entries have failed so far.
---@return integer failures
local function define_what_compiles(batch, failures)
  if failures == MAX_FAILURES then
    return failures
  end
  local succeeded, problem = pcall(define, batch)
  if succeeded then
    return failures
  elseif frontend.is_interrupted() then
    error(problem, 0)
  elseif #batch == 1 then
    evaluate.report(tostring(problem))
    set_rejected(batch, batch[1].text)
    return failures + 1
  end
  local half = math.floor(#batch / 2)
  failures = define_what_compiles(table.move(batch, 1, half, 1, {}), failures)
  return define_what_compiles(table.move(batch, half + 1, #batch, 1, {}), failures)
end

---@return boolean was_interrupted
function pending.flush()
  local batch = entries
  entries, keys, kinds = {}, {}, {}
  if #batch == 0 then
    return false
  end
  return evaluate.attempt(function()
    if define_what_compiles(batch, 0) == MAX_FAILURES then
      error(("gave up on this CUDA after %d errors"):format(MAX_FAILURES), 0)
    end
  end)
end

---@param name string
---@return string? # The kind of the name's CUDA definition, whether that is waiting or compiled.
function pending.kind_of(name)
  return kinds[name] or (cuda.definitions[name] or {}).kind
end

---A paste may be a whole file, which can repeat a key without redefining anything: in a prototype,
---an overload or a conditional part.
---@param part gpulua.repl.Part
---@return string[]
local function redefinition_keys(part)
  if part.is_forward or part.is_conditional or part.keys[1] == part.cancels then
    return {}
  end
  return part.variant and { part.keys[1] .. part.variant } or part.keys
end

---An entry that redefines a waiting one must be compiled after it. An #undef between two macros
---shows that both are meant.
---@param entry gpulua.repl.Entry
function pending.add(entry)
  for _, part in ipairs(program.parts(entry.units)) do
    if sets.has_any(keys, redefinition_keys(part)) and pending.flush() then
      return
    end
  end
  for _, part in ipairs(program.parts(entry.units)) do
    if part.kind == "macro" and part.keys[1] == part.cancels then
      keys["#define " .. part.names[1]] = nil
    end
    sets.add(keys, redefinition_keys(part))
    for _, name in ipairs(part.names) do
      kinds[name] = part.kind
    end
  end
  entries[#entries + 1] = #entry.units > 0 and entry or nil
end

return pending
