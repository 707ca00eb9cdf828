-- Stands in for the engine, and runs one frame of its script, so that a pack gets all its kernels.
--
--   gpulua --bake particles.pack --arch sm_75,sm_86,sm_90 bake.lua

local gpu = require "gpulua"

local script = assert(loadfile((arg[0]:gsub("bake%.lua$", "particles.lua"))))
local frame = script(gpu.zeros(4096, "float4"))
frame(1 / 240)
print "baked"
