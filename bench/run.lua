-- Measures gpulua beside C on the bare driver, CUB, CuPy, cuda.core and PyTorch, and prints a table.
--
--   build/gpulua bench/run.lua [GROUP...]
--
-- Each contender is a process that checks its results and prints "job<TAB>value" lines. The table
-- shows the median for each job. A contender that is not installed leaves its column empty.

local gpu = require "gpulua"
local groups = require "jobs"
local harness = require "harness"

local CONTENDERS = { "gpulua", "C", "CUB", "cuda.core", "CuPy", "PyTorch", "torch.compile" }
local STARTS = 7

local quote, format = harness.quote, harness.format
local print_row, print_heading = harness.print_row, harness.print_heading

local cubin, with_cub = os.tmpname(), os.tmpname()

local gpulua, here = quote(harness.command), quote(harness.folder)
local commands = {
  gpulua = ("%s %swith_gpulua.lua"):format(gpulua, here),
  C = ("%sbench/with_driver %s"):format(quote(harness.build), quote(cubin)),
  CUB = ("nvcc -O3 -arch=native %swith_cub.cu -o %s && %s"):format(
    here,
    quote(with_cub),
    quote(with_cub)
  ),
  ["cuda.core"] = ("python3 %swith_cuda_core.py"):format(here),
  CuPy = ("python3 %swith_cupy.py"):format(here),
  PyTorch = ("python3 %swith_torch.py"):format(here),
  ["torch.compile"] = ("python3 %swith_torch.py --compile"):format(here),
}

---@type table<string, table<string, number[]>> by job, then contender
local samples = {}

---@param job string
---@param contender string
---@param value number
local function record(job, contender, value)
  samples[job] = samples[job] or {}
  samples[job][contender] = samples[job][contender] or {}
  table.insert(samples[job][contender], value)
end

---@param job string
---@param contender string
---@return number?
local function median(job, contender)
  local values = samples[job] and samples[job][contender]
  if values then
    table.sort(values)
    return values[math.floor(#values / 2) + 1]
  end
end

local failed = false

---@param contender string
---@param command string
---@return string? output
local function run(contender, command)
  local pipe = assert(io.popen(command))
  local output = pipe:read "a"
  if pipe:close() then
    return output
  end
  io.stderr:write(contender, " failed: ", command, "\n")
  failed = failed or contender == "gpulua"
end

local function measure_starts()
  local starts = {
    { "start", "gpulua", ("%s %sfirst_result.lua"):format(gpulua, here) },
    { "start", "C", commands.C .. " first" },
    { "start", "CuPy", commands.CuPy .. " first" },
    { "print", "gpulua", gpulua .. " -e 'print(1)'" },
  }
  for round = 0, STARTS do -- the first fills the caches
    for _, start in ipairs(starts) do
      local before = harness.now()
      if run(start[2], "exec " .. start[3]) and round > 0 then
        record(start[1], start[2], harness.now() - before)
      end
    end
  end
  local status = run("gpulua", gpulua .. [[ -e 'print(io.open("/proc/self/status"):read "a")']])
    or ""
  record("print_memory", "gpulua", 1024 * status:match "VmHWM:%s*(%d+)")
end

---C gets gpulua's own machine code, except where the compilers are what is compared.
---@param group bench.Group
local function build_cubin(group)
  if group.name == "features" then
    run("nvcc", ("nvcc -O3 -cubin -arch=native %sfeatures.cu -o %s"):format(here, quote(cubin)))
  elseif group.name == "start" or group.peers[1] == "C" then
    local file = assert(io.open(cubin, "wb"))
    assert(file:write(gpu.load("kernels.cu", { device = "gpu" }):cubin()))
    file:close()
  end
end

---@param group bench.Group
local function measure(group)
  -- gpulua runs both before and after C, because a machine's speed drifts by more than the
  -- difference that the launch targets allow.
  local order = group.name == "launch" and { "gpulua", "C", "gpulua", table.unpack(group.peers) }
    or { "gpulua", table.unpack(group.peers) }
  for _, contender in ipairs(order) do
    for job, value in
      (run(contender, commands[contender] .. " " .. group.name) or ""):gmatch "(%S+)\t(%S+)"
    do
      record(job, contender, assert(tonumber(value)))
    end
  end
end

---@param job bench.Job
---@return string
local function verdict(job)
  local ours, parts = median(job[1], "gpulua") or math.huge, {}
  for rivals, target in pairs(job.targets or {}) do
    local best, name = math.huge, nil
    for rival in rivals:gmatch "%S+" do
      local value = median(job[1], rival) or math.huge
      if value < best then
        best, name = value, rival
      end
    end
    local ratio = best / ours
    parts[#parts + 1] = name
      and ("%.2fx %s (%gx%s)"):format(ratio, name, target, ratio < target and ", **missed**" or "")
  end
  if job.relative then
    local ratio = ours / (median(job.relative[1], "gpulua") or 0)
    parts[#parts + 1] = ("%.2fx the plain time (at most %gx%s)"):format(
      ratio,
      job.relative[2],
      ratio > job.relative[2] and ", **missed**" or ""
    )
  end
  if job.limit then
    parts[#parts + 1] = ("(under %s%s)"):format(
      format(job.limit, job.unit),
      ours >= job.limit and ", **missed**" or ""
    )
  end
  table.sort(parts)
  return table.concat(parts, "; ")
end

---@param job bench.Job
local function print_times(job)
  local cells = { job[2] }
  for _, contender in ipairs(CONTENDERS) do
    cells[#cells + 1] = format(median(job[1], contender), job.unit)
  end
  cells[#cells + 1] = verdict(job)
  print_row(cells)
end

---@param group bench.Group
local function print_shares(group)
  print_heading {
    "share of a copy's bandwidth; speed-up over the faster peer",
    "target",
    table.unpack(group.cases),
  }
  for _, job in ipairs(group.jobs) do
    local cells = { job[2], ("%.0f%%"):format(100 * job.share) }
    for _, case in ipairs(group.cases) do
      local name = job[1] .. "_" .. case
      local share = median(name .. "_share", "gpulua") or 0
      local peer = math.min(median(name, "CuPy") or math.huge, median(name, "PyTorch") or math.huge)
      local speed_up = peer < math.huge
          and ("; %.1fx"):format(peer / (median(name, "gpulua") or math.huge))
        or ""
      cells[#cells + 1] = (share < job.share and "**%.0f%%**%s" or "%.0f%%%s"):format(
        100 * share,
        speed_up
      )
    end
    print_row(cells)
  end
  print(
    ("\nThe copy moves %.2f TB/s, read and written."):format(
      (median("copy_rate", "gpulua") or 0) / 1e12
    )
  )
end

local wanted = {}
for _, name in ipairs(arg) do
  wanted[name] = true
end

local device = gpu.device "gpu"
print(("%s, driver %s, %s"):format(device.name, device.info.driver_version, gpu.device("cpu").name))
local heading = { "job", table.unpack(CONTENDERS) }
heading[#heading + 1] = "speed-up (target)"
print_heading(heading)
for _, group in ipairs(groups) do
  local is_possible = group.name ~= "features" or device.info.compute_capability >= 9
  if (#arg == 0 or wanted[group.name]) and is_possible then
    build_cubin(group)
    local measure_group = group.name == "start" and measure_starts or measure
    measure_group(group)
    if group.cases then
      print_shares(group)
    else
      for _, job in ipairs(group.jobs) do
        print_times(job)
      end
    end
  end
end
os.remove(cubin)
os.remove(with_cub)
os.exit(not failed)
