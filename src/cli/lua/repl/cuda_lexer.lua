-- Splits C++ into tokens a line at a time, so that a long entry is read only once.

local lexer = {}

---@class gpulua.repl.LexerState
---@field closer? string # What ends the comment or raw string that is open.

---@param token string?
---@return boolean
function lexer.is_word(token)
  return token ~= nil and token:find "^[%a_][%w_]*$" ~= nil
end

---@param text string # With any system's line breaks, and perhaps a byte-order mark.
---@return string[]
function lexer.lines(text)
  local lines = {}
  for line in (text:gsub("^\239\187\191", "") .. "\n"):gsub("\r\n?", "\n"):gmatch "(.-)\n" do
    lines[#lines + 1] = line
  end
  return lines
end

---A quote that is never closed, as in an #error, ends with its line.
---@param line string
---@param first integer
---@return integer last
function lexer.end_of_literal(line, first)
  local special = "[\\" .. line:sub(first, first) .. "]"
  local at = line:find(special, first + 1)
  while at and line:sub(at, at) == "\\" do
    at = line:find(special, at + 2)
  end
  return at or #line
end

---@param state gpulua.repl.LexerState
---@param line string
---@param first integer
---@return integer last
local function end_of_token(state, line, first)
  local delimiter, after = line:match('^[uUL]?8?R"([%w_]*)%(()', first)
  if delimiter then
    state.closer = ")" .. delimiter .. '"'
    return after - 1
  elseif line:find("^[\"']", first) then
    return lexer.end_of_literal(line, first)
  end
  local past = line:match("^%d[%w_.']*()", first)
    or line:match("^[%w_]+()", first)
    or line:match("^::()", first)
  return past and past - 1 or first
end

---@param state gpulua.repl.LexerState
---@param line string
---@return string[] tokens
---@return integer[] ends # The position of each one's last character.
function lexer.scan(state, line)
  local tokens, ends, at = {}, {}, 1
  while true do
    if state.closer then
      local _, last = line:find(state.closer, at, true)
      if not last then
        break
      end
      at, state.closer = last + 1, nil
    end
    local first = line:find("%S", at)
    if not first or line:find("^//", first) then
      break
    elseif line:find("^/%*", first) then
      at, state.closer = first + 2, "*/"
    else
      local last = end_of_token(state, line, first)
      tokens[#tokens + 1], ends[#ends + 1] = line:sub(first, last), last
      at = last + 1
    end
  end
  return tokens, ends
end

return lexer
