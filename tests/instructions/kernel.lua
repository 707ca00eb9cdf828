-- Runs many cases in one kernel, a thread for each case and row of operands.
--
-- A case's code is inline PTX that reads the registers a, b, c and e and writes d. It may use the
-- predicates p and q, and the generic addresses of two 8-byte cells of the thread's own,
-- global_cell and shared_cell. Code that starts with "__" is a CUDA expression instead.

local gpu = require "gpulua"

local kernel = { ROWS = 1024, BLOCK = 128, OPERAND_NAMES = { "a", "b", "c", "e" } }

local SOURCE = [=[
typedef unsigned long long word;

__global__ void run_cases(const word *tables, const int *table_of_case, bool diverge, word *results) {
  __shared__ word cells[BLOCK];
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  // In every other warp, some lanes take the next case, so each case runs under a partial mask too.
  int which = (blockIdx.y + (diverge && row / 32 % 2 && row % 3 == 0)) % gridDim.y;
  word *result = &results[which * ROWS + row], d = 0;
  const word *operands = &tables[(table_of_case[which] * ROWS + row) * 4];
  word a = operands[0], b = operands[1], c = operands[2], e = operands[3];
#define PTX(text) \
  asm volatile("{ .reg .pred p, q; .reg .b64 global_cell, shared_cell;" \
               "mov.b64 global_cell, %5; mov.b64 shared_cell, %6;" text "}" \
               : "=l"(d) : "l"(a), "l"(b), "l"(c), "l"(e), "l"(result), "l"(&cells[threadIdx.x]) : "memory")
  switch (which) {
CASES
  }
  *result = d;
}]=]

-- How a register is filled from a 64-bit word, and the reverse.
local MOVES = {
  pred = { "setp.ne.u64 %s, %%%d, 0;", "selp.u64 %0, 1, 0, d;" },
  b16 = { "cvt.u16.u64 %s, %%%d;", "cvt.u64.u16 %0, d;" },
  b32 = { "cvt.u32.u64 %s, %%%d;", "cvt.u64.u32 %0, d;" },
  b64 = { "mov.b64 %s, %%%d;", "mov.b64 %0, d;" },
}

local function statement(case)
  if case.code:find "^__" then
    return "d = " .. case.code
  end
  local text = { (".reg .%s d;"):format(case.result.register) }
  for i, operand in ipairs(case.operands.types) do
    local name = kernel.OPERAND_NAMES[i]
    table.insert(text, (".reg .%s %s;"):format(operand.register, name))
    table.insert(text, MOVES[operand.register][1]:format(name, i))
  end
  table.insert(text, case.code .. ";")
  table.insert(text, MOVES[case.result.register][2])
  return ('PTX("%s")'):format(table.concat(text, " "))
end

function kernel.source(cases)
  local lines = {}
  for i, case in ipairs(cases) do
    lines[i] = ("  case %d: %s; break;"):format(i - 1, statement(case))
  end
  return (
    SOURCE:gsub(
      "%u+",
      { CASES = table.concat(lines, "\n"), ROWS = kernel.ROWS, BLOCK = kernel.BLOCK }
    )
  )
end

local function launch(cases, device, diverge)
  local tables, index_of, table_of_case = {}, {}, {}
  for i, case in ipairs(cases) do
    if not index_of[case.operands] then
      index_of[case.operands] = #tables
      table.insert(tables, case.operands.words)
    end
    table_of_case[i] = index_of[case.operands]
  end
  local results = gpu.empty({ #cases, kernel.ROWS }, "uint64", { device = device })
  local run_cases <close> = gpu.kernel(kernel.source(cases), { device = device })
  -- The CPU device runs a block of four warps in lockstep, and one of two with other handlers.
  local block = diverge and kernel.BLOCK // 2 or kernel.BLOCK
  local grid = { kernel.ROWS // block, #cases }
  local words = gpu.array(tables, "uint64", { device = device })
  run_cases { grid, block }(words, table_of_case, diverge, results)
  return results:to "cpu"
end

-- Returns, for each case, an array of result words or an error message. One refused instruction
-- stops the whole kernel, so the cases of a failing kernel are split in half until each failing
-- case is alone.
function kernel.run(cases, device, diverge, outcomes)
  outcomes = outcomes or {}
  local ran, results = pcall(launch, cases, device, diverge)
  if ran or #cases == 1 then
    for i, case in ipairs(cases) do
      outcomes[case] = ran and results[i] or results
    end
    return outcomes
  end
  local half = #cases // 2
  kernel.run(table.move(cases, 1, half, 1, {}), device, diverge, outcomes)
  return kernel.run(table.move(cases, half + 1, #cases, 1, {}), device, diverge, outcomes)
end

return kernel
