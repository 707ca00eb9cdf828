-- The CPU device runs explicit streams in the background. These tests hold a stream at a gate, which
-- they open when they have looked, so that none depends on how fast anything runs.

local gpu = require "gpulua"
local support = require "support"
local lu, raises = support.luaunit, support.assert_raises

local SOURCE = [[
#include <cooperative_groups.h>
typedef unsigned long long Address;
struct Table { int values[100]; int *out; };

// The gate comes as a number, so that gpulua does not order other work after this kernel.
__global__ void hold(Address gate) {
  for (long long start = clock64(); !atomicAdd((int *)gate, 0);)
    if (clock64() - start > 100e9) __trap();
}
__global__ void set(int *p, int value) { atomicExch(p, value); }
__global__ void append(int *p, int digit) { *p = *p * 10 + digit; }
__global__ void pick(const Table table, int from, int to) { table.out[to] = table.values[from]; }
__global__ void say(int number) { printf("kernel %d\n", number); }
__global__ void count_until(Address gate, Address counter) {
  for (long long start = clock64(); !atomicAdd((int *)gate, 0) && clock64() - start < 100e9;) {
    int *own = (int *)malloc(4);
    *own = 1;
    atomicAdd((int *)counter, *own);
    free(own);
  }
}
__global__ void rotate(int *p) {
  int next = p[(blockIdx.x + 1) % gridDim.x];
  cooperative_groups::this_grid().sync();
  p[blockIdx.x] = next;
}
]]
local mod = support.lazy_module(SOURCE)

local function zero()
  return gpu.zeros(1, "int")
end

local addressed = {}

-- A number does not keep its array alive, and a kernel may use it after the test has dropped that.
local function address_of(array)
  addressed[#addressed + 1] = array
  return array.pointer
end

-- Returns a new stream that is held, and a function that lets it go on.
local function held_stream(options)
  local stream, gate = gpu.stream(options), zero()
  mod().hold { 1, 1, 0, stream }(address_of(gate))
  return stream, function(by)
    mod().set { 1, 1, 0, by }(gate, 1)
  end
end

local cases = {}

function cases.await_yields_until_the_work_is_done()
  local a, stream, open = zero(), held_stream()
  mod().append { 1, 1, 0, stream }(a, 7)
  local event = stream:record()
  local waiter = coroutine.create(event.await)
  for _ = 1, 3 do
    assert(coroutine.resume(waiter, event))
    lu.assertEquals(coroutine.status(waiter), "suspended")
  end
  lu.assertFalse(stream:done())
  open()
  while coroutine.status(waiter) ~= "dead" do
    assert(coroutine.resume(waiter, event))
  end
  lu.assertEquals(a[1], 7)
end

function cases.the_script_goes_on_beside_a_running_kernel()
  local stream, open = held_stream()
  local a = gpu.array(support.list_of(1000, tonumber), "int")
  mod().append { 1, 1 }(a, 2)
  lu.assertEquals(a:clone():table()[1], 12)
  a:free()
  raises(function()
    mod().set { 1, 1 }(gpu.null, 1)
  end, "kernel 'set'")
  lu.assertFalse(stream:done())
  open()
  stream:sync()
end

function cases.streams_run_side_by_side()
  local stream, open = held_stream()
  open(gpu.stream())
  stream:sync()
end

function cases.an_event_holds_back_other_streams_and_has_the_time_of_the_work()
  local a, first, open = zero(), held_stream()
  local second, third = gpu.stream(), gpu.stream()
  mod().append { 1, 1, 0, first }(a, 1)
  local after_first = first:record()
  second:wait(after_first)
  mod().append { 1, 1, 0, second }(a, 2)
  support.closing(second:record(), function(event)
    third:wait(event)
  end)
  second:free()
  mod().append { 1, 1, 0, third }(a, 3)
  lu.assertFalse(third:done())
  local before_opening = gpu.record()
  open()
  third:sync()
  lu.assertTrue(before_opening:elapsed(after_first) > 0)
  lu.assertTrue(after_first:elapsed(gpu.record()) > 0)
  lu.assertEquals(a[1], 123)
end

function cases.the_most_urgent_stream_gets_the_next_free_thread()
  local a, holders, opens = zero(), {}, {}
  for i = 1, 4 do
    holders[i], opens[i] = held_stream { priority = -2 }
  end
  local plain, urgent = gpu.stream(), gpu.stream { priority = -1 }
  mod().append { 1, 1, 0, plain }(a, 2)
  mod().append { 1, 1, 0, urgent }(a, 1)
  opens[1]()
  lu.assertEquals(a[1], 12)
  for i = 2, 4 do
    opens[i]()
    holders[i]:sync()
  end
end

function cases.queued_work_keeps_what_the_script_drops_or_overwrites()
  local values, out = support.list_of(100, tonumber), gpu.zeros(2, "int")
  local source = gpu.range(50000, "int")
  local uploaded, stream, open = gpu.empty(50000, "int"), held_stream()
  local temporary = gpu.zeros(2, "int")
  stream:run(function()
    uploaded:copy_from(source.pointer)
    mod().pick { 1, 1 }({ values = values, out = temporary }, 41, 1)
    out:copy(temporary)
  end)
  temporary:free()
  source:fill(0)
  open()
  lu.assertEquals({ out[2], uploaded[1], uploaded[50000] }, { 42, 0, 49999 })
end

function cases.one_kernel_runs_on_several_streams_with_other_arguments()
  local values, streams, outs = support.list_of(100, tonumber), {}, {}
  for i = 1, 6 do
    streams[i], outs[i] = i > 1 and gpu.stream() or nil, gpu.zeros(100, "int")
  end
  for to = 0, 99 do
    for i = 1, 6 do
      mod().pick { 1, 1, 0, streams[i] }({ values = values, out = outs[i] }, (to + i) % 100, to)
    end
  end
  for i = 1, 6 do
    local expected = support.list_of(100, function(position)
      return (position - 1 + i) % 100 + 1
    end)
    lu.assertEquals(outs[i]:table(), expected)
  end
end

function cases.cooperative_launches_run_side_by_side()
  local streams, arrays = { gpu.stream(), gpu.stream() }, {}
  for i = 1, 3 do
    arrays[i] = gpu.range(64, "int")
  end
  for _ = 1, 10 do
    for i = 1, 3 do
      mod().rotate { 64, 1, 0, streams[i], cooperative = true }(arrays[i])
    end
  end
  for i = 1, 3 do
    lu.assertEquals({ arrays[i][1], arrays[i][64] }, { 10, 9 })
  end
end

function cases.arrays_come_and_go_while_a_kernel_allocates_and_follows_host_pointers()
  local stream, gate, counter, kept = gpu.stream(), zero(), zero(), {}
  mod().count_until { 1, 1, 0, stream }(address_of(gate), address_of(counter))
  for i = 1, 2000 do
    local slot = i % 100 + 1
    if kept[slot] then
      kept[slot]:free()
    end
    kept[slot] = gpu.empty(i % 7 + 1)
    lu.assertNotEquals(kept[slot].pointer, 0)
  end
  mod().set { 1, 1 }(gate, 1)
  stream:sync()
end

function cases.a_fault_is_raised_once_by_a_wait_and_names_the_element()
  local a, out, stream, open = zero(), gpu.zeros(3, "int"), held_stream()
  local endless = held_stream()
  local before = stream:record()
  mod().pick { 1, 1, 0, stream }({ values = support.list_of(100, tonumber), out = out }, 0, 5)
  mod().append { 1, 1, 0, stream }(a, 1)
  local after = stream:record()
  open()
  before:sync()
  raises(function()
    after:sync()
  end, "kernel 'pick': out-of-bounds write", "element 5 of argument 'table.out'", "is lost")
  lu.assertTrue(before:done() and stream:done() and endless:done())
  mod().append { 1, 1, 0, stream }(a, 2)
  lu.assertEquals(a[1], 2)
end

function cases.every_wait_for_an_event_whose_work_was_lost_raises()
  local a, held = zero(), held_stream()
  local follower, fine, faulty = gpu.stream(), gpu.stream(), gpu.stream()
  mod().append { 1, 1, 0, fine }(zero(), 1)
  fine:sync()
  mod().append { 1, 1, 0, held }(a, 7)
  local lost = held:record()
  follower:wait(lost)
  local lost_too = follower:record()
  local waiter = coroutine.create(lost.await)
  assert(coroutine.resume(waiter, lost))
  mod().set { 1, 1, 0, faulty }(gpu.null, 1)
  local kept = fine:record()
  raises(gpu.sync, "kernel 'set'")

  support.assert_contains(select(2, coroutine.resume(waiter)), "before this event was lost")
  for _, event in ipairs { lost, lost_too } do
    for _, wait in ipairs {
      event.sync,
      event.done,
      function()
        fine:wait(event)
      end,
      function()
        kept:elapsed(event)
      end,
    } do
      raises(function()
        wait(event)
      end, "before this event was lost")
    end
  end
  kept:sync()
  held:record():sync()
  lu.assertEquals(a[1], 0)
end

function cases.a_reload_in_the_background_does_not_wait_for_streams()
  local text = [[
    __device__ int n = %d;
    __global__ void add(unsigned long long gate) {
      for (long long start = clock64(); !atomicAdd((int *)gate, 0);)
        if (clock64() - start > 100e9) __trap();
      n += %d;
    }]]
  local own, stream, gate = gpu.compile(text:format(0, 1)), gpu.stream(), zero()
  local function reload(source, tries)
    for _ = 1, tries do
      if own:reload { source = source, wait = false } then
        return true
      end
      gpu.sleep(0.002)
    end
    return false
  end
  own.add { 1, 1, 0, stream }(address_of(gate))
  lu.assertTrue(reload(text:format(0, 10), 50000))
  lu.assertFalse(stream:done())
  -- A new initial value must come after the launch of the code that has just been replaced.
  lu.assertFalse(reload(text:format(100, 10), 100))
  mod().set { 1, 1 }(gate, 1)
  lu.assertTrue(reload(text:format(100, 10), 50000))
  lu.assertEquals(own:global "n"[1], 100)
end

function cases.work_that_follows_a_fault_raises_it()
  local a, stream = zero(), gpu.stream()
  for _, follow in ipairs {
    gpu.sync,
    function()
      return a[1]
    end,
    function()
      return a:table()
    end,
    function()
      mod().append { 1, 1 }(a, 1)
    end,
    function()
      repeat
      until stream:done()
    end,
  } do
    mod().pick { 1, 1, 0, stream }({ values = support.list_of(100, tonumber), out = a }, 0, 1)
    raises(follow, "kernel 'pick'", "element 1 of argument")
    gpu.sync()
  end
  lu.assertEquals(a[1], 0)
end

local function run_script(text, flags)
  local prelude = ("local mod, s = gpu.compile %q, gpu.stream()\n"):format(SOURCE)
  return support.script(prelude .. text, { flags = flags })
end

function cases.printing_waits_for_the_script_and_a_fault_is_reported_at_exit()
  support.need_command()
  local result = run_script [[
    mod.say { 1, 1, 0, s }(1)
    mod.say { 1, 1, 0, s }(2)
    print "launched"
    s:sync()
    print "waited"
    mod.say { 1, 1, 0, s }(3)
    mod.set { 1, 1, 0, s }(gpu.null, 1)
  ]]
  lu.assertEquals(result.out, "launched\nkernel 1\nkernel 2\nwaited\nkernel 3\n")
  lu.assertEquals(result.code, 1)
  support.assert_contains(result.err, "kernel 'set'")
end

function cases.under_check_a_stream_raises_at_the_launch()
  support.need_command()
  local result = run_script("print((pcall(mod.set { 1, 1, 0, s }, gpu.null, 1)))", { "--check" })
  lu.assertEquals({ result.out, result.code }, { "false\n", 0 })
end

-- Wherever the signal arrives, the kernel must be stopped before it gives up and traps.
function cases.ctrl_c_stops_the_streams()
  support.need_command()
  -- ThreadSanitizer holds a signal back until the next call of the C library, such as os.time's.
  for _, wait in ipairs { "s:sync()", "while true do os.time() end" } do
    local result = run_script([[
      local gate = gpu.zeros(1, "int")
      mod.hold { 1, 1, 0, s }(gate.pointer)
      sender = io.popen "sleep 0.1; kill -INT $PPID" -- os.execute would ignore it
    ]] .. wait)
    lu.assertEquals(result.code, 1)
    support.assert_contains(result.err, "was stopped: interrupted")
    lu.assertNotStrContains(result.err, "kernel 'hold'")
  end
end

local T = {}
for name, case in pairs(cases) do
  T["test_" .. name] = function()
    support.on_cpu(case)
  end
end
return T
