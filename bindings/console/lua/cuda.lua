-- CUDA that is typed straight into the REPL. All of it forms one module, so the kernels and
-- variables that Lua already holds get the new code. A new definition compiles only a patch to that
-- module if it can, and otherwise all of it.

local native = require "native"
local patch = require "cuda_patch"
local program = require "cuda_program"
local sets = require "sets"
local split = require "cuda_split"
local style = require "style"

local cuda = {}

---The latest definition of each name, with and without its namespace.
---@type table<string, gpulua.repl.Part>
cuda.definitions = {}

---Where some CUDA came from, unless it was typed.
---@class gpulua.repl.Origin
---@field file? string
---@field edited? string # The name whose definition it replaces.

local methods = native.classes().module -- a kernel called `global` would hide the method

---@type gpulua.repl.Unit[]
local units = {}
---@type gpulua.Module
local module
---The value that the REPL gave to each Lua global, by its name in CUDA.
---@type table<string, any>
local bound = {}
---@type gpulua.repl.Set
local shown_warnings = {}

---@param name string # In CUDA.
---@return string?
local function global_name(name)
  return not name:find "<" and name:match "[%w_]+$" or nil
end

---@param name string
---@return any # nil if the compiler has left it out.
local function open_variable(name)
  local exists, array = pcall(methods.global, module, name)
  if not exists and not tostring(array):find "has no __device__" then
    style.warn(("'%s' has no array: %s"):format(name, array))
    return bound[name]
  end
  local is_same, old = pcall(function()
    return bound[name].pointer == array.pointer and bound[name]
  end)
  return exists and (is_same and old or array) or nil
end

---@param name string
---@return gpulua.Kernel? # nil if it is overloaded, or is an instantiation.
local function open_kernel(name)
  if not global_name(name) then
    return nil
  end
  local is_unique, kernel = pcall(native.kernel, module, name)
  return is_unique and kernel or nil
end

---@param kernel_names string[] # Of the kernels and templates that were compiled.
---@param compiled? gpulua.repl.PartSet # nil if all the parts were.
---@return table<string, any> # The kernels, templates and variables among them, by their names in CUDA.
local function find_exports(kernel_names, compiled)
  local exports = {}
  for _, name in ipairs(kernel_names) do
    exports[name] = open_kernel(name)
  end
  for _, part in ipairs(program.parts(units)) do
    if part.kind == "variable" and (not compiled or compiled[part]) then
      for _, name in ipairs(part.names) do
        exports[part.namespace .. name] = open_variable(part.namespace .. name)
      end
    end
  end
  return exports
end

---A definition takes the place of a prototype. Operators are left out, since they have no name.
---@param some_units gpulua.repl.Unit[]
---@return table<string, gpulua.repl.Part>
local function parts_by_name(some_units)
  local parts = {}
  for _, part in ipairs(program.parts(some_units)) do
    for _, name in ipairs(part.is_opaque and {} or part.names) do
      if not (part.is_forward and parts[part.namespace .. name]) then
        parts[part.namespace .. name] = part
      end
    end
  end
  return parts
end

---If the user has assigned to a global, the REPL sets it again only when its CUDA is redefined.
---@param exports table<string, any>
---@param are_all boolean # Whether a name that they lack has gone.
---@param defined table<string, gpulua.repl.Part>
---@return string[] names # The globals that were defined.
local function update_globals(exports, are_all, defined)
  local renewed, fresh = {}, {}
  for name in pairs(are_all and bound or exports) do
    if bound[name] and rawequal(rawget(_G, global_name(name)), bound[name]) then
      rawset(_G, global_name(name), exports[name])
    end
  end
  for name, value in pairs(exports) do
    renewed[name], bound[name] = not bound[name] or nil, value
  end
  bound = are_all and exports or bound
  for name in pairs(sets.add(renewed, sets.sorted(defined))) do
    if bound[name] then
      rawset(_G, global_name(name), bound[name])
      fresh[global_name(name)] = true
    end
  end
  return sets.sorted(fresh)
end

---A variable keeps its contents unless its initialiser is written differently, even with the same value.
---@param defined table<string, gpulua.repl.Part>
---@return string[]
local function list_resets(defined)
  local resets = {}
  for name, part in pairs(defined) do
    local old = cuda.definitions[name]
    if part.kind == "variable" and part.has_initializer and old and old.text ~= part.text then
      resets[#resets + 1] = name
    end
  end
  return resets
end

---@param some_units gpulua.repl.Unit[]
---@return string? # All but the plain kernels. nil if there is no template, or one may launch a kernel.
local function template_source(some_units)
  local has_template = false
  for _, part in ipairs(program.parts(some_units)) do
    if part.kind == "template" and part.text:find "<<<" then
      return nil
    end
    has_template = has_template or part.kind == "template"
  end
  local function is_wanted(part)
    return part.kind ~= "kernel"
  end
  return has_template and program.source(some_units, is_wanted) or nil
end

---A patch may fail to compile only because it lacks a part whose name was misjudged. So the whole
---source decides, and if that compiles, the changed parts count as using anything from then on.
---@param merged gpulua.repl.Unit[]
---@param change gpulua.repl.Redefinition
---@return string log
---@return string[] kernel_names
---@return gpulua.repl.PartSet? compiled # nil if all the parts were.
local function compile(merged, change)
  local chosen = module and patch.between(units, merged)
  local outcome, log, kernel_names
  if chosen then
    change.keeps_instantiations = chosen.keeps_instantiations
    change.patch = program.source(merged, function(part)
      return chosen.parts[part]
    end)
    outcome, log, kernel_names = native.patch(module, change)
    if outcome == "patched" then
      return log, kernel_names, chosen.parts
    end
  end
  module, log, kernel_names = native.compile(module, change)
  for part in pairs(chosen and outcome == "failed" and chosen.changed or {}) do
    part.uses_anything = true
  end
  return log, kernel_names
end

---Shows a note of what was left out as host code, unless all that it names has been shown.
---@param note string
local function show_new_note(note)
  local is_new = false
  for name in note:match(": (.*)", #"note: "):gmatch "[^%s,]+" do
    is_new, shown_warnings[name] = is_new or not shown_warnings[name], true
  end
  if is_new then
    style.say(style.paint("faint", note))
  end
end

---Skips warnings that a definition is unused, since the next one may well use it.
---@param log string
local function show_new_warnings(log)
  for warning in (log:gsub("\n+(%S)", "\0%1") .. "\0"):gmatch "(.-)%z" do
    local unused = warning:match '^[^\n]-#177%-D: %a+ "[^"(]-([%w_]+)["(]'
    if warning:find "^note: left out" then
      show_new_note(warning:match ".*%S")
    elseif warning ~= "" and not shown_warnings[warning] and not cuda.definitions[unused] then
      shown_warnings[warning] = true
      style.warn(warning)
    end
  end
end

---If the result does not compile, raises an error and changes nothing.
---@param additions gpulua.repl.Unit[]
---@param is_obsolete? fun(part: gpulua.repl.Part): any
---@return string[] names # The globals that were defined.
function cuda.define(additions, is_obsolete)
  local merged = program.merge(units, additions, is_obsolete)
  local defined = parts_by_name(additions)
  local log, kernel_names, compiled = compile(merged, {
    source = program.source(merged),
    template_source = template_source(merged),
    resets = list_resets(defined),
  })
  units, cuda.definitions = merged, parts_by_name(merged)
  local qualified = {}
  for name, part in pairs(cuda.definitions) do
    qualified[name] = part.namespace ~= "" or nil
  end
  for _, name in ipairs(sets.sorted(qualified)) do
    local short_name = global_name(name) or name
    cuda.definitions[short_name] = cuda.definitions[short_name] or cuda.definitions[name]
  end
  show_new_warnings(log)
  return update_globals(find_exports(kernel_names, compiled), not compiled, defined)
end

---Defines a whole text at once, and drops earlier definitions from the same file. This function is
---also the module "gpulua.cuda".
---@param text string
---@param origin? gpulua.repl.Origin
---@return string[] names
function cuda.define_text(text, origin)
  local file, replaced = origin and origin.file, origin and cuda.definitions[origin.edited]
  if file then -- its text is compiled away from its folder, so quoted includes must name that
    local folder = file:match "^(.*/)" or ""
    text = text:gsub('(#[ \t]*include[ \t]*")([^"\n]+)', function(directive, name)
      return directive .. (native.read_file(folder .. name) and folder or "") .. name
    end)
  end
  local additions, awaited = split.text(text, file)
  if awaited then
    error(("%s ends where %s was expected"):format(file or "the CUDA", awaited), 0)
  end
  return cuda.define(additions, (replaced or file) and function(part)
    return part == replaced or file and part.file == file
  end or nil)
end

return cuda
