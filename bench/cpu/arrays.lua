-- Times the array maths of the CPU device beside NumPy, in processor time, and prints a table.
--
--   taskset -c 0 gpulua --device cpu bench/cpu/arrays.lua [PATTERN]
--
-- With a pattern, it runs only the jobs whose names match, and prints a line for each.

local here = arg[0]:match "(.*)/"
package.path = here .. "/../?.lua;" .. package.path

local gpu = require "gpulua"
local harness = require "harness"
local jobs = require "array_jobs"
local programs = require("array_programs").programs

local RUNS, ENOUGH_SECONDS = 15, 0.1
local TARGET, FUSED_TARGET = 3, 1
local TOLERANCE = 0.01

local pattern = ...

local function name_of(job)
  return ("%s: %s, %s %d x %d"):format(job.group, job.lua, job.dtype, table.unpack(job.shape))
end

-- Floats lie between 0.5 and 2.5, and integers between 1 and 100.
local function random(shape, dtype, seed)
  local uniform = gpu.random(shape, { seed = seed })
  if dtype:find "complex" then
    local imaginary = gpu.random(shape, { seed = seed + 100 }) * { re = 0, im = 1 }
    return (2 * uniform + 0.5 + imaginary):astype(dtype)
  end
  return (dtype:find "int" and 100 * uniform + 1 or 2 * uniform + 0.5):astype(dtype)
end

local function make_inputs(dtype, rows, columns)
  local inputs = {
    x = random({ rows, columns }, dtype, 1),
    y = random({ rows, columns }, dtype, 2),
    row = random({ columns }, dtype, 3),
    column = random({ rows, 1 }, dtype, 4),
    factor = random({ columns, math.min(rows, columns) }, dtype, 5),
    mask = gpu.random({ rows, columns }, { seed = 6 }):lt(0.5),
  }
  if columns > 1000 and dtype == "float16" then -- so that a product stays finite
    inputs.row, inputs.factor = inputs.row / 64, inputs.factor / 64
  end
  return inputs
end

-- Sets the job's best seconds, the dtype of its result, and the sum of that result's magnitudes.
local function time_gpulua(job, inputs)
  local names = setmetatable({ gpu = gpu, programs = programs }, { __index = inputs })
  local run = assert(load("return " .. job.lua, "job", "t", names))
  local result = run()
  local is_array = type(result) == "userdata"
  job.result_dtype = is_array and tostring(result.dtype) or job.dtype
  job.checksum = is_array and gpu.abs(result:astype "complex128"):sum() or tonumber(result) or 1
  local total = 0
  job.seconds = math.huge
  for count = 1, RUNS do
    collectgarbage()
    local start = os.clock()
    run()
    local seconds = os.clock() - start
    job.seconds, total = math.min(job.seconds, seconds), total + seconds
    if count >= 2 and total > ENOUGH_SECONDS then
      break
    end
  end
end

local function time_numpy(batch, inputs)
  local path = os.tmpname()
  gpu.save(path .. ".npz", inputs)
  local words = { "python3", harness.quote(here .. "/arrays.py"), harness.quote(path .. ".npz") }
  for _, job in ipairs(batch) do
    words[#words + 1] = job.result_dtype .. " " .. harness.quote(job.numpy)
  end
  local pipe = assert(io.popen("OPENBLAS_NUM_THREADS=1 " .. table.concat(words, " ")))
  for _, job in ipairs(batch) do
    local seconds, checksum = pipe:read("n", "n")
    assert(checksum, "NumPy failed at " .. name_of(job))
    job.numpy_seconds = seconds
    local agrees = math.abs(checksum - job.checksum) <= TOLERANCE * checksum
    assert(agrees, ("%s: %g, but NumPy gives %g"):format(name_of(job), job.checksum, checksum))
  end
  pipe:close()
  os.remove(path)
  os.remove(path .. ".npz")
end

-- Jobs with the same inputs form a batch.
local batches, by_inputs, groups = {}, {}, {}
for _, job in ipairs(jobs) do
  if name_of(job):find(pattern or "") then
    local key = job.dtype .. table.concat(job.shape, " ")
    if not by_inputs[key] then
      by_inputs[key] = {}
      table.insert(batches, by_inputs[key])
    end
    if not groups[job.group] then
      groups[job.group] = {}
      table.insert(groups, job.group)
    end
    table.insert(by_inputs[key], job)
    table.insert(groups[job.group], job)
  end
end

for _, batch in ipairs(batches) do
  local inputs = make_inputs(batch[1].dtype, table.unpack(batch[1].shape))
  for _, job in ipairs(batch) do
    time_gpulua(job, inputs)
  end
  time_numpy(batch, inputs)
  for _, job in ipairs(batch) do
    job.ratio = job.seconds / job.numpy_seconds
    if pattern then
      local ours, theirs = job.seconds * 1e3, job.numpy_seconds * 1e3
      print(("%6.2fx %8.3f ms, NumPy %8.3f  %s"):format(job.ratio, ours, theirs, name_of(job)))
    end
  end
end

print "| group | jobs | within the target | geometric mean | worst |"
print "| --- | --- | --- | --- | --- |"
for _, group in ipairs(groups) do
  local target = group == "fused programs" and FUSED_TARGET or TARGET
  local members, met, logarithms = groups[group], 0, 0
  local worst = members[1]
  for _, job in ipairs(members) do
    met, logarithms = met + (job.ratio <= target and 1 or 0), logarithms + math.log(job.ratio)
    worst = job.ratio > worst.ratio and job or worst
  end
  local mean = math.exp(logarithms / #members)
  local line = "| %s | %d | %d | %.2f | %.1f: `%s`, %s %d x %d |"
  local rows, columns = table.unpack(worst.shape)
  print(line:format(group, #members, met, mean, worst.ratio, worst.lua, worst.dtype, rows, columns))
end
