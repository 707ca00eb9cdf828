-- report.lua GPULUA FOLDER: runs the contestants, checks their results and prints the tables.
-- FOLDER holds the programs `scalar` and, where it could be built, `opencl`.

local files = require "files"
local workloads = require "workloads"

local gpulua, folder = ...
local here = arg[0]:match "(.*)/"

-- The contestants take turns, so that a period of load on the machine does not slow only one.
local ROUNDS = 3
local MEAN_TARGET, TWO_CORE_TARGET, LAUNCH_TARGET = 2, 1.8, 5e-6
local SMALL_GRID, HUGE_GRID, MEMORY_SLACK = 64, 1000000, 1 << 20

-- Runs a command that prints one number.
local function measure(words)
  local quoted = {}
  for i, word in ipairs(words) do
    quoted[i] = "'" .. tostring(word):gsub("'", [['\'']]) .. "'"
  end
  local command = table.concat(quoted, " ")
  local pipe = assert(io.popen(command))
  local number = pipe:read "n"
  assert(pipe:close() and number, "failed: " .. command)
  return number
end

local function joined(first, second)
  return table.move(second, 1, #second, #first + 1, { table.unpack(first) })
end

local function script(name, ...)
  return { gpulua, "--device", "cpu", here .. "/" .. name, ... }
end

local function allowed_cores()
  local cores = {}
  local list = files.read("/proc/self/status"):match "Cpus_allowed_list:%s*(%S+)"
  for first, last in list:gmatch "(%d+)%-?(%d*)" do
    for core = tonumber(first), tonumber(last) or tonumber(first) do
      cores[#cores + 1] = core
    end
  end
  return cores
end

-- Scalar C is first, because the others are checked against it.
local function list_contestants(cores)
  local one_core = { "taskset", "-c", cores[1] }
  local contestants = {
    { name = "scalar C", command = joined(one_core, { folder .. "/scalar" }) },
    { name = "gpulua", command = joined(one_core, script "contestant.lua") },
  }
  if io.open(folder .. "/opencl") then
    -- PoCL starts a thread for each core of the machine, whichever cores it may use.
    local pocl =
      { "env", "POCL_MAX_PTHREAD_COUNT=1", "POCL_CPU_MAX_CU_COUNT=1", folder .. "/opencl" }
    table.insert(contestants, { name = "PoCL", command = joined(one_core, pocl) })
  end
  if cores[2] then
    local two_cores = { "taskset", "-c", cores[1] .. "," .. cores[2] }
    table.insert(
      contestants,
      { name = "two cores", command = joined(two_cores, script "contestant.lua") }
    )
  end
  return contestants
end

-- Compares four bytes at a time: exactly, or as floats if there is a tolerance.
local function share_that_differs(actual, expected, tolerance)
  if actual == expected then
    return 0
  end
  local count, format = 0, tolerance and "f" or "i4"
  for at = 1, #expected, 4 do
    local difference = string.unpack(format, actual, at) - string.unpack(format, expected, at)
    count = count + (math.abs(difference) <= (tolerance or 0) and 0 or 1)
  end
  return count / (#expected / 4)
end

-- Gives each contestant's best seconds, by name.
local function race(contestants, workload, n)
  local input, output = folder .. "/input", folder .. "/output"
  local launch = { here .. "/kernels.cu", workload.name, n, workload.shape(n) }
  local arguments = joined(launch, { input, output })
  local input_bytes, initial_output = workload.arrays(n)
  files.write(input, input_bytes)

  local best, expected = {}, nil
  for _ = 1, ROUNDS do
    for _, contestant in ipairs(contestants) do
      files.write(output, initial_output)
      local seconds = measure(joined(contestant.command, arguments))
      best[contestant.name] = math.min(seconds, best[contestant.name] or math.huge)
      local actual = files.read(output)
      expected = expected or actual
      if share_that_differs(actual, expected, workload.tolerance) > (workload.stray or 0) then
        error(("%s gave a wrong result for %s %d"):format(contestant.name, workload.name, n))
      end
    end
  end
  return best
end

local function row(...)
  print("| " .. table.concat({ ... }, " | ") .. " |")
end

local function heading(...)
  row(...)
  print(("| --- "):rep(select("#", ...)) .. "|")
end

local function milliseconds(seconds)
  return seconds and ("%.1f"):format(seconds * 1e3) or "-"
end

local function verdict(met)
  return met and "met" or "**missed**"
end

local function speed(seconds, rival_seconds, target)
  if not (seconds and rival_seconds) then
    return "-"
  end
  local ratio = rival_seconds / seconds
  return ("%.2fx, %s"):format(ratio, verdict(ratio >= target))
end

local function print_workloads()
  local contestants = list_contestants(allowed_cores())
  print "Milliseconds on one core, unless the column says two.\n"
  local scaling = ("two cores over one (%gx)"):format(TWO_CORE_TARGET)
  heading("workload", "scalar C", "PoCL", "gpulua", "target speed", "speed", "two cores", scaling)
  local product, count = 1, 0
  for _, workload in ipairs(workloads) do
    for _, n in ipairs(workload.sizes) do
      local best = race(contestants, workload, n)
      row(
        workload.name .. " " .. n,
        milliseconds(best["scalar C"]),
        milliseconds(best.PoCL),
        milliseconds(best.gpulua),
        ("%.2gx PoCL"):format(workload.target),
        speed(best.gpulua, best.PoCL, workload.target),
        milliseconds(best["two cores"]),
        speed(best["two cores"], best.gpulua, TWO_CORE_TARGET)
      )
      if workload.in_mean and best.PoCL then
        product, count = product * best.gpulua / best.PoCL, count + 1
      end
    end
  end
  if count > 0 then
    local mean = speed(product ^ (1 / count), 1, MEAN_TARGET)
    print(("\nGeometric mean of the last %d (%gx PoCL): %s"):format(count, MEAN_TARGET, mean))
  end
end

local function print_overheads()
  local launch = measure(script "launch_time.lua")
  local small = measure(script("peak_memory.lua", SMALL_GRID))
  local huge = measure(script("peak_memory.lua", HUGE_GRID))
  heading("overhead", "gpulua", "target")
  row(
    "an empty launch",
    ("%.2f us"):format(launch * 1e6),
    ("under %g us, %s"):format(LAUNCH_TARGET * 1e6, verdict(launch < LAUNCH_TARGET))
  )
  row(
    ("memory beyond the arrays, %d and %d blocks"):format(SMALL_GRID, HUGE_GRID),
    ("%d and %d KiB"):format(small // 1024, huge // 1024),
    "no growth, " .. verdict(huge < small + MEMORY_SLACK)
  )
end

print(files.read("/proc/cpuinfo"):match "model name%s*: ([^\n]*)" or "An unnamed processor")
print()
print_workloads()
print()
print_overheads()
