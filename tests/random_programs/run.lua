-- Runs one random program. Each operation is given the run, which has these fields:
--
--   choices           the seeded choices
--   sides             { device, arrays, streams } for each device of the run
--   arrays, streams   those of the current device
--   depth             how many scopes are open
--   host, graphs      in build/scripted_host: the host, and the graphs that it has captured
--   captured          while the host captures: the model's changes, which wait for a replay

local gpu = require "gpulua"
local operations = require "random_programs.operations"
local new_arrays = require "random_programs.arrays"
local new_choices = require "random_programs.choices"
local new_streams = require "random_programs.streams"

local Run = {}
Run.__index = Run

function Run:enter(side)
  self.choices:note("gpu.use(%s)", tostring(side.device))
  gpu.use(side.device)
  self.arrays, self.streams = side.arrays, side.streams
end

-- Call this after the device has accepted the work that makes the same change.
function Run:change_model(change)
  if self.captured then
    self.captured[#self.captured + 1] = change
  else
    change()
  end
end

-- Does one more operation. During a capture it may be refused, and then changes nothing more.
function Run:step()
  self.left = self.left - 1
  local operation = self.choices:pick(self.operations)
  if not self.captured then
    return operation(self)
  end
  local depth, stream = self.depth, self.streams.current
  local ok, problem = pcall(operation, self)
  if not ok then
    assert(tostring(problem):find "while the host is capturing its stream", problem)
    self.choices:note "that is refused"
    self.depth, self.streams.current = depth, stream
    self.refusals = self.refusals + 1
  end
end

function Run:play(devices)
  for i, device in ipairs(devices) do
    gpu.use(device)
    self.sides[i] =
      { device = device, arrays = new_arrays(self.choices), streams = new_streams(self.choices) }
    self:enter(self.sides[i])
    operations.allocate(self)
  end
  while self.left > 0 do
    self:step()
  end
  for _, side in ipairs(self.sides) do
    for _, array in ipairs(side.arrays.list) do
      array:compare()
    end
  end
  for _, graph in ipairs(self.graphs) do
    graph.real:destroy()
  end
end

local function setting(name, default)
  local text = os.getenv(name)
  return text and math.floor(assert(tonumber(text), name .. " must be a number")) or default
end

local function weighted_operations(extra_weights)
  local list = {}
  for i, operation in ipairs(operations) do
    list[i] = operation
  end
  for _, extra in ipairs(extra_weights) do
    for _ = 1, extra[2] do
      list[#list + 1] = operations[extra[1]]
    end
  end
  return list
end

-- options: devices, host, and extra = { { name of an operation, weight }, ... }
-- A failure raises an error with the seed and the last steps. Returns the counts of refusals and of
-- replayed changes.
return function(options)
  local seed = setting("GPULUA_RANDOM_SEED", 1)
  local run = setmetatable({
    choices = new_choices(seed),
    operations = weighted_operations(options.extra or {}),
    left = setting("GPULUA_RANDOM_OPERATIONS", 20000),
    host = options.host,
    sides = {},
    graphs = {},
    depth = 0,
    refusals = 0,
    replayed_changes = 0,
  }, Run)
  local first_device = gpu.device()
  local ok, problem = pcall(run.play, run, options.devices or { first_device })
  gpu.use(first_device)
  if not ok then
    error(
      ("GPULUA_RANDOM_SEED=%d: %s\n%s"):format(seed, tostring(problem), run.choices:last_steps()),
      0
    )
  end
  return run.refusals, run.replayed_changes
end
