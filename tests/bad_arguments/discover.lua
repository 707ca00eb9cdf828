-- Finds everything that a script can call, so that new functions are tested without being listed.

local gpu = require "gpulua"

local function add_functions(found, prefix, functions, metatable)
  for name, value in pairs(functions) do
    if type(value) == "function" then
      found[#found + 1] = { name = prefix .. name, call = value, metatable = metatable }
    elseif type(value) == "table" and not metatable then
      add_functions(found, prefix .. name .. ".", value)
      add_functions(found, prefix .. name .. ".", getmetatable(value) or {})
    end
  end
end

-- Adds a class's metamethods, methods and properties. A property is read through __index.
local function add_class(found, class, metatable)
  add_functions(found, class .. ".", metatable, metatable)
  for name, member in pairs(metatable.members or {}) do
    local function read(object)
      return metatable.__index(object, name)
    end
    local call = type(member) == "function" and member or read
    found[#found + 1] = { name = class .. "." .. name, call = call, metatable = metatable }
  end
end

-- Returns a sorted list of { name, call, metatable }. `objects` is needed to find what is not a
-- registered class: shapes, and the iterators that __pairs returns.
return function(objects)
  local found = {}
  add_functions(found, "gpu.", gpu)
  for _, value in pairs(debug.getregistry()) do
    if type(value) == "table" and rawget(value, "members") then
      add_class(found, value.__name:match "^gpulua%.(.*)", value)
    end
  end
  add_class(found, "shape", getmetatable(objects.shape))
  for name, object in pairs(objects) do
    local metatable = getmetatable(object)
    if metatable.__pairs then
      add_functions(found, name .. ".", { iterator = (metatable.__pairs(object)) }, metatable)
    end
  end
  table.sort(found, function(a, b)
    return a.name < b.name
  end)
  return found
end
