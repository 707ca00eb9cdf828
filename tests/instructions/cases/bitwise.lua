-- Logic, shifts, bit fields and permutations.

local Family = require "instructions.family"
local bits = require "instructions.bits"
local types = require "instructions.types"

local family, each = Family.new(), Family.each
local is_set = bits.is_set

each({ "b16 b32 b64" }, function(name)
  local add = family:adder(name)
  add("and.T", "T T T", function(a, b)
    return a & b
  end)
  add("or.T", "T T T", function(a, b)
    return a | b
  end)
  add("xor.T", "T T T", function(a, b)
    return a ~ b
  end)
  add("not.T", "T T", function(a)
    return ~a
  end)
  add("cnot.T", "T T", function(a)
    return a == 0 and 1 or 0
  end)
  add("shl.T", "T T count", function(a, b)
    return a << b
  end)
  add("shl.T d, a, 5", "T T", function(a)
    return a << 5
  end)
end)

each({ "b16 u16 s16 b32 u32 s32 b64 u64 s64" }, function(name)
  local add = family:adder(name)
  local function shift(a, b)
    return types[name].signed and a < 0 and ~(~a >> b) or a >> b
  end
  add("shr.T", "T T count", shift)
  for _, count in ipairs { 0, 7, 32, 70 } do
    add("shr.T d, a, " .. count, "T T", function(a)
      return shift(a, count)
    end)
  end
end)

each({ "b32 b64" }, function(name)
  local width, add = types[name].width, family:adder(name)
  add("clz.T", "u32 T", function(a)
    return width - bits.length(a)
  end)
  add("popc.T", "u32 T", function(a)
    local count = 0
    for i = 0, width - 1 do
      count = count + bits.field(a, i, 1)
    end
    return count
  end)
  add("brev.T", "T T", function(a)
    return bits.collect(width, function(i)
      return is_set(a, width - 1 - i)
    end)
  end)
  add("bfi.T", "T T T byte_count byte_count", function(a, b, position, length)
    local field = bits.mask(length) << position
    return b & ~field | a << position & field
  end)
end)

each({ "u32 s32 u64 s64" }, function(name)
  local T, add = types[name], family:adder(name)
  local function highest(a)
    return bits.length(T.signed and a < 0 and ~a or a) - 1
  end
  add("bfind.T", "u32 T", highest)
  add("bfind.shiftamt.T", "u32 T", function(a)
    return highest(a) < 0 and -1 or T.width - 1 - highest(a)
  end)
  add("bfe.T", "T T byte_count byte_count", function(a, position, length)
    local top = T.width - 1
    local sign = T.signed and length > 0 and is_set(a, math.min(position + length - 1, top))
    local inside = bits.mask(math.max(0, math.min(length, T.width - position)))
    return a >> position & inside | (sign and ~inside or 0)
  end)
end)

local add = family:adder()

each({ "clamp wrap" }, function(mode)
  local function limit(count)
    return mode == "clamp" and math.min(count, 32) or count & 31
  end
  add("bmsk." .. mode .. ".b32", "b32 count count", function(a, b)
    return bits.mask(limit(b)) << limit(a)
  end)
  add("szext." .. mode .. ".u32", "b32 b32 count", function(a, b)
    return bits.extend(a, limit(b), false)
  end)
  add("szext." .. mode .. ".s32", "b32 b32 count", function(a, b)
    return bits.extend(a, limit(b), true)
  end)
  add("shf.l." .. mode .. ".b32", "b32 b32 b32 count", function(a, b, c)
    return (b << 32 | a) << limit(c) >> 32
  end)
  add("shf.r." .. mode .. ".b32", "b32 b32 b32 count", function(a, b, c)
    return (b << 32 | a) >> limit(c)
  end)
end)

add("fns.b32", "b32 b32 bit_position bit_offset", function(mask, base, offset)
  local last = offset == 0 and base or offset > 0 and 31 or 0
  local wanted = math.max(math.abs(offset), 1)
  for position = base, last, offset < 0 and -1 or 1 do
    wanted = wanted - bits.field(mask, position, 1)
    if wanted == 0 then
      return position
    end
  end
  return -1
end)

local function permute(a, b, selectors)
  local d = 0
  for i = 0, 3 do
    local selector = bits.field(selectors, 4 * i, 4)
    local byte = bits.field(b << 32 | a, 8 * (selector & 7), 8)
    d = d | (selector < 8 and byte or (byte >> 7) * 0xff) << 8 * i
  end
  return d
end

add("prmt.b32", "b32 bytes bytes bytes", permute)
for _, selectors in ipairs { 0x0123, 0x5410, 0x7604, 0x8880, 0xba98 } do
  add("prmt.b32 d, a, b, " .. selectors, "b32 bytes bytes", function(a, b)
    return permute(a, b, selectors)
  end)
end

-- The selectors that each mode stands for, by the low two bits of c.
local PERMUTE_MODES = {
  f4e = { 0x3210, 0x4321, 0x5432, 0x6543 },
  b4e = { 0x5670, 0x6701, 0x7012, 0x0123 },
  rc8 = { 0x0000, 0x1111, 0x2222, 0x3333 },
  ecl = { 0x3210, 0x3211, 0x3222, 0x3333 },
  ecr = { 0x0000, 0x1110, 0x2210, 0x3210 },
  rc16 = { 0x1010, 0x3232, 0x1010, 0x3232 },
}
each({ "f4e b4e rc8 ecl ecr rc16" }, function(mode)
  add("prmt.b32." .. mode, "b32 bytes bytes b32", function(a, b, c)
    return permute(a, b, PERMUTE_MODES[mode][(c & 3) + 1])
  end)
end)

for _, truth_table in ipairs { 0, 1, 2, 4, 8, 0x10, 0x20, 0x40, 0x80, 0x1a, 0x96, 0xca, 0xe8, 0xff } do
  add("lop3.b32 d, a, b, c, " .. truth_table, "b32 b32 b32 b32", function(a, b, c)
    local d = 0
    for row = 0, 7 do
      if is_set(truth_table, row) then
        d = d
          | (is_set(row, 2) and a or ~a)
          & (is_set(row, 1) and b or ~b)
          & (is_set(row, 0) and c or ~c)
      end
    end
    return d
  end)
end

add("and.pred", "pred pred pred", function(a, b)
  return a and b
end)
add("or.pred", "pred pred pred", function(a, b)
  return a or b
end)
add("xor.pred", "pred pred pred", function(a, b)
  return a ~= b
end)
add("not.pred", "pred pred", function(a)
  return not a
end)

add("mov.b32 d, {a, b}", "b32 b16 b16", function(a, b)
  return b << 16 | a
end)
add("mov.b64 d, {a, b}", "b64 b32 b32", function(a, b)
  return b << 32 | a
end)
add("mov.b64 d, {a, b, c, e}", "b64 b16 b16 b16 b16", function(a, b, c, e)
  return e << 48 | c << 32 | b << 16 | a
end)
add("mov.b32 {_, d}, a", "b16 b32", function(a)
  return a >> 16
end)
add("mov.b64 {d, _}, a", "b32 b64", function(a)
  return a
end)
add("mov.b64 {_, _, d, _}, a", "b16 b64", function(a)
  return a >> 32
end)

return family
