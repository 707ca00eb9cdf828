-- The benchmark's jobs in gpulua: with_gpulua.lua GROUP...

local gpu = require "gpulua"
local harness = require "harness"

local BLOCK = 256

---@type table<string, fun()>
local groups = require "array_jobs"
for name, group in pairs(require "host_jobs") do
  groups[name] = group
end
for name, group in pairs(require "fused_jobs") do
  groups[name] = group
end
groups.features = require "feature_jobs"
groups.algorithms = require "algorithm_jobs"
groups.spectral = require "spectral_jobs"
groups.files = require "file_jobs"
groups.packs = require "pack_jobs"

---@param job string
---@param length integer
---@param frames integer
---@param kernel_count integer
---@param run fun(x: gpulua.Array, y: gpulua.Array)
local function time_launches(job, length, frames, kernel_count, run)
  local x, y, expected = gpu.full(length, 1), gpu.empty(length), 0
  for frame = 0, frames - 1 do
    expected = expected + kernel_count * (frame % 7) + kernel_count * (kernel_count - 1) // 2
  end
  for _ = 1, harness.REPEATS do
    y:fill(0)
    harness.report(job, harness.time(function()
      run(x, y)
    end) / frames / kernel_count)
    assert(y[1] == expected and y[length] == expected, job)
  end
end

---@param job string
---@param length integer
---@param count integer
---@param grids integer
---@param saxpy? gpulua.Kernel
local function saxpy_loop(job, length, count, grids, saxpy)
  saxpy = saxpy or gpu.load("kernels.cu").saxpy
  time_launches(job, length, count, 1, function(x, y)
    for i = 0, count - 1 do
      saxpy { length // BLOCK + i % grids, BLOCK }(length, i % 7, x, y)
    end
  end)
end

---@param kernel_count integer
---@param frames integer
local function frame_loop(kernel_count, frames)
  local mod, steps = gpu.load "kernels.cu", {}
  for k = 1, kernel_count do
    steps[k] = mod["step" .. k - 1]
  end
  local function frame(a, x, y)
    for k = 1, kernel_count do
      steps[k] { 1, BLOCK }(BLOCK, a, x, y)
    end
  end
  time_launches("frame_" .. kernel_count, BLOCK, frames, kernel_count, function(x, y)
    for i = 0, frames - 1 do
      gpu.batch(frame, i % 7, x, y)
    end
  end)
end

function groups.single_launch()
  saxpy_loop("launch", BLOCK, 20000, 1)
end

function groups.launch()
  groups.single_launch()
  local template = gpu.kernel [=[
    template <class T> __global__ void saxpy(int n, T a, const T *x, T *y) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) y[i] += a * x[i];
    }]=]
  saxpy_loop("launch_deduced", BLOCK, 20000, 1, template)
  saxpy_loop("launch_grid", BLOCK, 20000, 61)
  saxpy_loop("launch_long", 1 << 24, 500, 1)
  frame_loop(8, 2500)
  frame_loop(30, 700)
  frame_loop(100, 200)
end

function groups.allocate()
  local array = harness.time_calls("allocate", 100000, function()
    return gpu.empty(2 << 20)
  end)
  assert(array.bytes == 8 << 20)
end

function groups.compile()
  local x, y = gpu.full(BLOCK, 1), gpu.zeros(BLOCK)
  for _, job in ipairs { "edit_saxpy", "edit_cub" } do
    local source = harness.read(harness.folder .. job .. ".cu")
    for round = 0, 5 do
      local edit = math.random(1 << 23)
      local seconds = harness.time(function()
        gpu.kernel((source:gsub("EDIT", edit))) { 1, BLOCK }(BLOCK, 2, x, y)
      end)
      assert(y[1] == edit + 2, job)
      harness.report(round == 0 and job .. "_first" or job, seconds)
    end
  end
end

---Reports how much memory grows in each tenth of the calls. A leak shows in their median, and a
---cache or pool that grows once does not.
---@param job string
---@param count integer
---@param step fun(i: integer)
local function growth(job, count, step)
  for _ = 1, 10 do
    local free, host = gpu.device():memory().free, harness.resident()
    for i = 1, count // 10 do
      step(i)
    end
    harness.report(job .. "_host", harness.resident() - host)
    harness.report(job .. "_device", free - gpu.device():memory().free)
  end
end

function groups.flat()
  local saxpy, x, y = gpu.load("kernels.cu").saxpy, gpu.full(BLOCK, 1), gpu.zeros(BLOCK)
  growth("flat_launches", 10000000, function(i)
    saxpy { 1, BLOCK }(BLOCK, i % 2, x, y)
  end)
  assert(y[1] == 5e6)
  growth("flat_temporaries", 1000000, function()
    saxpy { 1, BLOCK }(BLOCK, 1, x, gpu.empty(1 << 18))
  end)
end

for _, group in ipairs(arg) do
  groups[group]()
end
