-- Times a module of 50 kernels, from reading its pack to the end of its first launch. Each round is
-- a new process with no NVRTC, whose context exists already.

local harness = require "harness"

local quote = harness.quote

local KERNEL = [[
__global__ void step%d(int count, Body *bodies, float seconds)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        bodies[i].position += bodies[i].speed * seconds + %d;
}
]]

local SCRIPT = [[
local position = gpu.zeros(2)
gpu.sync()
local start = gpu.clock()
if arg[1] then
  gpu.add_pack(assert(io.open(arg[1], "rb")):read "a")
end
local mod = gpu.load "many.cu"
mod.step50 { 1, 1 }(1, position:view(mod:type "Body"), 1)
gpu.sync()
local seconds = gpu.clock() - start
assert(position[1] == 50)
if arg[1] then
  print("pack_to_launch\t" .. seconds)
end
]]

---@param path string
---@param text string
local function write(path, text)
  assert(assert(io.open(path, "w")):write(text)):close()
end

return function()
  local folder = io.popen("mktemp -d"):read()
  local source = { "struct Body { float position, speed; };\n" }
  for i = 1, 50 do
    source[#source + 1] = KERNEL:format(i, i)
  end
  write(folder .. "/many.cu", table.concat(source))
  write(folder .. "/run.lua", SCRIPT)
  local command, pack = quote(harness.command), quote(folder .. "/many.pack")
  local script = quote(folder .. "/run.lua")
  assert(os.execute(("%s --bake %s %s"):format(command, pack, script)))
  for _ = 1, 9 do
    assert(os.execute(("GPULUA_CUDA_HOME=/nowhere %s %s %s"):format(command, script, pack)))
  end
  assert(os.execute("rm -r " .. quote(folder)))
end
