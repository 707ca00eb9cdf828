-- Gathers lines into entries: a command, a chunk of Lua, or some whole CUDA declarations.

local frontend = require "frontend"
local language = require "language"
local lua_nesting = require "lua_nesting"
local native = require "native"
local split = require "cuda_split"

local reader = {}

---@class gpulua.repl.Entry
---@field kind "command"|"lua"|"cuda"|"problem"|"cancelled"|"end"
---@field text string # For a problem, the message.
---@field units? gpulua.repl.Unit[]

---Up to this size Lua is parsed after every line, so that a mistake ends the entry at once. Past it,
---an unfinished paste is parsed only when it has doubled.
local MAX_EAGER_SIZE = 4096
local NOT_TEXT = "the input is binary data, not text, and was ignored"
local NOT_UTF8 = "the input is UTF-16, and was ignored; save it as UTF-8"

---Whether the latest entry that was not blank is CUDA, and there has been no pause since.
local is_in_paste = false
---A stack of lines to read before any new input, such as the rest of an entry from the history.
---@type string[]
local unread = {}

---@return boolean
function reader.has_input()
  return #unread > 0 or frontend.has_input()
end

---@param is_first boolean
---@return string? line # nil at the end of the input, and if the entry must be abandoned.
---@return gpulua.repl.Entry? abandoned # The reason: Ctrl-C, or input that is not text.
local function read_line(is_first)
  if #unread == 0 then
    local text, is_cancelled = frontend.read(is_first)
    if not text then
      return nil, is_cancelled and { kind = "cancelled", text = "" } or nil
    end
    local lines = split.lines(text)
    for i = #lines, 1, -1 do
      unread[#unread + 1] = lines[i]
    end
  end
  local line = table.remove(unread)
  if line:find "[%z\1-\8\14-\31]" then
    -- UTF-16 starts with a byte-order mark, or has a zero byte beside each ASCII character.
    local is_utf16 = line:find "^\255\254" or line:find "^\254\255" or line:find "[ -~]%z[ -~]%z"
    return nil, { kind = "problem", text = is_utf16 and NOT_UTF8 or NOT_TEXT }
  end
  return line
end

---@param text string
---@return string? chunk # The text to run. An expression has `return` put before it.
---@return string? problem
---@return boolean? is_unfinished
function reader.parse_lua(text)
  -- A call that ends with a semicolon is a statement, and prints nothing.
  if native.load_lua("return " .. text .. "\n;", "=stdin") then
    return "return " .. text
  end
  local statement, problem = native.load_lua(text, "=stdin")
  if statement then
    return text
  end
  local expression, expression_problem = native.load_lua("return " .. text, "=stdin")
  if expression then
    return "return " .. text
  end
  ---@cast problem -nil
  ---@cast expression_problem -nil
  local at_end = "^[^\n]* near '?<eof>"
  local is_unfinished = (problem:find(at_end) or expression_problem:find(at_end)) ~= nil
  problem = text:find "^%s*[%a_]" and problem or expression_problem
  local kernel, shape, arguments = text:match "^%s*([%w_]+)%s*<<<([^>]*)>>>%s*(%b())"
  if kernel then
    problem = ("%s\nhint: launch with %s { %s } %s"):format(problem, kernel, shape, arguments)
  end
  return nil, problem, is_unfinished
end

---@param lines string[]
---@return gpulua.repl.Entry
---@return boolean? is_unfinished
local function lua_entry(lines)
  local text = table.concat(lines, "\n")
  local chunk, problem, is_unfinished = reader.parse_lua(text)
  if chunk then
    return { kind = "lua", text = text }
  elseif not utf8.len(text) then
    return { kind = "problem", text = NOT_TEXT }
  end
  return { kind = "problem", text = problem }, is_unfinished
end

---@param lines string[] # The first line, to which the others are added.
---@return gpulua.repl.Entry
local function read_lua(lines)
  local must_go_on, size, parsed_size = lua_nesting.start(), 0, 0
  while true do
    size = size + #lines[#lines] + 1
    local may_skip = must_go_on(lines[#lines]) and reader.has_input()
    if not may_skip or size <= MAX_EAGER_SIZE or size >= 2 * parsed_size then
      parsed_size = size
      local entry, is_unfinished = lua_entry(lines)
      if not is_unfinished then
        return entry
      end
    end
    local line, abandoned = read_line(false)
    if not line then
      return abandoned or (lua_entry(lines))
    end
    lines[#lines + 1] = line
  end
end

---@param splitter gpulua.repl.Splitter
---@param line string
---@return boolean
local function starts_next_entry(splitter, line)
  local is_nested_kernel = splitter.braces > 0 and line:find "^__global__" ~= nil
  return splitter:is_between_statements()
    and (is_nested_kernel or line:find "^:%l+%f[ %z]" ~= nil or language.is_plainly_lua(line))
end

---A brace that is never closed must not swallow all later input. So an unfinished entry is dropped
---at a line that clearly starts the next entry, or when the user types two empty lines.
---@param lines string[] # The first line, to which the others are added.
---@return gpulua.repl.Entry
local function read_cuda(lines)
  local splitter = split.start()
  splitter:feed(lines[1])
  while splitter:awaited() do
    local has_given_up = frontend.is_editing and lines[#lines] == "" and lines[#lines - 1] == ""
    local line, abandoned
    if not has_given_up or reader.has_input() then
      line, abandoned = read_line(false)
    end
    if not line or starts_next_entry(splitter, line) then
      unread[#unread + 1] = line
      local message = "the CUDA ends where %s was expected, and was dropped"
      return abandoned or { kind = "problem", text = message:format(splitter:awaited()) }
    end
    lines[#lines + 1] = line
    splitter:feed(line)
  end
  return { kind = "cuda", text = table.concat(lines, "\n"), units = splitter.units }
end

---@param kind_of fun(name: string): string? # The kind of a name's CUDA definition, if it has one.
---@return gpulua.repl.Entry
function reader.read(kind_of)
  is_in_paste = is_in_paste and reader.has_input()
  local line, entry = read_line(true)
  if not line then
    return entry or { kind = "end", text = "" }
  end
  line = line:gsub("^=", "return ") -- as in lua5.4
  local lines = { line }
  if line:find "^%s*:[^:]" or line:find "^%s*:$" then
    entry = { kind = "command", text = line }
  else
    entry = language.is_cuda(line, kind_of, is_in_paste) and read_cuda(lines) or read_lua(lines)
  end
  is_in_paste = entry.kind == "cuda" or is_in_paste and not line:find "%S"
  if frontend.remember then
    frontend.remember(table.concat(lines, "\n"))
  end
  return entry
end

return reader
