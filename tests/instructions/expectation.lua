-- What a reference may say of a result:
--
--   nil                 PTX leaves it unspecified
--   a boolean, an integer or a float   these very bits, except that any NaN is as good as another
--   { least =, most = } a float in this range
--   { lower, upper }    one of the above for each half of a pair

local bits = require "instructions.bits"

local expectation = {}

-- Whether `value`, a decoded result, is allowed. `peer` is optional: another device's result, which
-- replaces the reference wherever there is just one right answer.
function expectation.allows(result_type, expected, value, peer)
  if expected == nil then
    return true
  elseif result_type.element then
    return expectation.allows(result_type.element, expected[1], value[1], peer and peer[1])
      and expectation.allows(result_type.element, expected[2], value[2], peer and peer[2])
  elseif type(expected) == "table" then
    return expected.least <= value and value <= expected.most
  end
  if peer ~= nil then
    expected = peer
  end
  if result_type.fraction_width then
    return value == expected and 1 / value == 1 / expected
      or value ~= value and expected ~= expected
  end
  return value == expected or result_type.width and value == result_type.decode(expected)
end

-- Describes an expectation or a decoded value.
function expectation.describe(value_type, value)
  if value == nil then
    return "anything"
  elseif value_type.element then
    local lower = expectation.describe(value_type.element, value[1])
    return ("{ lower %s, upper %s }"):format(
      lower,
      expectation.describe(value_type.element, value[2])
    )
  elseif type(value) == "table" then
    return ("%a to %a"):format(value.least, value.most)
  elseif value_type.width then
    return ("0x%x"):format(value & bits.mask(value_type.width))
  end
  return value_type.fraction_width and ("%a"):format(value) or tostring(value)
end

-- Makes a reference for single values into one for pairs.
function expectation.pairwise(reference)
  return function(a, b, c)
    return { (reference(a[1], b and b[1], c and c[1])), (reference(a[2], b and b[2], c and c[2])) }
  end
end

return expectation
