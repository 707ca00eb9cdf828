-- Atomics, each thread on a cell of its own, and the loads and stores around them.

local Family = require "instructions.family"
local bits = require "instructions.bits"
local expectation = require "instructions.expectation"
local modifiers = require "instructions.modifiers"
local softfloat = require "instructions.softfloat"
local types = require "instructions.types"

local family, each = Family.new(), Family.each

-- A place is its state space, the memory that it is in, and code that puts its address in `cell`.
local PLACES = {
  {
    space = ".global",
    memory = "global",
    address = ".reg .b64 cell; cvta.to.global.u64 cell, global_cell",
  },
  {
    space = ".shared",
    memory = "shared",
    address = ".reg .b64 cell; cvta.to.shared.u64 cell, shared_cell",
  },
  { space = "", memory = "global", address = ".reg .b64 cell; mov.b64 cell, global_cell" },
  { space = "", memory = "shared", address = ".reg .b64 cell; mov.b64 cell, shared_cell" },
}

local function first(a)
  return a
end

-- Adds a case in which the cell starts as a, and must end as update(a, b, c).
local function add_atomic(place, operation, name, update)
  local add, access = family:adder(name), place.space .. "." .. types[name].register
  local before = ("%s; st%s [cell], a; "):format(place.address, access)
  if name == "f16x2" then -- ptxas 13.0 takes b's upper half from the wrong word of a truncated one
    before = ("%s; st%s [cell], b; ld.volatile%s b, [cell]; st%s [cell], a; "):format(
      place.address,
      access,
      access,
      access
    )
  end
  local after = ("; ld.volatile%s d, [cell]"):format(access)
  local swaps = operation == "cas"
  local atom = ("atom%s.%s.T d, [cell], %s"):format(place.space, operation, swaps and "b, c" or "b")
  local signature = swaps and "T T T T" or "T T T"
  add(before .. atom, signature, first)
  add(before .. atom .. after, signature, update)
  if not swaps and operation ~= "exch" then
    add(
      ("%sred%s.%s.T [cell], b%s"):format(before, place.space, operation, after),
      signature,
      update
    )
  end
end

local function float_sum(format, flags)
  return modifiers.apply(flags, format, format, function(...)
    return softfloat.add(format, ...)
  end)
end

for _, place in ipairs(PLACES) do
  local function add_for(operation, names, update)
    each({ names }, function(name)
      add_atomic(place, operation, name, update)
    end)
  end
  add_for("and", "b32 b64", function(a, b)
    return a & b
  end)
  add_for("or", "b32 b64", function(a, b)
    return a | b
  end)
  add_for("xor", "b32 b64", function(a, b)
    return a ~ b
  end)
  add_for("exch", "b32 b64", function(_, b)
    return b
  end)
  add_for("cas", "b16 b32 b64", function(a, b, c)
    return a == b and c or a
  end)
  add_for("add", "u32 s32 u64", function(a, b)
    return a + b
  end)
  add_for("inc", "u32", function(a, b)
    return a >= b and 0 or a + 1
  end)
  add_for("dec", "u32", function(a, b)
    return (a == 0 or a > b) and b or a - 1
  end)
  add_for("min", "s32 s64", math.min)
  add_for("max", "s32 s64", math.max)
  add_for("min", "u32 u64", function(a, b)
    return math.ult(a, b) and a or b
  end)
  add_for("max", "u32 u64", function(a, b)
    return math.ult(a, b) and b or a
  end)
  -- Only in global memory are subnormal floats flushed.
  add_for("add", "f32", float_sum(types.f32, place.memory == "global" and ".ftz" or ""))
  add_for("add", "f64", float_sum(types.f64, ""))
  add_for("add.noftz", "f16", float_sum(types.f16, ""))
  add_for("add.noftz", "f16x2", expectation.pairwise(float_sum(types.f16, "")))
  each({ "relaxed.cta acquire.gpu release.sys acq_rel.gpu" }, function(ordering)
    local code =
      "%s; st%s.b32 [cell], a; atom.%s%s.add.u32 d, [cell], b; ld.acquire.gpu%s.b32 d, [cell]"
    family:adder()(
      code:format(place.address, place.space, ordering, place.space, place.space),
      "u32 u32 u32",
      function(a, b)
        return a + b
      end
    )
  end)

  -- A narrow load extends to the whole register, and a narrow store leaves its neighbours alone.
  each({ "u8 s8 u16 s16 u32 s32" }, function(name)
    local T, add = types[name], family:adder(name)
    local before = ("%s; st%s.b64 [cell], a; "):format(place.address, place.space)
    add(("%sld%s.T d, [cell+4]"):format(before, place.space), "b64 b64", function(a)
      return T.decode(a >> 32)
    end)
    add(
      ("%sst%s.T [cell+4], b; ld%s.b64 d, [cell]"):format(before, place.space, place.space),
      "b64 b64 b64",
      function(a, b)
        local field = bits.mask(T.width) << 32
        return a & ~field | b << 32 & field
      end
    )
  end)
end

return family
