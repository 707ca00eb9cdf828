-- Decodes pictures as a terminal would. A picture has a width, a height, and at(x, y), which gives
-- { red, green, blue } and counts from 0.

local support = require "support"
local lu = support.luaunit

local decoders = {}

local DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

local function from_base64(text)
  lu.assertEquals(#text % 4, 0)
  return (
    text:gsub("....", function(group)
      local bits = 0
      for digit in group:gmatch "." do
        bits = bits << 6 | (digit == "=" and 0 or DIGITS:find(digit, 1, true) - 1)
      end
      return (">I3"):pack(bits):sub(1, 3 - #group:match "=*$")
    end)
  )
end

-- gzip has the same compression as zlib, in another wrapper. It complains of the missing checksum
-- only after it has written everything.
local function inflate(bytes)
  local path =
    support.write_file(support.folder() .. "/a.gz", "\31\139\8\0\0\0\0\0\0\3" .. bytes:sub(3))
  return support.shell("gzip -dc " .. support.quote(path)).out
end

-- `keys` are those of the first chunk, and `text` is all the chunks' Base64.
function decoders.kitty(keys, text)
  lu.assertEquals({ keys.a, keys.f, keys.o, keys.q }, { "T", "24", "z", "2" })
  local width, height, rgb = tonumber(keys.s), tonumber(keys.v), inflate(from_base64(text))
  lu.assertEquals(#rgb, 3 * width * height)
  local function at(x, y)
    local first = 3 * (y * width + x) + 1
    return { rgb:byte(first, first + 2) }
  end
  return { width = width, height = height, at = at }
end

-- `text` is what follows the "q". The picture also has `colours`, the size of its palette.
function decoders.sixel(text)
  local width, height, body = text:match '^"1;1;(%d+);(%d+)(.*)'
  local picture = { width = tonumber(width), height = tonumber(height), colours = 0 }
  local palette, pixels, colour, x, top = {}, {}, nil, 0, 0
  body = body:gsub("#(%d+);2;(%d+);(%d+);(%d+)", function(index, red, green, blue)
    palette[index] =
      { (red * 255 + 50) // 100, (green * 255 + 50) // 100, (blue * 255 + 50) // 100 }
    picture.colours = picture.colours + 1
    return ""
  end)
  for prefix, byte in body:gmatch "([#!%d]*)([-$?-~])" do
    local chosen, run = prefix:match "#(%d+)", prefix:match "!(%d+)"
    colour = chosen and palette[chosen] or colour
    if byte == "$" or byte == "-" then
      x, top = 0, byte == "-" and top + 6 or top
    else
      for _ = 1, tonumber(run) or 1 do
        for bit = 0, 5 do
          if (byte:byte() - 63) >> bit & 1 == 1 then
            pixels[(top + bit) * picture.width + x] = colour
          end
        end
        x = x + 1
      end
    end
  end
  function picture.at(column, row)
    return pixels[row * picture.width + column]
  end
  return picture
end

return decoders
