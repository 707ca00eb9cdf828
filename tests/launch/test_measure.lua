-- gpu.bench, gpu.tune and k:sass. No test depends on the machine's speed: a time is compared only
-- with a lower bound that a kernel enforces by watching the clock, or with a far longer wait.

local gpu = require "gpulua"
local support = require "support"
local lu, raises, contains = support.luaunit, support.assert_raises, support.assert_contains

local T = {}

local SPIN = [=[
__device__ long long now() {
  long long nanoseconds;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds;
}
__device__ void spin_for(double seconds) {
  for (long long started = now(); now() - started < seconds * 1e9;) {}
}
]=]

local mod = gpu.compile(SPIN .. [=[
__global__ void spin(double seconds) { spin_for(seconds); }
__global__ void count(int *calls) { ++*calls; }
]=])

local function assert_lasts(timing, seconds)
  lu.assertTrue(
    timing.min >= 0.9 * seconds,
    ("kernels of %g s gave %s"):format(seconds, tostring(timing))
  )
end

local function counter(device)
  local calls = gpu.zeros(1, "int32", { device = device })
  return calls, function()
    mod.count { 1, 1 }(calls)
  end
end

function T.test_bench_gives_times_and_rates()
  local calls, fn = counter()
  local timing = gpu.bench(fn, { bytes = 8, flops = 1 })
  lu.assertTrue(
    0 < timing.min and timing.min <= timing.median and timing.median <= timing.max,
    tostring(timing)
  )
  lu.assertEquals(math.type(timing.runs), "integer")
  lu.assertTrue(timing.runs >= 1 and calls[1] > timing.runs, "the warm-up is not among the runs")
  lu.assertEquals(timing.bytes_per_second, 8 / timing.median)
  lu.assertEquals(timing.flops_per_second, 1 / timing.median)
  lu.assertEquals(timing.device, gpu.device())
  contains(tostring(timing), gpu.device().name, "B/s", "FLOP/s", timing.runs .. " runs")
end

function T.test_bench_of_a_function_that_does_no_work()
  local timing = gpu.bench(function() end)
  lu.assertTrue(timing.median > 0)
  lu.assertNil(timing.bytes_per_second)
  lu.assertNotStrContains(tostring(timing), "/s")
end

function T.test_bench_adapts_to_long_calls()
  local calls = 0
  local timing = gpu.bench(function()
    calls = calls + 1
    mod.spin { 1, 1 }(0.35)
  end)
  assert_lasts(timing, 0.35)
  lu.assertTrue(calls <= 5, calls .. " calls")
end

function T.test_bench_leaves_out_the_hosts_time()
  support.need_asynchronous_launches()
  local _, fn = counter()
  -- bench makes a GPU wait for the host for at most 50 ms. The CPU device's time includes any wait
  -- for a free core.
  local host_seconds, most = 0.4, 0.2
  if support.on_gpu() then
    host_seconds, most = 0.02, 0.002
  end
  local timing = gpu.bench(function()
    local deadline = os.clock() + host_seconds
    while os.clock() < deadline do
    end
    fn()
  end)
  lu.assertTrue(timing.min < most, "a tiny kernel after slow Lua gave " .. tostring(timing))
end

function T.test_bench_covers_other_streams()
  local kept = gpu.stream()
  for _, get_stream in ipairs {
    gpu.stream,
    function()
      return kept
    end,
  } do
    for _, seconds in ipairs { 0.0001, 0.005 } do
      assert_lasts(
        gpu.bench(function()
          mod.spin { 1, 1, 0, get_stream() }(seconds)
        end),
        seconds
      )
    end
  end
  assert_lasts(
    kept:run(gpu.bench, function()
      mod.spin { 1, 1 }(0.001)
    end),
    0.001
  )
end

function T.test_bench_follows_the_work_to_its_device()
  local _, fn = counter "cpu"
  lu.assertEquals(gpu.bench(fn).device, gpu.device "cpu")
end

function T.test_bench_cold_frees_its_buffer()
  collectgarbage()
  collectgarbage()
  local used = gpu.device():memory().used
  assert_lasts(
    gpu.bench(function()
      mod.spin { 1, 1 }(0.001)
    end, { cold = true }),
    0.001
  )
  lu.assertTrue(gpu.device():memory().used <= used)
end

function T.test_bench_allows_reads_yields_and_batches()
  local calls, fn = counter()
  local thread = coroutine.wrap(function()
    return gpu.batch(gpu.bench, function()
      local before = calls[1]
      fn()
      coroutine.yield()
      lu.assertEquals(calls[1], before + 1)
    end)
  end)
  local timing
  repeat
    timing = thread()
  until timing
  lu.assertTrue(timing.runs > 0)
end

function T.test_bench_survives_being_abandoned()
  coroutine.wrap(gpu.bench)(coroutine.yield)
  local _, fn = counter()
  lu.assertTrue(gpu.bench(fn).runs > 0)
  collectgarbage()
end

function T.test_bench_passes_errors_on()
  local problem = {}
  lu.assertIs(
    select(
      2,
      pcall(gpu.bench, function()
        error(problem)
      end)
    ),
    problem
  )
end

function T.test_bench_refuses_bad_arguments()
  local function fn() end
  for _, case in ipairs {
    { 5, nil, "must be a function, not the number 5" },
    { fn, 5, "must be a table" },
    { fn, { byte = 1 }, "did you mean 'bytes'?" },
    { fn, { bytes = "1" }, "bytes must be a number" },
    { fn, { flops = -1 }, "flops must be a number of at least 0" },
    { fn, { bytes = 0 / 0 }, "bytes must be" },
    { fn, { cold = 1 }, "cold must be a boolean" },
  } do
    raises(function()
      gpu.bench(case[1], case[2])
    end, "test_measure.lua:", case[3])
  end
end

-- Calls gpu.tune. Returns the list of its warnings, and then its results.
local function tune(spec)
  local warnings = {}
  local function record(text)
    warnings[#warnings + 1] = text
  end
  local function run() -- not a tail call, so that errors name this file
    local kernel, params, results = gpu.tune(spec)
    return kernel, params, results
  end
  return warnings, support.with_warn(record, run)
end

local function store_spec(overrides)
  local out = gpu.zeros(1, "int32")
  local spec = {
    source = "__global__ void store(int *out) { *out = A; }",
    params = { A = { 1, 2 } },
    setup = function()
      out:fill(0)
    end,
    run = function(k)
      k { 1, 1 }(out)
    end,
    check = function(p)
      return out[1] == p.A
    end,
  }
  for key, value in pairs(overrides) do
    spec[key] = value or nil
  end
  return spec, out
end

function T.test_tune_sorts_and_prints()
  local _, kernel, params, results = tune {
    source = SPIN .. "__global__ void wait() { spin_for(MS * UNIT); }",
    params = { MS = { 150, 1, 60 } },
    defines = { UNIT = 0.001 },
    run = function(k)
      k { 1, 1 }()
    end,
  }
  lu.assertEquals({ kernel.name, params }, { "wait", { MS = 1 } })
  for i, ms in ipairs { 1, 60, 150 } do
    lu.assertEquals(results[i], { params = { MS = ms }, time = results[i].time })
    lu.assertTrue(results[i].time >= 0.0009 * ms, tostring(results))
  end
  lu.assertStrMatches(
    tostring(results),
    " MS +time +ratio\n  1 [^\n]+ 1%.00\n 60 [^\n]+\n150 [^\n]+"
  )
  lu.assertEquals(tostring(params), "MS=1")
  kernel { 1, 1 }()
end

function T.test_tune_goes_in_a_fixed_order()
  local steps = {}
  local function note(step)
    steps[#steps + 1] = steps[#steps] ~= step and step or nil
  end
  tune(store_spec {
    params = { B = { "x", true }, A = { 2, 1 } },
    setup = function(p)
      note(tostring(p))
    end,
    run = function()
      note "run"
    end,
    check = function()
      note "check"
    end,
  })
  local order = table.concat(steps, " "):gsub(" run check run", ";")
  lu.assertEquals(order, "A=2 B=x; A=2 B=true; A=1 B=x; A=1 B=true;")
end

function T.test_tune_skips_what_fails()
  local spec, out = store_spec { params = { A = { 1, 2, 3, 4, 5 } } }
  spec.source = [=[
    __global__ void store(int *out) {
      static_assert(A != 1, "not one");
      if (A != 4) *out = A == 5 ? -1 : 3;
    }]=]
  local assert_line = debug.getinfo(1, "l").currentline - 3
  function spec.run(k, p)
    k { 1, p.A == 2 and 4096 or 1 }(out)
  end
  function spec.check()
    assert(out[1] >= 0, "negative")
    return out[1] == 3, "got " .. out[1]
  end
  local warnings, _, params, results = tune(spec)
  lu.assertEquals(params, { A = 3 })
  contains(results[2].error, "test_measure.lua(" .. assert_line, "not one")
  contains(results[3].error, "4096 threads")
  contains(results[4].error, "the check failed: got 0")
  contains(results[5].error, "negative")
  lu.assertNil(results[2].time)
  lu.assertEquals(#warnings, 4)
  contains(warnings[1], "skips A=1", "not one")
  contains(tostring(results), "failed", "not one", "got 0")
end

function T.test_tune_gives_a_compilers_warning_once()
  local warnings =
    tune(store_spec { source = "__global__ void store(int *out) { int unused; *out = A; }" })
  lu.assertEquals(#warnings, 1)
  contains(warnings[1], "unused")
end

function T.test_tune_takes_a_template_from_a_file()
  local file = support.write_file(
    support.folder() .. "/store.cu",
    [=[
    #include "offset.h"
    template <int V> __global__ void store(int *out) { *out = V + OFFSET; }
    __global__ void other() {}]=]
  )
  local _, kernel, params, results = tune(store_spec {
    source = false,
    file = file,
    kernel = "store<A>",
    headers = { ["offset.h"] = "#define OFFSET ZERO" },
    options = { "-DZERO=0" },
  })
  lu.assertEquals(kernel.name, ("store<%d>"):format(params.A))
  lu.assertNotNil(results[2].time)
end

function T.test_tune_refuses_what_cannot_work()
  local many = {}
  for i = 1, 300 do
    many[i] = i
  end
  for _, case in ipairs {
    { { setup = false }, "check needs setup" },
    { { run = false }, "run must be a function, not nil" },
    { { source = false }, "either source or file" },
    { { file = "a.cu" }, "either source or file" },
    { { source = false, file = "missing.cu" }, "missing.cu" },
    { { param = {} }, "did you mean 'params'?" },
    { { params = false }, "params must be a table" },
    { { params = { A = 1 } }, "params.A must be a list of values" },
    { { params = { A = {} } }, "params.A lists no values" },
    { { params = { A = { 1, {} } } }, "A must be a finite number" },
    { { params = { 1 } }, "a key of params" },
    { { params = { A = many, B = many } }, "limit of 65536" },
    { { defines = { A = 1 } }, "A is in both" },
    { { kernel = 5 }, "kernel must be a string" },
    { { kernel = "stor" }, "no variant works (2 tried). The first, A=1,", "no kernel 'stor'" },
    { { source = "__global__ void a() {} __global__ void b() {}" }, "say which kernel", "a, b" },
    {
      {
        check = function()
          return false
        end,
      },
      "no variant works",
      "the check failed",
    },
  } do
    raises(function()
      tune((store_spec(case[1])))
    end, "test_measure.lua:", table.unpack(case, 2))
  end
end

local TUNE_SCRIPT = [==[
local out = gpu.zeros(1, "int32")
local _, p = gpu.tune {
  source = [=[__global__ void store(int *out) { out[A * 1024LL] = 1; }]=],
  params = { A = { %s } },
  setup = function(p) print("trying " .. p.A) %s end,
  run = function(k) k { 1, 1 }(out) end,
}
print("best " .. p.A)
]==]

function T.test_tune_is_quiet_off_a_terminal_and_needs_no_cache()
  local result = support.script(TUNE_SCRIPT:format("0", ""), { flags = { "--no-cache" } })
  lu.assertEquals(result, { out = "trying 0\nbest 0\n", err = "", code = 0 })
end

function T.test_tune_shows_progress_on_a_terminal()
  support.need_command()
  lu.skipIf(
    support.shell("script -qc true /dev/null").code ~= 0,
    "needs script(1) and a pseudo-terminal"
  )
  local path = support.write_file(support.folder() .. "/script.lua", TUNE_SCRIPT:format("0", ""))
  local command = support.quote(support.command) .. " " .. support.quote(path)
  contains(
    support.shell(("script -qc %s /dev/null"):format(support.quote(command))).out,
    "] timing 1/1",
    "\27[Kbest 0"
  )
end

function T.test_tune_after_a_fault()
  support.need_command()
  local result = support.script(TUNE_SCRIPT:format("1 << 30, 0", ""))
  if support.on_gpu() and os.getenv "GPULUA_ISOLATE" ~= "1" then
    lu.assertEquals({ result.code, result.out }, { 1, "trying 1073741824\n" }, result.err)
    contains(result.err, "a kernel faulted", "gpu.tune stopped at A=1073741824")
  else
    contains(result.out, "best 0")
    contains(result.err, "gpu.tune skips A=1073741824")
  end
end

function T.test_tune_stops_on_ctrl_c()
  local interrupt = [[io.popen("kill -INT $PPID"):close() while true do end]]
  local result = support.script(TUNE_SCRIPT:format("0, 0", interrupt))
  lu.assertEquals({ result.code, result.out }, { 1, "trying 0\n" })
  contains(result.err, "script.lua:5: interrupted")
end

function T.test_sass()
  local ok, sass = pcall(mod.count.sass, mod.count)
  lu.skipIf(not ok and sass:find "nvdisasm was not found" ~= nil, "needs nvdisasm")
  lu.assertTrue(ok, sass)
  contains(sass, "count", "EXIT")
  lu.assertNotStrContains(sass, "spin")
  contains(
    gpu.compile("template <int N> __global__ void f(int *x) { *x = N; }")["f<4660>"]:sass(),
    "4660",
    "EXIT"
  )
end

local function sass_with_path(folder)
  local result = support.script(
    "print(gpu.kernel('__global__ void f() {}'):sass())",
    { env = { PATH = folder } }
  )
  lu.skipIf(result.out:find "EXIT" ~= nil, "the toolkit has its own nvdisasm")
  lu.assertEquals(result.code, 1)
  return result.err
end

function T.test_sass_without_nvdisasm()
  local folder = support.folder()
  contains(
    sass_with_path(folder),
    "script.lua:1: nvdisasm was not found",
    "/bin/nvdisasm",
    folder .. "/nvdisasm"
  )
end

function T.test_sass_when_nvdisasm_fails()
  local folder = support.folder() .. "/a b;c"
  local tool = support.write_file(folder .. "/nvdisasm", "#!/bin/sh\necho too new >&2\nexit 3\n")
  support.shell("chmod +x " .. support.quote(tool))
  contains(sass_with_path(folder), "nvdisasm failed (exit code 3): too new")
end

return T
