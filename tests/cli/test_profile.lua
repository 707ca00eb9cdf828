-- --profile, its trace, gpu.section and NVTX.

local gpu = require "gpulua"
local support = require "support"
local lu, raises, contains = support.luaunit, support.assert_raises, support.assert_contains

local T = {}

local PRELUDE = [==[
local mod = gpu.compile [=[
namespace ns { __global__ void mix(unsigned *hash, int value) { *hash = *hash * 31 + value; } }
__global__ void other(unsigned *hash) { *hash ^= 5; }
]=]
local mix, hash = mod["ns::mix"], gpu.zeros(1, "uint32")
]==]

local function profile(body, flag, ...)
  local options = { flags = { flag or "--profile", ... } }
  return support.script(PRELUDE .. body, options), options.folder
end

-- Returns the cells of the report's row for `name`, without the name itself.
local function row_of(report, name)
  local cells = {}
  local row = report:match("\n  " .. name:gsub("%p", "%%%0") .. " +(%d[^\n]*)")
  lu.assertNotNil(row, ("no row '%s' in:\n%s"):format(name, report))
  for cell in row:gmatch "[%d.]+ ?[%a%%/]*" do
    cells[#cells + 1] = cell:gsub(" $", "")
  end
  return cells
end

-- Parses the trace by converting its JSON to Lua, after checking for what only JSON forbids.
local function read_trace(path)
  local text = support.read_file(path)
  lu.assertNotNil(utf8.len(text), "the trace is not UTF-8")
  local strings = {}
  local bare = text:gsub('"([^"]*)"', function(body)
    lu.assertNil(body:gsub("\\u%x%x%x%x", ""):find "[\0-\31\\]", body)
    strings[#strings + 1] = body:gsub("\\u(%x%x%x%x)", function(code)
      return utf8.char(tonumber(code, 16))
    end)
    return "s" .. #strings
  end)
  lu.assertNil(bare:find ",%s*[%]}]", "a trailing comma")
  local lua = bare:gsub("%[", "{"):gsub("%]", "}"):gsub("s(%d+):", "[s%1]="):gsub("s(%d+)", "s[%1]")
  local trace = { tracks = {} }
  for _, event in
    ipairs(assert(load("return " .. lua, "=trace", "t", { s = strings }))().traceEvents)
  do
    if event.ph == "X" then
      trace[#trace + 1] = event
      trace[event.name] = event
    elseif event.name == "thread_name" then
      trace.tracks[event.tid] = event.args.name
    else
      trace.title = event.args.name
    end
  end
  return trace
end

function T.test_the_table_of_times()
  local result = profile [[
    for i = 1, 700 do mix { 1, 1 }(hash, i) end
    mod.other { 1, 1 }(hash)
    local a, b = gpu.empty(1000), gpu.empty(1000)
    a:copy(("x"):rep(4000))
    b:copy(a)
    b:copy(a)
    gpu.empty(1000, "float32", { memory = "pinned" }):copy(a)
    io.write(#b:string())]]
  lu.assertEquals({ result.code, result.out }, { 0, "4000" }, result.err)
  contains(result.err, gpu.device().name, "calls", "total", "mean", "share", "bytes", "rate")
  lu.assertEquals(
    { row_of(result.err, "ns::mix")[1], #row_of(result.err, "ns::mix") },
    { "700", 4 }
  )
  lu.assertEquals(row_of(result.err, "other")[1], "1")
  for name, bytes in pairs {
    copy = "8.00 kB",
    upload = "4.00 kB",
    download = "8.00 kB",
    fill = "4.00 B",
  } do
    lu.assertEquals(row_of(result.err, name)[5], bytes, name)
  end
  local total = 0
  for share in result.err:gmatch "([%d.]+)%%" do
    total = total + share
  end
  lu.assertAlmostEquals(total, 100, 0.5)
end

function T.test_results_are_unchanged()
  local body = [[
    local stream = gpu.stream()
    for round = 1, 30 do
      gpu.batch(function()
        for i = 1, 150 do mix { 1, 1 }(hash, i * round) end
        stream:run(function() mod.other { 1, 1 }(hash) end)
      end)
    end
    print(hash[1])]]
  local result = profile(body)
  lu.assertEquals(result.out, support.script(PRELUDE .. body).out)
  lu.assertEquals(row_of(result.err, "ns::mix")[1], "4500")
end

function T.test_every_way_of_exiting_prints_one_table()
  for ending, code in pairs { ["os.exit(3)"] = 3, ["os.exit(true, true)"] = 0, ["error 'no'"] = 1 } do
    local result, folder = profile("mix { 1, 1 }(hash, 1) " .. ending, "--profile=t.json")
    lu.assertEquals(
      { result.code, select(2, result.err:gsub("ns::mix", "")) },
      { code, 1 },
      result.err
    )
    lu.assertNotNil(read_trace(folder .. "/t.json")["ns::mix"])
  end
end

function T.test_a_fault_leaves_a_whole_trace()
  local result, folder = profile("mix { 1, 1 }(gpu.null, 1)", "--profile=t.json")
  lu.assertEquals(result.code, 1)
  contains(result.err, "ns::mix", "gpulua: profile")
  read_trace(folder .. "/t.json")
end

function T.test_work_after_a_survived_fault_is_timed()
  local result = profile(
    [[
    assert(not pcall(function() mix { 1, 1 }(gpu.null, 1) gpu.sync() end))
    local after = gpu.kernel "__global__ void after() {}"
    for _ = 1, 300 do after { 1, 1 }() end]],
    "--profile",
    "--isolate"
  )
  lu.assertEquals(result.code, 0, result.err)
  lu.assertStrMatches(result.err, ".*after +300 .*")
end

function T.test_no_work()
  contains(support.gpulua({ "--profile", "-e", "" }).err, "no device work")
end

function T.test_bench_shows_only_the_scripts_work()
  local result = profile "gpu.bench(function() mix { 1, 1 }(hash, 1) end, { cold = true })"
  lu.assertEquals(result.code, 0, result.err)
  lu.assertNotStrContains(result.err, "gpulua_bench")
end

function T.test_trace()
  local result, folder = profile(
    [[
    gpu.section("outer", function()
      mix { { 1, 1, 1 }, 1 }(hash, 1)
      mod.other { 2, { 4, 2 }, 0, gpu.stream() }(gpu.empty(1, "uint32"))
      gpu.sync()
    end)]],
    "--profile=t.json"
  )
  lu.assertEquals(result.code, 0, result.err)
  local trace = read_trace(folder .. "/t.json")
  local mix, other, outer = trace["ns::mix"], trace.other, trace.outer
  lu.assertEquals(other.args, { grid = { 2, 1, 1 }, block = { 4, 2, 1 } })
  lu.assertEquals({ trace.fill.args.bytes, trace.fill.tid }, { 4, mix.tid })
  lu.assertStrMatches(trace.tracks[mix.tid], "%a+:%d+ default stream")
  lu.assertStrMatches(trace.tracks[other.tid], "%a+:%d+ stream %d+")
  lu.assertEquals(trace.tracks[outer.tid], "host")
  lu.assertTrue(trace.fill.ts <= mix.ts and mix.dur >= 0, "the fill must come before the launch")
  lu.assertNotNil(trace["compile the module at script.lua:2"])
end

function T.test_each_stream_has_a_track_of_its_own()
  local _, folder = profile(
    [[
    for _ = 1, 40 do
      local stream = gpu.stream()
      mix { 1, 1, 0, stream }(hash, 1)
      stream:free()
      gpu.sync()
    end]],
    "--profile=t.json"
  )
  lu.assertEquals(#read_trace(folder .. "/t.json").tracks, 41)
end

function T.test_trace_takes_any_name()
  local folder, name = support.folder(), 'a"b\\c\td é \xff\xed\xa0.lua'
  support.write_file(
    folder .. "/" .. name,
    "os.setlocale '' gpu.section(arg[0] .. '\\n', function() end)"
  )
  lu.assertEquals(support.gpulua({ "--profile=t.json", name }, { folder = folder }).code, 0)
  local trace = read_trace(folder .. "/t.json")
  lu.assertEquals(trace.title, 'a"b\\c\td é ' .. ("\u{FFFD}"):rep(3) .. ".lua")
  lu.assertEquals(trace[1].name, trace.title .. "\n")
end

function T.test_an_unwritable_trace_is_refused_at_the_start()
  for flag, message in pairs {
    ["--profile=missing/t.json"] = "cannot write the trace missing/t.json",
    ["--profile=."] = "cannot write the trace .",
    ["--profile=/dev/full"] = "No space left",
    ["--profile="] = "needs a file's name",
  } do
    local result = support.script("print 'ran'", { flags = { flag } })
    lu.assertEquals({ result.code, result.out }, { 1, "" })
    contains(result.err, message)
  end
end

-- Not isolated: fetching every launch's time from a worker takes minutes on a busy machine.
function T.test_memory_does_not_grow()
  local result = profile(
    [[
    local function resident_after(launches)
      local launch = mix { 1, 1 }
      for i = 1, launches do launch(hash, i) end
      gpu.sync()
      return io.open("/proc/self/status"):read("a"):match "VmRSS:%s*(%d+)" * 1024
    end
    local before = resident_after(20000)
    print(resident_after(200000) - before)]],
    "--profile=/dev/null",
    "--no-isolate"
  )
  lu.assertEquals(row_of(result.err, "ns::mix")[1], "220000")
  lu.skipIf(
    support.shell("ldd " .. support.quote(support.command)).out:find "libasan" ~= nil,
    "the sanitizer keeps freed memory"
  )
  lu.assertTrue(tonumber(result.out) < 8e6, result.out .. " more bytes")
end

function T.test_section_passes_everything_through()
  lu.assertEquals(
    table.pack(gpu.section("s", function(...)
      return ...
    end, 1, nil)),
    { 1, n = 2 }
  )
  local problem = {}
  lu.assertIs(select(2, pcall(gpu.section, "s", error, problem)), problem)
  local thread = coroutine.wrap(gpu.section)
  lu.assertEquals({ thread("s", coroutine.yield, 1), thread(2) }, { 1, 2 })
  raises(function()
    gpu.section(1, print)
  end, "the section's name must be a string")
  raises(function()
    gpu.section "s"
  end, "must be a function, not nil")
end

-- A fake profiler, which NVTX loads in the same way as a real one.
local NVTX_TOOL = [[
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

static nvtxRangeId_t start(const char *name) { printf("<%s:", name); return 1; }
static void end(nvtxRangeId_t id) { printf(">"); }

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
  NvtxFunctionTable table;
  unsigned size;
  callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size);
  *table[NVTX_CBID_CORE_RangeStartA] = (NvtxFunctionPointer)start;
  *table[NVTX_CBID_CORE_RangeEnd] = (NvtxFunctionPointer)end;
  return 1;
}
]]

function T.test_nvtx_ranges()
  local folder = support.folder()
  support.write_file(folder .. "/tool.c", NVTX_TOOL)
  local build =
    'cd %s && cc -shared -fPIC -I"${CUDA_HOME:-/usr/local/cuda}/include" -I%s tool.c -o tool.so'
  local built = support.shell(
    build:format(support.quote(folder), support.quote(support.root .. "/.deps/cuda/include"))
  )
  lu.skipIf(built.code ~= 0, "needs a C compiler and NVTX's header")
  local result = support.script(
    PRELUDE
      .. [[
    gpu.section("mine", gpu.batch, function() mix { 1, 1 }(hash, 1) mix { 1, 1 }(hash, 2) end)
    gpu.tune { source = "__global__ void f() {}", params = { A = { 1 } }, run = function() end }]],
    { env = { NVTX_INJECTION64_PATH = folder .. "/tool.so" } }
  )
  contains(
    result.out,
    "<compile the module at script.lua:2:>",
    support.on_gpu() and "<mine:<gpu.batch:>>" or "<mine:>", -- the CPU device defers no launch
    "<gpu.tune A=1:<gpu.bench:"
  )
  lu.assertEquals(result.out:gsub("%b<>", ""), "", "a range was left open")
end

return T
