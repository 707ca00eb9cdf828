-- Measures CUDA expressions of floats against references, in ulps from the rounded reference.

local gpu = require "gpulua"
local softfloat = require "instructions.softfloat"
local lu = require("support").luaunit

local accuracy = {}

local SEED, POINTS = 1729, 2048

local EVALUATE = [=[
#include <cuda_bf16.h>
#include <cuda_fp16.h>
__global__ void evaluate(const double2 *inputs, double *outputs) {
  int i = blockIdx.y * POINTS + blockIdx.x * blockDim.x + threadIdx.x;
  TYPE x = inputs[i].x, y = inputs[i].y;
  switch (blockIdx.y) { CASES }
}]=]

-- A domain is a function that draws an argument.
function accuracy.uniform(least, most)
  return function()
    return least + (most - least) * math.random()
  end
end

function accuracy.powers_of_two(least, most)
  local exponent = accuracy.uniform(least, most)
  return function()
    return 2 ^ exponent()
  end
end

-- functions: { expression of x and y, reference, domain, ulps = the documented error }
-- `reference_ulps` is how far off the references themselves may be.
function accuracy.assert_within_ulps(c_type, format, functions, reference_ulps)
  math.randomseed(SEED)
  local cases, inputs = {}, {}
  for f, entry in ipairs(functions) do
    cases[f] = ("case %d: outputs[i] = TYPE(%s); break;"):format(f - 1, entry[1])
    inputs[f] = {}
    for i = 1, POINTS do
      local x, y = entry[3](), entry[3]()
      inputs[f][i] = { softfloat.convert(format, "rn", x), softfloat.convert(format, "rn", y) }
    end
  end
  local source = EVALUATE:gsub("CASES", table.concat(cases, "\n"))
  local evaluate = gpu.kernel(source, { defines = { TYPE = c_type, POINTS = POINTS } })
  local outputs = gpu.empty({ #functions, POINTS }, "float64")
  evaluate { threads = { POINTS, #functions }, block = 256 }(gpu.array(inputs, "float64"), outputs)

  local failures = {}
  for f, results in ipairs(outputs:table()) do
    local expression, reference, ulps = functions[f][1], functions[f][2], functions[f].ulps
    for i, actual in ipairs(results) do
      local x, y = table.unpack(inputs[f][i])
      local expected = softfloat.convert(format, "rn", reference(x, y) + 0.0)
      local allowed = ulps > 0 and ulps + reference_ulps or 0
      local off = actual == expected and 0
        or math.abs(actual - expected) / softfloat.ulp(format, expected)
      if off > allowed or off ~= off then
        local message = "%s with x = %a, y = %a gave %a, %g ulps from %a"
        table.insert(failures, message:format(expression, x, y, actual, off, expected))
        break
      end
    end
  end
  if #failures > 0 then
    lu.fail(table.concat(failures, "\n"))
  end
end

return accuracy
