-- On a GPU, recurring launches become graphs. The kernels here fold their arguments into a hash, so
-- a stale argument, a lost launch or a changed order shows.

local gpu = require "gpulua"
local simulator = require "simulator"
local support = require "support"
local lu, raises = support.luaunit, support.assert_raises
local div, pow2 = support.div, support.pow2

local T = {}

local PRIME = 8589934583 -- keeps every product within what LuaJIT's numbers hold

local SOURCE = [=[
template <int K> __global__ void mix(long long *hash, int value) {
  if (blockIdx.x == 0 && threadIdx.x == 0)
    *hash = (*hash * 1000003 + value * K + gridDim.x * 7 + blockDim.x) % PRIME;
}
template __global__ void mix<1>(long long *, int);
template __global__ void mix<2>(long long *, int);
template __global__ void mix<3>(long long *, int);
]=]
local mod = gpu.compile(SOURCE, { defines = { PRIME = PRIME } })
local kernels = { mod["mix<1>"], mod["mix<2>"], mod["mix<3>"] }

local function new_hash()
  local hash = { array = gpu.zeros(1, "int64"), expected = 0 }
  function hash.mix(k, value, grid, block, stream)
    grid, block = grid or 1, block or 1
    kernels[k] { grid, block, 0, stream }(hash.array, value)
    hash.expected = (hash.expected * 1000003 + value * k + grid * 7 + block) % PRIME
  end
  function hash.check()
    lu.assertEquals(hash.array[1], hash.expected)
  end
  return hash
end

function T.test_hot_single_launches()
  local a, b = new_hash(), new_hash()
  for i = 1, 6000 do
    local steady = div(i, 500) % 2 == 0
    local hash = i % 7 == 0 and b or a
    hash.mix(1, div(i, 3), steady and div(i, 1000) + 1 or i % 5 + 1, steady and 32 or i % 3 + 1)
  end
  a.check()
  b.check()
end

function T.test_recurring_frames_with_changing_arguments_and_shapes()
  for _, length in ipairs { 2, 8, 100, 300 } do
    local hash = new_hash()
    for frame = 1, 60 do
      gpu.batch(function()
        for i = 1, length do
          hash.mix(i % 3 + 1, i % 2 == 0 and frame or 5, i % 5 == 0 and frame % 4 + 1 or 1)
        end
      end)
    end
    hash.check()
  end
end

function T.test_random_sequences_of_any_operations_in_a_batch()
  math.randomseed(4)
  local hash, side, stream = new_hash(), new_hash(), gpu.stream()
  for frame = 1, 3000 do
    gpu.batch(function()
      for _ = 1, math.random(3) do
        hash.mix(math.random(2), frame)
      end
      local extra = math.random(40)
      if extra == 1 then
        hash.check()
      elseif extra == 2 then
        hash.array[1], hash.expected = frame, frame
      elseif extra == 3 then
        local temporary = new_hash()
        temporary.mix(1, 1)
        temporary.array:free()
      elseif extra < 10 then
        gpu.batch(side.mix, 3, frame, 1, 1, stream)
      end
    end)
  end
  hash.check()
  side.check()
end

function T.test_more_sequences_than_the_cache_holds()
  local hash = new_hash()
  for round = 1, 16 do
    for sequence = 0, 399 do
      gpu.batch(function()
        for bit = 0, 8 do
          hash.mix(div(sequence, pow2(bit)) % 2 + 1, round)
        end
      end)
    end
  end
  hash.check()
end

function T.test_batch_passes_arguments_and_results()
  lu.assertEquals(
    table.pack(gpu.batch(function(...)
      return 1, ...
    end, nil, 3, nil)),
    { 1, nil, 3, n = 4 }
  )
  raises(function()
    gpu.batch(5)
  end, "must be a function")
end

function T.test_an_error_keeps_the_launches_before_it()
  local hash, problem = new_hash(), {}
  local ok, raised = pcall(gpu.batch, function()
    hash.mix(1, 1)
    lu.assertFalse(pcall(gpu.batch, hash.mix, 2, "bad"))
    hash.mix(2, 2)
    error(problem)
  end)
  lu.assertFalse(ok)
  lu.assertIs(raised, problem)
  hash.check()
end

function T.test_a_batch_can_yield()
  local hash = new_hash()
  local resume = coroutine.wrap(function()
    return gpu.batch(function()
      hash.mix(1, 1)
      hash.mix(2, coroutine.yield "paused")
      return "done"
    end)
  end)
  lu.assertEquals(resume(), "paused")
  hash.mix(3, 3)
  lu.assertEquals(resume(4), "done")
  hash.check()
end

function T.test_a_yield_flushes_and_other_coroutines_are_not_batched()
  support.need_simulator()
  local kernel = gpu.kernel "__global__ void nothing() {}" { 1, 1 }
  kernel()
  gpu.sync()
  local before, sent = simulator.counters().launches, {}
  local function note_launches()
    os.execute "sleep 0.2" -- a worker process or the submitting thread sends them a little later
    sent[#sent + 1] = simulator.counters().launches - before
  end
  coroutine.wrap(gpu.batch)(function()
    kernel()
    note_launches()
    coroutine.yield()
  end)
  note_launches()
  kernel()
  note_launches()
  lu.assertEquals(sent, { support.is_luajit and 1 or 0, 1, 2 })
end

-- gpulua silently falls back to plain launches, so only the simulated driver's counters show
-- whether graphs were used.
function T.test_recurring_launches_become_graphs()
  support.need_simulator()
  local hash = new_hash()
  local function repeat_frame(length)
    local counts = simulator.count(function()
      for frame = 1, 400 do
        gpu.batch(function()
          for i = 1, length do
            hash.mix(i % 2 + 1, frame)
          end
        end)
        hash.check()
      end
    end)
    lu.assertTrue(counts.graph_launches > 300, counts.graph_launches .. " graphs were launched")
    lu.assertTrue(counts.graph_updates > 300, counts.graph_updates .. " nodes were updated")
  end
  repeat_frame(1)
  repeat_frame(8)
end

-- The submit thread takes over once launches come quickly enough, and sends them when it gets a core.
-- So the script goes on until the simulator has counted enough of them, and pauses before some reads,
-- which would send what is left itself. The batches make the loop quick enough even under a
-- sanitizer, where driver calls are slow. The script has its own process, because a device stops
-- using that thread once any test has taken a pointer.
function T.test_a_hot_loop_is_sent_by_a_second_thread()
  lu.skipIf(tonumber(support.shell("nproc").out) < 2, "needs two cores")
  local script = [[
    local add = gpu.kernel "__global__ void add(int *p) { *p += 1; }" { 1, 1 }
    local total = gpu.zeros(1, "int")
    local function add_times(count)
      for _ = 1, count do add(total) end
    end
    local function sent_by_thread()
      local file = assert(io.open(os.getenv "GPULUA_SIM_DIR" .. "/counters", "rb"))
      local counters = file:read "*a"
      file:close()
      local start = counters:find "other_thread_launches"
      return start and counters:byte(start + 24) + 256 * counters:byte(start + 25) or 0
    end
    local round, deadline = 0, os.time() + 120
    repeat
      round = round + 1
      for _ = 1, 5 do
        add(total)
        gpu.batch(add_times, 99)
      end
      add_times(500)
      if round % 2 == 0 then os.execute "sleep 0.002" end
      assert(total[1] == 1000 * round)
    until round >= 30 and sent_by_thread() >= 100 or os.time() > deadline
  ]]
  local result = simulator.script(script, { env = { GPULUA_ISOLATE = "0" } })
  lu.assertEquals(result.code, 0, result.err)
  local sent_by_thread = result.counters.other_thread_launches
  lu.assertTrue(sent_by_thread >= 100, "the second thread sent " .. sent_by_thread)
end

function T.test_code_and_streams_can_go_while_their_graphs_are_cached()
  for round = 1, 3 do
    local kernel =
      gpu.kernel("__global__ void add(int *p) { *p += STEP; }", { defines = { STEP = round } })
    local stream = gpu.stream()
    local total = gpu.zeros(1, "int")
    for _ = 1, 200 do
      kernel { 1, 1, 0, stream }(total)
    end
    kernel.module:free()
    lu.assertEquals(total[1], 200 * round)
    gpu.sync()
    support.closing(stream, tostring)
    support.closing(kernel, tostring)
  end
end

return T
