-- The video instructions, and CUDA's SIMD intrinsics, which the compiler makes of these and others.

local Family = require "instructions.family"
local bits = require "instructions.bits"
local types = require "instructions.types"

local family, each = Family.new(), Family.each
local add = family:adder()

local OPERATIONS = {
  add = function(a, b)
    return a + b
  end,
  sub = function(a, b)
    return a - b
  end,
  absdiff = function(a, b)
    return math.abs(a - b)
  end,
  avrg = function(a, b)
    return (a + b + (a + b >= 0 and 1 or 0)) // 2
  end,
  hadd = function(a, b)
    return (a + b) // 2
  end,
  min = math.min,
  max = math.max,
  abs = math.abs,
  neg = function(a)
    return -a
  end,
  eq = function(a, b)
    return a == b and 1 or 0
  end,
  ne = function(a, b)
    return a ~= b and 1 or 0
  end,
  lt = function(a, b)
    return a < b and 1 or 0
  end,
  le = function(a, b)
    return a <= b and 1 or 0
  end,
  gt = function(a, b)
    return a > b and 1 or 0
  end,
  ge = function(a, b)
    return a >= b and 1 or 0
  end,
}

-- form: { parts, a = type name, b = type name, saturate_to = type name, accumulate, negate }
local function simd(operation, form)
  local width, operate = 32 // tonumber(form.parts), OPERATIONS[operation]
  local a_signed, b_signed = types[form.a].signed, types[form.b].signed
  return function(a, b, c)
    local d = form.accumulate and c or 0
    for position = 0, 31, width do
      local part = operate(
        bits.extend(a >> position, width, a_signed),
        bits.extend(b >> position, width, b_signed)
      )
      part = form.saturate_to and bits.saturate(part, width, types[form.saturate_to].signed) or part
      part = form.negate and -part or part
      d = d + (form.accumulate and part or (part & bits.mask(width)) << position)
    end
    return d
  end
end

local SIGNATURE = "b32 bytes bytes bytes"

each({ "2 4", "u32.u32 s32.s32 u32.s32" }, function(parts, sources)
  local a, b = sources:match "(.*)%.(.*)"
  each({ "add sub avrg absdiff min max", "- .sat .add" }, function(operation, modifier)
    local form = {
      parts = parts,
      a = a,
      b = b,
      saturate_to = modifier == ".sat" and b,
      accumulate = modifier == ".add",
    }
    add(
      ("v%s%s.%s.%s%s"):format(operation, parts, b, sources, modifier),
      SIGNATURE,
      simd(operation, form)
    )
  end)
  each({ "eq ne lt le gt ge", "- .add" }, function(comparison, modifier)
    local form = { parts = parts, a = a, b = b, accumulate = modifier == ".add" }
    add(
      ("vset%s.%s.%s%s"):format(parts, sources, comparison, modifier),
      SIGNATURE,
      simd(comparison, form)
    )
  end)
end)

add("vadd2.u32.u32.u32 d.h0, a.h01, b.h32, c", SIGNATURE, function(a, b, c)
  return c & 0xffff0000 | (a >> 16) + b & 0xffff
end)
add("vmax4.u32.u32.u32.add d.b20, a.b0123, b.b4444, c", SIGNATURE, function(a, b, c)
  return c + math.max(a >> 24, b & 0xff) + math.max(a >> 8 & 0xff, b & 0xff)
end)

each({ "add sub absdiff min max", "u32 s32" }, function(operation, name)
  local operate, signed, add_typed = OPERATIONS[operation], types[name].signed, family:adder(name)
  local opcode = "v" .. operation .. ".T.T.T"
  add_typed(opcode, "T T T", operate)
  add_typed(opcode .. ".add", "T T T T", function(a, b, c)
    return operate(a, b) + c
  end)
  add_typed(opcode .. " d, a.b1, b.h1", "T bytes bytes", function(a, b)
    return operate(bits.extend(a >> 8, 8, signed), bits.extend(b >> 16, 16, signed))
  end)
end)

add("vshl.u32.u32.u32.wrap", "u32 u32 count", function(a, b)
  return a << (b & 31)
end)
add("vshr.u32.u32.u32.clamp.add", "u32 u32 count u32", function(a, b, c)
  return (a >> b) + c
end)
add("vset.s32.s32.lt", "u32 s32 s32", OPERATIONS.lt)
add("vmad.u32.u32.u32 d, a.h0, b.b3, c", SIGNATURE, function(a, b, c)
  return (a & 0xffff) * (b >> 24) + c
end)

each({ "2 4" }, function(parts)
  local function add_intrinsic(name, operation, type_name, form)
    form.parts, form.a, form.b = parts, type_name, type_name
    local arguments = (operation == "abs" or operation == "neg") and "a" or "a, b"
    local reference = simd(operation, form)
    add(("__v%s%s(%s)"):format(name, parts, arguments), "b32 bytes bytes", function(a, b)
      return reference(a, b, 0)
    end)
  end
  each({ "add sub abs neg" }, function(operation)
    add_intrinsic(operation, operation, "s32", {})
    add_intrinsic(operation .. "ss", operation, "s32", { saturate_to = "s32" })
  end)
  each({ "add sub" }, function(operation)
    add_intrinsic(operation .. "us", operation, "u32", { saturate_to = "u32" })
  end)
  add_intrinsic("haddu", "hadd", "u32", {})
  each({ "eq ne" }, function(comparison)
    add_intrinsic("set" .. comparison, comparison, "u32", {})
    add_intrinsic("cmp" .. comparison, comparison, "u32", { negate = true })
  end)
  each({ "s u" }, function(sign)
    local type_name = sign .. "32"
    add_intrinsic("avg" .. sign, "avrg", type_name, {})
    add_intrinsic("sad" .. sign, "absdiff", type_name, { accumulate = true })
    each({ "absdiff min max" }, function(operation)
      add_intrinsic(operation .. sign, operation, type_name, {})
    end)
    each({ "lt le gt ge" }, function(comparison)
      add_intrinsic("set" .. comparison .. sign, comparison, type_name, {})
      add_intrinsic("cmp" .. comparison .. sign, comparison, type_name, { negate = true })
    end)
  end)
end)

return family
