-- Computes and checks one result. run.lua times the whole process, from its start.

local gpu = require "gpulua"

local x, y = gpu.full(256, 1), gpu.zeros(256)
gpu.load("kernels.cu").saxpy { 1, 256 }(256, 2, x, y)
assert(y[1] == 2)
