-- A host captures its stream into a graph while a script runs, and replays the graph later.

local support = require "support"
local run_in_host = require "scripted_host.run"

local T = {}

local PRELUDE = [=[
local gpu = host.open_on_own_stream()
local capture = host.capture
local mod = gpu.compile [[
__device__ int offset;
struct Box { int *target; };
__global__ void add(int *a, int n) { *a += n; }
__global__ void add_all(int *a, const int *terms, int n) { while (n--) *a += terms[n] + offset; }
__global__ void add_boxed(const Box *box) { *box->target += 1; }
]]
local add, add_all = mod.add { 1, 1 }, mod.add_all { 1, 1 }
local function equal(got, wanted)
  assert(got == wanted, debug.traceback(("got %s, not %s"):format(got, wanted)))
end
local function ints(...) return gpu.array({ ... }, "int") end
]=]

local function case(script)
  return function()
    support.need_gpu()
    run_in_host(PRELUDE .. script)
  end
end

T.test_reads_see_the_result_of_each_replay = case [[
  local a = ints(1)
  local graph = capture(function()
    for _ = 1, 1500 do add(a, 1) end
    gpu.batch(function() add(a, 250) add(a, 250) end)
  end)
  for replays = 0, 3 do
    equal(a[1], 1 + 2000 * replays)
    graph:replay()
  end
  graph:destroy()]]

T.test_assignments_to_views_replay = case [[
  local a, points = gpu.zeros({ 2, 3 }, "int"), gpu.zeros(3, "int3")
  local ends = gpu.array({ true, false, true }, "bool")
  local graph = capture(function()
    a[{ {}, { 2, 3 } }] = a[{ {}, { 1, 2 } }]
    a[{ {}, 1 }] = { 1, 2 }
    a[2][ends] = 7
    points[{ { 1, 3, 2 } }] = { 4, 5, 6 }
  end)
  for _ = 1, 2 do
    collectgarbage()
    gpu.full(6, -1, "int")
    graph:replay()
  end
  equal(tostring(a), "int32[2, 3] {{1, 1, 0}, {7, 7, 7}}")
  equal(tostring(points:field "z"), "int32[3] {6, 0, 6}")
  graph:destroy()]]

T.test_a_replay_sees_writes_made_since_the_capture = case [[
  local a, terms = ints(0), ints(1, 2)
  local graph = capture(add_all, a, terms, 2)
  terms[2] = 20
  mod:global("offset")[1] = 100
  graph:replay()
  equal(a[1], 221)
  graph:destroy()]]

T.test_an_instantiation_replays_with_the_variables_of_its_module = case [=[
  local templates, a = gpu.compile [[
    __constant__ int step = 1;
    __device__ int total;
    template <int N> __global__ void add(int *a) { *a = total += N * step; }]], ints(0)
  local ten = templates["add<10>"] { 1, 1 }
  local graph = capture(ten, a)
  ten(a)
  equal(a[1], 10)
  templates:global("step")[1] = 5
  templates["add<100>"] { 1, 1 } (a)
  graph:replay()
  equal(a[1], 560)
  graph:destroy()]=]

T.test_a_replay_of_old_code_shares_its_variables_with_the_reloaded_code = case [=[
  local path, a = os.tmpname(), ints(0)
  local function write(factor)
    local file <close> = assert(io.open(path, "w"))
    file:write("__constant__ int step; __global__ void read(int *a) { *a = ", factor, " * step; }")
  end
  write(1)
  local loaded, graphs = gpu.load(path), {}
  for factor = 1, 2 do
    graphs[factor] = capture(loaded.read { 1, 1 }, a)
    write(factor + 1)
    assert(loaded:reload())
  end
  os.remove(path)
  loaded:global("step")[1] = 7
  for factor, graph in ipairs(graphs) do
    graph:replay()
    equal(a[1], 7 * factor)
    graph:destroy()
  end]=]

T.test_writes_are_replayed = case [[
  local doubles, a, large = gpu.zeros(5000, "float64"), ints(0, 0, 0), gpu.zeros(1 << 24, "uint8")
  local triples = gpu.zeros(3000, "float3")
  local graph = capture(function()
    doubles:fill(1.5)
    triples:fill { 1, 2, 3 }
    large:copy(("z"):rep(#large))
    add_all(a, { 3, 4 }, 2)
    a[2] = 5
    a[3] = 6
  end)
  equal(a[3], 0)
  for _ = 1, 2 do
    doubles:fill(9) triples:fill { 9, 9, 9 } large:fill(9) a:fill(1)
    collectgarbage()
    add_all(ints(0), { 77, 77 }, 2)
    graph:replay()
    equal(doubles:sum(), 7500)
    equal(triples:view("float32"):sum(), 18000)
    equal(large:min(), ("z"):byte())
    equal(table.concat(a:table(), " "), "8 5 6")
  end
  graph:destroy()]]

T.test_a_write_from_before_the_capture_is_not_replayed = case [[
  local a, untouched = ints(0), ints(0)
  add(a, 1) add(untouched, 1)
  a[1] = 10
  untouched[1] = 3
  local graph = capture(add, a, 1)
  equal(a[1], 10)
  equal(untouched[1], 3)
  graph:replay() graph:replay()
  equal(a[1], 12)
  graph:destroy()]]

T.test_the_graph_keeps_temporaries_and_dropped_arrays_alive = case [[
  local a, total = gpu.range(1 << 20, "int"), gpu.zeros({ 1 }, "int64")
  local graph = capture(function()
    a:slice(2, 64):copy(a:slice(1, 63))
    total:copy((a + 1):reshape({ 1, #a }):sum(2))
    add(gpu.zeros(1, "int"), 5)
  end)
  collectgarbage()
  gpu.sync()
  local others = {}
  for size = 0, 20 do
    for _ = 1, 4 do others[#others + 1] = gpu.full(1 << size, -1, "int") end
  end
  graph:replay()
  equal(total[1], #a * (#a + 1) // 2 - 63)
  for _, other in ipairs(others) do equal(other:max(), -1) equal(other:min(), -1) end
  graph:destroy()]]

T.test_memory_comes_back_when_the_graph_is_destroyed = case [[
  local function used() collectgarbage() gpu.sync() return gpu.device():memory().used end
  local before = used()
  local graph = capture(function() add(gpu.zeros(1 << 22, "int"), 1) end)
  equal(used(), before + (4 << 22))
  graph:replay()
  graph:destroy()
  for _ = 1, 500 do -- the driver reports the destruction later, from its own thread
    if used() == before then return end
    os.execute "sleep 0.01"
  end
  error "the array was never released"]]

T.test_code_may_be_compiled_and_dropped_during_a_capture = case [=[
  local a, old = ints(0), gpu.kernel "__global__ void old(int *a) { *a += 100; }"
  old { 1, 1 } (a)
  gpu.sync()
  local graph = capture(function()
    old.module:free()
    old:free()
    gpu.kernel [[__global__ void f(int *a) { if (++*a < 0) printf("never"); }]] { 1, 1 } (a)
    collectgarbage()
  end)
  collectgarbage()
  gpu.sync()
  graph:replay()
  equal(a[1], 101)
  graph:destroy()]=]

T.test_the_first_matmul_and_texture_may_come_during_a_capture = case [=[
  local a, out = gpu.array { { 1, 2 }, { 3, 4 } }, gpu.zeros(1)
  local sample = gpu.kernel [[
    __global__ void f(cudaTextureObject_t t, float *out) { *out = tex2D<float>(t, 1.5f, 1.5f); }]]
  local graph = capture(function() sample { 1, 1 } (gpu.texture(gpu.matmul(a, a)), out) end)
  collectgarbage()
  a[2][2] = 5
  graph:replay()
  equal(out[1], 31)
  graph:destroy()]=]

T.test_pinned_arrays = case [[
  local a, pinned = ints(1), gpu.zeros(1, "int", { memory = "pinned" })
  local graph = capture(function() add(a, 2) pinned:copy(a) end)
  for replays = 1, 2 do
    graph:replay()
    equal(pinned[1], 1 + 2 * replays)
  end
  for _ = 1, 3000 do add(a, 1) end
  equal(a[1], 3005)
  graph:destroy()]]

T.test_other_streams_are_ordered_before_and_after = case [[
  local a, b, stream = ints(1), ints(0), gpu.stream()
  stream:run(add, a, 10)
  stream:run(add, b, 10)
  local graph = capture(function()
    assert(host.to_array(b))
    add(a, 100)
  end)
  for round = 1, 20 do
    graph:replay()
    stream:run(add, a, 1000)
    equal(a[1], 11 + 1100 * round)
  end
  graph:destroy()]]

T.test_a_pointer_stored_after_the_capture = case [[
  local first, second = ints(0), ints(0)
  local box = gpu.array({ { first } }, mod:type "Box")
  local graph = capture(mod.add_boxed { 1, 1 }, box)
  box[1].target = second
  for replays = 0, 2 do
    equal(second[1], replays)
    graph:replay()
  end
  graph:destroy()]]

T.test_sorts_sums_and_takes_replay = case [[
  local x, positions, sums = gpu.range(20000), ints(1, 20000), nil
  local graph = capture(function()
    sums = x:sort({ descending = true }):cumsum():take(positions)
    local ok, message = pcall(x.nonzero, x)
    assert(not ok and message:find "capturing", message)
  end)
  for value = 1, 2 do
    x:fill(value)
    x[7] = value + 5
    graph:replay()
    equal(sums[1], value + 5)
    equal(sums[2], 20000 * value + 5)
  end
  positions[1] = 0
  for _ = 1, 2 do
    graph:replay()
    local ok, message = pcall(gpu.sync)
    assert(not ok and message:find "position 0, which is out of range", message)
  end
  graph:destroy()]]

T.test_what_cannot_be_replayed_is_refused = case [[
  local a, large = ints(0), gpu.zeros(1 << 24)
  local pinned, stream = gpu.zeros(1, "int", { memory = "pinned" }), gpu.stream()
  local event, box = gpu.record(), gpu.array({ { ints(0) } }, mod:type "Box")
  local empty_box = gpu.zeros(1, mod:type "Box")
  equal(a[1], 0)
  local graph = capture(function()
    assert(not pcall(a.table, a), "a read was served from the element cache")
    add(a, 1)
    for i, refused in ipairs {
      gpu.sync,
      gpu.record,
      function() return a[1] end,
      function() return a:sum() end,
      function() return gpu.random(4) end,
      function() return gpu.rfft(gpu.zeros(4)) end,
      function() return a:to "cpu" end,
      function() return large:string() end,
      function() return pinned[1] end,
      function() pinned[1] = 1 end,
      function() box[1].target = a end,
      function() empty_box[1].target = a end,
      function() box:copy(box:clone()) end,
      function() stream:run(add, a, 10) end,
      function() stream:wait(event) end,
      function() gpu.bench(function() add(a, 10) end) end,
      function() add:check(a, 10) end,
      function() add:analyze(a, 10) end,
      function() add:trace({}, a, 10) end,
    } do
      local ok, message = pcall(refused)
      assert(not ok and message:find "while the host is capturing", i .. ": " .. tostring(message))
    end
    assert(select(2, pcall(gpu.random, 4, { normal = true })):find "give a seed")
    gpu.random(4, { seed = 1 })
    assert(not pcall(gpu.empty, 1 << 40))
    add(a, 1)
  end)
  graph:replay()
  equal(a[1], 2)
  graph:destroy()]]

T.test_a_batch_from_before_the_capture_stays_out_of_it = case [[
  local a = ints(0)
  local graph = gpu.batch(function()
    add(a, 1)
    return capture(function()
      assert(select(2, pcall(add, a, 10)):find "gpu.batch")
    end)
  end)
  graph:replay()
  equal(a[1], 1)
  graph:destroy()]]

return T
