-- gpu.import_memory, gpu.import_semaphore, and a stream's waits and signals. Files stand for Vulkan's
-- objects, so a real GPU skips most of this; the subject vulkan_host has real ones.

local gpu = require "gpulua"
local run_in_host = require "scripted_host.run"
local shared_file = require "vulkan.shared_file"
local simulator = require "simulator"
local support = require "support"
local lu, raises, word = support.luaunit, support.assert_raises, shared_file.word

local T = {}

local PATH = support.root .. "/tests/?.lua" -- for scripts that require shared_file
local SOURCE = [[
struct Box { unsigned char *bytes; };
__global__ void add(unsigned char *bytes, int n) { bytes[threadIdx.x] += n; }
__global__ void add_boxed(const Box *box) { box->bytes[threadIdx.x]++; }
__global__ void wild() { *(volatile int *)8 = 1; }
]]
local module = support.lazy_module(SOURCE)

local function add(bytes, n)
  module().add { 1, #bytes }(bytes, n)
end

local function import_memory(contents)
  lu.skipIf(support.runs_cubins(), "a real driver imports no ordinary file")
  local file = shared_file.new(contents)
  return gpu.import_memory { handle = file.handle, bytes = #contents }, file
end

local timelines = {}

local function import_semaphore()
  support.need_simulator()
  local file = shared_file.new(word(0))
  timelines[#timelines + 1] = file
  return gpu.import_semaphore { handle = file.handle }, file
end

-- A test that fails must not leave a stream waiting for good.
function T.tearDown()
  while #timelines > 0 do
    table.remove(timelines):write(word(2 ^ 62))
  end
end

-- Each poll has an even chance of making the simulator run whatever the event waits for.
local function assert_held(event)
  for _ = 1, 16 do
    lu.assertFalse(event:done())
  end
end

function T.test_kernels_and_vulkan_share_the_bytes()
  local bytes, file = import_memory "abcd"
  lu.assertEquals(tostring(bytes), "uint8[4] {97, 98, 99, 100}")
  lu.assertEquals(bytes.device, gpu.device())
  add(bytes, 1)
  gpu.sync()
  lu.assertEquals(file:read(), "bcde")
  file:write "0123"
  gpu.batch(function()
    add(bytes, 2)
    add(bytes:slice(3, 4), 3)
  end)
  gpu.sync()
  lu.assertEquals(file:read(), "2378")
end

function T.test_elements_are_never_cached()
  local bytes, file = import_memory "\0\0\0\0"
  local words = bytes:view "int32"
  for value = 1, 3 do
    file:write(string.char(value))
    lu.assertEquals({ bytes[1], words[1] }, { value, value })
  end
  -- A cache would write back the bytes between these two.
  bytes[1] = 7
  file.file:seek("set", 1)
  file.file:write "xy"
  bytes[4] = 9
  gpu.sync()
  lu.assertEquals(file:read(), "\7xy\9")
end

function T.test_a_fusion_reads_the_bytes_when_it_is_asked_to()
  local bytes, file = import_memory "\1\2"
  local doubled = gpu.fuse(function()
    local result = bytes + bytes
    gpu.sync()
    file:write "\5\5"
    return result
  end)
  lu.assertEquals(doubled:table(), { 2, 4 })
end

function T.test_the_handle_stays_the_hosts()
  local bytes, file = import_memory "abcd"
  local again = gpu.import_memory { handle = file.handle, bytes = 2, dedicated = true }
  raises(function()
    gpu.import_memory { handle = file.handle, bytes = 5 }
  end)
  again:free()
  gpu.sync()
  file:write "wxyz"
  file:close()
  add(bytes, -1)
  lu.assertEquals(bytes:table(), { ("vwxy"):byte(1, 4) })
end

function T.test_the_memory_lives_as_long_as_its_views_and_its_work()
  local bytes, file = import_memory "abcd"
  local part, stream = bytes:slice(1, 2), gpu.stream()
  bytes:free()
  gpu.sync()
  lu.assertTrue(file:uses() > 0)
  stream:run(add, part, 1)
  part:free()
  gpu.sync()
  lu.assertEquals(file:read(), "bccd")
  lu.assertEquals(file:uses(), 0)
end

function T.test_a_wrong_call_is_refused()
  local function refuses(import, options, ...)
    raises(function()
      import(options)
    end, ...)
  end
  refuses(gpu.import_memory, nil, "'handle' is missing", "{ handle = fd, bytes = size }")
  refuses(gpu.import_memory, { handle = 0 }, "'bytes' is missing")
  refuses(gpu.import_memory, { handle = -1, bytes = 1 }, "handle", "-1")
  refuses(gpu.import_memory, { handle = "3", bytes = 1 }, "handle", '"3"')
  refuses(gpu.import_memory, { handle = 0, bytes = 0 }, "bytes", "0")
  refuses(gpu.import_memory, { handle = 0, size = 1 }, "size")
  refuses(gpu.import_memory, { handle = 2 ^ 30, bytes = 1 }, "1073741824", "not an open file")
  refuses(gpu.import_semaphore, { handle = 0, bytes = 1 }, "bytes")
  refuses(gpu.import_semaphore, { handle = 0, device = "cpu" }, "needs a GPU", "gpu.sync()")
end

function T.test_the_cpu_device_says_what_is_wrong_with_a_handle()
  local function refuses(file, size, problem)
    raises(function()
      gpu.import_memory { handle = file.handle, bytes = size, device = "cpu" }
    end, ("cannot import the handle %d as memory on cpu:0: %s"):format(file.handle, problem))
    lu.assertEquals(file:uses(), 0)
  end
  refuses(shared_file.new "abcd", 5, "'bytes' is 5, but the memory has only 4")
  refuses(shared_file.new "", 1, "it has no bytes")
  refuses(shared_file.new("abcd", "rb"), 4, "it is not open for both reading and writing")
  local piped = support.shell(
    ("echo | %s --device cpu -e 'gpu.import_memory { handle = 0, bytes = 1 }'"):format(
      support.quote(support.command)
    )
  )
  support.assert_contains(piped.err, "neither shared memory nor a regular file")
end

function T.test_a_gpu_says_what_may_be_wrong_with_a_handle()
  support.need_gpu()
  local file = shared_file.new "abcd"
  raises(function()
    gpu.import_memory { handle = file.handle, bytes = 5 }
  end, "as memory on cuda:", "CUDA_ERROR_", "'bytes' and 'dedicated' must be as it was allocated")
  raises(function()
    gpu.import_semaphore { handle = file.handle }
  end, "as a semaphore on cuda:", "CUDA_ERROR_", "a Vulkan timeline semaphore")
  lu.assertEquals(file:uses(), 0)
  lu.assertEquals(gpu.array({ 1 })[1], 1)
end

function T.test_the_cpu_device_skips_the_header_of_lavapipes_memory()
  local function first_byte(contents, size)
    local file = shared_file.new(contents)
    return gpu.import_memory({ handle = file.handle, bytes = size, device = "cpu" })[1]
  end
  local exported = word(36) .. word(32) .. word(0) .. word(32) .. "abcd"
  lu.assertEquals(first_byte(exported, 4), ("a"):byte())
  raises(function()
    first_byte(exported, 5)
  end, "has only 4")
  for _, start in ipairs { word(36) .. word(24), word(36) .. word(2 ^ 40), word(36) .. word(0) } do
    lu.assertEquals(first_byte(start .. exported:sub(17), 36), 36)
  end
end

function T.test_check_takes_the_bytes_as_written_and_finds_an_overrun()
  support.need_command()
  local result = support.script(
    ([[
      package.path = %q
      local file = require("vulkan.shared_file").new "abcdefgh"
      local bytes, mod = gpu.import_memory { handle = file.handle, bytes = 4 }, gpu.compile %q
      mod.add { 1, 4 } (bytes, 1)
      print(bytes)
      mod.add { 1, 5 } (bytes, 1)
    ]]):format(PATH, SOURCE),
    { flags = { "--check" }, env = { GPULUA_DEVICE = "cpu" } }
  )
  lu.assertEquals(result.out, "uint8[4] {98, 99, 100, 101}\n")
  support.assert_contains(result.err, "out-of-bounds", "element 4 of argument 'bytes'")
end

function T.test_a_wait_holds_its_stream()
  local semaphore, timeline = import_semaphore()
  local bytes, file = import_memory "aa"
  local stream = gpu.stream()
  lu.assertEquals(tostring(semaphore), "timeline semaphore on cuda:" .. gpu.device().index)
  lu.assertEquals(semaphore.device, gpu.device())
  gpu.batch(function()
    stream:run(add, bytes, 0)
    stream:signal(semaphore, 1)
    local first = stream:record()
    stream:wait(semaphore, 2 ^ 40)
    stream:run(add, bytes, 1)
    stream:run(add, bytes, 2)
    stream:signal(semaphore, 2 ^ 40 + 5)
    first:sync()
  end)
  lu.assertEquals(timeline:read(), word(1))
  timeline:write(word(2 ^ 32))
  assert_held(stream:record())
  file:write "12"
  timeline:write(word(2 ^ 40 + 1))
  stream:sync()
  lu.assertEquals({ file:read(), timeline:read() }, { "45", word(2 ^ 40 + 5) })
end

function T.test_the_default_stream_reads_after_a_wait()
  local semaphore, timeline = import_semaphore()
  local bytes, file = import_memory "\1\1"
  gpu.stream():wait(semaphore, 1)
  lu.assertEquals(gpu.array({ 5 })[1], 5) -- other arrays are not held
  local copy = bytes:clone()
  assert_held(gpu.record())
  file:write "\2\3"
  timeline:write(word(1))
  lu.assertEquals(copy:table(), { 2, 3 })
end

function T.test_a_signal_follows_the_default_streams_writes()
  local semaphore, timeline = import_semaphore()
  local bytes, file = import_memory "\0"
  local box, stream = gpu.array({ { bytes = bytes } }, module():type "Box"), gpu.stream()
  local writes = {
    function()
      add(bytes, 1)
    end,
    function(value)
      bytes[1] = value
    end,
    function()
      module().add_boxed { 1, 1 }(box)
    end,
    function()
      local dropped = gpu.import_memory { handle = file.handle, bytes = 1 }
      add(dropped, 1)
      dropped:free()
    end,
  }
  for value = 1, 8 * #writes do
    gpu.batch(function()
      writes[value % #writes + 1](value)
      stream:signal(semaphore, value)
    end)
    stream:sync()
    lu.assertEquals({ file:read(), timeline:read() }, { string.char(value), word(value) })
  end
end

function T.test_a_signal_follows_a_tight_loop()
  local semaphore = import_semaphore()
  local bytes, file = import_memory "\0"
  local stream, go = gpu.stream(), module().add { 1, 1 }
  stream:run(function()
    for _ = 1, 2000 do
      go(bytes, 1)
    end
  end)
  stream:signal(semaphore, 1)
  local observer = gpu.stream()
  observer:wait(semaphore, 1)
  observer:sync()
  lu.assertEquals(file:read(), string.char(2000 % 256))
end

function T.test_a_semaphore_lives_as_long_as_its_work()
  local semaphore, timeline = import_semaphore()
  local stream = gpu.stream()
  stream:wait(semaphore, 1)
  stream:signal(semaphore, 2)
  semaphore:free()
  raises(function()
    stream:wait(semaphore, 1)
  end, "the semaphore has been freed")
  timeline:write(word(1))
  gpu.sync()
  lu.assertEquals({ timeline:read(), timeline:uses() }, { word(2), 0 })
end

function T.test_a_wrong_wait_or_signal_is_refused()
  local semaphore, timeline = import_semaphore()
  local stream = gpu.stream()
  local function refuses(method, value, ...)
    raises(function()
      stream[method](stream, semaphore, value)
    end, ...)
  end
  refuses("wait", nil, "the semaphore's value", "nil")
  refuses("wait", -1, "the semaphore's value", "-1")
  refuses("signal", 0, "the semaphore's value", "0")
  refuses("signal", 1.5, "the semaphore's value", "1.5")
  stream:signal(semaphore, 3)
  refuses("signal", 3, "must rise", "already signalled 3")
  raises(function()
    stream:signal(stream:record(), 4)
  end, "expected a semaphore")
  stream:sync()
  stream = gpu.stream { device = "cuda:1" }
  refuses("wait", 1, "the semaphore is on cuda:0, but the stream is on cuda:1")
  stream = gpu.stream { device = "cpu" }
  refuses("signal", 4, "the stream is on cpu:0")
  lu.assertEquals(timeline:read(), word(3))
end

local PRELUDE = ([[
  package.path = %q
  local shared_file = require "vulkan.shared_file"
  local file, timeline = shared_file.new "aa", shared_file.new(shared_file.word(0))
  local bytes = gpu.import_memory { handle = file.handle, bytes = 2 }
  local semaphore = gpu.import_semaphore { handle = timeline.handle }
  local stream, mod = gpu.stream(), gpu.compile %q
  local function frame(value)
    stream:wait(semaphore, value - 1)
    stream:run(mod.add { 1, 2 }, bytes, 1)
    stream:signal(semaphore, value)
    stream:sync()
    print(file:read(), timeline:read():byte())
  end
]]):format(PATH, SOURCE)

function T.test_a_script_leaves_nothing_in_the_driver()
  local flags = support.is_luajit and {} or { "--no-isolate" }
  local result = simulator.script(PRELUDE .. "frame(1) frame(2)", { flags = flags })
  lu.assertEquals({ result.out, result.err }, { "bb\t1\ncc\t2\n", "" })
  lu.assertEquals(
    { result.counters.live_external_memory, result.counters.live_semaphore },
    { 0, 0 }
  )
end

function T.test_a_failing_driver_call_leaves_the_handle_usable()
  support.need_simulator()
  for _, call in ipairs { "ImportExternalMemory", "ExternalMemoryGetMappedBuffer" } do
    local result = simulator.script(
      ([[
        package.path = %q
        local file = require("vulkan.shared_file").new "ab"
        local options = { handle = file.handle, bytes = 2 }
        print(pcall(gpu.import_memory, options))
        print(file:uses(), gpu.import_memory(options))
      ]]):format(PATH),
      { env = { GPULUA_SIM_FAIL_CALL = "cu" .. call } }
    )
    support.assert_contains(result.out, "false", "CUDA_ERROR_UNKNOWN", "\n0\tuint8[2] {97, 98}\n")
  end
end

function T.test_imports_survive_a_fault()
  support.need_simulator()
  local result = simulator.script(PRELUDE .. [[
    local box = gpu.array({ { bytes = bytes } }, mod:type "Box")
    frame(1)
    assert(not pcall(function()
      stream:run(mod.wild { 1, 1 })
      stream:signal(semaphore, 2)
      stream:sync()
    end))
    mod.add_boxed { 1, 1 } (box)
    frame(2)
  ]], { flags = { "--isolate" } })
  lu.assertEquals({ result.out, result.err }, { "bb\t1\ndc\t2\n", "" })
end

function T.test_a_profile_lists_waits_and_signals()
  support.need_simulator()
  local result = simulator.script(PRELUDE .. "frame(1)", { flags = { "--profile" } })
  support.assert_contains(result.err, "semaphore wait", "semaphore signal")
end

function T.test_a_capture_takes_imported_memory_and_refuses_the_rest()
  support.need_simulator()
  local out = run_in_host("local gpu = host.open_on_own_stream()" .. PRELUDE .. [[
    local graph = host.capture(function()
      mod.add { 1, 1 } (bytes, 1)
      print(pcall(stream.wait, stream, semaphore, 0))
      print(pcall(stream.signal, stream, semaphore, 1))
      print(pcall(gpu.import_memory, { handle = file.handle, bytes = 2 }))
    end)
    graph:replay()
    graph:replay()
    frame(1)
    graph:destroy()
  ]])
  lu.assertEquals(select(2, out:gsub("cannot use a semaphore while the host is capturing", "")), 2)
  support.assert_contains(out, "cannot import from Vulkan while the host is capturing", "db\t1\n")
end

return T
