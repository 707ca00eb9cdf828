-- --isolate. On a GPU, a kernel's fault ends the worker process. On the CPU device it does not, so
-- these tests kill the worker.

local support = require "support"
local lu, contains = support.luaunit, support.assert_contains

local T = {}

local PRELUDE = [=[
local mod = gpu.compile [[
struct Box { int *target; };
__constant__ int step;
__device__ int calls;
__global__ void add(int *a) { a[threadIdx.x] += step; calls++; }
__global__ void add_boxed(const Box *box) { *box->target += 1000; }
__global__ void wild(int *a) { a[1LL << 36] = 1; }
__global__ void misaligned(int *a) { *(int *)((char *)a + 1) = 1; }
__global__ void asserts(int *a) { assert(!a); }
__global__ void traps(int *a) { __trap(); }
__global__ void dawdle(volatile int *a) { for (long long t = clock64(); clock64() - t < 8e9;) *a; }
]]
local function read(path)
  local file <close> = assert(io.open(path))
  return file:read "a"
end
local pid = read("/proc/self/stat"):match "%d+"
local function workers()
  local found = {}
  for child in io.popen("cat /proc/" .. pid .. "/task/*/children"):read("a"):gmatch "%d+" do
    local ok, command = pcall(read, "/proc/" .. child .. "/cmdline")
    found[#found + 1] = ok and command:find "device%-worker" and child or nil
  end
  return found
end
local function kill_worker()
  os.execute("kill -9 " .. workers()[1])
end
local function fail(name, ...)
  local ok, message = pcall(function(...)
    if name == "kill" then
      gpu.sync()
      kill_worker()
    else
      mod[name] { 1, 1 } (...)
    end
    gpu.sync()
  end, ...)
  assert(not ok, name)
  return message
end
]=]

local function run(script)
  local result = support.script(PRELUDE .. script, { flags = { "--isolate" } })
  lu.assertEquals(result.code, 0, result.out .. result.err)
  return result.out
end

function T.test_no_operation_hides_the_death_of_the_worker()
  local out = run [[
    local large, matrix = gpu.zeros(32 << 20, "uint8"), gpu.zeros { 8, 8 }
    local text = ("x"):rep(#large)
    local operations = {
      function() return large:string() end,
      function() return gpu.frombytes(text, "uint8") end,
      function() return large:to("cpu"):clone(), large:clone() end,
      function() return gpu.matmul(matrix, matrix) end,
      function() return gpu.device().info.global_mem_size, gpu.device():memory() end,
    }
    for i, operation in ipairs(operations) do
      matrix:fill(0) -- starts a worker
      gpu.sync()
      kill_worker()
      local ok, message = pcall(function()
        operation()
        gpu.sync()
      end)
      assert(not ok and message:find "worker process ended", i .. ": " .. tostring(message))
      gpu.sync() -- the error is raised only once
    end
    print(#operations)]]
  lu.assertEquals(out, "5\n")
end

function T.test_a_pointer_that_was_stored_after_the_fault_follows_its_global()
  local out = run [[
    local calls, box = mod:global "calls", gpu.zeros(1, mod:type "Box")
    local others = { gpu.zeros(1), gpu.zeros(1) } -- so that a new worker has other addresses
    gpu.sync()
    kill_worker()
    box[1].target = calls
    assert(not pcall(gpu.device().memory, gpu.device()))
    mod.add_boxed { 1, 1 } (box)
    print(calls[1], #others)]]
  lu.assertEquals(out, "1000\t2\n")
end

function T.test_everything_still_works_after_each_kind_of_fault()
  local out = run [[
    local a, pinned = gpu.range(8, "int"), gpu.zeros(1, "int", { memory = "pinned" })
    local view, inner = a:slice(5, 6), gpu.zeros(1, "int")
    local calls, Box = mod:global "calls", mod:type "Box"
    local box, global_box = gpu.array({ { inner } }, Box), gpu.array({ { calls } }, Box)
    local stream = gpu.stream()
    local add, event = mod.add { 1, 1, 0, stream }, stream:record()
    mod:global("step")[1] = 10
    for _, name in ipairs { "wild", "misaligned", "asserts", "traps", "kill" } do
      local message = fail(name, gpu.zeros(2, "int"))
      assert(message:find(name == "kill" and "worker process ended" or "'" .. name .. "'"), message)
      stream:wait(event)
      assert(event:done())
      add(view)
      add(pinned)
      mod.add_boxed { 1, 1 } (box)
      gpu.sync()
    end
    calls[1] = 5
    mod.add_boxed { 1, 1 } (global_box)
    print(a, pinned[1], inner[1], calls[1], (a + a):sum())
  ]]
  lu.assertEquals(out:match "int32.*", "int32[8] {0, 1, 2, 3, 54, 5, 6, 7}\t50\t5000\t1005\t156\n")
end

function T.test_the_message_says_what_is_lost()
  contains(run [[gpu.zeros(1) print(fail "kill")]], "Arrays keep their contents", "module globals")
end

function T.test_a_fault_among_hot_launches()
  local out = run [[
    local a, kept = gpu.zeros(1, "int"), gpu.full(3, 7)
    print(pcall(function()
      for i = 1, 20000 do
        mod[i == 9000 and "wild" or "add"] { 1, 1 } (a)
      end
      gpu.sync()
    end))
    mod:global("step")[1] = 1
    for _ = 1, 5000 do
      mod.add { 1, 1 } (a)
    end
    print(a[1], kept)
  ]]
  contains(out, "false\t", "'wild'", "5000\tfloat32[3] {7, 7, 7}")
end

function T.test_ctrl_c_stops_a_kernel()
  local out = run [[
    local a = gpu.full(1, 42, "int")
    mod.add { 1, 1 } (a)
    gpu.sync()
    local message, interrupter
    pcall(function()
      xpcall(function()
        interrupter = io.popen("sleep 0.3; kill -INT " .. pid) -- os.execute would ignore it
        mod.dawdle { 1, 1 } (a)
        gpu.sync()
      end, function(first) message = message or first end)
    end)
    mod.add { 1, 1 } (a)
    print(message, a[1])
  ]]
  contains(out, "interrupted", "\t42\n")
end

-- GPULUA_TEST_FAULTS sets the number of faults. From 50 on, which is meant for a GPU, the array has
-- 1 GiB.
function T.test_many_faults_change_no_data_and_leak_nothing()
  local out = run [[
    local count = tonumber(os.getenv "GPULUA_TEST_FAULTS" or 10)
    local big = gpu.random(count >= 50 and 2 ^ 28 or 2 ^ 20, "uint32", { seed = 1 })
    -- Does not run `ls`: the count would race with the closing of that child's pipe.
    local function count_descriptors()
      local open = 0
      for number = 0, 1023 do
        local file <close> = io.open("/proc/self/fdinfo/" .. number)
        open = open + (file and 1 or 0)
      end
      assert(open >= 3, "the standard descriptors")
      return open
    end
    local function measure()
      local checksum = gpu.reduce("x * (i % 1021 + 1)", { x = big })
      collectgarbage()
      local resident = read("/proc/self/status"):match "VmRSS:%s*(%d+)" * 1024
      return checksum, count_descriptors(), resident, gpu.device():memory().free
    end
    local kinds, before = { "wild", "asserts", "kill", "traps", "misaligned" }, nil
    for i = 1, count do
      fail(kinds[i % #kinds + 1], gpu.zeros(2, "int"))
      before = i == #kinds and { measure() } or before
    end
    local after = { measure() }
    assert(after[1] == before[1], "the checksum")
    assert(after[2] == before[2], "the descriptors")
    assert(after[3] - before[3] < 8e6, "host memory")
    assert(gpu.device().type == "cpu" or before[4] - after[4] < 8e6, "device memory")
    print(#workers())
  ]]
  lu.assertEquals(out:match "%d+\n$", "1\n")
end

-- Ctrl-Z can reach a child in the moment before it has a process group of its own.
function T.test_the_terminals_signals_cannot_stop_a_worker()
  run [[
    gpu.zeros(1):table()
    local blocked = read("/proc/" .. workers()[1] .. "/status"):match "SigBlk:%s*(%x+)"
    local TSTP_TTIN_TTOU = 7 << 19
    assert(tonumber(blocked, 16) & TSTP_TTIN_TTOU == TSTP_TTIN_TTOU, blocked)
  ]]
end

function T.test_no_worker_outlives_the_command()
  for _, ending in ipairs { "", "os.exit(0)", "os.execute('kill -9 ' .. pid)" } do
    local script = PRELUDE .. "gpu.zeros(1) print(workers()[1]) io.stdout:flush()\n" .. ending
    local worker = support.script(script, { flags = { "--isolate" } }).out:match "%d+"
    local gone =
      "for i in $(seq 100); do grep -qs worker /proc/%s/cmdline || exit 0; sleep 0.05; done; exit 1"
    lu.assertEquals(support.shell(gone:format(worker)).code, 0, ending)
  end
end

function T.test_a_limit_on_file_sizes_raises_an_error_rather_than_a_signal()
  local line = "ulimit -f 64 && %s --isolate -e 'gpu.zeros(1)'"
  local result = support.shell(line:format(support.quote(support.command)))
  lu.assertEquals(result.code, 1)
  support.assert_contains(result.err, "ulimit -f", "--no-isolate")
end

return T
