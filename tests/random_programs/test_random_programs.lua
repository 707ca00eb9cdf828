-- Runs seeded random sequences of operations, and compares them with a model in plain Lua.
-- GPULUA_RANDOM_OPERATIONS sets how many operations (a burst of launches counts as one), and
-- GPULUA_RANDOM_SEED sets the seed.

local gpu = require "gpulua"
local support = require "support"
local bytes_in_use = require "bytes_in_use"
local play = require "random_programs.run"
local run_in_host = require "scripted_host.run"
local lu = support.luaunit

local T = {}

local function bytes_in_use_on(devices)
  local current, counts = gpu.device(), {}
  for i, device in ipairs(devices) do
    gpu.use(device)
    counts[i] = bytes_in_use()
  end
  gpu.use(current)
  return counts
end

local function play_without_leaks(options)
  local before = bytes_in_use_on(options.devices)
  play(options)
  lu.assertEquals(bytes_in_use_on(options.devices), before, "bytes in use")
end

function T.test_random_operations_agree_with_the_model()
  play_without_leaks { devices = { gpu.device() } }
end

function T.test_across_two_gpus()
  support.need_gpu()
  local gpus = gpu.devices { type = "gpu" }
  lu.skipIf(#gpus < 2, "needs two GPUs")
  play_without_leaks { devices = { gpus[1], gpus[2] }, extra = { { "switch", 40 }, { "fetch", 80 } } }
end

-- Each operation during a capture is replayed correctly, or is refused with the capture left valid.
function T.test_while_a_host_captures_and_replays()
  support.need_gpu()
  local script = [[
    arg[-1], arg[0] = %q, %q -- from which the tests' support finds its folders
    package.path = arg[0]:gsub("(.*/).*", "%%1?.lua;%%1support/?.lua;") .. package.path
    package.loaded.gpulua = host.open_on_own_stream()
    local play = require "random_programs.run"
    print(play { host = host, extra = { { "capture", 60 }, { "replay", 60 } } })
  ]]
  local out = run_in_host(script:format(support.command, support.root .. "/tests/run.lua"))
  local refusals, replayed_changes = out:match "(%d+)\t(%d+)"
  lu.assertTrue(tonumber(refusals) > 0 and tonumber(replayed_changes) > 0, out)
end

return T
