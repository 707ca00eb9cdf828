-- Tests the simulated driver itself. The cases in conformance/ run on the simulator and on a real
-- driver, so that a difference between the two is noticed.

local simulator = require "simulator"
local support = require "support"
local lu = support.luaunit

local T = {}

local function conformance(case, env)
  local line = { "env" }
  for name, value in pairs(env) do
    line[#line + 1] = support.quote(name .. "=" .. value)
  end
  line[#line + 1] = support.quote(support.build .. "/driver_conformance") .. " " .. case
  return support.shell(table.concat(line, " "))
end

local function simulated(case, settings)
  return simulator.observe(settings, function(env)
    return conformance(case, env)
  end)
end

local cases = simulated("").out
assert(cases ~= "", "driver_conformance listed no cases")

for case in cases:gmatch "%S+" do
  T["test_the_simulator_follows_the_rules_of_" .. case] = function()
    for seed = 1, 3 do
      local result = simulated(case, { GPULUA_SIM_SEED = tostring(seed) })
      lu.assertEquals(result.code, 0, result.out .. result.err)
    end
  end

  T["test_the_real_driver_follows_the_rules_of_" .. case] = function()
    support.need_gpu()
    support.skip_on_simulator "a real driver to be compared with"
    local result = conformance(case, {})
    lu.assertEquals(result.code, 0, result.out .. result.err)
  end
end

function T.test_misuse_fails_a_run_that_succeeds_otherwise()
  local line = "%s/simulate %s/driver_conformance wrong_context"
  local result =
    support.shell(line:format(support.quote(support.build), support.quote(support.build)))
  lu.assertEquals(result.out, "")
  lu.assertEquals(result.code, 1)
  support.assert_contains(result.err, "misused", "cuEventRecord: the event and the stream differ")
end

-- Two streams are left unordered on purpose.
function T.test_the_seed_chooses_the_order_of_unordered_work()
  local source = [=[
    local append = gpu.kernel "__global__ void k(int *p, int digit) { *p = *p * 10 + digit; }"
    local s, t, orders = gpu.stream(), gpu.stream(), {}
    for i = 1, 40 do
      local a = gpu.zeros(1, "int")
      append { 1, 1, 0, s } (a, 1)
      append { 1, 1, 0, t } (a, 2)
      orders[i] = a[1]
    end
    print(table.concat(orders, " "))
  ]=]
  local first = simulator.script(source, { env = { GPULUA_SIM_SEED = "1" } })
  local second = simulator.script(source, { env = { GPULUA_SIM_SEED = "2" } })
  support.assert_contains(first.out, "12", "21")
  lu.assertNotEquals(second.out, first.out)
end

function T.test_fresh_memory_is_poisoned()
  lu.assertEquals(simulator.script("print(gpu.empty(4, 'int')[4])").out, "-1\n")
end

function T.test_a_kernel_faults_on_the_other_gpus_memory_without_peer_access()
  local result = simulator.script(
    [=[
    local read = gpu.kernel "__global__ void k(unsigned long long p, int *out) { *out = *(int *)p; }"
    local near, out = gpu.array({ 7 }, "int"), gpu.zeros(1, "int")
    gpu.use "cuda:1"
    local far = gpu.array({ 8 }, "int")
    gpu.sync()
    for _, array in ipairs { near, far } do
      read { 1, 1 } (array.pointer, out)
      print(out[1])
    end
  ]=],
    { env = { GPULUA_SIM_PEER = "0", GPULUA_ISOLATE = "0" } }
  )
  lu.assertEquals(result.out, "7\n")
  support.assert_contains(result.err, "CUDA_ERROR_ILLEGAL_ADDRESS")
end

function T.test_a_named_call_fails_on_demand()
  local env = { GPULUA_SIM_FAIL_CALL = "cuEventRecord", GPULUA_SIM_FAIL = "2" }
  local result = simulated("events", env)
  lu.assertEquals(result.injected, "cuEventRecord")
  support.assert_contains(result.out, "cuEventRecord(event, stream) gave 999")
  env.GPULUA_SIM_FAIL = tostring(result.counters.matching_calls + 1)
  lu.assertNil(simulated("events", env).injected)
end

return T
