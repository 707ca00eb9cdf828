-- Tables of operands, with a row for each thread. A table is { types, words, values }: the device
-- gets the raw words, and the reference gets their decoded values.

local kernel = require "instructions.kernel"
local types = require "instructions.types"

local operands = {}

local SEED, MOST_EDGE_ROWS = 20080, 600

-- make_rows(operand types) gives the rows of words, and may draw random numbers.
function operands.custom(type_names, make_rows)
  local made = { types = {}, values = {} }
  for name in type_names:gmatch "%S+" do
    table.insert(made.types, (assert(types[name], name)))
  end
  math.randomseed(SEED)
  made.words = make_rows(made.types)
  for r, words in ipairs(made.words) do
    made.values[r] = {}
    for i = 1, #kernel.OPERAND_NAMES do
      words[i] = words[i] or 0
      made.values[r][i] = made.types[i] and made.types[i].decode(words[i])
    end
  end
  return made
end

-- Every combination of edges, or a sample where there are too many, and then random rows.
local function edges_then_random(operand_types)
  local edges, combinations = {}, 1
  for i, operand in ipairs(operand_types) do
    edges[i] = #operand_types == 1 and operand.lone_edges or operand.edges
    combinations = combinations * #edges[i]
  end
  local rows = {}
  for r = 1, kernel.ROWS do
    local at_edge = r <= math.min(combinations, MOST_EDGE_ROWS)
    local combination = combinations <= MOST_EDGE_ROWS and r - 1 or math.random(0, combinations - 1)
    rows[r] = {}
    for i, operand in ipairs(operand_types) do
      rows[r][i] = at_edge and edges[i][combination % #edges[i] + 1] or operand.random()
      combination = combination // #edges[i]
    end
  end
  return rows
end

local standard = {}

function operands.standard(type_names)
  standard[type_names] = standard[type_names] or operands.custom(type_names, edges_then_random)
  return standard[type_names]
end

return operands
