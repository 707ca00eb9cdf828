-- gpulua --info [SPEC]

local gpu = require "gpulua"

print(gpu.device((...)).info)
