-- Integer helpers. Lua's integers wrap at 64 bits, so a u64 may look negative.

local bits = {}

function bits.mask(width)
  return (1 << width) - 1
end

function bits.field(value, position, width)
  return value >> position & (1 << width) - 1
end

-- The low `width` bits, sign- or zero-extended.
function bits.extend(value, width, signed)
  value = value & (1 << width) - 1
  if signed and value >> width - 1 == 1 then
    return value - (1 << width)
  end
  return value
end

function bits.range(width, signed)
  if signed then
    return -1 << width - 1, bits.mask(width - 1)
  end
  return 0, bits.mask(width)
end

-- Not for a u64 target, whose largest value Lua cannot compare.
function bits.saturate(value, width, signed)
  local least, most = bits.range(width, signed)
  return math.max(least, math.min(most, value))
end

function bits.less(a, b, signed)
  if signed then
    return a < b
  end
  return math.ult(a, b)
end

-- The position of the highest set bit, plus 1.
function bits.length(value)
  if value < 0 then
    return 64
  end
  -- The conversion to a float may round up to the next power of two.
  local length = value == 0 and 0 or math.floor(math.log(value, 2)) + 1
  return value >> length - 1 == 0 and math.max(length - 1, 0) or length
end

-- The unsigned 128-bit product, high half first.
function bits.multiply(a, b)
  local a0, a1, b0, b1 = a & 0xffffffff, a >> 32, b & 0xffffffff, b >> 32
  local middle = a1 * b0 + (a0 * b0 >> 32)
  local other = a0 * b1 + (middle & 0xffffffff)
  return a1 * b1 + (middle >> 32) + (other >> 32), a * b
end

-- The word whose bit i is test(i).
function bits.collect(width, test)
  local word = 0
  for i = 0, width - 1 do
    word = test(i) and word | 1 << i or word
  end
  return word
end

function bits.is_set(value, position)
  return value >> position & 1 == 1
end

return bits
