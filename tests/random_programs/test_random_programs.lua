-- Runs seeded random sequences of operations, and compares them with a model in plain Lua.
-- GPULUA_RANDOM_OPERATIONS sets how many operations (a burst of launches counts as one), and
-- GPULUA_RANDOM_SEED sets the seed.

local gpu = require "gpulua"
local support = require "support"
local bytes_in_use = require "bytes_in_use"
local new_choices = require "random_programs.choices"
local new_program = require "random_programs.expressions"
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

-- Each program compiles dozens of kernels, so by default there is one, with one dtype.
-- GPULUA_FUSED_PROGRAMS asks for more, with other dtypes and shapes.
function T.test_fusing_changes_no_bit()
  local dtypes = { "float32", "float32", "float16", "float64", "bfloat16", "int32", "uint8" }
  local first_seed = tonumber(os.getenv "GPULUA_RANDOM_SEED" or 1)
  for number = 1, tonumber(os.getenv "GPULUA_FUSED_PROGRAMS" or 1) do
    local choices = new_choices(first_seed * 1000 + number)
    local options = { steps = 8, shape = { 37, 300 }, dtypes = { "float32" } }
    if number > 1 then
      options.shape = { choices:pick { 1, 5, 64, 301 }, choices:pick { 3, 16, 259, 2048 } }
      options.dtypes = { choices:pick(dtypes), choices:pick(dtypes) }
    end
    local program = new_program(choices, options)
    local plain, plain_sum = program()
    local fused, fused_sum = gpu.fuse(program)
    local context = ("program %d:\n%s"):format(number, choices:last_steps())
    for slot, array in ipairs(plain) do
      lu.assertTrue(array:string() == fused[slot]:string(), ("v%d of %s"):format(slot, context))
    end
    lu.assertTrue(
      plain_sum == fused_sum or (plain_sum ~= plain_sum and fused_sum ~= fused_sum),
      context
    )
  end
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
