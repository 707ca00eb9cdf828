-- Float arithmetic that has one right answer, in every format, rounding mode and modifier.

local Family = require "instructions.family"
local expectation = require "instructions.expectation"
local modifiers = require "instructions.modifiers"
local softfloat = require "instructions.softfloat"
local types = require "instructions.types"

local family, each = Family.new(), Family.each

local function is_below(a, b)
  return a < b or a == b and softfloat.is_negative(a)
end

local function extreme(wants_least, keeps_nan)
  return function(_, _, a, b)
    if a ~= a or b ~= b then
      return keeps_nan and a + b or a == a and a or b
    end
    return is_below(a, b) == wants_least and a or b
  end
end

-- The number of operands, and function(format, mode, operands...).
local OPERATIONS = {
  add = { 2, softfloat.add },
  sub = { 2, softfloat.sub },
  mul = { 2, softfloat.mul },
  div = { 2, softfloat.div },
  fma = { 3, softfloat.fma },
  mad = { 3, softfloat.fma },
  rcp = { 1, softfloat.rcp },
  sqrt = { 1, softfloat.sqrt },
  abs = {
    1,
    function(_, _, a)
      return math.abs(a)
    end,
  },
  neg = {
    1,
    function(_, _, a)
      return -a
    end,
  },
  min = { 2, extreme(true, false) },
  max = { 2, extreme(false, false) },
  ["min.NaN"] = { 2, extreme(true, true) },
  ["max.NaN"] = { 2, extreme(false, true) },
}

local function add_operation(operation, mode, flags, name)
  local arity, operate = table.unpack(OPERATIONS[operation])
  local T, opcode = types[name], operation .. mode .. flags .. ".T"
  local format = T.element or T
  local reference = modifiers.apply(opcode, format, format, function(...)
    return operate(format, ...)
  end)
  family:adder(name)(
    opcode,
    "T" .. (" T"):rep(arity),
    T.element and expectation.pairwise(reference) or reference
  )
end

local MODES, FLAGS = ".rn .rz .rm .rp", "- .ftz .sat .ftz.sat"

for _, forms in ipairs {
  { "add sub mul", "- " .. MODES, FLAGS, "f32" },
  { "fma", MODES, FLAGS, "f32" },
  { "mad div rcp sqrt", MODES, "- .ftz", "f32" },
  { "add sub mul", "-", "-", "f64" },
  { "add sub mul fma mad div rcp sqrt", MODES, "-", "f64" },
  { "add sub mul", "-", "-", "f16 f16x2" },
  { "add sub mul fma", ".rn", FLAGS, "f16 f16x2" },
  { "fma", ".rn", ".relu .ftz.relu", "f16 f16x2" },
  { "fma", ".rn", "- .relu", "bf16 bf16x2" },
  { "abs neg min max min.NaN max.NaN", "-", "- .ftz", "f32 f16 f16x2" },
  { "abs neg min max min.NaN max.NaN", "-", "-", "bf16 bf16x2" },
  { "abs neg min max", "-", "-", "f64" },
} do
  each(forms, add_operation)
end

each({ "f32 f64" }, function(name)
  local T, add = types[name], family:adder(name)
  add("copysign.T", "T T T", function(a, b)
    if a == a then
      return softfloat.is_negative(a) and -math.abs(b) or math.abs(b)
    end
  end)

  -- The rounding error of a product. Nearly all bits cancel, which random operands never cause.
  each({ "rn rz rm rp" }, function(mode)
    add("mul.rn.T d, a, b; neg.T d, d; fma." .. mode .. ".T d, a, b, d", "T T T", function(a, b)
      return softfloat.fma(T, mode, a, b, -softfloat.mul(T, "rn", a, b))
    end)
  end)
end)

for _, immediate in ipairs {
  { "f32", "0fBFC00000" },
  { "f64", "0dBFF8000000000000" },
  { "f32", "-1.5" },
  { "f64", "-1.5" },
} do
  local name, text = table.unpack(immediate)
  family:adder(name)("fma.rn.T d, a, " .. text .. ", b", "T T T", function(a, b)
    return softfloat.fma(types[name], "rn", a, -1.5, b)
  end)
end

return family
