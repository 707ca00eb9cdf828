-- Runs one kernel on every device, checks each result against plain Lua, and times it.

local gpu = require "gpulua"

local COUNT = 20000

local collatz = gpu.kernel [=[
__global__ void collatz(int n, int *steps) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, count = 0;
  if (i >= n) return;
  for (long long x = i + 1; x != 1; count++) x = x % 2 ? 3 * x + 1 : x / 2;
  steps[i] = count;
}]=]

local expected = { 0 }
for start = 2, COUNT do
  local x, count = start, 0
  while x >= start do
    x, count = x % 2 == 1 and 3 * x + 1 or math.floor(x / 2), count + 1
  end
  expected[start] = count + expected[x]
end

-- A launch goes to the device that its arrays are on, and is compiled for it on first use.
local launch = collatz { threads = COUNT }
for _, device in ipairs(gpu.devices()) do
  gpu.use(device)
  local steps = gpu.zeros(COUNT, "int32")
  local timing = gpu.bench(function()
    launch(COUNT, steps)
  end)
  assert(gpu.allclose(steps, expected, { rtol = 0, atol = 0 }))
  print(("%10.1f us  verified on %s"):format(timing.median * 1e6, tostring(device)))
end
