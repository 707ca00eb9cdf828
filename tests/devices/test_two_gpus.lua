-- Work on two GPUs. These tests always use the simulated driver, whatever the suite's device.

local simulator = require "simulator"
local support = require "support"
local run_in_host = require "scripted_host.run"
local lu = support.luaunit

local T = {}

local function output_of(script, options)
  local result = simulator.script(script, options)
  lu.assertEquals(result.code, 0, result.err)
  return result.out, result
end

local COPIES = [[
  local a = gpu.range(100000, "int", { device = "cuda:0" })
  local b = (a + 1):to "cuda:1" + 1
  a:copy(b)
  print(a[1], b[#b], b.device.index)]]

function T.test_copies_go_directly_where_they_can()
  for peer_access, direct in pairs { ["1"] = 2, ["0"] = 0 } do
    local out, result =
      output_of(COPIES, { env = { GPULUA_SIM_PEER = peer_access }, flags = { "--no-isolate" } })
    lu.assertEquals(out, "2\t100001\t1\n")
    lu.assertEquals(result.counters.direct_peer_copies, direct)
    lu.assertEquals(result.counters.staged_peer_copies, 2 - direct)
  end
end

function T.test_isolated_copies()
  support.need_command()
  lu.assertEquals(output_of(COPIES, { flags = { "--isolate" } }), "2\t100001\t1\n")
end

function T.test_a_stream_waits_for_the_other_gpus_event()
  for _, flag in ipairs { "--no-isolate", "--isolate" } do
    local script = [[
      local add = gpu.kernel "__global__ void add(int *a) { ++*a; }" { 1, 1 }
      local streams, arrays = {}, {}
      for i = 0, 1 do
        streams[i] = gpu.stream { device = "cuda:" .. i }
        arrays[i] = gpu.zeros(1, "int", { device = "cuda:" .. i })
      end
      for round = 1, 20 do
        local first, second = round % 2, (round + 1) % 2
        streams[first]:run(add, arrays[first])
        local event = streams[first]:record()
        streams[second]:wait(event)
        streams[second]:sync()
        assert(event:done())
      end
      print(arrays[0][1], arrays[1][1])]]
    lu.assertEquals(output_of(script, { flags = { flag } }), "10\t10\n")
  end
end

function T.test_a_busy_gpu_is_skipped()
  for _, flag in ipairs { "--no-isolate", "--isolate" } do
    local script = [[
      print(gpu.range(3).device.index, gpu.device("gpu").index, gpu.device("default").index)
      print((select(2, pcall(gpu.zeros, 1, { device = "cuda:0" }))):match "CUDA_ERROR_[%u_]+")]]
    local env = { GPULUA_SIM_BUSY = "0", GPULUA_DEVICE = false }
    lu.assertEquals(
      output_of(script, { env = env, flags = { flag } }),
      "1\t1\t1\nCUDA_ERROR_DEVICE_UNAVAILABLE\n"
    )
  end
end

local function run_in_simulated_host(script)
  local result = simulator.observe({}, function(env)
    return { out = run_in_host(script, env) }
  end)
  lu.assertEquals(result.misuse, "")
  return result.out
end

function T.test_a_hosts_stream_belongs_to_its_own_gpu()
  for _, device in ipairs { "nil", "'gpu'", "'cuda:1'", "'cuda:0'" } do
    local script = [[
      host.context, host.stream = host.context_and_stream(1)
      host.must("cuCtxSetCurrent", 0)
      local gpu = host.open(%s, nil, host.stream)
      local a = gpu.zeros(1, "int", { device = "cuda:1" })
      host.must("cuCtxSetCurrent", host.context)
      local graph = host.capture(a.fill, a, 7)
      local before = a[1]
      graph:replay()
      print(before, a[1], gpu.range(4, "int", { device = "cuda:0" }):sum(), gpu.device().index)
      graph:destroy()]]
    local current = device == "'cuda:0'" and 0 or 1
    lu.assertEquals(run_in_simulated_host(script:format(device)), "0\t7\t6\t" .. current .. "\n")
  end
end

function T.test_a_stream_of_another_context_is_refused()
  local out = run_in_simulated_host [[
    local _, stream = host.context_and_stream(1)
    local context = host.context_and_stream(0)
    print(select(2, pcall(host.open, nil, context, stream)))]]
  support.assert_contains(out, "the host's stream belongs to another context")
end

function T.test_the_other_gpu_works_during_a_capture()
  local out = run_in_simulated_host [[
    local gpu = host.open_on_own_stream()
    local a = gpu.zeros(4, "int")
    local graph = host.capture(function()
      local b = gpu.range(4, "int", { device = "cuda:1" })
      print(b:sum(), pcall(a.copy, a, b))
      a:fill(1)
    end)
    graph:replay()
    print(a:sum())
    graph:destroy()]]
  support.assert_contains(out, "6\tfalse", "cannot copy from another GPU", "\n4\n")
end

return T
