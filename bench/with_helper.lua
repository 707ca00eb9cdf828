-- The longest frame of a host while a CUB kernel compiles. with_helper.c runs this.

local gpu = require "gpulua"
local start_other, join_other = rawget(_G, "start_other"), rawget(_G, "join_other")

local ROUNDS, KERNELS_PER_FRAME = 3, 20

local folder = debug.getinfo(1, "S").source:match "^@(.*/)" or ""
local file <close> = assert(io.open(folder .. "edit_cub.cu"))
local template = file:read "a"

---@return string source # One that no cache has.
---@return integer value # What its kernel writes.
local function new_source()
  local value = math.random(1 << 20)
  local comment = ("// %d\n"):format(math.random(0))
  return comment .. template:gsub("EDIT", value), value
end

local saxpy = gpu.load("kernels.cu").saxpy { 1, 256 }
local x, y, out = gpu.full(256, 1), gpu.zeros(256), gpu.zeros(1)

local function draw()
  for _ = 1, KERNELS_PER_FRAME do
    saxpy(256, 0, x, y)
  end
  gpu.sync()
end

---Runs frames until `step`, which is a part of each, returns true. Reports the longest.
---@param job string
---@param step fun(is_first: boolean): any
local function time_frames(job, step)
  local longest, is_first = 0, true
  repeat
    gpu.sleep(0.002)
    local start = gpu.clock()
    local is_done = step(is_first)
    draw()
    longest, is_first = math.max(longest, gpu.clock() - start), false
  until is_done
  print(("%s\t%g"):format(job, longest))
end

---The frame that gets the new code also launches it.
---@param module gpulua.Module
---@param value integer
---@return boolean
local function use(module, value)
  module.edited { 1, 256 }(256, 0, x, out)
  return assert(out[1] == value)
end

for _ = 1, 100 do
  draw()
end
start_other "gpu.zeros(1)" -- opening its device is no part of a compile
repeat
  gpu.sleep(0.01)
until join_other()

for _ = 1, ROUNDS do
  local source, value = new_source()
  local job, module
  time_frames("frame_during_compile", function()
    job = job or gpu.compile(source, { wait = false })
    module = job:ready() and job:await()
    return module and use(module, value)
  end)

  source, value = new_source()
  time_frames("frame_during_reload", function()
    return module:reload { source = source, wait = false } and use(module, value)
  end)

  source = new_source()
  time_frames("frame_beside_other_state", function(is_first)
    if is_first then
      start_other(("gpu.compile(%q)"):format(source))
    end
    return join_other()
  end)

  local function time_new_map(name)
    local offset, start = math.random(1 << 20), gpu.clock()
    assert(gpu.map(("x + %d"):format(offset), { x = x })[1] == offset + 1)
    print(("%s\t%g"):format(name, gpu.clock() - start))
  end
  time_new_map "new_map"
  module:reload { source = new_source(), wait = false }
  gpu.sleep(0.05)
  time_new_map "new_map_during_reload"
  module:reload()
end
