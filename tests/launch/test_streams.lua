-- Streams and events. The kernels are slow on purpose on a GPU, so that missing ordering shows as a
-- wrong value.

local gpu = require "gpulua"
local support = require "support"
local lu, raises = support.luaunit, support.assert_raises

local T = {}

local SOURCE = [=[
struct Box { int *target; };

__device__ void dawdle(long long cycles) {
  if (cycles) for (long long start = clock64(); clock64() - start < cycles;) {}
}
__global__ void append(long long cycles, int *p, int digit) { dawdle(cycles); *p = *p * 10 + digit; }
__global__ void append_boxed(long long cycles, const Box *box) { dawdle(cycles); *box->target = 7; }
#ifdef WITH_GLOBAL
__device__ int global;
__global__ void set_global(long long cycles) { dawdle(cycles); global = 9; }
#endif
]=]
local mod = gpu.compile(SOURCE)

local function cycles(milliseconds)
  return support.on_gpu() and milliseconds * 1500000 or 0
end

local function append(stream, milliseconds, array, digit)
  mod.append { 1, 1, stream = stream }(cycles(milliseconds), array, digit)
end

local function zero(options)
  return gpu.zeros(1, "int", options)
end

function T.test_a_read_on_one_stream_follows_an_elements_write_on_another()
  local a, s, t = gpu.zeros(1000, "int"), gpu.stream(), gpu.stream()
  for value = 1, 10 do
    append(s, 5, zero(), 1)
    s:run(function()
      a[1] = value
    end)
    lu.assertEquals(t:run(a.table, a)[1], value)
  end
end

function T.test_the_default_stream_is_ordered_against_the_others()
  for _, memory in ipairs { "device", "pinned" } do
    local a, s, t = zero { memory = memory }, gpu.stream(), gpu.stream { priority = -1 }
    append(nil, 20, a, 1)
    append(s, 20, a, 2)
    append(nil, 20, a, 3)
    append(t, 20, a, 4)
    lu.assertEquals(a[1], 1234)
    append(s, 20, a, 5)
    a[1] = 6
    append(t, 0, a, 7)
    lu.assertEquals(a:clone()[1], 67)
  end
end

function T.test_arrays_reached_through_pointers_and_globals_are_ordered()
  local a, s = zero(), gpu.stream()
  local box = gpu.array({ { a } }, mod:type "Box")
  mod.append_boxed { 1, 1, 0, s }(cycles(20), box)
  lu.assertEquals(a[1], 7)
  local other = gpu.compile(SOURCE, { defines = { WITH_GLOBAL = true } })
  other.set_global { 1, 1, 0, s }(cycles(20))
  lu.assertEquals(other:global("global")[1], 9)
end

function T.test_events_order_explicit_streams()
  local a, s, t = zero(), gpu.stream(), gpu.stream()
  append(s, 20, a, 1)
  t:wait(s:record())
  append(t, 0, a, 2)
  t:sync()
  lu.assertTrue(s:done() and t:done())
  lu.assertEquals(a[1], 12)
end

function T.test_unrelated_work_is_not_waited_for()
  support.need_gpu()
  support.need_asynchronous_launches()
  local slow, quick, pinned, s = zero(), zero(), zero { memory = "pinned" }, gpu.stream()
  append(s, 0, slow, 0)
  gpu.sync()
  append(s, 1000, slow, 1)
  append(nil, 0, quick, 2)
  lu.assertEquals(quick[1], 2)
  pinned:copy(quick)
  append(nil, 1000, quick, 3)
  local later = gpu.record()
  lu.assertEquals(pinned[1], 2)
  lu.assertFalse(s:done())
  lu.assertFalse(later:done())
  gpu.sync()
end

function T.test_dropped_memory_is_not_reused_while_a_stream_uses_it()
  local s, t = gpu.stream(), gpu.stream()
  for _, first in ipairs { s, false } do
    local dropped = zero()
    append(first or nil, 30, dropped, 5)
    dropped:free()
    local fresh = {}
    for i = 1, 20 do
      fresh[i] = t:run(zero)
    end
    gpu.sync()
    for _, array in ipairs(fresh) do
      lu.assertEquals(array[1], 0)
    end
  end
end

function T.test_many_asynchronous_copies()
  local source, pinned, s =
    gpu.range(300, "int"), gpu.zeros(300, "int", { memory = "pinned" }), gpu.stream()
  append(s, 20, zero(), 0)
  s:run(function()
    for i = 1, 300 do
      pinned:slice(i, i):copy(source:slice(i, i))
    end
  end)
  lu.assertEquals(pinned:table(), source:table())
end

function T.test_elapsed()
  local start = gpu.record()
  append(nil, 30, zero(), 1)
  local stop = gpu.record()
  local seconds = start:elapsed(stop)
  lu.assertTrue(stop:done())
  lu.assertTrue(seconds > (support.on_gpu() and 0.005 or 0), seconds)
  lu.assertAlmostEquals(stop:elapsed(start), -seconds, 1e-6)
end

function T.test_run_returns_results_and_restores_the_stream()
  local s = gpu.stream()
  lu.assertEquals({ s:run(math.modf, 1.5) }, { 1, 0.5 })
  lu.assertErrorMsgEquals("mine", s.run, s, error, "mine", 0)
  raises(function()
    s:run()
  end, "must be a function")
  s:run(function()
    s:free()
    raises(zero, "the current stream has been freed")
  end)
  lu.assertEquals(zero()[1], 0)
end

function T.test_the_current_stream_belongs_to_the_coroutine()
  local s = gpu.stream()
  local resume = coroutine.wrap(s.run)
  resume(s, function()
    coroutine.yield()
    raises(zero, "the current stream has been freed")
  end)
  s:free()
  lu.assertEquals(zero()[1], 0)
  resume()
end

function T.test_await()
  local a, s = zero(), gpu.stream()
  append(s, 200, a, 1)
  local event, yields = s:record(), -1
  local waiter = coroutine.create(event.await)
  while coroutine.status(waiter) ~= "dead" do
    assert(coroutine.resume(waiter, event))
    yields = yields + 1
  end
  lu.assertTrue(event:done())
  lu.assertTrue(yields > 0 or not support.on_gpu()) -- the subject `cpu_streams` has the CPU device's
  append(s, 20, a, 2)
  event = s:record()
  event:await()
  lu.assertTrue(event:done())
end

function T.test_freeing_with_work_in_flight()
  local a = zero()
  for digit = 1, 100 do
    support.closing(gpu.stream(), function(s)
      append(s, digit == 1 and 20 or 0, a, 0)
      s:record():free()
      append(nil, 0, a:fill(digit), 1)
    end)
  end
  lu.assertEquals(a[1], 1001)
end

function T.test_under_isolation_an_event_behind_a_fault_is_lost()
  support.need_gpu()
  local result = support.script(
    [=[
    local mod, s = gpu.compile "__global__ void set(int *out) { *out = 1; }", gpu.stream()
    mod.set { 1, 1, 0, s } (gpu.zeros(1, "int"))
    local kept = s:record()
    kept:sync()
    local lost
    print((pcall(function()
      mod.set { 1, 1, 0, s } (gpu.null)
      lost = s:record()
      gpu.sync()
    end)), kept:done(), not lost or select(2, pcall(lost.sync, lost)):find "was lost" ~= nil)]=],
    { env = { GPULUA_ISOLATE = "1" } }
  )
  lu.assertEquals(result.out, "false\ttrue\ttrue\n", result.err)
end

function T.test_bad_use()
  local s = gpu.stream()
  local event = s:record()
  raises(function()
    gpu.stream { priorty = 1 }
  end, "did you mean 'priority'")
  raises(function()
    s:wait(s)
  end, "expected an event, got a stream")
  raises(function()
    s.sync()
  end, "expected a stream")
  support.assert_contains(tostring(s) .. tostring(event), "stream on", "event on")
  local launcher = mod.append { 1, 1, 0, s }
  s:free()
  event:sync()
  event:free()
  raises(function()
    s:sync()
  end, "freed")
  raises(function()
    event:done()
  end, "freed")
  raises(function()
    launcher(0)
  end, "stream has been freed")
end

return T
