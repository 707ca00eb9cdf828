-- The .approx and .full instructions, within the errors that the PTX ISA states.

local Family = require "instructions.family"
local expectation = require "instructions.expectation"
local modifiers = require "instructions.modifiers"
local softfloat = require "instructions.softfloat"
local types = require "instructions.types"

local family, each = Family.new(), Family.each

-- A bound is function(format, exact result, operands...), and gives the largest error, if any.

-- The ISA counts ulps from the correctly rounded result, which is itself up to half an ulp off.
local function ulps(count)
  return function(format, exact)
    return (count + 0.5) * softfloat.ulp(format, exact)
  end
end

-- No result can be closer than the spacing of the subnormals.
local function relative(power)
  return function(format, exact)
    return math.max(math.abs(exact) * 2 ^ power, softfloat.ulp(format, 0))
  end
end

local function absolute(power)
  return function()
    return 2 ^ power
  end
end

local function wave_bound(_, _, a)
  local turns = math.abs(a) / (2 * math.pi)
  return turns <= 1 and 2 ^ -20.5 or turns <= 50 and 2 ^ -14.7 or nil
end

local function logarithm_bound(format, exact, a)
  return (a > 0.5 and a < 2 and absolute or relative)(-22)(format, exact)
end

-- Widens one end of an allowed range to what the format may turn it into: infinity on overflow, or
-- zero under .ftz. `outward` is 1 for the upper end and -1 for the lower.
local function widen(format, ftz, limit, outward)
  if limit * outward > format.largest then
    return outward * math.huge
  end
  limit = math.max(-format.largest, math.min(format.largest, limit))
  return ftz and limit * outward < 0 and modifiers.flush(format, limit) or limit
end

local function within(format, ftz, exact_of, bound)
  return function(a, b)
    if ftz then
      a, b = modifiers.flush(format, a), modifiers.flush(format, b)
    end
    local exact = exact_of(a, b)
    if not exact or not softfloat.is_finite(exact) or softfloat.is_special(a) then
      return exact
    end
    local slack = bound(format, exact, a)
    return slack
      and {
        least = widen(format, ftz, exact - slack, -1),
        most = widen(format, ftz, exact + slack, 1),
      }
  end
end

local function add_function(opcode, name, exact_of, bound)
  local T = types[name]
  local reference = within(T.element or T, modifiers.has(opcode, "ftz"), exact_of, bound)
  local signature = opcode:find "^div" and "T T T" or "T T"
  family:adder(name)(
    opcode .. ".T",
    signature,
    T.element and expectation.pairwise(reference) or reference
  )
end

local function reciprocal(a)
  return 1 / a
end
local function reciprocal_root(a)
  return 1 / math.sqrt(a)
end
local function power_of_two(a)
  return 2 ^ a
end

local function tanh(a)
  if math.abs(a) < 1e-5 then
    return a
  end
  return 1 - 2 / (math.exp(2 * a) + 1)
end

each({ "- .ftz" }, function(ftz)
  local approx = ".approx" .. ftz
  add_function("rcp" .. approx, "f32", reciprocal, ulps(1))
  add_function("sqrt" .. approx, "f32", math.sqrt, relative(-23))
  add_function("rsqrt" .. approx, "f32", reciprocal_root, relative(-22.9))
  add_function("sin" .. approx, "f32", math.sin, wave_bound)
  add_function("cos" .. approx, "f32", math.cos, wave_bound)
  add_function("lg2" .. approx, "f32", function(a)
    return math.log(a, 2)
  end, logarithm_bound)
  add_function("ex2" .. approx, "f32", power_of_two, ulps(2))
  add_function("div.full" .. ftz, "f32", function(a, b)
    return a / b
  end, ulps(2))
  add_function("div" .. approx, "f32", function(a, b)
    if math.abs(b) > 2 ^ 126 then
      return a * (1 / (b * math.huge))
    end
    return (b == 0 or math.abs(b) >= 2 ^ -126 or b ~= b) and a / b or nil
  end, ulps(2))
end)

add_function("tanh.approx", "f32", tanh, relative(-11))
each({ "f16 f16x2" }, function(name)
  add_function("tanh.approx", name, tanh, absolute(-10.987))
  add_function("ex2.approx", name, power_of_two, relative(-9.9))
end)

-- The ISA states no error for doubles. Two of the forms read and write only the upper word, which
-- has 20 bits of fraction, and so cannot tell every NaN from infinity.
local function unless_nan(exact_of)
  return function(a)
    return a == a and exact_of(a) or nil
  end
end
add_function("rcp.approx.ftz", "f64", unless_nan(reciprocal), relative(-18))
add_function("rsqrt.approx.ftz", "f64", unless_nan(reciprocal_root), relative(-18))
add_function("rsqrt.approx", "f64", reciprocal_root, relative(-40))

return family
