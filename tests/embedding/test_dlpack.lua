-- DLPack tensors that are imported by the state that exported them. dlpack.c has the plain cases.

local gpu = require "gpulua"
local support = require "support"
local run_in_host = require "scripted_host.run"

local T = {}

local function run(script)
  local device = gpu.device()
  run_in_host(("local gpu = host.open '%s:%d' %s"):format(device.platform, device.index, script))
end

function T.test_a_chain_of_exports_ends_in_any_order()
  for _, after_closing in ipairs { "false", "true" } do
    run(([[
      local a = gpu.range(4, "int")
      for _ = 1, 3 do a = host.import(host.export(a)) end
      assert(a[4] == 3)
      host.delete(host.export(a), %s)]]):format(after_closing))
  end
end

function T.test_a_chain_of_exports_is_released_while_the_state_runs()
  run [[
    host.delete(host.export(host.import(host.export(gpu.range(4, "int")))))
    for _ = 1, 3 do collectgarbage() gpu.sync() end
    assert(gpu.device():memory().used == 0)]]
end

-- This test detects a leak only in a build with sanitizers.
function T.test_an_export_may_outlast_the_state_as_part_of_a_cycle()
  run [[
    local Node = gpu.compile "struct Node { Node *next; };":type "Node"
    local a = gpu.zeros(1, Node)
    a[1].next = a
    assert(a[1].next.pointer == a.pointer)
    host.delete(host.export(a:view "uint8"), true)]]
end

function T.test_pinned_memory_lands_on_the_current_gpu()
  support.need_gpu()
  run [[
    local CUDA_HOST = 3
    for _, device in ipairs(gpu.devices "gpu") do
      gpu.use(device)
      local a = host.import(host.export(gpu.range(4, "int", { memory = "pinned" })), CUDA_HOST)
      assert(a.device == device and a:sum() == 6)
    end]]
end

return T
