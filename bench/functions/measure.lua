-- Times the calls that match arg[1], and prints "call<TAB>size<TAB>seconds" for each. A call that
-- is not timed at several sizes has size 0.

local gpu = require "gpulua"
local calls = require "calls"
local harness = require "harness"

local SOURCE = [=[
struct Body { float3 position; float mass; };
__constant__ float gain = 1;
__global__ void scale(int n, float by, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = gain * by * x[i];
}]=]
local ROUND_SECONDS = 0.005

local stem = os.tmpname()
local names = setmetatable({ gpu = gpu, source = SOURCE, device = gpu.device() }, { __index = _G })
names.file, names.npy, names.png = stem .. ".cu", stem .. ".npy", stem .. ".png"
assert(assert(io.open(names.file, "w")):write(SOURCE)):close()
names.mod, names.loaded = gpu.compile(SOURCE), gpu.load(names.file)
names.Body, names.launcher = names.mod:type "Body", names.mod.scale { 1, 32 }
names.block, names.stream, names.event = gpu.dim3(16, 16), gpu.stream(), gpu.record()
names.tiles = gpu.zeros { 64, 64 }

function names.work()
  names.launcher(0, 2, names.a, names.c)
end

local function make_arrays(rows, columns)
  local n = rows * columns
  names.n, names.c, names.host = n, gpu.zeros(n), gpu.zeros(n, { device = "cpu" })
  names.a, names.b = gpu.random(n, { min = 1, max = 9 }), gpu.random(n, { min = 1, max = 9 })
  names.k, names.half = gpu.random(n, "int", { max = 9999 }), names.a:astype "float16"
  names.m = gpu.random { rows, columns }
  names.column, names.panel = gpu.random(columns), gpu.random { columns, 37 }
  names.list, names.lists, names.integers = names.a:table(), names.m:table(), names.k:table()
  names.bodies = gpu.zeros(n // 4, names.Body)
  names.records, names.bytes = names.bodies:table(), names.a:string()
  names.texture = gpu.texture(names.m)
  names.image = gpu.map("i % 997 / 4 + m * 8", { m = names.m }, { dtype = "uint8" })
  names.a:save(names.npy)
  names.image:save(names.png)
end

---@param code string an expression or a statement
---@return fun(count: integer)
local function compile_loop(code)
  local loop = "for _ = 1, ... do %s end"
  return load(loop:format("local _ = " .. code), code, "t", names)
    or assert(load(loop:format(code), code, "t", names))
end

---@param loop fun(count: integer)
---@return number seconds of one call, in the middle round
local function time_loop(loop)
  local count, times = 1, {}
  while #times < harness.REPEATS do
    local seconds = harness.time(function()
      loop(count)
    end)
    if seconds < ROUND_SECONDS then -- an earlier, longer round included a one-off cost
      count, times = count * 3, {}
    else
      times[#times + 1] = seconds / count
    end
  end
  table.sort(times)
  return times[#times // 2 + 1]
end

local function measure(list, size)
  for _, call in ipairs(list) do
    if call[1]:find(arg[1] or "", 1, true) then
      local loop = compile_loop(call[1])
      local ok, problem = pcall(loop, 1)
      assert(ok or call.may_be_missing, problem)
      if ok then
        print(("%s\t%d\t%g"):format(call[1], size, time_loop(loop)))
      end
    end
  end
end

for size, shape in ipairs(calls.shapes) do
  make_arrays(table.unpack(shape))
  if size == 1 then
    measure(calls.plain, 0)
  end
  measure(calls.sized, size)
end
for _, path in ipairs { stem, names.file, names.npy, names.png } do
  os.remove(path)
end
