-- Makes a random program of array maths, views and writes. The program is a function of no
-- arguments that returns every value that is still in use, so it can run with and without gpu.fuse.

local gpu = require "gpulua"

local KEEP = { keep = true }

-- Each takes two arrays that broadcast, and a number.
-- stylua: ignore
local OPERATIONS = {
  { "a + b", function(a, b) return a + b end },
  { "a * b + a", function(a, b) return a * b + a end },
  { "k * a - b", function(a, b, k) return k * a - b end },
  { "a / b", function(a, b) return a / b end },
  { "-a + k", function(a, _, k) return -a + k end },
  { "a % b", function(a, b) return a % b end },
  { "(a / 4) ^ 3", function(a) return (a / 4) ^ 3 end },
  { "exp(-abs(a)) + b", function(a, b) return gpu.exp(-gpu.abs(a)) + b end },
  { "tanh(a) * sqrt(b)", function(a, b) return gpu.tanh(a) * gpu.sqrt(b) end },
  { "where(a < b, a, k)", function(a, b, k) return gpu.where(a:lt(b), a, k) end },
  { "clamp(a, k / 8, b)", function(a, b, k) return gpu.clamp(a, k / 8, b) end },
  { "a - a:mean(1)", function(a) return a - a:mean(1, KEEP) end },
  { "a / a:sum(2)", function(a) return a / a:sum(2, KEEP) end },
  { "b * a:std()", function(a, b) return b * a:std(KEEP) end },
  { "b + a:max(2)", function(a, b) return b + a:max(2, KEEP) end },
  { "a:argmax(1)", function(a) return a:argmax(1, KEEP) end },
  { "a reversed", function(a) return a[{ { -1, 1, -1 } }] end },
  { "a's first row", function(a) return a[{ { 1, 1 } }] end },
}

-- Each changes `a` by way of `b`, which has the same shape and dtype.
-- stylua: ignore
local WRITES = {
  { "a[{}] = b", function(a, b) a[{ {} }] = b end },
  { "a[1][1] = k", function(a, _, k) a[1][1] = k end },
  { "a:fill(k)", function(a, _, k) a:fill(k) end },
  { "a's first column = b's", function(a, b) a[{ {}, 1 }] = b[{ {}, 1 }] end },
  { "map into a", function(a, b) gpu.map("x", { x = b }, { out = a }) end },
}

local SLOTS = 5

local function plan_step(choices, dtypes)
  local step = { k = choices:integer(1, 9), into = choices:integer(1, SLOTS) }
  step.a, step.b = choices:integer(1, SLOTS), choices:integer(1, SLOTS)
  step.writes = choices:one_in(5)
  step.action = choices:pick(step.writes and WRITES or OPERATIONS)
  step.dtype = choices:pick(dtypes)
  local form = "%s, with a = v%d, b = v%d, k = %d; into v%d as %s"
  choices:note(form, step.action[1], step.a, step.b, step.k, step.into, step.dtype)
  return step
end

local function take_step(step, values)
  local a, b, act = values[step.a], values[step.b], step.action[2]
  if step.writes then
    local fits = a.shape[1] >= b.shape[1] and a.shape[2] >= b.shape[2]
    act(a, (fits and b or -a):astype(a.dtype), step.k)
    return
  end
  local result = act(a, b, step.k)
  values[step.into] = tostring(result.dtype) == step.dtype and result or result:astype(step.dtype)
end

-- options: steps, shape = { rows, columns }, and dtypes, a list.
return function(choices, options)
  local rows, columns = options.shape[1], options.shape[2]
  local seed, steps, dtypes = choices:integer(1, 1000), {}, {}
  for i = 1, options.steps do
    steps[i] = plan_step(choices, options.dtypes)
  end
  for slot = 1, SLOTS do
    dtypes[slot] = choices:pick(options.dtypes)
  end
  local function input(slot, shape)
    local values = gpu.random(shape, { seed = seed + slot, min = -2, max = 6 })
    return values:astype(dtypes[slot]):clone()
  end
  return function()
    local values = {
      input(1, { rows, columns }),
      input(2, { rows, columns }),
      input(3, { rows + 2, columns + 2 })[{ { 2, -2 }, { 2, -2 } }],
      input(4, { 1, columns }),
      input(5, { rows, 1 }),
    }
    for _, step in ipairs(steps) do
      take_step(step, values)
    end
    return values, (values[1] * values[2]):sum()
  end
end
