-- From the start of the process to one checked result.

local gpu = require "gpulua"

local x, y = gpu.full(256, 1), gpu.zeros(256)
gpu.load("kernels.cu").saxpy { 1, 256 }(256, 2, x, y)
assert(y[1] == 2)
