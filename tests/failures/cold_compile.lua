-- Compiles a source that is new in each Lua state, so the cache misses. After a failure the script
-- runs again with the same source, which checks whatever the failed run stored in the cache.

local gpu = require "gpulua"

local number = ...
local mod = gpu.compile(("__global__ void set(int *a) { *a = %d; }"):format(number))
local a = gpu.zeros(1, "int")
mod.set { 1, 1 }(a)
assert(a[1] == number, "WRONG RESULT")
