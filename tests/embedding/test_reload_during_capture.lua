-- A reload that a host's capture or graph prevents must raise, and succeed when it is retried.

local run_in_host = require "scripted_host.run"
local support = require "support"

local T = {}

local PRELUDE = [=[
local gpu = host.open_on_own_stream()
local function write(path, factor)
  local text = ('__device__ int one = 1; extern "C" __global__ void k(int *a) { *a = one * %d; }'):format(factor)
  local file <close> = assert(io.open(path, "w"))
  file:write(path:find "ptx$" and gpu.compile(text):ptx() or text)
end
write(path, 1)
local mod, a = gpu.load(path), gpu.zeros(1, "int")
local launch = mod.k { 1, 1 }
local function refused(fragment)
  local ok, message = pcall(mod.reload, mod)
  assert(not ok and message:find(fragment), message)
end
]=]

local function case(file, script)
  return function()
    support.need_gpu()
    run_in_host(
      ("local path = %q "):format(support.folder() .. "/" .. file)
        .. PRELUDE
        .. script
        .. [[
      launch(a)
      assert(a[1] == 7 and mod:reload() == false)]]
    )
  end
end

T.test_during_a_capture = case(
  "main.cu",
  [[
  launch(a)
  write(path, 7)
  host.capture(refused, "captur"):destroy()
  assert(mod:reload() == true)
]]
)

T.test_while_a_graph_uses_variables_that_would_move = case(
  "main.ptx",
  [[
  local graph = host.capture(launch, a)
  write(path, 7)
  refused "captured graph"
  refused "captured graph"
  graph:destroy()
  -- The driver reports a graph's destruction some time later, so retry.
  local deadline, ok, replaced = os.time() + 10, nil, nil
  repeat
    gpu.sync()
    ok, replaced = pcall(mod.reload, mod)
  until ok or os.time() > deadline
  assert(replaced == true, replaced)
]]
)

return T
