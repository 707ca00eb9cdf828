-- A spectral solver for Burgers' equation on a periodic square, checked against an exact solution.
--
-- The velocity is the gradient of a potential p, for which dp/dt = VISCOSITY * laplacian(p) -
-- |gradient(p)|^2 / 2. Derivatives are products in the spectrum, and the square is taken on the grid.

local gpu = require "gpulua"

local N, VISCOSITY, DURATION, STEPS = 48, 0.1, 1, 100
local BOTH_AXES = { 1, 2 }

-- i times the wavenumbers of the first `count` frequencies. Those past N / 2 are the negative ones.
local function derivative_factors(count)
  local factors = {}
  for k = 0, count - 1 do
    factors[k + 1] = { re = 0, im = 2 * k <= N and k or k - N }
  end
  return gpu.array(factors, "complex128")
end

-- A column and a row, which broadcast over the spectrum. rfft keeps half of the last axis.
local by_y, by_x = derivative_factors(N):reshape { N, 1 }, derivative_factors(N // 2 + 1)
local diffusion = VISCOSITY * (by_x * by_x + by_y * by_y)

local function rate_of_change(spectrum)
  local u, v = gpu.irfft(by_x * spectrum, BOTH_AXES), gpu.irfft(by_y * spectrum, BOTH_AXES)
  local energy = gpu.map("(u * u + v * v) / 2", { u = u, v = v })
  return diffusion * spectrum - gpu.rfft(energy, BOTH_AXES)
end

local function runge_kutta_step(spectrum, dt)
  local k1 = rate_of_change(spectrum)
  local k2 = rate_of_change(spectrum + dt / 2 * k1)
  local k3 = rate_of_change(spectrum + dt / 2 * k2)
  local k4 = rate_of_change(spectrum + dt * k3)
  return spectrum + dt / 6 * (k1 + k4) + dt / 3 * (k2 + k3)
end

-- By the Cole-Hopf transformation, -2 * VISCOSITY * log of any solution of the heat equation is one.
local function exact(time)
  local rows = {}
  for row = 1, N do
    rows[row] = {}
    for column = 1, N do
      local x, y = 2 * math.pi * (column - 1) / N, 2 * math.pi * (row - 1) / N
      local heat = 2 + math.cos(x) * math.sin(2 * y) * math.exp(-5 * VISCOSITY * time)
      rows[row][column] = -2 * VISCOSITY * math.log(heat)
    end
  end
  return gpu.array(rows, "float64")
end

local spectrum = gpu.rfft(exact(0), BOTH_AXES)
for _ = 1, STEPS do
  spectrum = runge_kutta_step(spectrum, DURATION / STEPS)
end

local worst = gpu.reduce(
  "fabs(found - expected)",
  { found = gpu.irfft(spectrum, BOTH_AXES), expected = exact(DURATION) },
  { op = "max" }
)
assert(worst < 1e-8, worst)
local summary = "spectral: %d steps on %d x %d verified on %s, worst error %.1e"
print(summary:format(STEPS, N, N, gpu.device(), worst))
