-- Shuffles, votes, matches and reductions within a warp, under full and partial masks.
--
-- The operand e is a lane's member mask. A warp splits into groups that run the instruction
-- together with different masks, and a lane whose mask is 0 stays out.

local Family = require "instructions.family"
local bits = require "instructions.bits"
local kernel = require "instructions.kernel"

local WARP, MASK = 32, 4
local family, each = Family.collective(WARP), Family.each

-- Each gives a lane's group, or 0 for none.
local SPLITS = {
  function()
    return 1
  end,
  function()
    return math.random(0, 1)
  end,
  function(lane)
    return lane // 8 + 1
  end,
  function(lane)
    return lane < 21 and 1 or 0
  end,
  function()
    return math.random(0, 3)
  end,
}

-- Warps have from one to many different values of a, so that votes and matches go both ways.
local function make_rows(operand_types)
  local rows = {}
  for warp = 0, kernel.ROWS // WARP - 1 do
    local groups, masks, values = {}, {}, {}
    for lane = 0, WARP - 1 do
      groups[lane] = SPLITS[warp % #SPLITS + 1](lane)
      masks[groups[lane]] = (masks[groups[lane]] or 0) | 1 << lane
    end
    masks[0] = 0
    for i = 1, ({ 1, 3, 64 })[warp % 3 + 1] do
      values[i] = operand_types[1].random()
    end
    local segments = WARP - (WARP >> warp % 4) << 8
    for lane = 0, WARP - 1 do
      local clamp = ({ 0, 31, math.random(0, 31) })[math.random(3)]
      table.insert(
        rows,
        { values[math.random(#values)], math.random(0, 40), segments | clamp, masks[groups[lane]] }
      )
    end
  end
  return rows
end

-- reference(own operands, a by lane for the lanes of the group, own lane)
local function add(instruction, result, a_type, reference)
  local code = "setp.ne.b32 q, e, 0; @q " .. instruction
  family:adder()(code, ("%s %s b32 b32 b32"):format(result, a_type), function(lane, warp)
    local mask, members = warp[lane][MASK], {}
    if mask == 0 then
      return nil
    end
    for other = 0, WARP - 1 do
      if bits.is_set(mask, other) then
        members[other] = warp[other][1]
      end
    end
    return reference(warp[lane], members, lane)
  end, make_rows)
end

local function shuffle_source(mode, lane, b, c)
  local offset, segment = b & 31, bits.field(c, 8, 5)
  local limit = lane & segment | c & 31 & ~segment
  local source = mode == "up" and lane - offset
    or mode == "down" and lane + offset
    or mode == "bfly" and lane ~ offset
    or lane & segment | offset & ~segment
  local in_range = mode == "up" and source >= limit or mode ~= "up" and source <= limit
  return in_range and source or lane, in_range
end

each({ "up down bfly idx" }, function(mode)
  local opcode = "shfl.sync." .. mode .. ".b32"
  -- Reading from a lane outside the group is unspecified.
  add(opcode .. " d, a, b, c, e", "b32", "b32", function(own, members, lane)
    return members[shuffle_source(mode, lane, own[2], own[3])]
  end)
  add(opcode .. " a|d, a, b, c, e", "pred", "b32", function(own, _, lane)
    return (select(2, shuffle_source(mode, lane, own[2], own[3])))
  end)
  local clamp = mode == "up" and 0 or 31
  add(
    ("%s a, a, 3, %d, e; mov.b32 d, a"):format(opcode, clamp),
    "b32",
    "b32",
    function(_, members, lane)
      return members[shuffle_source(mode, lane, 3, clamp)]
    end
  )
end)

local function holding(members, value)
  return bits.collect(WARP, function(lane)
    return members[lane] == value
  end)
end

local function all_alike(own, members)
  return holding(members, own[1]) == own[MASK]
end

each({ "a !a" }, function(operand)
  local yes = operand == "a"
  local operands = " d, " .. operand .. ", e"
  add("vote.sync.ballot.b32" .. operands, "b32", "pred", function(_, members)
    return holding(members, yes)
  end)
  add("vote.sync.any.pred" .. operands, "pred", "pred", function(_, members)
    return holding(members, yes) ~= 0
  end)
  add("vote.sync.all.pred" .. operands, "pred", "pred", function(_, members)
    return holding(members, not yes) == 0
  end)
  add("vote.sync.uni.pred" .. operands, "pred", "pred", all_alike)
end)

each({ "b32 b64" }, function(name)
  add("match.any.sync." .. name .. " d, a, e", "b32", name, function(own, members)
    return holding(members, own[1])
  end)
  add("match.all.sync." .. name .. " d, a, e", "b32", name, function(own, members)
    return all_alike(own, members) and own[MASK] or 0
  end)
  add("match.all.sync." .. name .. " b|d, a, e", "pred", name, all_alike)
end)

local function add_reduction(operation, names, combine)
  each({ names }, function(name)
    add(("redux.sync.%s.%s d, a, e"):format(operation, name), name, name, function(_, members)
      local total
      for _, value in pairs(members) do
        total = total and combine(total, value) or value
      end
      return total
    end)
  end)
end

add_reduction("add", "u32 s32", function(a, b)
  return a + b
end)
add_reduction("min", "u32 s32", math.min)
add_reduction("max", "u32 s32", math.max)
add_reduction("and", "b32", function(a, b)
  return a & b
end)
add_reduction("or", "b32", function(a, b)
  return a | b
end)
add_reduction("xor", "b32", function(a, b)
  return a ~ b
end)

local function add_special_register(name, reference)
  add("mov.b32 d, %%" .. name, "b32", "b32", function(_, _, lane)
    return reference(lane)
  end)
end

add_special_register("laneid", function(lane)
  return lane
end)
add_special_register("lanemask_eq", function(lane)
  return 1 << lane
end)
add_special_register("lanemask_lt", bits.mask)
add_special_register("lanemask_le", function(lane)
  return bits.mask(lane + 1)
end)
add_special_register("lanemask_ge", function(lane)
  return -1 << lane
end)
add_special_register("lanemask_gt", function(lane)
  return -2 << lane
end)

return family
