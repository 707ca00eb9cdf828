-- What .ftz, .sat and .relu do to a float reference.

local softfloat = require "instructions.softfloat"

local modifiers = {}

local EITHER_ZERO = { least = 0, most = 0 }

function modifiers.has(text, modifier)
  return (text .. "."):find("." .. modifier .. ".", 1, true) ~= nil
end

function modifiers.flush(format, x)
  return x and math.abs(x) < format.least_normal and x * 0 or x
end

-- Wraps operation(rounding mode, operands...) in the modifiers that `opcode` has. `source` and
-- `target` are the formats that .ftz applies to, if any.
function modifiers.apply(opcode, source, target, operation)
  local mode = opcode:match "%.(r[nzmp])i?%." or "rn"
  local ftz, sat, relu =
    modifiers.has(opcode, "ftz"), modifiers.has(opcode, "sat"), modifiers.has(opcode, "relu")
  local flush = modifiers.flush
  return function(a, b, c)
    if ftz and source then
      a, b, c = flush(source, a), flush(source, b), flush(source, c)
    end
    local d = operation(mode, a, b, c)
    if ftz and target then
      -- PTX does not say whether a result is judged subnormal before rounding or after.
      if math.abs(d) == target.least_normal and operation("rz", a, b, c) ~= d then
        return nil
      end
      d = flush(target, d)
    end
    if sat then
      return d > 0 and math.min(d, 1.0) or 0.0
    elseif relu and d == d and softfloat.is_negative(d) then
      return d < 0 and 0.0 or EITHER_ZERO
    end
    return d
  end
end

return modifiers
