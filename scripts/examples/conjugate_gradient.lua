-- Solves Poisson's equation on a square by conjugate gradients, with array maths alone. Every
-- number of an iteration stays on the device, so the host never waits within one.
--
--   gpulua conjugate_gradient.lua [SIDE]

local gpu = require "gpulua"

local SIDE = math.floor(tonumber(arg[1]) or 48)
local TOLERANCE, ITERATIONS_PER_CHECK = 1e-10, 10
local ON_DEVICE = { keep = true }
local BEFORE, MIDDLE, AFTER = { 1, -3 }, { 2, -2 }, { 3, -1 }
local INTERIOR = { MIDDLE, MIDDLE }

---A grid with a border of zeros, which is the boundary condition.
---@return gpulua.Array
local function new_grid()
  return gpu.zeros({ SIDE + 2, SIDE + 2 }, "float64")
end

---The five-point stencil of the negative Laplacian, at the interior points.
---@param u gpulua.Array
---@return gpulua.Array
local function apply(u)
  local vertical = u[{ BEFORE, MIDDLE }] + u[{ AFTER, MIDDLE }]
  local horizontal = u[{ MIDDLE, BEFORE }] + u[{ MIDDLE, AFTER }]
  return 4 * u[INTERIOR] - (vertical + horizontal)
end

---One iteration. `rr` is the squared norm of the residual `r`. The next direction goes into a spare
---grid, since overwriting `p` would make gpu.fuse copy it for the operations that have yet to run.
---@param x gpulua.Array
---@param r gpulua.Array
---@param rr gpulua.Array
---@param p gpulua.Array
---@param spare gpulua.Array
local function iterate(x, r, rr, p, spare)
  local direction, image = p[INTERIOR], apply(p)
  local alpha = rr / direction:dot(image, ON_DEVICE)
  local next_r = r - alpha * image
  local next_rr = next_r:dot(next_r, ON_DEVICE)
  spare[INTERIOR] = next_r + next_rr / rr * direction
  return x + alpha * direction, next_r, next_rr, spare, p
end

-- The problem is made from a known solution.
local solution = new_grid()
solution[INTERIOR] = gpu.random({ SIDE, SIDE }, "float64", { seed = 1 })
local b = gpu.fuse(apply, solution)

local x, r, rr = gpu.zeros(b.shape, "float64"), b, b:dot(b, ON_DEVICE)
local p, spare = new_grid(), new_grid()
p[INTERIOR] = r

local goal, iterations = TOLERANCE ^ 2 * rr[1][1], 0
while rr[1][1] > goal do
  assert(iterations < 100 * SIDE, "the solver does not converge")
  for _ = 1, ITERATIONS_PER_CHECK do
    x, r, rr, p, spare = gpu.fuse(iterate, x, r, rr, p, spare)
  end
  iterations = iterations + ITERATIONS_PER_CHECK
end

assert(gpu.allclose(x, solution[INTERIOR], { atol = 1e-8 * SIDE }))
local report = "conjugate_gradient: %d x %d verified after %d iterations on %s"
print(report:format(SIDE, SIDE, iterations, gpu.device()))
