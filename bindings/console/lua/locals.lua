-- Makes `local` last from one entry to the next. Code is appended to each entry that saves a
-- closure over each of its locals. Later entries are joined to the upvalues of those closures, so
-- they use the very same variables.

local native = require "native"
local sets = require "sets"

local locals = {}

locals.KEYWORDS = sets.of [[and break do else elseif end false for function goto if in local nil not
  or repeat return then true until while]]

---After a tail call, an error could not name the entry's line. A <close> variable prevents one.
local HAS_CLOSE = _VERSION == "Lua 5.4"
local NO_TAIL_CALLS = HAS_CLOSE and "local __frame <close> = nil " or ""

---For each local, a function that returns its value. The variable is that function's first upvalue.
---@type table<string, function>
local cells = {}
locals.cells = cells

---@param name string
---@param getter function
local function keep(name, getter)
  local upvalue = debug.getupvalue(getter, 1)
  if upvalue == name then
    cells[name] = getter
  elseif not upvalue then -- a <const> that the compiler has folded away
    local value = getter()
    cells[name] = function()
      return value
    end
  end
end

---The code to append, which calls __keep for every name that the text may declare as a local. A wrong
---guess is harmless: `keep` sees that the name is a global, and ignores it.
---@param text string
---@return string
local function epilogue(text)
  local statements = {}
  for list in text:gmatch "%f[%w_]local%f[^%w_]([%w_%s,<>]+)" do
    for name in list:gmatch "%f[%w_][%a_][%w_]*" do
      if not locals.KEYWORDS[name] then
        statements[("__keep(%q, function() return %s end)"):format(name, name)] = true
      end
    end
  end
  return "\ndo " .. table.concat(sets.sorted(statements), " ") .. " end"
end

---The code to prepend, which declares the earlier locals that the text mentions. It has no newline,
---so line numbers are unchanged.
---@param text string
---@return string
local function prologue(text)
  local used = { __keep = true }
  for name in text:gmatch "[%a_][%w_]*" do
    used[name] = used[name] or cells[name]
  end
  return "local "
    .. table.concat(sets.sorted(used), ", ")
    .. " return function(...) "
    .. NO_TAIL_CALLS
end

---For LuaJIT. Makes the call in `return f()` an argument of another, so that it is no tail call.
---@param text string
---@return string
local function without_tail_call(text)
  local values = text:match "^return (.*)"
  local wrapped = values and "return (function(...) return ... end)(" .. values .. "\n)"
  return wrapped and load(wrapped) and wrapped or text
end

---@param text string # Valid Lua.
---@param name string
---@return function
function locals.load(text, name)
  text = HAS_CLOSE and text or without_tail_call(text)
  local start, ending = prologue(text) .. text, epilogue(text)
  local maker, problem = native.load_lua(start .. ending .. " end", name)
  if not maker then -- nothing may follow a `return`
    maker, problem = native.load_lua(start .. "\nend", name)
  end
  local chunk = (maker or error(problem, 0))()
  for i = 1, debug.getinfo(chunk, "u").nups do
    local upvalue = debug.getupvalue(chunk, i)
    if upvalue == "__keep" then
      debug.setupvalue(chunk, i, keep)
    elseif cells[upvalue] then
      debug.upvaluejoin(chunk, i, cells[upvalue], 1)
    end
  end
  return chunk
end

---Returns the local of that name, or else the global, without running any of the user's code.
---@param name string
---@return any
function locals.lookup(name)
  if cells[name] then
    return select(2, debug.getupvalue(cells[name], 1))
  end
  return rawget(_G, name)
end

return locals
