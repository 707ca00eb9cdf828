-- Colour, which only a terminal gets, and the REPL's messages.

local frontend = require "frontend"

local style = {}

local CODES =
  { error = 31, string = 32, number = 33, warning = 35, object = 36, faint = 2, bold = 1 }
local DEFAULT_WIDTH = 80

---@param role "error"|"string"|"number"|"warning"|"object"|"faint"|"bold"
---@param text string
---@return string
function style.with_colour(role, text)
  return ("\27[%dm"):format(CODES[role]) .. text .. "\27[0m"
end

---Colours text for style.say, if the frontend has colour.
---@param role "error"|"string"|"number"|"warning"|"object"|"faint"|"bold"
---@param text string
---@return string
function style.paint(role, text)
  return frontend.has_colour and style.with_colour(role, text) or text
end

---@param text string
---@return integer # Its width on the screen, not counting colour codes.
function style.length(text)
  local _, length = text:gsub("\27%[%d+m", ""):gsub("[^\128-\191]", "")
  return length
end

---@return integer
function style.width()
  return frontend.width and frontend.width() or DEFAULT_WIDTH
end

---Puts as many words on each line as fit.
---@param words string[]
---@param indent string
---@return string
function style.fill(words, indent)
  local lines, width = {}, style.width()
  for _, word in ipairs(words) do
    if #lines > 0 and style.length(lines[#lines] .. word) + 1 < width then
      lines[#lines] = lines[#lines] .. " " .. word
    else
      lines[#lines + 1] = indent .. word
    end
  end
  return table.concat(lines, "\n")
end

---@param text string
function style.say(text)
  frontend.write(text)
end

---@param text string
function style.warn(text)
  frontend.write(text, "warning")
end

---@param text string
function style.fail(text)
  frontend.write(text, "error")
end

return style
