-- cvt between every pair of types, in every mode.

local Family = require "instructions.family"
local bits = require "instructions.bits"
local modifiers = require "instructions.modifiers"
local softfloat = require "instructions.softfloat"
local types = require "instructions.types"

local family, each = Family.new(), Family.each
local add = family:adder()

local INTEGERS, FLOATS = "u8 s8 u16 s16 u32 s32 u64 s64", "f16 f32 f64"
local MODES, WHOLE_MODES = ".rn .rz .rm .rp", ".rni .rzi .rmi .rpi"

local function opcode_of(flags, to, from)
  return ("cvt%s.%s.%s"):format(flags, to, from)
end

-- .ftz is allowed only beside an f32, and affects nothing else.
local function flush_choices(to, from)
  return (to == "f32" or from == "f32") and "- .ftz" or "-"
end

local function with_modifiers(opcode, to, from, operation)
  local flushes_source = from == "f32" and to ~= "f16" -- measured; the ISA does not say so
  return modifiers.apply(opcode, flushes_source and types.f32, to == "f32" and types.f32, operation)
end

local function add_conversion(flags, to, from, operation)
  local opcode = opcode_of(flags, to, from)
  add(opcode, to .. " " .. from, with_modifiers(opcode, to, from, operation))
end

each({ INTEGERS, INTEGERS }, function(to, from)
  local target, source = types[to], types[from]
  add(opcode_of("", to, from), to .. " " .. from, target.decode)
  -- Registers may be wider than the types: the source is cut, and the result extended.
  add(opcode_of("", to, from), "b64 b64", function(a)
    return target.decode(source.decode(a))
  end)

  local least, most = bits.range(target.width, target.signed)
  local source_least, source_most = bits.range(source.width, source.signed)
  if source_least < least or math.ult(most, source_most) then
    add(opcode_of(".sat", to, from), to .. " " .. from, function(a)
      if source.signed and a < 0 then
        return math.max(a, least)
      end
      return math.ult(most, a) and most or a
    end)
  end
end)

each({ FLOATS, INTEGERS, MODES .. " .rn.sat" }, function(to, from, flags)
  add_conversion(flags, to, from, function(mode, a)
    return softfloat.from_integer(types[to], mode, a, types[from].signed)
  end)
end)

local function to_integer(target, source, whole)
  local least, most = bits.range(target.width, target.signed)
  if whole ~= whole then
    return (source == types.f64 or target.width == 64) and 1 << target.width - 1 or 0
  elseif whole >= 2.0 ^ (target.signed and target.width - 1 or target.width) then
    return most
  end
  return whole <= least and least or math.tointeger(whole >= 2 ^ 63 and whole - 2 ^ 64 or whole)
end

each({ INTEGERS, FLOATS }, function(to, from)
  each({ WHOLE_MODES, flush_choices(to, from) }, function(rounding, ftz)
    add_conversion(rounding .. ftz, to, from, function(mode, a)
      return to_integer(types[to], types[from], softfloat.to_whole(mode, a))
    end)
  end)
end)

local function converter(to)
  return function(mode, a)
    return softfloat.convert(types[to], mode, a)
  end
end

each({ FLOATS, FLOATS }, function(to, from)
  local narrows = types[to].fraction_width < types[from].fraction_width
  each({ flush_choices(to, from), "- .sat" }, function(ftz, sat)
    each({ narrows and MODES or "-" }, function(rounding)
      add_conversion(rounding .. ftz .. sat, to, from, converter(to))
    end)
    each({ to == from and WHOLE_MODES or "" }, function(rounding)
      add_conversion(rounding .. ftz .. sat, to, from, softfloat.to_whole)
    end)
  end)
end)

add_conversion("", "f32", "bf16", converter "f32")

each({ "f16 bf16", ".rn .rz", "- .relu", "- .satfinite" }, function(to, rounding, relu, satfinite)
  local flags, largest =
    rounding .. relu .. satfinite, satfinite == "" and math.huge or types[to].largest
  local opcode = opcode_of(flags, to, "f32")
  local convert = with_modifiers(opcode, to, "f32", function(mode, a)
    local d = softfloat.convert(types[to], mode, a)
    return d > largest and largest or d < -largest and -largest or d
  end)
  add(opcode, to .. " f32", convert)
  add(opcode_of(flags, to .. "x2", "f32"), to .. "x2 f32 f32", function(a, b)
    return { convert(b), convert(a) }
  end)
end)

-- A tf32 is the upper 19 bits of its register, and some NaNs have no payload there.
local TF32 = softfloat.format(8, 10)
add("cvt.rna.tf32.f32 d, a; and.b32 d, d, 0xffffe000", "f32 f32", function(a)
  return a == a and softfloat.convert(TF32, "rna", a) or nil
end)

each({ "u s", "2 4 8 16" }, function(sign, digits)
  local width = tonumber(digits)
  local function narrow(value)
    return bits.saturate(value, width, sign == "s") & bits.mask(width)
  end
  local function pack(a, b, c)
    return ((c or 0) << width | narrow(a)) << width | narrow(b)
  end
  local opcode = "cvt.pack.sat." .. sign .. width .. ".s32"
  if width == 16 then
    add(opcode, "b32 s32 s32", pack)
  else
    add(opcode .. ".b32", "b32 s32 s32 b32", pack)
  end
end)

return family
