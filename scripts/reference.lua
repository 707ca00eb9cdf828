-- Prints docs/reference.md, from bindings/meta as the REPL's help reads it.
--
--   build/gpulua scripts/reference.lua > docs/reference.md

local root = arg[0]:gsub("[^/]*$", "..", 1)

local HEADER = [[
# Reference

<!-- Edit bindings/meta, and then: build/gpulua scripts/reference.lua > docs/reference.md -->

Every function, method and property of the module `gpu`. A `?` marks what may be left out or be `nil`.
Failures raise, times are seconds and sizes are bytes. `help` in [the REPL](repl.md) gives the same, with
each parameter's type.
]]

---@return string[] # The checkout's files, which may be newer than those built into the command.
local function descriptions()
  local folder = "'" .. root:gsub("'", [['\'']]) .. "/bindings/meta'"
  local listing <close> = assert(io.popen("ls " .. folder .. "/*.lua"))
  local texts = {}
  for path in listing:lines() do
    local file <close> = assert(io.open(path))
    texts[#texts + 1] = file:read "a"
  end
  return texts
end

package.loaded.native = { descriptions = descriptions }
local manual = dofile(root .. "/bindings/console/lua/manual.lua")

---@param text string
---@return string
local function code(text)
  return text == "" and "" or "`" .. text .. "`"
end

---@param type string
---@return string
local function link(type)
  return ("[%s](#%s)"):format(type, type:lower())
end

---@param text string
---@return string # With a backslash before each `<` and `*` outside code, which would be markup.
local function prose(text)
  return (
    text:gsub("([^`]*)(`?[^`]*`?)", function(plain, quoted)
      return plain:gsub("[<*]", "\\%0") .. quoted
    end)
  )
end

---@param name string
---@param type string
---@param meaning string
---@return string
local function row(name, type, meaning)
  local cells = { code(name), code(type), prose(meaning) }
  for i, cell in ipairs(cells) do
    cells[i] = cell:gsub("|", "\\|")
  end
  return "| " .. table.concat(cells, " | ") .. " |"
end

---@param topic gpulua.repl.Topic
---@return string
local function function_row(topic)
  local parameters, results, notes = {}, {}, { table.concat(topic.description, " ") }
  for i, parameter in ipairs(topic.param) do
    parameters[i] = parameter.name
    local name = parameter.name:match "[^?]*"
    local note = name == "options" and link(parameter.type) .. "." or parameter.note
    notes[#notes + 1] = note ~= "" and code(name) .. ": " .. note or nil
  end
  for i, result in ipairs(topic["return"]) do
    results[i] = result.type:gsub(" ([%w_]+)$", "")
    local label = #topic["return"] == 1 and "Result: " or ("Result %d: "):format(i)
    notes[#notes + 1] = result.note ~= "" and label .. result.note or nil
  end
  local call = ("%s(%s)"):format(topic.name, table.concat(parameters, ", "))
  return row(call, table.concat(results, ", "), table.concat(notes, " "))
end

local page = { HEADER }

---@param format string
---@param ... string
local function paragraph(format, ...)
  page[#page + 1] = format:format(...) .. "\n"
end

---@param heading string
---@param rows string[]
local function tabulate(heading, rows)
  if #rows > 0 then
    paragraph("| %s | meaning |\n| --- | --- | --- |\n%s", heading, table.concat(rows, "\n"))
  end
end

---@param topic gpulua.repl.Topic
local function describe_type(topic)
  local text = prose(table.concat(topic.description, " "))
  if topic.meaning then
    text = ("%s It is %s."):format(text, code(topic.meaning))
  elseif topic.bases ~= "" then
    text = ("%s It extends %s."):format(text, link(topic.bases))
  end
  paragraph("### %s\n\n%s", topic.name, text)
  local rows = {}
  for i, field in ipairs(topic.field) do
    rows[i] = row(field.name, field.type, field.note)
  end
  tabulate("field | type", rows)
end

local sections, by_name = {}, {}
for _, topic in ipairs(manual.topics) do
  local section = by_name[topic.section]
  if not section then
    section = { name = topic.section, functions = {}, types = {} }
    sections[#sections + 1], by_name[topic.section] = section, section
  end
  if topic.parameters then
    table.insert(section.functions, function_row(topic))
  else
    table.insert(section.types, topic)
  end
end

for _, section in ipairs(sections) do
  paragraph("## %s", section.name)
  tabulate("function | gives", section.functions)
  for _, topic in ipairs(section.types) do
    describe_type(topic)
  end
end
io.write(table.concat(page, "\n"))
