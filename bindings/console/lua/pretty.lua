-- Formats values for the REPL. The text stays short even for a large, deep or cyclic table.

local gpu = require("native").gpu
local style = require "style"

local pretty = {}

local MAX_DEPTH, MAX_ITEMS, MAX_FIELDS, MAX_IN_ALL, MAX_STRING = 4, 20, 50, 150, 100
local MAX_KEYS_READ = 10000

---@class gpulua.repl.Printing
---@field open table<table, true> # The tables that the value is inside.
---@field room integer # How many more entries may be shown.

---@param text string
---@return string
local function quote(text)
  local start = text:sub(1, MAX_STRING)
  if #text > MAX_STRING then
    start = start:gsub("[\192-\255][\128-\191]*$", "") -- the last character may be incomplete
  end
  local quoted = ("%q"):format(start):gsub("\\\n", "\\n")
  if not utf8.len(quoted) then
    quoted = quoted:gsub("[\128-\255]", function(byte)
      return "\\" .. byte:byte()
    end)
  end
  return #text > MAX_STRING and ("%s... (%d bytes)"):format(quoted, #text) or quoted
end

---@param a any
---@param b any
---@return boolean
local function key_order(a, b)
  if type(a) ~= type(b) then
    return type(a) < type(b)
  end
  return (type(a) == "string" or type(a) == "number") and a < b
end

---@param value table
---@param length integer
---@return any[] # The keys other than 1 to length, sorted.
local function other_keys(value, length)
  local keys = {}
  for key in next, value do
    if math.type(key) ~= "integer" or key < 1 or key > length then
      keys[#keys + 1] = key
      if #keys == MAX_KEYS_READ then
        break
      end
    end
  end
  table.sort(keys, key_order)
  return keys
end

---@param entries string[]
---@param depth integer
---@param are_short boolean # Whether several may share a line.
---@return string
local function enclose(entries, depth, are_short)
  local indent = ("  "):rep(depth)
  local line = "{ " .. table.concat(entries, ", ") .. " }"
  if #entries == 0 then
    return "{}"
  elseif not line:find "\n" and style.length(line) + 4 * depth < style.width() then
    return line
  end
  for i, entry in ipairs(entries) do
    entries[i] = entry .. ","
  end
  local inner = indent .. "  "
  local body = are_short and style.fill(entries, inner)
    or inner .. table.concat(entries, "\n" .. inner)
  return "{\n" .. body .. "\n" .. indent .. "}"
end

local format

---@param value table
---@param depth integer
---@param printing gpulua.repl.Printing
---@return string
local function format_table(value, depth, printing)
  local entries, length = {}, rawlen(value)
  local keys = other_keys(value, length)
  local function add_entries(count, limit, make)
    for i = 1, count do
      if i > limit or printing.room == 0 then
        local more = count == MAX_KEYS_READ and count == #keys and "many" or count - i + 1
        entries[#entries + 1] = style.paint("faint", ("... %s more"):format(more))
        return
      end
      printing.room = printing.room - 1
      entries[#entries + 1] = make(i)
    end
  end
  add_entries(length, MAX_ITEMS, function(i)
    return format(rawget(value, i), depth + 1, printing)
  end)
  add_entries(#keys, MAX_FIELDS, function(i)
    local key = keys[i]
    local is_name = type(key) == "string" and #key <= MAX_STRING and key:find "^[%a_][%w_]*$"
    local label = is_name and key or "[" .. format(key, MAX_DEPTH, printing) .. "]"
    return label .. " = " .. format(rawget(value, key), depth + 1, printing)
  end)
  return enclose(entries, depth, #keys == 0 and type(rawget(value, 1)) == "number")
end

---@param value any
---@param depth integer
---@param printing gpulua.repl.Printing
---@return string
function format(value, depth, printing)
  local kind, metatable = type(value), debug.getmetatable(value)
  if kind == "string" then
    return depth == 0 and value or style.paint("string", quote(value))
  elseif kind == "number" or kind == "boolean" or kind == "nil" then
    return style.paint("number", tostring(value))
  elseif rawequal(value, gpu.null) then -- a light userdata, which has no metatable of its own
    return style.paint("number", "gpu.null")
  elseif kind ~= "table" or metatable and rawget(metatable, "__tostring") then
    local text = tostring(value)
    return depth == 0 and text or style.paint("object", (text:gsub("\n.*", " ...")))
  elseif printing.open[value] then
    return style.paint("faint", "<cycle>")
  elseif depth >= MAX_DEPTH and next(value) ~= nil then
    return style.paint("faint", "{...}")
  end
  printing.open[value] = true
  local text = format_table(value, depth, printing)
  printing.open[value] = nil
  return text
end

---@param value any
---@return string
function pretty.format(value)
  return format(value, 0, { open = {}, room = MAX_IN_ALL })
end

return pretty
