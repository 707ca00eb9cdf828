-- The types of operands and results, by name. Each has:
--
--   register     the PTX type of the register that holds it
--   decode(word) what a reference sees: an integer, a float, a boolean, or { lower, upper }
--   edges        words that are tried in every combination
--   random()     a word, drawn so that carries, ties and overflows are common

local bits = require "instructions.bits"
local softfloat = require "instructions.softfloat"

local types = {}

local function pick(list)
  return list[math.random(#list)]
end

-- Random bits whose tail, of any length, is often at or beside a rounding boundary.
local function patterned(width)
  local tail = math.random(0, width)
  local half = 1 << tail - 1
  local ending = pick { 0, 1, half - 1, half, half, half + 1, -1, math.random(0), math.random(0) }
  return (math.random(0) << tail | ending & bits.mask(tail)) & bits.mask(width)
end

local function integer(width, signed)
  local top, middle = 1 << width - 1, 1 << width // 2
  return {
    register = "b" .. math.max(width, 16),
    width = width,
    signed = signed,
    decode = function(word)
      return bits.extend(word, width, signed)
    end,
    edges = { 0, 1, 2, 3, -1, -2, top - 1, top, top + 1, middle - 1, middle, -middle, middle // 2 },
    random = function()
      return patterned(pick { width, math.random(width) }) * pick { 1, -1 }
    end,
  }
end

for _, width in ipairs { 8, 16, 32, 64 } do
  types["s" .. width] = integer(width, true)
  types["u" .. width] = integer(width, false)
  types["b" .. width] = types["u" .. width]
end

-- A 32-bit operand that matters most between `least` and `most`.
local function ranged(least, most, edges)
  local ranged_type = integer(32, least < 0)
  ranged_type.edges = edges
  function ranged_type.random()
    return math.random(least, most)
  end
  return ranged_type
end

types.count = ranged(0, 70, { 0, 1, 15, 16, 31, 32, 33, 63, 64, 65, 256, 0x10001, 1 << 31, -1 })
types.byte_count = ranged(0, 70, { 0, 1, 31, 32, 33, 63, 64, 255 })
types.bit_position = ranged(0, 31, { 0, 1, 30, 31 })
types.bit_offset = ranged(-12, 12, { 0, 1, -1, 32, -32 })

types.pred = {
  register = "pred",
  decode = function(word)
    return word ~= 0
  end,
  edges = { 0, 1 },
  random = function()
    return math.random(0, 1)
  end,
}

-- The powers of two at which some integer or float type ends.
-- stylua: ignore
local LIMITS = {
  -150, -149, -133, -127, -126, -25, -24, -14, -1,
  0, 1, 7, 8, 15, 16, 23, 31, 32, 52, 63, 64, 127, 128,
}

local function float(exponent_width, fraction_width)
  local format = softfloat.format(exponent_width, fraction_width)
  local bias, ones, half = format.bias, bits.mask(fraction_width), 1 << fraction_width - 1
  local infinite, sign = bits.mask(exponent_width), 1 << exponent_width + fraction_width
  local function word(exponent, fraction)
    return math.max(0, math.min(infinite - 1, exponent)) << fraction_width | fraction
  end
  local function append_with_both_signs(list, words)
    for _, magnitude in ipairs(words) do
      table.insert(list, magnitude)
      table.insert(list, magnitude | sign)
    end
  end

  local one, infinity = word(bias, 0), infinite << fraction_width
  format.register = "b" .. 1 + exponent_width + fraction_width
  format.edges = {}
  append_with_both_signs(format.edges, { 0, 1, ones, ones + 1 }) -- the ends of the subnormals
  append_with_both_signs(format.edges, { word(bias - 1, 0), one - 1, one, one + 1 })
  append_with_both_signs(format.edges, { infinity - 1, infinity, infinity | 1, infinity | half })
  -- An instruction with one operand has room for more edges.
  format.lone_edges = { table.unpack(format.edges) }
  for _, limit in ipairs(LIMITS) do
    local power = word(bias + limit, 0)
    append_with_both_signs(
      format.lone_edges,
      { math.max(power - 1, 0), power, power + 1, power | half }
    )
  end
  function format.decode(encoded)
    return softfloat.decode(format, encoded)
  end
  function format.random()
    local exponent = pick {
      math.random(0, infinite),
      bias + math.random(-3, 3),
      bias + math.random(-3, 3),
      bias + math.random(-fraction_width - 2, fraction_width + 2),
      bias + pick(LIMITS) - math.random(0, 1),
      pick { math.random(0, 2), infinite - math.random(2) },
    }
    return word(exponent, patterned(fraction_width)) | pick { 0, sign }
  end
  return format
end

types.f16, types.bf16, types.f32, types.f64 = float(5, 10), float(8, 7), float(8, 23), float(11, 52)

local function pair_of(element)
  local edges = {}
  for i, edge in ipairs(element.edges) do
    edges[i] = edge | element.edges[(i + 6) % #element.edges + 1] << 16
  end
  return {
    register = "b32",
    element = element,
    decode = function(word)
      return { element.decode(word & 0xffff), element.decode(word >> 16 & 0xffff) }
    end,
    edges = edges,
    random = function()
      return element.random() | element.random() << 16
    end,
  }
end

types.f16x2, types.bf16x2 = pair_of(types.f16), pair_of(types.bf16)

-- Four bytes that are often equal or extreme, for the instructions that work on parts of a word.
types.bytes = integer(32, false)
function types.bytes.random()
  local word = 0
  for _ = 1, 4 do
    word = word << 8 | pick { 0, 1, 0x7f, 0x80, 0xff, math.random(0, 255), math.random(0, 255) }
  end
  return word
end

return types
