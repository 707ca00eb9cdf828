-- The host's options `threads` and `time_limit`, through bench/frames/with_limits.c.

local simulator = require "simulator"
local support = require "support"
local lu, quote = support.luaunit, support.quote

local T = {}

-- `spin` takes nanoseconds on the interpreter, and cycles on a GPU.
local PRELUDE = [=[
  local mod = gpu.compile [[
    __global__ void spin(long long ticks) { for (auto t = clock64(); clock64() - t < ticks;) {} }
    __global__ void wild() { *(volatile int *)8 = 1; }
    __global__ void count(int *p) { atomicAdd(p, 1); }]]
  local total = gpu.zeros(1, "int")
  mod.count { 1, 1 }(total)
  assert(total[1] == 1)
  local function overrun(stream)
    local before = total[1]
    print(pcall(function()
      mod.spin { 2, 1, 0, stream }(20e9)
      if stream then
        repeat until stream:done()
      end
      gpu.sync()
    end))
    mod.count { 1, 1, 0, stream }(total)
    assert(total[1] == before + 1)
  end
]=]

-- It holds the cache, and the script, whose path is a part of the cache's key.
local folder

-- settings: isolate, threads, time_limit, and env, a table of environment variables
local function run_host(settings, text)
  lu.skipIf(support.is_luajit, "its host embeds Lua 5.4")
  folder = folder or support.folder()
  local line = { "GPULUA_CACHE_DIR=" .. quote(folder .. "/cache") }
  for name, value in pairs(settings.env or { GPULUA_DEVICE = "cpu" }) do
    line[#line + 1] = name .. "=" .. quote(value)
  end
  line[#line + 1] = ("%s %s %d %d %g %s"):format(
    quote(support.build .. "/bench/with_limits"),
    quote(support.command),
    settings.isolate and 1 or 0,
    settings.threads or 0,
    settings.time_limit or 0,
    quote(support.write_file(folder .. "/script.lua", PRELUDE .. text))
  )
  return support.shell(table.concat(line, " "))
end

-- The time limit holds for compiles too, so a run without it fills the cache first.
local function run_limited(settings, text)
  local first = run_host({ env = settings.env }, "")
  lu.assertEquals(first.code, 0, first.err)
  local result = run_host(settings, text)
  lu.assertEquals(result.code, 0, result.err)
  return result
end

local function count_overruns(result, limit)
  return select(
    2,
    result.out:gsub("false\t[^\n]-ran for longer than the time limit of " .. limit, "")
  )
end

function T.test_the_cpu_device_stops_a_kernel_at_the_time_limit()
  local result = run_limited({ time_limit = 1, threads = 1 }, "overrun() overrun(gpu.stream())")
  lu.assertEquals(count_overruns(result, "1 s"), 2, result.out)
  support.assert_contains(result.out, "kernel 'spin'")
end

function T.test_an_isolated_cpu_device_has_the_limits()
  local result = run_limited(
    { time_limit = 1, threads = 1, isolate = true },
    "overrun() assert(gpu.device().info.max_compute_units == 1)"
  )
  lu.assertEquals(count_overruns(result, "1 s"), 1, result.out)
end

local function on_a_gpu(env)
  local result = run_limited(
    { time_limit = 3, isolate = true, env = env },
    [[
    local stream = gpu.stream()
    for _ = 1, 200 do mod.count { 1, 1, 0, stream }(total) end
    stream:sync()
    os.execute "sleep 3.2" -- an idle stream does not count
    overrun(stream)

    -- A kernel that has faulted never ends either, but it is not out of time.
    mod.wild { 1, 1, 0, stream }()
    os.execute "sleep 3.5"
    print(pcall(gpu.sync))
  ]]
  )
  lu.assertEquals(count_overruns(result, "3 s"), 1, result.out)
  support.assert_contains(result.out, "'spin'", "Arrays keep their contents", "ILLEGAL_ADDRESS")
  return result
end

function T.test_a_simulated_gpu_stops_a_kernel_at_the_time_limit()
  lu.assertEquals(simulator.observe({}, on_a_gpu).misuse, "")
end

function T.test_a_gpu_stops_a_kernel_at_the_time_limit()
  support.need_gpu()
  lu.skipIf(support.on_simulator(), "another test runs this on the simulated driver")
  on_a_gpu { GPULUA_DEVICE = "cuda" }
end

-- Runs the script on an isolated GPU of the simulated driver, which runs one kernel at a time.
local function simulate_limited(limit, text, settings)
  local result = simulator.observe(settings, function(env)
    return run_limited({ time_limit = limit, isolate = true, env = env }, text)
  end)
  lu.assertEquals(result.misuse, "")
  return result
end

function T.test_time_behind_other_streams_kernels_does_not_count()
  simulate_limited(
    3,
    [[
    for _ = 1, 40 do mod.spin { 1, 1, 0, gpu.stream() }(0.15e9) end
    gpu.sync()
  ]]
  )
end

function T.test_the_time_limit_holds_where_launches_would_block()
  local result = simulate_limited(3, "overrun()", { CUDA_LAUNCH_BLOCKING = "1" })
  lu.assertEquals(count_overruns(result, "3 s"), 1, result.out)
end

function T.test_a_gpu_that_is_not_isolated_refuses_kernels_under_a_time_limit()
  local result = simulator.observe({ GPULUA_DEVICE = "cpu" }, function(env)
    return run_host({ time_limit = 600, env = env }, 'gpu.use "cuda" mod.spin { 1, 1 }(0)')
  end)
  support.assert_contains(result.err, "cuda:0 cannot run kernels under a time_limit")
end

function T.test_threads_limits_the_threads_that_the_device_starts()
  local script = [[
    local function threads()
      return tonumber(io.open("/proc/self/status"):read("a"):match "Threads:%s*(%d+)")
    end
    local before = threads()
    mod.spin { 64, 1 }(1e5)
    local source = gpu.zeros(2 ^ 25, "uint8")
    gpu.empty(2 ^ 25, "uint8"):copy_from(source.pointer)
    local on_the_default_stream = threads() - before
    for _ = 1, 3 do mod.spin { 64, 1, 0, gpu.stream() }(1e5) end
    gpu.sync()
    print(gpu.device().info.max_compute_units, on_the_default_stream, threads() - before)
  ]]
  local cores = tonumber(support.shell("nproc").out)
  for threads = 1, math.min(cores, 2) do
    local result = run_host({ threads = threads }, script)
    lu.assertEquals(result.out, ("%d\t%d\t%d\n"):format(threads, threads - 1, threads), result.err)
  end
end

return T
