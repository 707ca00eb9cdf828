-- report.lua GPULUA FOLDER: runs the contestants, checks their results and prints the tables.
-- FOLDER holds the programs `scalar` and, where it could be built, `opencl`.

local files = require "files"

local gpulua, folder = ...
local here = arg[0]:match "(.*)/"

-- The contestants take turns, so that a period of load on the machine does not slow only one.
local ROUNDS = 3
local TWO_CORE_TARGET, LAUNCH_TARGET = 1.8, 5e-6
local SMALL_GRID, HUGE_GRID, MEMORY_SLACK = 64, 1000000, 1 << 20

-- `target` is the lowest acceptable speed relative to `rival`. `stray` is the share of elements
-- that may differ: a fused multiply-add changes the step counts of points on the set's boundary.
local WORKLOADS = {
  { name = "saxpy", sizes = { 1 << 22, 3999971 }, rival = "scalar C", target = 1 / 5 },
  { name = "matmul", sizes = { 400, 333 }, square = true, rival = "PoCL", target = 1.5 },
  {
    name = "reduction",
    sizes = { 1 << 22, 3999971 },
    per_block = true,
    rival = "PoCL",
    target = 1.2,
  },
  {
    name = "mandelbrot",
    sizes = { 1000, 777 },
    square = true,
    rival = "PoCL",
    target = 1.5,
    stray = 0.01,
  },
}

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

-- Small integers, so that sums are exact in any order.
local function floats(count)
  local period = {}
  for i = 1, 1009 do
    period[i] = string.pack("f", i * i % 1009 % 17 - 8)
  end
  return table.concat(period):rep(count // #period + 1):sub(1, 4 * count)
end

local function share_that_differs(actual, expected)
  if actual == expected then
    return 0
  end
  local count = 0
  for at = 1, #expected, 4 do
    count = count + (string.unpack("f", actual, at) == string.unpack("f", expected, at) and 0 or 1)
  end
  return count / (#expected / 4)
end

-- Gives each contestant's best seconds, by name.
local function race(contestants, workload, n)
  local width, height = 256, 1
  if workload.square then
    width, height = 16, 16
  end
  local blocks, elements = (n + width - 1) // width, workload.square and n * n or n
  local input, output = folder .. "/input", folder .. "/output"
  local rows = workload.square and blocks or 1
  local arguments =
    { here .. "/kernels.cu", workload.name, n, blocks, rows, width, height, input, output }
  files.write(input, floats(elements))
  local initial_output = floats(workload.per_block and blocks or elements)

  local best, expected = {}, nil
  for _ = 1, ROUNDS do
    for _, contestant in ipairs(contestants) do
      files.write(output, initial_output)
      local seconds = measure(joined(contestant.command, arguments))
      best[contestant.name] = math.min(seconds, best[contestant.name] or math.huge)
      local actual = files.read(output)
      expected = expected or actual
      if share_that_differs(actual, expected) > (workload.stray or 0) then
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
  for _, workload in ipairs(WORKLOADS) do
    for _, n in ipairs(workload.sizes) do
      local best = race(contestants, workload, n)
      row(
        workload.name .. " " .. n,
        milliseconds(best["scalar C"]),
        milliseconds(best.PoCL),
        milliseconds(best.gpulua),
        ("%gx %s"):format(workload.target, workload.rival),
        speed(best.gpulua, best[workload.rival], workload.target),
        milliseconds(best["two cores"]),
        speed(best["two cores"], best.gpulua, TWO_CORE_TARGET)
      )
    end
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
