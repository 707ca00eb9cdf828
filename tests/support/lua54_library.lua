-- The parts of Lua 5.4's library that the tests use and LuaJIT lacks. Only the tests get this
-- environment, so the gpulua module still sees LuaJIT's own globals.

local ffi = require "ffi"

local function extend(library, additions)
  return setmetatable(additions, { __index = library })
end

-- Iterates over a string.pack format. It supports < and >, f and d, and i, I and s with a size.
local function each_field(format)
  local is_big_endian = format:find "^>" ~= nil
  local fields = format:gsub("^[<>]", ""):gmatch "(.)(%d*)"
  return function()
    local kind, digits = fields()
    assert(not kind or kind:find "[fdiIs]", format)
    return kind, tonumber(digits) or kind == "d" and 8 or 4, is_big_endian
  end
end

local CELLS = { f = "float[1]", d = "double[1]", i = "int64_t[1]", I = "uint64_t[1]" }

local function pack(format, ...)
  local values, parts = { ... }, {}
  for kind, size, is_big_endian in each_field(format) do
    local value, text = values[#parts + 1], ""
    if kind == "s" then
      kind, value, text = "I", #value, value
    end
    local bytes = ffi.string(ffi.new(CELLS[kind], value), size)
    parts[#parts + 1] = (is_big_endian and bytes:reverse() or bytes) .. text
  end
  return table.concat(parts)
end

local function unpack_fields(format, packed, at)
  local results = {}
  at = at or 1
  for kind, size, is_big_endian in each_field(format) do
    local bytes = packed:sub(at, at + size - 1)
    bytes = is_big_endian and bytes:reverse() or bytes
    local sign = kind == "i" and bytes:byte(-1) >= 0x80 and "\255" or "\0"
    local cell = ffi.new(CELLS[kind])
    ffi.copy(cell, bytes .. sign:rep(8), ffi.sizeof(cell))
    results[#results + 1], at = tonumber(cell[0]), at + size
  end
  results[#results + 1] = at
  return unpack(results)
end

local function packsize(format)
  local total = 0
  for _, size in each_field(format) do
    total = total + size
  end
  return total
end

local function number_type(value)
  return type(value) == "number" and (value % 1 == 0 and "integer" or "float") or nil
end

-- The smallest and largest int64 values that a double holds exactly.
local MIN_INTEGER, MAX_INTEGER = -2 ^ 63, 2 ^ 63 - 2 ^ 10

local function random(...)
  if ... == 0 and select("#", ...) == 1 then
    return math.random(MIN_INTEGER, MAX_INTEGER)
  end
  return math.random(...)
end

local function next_item(list, i)
  local value = list[i + 1]
  if value ~= nil then
    return i + 1, value
  end
end

return extend(_G, {
  ipairs = function(list)
    return next_item, list, 0
  end,
  pairs = function(value)
    return ((getmetatable(value) or {}).__pairs or pairs)(value)
  end,
  math = extend(
    math,
    { type = number_type, random = random, mininteger = MIN_INTEGER, maxinteger = MAX_INTEGER }
  ),
  string = extend(string, { pack = pack, unpack = unpack_fields, packsize = packsize }),
  table = extend(table, {
    pack = function(...)
      return { n = select("#", ...), ... }
    end,
    unpack = unpack,
  }),
})
