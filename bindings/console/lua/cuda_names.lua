-- What one top-level declaration or directive declares, judged from its tokens alone.

local sets = require "sets"

local names = {}

---@class gpulua.repl.Meaning
---@field kind "kernel"|"template"|"variable"|"macro"|"conditional"|"other" # "template" means a kernel template, and "variable" a device variable.
---@field keys string[] # A later declaration with one of these replaces it.
---@field names string[] # What other code calls the things that it declares.
---@field cancels? string # Another key that it replaces: that of an #undef of the same macro.
---@field is_opaque? boolean # Later code may need it without naming it.
---@field is_forward? boolean # It only declares what is defined elsewhere.
---@field has_initializer? boolean
---@field is_type? boolean
---@field variant? string # For a function, what else than its key can make it an overload.
---@field associated? string[] # For a function or a specialisation, the tokens of its parameters or arguments.
---@field header? "user"|"library"|"plain" # For an #include. A plain header is the toolkit's, and has no templates.
---@field uses_anything? boolean # It may use a name that is not among its tokens.

---A token, or a bracket with all that it holds.
---@class gpulua.repl.Item
---@field text string
---@field inner string[]
---@field in_value boolean # Whether it is part of an `= value`.

local CLOSERS = { ["("] = ")", ["["] = "]", ["{"] = "}", ["<"] = ">" }
local ATTRIBUTES = sets.of [[__launch_bounds__ __cluster_dims__ __maxnreg__ __align__ __attribute__
  __declspec alignas decltype]]
local TAGS = sets.of "struct class union enum"
local TYPE_KEYWORDS = { "struct", "class", "union", "enum", "typedef", "using" }
local TYPE_WORDS = sets.of "void bool char short int long float double signed unsigned"
local QUALIFIERS = sets.of "const volatile __restrict__ __restrict & struct"
local AFTER_NAME = sets.of "[ = , ; {"
local DEVICE_SPACES = { "__device__", "__constant__", "__managed__" }
local CONDITIONALS = sets.of "if ifdef ifndef elif else endif"

---@param token string
---@return boolean
local function is_word(token)
  return token:find "^[%a_][%w_]*$" ~= nil
end

---@param tokens string[]
---@param first integer
---@return integer last
local function end_of_group(tokens, first)
  local opener, depth, parentheses = tokens[first], 0, 0
  for at = first, #tokens do
    local token = tokens[at]
    if opener == "<" and (token == "(" or token == ")") then
      parentheses = parentheses + (token == "(" and 1 or -1)
    elseif parentheses == 0 and (token == opener or token == CLOSERS[opener]) then
      depth = depth + (token == opener and 1 or -1)
      if depth == 0 then
        return at
      end
    end
  end
  return #tokens
end

---The top level of the tokens, without attributes.
---@param tokens string[]
---@return gpulua.repl.Item[]
local function outline(tokens)
  local items, at, in_value = {}, 1, false
  while at <= #tokens do
    local token, last = tokens[at], at
    in_value = token == "=" or (in_value and token ~= ",")
    if ATTRIBUTES[token] and tokens[at + 1] == "(" then
      last = end_of_group(tokens, at + 1)
    elseif token == "operator" then -- its name runs up to the parameters, and may itself be ()
      repeat
        last = math.min(last + 1, #tokens)
      until last == #tokens or tokens[last + 1] == "("
      local name = table.concat(tokens, "", at, last)
      items[#items + 1] = { text = name, inner = {}, in_value = in_value }
    else
      if CLOSERS[token] and not (token == "<" and in_value) then
        last = end_of_group(tokens, at)
      end
      local inner = table.move(tokens, at + 1, last - 1, 1, {})
      items[#items + 1] = { text = token, inner = inner, in_value = in_value }
    end
    at = last + 1
  end
  return items
end

---@param items gpulua.repl.Item[]
---@param at integer
---@return string
local function text_at(items, at)
  return items[at] and items[at].text or ""
end

---@param item gpulua.repl.Item
---@return string
local function spelling(item)
  return item.text .. table.concat(item.inner, " ")
end

---The items between the commas, each without its `= value`.
---@param tokens string[]
---@return gpulua.repl.Item[][]
local function split_list(tokens)
  local list = { {} }
  for _, item in ipairs(outline(tokens)) do
    if item.text == "," then
      list[#list + 1] = {}
    elseif not item.in_value and not QUALIFIERS[item.text] then
      table.insert(list[#list], item)
    end
  end
  return list
end

---What tells overloads apart: the parameters without their names.
---@param parameters string[]
---@return string[]
local function parameter_types(parameters)
  local types = {}
  for _, items in ipairs(split_list(parameters)) do
    for i, item in ipairs(items) do
      local is_name = i > 1 and is_word(item.text) and not TYPE_WORDS[item.text]
      if not is_name or text_at(items, i - 1) == "::" then
        types[#types + 1] = item.text == "[" and "*" or spelling(item)
      end
    end
    types[#types + 1] = ","
  end
  return types
end

---@param items gpulua.repl.Item[]
---@return integer? position # Of the parameter list, if this is a function.
local function find_parameters(items)
  for at, item in ipairs(items) do
    if item.text == "=" or item.text == "{" or item.text == "typedef" then
      return nil
    elseif item.text == "(" then
      return at > 1 and item.inner[1] ~= "*" and at or nil
    end
  end
end

---@param items gpulua.repl.Item[]
---@param at integer # The position of the parameter list.
---@param is_template boolean
---@return string
local function describe_variant(items, at, is_template)
  local marks = {}
  for i, item in ipairs(items) do
    if i < at and is_template or i > at and item.text == "const" then
      marks[#marks + 1] = spelling(item)
    end
  end
  for parameter in table.concat(items[at].inner, " "):gmatch "[^,]+" do
    local is_const = parameter:find "%f[%w_]const .*[*&]" ~= nil
    marks[#marks + 1] = (is_const and "const" or "") .. parameter:gsub("[^&]", "")
  end
  return table.concat(marks, " ")
end

---A function's key includes its parameter types. A kernel's does not, since Lua has one global for
---each name.
---@param items gpulua.repl.Item[]
---@param at integer
---@param words gpulua.repl.Set
---@return gpulua.repl.Meaning
local function describe_function(items, at, words)
  local is_specialised = text_at(items, at - 1) == "<"
  local name_at = at - (is_specialised and 2 or 1)
  local name, types = text_at(items, name_at), parameter_types(items[at].inner)
  local key = name .. (is_specialised and spelling(items[at - 1]) or "")
  if text_at(items, name_at - 1) == "::" then
    key = text_at(items, name_at - 2) .. "::" .. key
  end
  if not words.__global__ then
    key = key .. "(" .. table.concat(types, " ")
  end
  local variant = describe_variant(items, at, words.template)
  if text_at(items, #items) == ";" then
    return { kind = "other", keys = { "declare " .. key }, names = { name }, is_forward = true }
  elseif not is_word(name) then
    return { kind = "other", keys = { key }, names = types, is_opaque = true, variant = variant }
  end
  local kind = not words.__global__ and "other" or words.template and "template" or "kernel"
  local associated = table.move(items[at].inner, 1, #items[at].inner, 1, {})
  local arguments = is_specialised and items[at - 1].inner or {}
  table.move(arguments, 1, #arguments, #associated + 1, associated)
  local meaning = { kind = kind, keys = { key }, names = { name }, associated = associated }
  meaning.variant = kind == "other" and variant or nil
  return meaning
end

---@param meaning gpulua.repl.Meaning
---@param name string
---@param key? string
local function declare(meaning, name, key)
  table.insert(meaning.names, name)
  table.insert(meaning.keys, key or name)
end

---type = ("struct" | "class" | "union" | "enum" "class"?) name? arguments? (":" bases)? body?
---@param meaning gpulua.repl.Meaning
---@param items gpulua.repl.Item[]
---@param at integer
---@return integer next
local function describe_type(meaning, items, at)
  local name_at = TAGS[text_at(items, at + 1)] and at + 2 or at + 1
  local name, body = text_at(items, name_at), name_at
  while items[body] and items[body].text ~= "{" and items[body].text ~= "=" do
    body = body + 1
  end
  if text_at(items, body) ~= "{" then
    meaning.is_forward = text_at(items, name_at + 1) == ";" or text_at(items, name_at + 1) == name
    if meaning.is_forward then
      declare(meaning, name, "declare " .. name)
    end
    return meaning.is_forward and #items + 1 or name_at + 1
  end
  if is_word(name) then
    local arguments = text_at(items, name_at + 1) == "<" and spelling(items[name_at + 1]) or ""
    declare(meaning, name, name .. arguments)
    meaning.associated = arguments ~= "" and items[name_at + 1].inner or nil
  end
  local is_plain_enum = items[at].text == "enum" and name_at == at + 1
  for _, enumerator in ipairs(is_plain_enum and split_list(items[body].inner) or {}) do
    if enumerator[1] then
      declare(meaning, enumerator[1].text)
    end
  end
  return body + 1
end

---Types, aliases and variables.
---@param items gpulua.repl.Item[]
---@param words gpulua.repl.Set
---@return gpulua.repl.Meaning
local function describe_data(items, words)
  local kind = sets.has_any(words, DEVICE_SPACES) and "variable" or "other"
  local meaning = { kind = kind, keys = {}, names = {}, has_initializer = words["="] }
  local at = 1
  while items[at] do
    local item = items[at]
    if TAGS[item.text] and not item.in_value then
      at = describe_type(meaning, items, at) - 1
    elseif not item.in_value and item.text == "(" and item.inner[1] == "*" and item.inner[2] then
      declare(meaning, item.inner[2])
    elseif not item.in_value and is_word(item.text) and AFTER_NAME[text_at(items, at + 1)] then
      declare(meaning, item.text)
    end
    at = at + 1
  end
  meaning.is_opaque = #meaning.keys == 0 or (words.using and words.namespace)
  meaning.is_type = kind == "other" and sets.has_any(words, TYPE_KEYWORDS)
  return meaning
end

---Whether a brace after these tokens opens a function's body, which no semicolon follows.
---@param tokens string[]
---@return boolean
function names.is_function_head(tokens)
  return tokens[#tokens] ~= "=" and find_parameters(outline(tokens)) ~= nil
end

---Whether the tokens are MACRO(arguments) and no more.
---@param tokens string[]
---@return boolean
function names.is_macro_call(tokens)
  local is_call = tokens[2] == "(" and tokens[#tokens] == ")" and not ATTRIBUTES[tokens[1]]
  return is_call and end_of_group(tokens, 2) == #tokens
end

---@param tokens string[]
---@return gpulua.repl.Meaning
function names.describe_declaration(tokens)
  local items, words = outline(tokens), {}
  for _, item in ipairs(items) do
    words[item.text] = true
  end
  local parameters = find_parameters(items)
  if parameters == 2 and #items <= 3 then -- a macro, which may declare anything
    local key = spelling(items[1]) .. spelling(items[2])
    return { kind = "other", keys = { key }, names = {}, is_opaque = true }
  end
  return parameters and describe_function(items, parameters, words) or describe_data(items, words)
end

---@param operand string # Of an #include, without spaces.
---@return "user"|"library"|"plain"
local function classify_header(operand)
  local is_plain = operand:find "^<[%w_]+%.h>" or operand:find "^<cstd" or operand == "<cmath>"
  return is_plain and "plain" or operand:find "^<" and "library" or "user"
end

---@param tokens string[] # From the #.
---@return gpulua.repl.Meaning
function names.describe_directive(tokens)
  local directive, name = tokens[2], tokens[3]
  if name and (directive == "define" or directive == "undef") then
    local key = ("#%s %s"):format(directive, name)
    local meaning = { kind = "macro", keys = { key }, names = { name } }
    meaning.cancels = "#undef " .. name
    meaning.uses_anything = table.concat(tokens, " "):find "# #" ~= nil
    return meaning
  elseif CONDITIONALS[directive] then
    return { kind = "conditional", keys = {}, names = {} }
  end
  local header = directive == "include" and classify_header(table.concat(tokens, "", 3)) or nil
  local meaning = { kind = "other", keys = {}, names = {}, is_opaque = true }
  meaning.header, meaning.uses_anything = header, header == "user"
  return meaning
end

return names
