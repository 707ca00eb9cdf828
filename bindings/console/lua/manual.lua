-- Parses the annotations in bindings/meta into topics. bindings/meta/gpulua.lua describes the format.

local native = require "native"

---A parameter, a result or a field.
---@class gpulua.repl.Detail
---@field name string # With a ? if it is optional. Empty for a result that has none.
---@field type string
---@field note string

---@class gpulua.repl.Topic
---@field name string # Such as "gpu.map", "Array:sum" or "Array".
---@field section string
---@field description string[]
---@field parameters? string # For a function.
---@field bases? string # For a class.
---@field meaning? string # For an alias.
---@field param gpulua.repl.Detail[]
---@field field gpulua.repl.Detail[]
---@field return gpulua.repl.Detail[]

local manual = {
  ---@type gpulua.repl.Topic[]
  topics = {},
  ---@type table<string, gpulua.repl.Topic>
  by_name = {},
}

---@param topic gpulua.repl.Topic
---@param tag string
---@param text string
local function read_tag(topic, tag, text)
  local body, note = text:gsub("gpulua%.", ""):match "^([^#]*[^#%s])%s*#?%s*(.*)"
  local first, rest = body:match "^(%S+)%s*(.*)"
  if tag == "class" then
    topic.name, topic.bases = first:gsub(":$", ""), rest
  elseif tag == "alias" then
    topic.name, topic.meaning = first, rest
  elseif tag == "return" then
    table.insert(topic[tag], { name = "", type = body, note = note })
  elseif tag == "param" or tag == "field" then
    table.insert(topic[tag], { name = first, type = rest, note = note })
  end
end

---@param topic gpulua.repl.Topic
---@param line string
local function read_line(topic, line)
  local tag, text = line:match "^%-%-%-@(%a+) (.+)"
  local name, parameters = line:match "^function ([%w_.:]+)(%b())"
  if tag then
    read_tag(topic, tag, text)
  elseif line:find "^%-%-%-[^@]" then
    table.insert(topic.description, line:sub(4))
  else
    topic.name, topic.parameters = name or line:match "^(gpu%.[%w_]+) =" or topic.name, parameters
  end
end

---A class may be declared again in another file, which adds fields to it.
---@param topic gpulua.repl.Topic
local function add(topic)
  local known = manual.by_name[topic.name]
  if known then
    table.move(topic.field, 1, #topic.field, #known.field + 1, known.field)
    if #topic.description > 0 then
      known.description, known.bases = topic.description, topic.bases
    end
  elseif topic.name ~= "" then
    manual.by_name[topic.name] = topic
    table.insert(manual.topics, topic)
  end
end

local files = native.descriptions()
table.sort(files, function(a, b) -- the main file first
  return #a > #b
end)
for _, file in ipairs(files) do
  local section = ""
  for entry in (file .. "\n\n"):gmatch "(.-)\n\n" do
    section = entry:match "^%-%- # ([^\n]*)" or section
    local topic =
      { name = "", section = section, description = {}, param = {}, field = {}, ["return"] = {} }
    for line in entry:gmatch "[^\n]+" do
      read_line(topic, line)
    end
    add(topic)
  end
end

return manual
