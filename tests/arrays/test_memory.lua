-- How arrays use device memory: accounting, pooling, garbage collection and running out.

local gpu = require "gpulua"
local support = require "support"
local lu, raises = support.luaunit, support.assert_raises
local pow2 = support.pow2

local T = {}

local MIB = pow2(20)

-- Lua source for a test's script. `finalised(t, fn)` returns an object whose collection calls
-- fn(t). LuaJIT needs a proxy for that, because it finalises only userdata.
local FINALISED = [[
  local function finalised(t, fn)
    if not jit then
      return setmetatable(t, { __gc = fn })
    end
    local proxy = newproxy(true)
    getmetatable(proxy).__gc = function() fn(t) end
    return proxy
  end
]]

local function footprint()
  local memory = gpu.device():memory()
  return memory.used + memory.cached
end

function T.test_usage_is_counted()
  collectgarbage()
  local before = gpu.device():memory()
  local a = gpu.empty(MIB)
  lu.assertEquals(gpu.device():memory().used, before.used + 4 * MIB)
  a:free()
  local after = gpu.device():memory()
  lu.assertEquals(after.used, before.used)
  lu.assertTrue(after.cached >= 4 * MIB and after.free <= after.total)
end

function T.test_small_arrays_share_allocations_and_give_them_back()
  local result = support.script [[
    local function footprint()
      local memory = gpu.device():memory()
      return memory.used + memory.cached
    end
    local arrays = {}
    for i = 1, 100000 do arrays[i] = gpu.empty(3) end
    local with_small_arrays = footprint()
    arrays = nil
    collectgarbage()
    local large = gpu.empty(2 ^ 21 - 1, "uint8")
    print(with_small_arrays, footprint())]]
  lu.assertEquals(result.out, "2097152\t2097152\n", result.err)
end

function T.test_small_arrays_are_aligned_and_do_not_overlap()
  math.randomseed(11)
  local live = {}
  for step = 1, 3000 do
    local slot, size = math.random(200), math.random(pow2(math.random(10)))
    if live[slot] then
      lu.assertEquals(live[slot].array:string(), live[slot].contents)
      live[slot].array:free()
    end
    local contents = string.char(step % 256):rep(size)
    live[slot] = { array = gpu.frombytes(contents, "uint8"), contents = contents }
    local alignment = 16
    while alignment < math.min(size, 512) do
      alignment = alignment * 2
    end
    lu.assertEquals(live[slot].array.pointer % alignment, 0)
  end
end

function T.test_live_arrays_never_share_memory()
  math.randomseed(5)
  local live = {}
  for step = 1, 3000 do
    local slot = math.random(200)
    local old = live[slot]
    if old then
      lu.assertEquals({ old.array[1], old.array[#old.array] }, { old.step, old.step })
      old.array:free()
    end
    live[slot] =
      { array = gpu.full(math.random(pow2(math.random(0, 17))), step, "int"), step = step }
  end
  table.sort(live, function(a, b)
    return a.array.pointer < b.array.pointer
  end)
  for i = 2, #live do
    lu.assertTrue(live[i - 1].array.pointer + live[i - 1].array.bytes <= live[i].array.pointer)
  end
end

function T.test_temporaries_stay_bounded_beside_a_large_heap()
  lu.skipIf(support.is_luajit, "needs the generational collector")
  local result = support.script [[
    local heap = ("x"):rep(2 ^ 26)
    collectgarbage()
    for _ = 1, 2000 do
      gpu.empty(2 ^ 21)
    end
    local memory = gpu.device():memory()
    print(#heap > 0 and memory.used + memory.cached)
  ]]
  lu.assertTrue(tonumber(result.out) < 512 * MIB, result.out)
end

-- A full collection would clear weak references and run finalisers in one call.
function T.test_an_incremental_collector_is_stepped_and_not_run_whole()
  lu.skipIf(support.is_luajit, "LuaJIT's steps are too small to keep up")
  local result = support.script [[
    collectgarbage "incremental"
    local heap = {}
    for i = 1, 100000 do heap[i] = { i } end
    collectgarbage()
    local witness, cleared_at, finalised_at, round = setmetatable({ {} }, { __mode = "v" })
    setmetatable({}, { __gc = function() finalised_at = round end })
    for i = 1, 2000 do
      round = i
      gpu.empty(2 ^ 20)
      cleared_at = cleared_at or not witness[1] and i
    end
    print(#heap > 0 and finalised_at - cleared_at)
  ]]
  lu.assertTrue(tonumber(result.out) > 0, result.out)
end

-- In a process of its own, since a large Lua heap is collected less often.
function T.test_temporaries_stay_bounded_in_both_collector_modes()
  local result = support.script [[
    local stream = gpu.stream()
    for _, mode in ipairs(jit and { "restart" } or { "incremental", "generational" }) do
      collectgarbage(mode)
      for i = 1, 20000 do
        gpu.empty(2 ^ 21 + i % 7)
      end
      for _ = 1, 2000 do
        stream:run(function() gpu.empty(2 ^ 21):slice(1, 1):fill(1) end)
      end
    end
    local memory = gpu.device():memory()
    print(memory.used + memory.cached)
  ]]
  lu.assertTrue(tonumber(result.out) < 2000 * MIB, result.out)
end

function T.test_ever_larger_arrays_do_not_accumulate_memory()
  local before = footprint()
  for mib = 40, 600, 4 do
    gpu.empty(mib * MIB, "uint8"):free()
  end
  lu.assertTrue(footprint() - before < 8000 * MIB)
end

function T.test_out_of_memory()
  local kept = gpu.array { 1, 2 }
  raises(function()
    gpu.empty(gpu.device():memory().total * 2, "uint8")
  end, "out of memory", "bytes")
  raises(function()
    gpu.empty(pow2(62), "uint8")
  end, "out of memory")
  lu.assertEquals(kept:clone():table(), { 1, 2 })
end

function T.test_dropped_arrays_are_collected_before_the_device_runs_out()
  local result = support.script(FINALISED .. [[
    collectgarbage "stop"
    local size = math.floor(gpu.device():memory().free * 2 / 5)
    for _ = 1, 6 do
      finalised({ gpu.empty(size, "uint8") }, function() end)
    end
    print("fitted", collectgarbage "isrunning")
  ]])
  lu.assertEquals({ result.out, result.err }, { "fitted\tfalse\n", "" })
end

function T.test_results_are_right_when_the_collector_runs_constantly()
  local result = support.script(FINALISED .. [=[
    collectgarbage("setpause", 1)
    collectgarbage("setstepmul", 1000)
    if not jit then collectgarbage "incremental" end
    local mod = gpu.compile [[
      struct Span { float *p; };
      __global__ void add(const float *x, const Span *s) { s->p[threadIdx.x] += x[threadIdx.x]; }]]
    local spans = gpu.array({ { gpu.zeros(2) } }, mod:type "Span")
    for i = 1, 200 do
      finalised({ gpu.zeros(2) }, function(t) t[1]:fill(1):free() end)
      gpu.batch(mod.add { 1, 2, 0, gpu.stream() }, gpu.array({ { 0, 0 }, { i, 1 } })[2], spans)
      spans[1].p = spans[1].p:clone()
    end
    print(spans[1].p)
  ]=])
  lu.assertEquals({ result.out, result.err }, { "float32[2] {20100, 200}\n", "" })
end

function T.test_closing_with_work_in_flight_and_busy_finalisers()
  local result = support.script(FINALISED .. [=[
    local add = gpu.kernel "__global__ void add(int *p) { atomicAdd(p, 1); }"
    kept = { gpu.zeros(1, "int"), gpu.stream(), add }
    last = finalised({}, function()
      made_while_closing = { gpu.zeros(1, "int"), gpu.stream():record(), gpu.specifier "0" }
      add { 1, 5 } (made_while_closing[1])
      print(made_while_closing[1][1])
    end)
    coroutine.wrap(gpu.batch)(coroutine.yield)
    add { 100, 32, 0, kept[2] } (kept[1])
  ]=])
  lu.assertEquals(result, { out = "5\n", err = "", code = 0 })
end

return T
