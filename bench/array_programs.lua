-- Six array programs, as people write them. fused_jobs.py has the same.

local gpu = require "gpulua"

local KEEP = { keep = true }
local BEFORE, MIDDLE, AFTER = { 1, -3 }, { 2, -2 }, { 3, -1 }

local function neighbours(u)
  return u[{ BEFORE, MIDDLE }], u[{ AFTER, MIDDLE }], u[{ MIDDLE, BEFORE }], u[{ MIDDLE, AFTER }]
end

local programs = {}

function programs.axpy(x, y)
  return 2 * x + y * y
end

function programs.gelu(x)
  return 0.5 * x * (1 + gpu.tanh(0.7978845608 * (x + 0.044715 * x ^ 3)))
end

function programs.softmax(x)
  local e = gpu.exp(x - x:max(2, KEEP))
  return e / e:sum(2, KEEP)
end

function programs.standardise(x)
  return (x - x:mean(1, KEEP)) / x:std(1, KEEP)
end

function programs.jacobi(x)
  local north, south, west, east = neighbours(x)
  return 0.25 * (north + south + west + east)
end

function programs.distance(x, y)
  return ((x - y) ^ 2):sum()
end

return { programs = programs, neighbours = neighbours }
