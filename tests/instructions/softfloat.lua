-- IEEE 754 arithmetic in any format and rounding mode, done in integers.
--
-- Values are Lua floats, which hold every narrower format exactly. An operation finds its result
-- as significand * 2^exponent, where the lowest bit is set if any below it would be, and rounds
-- that once. The modes are PTX's "rn", "rz", "rm" and "rp", and "rna", which rounds ties away.

local bits = require "instructions.bits"

local softfloat = {}

local NAN, INFINITY = 0 / 0, math.huge

function softfloat.format(exponent_width, fraction_width)
  local bias = bits.mask(exponent_width - 1)
  return {
    exponent_width = exponent_width,
    fraction_width = fraction_width,
    bias = bias,
    least_normal = 2.0 ^ (1 - bias),
    largest = (2 - 2.0 ^ -fraction_width) * 2.0 ^ bias,
  }
end

function softfloat.decode(format, word)
  local width = format.fraction_width
  local fraction, exponent = word & bits.mask(width), bits.field(word, width, format.exponent_width)
  local magnitude
  if exponent == bits.mask(format.exponent_width) then
    magnitude = fraction == 0 and INFINITY or NAN
  elseif exponent == 0 then
    magnitude = fraction * 2.0 ^ (1 - format.bias - width)
  else
    magnitude = (fraction | 1 << width) * 2.0 ^ (exponent - format.bias - width)
  end
  return bits.is_set(word, width + format.exponent_width) and -magnitude or magnitude
end

local function is_negative(x)
  return x < 0 or 1 / x < 0
end
softfloat.is_negative = is_negative

local function is_finite(x)
  return x - x == 0
end
softfloat.is_finite = is_finite

-- Zeros, infinities and NaN give exact results, so Lua's own arithmetic serves for them.
local function is_special(x)
  return x == 0 or not is_finite(x)
end
softfloat.is_special = is_special

-- The magnitude of a finite number other than zero, as a 53-bit significand and an exponent.
local function split(x)
  local word = string.unpack("i8", string.pack("d", x))
  local fraction, exponent = word & bits.mask(52), bits.field(word, 52, 11)
  if exponent > 0 then
    return fraction | 1 << 52, exponent - 1075
  end
  local shift = 53 - bits.length(fraction)
  return fraction << shift, -1074 - shift
end

-- The distance between the format's numbers around x.
function softfloat.ulp(format, x)
  local _, exponent = split(math.max(math.abs(x), format.least_normal))
  return 2.0 ^ (exponent + 52 - format.fraction_width)
end

local function shift_sticky(value, count)
  return value >> count | (value & bits.mask(count) ~= 0 and 1 or 0)
end

local function heads_outward(mode, negative)
  return mode == (negative and "rm" or "rp")
end

-- Shifts right by two or more bits, and rounds.
local function shift_rounding(value, count, mode, negative)
  value = shift_sticky(value, count - 2)
  local kept, quarters = value >> 2, value & 3
  local up = mode == "rn" and quarters + (kept & 1) > 2
    or mode == "rna" and quarters >= 2
    or heads_outward(mode, negative) and quarters > 0
  return up and kept + 1 or kept
end

local function round(format, mode, negative, significand, exponent)
  local top = exponent + bits.length(significand) - 1
  local last = math.max(top, 1 - format.bias) - format.fraction_width
  local spare = math.max(0, 2 - (last - exponent))
  local rounded = shift_rounding(significand << spare, last - exponent + spare, mode, negative)
  local magnitude = rounded * 2.0 ^ last
  if magnitude > format.largest then
    local overflows = mode == "rn" or mode == "rna" or heads_outward(mode, negative)
    magnitude = overflows and INFINITY or format.largest
  end
  return negative and -magnitude or magnitude
end

function softfloat.convert(format, mode, x)
  return is_special(x) and x or round(format, mode, x < 0, split(x))
end

function softfloat.from_integer(format, mode, value, signed)
  local negative = signed and value < 0
  return value == 0 and 0.0 or round(format, mode, negative, negative and -value or value, 0)
end

function softfloat.to_whole(mode, x)
  if is_special(x) or math.abs(x) >= 2 ^ 52 then
    return x
  end
  local significand, exponent = split(x)
  local magnitude = shift_rounding(significand << 2, 2 - exponent, mode, x < 0) + 0.0
  return x < 0 and -magnitude or magnitude
end

-- A term of a fused multiply-add is (high * 2^64 + low) * 2^exponent, with its top bit at 124 or
-- 125. Its low 20 bits are clear, so terms close enough to cancel lose nothing when aligned.
local function product_term(a, b)
  local a_significand, a_exponent = split(a)
  local b_significand, b_exponent = split(b)
  local high, low = bits.multiply(a_significand << 10, b_significand << 10)
  return {
    negative = (a < 0) ~= (b < 0),
    high = high,
    low = low,
    exponent = a_exponent + b_exponent - 20,
  }
end

local function shift_term(term, count)
  local high, low = term.high, term.low
  local lost = low & bits.mask(count) | high & bits.mask(math.max(count - 64, 0))
  term.high, term.low = high >> count, low >> count | high << 64 - count | (lost ~= 0 and 1 or 0)
  term.exponent = term.exponent + count
end

local function add_terms(x, y)
  local exponent = math.max(x.exponent, y.exponent)
  shift_term(x, exponent - x.exponent)
  shift_term(y, exponent - y.exponent)
  if x.high < y.high or x.high == y.high and math.ult(x.low, y.low) then
    x, y = y, x
  end
  if x.negative == y.negative then
    x.low = x.low + y.low
    x.high = x.high + y.high + (math.ult(x.low, y.low) and 1 or 0)
  else
    x.high = x.high - y.high - (math.ult(x.low, y.low) and 1 or 0)
    x.low = x.low - y.low
  end
  return x
end

local function round_term(format, mode, term)
  shift_term(term, bits.length(term.high))
  return round(format, mode, term.negative, term.low, term.exponent)
end

local function cancelled(mode)
  return mode == "rm" and -0.0 or 0.0
end

function softfloat.mul(format, mode, a, b)
  if is_special(a) or is_special(b) then
    return a * b
  end
  return round_term(format, mode, product_term(a, b))
end

function softfloat.fma(format, mode, a, b, c)
  if is_special(a) or is_special(b) then
    local product = a * b
    local opposite_zeros = product == 0 and c == 0 and is_negative(product) ~= is_negative(c)
    return opposite_zeros and cancelled(mode) or product + c
  elseif is_special(c) then
    return c == 0 and softfloat.mul(format, mode, a, b) or c
  end
  local sum = add_terms(product_term(a, b), product_term(c, 1.0))
  return sum.high | sum.low == 0 and cancelled(mode) or round_term(format, mode, sum)
end

function softfloat.add(format, mode, a, b)
  return softfloat.fma(format, mode, a, 1.0, b)
end

function softfloat.sub(format, mode, a, b)
  return softfloat.fma(format, mode, b, -1.0, a)
end

function softfloat.div(format, mode, a, b)
  if is_special(a) or is_special(b) then
    return a / b
  end
  local remainder, a_exponent = split(a)
  local divisor, b_exponent = split(b)
  local quotient = 0
  for _ = 1, 6 do
    remainder = remainder << 10
    quotient, remainder = (quotient << 10) + remainder // divisor, remainder % divisor
  end
  local significand = quotient | (remainder > 0 and 1 or 0)
  return round(format, mode, (a < 0) ~= (b < 0), significand, a_exponent - b_exponent - 60)
end

function softfloat.rcp(format, mode, a)
  return softfloat.div(format, mode, 1.0, a)
end

function softfloat.sqrt(format, mode, a)
  if is_special(a) or a < 0 then
    return math.sqrt(a)
  end
  local significand, exponent = split(a)
  significand, exponent = significand << (exponent & 1), exponent & ~1
  local root, remainder = 0, 0
  for position = 52, -60, -2 do
    remainder = remainder << 2 | bits.field(significand, position, 2)
    local trial = root << 2 | 1
    root = root << 1
    if remainder >= trial then
      root, remainder = root | 1, remainder - trial
    end
  end
  return round(format, mode, false, root | (remainder > 0 and 1 or 0), exponent // 2 - 30)
end

return softfloat
