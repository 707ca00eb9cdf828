-- Tracks the nesting of Lua code, a line at a time, to tell when an entry cannot be complete yet.
-- Parsing a long paste again after each of its lines would take quadratic time.

local nesting = {}

local DEPTHS =
  { ["function"] = 1, ["do"] = 1, ["if"] = 1, ["repeat"] = 1, ["end"] = -1, ["until"] = -1 }
for opener, closer in ("(){}[]"):gmatch "(.)(.)" do
  DEPTHS[opener], DEPTHS[closer] = 1, -1
end

---A quoted string that is never closed ends with its line.
---@param line string
---@param first integer
---@return integer last
local function end_of_literal(line, first)
  local special = "[\\" .. line:sub(first, first) .. "]"
  local at = line:find(special, first + 1)
  while at and line:sub(at, at) == "\\" do
    at = line:find(special, at + 2)
  end
  return at or #line
end

---@return fun(line: string): boolean # Takes the next line, and tells whether more must follow.
function nesting.start()
  local depth, token = 0, ""
  local closer ---@type string? # What ends the long string or comment that is open.
  return function(line)
    local at = line:find "%S"
    while at do
      local level, past = line:match("^%[(=*)%[()", line:match("^%-%-()", at) or at)
      if closer then
        local _, last = line:find(closer, at, true)
        past, closer = (last or #line) + 1, not last and closer or nil
      elseif level then
        closer, token = "]" .. level .. "]", "]"
      elseif line:find("^%-%-", at) then
        break
      else
        token = line:match("^[%w_]+", at) or line:sub(at, at)
        depth = depth + (DEPTHS[token] or 0)
        past = token:find "^[\"']" and end_of_literal(line, at) + 1 or at + #token
      end
      at = line:find("%S", past)
    end
    local is_operator = token:find "^[-+*/%%^,.=<>~&|]" ~= nil or token == "and" or token == "or"
    return depth > 0 or closer ~= nil or is_operator
  end
end

return nesting
