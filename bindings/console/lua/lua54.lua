-- Adds to the REPL's own globals the parts of Lua 5.4's library that it uses and LuaJIT lacks.

---@type table<string, any>
local globals = rawget(_G, "getfenv")(1)

-- The bytes of one character of each length, after which only ASCII is left in valid text.
local SEQUENCES = {
  "[\194-\223][\128-\191]",
  "[\224-\239][\128-\191][\128-\191]",
  "[\240-\244][\128-\191][\128-\191][\128-\191]",
}

---@param text string
---@return integer?
local function utf8_length(text)
  for _, sequence in ipairs(SEQUENCES) do
    text = text:gsub(sequence, "?")
  end
  return not text:find "[\128-\255]" and #text or nil
end

---@param value any
---@return string?
local function number_type(value)
  return type(value) == "number" and (value % 1 == 0 and "integer" or "float") or nil
end

---@param ... any
---@return table
local function pack(...)
  return { n = select("#", ...), ... }
end

globals._ENV = globals
globals.utf8 = { len = utf8_length }
globals.math = setmetatable({ type = number_type }, { __index = math })
globals.table = setmetatable({ pack = pack, unpack = globals.unpack }, { __index = table })
globals.rawlen = globals.rawlen or function(list)
  return #list
end

return globals
