-- Seeded random sequences of operations, against a model in plain Lua. The parts are in model/.
-- GPULUA_MODEL_OPERATIONS sets their count, in which a burst of launches is one, and
-- GPULUA_MODEL_SEED the seed.

local support = require "support"
local bytes_in_use = require "bytes_in_use"
local operations = require "model.operations"
local new_arrays = require "model.arrays"
local new_script = require "model.script"
local new_streams = require "model.streams"
local lu = support.luaunit

local T = {}

local function setting(name, default)
  local text = os.getenv(name)
  return text and math.floor(assert(tonumber(text), name .. " must be a number")) or default
end

local function play(script, count)
  local run = { script = script, depth = 0 }
  run.arrays, run.streams = new_arrays(script), new_streams(script)
  function run.step()
    count = count - 1
    script:pick(operations)(run)
  end
  operations.allocate(run)
  while count > 0 do
    run.step()
  end
  for _, array in ipairs(run.arrays.list) do
    array:compare()
  end
end

function T.test_random_operations_agree_with_the_model()
  local seed = setting("GPULUA_MODEL_SEED", 1)
  local script, before = new_script(seed), bytes_in_use()
  local ok, problem = pcall(play, script, setting("GPULUA_MODEL_OPERATIONS", 20000))
  if not ok then
    lu.fail(("GPULUA_MODEL_SEED=%d: %s\n%s"):format(seed, tostring(problem), script:last_steps()))
  end
  lu.assertEquals(bytes_in_use(), before, "bytes in use after GPULUA_MODEL_SEED=" .. seed)
end

return T
