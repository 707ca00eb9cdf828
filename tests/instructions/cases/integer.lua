-- Integer arithmetic, and chains of it through the carry flag.

local Family = require "instructions.family"
local bits = require "instructions.bits"
local types = require "instructions.types"

local family, each = Family.new(), Family.each

local function high_product(T, a, b)
  if T.width < 64 then
    return a * b >> T.width
  end
  local high = bits.multiply(a, b)
  return T.signed and high - (a < 0 and b or 0) - (b < 0 and a or 0) or high
end

local function unsigned_quotient(a, b)
  if b < 0 then
    return math.ult(a, b) and 0 or 1
  end
  local estimate = (a >> 1) // b << 1
  return math.ult(a - estimate * b, b) and estimate or estimate + 1
end

-- Rounds toward zero. Division by zero and a quotient that overflows are unspecified.
local function quotient(T, a, b)
  if b == 0 or T.signed and b == -1 and a == bits.range(T.width, true) then
    return nil
  end
  return T.signed and (a - math.fmod(a, b)) // b or unsigned_quotient(a, b)
end

-- Adds the multiply, and the multiply-add that goes with it.
local function add_product(add, suffix, result, product)
  add("mul" .. suffix, result .. " T T", product)
  add("mad" .. suffix, result .. " T T " .. result, function(a, b, c)
    return product(a, b) + c
  end)
end

each({ "u16 s16 u32 s32 u64 s64" }, function(name)
  local T, add = types[name], family:adder(name)
  add("add.T", "T T T", function(a, b)
    return a + b
  end)
  add("sub.T", "T T T", function(a, b)
    return a - b
  end)
  add_product(add, ".lo.T", "T", function(a, b)
    return a * b
  end)
  add_product(add, ".hi.T", "T", function(a, b)
    return high_product(T, a, b)
  end)
  if T.width < 64 then
    add_product(add, ".wide.T", "b" .. 2 * T.width, function(a, b)
      return a * b
    end)
  end
  add("div.T", "T T T", function(a, b)
    return quotient(T, a, b)
  end)
  add("rem.T", "T T T", function(a, b)
    local q = quotient(T, a, b)
    return q and a - q * b
  end)
  add("min.T", "T T T", function(a, b)
    return bits.less(a, b, T.signed) and a or b
  end)
  add("max.T", "T T T", function(a, b)
    return bits.less(a, b, T.signed) and b or a
  end)
  add("sad.T", "T T T T", function(a, b, c)
    return c + (bits.less(a, b, T.signed) and b - a or a - b)
  end)
  if T.signed then
    add("abs.T", "T T", math.abs)
    add("neg.T", "T T", function(a)
      return -a
    end)
  end

  -- An immediate operand may take another path than a register.
  for _, constant in ipairs { 1, 7, 16, T.decode(-3) } do
    add("mad.lo.T d, a, " .. constant .. ", b", "T T T", function(a, b)
      return a * constant + b
    end)
    add("div.T d, a, " .. constant, "T T", function(a)
      return quotient(T, a, constant)
    end)
    add("sub.T d, " .. constant .. ", a", "T T", function(a)
      return constant - a
    end)
  end
end)

local function product24(a, b, signed)
  return bits.extend(a, 24, signed) * bits.extend(b, 24, signed)
end

each({ "u32 s32" }, function(name)
  local signed, add = types[name].signed, family:adder(name)
  add_product(add, "24.lo.T", "T", function(a, b)
    return product24(a, b, signed)
  end)
  add_product(add, "24.hi.T", "T", function(a, b)
    return product24(a, b, signed) >> 16
  end)
end)

each({ "u32 s32", "u32 s32" }, function(a_name, b_name)
  local add, suffix = family:adder(), "." .. a_name .. "." .. b_name
  local function dot(a_width, first_byte)
    return function(a, b, c)
      for i = 0, 32 // a_width - 1 do
        local a_part = bits.extend(a >> i * a_width, a_width, types[a_name].signed)
        c = c + a_part * bits.extend(b >> (first_byte + i) * 8, 8, types[b_name].signed)
      end
      return c
    end
  end
  add("dp4a" .. suffix, "b32 bytes bytes b32", dot(8, 0))
  add("dp2a.lo" .. suffix, "b32 bytes bytes b32", dot(16, 0))
  add("dp2a.hi" .. suffix, "b32 bytes bytes b32", dot(16, 2))
end)

local function add_saturating(opcode, signature, exact)
  family:adder "s32"(opcode, signature, function(...)
    return bits.saturate(exact(...), 32, true)
  end)
end

add_saturating("add.sat.T", "T T T", function(a, b)
  return a + b
end)
add_saturating("sub.sat.T", "T T T", function(a, b)
  return a - b
end)
add_saturating("mad.hi.sat.T", "T T T T", function(a, b, c)
  return a * b // (1 << 32) + c
end)
add_saturating("mad24.hi.sat.T", "T T T T", function(a, b, c)
  return product24(a, b, true) // (1 << 16) + c
end)

each({ "u32 s32 u64 s64" }, function(name)
  local T, add = types[name], family:adder(name)
  local mask = bits.mask(T.width)

  -- These return the result and the carry or borrow flag.
  local function sum(a, b, carry)
    local d = a + b + carry & mask
    return d, (math.ult(d, a & mask) or carry == 1 and d == a & mask) and 1 or 0
  end
  local function difference(a, b, borrow)
    local d, carry = sum(a, ~b, 1 - borrow)
    return d, 1 - carry
  end

  -- `template` has a place for the modifiers, and `read_flag` is code that moves the flag to d.
  local function add_chains(template, half, read_flag, step)
    local opening = template:format(half .. ".cc")
    -- The chain's first instruction reads e in place of a, so that its carry varies separately from
    -- the second instruction's operands.
    local first = opening:gsub(" a,", " e,") .. "; "
    local function chain(a, b, c, e)
      return step(a, b, select(2, step(e, b, 0, c)), c)
    end
    add(opening, "T T T T", function(a, b, c)
      return (step(a, b, 0, c))
    end)
    add(first .. template:format("c" .. half), "T T T T T", chain)
    add(
      first .. template:format("c" .. half .. ".cc") .. "; " .. read_flag,
      "T T T T T",
      function(...)
        return (select(2, chain(...)))
      end
    )
  end

  local read_carry, read_borrow = "addc.T d, 0, 0", "subc.T d, 0, 0; sub.T d, 0, d"
  add_chains("add%s.T d, a, b", "", read_carry, sum)
  add_chains("sub%s.T d, a, b", "", read_borrow, difference)
  add_chains("mad%s.T d, a, b, c", ".lo", read_carry, function(a, b, carry, c)
    return sum(a * b, c, carry)
  end)
  add_chains("mad%s.T d, a, b, c", ".hi", read_carry, function(a, b, carry, c)
    return sum(high_product(T, a, b), c, carry)
  end)
end)

return family
