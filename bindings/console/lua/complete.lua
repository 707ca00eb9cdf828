-- Tab completion. It reads tables with rawget and knows gpulua's own objects, so it runs none of
-- the user's code and compiles nothing.

local commands = require "commands"
local cuda = require "cuda"
local gpu = require("native").gpu
local locals = require "locals"
local native = require "native"
local sets = require "sets"

local complete = {}

local MAX_INHERITANCE, MAX_CONTEXT = 16, 200
local INDENT = "  "
local HARMLESS_PROPERTIES = sets.of "info attributes device module dtype"
local CUDA_WORDS =
  sets.of [[__global__ __device__ __constant__ __shared__ __syncthreads __restrict__
  threadIdx blockIdx blockDim gridDim atomicAdd]]

local classes = native.classes()

---The tables that indexing the value would search: its class, itself, and its __index tables.
---@param value any
---@return table[]
local function tables_of(value)
  local tables = { classes[native.class_of(value)] }
  for _ = 1, MAX_INHERITANCE do
    tables[#tables + 1] = type(value) == "table" and value or nil
    local metatable = debug.getmetatable(value)
    value = metatable and rawget(metatable, "__index")
    if type(value) ~= "table" then
      break
    end
  end
  return tables
end

---@param value any
---@param name string
---@return any
local function member(value, name)
  local class = native.class_of(value)
  if class and HARMLESS_PROPERTIES[name] and classes[class][name] then
    local is_there, property = pcall(function()
      return value[name]
    end)
    return is_there and property or nil
  end
  for _, fields in ipairs(tables_of(value)) do
    if rawget(fields, name) ~= nil then
      return rawget(fields, name)
    end
  end
end

---The value of a path such as `a.b`. The only call that the path may contain is `gpu.device()`.
---@param path string
---@return any
function complete.resolve(path)
  local value
  for separator, name, call in path:gmatch "([.:]?)([%w_]+)([()]*)" do
    if separator == "" then
      value = locals.lookup(name)
    else
      value = member(value, name)
    end
    if call ~= "" then
      value = call == "()" and rawequal(value, gpu.device) and gpu.device() or nil
    end
  end
  return value
end

---@param value any
---@param methods_only boolean
---@return gpulua.repl.Set
local function member_names(value, methods_only)
  local names, class = {}, native.class_of(value)
  for _, fields in ipairs(tables_of(value)) do
    for key, field in next, fields do
      local is_name = type(key) == "string" and key:find "^[%a_][%w_]*$"
      if is_name and (type(field) == "function" or not methods_only) then
        names[key] = true
      end
    end
  end
  if class == "module" and not methods_only then
    for _, name in ipairs(native.kernel_names(value)) do
      names[name] = name:find "^[%w_]+$" and true or nil
    end
  elseif (class == "info" or class == "element") and not methods_only then
    for key in pairs(value) do
      names[key] = true
    end
  end
  return names
end

---@param line string
---@return string start # The part of the word that has been typed.
---@return table<string, any> candidates
local function find_candidates(line)
  local names, start = {}, line:match "^%s*:(%a*)$"
  local command, argument = line:match "^%s*:(%a+)%s+(.*)"
  if start then
    for _, known in ipairs(commands.list) do
      names[known.name .. (known.argument and " " or "")] = true
    end
    return start, names
  elseif command == "load" or command == "save" then
    local listing = native.list_folder(argument:match "^.*/" or ".", command == "load")
    for name in listing:gmatch "[^\n]+" do
      names[name] = true
    end
    return argument:match "[^/]*$", names
  elseif command == "edit" then
    return argument, cuda.definitions
  end
  -- Find the path before the cursor. "()" is briefly written as \1, so that it counts as part of it.
  local path = line
    :sub(-MAX_CONTEXT)
    :gsub("%.%.", " ")
    :gsub("%(%)", "\1")
    :match("[%w_.:\1]*$")
    :gsub("\1", "()")
  local owner, separator, name = path:match "^(.*)([.:])([%w_]*)$"
  if owner then
    return name, member_names(complete.resolve(owner), separator == ":")
  end
  for _, more in ipairs { member_names(_G, false), locals.cells, locals.KEYWORDS, CUDA_WORDS } do
    sets.add(names, sets.sorted(more))
  end
  return path, names
end

---@param matches string[] # In order.
---@return string
local function common_start(matches)
  local first, last, length = matches[1], matches[#matches], 0
  while length < #first and first:byte(length + 1) == last:byte(length + 1) do
    length = length + 1
  end
  return first:sub(1, length)
end

---@param text string # The text before the cursor.
---@return string insertion # Text to insert at the cursor.
---@return string[] matches # The words that could be meant, in order.
function complete.line(text)
  local line = text:reverse():match("^[^\n]*"):reverse()
  if not line:find "%S" then
    return INDENT, {}
  end
  local start, candidates = find_candidates(line)
  local matches = {}
  for name in pairs(candidates) do
    matches[#matches + 1] = name:sub(1, #start) == start and name or nil
  end
  table.sort(matches)
  return #matches > 0 and common_start(matches):sub(#start + 1) or "", matches
end

return complete
