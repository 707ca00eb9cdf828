-- Instructions in which a whole block takes part: barriers, and atomics that contend for one cell.

local Family = require "instructions.family"
local kernel = require "instructions.kernel"

local BLOCK = kernel.BLOCK
local family, each = Family.collective(BLOCK), Family.each
local add = family:adder()

-- Makes blocks with various counts of yes votes, including those where a single vote decides.
local function make_votes()
  local rows = {}
  for _, yeas in ipairs { 0, 1, 31, 33, 64, 100, BLOCK - 1, BLOCK } do
    local start = math.random(BLOCK)
    for thread = 1, BLOCK do
      table.insert(rows, { (start + 37 * thread) % BLOCK < yeas and 1 or 0 })
    end
  end
  return rows
end

local function count(block, value, first, size)
  local total = 0
  for thread = first, first + size - 1 do
    total = total + (block[thread][1] == value and 1 or 0)
  end
  return total
end

each({ "bar barrier", "a !a" }, function(barrier, operand)
  local function add_vote(form, result, verdict)
    local code = ("%s.red.%s d, 0, %s"):format(barrier, form, operand)
    add(code, result .. " pred", function(_, block)
      return verdict(count(block, operand == "a", 0, BLOCK))
    end, make_votes)
  end
  add_vote("popc.u32", "u32", function(yeas)
    return yeas
  end)
  add_vote("and.pred", "pred", function(yeas)
    return yeas == BLOCK
  end)
  add_vote("or.pred", "pred", function(yeas)
    return yeas > 0
  end)
end)

-- Each pair of warps meets at a barrier of its own.
add(
  "mov.u32 d, %%tid.x; shr.u32 d, d, 6; add.u32 d, d, 1; bar.red.popc.u32 d, d, 64, a",
  "u32 pred",
  function(thread, block)
    return count(block, true, thread // 64 * 64, 64)
  end,
  make_votes
)

-- Points `cell` at the first thread's, zeroes it, and has every thread apply the operation to it.
local CONTEND = table.concat({
  ".reg .b32 thread; .reg .b64 cell; mov.u32 thread, %%%%tid.x",
  "mad.wide.s32 cell, thread, -8, %s_cell; setp.eq.u32 p, thread, 0; @p st.b64 [cell], 0; bar.sync 0",
  "atom.%s.T d, [cell], a; bar.sync 0; ld.volatile.T d, [cell]; bar.sync 0",
}, "; ")

each({ "global shared" }, function(memory)
  local function add_contention(operation, names, combine)
    each({ names }, function(name)
      local totals = {}
      family:adder(name)(CONTEND:format(memory, operation), "T T", function(_, block)
        if not totals[block] then
          totals[block] = 0
          for thread = 0, BLOCK - 1 do
            totals[block] = combine(totals[block], block[thread][1])
          end
        end
        return totals[block]
      end)
    end)
  end
  add_contention("add", "u32 u64", function(a, b)
    return a + b
  end)
  add_contention("xor", "b32 b64", function(a, b)
    return a ~ b
  end)
  add_contention("min", "s32 s64", math.min)
  add_contention("max", "u32 s64", math.max)
end)

return family
