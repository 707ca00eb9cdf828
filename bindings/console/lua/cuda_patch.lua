-- Chooses the parts that a new definition makes it necessary to compile: those that it adds, those
-- whose meaning it may change, and all that they use. It goes by names, so it may choose too many.

local program = require "cuda_program"
local sets = require "sets"

local patch = {}

---@alias gpulua.repl.PartSet table<gpulua.repl.Part, true>

---@class gpulua.repl.Patch
---@field changed gpulua.repl.PartSet # The parts that are new, or may mean something new.
---@field parts gpulua.repl.PartSet # Those, and all that they use.
---@field keeps_instantiations boolean

---@class gpulua.repl.Survey
---@field list gpulua.repl.Part[]
---@field unit_of table<gpulua.repl.Part, gpulua.repl.Unit>
---@field macros gpulua.repl.Set
---@field early_macros string[] # Those defined before an #include, whose header may use them.
---@field types gpulua.repl.Set
---@field has_library boolean # Whether a header may have templates, which can call the user's functions.

---C++ itself calls these without naming them, in a range-based `for` or a structured binding.
local IMPLICIT = sets.of "begin end get"

---@param part gpulua.repl.Part
---@return boolean
local function is_kernel(part)
  return part.kind == "kernel" or part.kind == "template"
end

---@generic T
---@param list T[]
---@param items T[]
local function append(list, items)
  table.move(items, 1, #items, #list + 1, list)
end

---One definition's new units are the next one's old units.
---@type table<gpulua.repl.Unit[], gpulua.repl.Survey>
local surveys = setmetatable({}, { __mode = "k" })

---@param units gpulua.repl.Unit[]
---@return gpulua.repl.Survey
local function survey(units)
  local all = { unit_of = {}, macros = {}, early_macros = {}, types = {}, has_library = false }
  all.list, surveys[units] = program.parts(units), all
  for _, unit in ipairs(units) do
    for _, part in ipairs(unit) do
      all.unit_of[part] = unit
      if part.header then
        all.early_macros = sets.sorted(all.macros)
        all.has_library = all.has_library or part.header == "library"
      elseif part.kind == "macro" or part.is_type then
        sets.add(part.is_type and all.types or all.macros, part.names)
      end
    end
  end
  return all
end

---Whether it is unknown what the part declares, as it is if a macro makes its name.
---@param all gpulua.repl.Survey
---@param part gpulua.repl.Part
---@return boolean
local function is_opaque(all, part)
  if part.namespace ~= "" then
    for name in part.namespace:gmatch "[%w_]+" do
      if all.macros[name] then
        return true
      end
    end
  end
  return part.is_opaque or part.kind ~= "macro" and sets.has_any(all.macros, part.names)
end

---Code can reach a function or a specialisation that it does not name, through a library's template
---and a type of the user's.
---@param all gpulua.repl.Survey
---@param part gpulua.repl.Part
---@return string[] # The names by which other parts may use it.
local function provided(all, part)
  if is_kernel(part) then
    return {}
  elseif not part.associated or not (all.has_library or IMPLICIT[part.names[1]]) then
    return part.names
  end
  local names = { table.unpack(part.names) }
  for _, token in ipairs(part.associated) do
    names[#names + 1] = all.types[token] and token or nil
  end
  return names
end

---Adds to `changed` the parts that use one of the names, the parts that use those, and so on.
---@param all gpulua.repl.Survey
---@param changed gpulua.repl.PartSet
---@param names string[]
---@param are_appended? boolean # Then only a template can use them, when it is instantiated.
local function add_users(all, changed, names, are_appended)
  if #names == 0 then
    return
  end
  local more, reaches_headers = {}, sets.has_any(sets.add({}, names), all.early_macros)
  for _, part in ipairs(all.list) do
    ---@type any
    local uses = sets.has_any(part.mentions, names) or sets.has_any(part.tests, names)
    if are_appended then
      uses = uses and part.mentions.template
    else
      uses = uses or part.uses_anything or part.header and reaches_headers
    end
    if uses and not changed[part] then
      changed[part] = true
      append(more, provided(all, part))
    end
  end
  return add_users(all, changed, more)
end

---@param all gpulua.repl.Survey
---@return table<string, gpulua.repl.Part[]> # By name. A kernel is under "kernel NAME".
local function index_providers(all)
  local providers = {}
  for _, part in ipairs(all.list) do
    local names = is_kernel(part) and { "kernel " .. part.names[1] } or provided(all, part)
    for _, name in ipairs(names) do
      providers[name] = providers[name] or {}
      table.insert(providers[name], part)
    end
  end
  return providers
end

---@param all gpulua.repl.Survey
---@param changed gpulua.repl.PartSet
---@return gpulua.repl.PartSet # Those, the opaque parts, and all that they use.
local function with_used(all, changed)
  local providers, chosen, queue = index_providers(all), {}, {}
  local function choose(part)
    queue[#queue + 1] = not chosen[part] and part or nil
    chosen[part] = true
  end
  local function use(name)
    for _, part in ipairs(providers[name] or {}) do
      choose(part)
    end
    providers[name] = nil
  end
  for _, part in ipairs(all.list) do
    if changed[part] or is_opaque(all, part) then
      choose(part)
    end
  end
  for _, name in ipairs(all.early_macros) do
    use(name)
  end
  local uses_anything, seen_units = false, {}
  for _, part in ipairs(queue) do -- the queue grows
    for _, set in ipairs { part.mentions, part.tests } do
      for name in pairs(set) do
        use(name)
      end
    end
    for name in part.namespace:gmatch "[%w_]+" do
      use(name)
    end
    use("kernel " .. (part.names[1] or ""))
    local unit = all.unit_of[part]
    for _, other in ipairs(seen_units[unit] and {} or unit) do
      if other.kind == "conditional" then
        choose(other)
      end
    end
    seen_units[unit] = true
    if part.uses_anything and not uses_anything then
      uses_anything = true
      for name in pairs(providers) do
        use(not name:find "^kernel " and name or "")
      end
    end
  end
  return chosen
end

---@param all gpulua.repl.Survey
---@param removed gpulua.repl.Part[]
---@param added gpulua.repl.Part[]
---@return boolean # Whether a part of the same kind takes over each name of the removed parts.
local function are_succeeded(all, removed, added)
  local kinds = {}
  for _, part in ipairs(added) do
    for _, name in ipairs(part.names) do
      kinds[part.namespace .. name] = part.kind
    end
  end
  for _, part in ipairs(removed) do
    if is_opaque(all, part) or part.kind == "conditional" then
      return false
    end
    for _, name in ipairs(part.names) do
      if kinds[part.namespace .. name] ~= part.kind then
        return false
      end
    end
  end
  return true
end

---@param from gpulua.repl.Survey
---@param other gpulua.repl.Survey
---@return gpulua.repl.Part[] # The parts of `from` that `other` lacks.
local function difference(from, other)
  local parts = {}
  for _, part in ipairs(from.list) do
    parts[#parts + 1] = not other.unit_of[part] and part or nil
  end
  return parts
end

---@param old_units gpulua.repl.Unit[]
---@param units gpulua.repl.Unit[] # The result of merging some additions into the old units.
---@return gpulua.repl.Patch? # nil if a kernel or a variable may have gone, or anything may have changed.
function patch.between(old_units, units)
  local old, all = surveys[old_units] or survey(old_units), survey(units)
  local added = difference(all, old)
  local removed = #old.list + #added > #all.list and difference(old, all) or {}
  if not are_succeeded(old, removed, added) then
    return nil
  end
  local are_appended = #removed == 0 and all.list[#old.list] == old.list[#old.list]
  local changed, names, keeps_instantiations = {}, {}, true
  for _, part in ipairs(removed) do
    append(names, provided(old, part))
    keeps_instantiations = keeps_instantiations and part.kind == "kernel"
  end
  for _, part in ipairs(added) do
    if part.header or not are_appended and is_opaque(all, part) then
      return nil
    end
    changed[part] = true
    append(names, (part.associated or not are_appended) and provided(all, part) or {})
  end
  add_users(all, changed, names, are_appended)
  for part in pairs(changed) do
    if old.unit_of[part] and (is_opaque(all, part) or part.kind == "conditional") then
      return nil
    end
    keeps_instantiations = keeps_instantiations and not old.unit_of[part]
  end
  local parts = with_used(all, changed)
  return { changed = changed, parts = parts, keeps_instantiations = keeps_instantiations }
end

return patch
