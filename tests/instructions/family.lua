-- A family of instructions: its cases, and the checking of their results.

local expectation = require "instructions.expectation"
local gpu = require "gpulua"
local kernel = require "instructions.kernel"
local operands = require "instructions.operands"
local types = require "instructions.types"

local Family = {}
Family.__index = Family

local EXAMPLES_PER_CASE = 3

function Family.new()
  return setmetatable({ cases = {} }, Family)
end

-- In a collective family, threads work together in groups of `size`. Its references are given a
-- thread's index in the group, from 0, and the operands of the whole group by that index.
function Family.collective(size)
  return setmetatable({ cases = {}, group_size = size }, Family)
end

-- Calls fn with one word from each list, in every combination. "-" stands for the empty word.
function Family.each(lists, fn, ...)
  local list = lists[select("#", ...) + 1]
  if not list then
    return fn(...)
  end
  for word in list:gmatch "%S+" do
    local words = { ... }
    table.insert(words, word == "-" and "" or word)
    Family.each(lists, fn, table.unpack(words))
  end
end

-- code: as kernel.lua describes, or a bare opcode, which is given d and the operands in order.
-- signature: the names of the result's type and the operands'. In both, "T" stands for `type_name`.
-- make_rows: replaces the standard operands.
local function add(family, type_name, code, signature, reference, make_rows)
  local result, operand_names = signature:gsub("T", type_name):match "(%S+) (.*)"
  local case = {
    code = code:gsub("%.T%f[%W]", "." .. type_name),
    result = assert(types[result], result),
    operands = make_rows and operands.custom(operand_names, make_rows)
      or operands.standard(operand_names),
    reference = reference,
  }
  if not code:find "[ (]" then
    local names = table.concat(kernel.OPERAND_NAMES, ", ", 1, #case.operands.types)
    case.code = case.code .. " d, " .. names
  end
  table.insert(family.cases, case)
end

-- Gives a function that adds a case: see `add`.
function Family:adder(type_name)
  return function(...)
    add(self, type_name or "T", ...)
  end
end

function Family:expectations(case)
  local expected, rows, size = {}, case.operands.values, self.group_size
  for first = 1, #rows, size or 1 do
    if size then
      local group = table.move(rows, first, first + size - 1, 0, {})
      for index = 0, size - 1 do
        expected[first + index] = case.reference(index, group)
      end
    else
      expected[first] = case.reference(table.unpack(rows[first], 1, #case.operands.types))
    end
  end
  return expected
end

local function describe_word(word_type, word)
  local value = expectation.describe(word_type, word_type.decode(word))
  if word_type.width or word_type == types.pred then
    return value
  end
  return ("0x%x (%s)"):format(word, value)
end

local function describe_row(case, row, expected, runs)
  local parts = {}
  for i, operand in ipairs(case.operands.types) do
    parts[i] = kernel.OPERAND_NAMES[i]
      .. " = "
      .. describe_word(operand, case.operands.words[row][i])
  end
  local results = { "reference " .. expectation.describe(case.result, expected) }
  for _, run in ipairs(runs) do
    table.insert(results, run.name .. " " .. describe_word(case.result, run.words[row]))
  end
  return ("    thread %d, %s: %s"):format(
    row - 1,
    table.concat(parts, ", "),
    table.concat(results, ", ")
  )
end

-- Describes the rows in which `run` differs from the reference, or from `peer` if that is given.
-- Returns nil if there are none.
local function departures(case, expected, runs, run, peer)
  local result, lines, count = case.result, {}, 0
  for row = 1, kernel.ROWS do
    local value = result.decode(run.words[row])
    if
      not expectation.allows(result, expected[row], value, peer and result.decode(peer.words[row]))
    then
      count = count + 1
      if count <= EXAMPLES_PER_CASE then
        lines[count] = describe_row(case, row, expected[row], runs)
      end
    end
  end
  if count > 0 then
    return ("%s: %d of %d wrong\n%s"):format(
      case.code,
      count,
      kernel.ROWS,
      table.concat(lines, "\n")
    )
  end
end

-- Gives the case's entries, if any, for the two lists that `check` makes.
function Family:check_case(case, devices, outcomes)
  local runs = {}
  for i, device in ipairs(devices) do
    local outcome = outcomes[i][case]
    if type(outcome) == "string" then
      local problem = ("%s: on the %s: %s"):format(case.code, device.type, outcome)
      return problem, problem
    end
    runs[i] = { name = device.type, words = outcome:table() }
  end
  local expected = self:expectations(case)
  assert(next(expected), case.code .. " has a reference that says nothing")
  return departures(case, expected, runs, runs[1]),
    runs[2] and departures(case, expected, runs, runs[2], runs[1])
end

-- Runs the cases on the current device and, if that is a GPU, on the CPU device as well. Gives two
-- lists of failures: the current device against the references, and the CPU device against the GPU.
function Family:check()
  local devices, outcomes = { gpu.device() }, {}
  if devices[1].type == "gpu" then
    devices[2] = gpu.device "cpu"
  end
  for i, device in ipairs(devices) do
    outcomes[i] = kernel.run(self.cases, device, not self.group_size)
  end
  local against_reference, between_devices = {}, {}
  for _, case in ipairs(self.cases) do
    local wrong, different = self:check_case(case, devices, outcomes)
    against_reference[#against_reference + 1] = wrong
    between_devices[#between_devices + 1] = different
  end
  return against_reference, between_devices
end

return Family
