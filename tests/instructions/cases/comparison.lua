-- Comparison, classification and selection.

local Family = require "instructions.family"
local bits = require "instructions.bits"
local expectation = require "instructions.expectation"
local modifiers = require "instructions.modifiers"
local softfloat = require "instructions.softfloat"
local types = require "instructions.types"

local family, each = Family.new(), Family.each

-- The orders of a and b in which each comparison holds. "?" is unordered.
local HOLDS = { eq = "=", ne = "<>", lt = "<", le = "<=", gt = ">", ge = ">=" }
each({ "eq ne lt le gt ge" }, function(name)
  HOLDS[name .. "u"] = HOLDS[name] .. "?"
end)
HOLDS.lo, HOLDS.ls, HOLDS.hi, HOLDS.hs = HOLDS.lt, HOLDS.le, HOLDS.gt, HOLDS.ge
HOLDS.num, HOLDS.nan = "<=>", "?"

local FLOAT_COMPARISONS = "eq ne lt le gt ge equ neu ltu leu gtu geu num nan"

local function comparer(comparison, T, ftz)
  return function(a, b)
    if ftz == ".ftz" then
      a, b = modifiers.flush(T, a), modifiers.flush(T, b)
    end
    local order = (a ~= a or b ~= b) and "?"
      or a == b and "="
      or bits.less(a, b, T.signed ~= false) and "<"
      or ">"
    return HOLDS[comparison]:find(order, 1, true) ~= nil
  end
end

local function choosing(test, if_true, if_false)
  return function(...)
    return test(...) and if_true or if_false
  end
end

local function add_comparison(comparison, name, ftz)
  family:adder(name)(
    "setp." .. comparison .. (ftz or "") .. ".T",
    "pred T T",
    comparer(comparison, types[name], ftz)
  )
end

each({ "eq ne", "b16 b32 b64" }, add_comparison)
each({ "eq ne lt le gt ge", "s16 s32 s64 u16 u32 u64" }, add_comparison)
each({ "lo ls hi hs", "u16 u32 u64" }, add_comparison)
each({ FLOAT_COMPARISONS, "f16 f32", "- .ftz" }, add_comparison)
each({ FLOAT_COMPARISONS, "f64" }, add_comparison)

each({ FLOAT_COMPARISONS, "- .ftz" }, function(comparison, ftz)
  local add, test = family:adder "f16x2", comparer(comparison, types.f16, ftz)
  local how = comparison .. ftz
  add("set." .. how .. ".T.T", "T T T", expectation.pairwise(choosing(test, 1.0, 0.0)))
  add("set." .. how .. ".u32.T", "u32 T T", function(a, b)
    return (test(a[1], b[1]) and 0xffff or 0) | (test(a[2], b[2]) and 0xffff0000 or 0)
  end)
  add("setp." .. how .. ".T d|q, a, b", "pred T T", function(a, b)
    return test(a[1], b[1])
  end)
  add("setp." .. how .. ".T p|d, a, b", "pred T T", function(a, b)
    return test(a[2], b[2])
  end)
end)

local COMBINE = {
  ["and"] = function(p, q)
    return p and q
  end,
  ["or"] = function(p, q)
    return p or q
  end,
  xor = function(p, q)
    return p ~= q
  end,
}

each({ "s16 u32 s32 u64 f32 f64" }, function(name)
  local add, less = family:adder(name), comparer("lt", types[name])
  add("set.lt.u32.T", "u32 T T", choosing(less, -1, 0))
  add("set.lt.s32.T", "s32 T T", choosing(less, -1, 0))
  add("set.lt.f32.T", "f32 T T", choosing(less, 1.0, 0.0))
  add("set.lt.f16.T", "f16 T T", choosing(less, 1.0, 0.0))
  add("setp.lt.T p|d, a, b", "pred T T", function(a, b)
    return not less(a, b)
  end)
  each({ "and or xor" }, function(operator)
    local combine, how = COMBINE[operator], "lt." .. operator
    add("setp." .. how .. ".T", "pred T T pred", function(a, b, c)
      return combine(less(a, b), c)
    end)
    add("setp." .. how .. ".T p|d, a, b, !c", "pred T T pred", function(a, b, c)
      return combine(not less(a, b), not c)
    end)
    add("set." .. how .. ".u32.T", "u32 T T pred", function(a, b, c)
      return combine(less(a, b), c) and -1 or 0
    end)
  end)
end)

each({ "u16 s32" }, function(result)
  family:adder(result)("set.gtu.T.f16", "T f16 f16", choosing(comparer("gtu", types.f16), -1, 0))
end)

each({ "b16 s16 u32 s32 f32 b64 s64 f64" }, function(name)
  local add = family:adder(name)
  local function by_sign(a, b, c)
    return c >= 0 and a or b
  end
  add("selp.T", "T T T pred", function(a, b, c)
    return c and a or b
  end)
  add("mov.T d, a; @!c mov.T d, b", "T T T pred", function(a, b, c)
    return c and a or b
  end)
  add("slct.T.s32", "T T T s32", by_sign)
  add("slct.T.f32", "T T T f32", by_sign)
  add("slct.ftz.T.f32", "T T T f32", function(a, b, c)
    return by_sign(a, b, modifiers.flush(types.f32, c))
  end)
end)

each({ "f32 f64" }, function(name)
  local add = family:adder(name)
  local function is_subnormal(a)
    return a ~= 0 and math.abs(a) < types[name].least_normal
  end
  add("testp.finite.T", "pred T", softfloat.is_finite)
  add("testp.infinite.T", "pred T", function(a)
    return math.abs(a) == math.huge
  end)
  add("testp.number.T", "pred T", function(a)
    return a == a
  end)
  add("testp.notanumber.T", "pred T", function(a)
    return a ~= a
  end)
  add("testp.subnormal.T", "pred T", is_subnormal)
  -- PTX counts zero as normal.
  add("testp.normal.T", "pred T", function(a)
    return softfloat.is_finite(a) and not is_subnormal(a)
  end)
end)

return family
