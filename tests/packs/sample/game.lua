-- Uses each kind of thing that a pack holds, except array maths, and checks the results.
local gpu = require "gpulua"

local physics = gpu.load("physics.cu", { defines = { STRIDE = 100 } })
local Body = physics:type "Body"
local bodies = gpu.zeros(3, Body)
bodies[2] = { position = { 1, 20, 3 }, kind = 5, mass = 0.5 }
physics.fall { threads = 3 }(3, bodies, 0.5)
assert(bodies[2].position.y == 15 and bodies[2].kind == 5 and bodies[2].mass == 0.5)

local ok, message = pcall(physics.fall { 1, 1 }, 3, gpu.zeros(3, "int32"), 0.5)
assert(not ok and message:find "bodies" and message:find "Body", message)

local floats, integers = gpu.array { 1.5, 2 }, gpu.array({ 3, 4 }, "int32")
physics.scale { 1, 2 }(floats, 2)
physics["scale<int>"] { 1, 2 }(integers, 3)
assert(floats[1] == 3 and integers[2] == 12)
assert(physics:global("steps")[1] == 102)
assert(physics:reload() == false)

local linked = gpu.kernel(
  "__device__ int triple(int); __global__ void apply(int *x) { *x = triple(*x); }",
  { link = { "library.cu" } }
)
linked { 1, 1 }(integers)
assert(integers[1] == 27)
print "played"
