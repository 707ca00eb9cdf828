-- Times the loading of a model: GPT-2's 148 arrays, 498 MB in all, from the page cache.

local gpu = require "gpulua"
local harness = require "harness"

local WIDTH, LAYERS = 768, 12

---Saves the model, with every value 1. file_jobs.py has the same shapes.
---@param path string
local function save_model(path)
  local shapes = { { 50257, WIDTH }, { 1024, WIDTH }, { WIDTH }, { WIDTH } }
  for _ = 1, LAYERS do
    for _, widths in ipairs { { 1, 3 }, { 1, 1 }, { 1, 4 }, { 4, 1 } } do
      shapes[#shapes + 1] = { widths[1] * WIDTH, widths[2] * WIDTH }
      shapes[#shapes + 1] = { widths[2] * WIDTH }
    end
    for _ = 1, 4 do
      shapes[#shapes + 1] = { WIDTH }
    end
  end
  local arrays = {}
  for i, shape in ipairs(shapes) do
    arrays["w" .. i] = gpu.full(shape, 1)
  end
  gpu.save(path, arrays)
  for _, array in pairs(arrays) do
    array:free()
  end
end

return function()
  local stem = os.tmpname()
  local path = stem .. ".safetensors"
  save_model(path)
  local before = harness.resident()
  for round = 0, harness.REPEATS do
    local model
    local seconds = harness.time(function()
      model = gpu.read(path) --[[@as table<string, gpulua.Array>]]
    end)
    harness.report(round == 0 and "load_model_first" or "load_model", seconds)
    for _, array in pairs(model) do
      assert(array:reshape { -1 }[array.size] == 1)
      array:free()
    end
  end
  local peak = 1024 * harness.read("/proc/self/status"):match "VmHWM:%s*(%d+)"
  harness.report("load_model_memory", peak - before)
  os.remove(path)
  os.remove(stem)
end
