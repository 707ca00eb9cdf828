-- What a run does. Each operation acts on the device and on the model, and is given the run, as
-- run.lua describes it. The list holds each operation as many times as its weight.

local gpu = require "gpulua"
local support = require "support"
local list_of = support.list_of

local PRIME = 10007 -- every element stays below it, so products are exact in both dtypes
local DTYPES = { "int32", "float64" }
local FORMATS = { int32 = "i4", float64 = "d" }
-- How many cycles a slow kernel waits, so that later work that is not ordered overtakes it. The
-- simulated driver reorders work by itself.
local DELAY = support.on_gpu() and not support.on_simulator() and 200000 or 0

local SOURCE = [=[
template <class T, int K> __device__ void mix(T *y, const T *x, int n, int value, int delay) {
  for (long long start = clock64(); delay > 0 && clock64() - start < delay;) {}
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    y[i] = ((int)y[i] * K + (int)x[i] + value + gridDim.x * 7 + blockDim.x) % PRIME;
}
#define KERNEL(name, T, K) \
  __global__ void name(T *y, const T *x, int n, int value, int delay) { \
    mix<T, K>(y, x, n, value, delay); \
  }
KERNEL(int32_2, int, 2) KERNEL(float64_2, double, 2)
KERNEL(int32_3, int, 3) KERNEL(float64_3, double, 3)
]=]
local mod = gpu.compile(SOURCE, { defines = { PRIME = PRIME } })

local operations = {}

local function define(name, weight, operation)
  operations[name] = operation
  for _ = 1, weight do
    operations[#operations + 1] = operation
  end
end

local function any_value(run)
  return run.choices:integer(0, PRIME - 1)
end

local function any_values(run, size)
  return list_of(size, function()
    return any_value(run)
  end)
end

-- Writes the whole array in the model. All values are computed before any is stored.
local function assign(run, array, value_at)
  run:change_model(function()
    array:assign(list_of(array.size, value_at))
  end)
end

local function from_list(values)
  return function(i)
    return values[i]
  end
end

local function from_array(array)
  return function(i)
    return array:get(i)
  end
end

local function keep_result(run, real, dtype, size, value_at, how, ...)
  local array = run.arrays:describe(real, dtype, {}, 0, size)
  assign(run, array, value_at)
  run.choices:note("%s = " .. how, array.name, ...)
  run.streams:use(array)
  run.arrays:keep(array)
end

-- Making arrays and views

define("allocate", 80, function(run)
  local choices = run.choices
  local size = choices:integer(1, choices:one_in(100) and 2500 or 24)
  local dtype, how = choices:pick(DTYPES), choices:pick { "array", "zeros", "full", "empty" }
  local options = { memory = choices:one_in(4) and "pinned" or "device" }
  local value = how == "zeros" and 0 or any_value(run)
  local values = list_of(size, function()
    return (how == "zeros" or how == "full") and value or any_value(run)
  end)
  local real = how == "array" and gpu.array(values, dtype, options)
    or how == "zeros" and gpu.zeros(size, dtype, options)
    or how == "full" and gpu.full(size, value, dtype, options)
    or gpu.empty(size, dtype, options):copy(values)
  local call = ("gpu.%s(%d, %s, %s)"):format(how, size, dtype, options.memory)
  keep_result(run, real, dtype, size, from_list(values), "%s", call)
end)

define("slice", 25, function(run)
  local a = run.arrays:pick()
  local first = run.choices:integer(1, a.size)
  run.arrays:keep(run.arrays:slice(a, first, run.choices:integer(1, a.size - first + 1)))
end)

define("row", 15, function(run)
  local a = run.arrays:pick()
  local rows = run.choices:integer(1, math.min(a.size, 3))
  local columns, row = support.div(a.size, rows), run.choices:integer(1, rows)
  a = run.arrays:part(a, rows * columns)
  local real = a.real:view("uint8"):reshape({ rows, -1 })[row]:view(a.dtype)
  local view = run.arrays:describe(real, a.dtype, a.memory, a.offset + (row - 1) * columns, columns)
  run.choices:note("%s = row %d of %d of the bytes of %s", view.name, row, rows, a.name)
  run.arrays:keep(view)
end)

define("clone", 15, function(run)
  local a, dtype = run.arrays:pick(), run.choices:pick(DTYPES)
  run.streams:use(a)
  local real = dtype == a.dtype and a.real:clone() or a.real:astype(dtype)
  keep_result(run, real, dtype, a.size, from_array(a), "%s as %s", a.name, dtype)
end)

-- Elements. They are accessed in sequences, to exercise read-ahead and combined writes.

define("elements", 170, function(run)
  local choices, a = run.choices, run.arrays:pick()
  local first, stride = choices:integer(1, a.size), choices:pick { 1, 1, 1, -1, 3 }
  local count = choices:integer(1, choices:one_in(10) and 100 or 4)
  local last = math.max(1, math.min(a.size, first + (count - 1) * stride))
  local how = choices:pick { "read", "write", "update" }
  choices:note("%s %s[%d to %d by %d]", how, a.name, first, last, stride)
  if how ~= "read" then
    run.streams:use(a)
  end
  for i = first, last, stride do
    if how ~= "write" then
      a:expect(i, a.real[i])
    end
    if how ~= "read" then
      local value = any_value(run)
      a.real[i] = value
      run:change_model(function()
        a.memory[a.offset + i] = value
      end)
    end
  end
end)

define("compare", 60, function(run)
  local a = run.arrays:pick()
  run.choices:note("%s:compare()", a.name)
  a:compare()
end)

-- Copies and fills

define("copy", 100, function(run)
  local a, b = run.arrays:pair()
  run.streams:use(a, b)
  run.choices:note("%s:copy(%s)", a.name, b.name)
  a.real:copy(b.real)
  assign(run, a, from_array(b))
end)

define("upload", 40, function(run)
  local a, how = run.arrays:pick(), run.choices:pick { "table", "string" }
  local values, pack = any_values(run, a.size), support.environment.string.pack
  run.streams:use(a)
  run.choices:note("%s:copy(a %s)", a.name, how)
  a.real:copy(how == "table" and values or table.concat(list_of(a.size, function(i)
    return pack("<" .. FORMATS[a.dtype], values[i])
  end)))
  assign(run, a, from_list(values))
end)

define("fill", 30, function(run)
  local a, value = run.arrays:pick(), run.choices:one_in(4) and 0 or any_value(run)
  run.streams:use(a)
  run.choices:note("%s:fill(%d)", a.name, value)
  a.real:fill(value)
  assign(run, a, function()
    return value
  end)
end)

-- Maths. One function serves numbers and arrays.

local FORMULAS = {
  function(a, b)
    return a + b
  end,
  function(a, b)
    return a * b + a
  end,
}

define("operators", 30, function(run)
  local a, b = run.arrays:pair()
  local which = run.choices:integer(1, #FORMULAS)
  local formula = FORMULAS[which]
  run.streams:use(a, b)
  local real = formula(a.real, b.real)
  gpu.map("(int)x % " .. PRIME, { x = real }, { out = real })
  local function value_at(i)
    return formula(a:get(i), b:get(i)) % PRIME
  end
  keep_result(
    run,
    real,
    a.dtype,
    a.size,
    value_at,
    "formula %d of %s and %s",
    which,
    a.name,
    b.name
  )
end)

-- Within gpu.fuse its result stays lazy, while later steps may write its operands.
define("maximum", 15, function(run)
  local a, b = run.arrays:pair()
  run.streams:use(a, b)
  local function value_at(i)
    return math.max(a:get(i), b:get(i))
  end
  local real = gpu.maximum(a.real, b.real)
  keep_result(run, real, a.dtype, a.size, value_at, "gpu.maximum(%s, %s)", a.name, b.name)
end)

define("sum", 10, function(run)
  local a = run.arrays:pick()
  run.streams:use(a)
  run.choices:note("%s:sum()", a.name)
  local actual, expected = a.real:sum(), 0
  for i = 1, a.size do
    expected = expected + a:get(i)
  end
  support.luaunit.assertEquals(actual, expected)
end)

-- Launches

local function plan_launch(run, y, x)
  local choices = run.choices
  -- A thread may read only the element that it writes.
  x = x.memory == y.memory and math.abs(x.offset - y.offset) < y.size and y or x
  return { y = y, x = x, k = choices:integer(2, 3), grid = choices:integer(1, 2), block = 4 }
end

local function launch(run, plan, value, delay)
  local y, x, k, stream = plan.y, plan.x, plan.k, plan.stream
  local uploaded = plan.uploads and any_values(run, y.size)
  run.streams:use(y, not plan.uploads and x or nil, stream)
  run.choices:note(
    "mix<%d> { %d, %d, 0, %s } (%s, %s, %d)",
    k,
    plan.grid,
    plan.block,
    stream and stream.name or "nil",
    y.name,
    plan.uploads and "a table" or x.name,
    value
  )
  local launcher = mod[y.dtype .. "_" .. k] { plan.grid, plan.block, 0, stream and stream.real }
  launcher(y.real, uploaded or x.real, y.size, value, delay)
  local constant = value + plan.grid * 7 + plan.block
  assign(run, y, function(i)
    return (y:get(i) * k + (uploaded and uploaded[i] or x:get(i)) + constant) % PRIME
  end)
  -- Work on the default stream orders the explicit streams' work before it and after it.
  if not (stream or run.streams.current or run.captured) then
    y.memory.stream = nil
  end
end

define("launch", 250, function(run)
  local choices, plan = run.choices, plan_launch(run, run.arrays:pair())
  plan.stream = choices:one_in(3) and choices:pick(run.streams.list) or nil
  plan.uploads, plan.block = choices:one_in(10), choices:integer(1, 40)
  launch(run, plan, any_value(run), choices:one_in(10) and DELAY or 0)
end)

local function plan_frame(run)
  local choices = run.choices
  local stream = choices:one_in(4) and choices:pick(run.streams.list) or nil
  return list_of(choices:pick { 1, 1, 2, 5, 20 }, function()
    local y, x = run.arrays:pair()
    local size = math.min(y.size, 4)
    local plan = plan_launch(run, run.arrays:slice(y, 1, size), run.arrays:slice(x, 1, size))
    plan.stream, plan.uploads = stream, choices:one_in(30)
    return plan
  end)
end

-- Repeats a frame of launches, as a hot loop does. The values change every time, and the arrays and
-- shapes occasionally. In some bursts other operations come in between.
define("burst", 1, function(run)
  local choices, frame = run.choices, plan_frame(run)
  local batched, interrupted = choices:one_in(2), choices:one_in(2)
  local function play()
    for _, plan in ipairs(frame) do
      if choices:one_in(20) then
        plan.x, plan.y = plan.y, plan.x
      elseif choices:one_in(40) then
        plan.grid, plan.block = choices:integer(1, 3), choices:integer(1, 8)
      end
      launch(run, plan, any_value(run), 0)
    end
  end
  choices:note("a burst of frames of %d, %s", #frame, batched and "batched" or "unbatched")
  run.depth = run.depth + 1
  for _ = 1, support.div(choices:integer(200, 900), #frame) do
    if batched then
      gpu.batch(play)
    else
      play()
    end
    if interrupted and choices:one_in(50) then
      run:step()
    end
  end
  run.depth = run.depth - 1
end)

-- Scopes, which nest

local function steps(run)
  run.depth = run.depth + 1
  for _ = 1, run.depth > 3 and 0 or run.choices:integer(1, 8) do
    run:step()
  end
  run.depth = run.depth - 1
end

local function on_stream(run, body)
  local outer, stream = run.streams.current, run.choices:pick(run.streams.list)
  run.choices:note("%s:run begins", stream.name)
  run.streams.current = stream
  stream.real:run(body, run)
  run.streams.current = outer
  run.choices:note("%s:run ends", stream.name)
end

define("run", 50, function(run)
  on_stream(run, steps)
end)

define("batch", 25, function(run)
  local fails = run.choices:one_in(4)
  run.choices:note "a batch begins"
  local ok, problem = pcall(gpu.batch, function()
    steps(run)
    if fails then
      error(run)
    end
  end)
  if not ok and problem ~= run then
    error(problem, 0)
  end
  run.choices:note("the batch %s", fails and "raises" or "ends")
end)

define("fuse", 25, function(run)
  run.choices:note "gpu.fuse begins"
  gpu.fuse(function()
    steps(run)
    return run.sides -- every array of the run is within this table
  end)
  run.choices:note "gpu.fuse ends"
end)

-- A coroutine yields inside a stream and a batch. Neither may affect the caller's work.
define("coroutine", 5, function(run)
  local streams = run.streams
  local outer, inner = streams.current, nil
  local resume = coroutine.wrap(on_stream)
  resume(run, function()
    gpu.batch(function()
      steps(run)
      inner = streams.current
      run.choices:note "its coroutine yields in a batch"
      coroutine.yield()
      steps(run)
    end)
  end)
  streams.current = outer
  steps(run)
  streams.current = inner
  run.choices:note "the coroutine resumes"
  resume()
end)

-- Waiting and freeing

define("record", 20, function(run)
  run.streams:record(run.choices:pick(run.streams.list))
end)

define("sync", 10, function(run)
  local stream = run.choices:pick(run.streams.list)
  if run.choices:one_in(4) then
    run.choices:note "gpu.sync()"
    gpu.sync()
  elseif stream.event and run.choices:one_in(2) then
    run.streams:sync_event(stream)
  else
    run.streams:sync(stream)
  end
end)

define("reopen", 2, function(run)
  if run.depth == 0 then
    run.streams:open(run.choices:integer(1, #run.streams.list))
  end
end)

define("collect", 3, function(run)
  local how = run.choices:one_in(8) and "collect" or "step"
  run.choices:note("collectgarbage %q", how)
  collectgarbage(how)
end)

-- Operations for some runs only

-- Makes another device current.
function operations.switch(run)
  if run.depth == 0 then
    run:enter(run.choices:pick(run.sides))
  end
end

-- Brings values from an array of any device. The source is read as if by the host.
function operations.fetch(run)
  local source = run.choices:pick(run.sides).arrays:pick()
  local target = run.arrays:pick()
  if source.real.device == target.real.device then
    return
  elseif source.dtype ~= target.dtype then
    local real = source.real:to(target.real.device)
    return keep_result(
      run,
      real,
      source.dtype,
      source.size,
      from_array(source),
      "%s:to",
      source.name
    )
  end
  local size = math.min(source.size, target.size)
  source, target = run.arrays:part(source, size), run.arrays:part(target, size)
  run.streams:use(target)
  run.choices:note("%s:copy(%s)", target.name, source.name)
  target.real:copy(source.real)
  assign(run, target, from_array(source))
end

-- The host's stream is not ordered after the script's own streams, so those are waited for first.
local function replay(run, graph)
  for _, stream in ipairs(run.streams.list) do
    if stream.over < stream.tick then
      run.streams:sync(stream)
    end
  end
  run.choices:note("the host replays %s", graph.name)
  graph.real:replay()
  for _, change in ipairs(graph.changes) do
    change()
  end
  run.replayed_changes = run.replayed_changes + #graph.changes
end

-- The graph is replayed at once, since arrays made during the capture have no contents until then.
function operations.capture(run)
  if run.depth > 0 then
    return
  end
  local graph = { name = "g" .. run.choices.count, changes = {} }
  run.choices:note("the host begins to capture %s", graph.name)
  run.captured = graph.changes
  graph.real = run.host.capture(steps, run)
  run.captured = nil
  replay(run, graph)
  local slot = run.choices:integer(1, math.min(#run.graphs + 1, 3))
  if run.graphs[slot] then
    run.choices:note("the host destroys %s", run.graphs[slot].name)
    run.graphs[slot].real:destroy()
  end
  run.graphs[slot] = graph
end

function operations.replay(run)
  if run.depth == 0 and #run.graphs > 0 then
    replay(run, run.choices:pick(run.graphs))
  end
end

return operations
