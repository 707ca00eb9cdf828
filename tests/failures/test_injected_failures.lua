-- Each allocation and each driver call of a short script fails in turn. The script must then raise
-- an error that names the cause, or give right results; and nothing may crash or leak.

local run_program = require "run_program"
local simulator = require "simulator"
local support = require "support"
local lu = support.luaunit

local T = {}

local WORKLOAD = support.root .. "/tests/failures/workload.lua"

local function check_allocations(result)
  lu.assertEquals(result.code, 0, result.out:sub(-500) .. result.err)
  local errors, surprises = 0, {}
  for number, outcome in ("\n" .. result.out):gmatch "\n(%d+): ([^\n]*)" do
    if outcome:find "memory" then
      errors = errors + 1
    elseif outcome ~= "ok" then
      surprises[#surprises + 1] = number .. ": " .. outcome
    end
  end
  support.assert_none(surprises)
  lu.assertTrue(errors > 100, errors)
end

local function fail_each_allocation(env, script)
  support.need_command()
  return run_program({ support.build .. "/tests/failures/failing_malloc", script or WORKLOAD }, env)
end

function T.test_each_allocation_on_the_cpu_device()
  check_allocations(fail_each_allocation { GPULUA_DEVICE = "cpu" })
end

function T.test_each_allocation_of_a_compile_that_misses_the_cache()
  local env = { GPULUA_DEVICE = "cpu", GPULUA_CACHE_DIR = support.folder() }
  check_allocations(fail_each_allocation(env, support.root .. "/tests/failures/cold_compile.lua"))
end

function T.test_each_allocation_on_a_gpu()
  local result = simulator.observe({}, fail_each_allocation)
  check_allocations(result)
  lu.assertEquals(result.misuse, "")
  lu.assertEquals(result.counters.abandoned, 0)
end

-- These calls may fail without an error: gpulua falls back from a graph to plain launches, and
-- abandons an object that it cannot destroy.
local HARMLESS = {
  "^cuCtxGetCurrent",
  "^cuCtxSetCurrent",
  "^cuGraphCreate",
  "^cuGraphAddKernelNode",
  "^cuGraphInstantiate",
  "^cuGraphExecKernelNodeSetParams",
}
local CLEANING_UP = { "Destroy", "Free", "Unload", "Unregister", "Unmap", "Release", "PopCurrent" }

local function matches_any(name, patterns)
  for _, pattern in ipairs(patterns) do
    if name:find(pattern) then
      return true
    end
  end
  return false
end

-- What is wrong with a run in which a call failed, or nil. `clean` is a run with no failure.
local function judge(result, clean, is_clean_up, failure)
  local is_harmless = is_clean_up or failure.is_retried or matches_any(result.injected, HARMLESS)
  if result.code > 1 or result.err:find "WRONG RESULT" or result.err:find "Sanitizer" then
    return "it went wrong"
  elseif result.code == 0 and not is_harmless then
    return "the error was swallowed"
  elseif result.code == 1 and not result.err:find(failure.name, 1, true) then
    return "the message does not name the error"
  elseif is_clean_up then
    return nil
  elseif result.misuse ~= "" then
    return result.misuse
  end
  for name, count in pairs(result.counters) do
    if matches_any(name, failure.leaks) and count > clean.counters[name] then
      return "it leaked: " .. name
    end
  end
end

local function fail_each_call(flag, failure)
  support.need_command()
  local function run(settings)
    return simulator.observe(settings, function(env)
      return run_program({ support.command, flag, WORKLOAD }, env)
    end)
  end
  -- A worker is killed when its device closes, so only the memory that the command owns can leak.
  failure.leaks = flag == "--isolate" and { "^live_physical" } or { "^live_", "^abandoned" }
  -- Each call takes a process, and one with a sanitizer starts too slowly to try them all.
  local has_sanitizer =
    support.shell("ldd " .. support.quote(support.command)).out:find "lib[at]san"
  local clean, problems = run(), {}
  lu.assertEquals(clean.code, 0, clean.err)
  for number = 1, clean.counters.calls, has_sanitizer and 7 or 1 do
    local result = run { GPULUA_SIM_FAIL = number, GPULUA_SIM_FAIL_WITH = failure.code }
    if result.injected then
      local is_clean_up = result.out:find "no call has failed yet"
        or matches_any(result.injected, CLEANING_UP)
      local problem = judge(result, clean, is_clean_up, failure)
      problems[#problems + 1] = problem
        and ("call %d, %s: %s\n%s"):format(number, result.injected, problem, result.err)
    end
  end
  support.assert_none(problems)
end

local UNKNOWN = { code = 999, name = "CUDA_ERROR_UNKNOWN" }
-- After this error, gpulua collects garbage and retries the call.
local OUT_OF_MEMORY = { code = 2, name = "CUDA_ERROR_OUT_OF_MEMORY", is_retried = true }

function T.test_each_driver_call_of_the_command()
  fail_each_call("--no-isolate", UNKNOWN)
end

function T.test_each_driver_call_failing_with_out_of_memory()
  fail_each_call("--no-isolate", OUT_OF_MEMORY)
end

function T.test_each_driver_call_under_isolation()
  fail_each_call("--isolate", UNKNOWN)
end

return T
