-- Makes `local` last from one entry to the next. An entry ends by handing over a closure for each
-- of its locals, and later entries share those closures' upvalues, so they are the very same
-- variables.

local native = require "repl.native"
local sets = require "repl.sets"

local locals = {}

locals.KEYWORDS = sets.of [[and break do else elseif end false for function goto if in local nil not
  or repeat return then true until while]]

---Each is a function whose first upvalue is the variable, and which gives its value.
---@type table<string, function>
local cells = {}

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

---Every name that may be declared in the text. One that is not turns out to be a global.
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
  return "\n;" .. table.concat(sets.sorted(statements), " ")
end

---It stays on the entry's first line, so that line numbers hold. The <close> variable rules out tail
---calls, after which errors could not name the entry's line.
---@param text string
---@return string
local function prologue(text)
  local used = { __keep = true }
  for name in text:gmatch "[%a_][%w_]*" do
    used[name] = used[name] or cells[name]
  end
  return "local "
    .. table.concat(sets.sorted(used), ", ")
    .. " return function(...) local __frame <close> = nil "
end

---@param chunk function
local function join(chunk)
  for i = 1, debug.getinfo(chunk, "u").nups do
    local name = debug.getupvalue(chunk, i)
    if name == "__keep" then
      debug.setupvalue(chunk, i, keep)
    elseif cells[name] then
      debug.upvaluejoin(chunk, i, cells[name], 1)
    end
  end
end

---@param text string # Valid Lua.
---@param name string
---@return function
function locals.load(text, name)
  local start, ending = prologue(text) .. text, epilogue(text)
  local maker, problem = native.load_lua(start .. ending .. " end", name)
  if not maker then -- nothing may follow a `return`
    maker, problem = native.load_lua(start .. "\nend", name)
  end
  local chunk = (maker or error(problem, 0))()
  join(chunk)
  return chunk
end

---@param name string
---@return boolean existed
function locals.forget(name)
  local existed = cells[name] ~= nil
  cells[name] = nil
  return existed
end

---@return table<string, function> # A function that gives the value of each.
function locals.all()
  return cells
end

---The local or else the global, without running any of the user's code.
---@param name string
---@return any
function locals.lookup(name)
  if cells[name] then
    return select(2, debug.getupvalue(cells[name], 1))
  end
  return rawget(_G, name)
end

return locals
