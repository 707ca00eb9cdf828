-- CUDA that is typed straight into the REPL. All of it forms one module. Each new definition
-- recompiles that module, so the kernels and variables that Lua already holds get the new code.

local native = require "native"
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

local Template = { __name = "gpulua.template" }

---@param arguments string|number
---@return gpulua.Kernel
function Template:__index(arguments)
  local list = tostring(arguments)
  return module[("%s<%s>"):format(self[Template], list:match "^<(.*)>$" or list)]
end

---@param arguments any
function Template:__call(arguments)
  if type(arguments) == "table" then
    error(("%s needs its arguments before it is launched"):format(self), 2)
  end
  return self[arguments]
end

function Template:__tostring()
  return ('kernel template %s["ARGUMENTS"]'):format(self[Template])
end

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

---@return table<string, any> # The kernels, templates and variables, by their names in CUDA.
local function find_exports()
  local exports = {}
  for _, name in ipairs(native.kernel_names(module)) do
    local is_unique, kernel = pcall(function()
      return global_name(name) and module[name]
    end)
    exports[name] = is_unique and kernel or nil
  end
  for part in program.parts(units) do
    for _, short_name in ipairs(part.names) do
      local name = part.namespace .. short_name
      if part.kind == "template" then
        local is_known = getmetatable(bound[name]) == Template
        exports[name] = is_known and bound[name] or setmetatable({ [Template] = name }, Template)
      elseif part.kind == "variable" then
        exports[name] = open_variable(name)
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
  for part in program.parts(some_units) do
    for _, name in ipairs(part.is_opaque and {} or part.names) do
      if not (part.is_forward and parts[part.namespace .. name]) then
        parts[part.namespace .. name] = part
      end
    end
  end
  return parts
end

---If the user has assigned to a global, the REPL sets it again only when its CUDA is redefined.
---@param defined table<string, gpulua.repl.Part>
---@return string[] names # The globals that were defined.
local function update_globals(defined)
  local exports, fresh = find_exports(), {}
  for name, value in pairs(bound) do
    if rawequal(rawget(_G, global_name(name)), value) then
      rawset(_G, global_name(name), exports[name])
    end
  end
  for name, value in pairs(exports) do
    if defined[name] or not bound[name] then
      rawset(_G, global_name(name), value)
      fresh[global_name(name)] = true
    end
  end
  bound = exports
  return sets.sorted(fresh)
end

---A variable keeps its contents across a recompile, unless its initialiser has changed. The new
---contents are then copied from a second instance of the module, which comes from the cache.
---@param source string
---@param old table<string, gpulua.repl.Part>
---@param defined table<string, gpulua.repl.Part>
local function apply_initializers(source, old, defined)
  local pristine
  for name, part in pairs(defined) do
    local is_changed = part.has_initializer and old[name] and old[name].text ~= part.text
    if is_changed and part.kind == "variable" and bound[name] and not part.mentions["&"] then
      pristine = pristine or native.compile(source)
      pcall(bound[name].copy, bound[name], methods.global(pristine, name))
    end
  end
  if pristine then
    methods.free(pristine)
  end
end

---Skips warnings that a definition is unused, since the next one may well use it.
---@param log string
local function show_new_warnings(log)
  for warning in (log:gsub("\n+(%S)", "\0%1") .. "\0"):gmatch "(.-)\0" do
    local unused = warning:match '^[^\n]-#177%-D: %a+ "[^"(]-([%w_]+)["(]'
    if warning ~= "" and not shown_warnings[warning] and not cuda.definitions[unused] then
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
  local source, old, defined = program.source(merged), cuda.definitions, parts_by_name(additions)
  local log
  module, log = native.compile(source, module)
  units, cuda.definitions = merged, parts_by_name(merged)
  for _, name in ipairs(sets.sorted(cuda.definitions)) do
    local short_name = global_name(name) or name
    cuda.definitions[short_name] = cuda.definitions[short_name] or cuda.definitions[name]
  end
  show_new_warnings(log)
  local names = update_globals(defined)
  apply_initializers(source, old, defined)
  return names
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
  return cuda.define(additions, function(part)
    return part == replaced or file and part.file == file
  end)
end

return cuda
