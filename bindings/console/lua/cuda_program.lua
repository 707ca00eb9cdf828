-- The CUDA that has been defined so far, as one source in an order that compiles.
--
-- A redefinition takes the place of what it replaces. If it needs something that was defined
-- later, it goes after that instead, and the definitions in between that use it move with it.

local sets = require "sets"

local program = {}

---@class gpulua.repl.Merge
---@field units gpulua.repl.Unit[]
---@field owners table<string, gpulua.repl.Part> # The latest part with each key. A part with no key is under its identity.
---@field tested gpulua.repl.Set # The macros that older conditionals ask about.
---@field renewed gpulua.repl.Set # The names of the new parts so far. A repeat that uses one may have to move.
---@field is_new table<gpulua.repl.Part, true> # Parts that arrive together do not replace each other.

---Every definition looks at all the parts several times, so each list of units is flattened once.
---@type table<gpulua.repl.Unit[], gpulua.repl.Part[]>
local flattened = setmetatable({}, { __mode = "k" })

---@param units gpulua.repl.Unit[] # They must not change afterwards.
---@return gpulua.repl.Part[]
function program.parts(units)
  if not flattened[units] then
    local parts = {}
    for _, unit in ipairs(units) do
      table.move(unit, 1, #unit, #parts + 1, parts)
    end
    flattened[units] = parts
  end
  return flattened[units]
end

---@param unit gpulua.repl.Unit
---@param test fun(part: gpulua.repl.Part): any
---@return boolean
local function any(unit, test)
  for _, part in ipairs(unit) do
    if test(part) then
      return true
    end
  end
  return false
end

---@param unit gpulua.repl.Unit
---@param is_dropped fun(part: gpulua.repl.Part): any
---@return gpulua.repl.Unit? # nil if only #if and #endif would be left.
local function without(unit, is_dropped)
  local rest, has_content = {}, false
  for _, part in ipairs(unit) do
    if not is_dropped(part) then
      rest[#rest + 1], has_content = part, has_content or part.kind ~= "conditional"
    end
  end
  return has_content and rest or nil
end

---Kernels are left out, since other code that has a kernel's name most likely means a parameter.
---@param unit gpulua.repl.Unit
---@return string[] # The names that it declares.
local function provided(unit)
  local names = {}
  for _, part in ipairs(unit) do
    if part.kind ~= "kernel" then
      table.move(part.names, 1, #part.names, #names + 1, names)
    end
  end
  return names
end

---@param unit gpulua.repl.Unit
---@param names string[]
---@return boolean
local function mentions(unit, names)
  return any(unit, function(part)
    return sets.has_any(part.mentions, names) or sets.has_any(part.tests, names)
  end)
end

---Whether `unit` must come after `other`. Any code may depend on an opaque part, such as an
---#include. A macro is the exception: it stays before the #include, whose header may use it.
---@param unit gpulua.repl.Unit
---@param other gpulua.repl.Unit
---@return boolean
local function needs(unit, other)
  return mentions(unit, provided(other))
    or unit[1].kind ~= "macro" and any(other, function(part)
      return part.is_opaque
    end)
end

---Adds the names of a unit that has moved. An earlier macro may mention one of them, in which case
---the macro's users must move too.
---@param displaced string[]
---@param unit gpulua.repl.Unit
---@param earlier_macros table<gpulua.repl.Unit, true>
local function displace(displaced, unit, earlier_macros)
  local names = provided(unit)
  table.move(names, 1, #names, #displaced + 1, displaced)
  for macro in pairs(earlier_macros) do
    if mentions(macro, names) then
      earlier_macros[macro] = nil
      displace(displaced, macro, earlier_macros)
    end
  end
end

---@param merge gpulua.repl.Merge
---@param unit gpulua.repl.Unit
---@param keys string[] # Those of the parts that it replaces.
---@param macros string[] # Those that it defines, which earlier code may test for.
local function insert(merge, unit, keys, macros)
  local key_set = sets.add({}, keys)
  -- A #define inside an #if does not replace an unconditional one, which the #if may be testing for.
  local function is_replaced(old)
    local is_protected = #unit > 1 and old.kind == "macro" and not old.is_conditional
    return not merge.is_new[old] and not is_protected and sets.has_any(key_set, old.keys)
  end
  local place -- the position of the last unit that it replaces or must follow
  for i, other in ipairs(merge.units) do
    place = (any(other, is_replaced) or place and needs(unit, other)) and i or place
  end
  place = place or #merge.units

  local before, moved, displaced, earlier_macros = {}, { unit }, {}, {}
  local function tests_a_macro(part)
    return not merge.is_new[part] and sets.has_any(part.tests, macros)
  end
  for i = 1, place do
    local other = merge.units[i] ---@type gpulua.repl.Unit?
    if other and any(other, is_replaced) then
      displace(displaced, other, earlier_macros)
      other = without(other, is_replaced)
    end
    if other and (mentions(other, displaced) or any(other, tests_a_macro)) then
      displace(displaced, other, earlier_macros)
      moved[#moved + 1] = other
    elseif other then
      before[#before + 1] = other
      earlier_macros[other] = other[1].kind == "macro" or nil
    end
  end
  table.move(moved, 1, #moved, #before + 1, before)
  merge.units = table.move(merge.units, place + 1, #merge.units, #before + 1, before)
end

---@param merge gpulua.repl.Merge
---@param part gpulua.repl.Part
local function index(merge, part)
  for i = 1, part.identity and 1 or #part.keys do
    merge.owners[part.identity or part.keys[i]] = part
  end
  if next(part.tests) and not merge.is_new[part] then
    sets.add(merge.tested, sets.sorted(part.tests))
  end
end

---@param merge gpulua.repl.Merge
---@param unit gpulua.repl.Unit
---@return gpulua.repl.Part? # The same part, if it is there already.
local function find_repeat(merge, unit)
  local part = unit[1]
  local is_typed_pragma = not part.file and part.mentions["#"] and part.mentions.pragma
  local old = #unit == 1 and not is_typed_pragma and merge.owners[part.keys[1] or part.identity]
  if not old or old.is_conditional or old.text ~= part.text or merge.owners[part.cancels] then
    return nil
  end
  for name in pairs(#part.keys > 0 and part.mentions or {}) do
    if merge.renewed[name] then
      return nil
    end
  end
  return (#part.keys == 0 or old.file == part.file and old.line == part.line) and old or nil
end

---@param merge gpulua.repl.Merge
---@param unit gpulua.repl.Unit
local function add(merge, unit)
  local repeated = find_repeat(merge, unit)
  if repeated then
    merge.is_new[repeated] = true
    return
  end
  local keys, macros = {}, {}
  for _, part in ipairs(unit) do
    table.move(part.keys, 1, #part.keys, #keys + 1, keys)
    keys[#keys + 1] = part.cancels
    macros[#macros + 1] = part.kind == "macro" and part.names[1] or nil
  end
  if sets.has_any(merge.owners, keys) or sets.has_any(merge.tested, macros) then
    insert(merge, unit, keys, macros)
  else
    table.insert(merge.units, unit)
  end
  for _, part in ipairs(unit) do
    merge.is_new[part] = true
    index(merge, part)
    sets.add(merge.renewed, part.names)
  end
end

---@param units gpulua.repl.Unit[] # They are left as they are.
---@param additions gpulua.repl.Unit[]
---@param is_obsolete? fun(part: gpulua.repl.Part): any # Which old parts go even if nothing replaces them.
---@return gpulua.repl.Unit[]
function program.merge(units, additions, is_obsolete)
  local merge = { owners = {}, tested = {}, renewed = {}, is_new = {} }
  merge.units = table.move(units, 1, #units, 1, {})
  for _, part in ipairs(program.parts(units)) do
    index(merge, part)
  end
  local counts = {}
  for _, part in ipairs(program.parts(additions)) do
    counts[part.text] = (counts[part.text] or 0) + 1
    part.identity = #part.keys == 0 and counts[part.text] .. " " .. part.text or nil
  end
  for _, unit in ipairs(additions) do
    add(merge, unit)
  end
  if not is_obsolete then
    return merge.units
  end
  local kept = {}
  for _, unit in ipairs(merge.units) do
    kept[#kept + 1] = without(unit, function(part)
      return not merge.is_new[part] and is_obsolete(part)
    end)
  end
  return kept
end

---@param part gpulua.repl.Part
---@param text string
---@return string # The text inside the part's scopes.
local function enclose(part, text)
  local lines = {}
  for i, scope in ipairs(part.scopes) do
    lines[i] = scope.head .. " {"
  end
  lines[#lines + 1] = text
  lines[#lines + 1] = #part.scopes > 0 and ("}"):rep(#part.scopes) or nil
  return table.concat(lines, "\n")
end

---The part inside its scopes.
---@param part gpulua.repl.Part
---@return string
function program.text(part)
  return enclose(part, part.text)
end

---Diagnostics name the part's file and line, or for typed code its definition's name.
---@param part gpulua.repl.Part
---@return string
local function text_with_line(part)
  local file = part.file or ("<%s>"):format((part.names[1] or ""):match "^[%w_]+$" or "stdin")
  local line = ('#line %d "%s"\n'):format(part.line, (file:gsub("%c", "?"):gsub('[\\"]', "\\%0")))
  return enclose(part, line .. part.text)
end

---@param units gpulua.repl.Unit[]
---@param is_wanted? fun(part: gpulua.repl.Part): any # All are, by default.
---@return string
function program.source(units, is_wanted)
  local texts, is_at_top, namespaces = {}, true, { [""] = true }
  for _, part in ipairs(program.parts(units)) do
    if not is_wanted or is_wanted(part) then
      -- The toolkit's headers can be precompiled only if nothing comes before them.
      is_at_top = is_at_top and not part.file and part.text:find "^#include%s*<[^\n]*$" ~= nil
      part.source = part.source or text_with_line(part)
      texts[#texts + 1] = is_at_top and part.text or part.source
    elseif not namespaces[part.namespace] then -- a using-directive may name it
      namespaces[part.namespace] = true
      texts[#texts + 1] = enclose(part, "")
    end
  end
  return table.concat(texts, "\n") .. "\n"
end

return program
