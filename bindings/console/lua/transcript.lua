-- Records the entries that have succeeded, for :save and :edit.

local transcript = {}

---@type string[]
local statements = {}
---The Lua entries as they were typed.
---@type string[]
local entries = {}
local has_cuda = false

---A function holds at most 200 locals, so a long script goes on in a nested one.
local LOCALS_PER_FUNCTION = 150

---@param text string
---@return string
local function long_string(text)
  local level = "="
  while (text .. "]"):find("]" .. level .. "]", 1, true) do
    level = level .. "="
  end
  return ("[%s[\n%s]%s]"):format(level, text, level)
end

---Ends a comment in the text, so that a closing bracket can follow.
---@param text string
---@return string
local function before_bracket(text)
  return text:find("--", 1, true) and text .. "\n" or text
end

---@param text string
---@param is_expression boolean
---@param has_printed boolean
---@return string
local function as_statement(text, is_expression, has_printed)
  local code = text
  if is_expression and load(("print(%s\n)"):format(text)) then
    code = has_printed and ("print(%s)"):format(before_bracket(text)) or text
  elseif is_expression or not load(text .. "\ndo end") then -- it ends with a `return`
    local body = (is_expression and "return " or "") .. text
    code = ("(function(...) %s end)()"):format(before_bracket(body))
    code = has_printed and ("print(%s)"):format(code) or code
  end
  return code:find "^%s*%(" and ";" .. code or code
end

---@param text string
---@param is_expression boolean
---@param has_printed boolean
function transcript.add_lua(text, is_expression, has_printed)
  if text:find "%S" and not text:find "^%s*help%f[^%w_]%s*[^%s=]" then
    entries[#entries + 1] = text
    statements[#statements + 1] = as_statement(text, is_expression, has_printed)
  end
end

---@param text string
---@param origin gpulua.repl.Origin
---@param hidden string[] # The locals that were dropped, because the CUDA defined the same names.
function transcript.add_cuda(text, origin, hidden)
  local key, value = next(origin)
  local call = key and ("define_cuda(%s, { %s = %q })"):format(long_string(text), key, value)
  statements[#statements + 1] = call or ("define_cuda " .. long_string(text))
  for _, name in ipairs(hidden) do
    statements[#statements + 1] = ("local %s = _G.%s"):format(name, name)
  end
  has_cuda = true
end

---@param name string
---@return string? # The latest Lua entry that defines it.
function transcript.find_lua(name)
  local escaped = name:gsub("%p", "%%%0")
  for i = #entries, 1, -1 do
    local entry = entries[i]:gsub("^%s*local%s", "")
    if
      entry:find("^%s*function%s+" .. escaped .. "%s*%(")
      or entry:find("^%s*" .. escaped .. "%s*=[^=]")
    then
      return entries[i]
    end
  end
end

---@return string
function transcript.script()
  local lines, locals, depth = { 'local gpu = require "gpulua"' }, 0, 0
  lines[2] = has_cuda and 'local define_cuda = require "gpulua.cuda"' or nil
  lines[#lines + 1] = ""
  for _, statement in ipairs(statements) do
    local count = 0 -- an estimate of its top-level locals, which may be too high
    for list in ("\n" .. statement):gmatch "\nlocal%s([^=(\n]*)" do
      count = count + 1 + select(2, list:gsub(",", ""))
    end
    locals = locals + count
    if locals > LOCALS_PER_FUNCTION then
      lines[#lines + 1], locals, depth = "return (function(...)", count, depth + 1
    end
    lines[#lines + 1] = statement
  end
  return table.concat(lines, "\n") .. "\n" .. ("end)(...)\n"):rep(depth)
end

return transcript
