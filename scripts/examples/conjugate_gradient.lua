-- Solves Poisson's equation on a square by conjugate gradients, with array maths alone. Every
-- number of an iteration stays on the device, so the host never waits within one.
--
--   gpulua conjugate_gradient.lua [SIDE]

local gpu = require "gpulua"

local SIDE = math.floor(tonumber(arg[1]) or 48)
local TOLERANCE, ITERATIONS_PER_CHECK = 1e-10, 10
local ON_DEVICE = { keep = true }
local BEFORE, MIDDLE, AFTER = { 1, -3 }, { 2, -2 }, { 3, -1 }

---A grid with a border of zeros, which is the boundary condition. It is used through views of its
---interior points, and of their neighbours in each direction.
---@return table<string, gpulua.Array>
local function new_grid()
  local u = gpu.zeros({ SIDE + 2, SIDE + 2 }, "float64")
  return {
    interior = u[{ MIDDLE, MIDDLE }],
    north = u[{ BEFORE, MIDDLE }],
    south = u[{ AFTER, MIDDLE }],
    west = u[{ MIDDLE, BEFORE }],
    east = u[{ MIDDLE, AFTER }],
  }
end

---The five-point stencil of the negative Laplacian.
---@param u table<string, gpulua.Array>
---@return gpulua.Array
local function apply(u)
  return 4 * u.interior - (u.north + u.south + u.west + u.east)
end

---One iteration. `rr` is the squared norm of the residual `r`. The next direction goes into a second
---grid, since overwriting `p` would make gpu.fuse copy it for the operations that have yet to run.
---@param x gpulua.Array
---@param r gpulua.Array
---@param rr gpulua.Array
---@param p table<string, gpulua.Array>
---@param next_p table<string, gpulua.Array>
local function iterate(x, r, rr, p, next_p)
  local image = apply(p)
  local alpha = rr / p.interior:dot(image, ON_DEVICE)
  local next_r = r - alpha * image
  local next_rr = next_r:dot(next_r, ON_DEVICE)
  next_p.interior:copy(next_r + next_rr / rr * p.interior)
  return x + alpha * p.interior, next_r, next_rr
end

-- The problem is made from a known solution.
local solution = new_grid()
solution.interior:copy(gpu.random({ SIDE, SIDE }, "float64", { seed = 1 }))
local b = gpu.fuse(apply, solution)

local x, r, rr = gpu.zeros(b.shape, "float64"), b, b:dot(b, ON_DEVICE)
local p, next_p = new_grid(), new_grid()
p.interior:copy(r)

local goal, iterations = TOLERANCE ^ 2 * rr[1][1], 0
while rr[1][1] > goal do
  assert(iterations < 100 * SIDE, "the solver does not converge")
  for _ = 1, ITERATIONS_PER_CHECK do
    x, r, rr = gpu.fuse(iterate, x, r, rr, p, next_p)
    p, next_p = next_p, p
  end
  iterations = iterations + ITERATIONS_PER_CHECK
end

assert(gpu.allclose(x, solution.interior, { atol = 1e-8 * SIDE }))
local report = "conjugate_gradient: %d x %d verified after %d iterations on %s"
print(report:format(SIDE, SIDE, iterations, gpu.device()))
