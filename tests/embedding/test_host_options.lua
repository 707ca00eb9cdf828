-- The options of gpulua_open with which a host ships: read_file, cuda_home, helper, isolate and
-- time_limit.

local gpu = require "gpulua"
local in_host = require "embedding.in_host"
local support = require "support"

local T = {}

-- An archive in which the script puts files. It lists the paths whose data it has given.
local ARCHIVE = [==[
  host.archive [[
    files, log = {}, {}
    function read(path, needs_data)
      local file = files[path]
      if not file then return false end
      if not needs_data then return true, file.version end
      log[#log + 1] = path
      return not file.error, file.version, file.data, file.error, file.size
    end]]
  local function put(path, version, data)
    host.archive(("files[%q] = { version = %d, data = ... }"):format(path, version), data)
  end
  local function reads()
    return host.archive "local text = table.concat(log, ' ') log = {} return text"
  end
]==]

function T.test_read_file_serves_sources_headers_and_reloads()
  local folder = support.folder()
  support.write_file(folder .. "/on_disk.cu", "__global__ void k() {}")
  in_host(ARCHIVE .. [==[
    local gpu = open { read_file = true, include_dir = "shared" }
    put("game/kernels/k é.cu", 1, '\239\187\191#include "../unit.h"\r\n#include "lib/a.h"\n'
      .. "#include <wide.h>\n#include <cstdint>\n"
      .. "__global__ void k(int32_t *a) { *a = UNIT + NEAR + WIDE + one(); }")
    put("game/unit.h", 1, "#pragma once\n#define UNIT 1\n__device__ int one() { return 0; }")
    put("game/kernels/lib/a.h", 1, '#include "near.h"\n#include "./../../unit.h"')
    put("game/kernels/lib/near.h", 0, "#define NEAR 10")
    put("shared/wide.h", 1, "#define WIDE 100")
    local mod = load("local mod = (...).load 'kernels/k é.cu' return mod", "@game/main.lua")(gpu)
    local a = gpu.array({ 0 }, "int")
    local function result()
      mod.k { 1, 1 } (a)
      return a[1]
    end
    equal(result(), 111)

    -- Only a file with no version is read again.
    reads()
    equal(mod:reload(), false)
    equal(reads(), "game/kernels/lib/near.h")
    put("shared/wide.h", 1, "#define WIDE 200")
    put("game/unit.h", 2, host.archive "return files['game/unit.h'].data")
    equal(mod:reload(), false)
    put("shared/wide.h", 2, "#define WIDE 200")
    put("game/kernels/lib/near.h", 0, "#define NEAR 20")
    repeat
      gpu.sleep(0.002)
      local is_reloaded, problem = mod:reload { wait = false }
      equal(problem, nil)
    until is_reloaded
    equal(result(), 221)

    host.archive "files['shared/wide.h'] = { version = 3, error = 'the disc is scratched' }"
    contains(select(2, mod:reload()), "cannot read shared/wide.h: the disc is scratched")
    equal(mod:reload(), false)
    host.archive "files['game/kernels/k é.cu'] = nil"
    contains(select(2, mod:reload()), "game/kernels/k é.cu has vanished")
    equal(result(), 221)

    contains(failure(gpu.load, "on_disk.cu"), "cannot read on_disk.cu", "has no such file")
    contains(failure(gpu.load, "shared/wide.h"), "the disc is scratched")
    host.archive "files['hollow.cu'] = { size = 5 }"
    contains(failure(gpu.load, "hollow.cu"), "gave a size of 5, but no data")
    put("bad.h", 1, "\nnonsense;")
    contains(failure(gpu.compile, '#include "bad.h"'), "bad.h(2)")]==], folder)
end

function T.test_read_file_hides_the_disk()
  local folder = support.folder()
  local header = support.write_file(folder .. "/on_disk.h", "")
  in_host(ARCHIVE .. ("local header = %q"):format(header) .. [==[
    local gpu = open { read_file = true }
    local quoted = '"' .. header .. '"'
    contains(failure(gpu.compile, "#include " .. quoted), "open source file " .. quoted)
    contains(failure(gpu.compile, "#define H " .. quoted .. "\n#include H"), "file " .. quoted)
    put("a.h", 1, "")
    local twice = '#if 0\n#define H "b.h"\n#endif\n#define H "a.h"\n#include H'
    contains(failure(gpu.compile, twice), "#include H\n", "single definition")
    equal(host.complete ":load on_d", "")
    equal(host.complete ":save on_d", "isk.h")]==], folder)
end

function T.test_read_file_serves_arrays()
  local folder = support.folder()
  gpu.save(folder .. "/a.npz", { x = gpu.array { 1, 2, 3 } })
  gpu.array({ 4, 5 }):save(folder .. "/b.npy")
  in_host(ARCHIVE .. [==[
    local gpu = open { read_file = true }
    local npy = io.open("b.npy", "rb"):read "*a"
    put("data/a.npz", 1, io.open("a.npz", "rb"):read "*a")
    put("data/b.npy", 1, npy)
    put("short.npy", 1, npy:sub(1, -2))
    put("empty.npy", 1, "")
    host.archive "files['bad.npy'] = { data = 'x', error = 'no disc' }"
    equal(gpu.read "data/a.npz".x[3], 3)
    equal(gpu.read "./data/b.npy"[2], 5)
    equal(reads(), "data/a.npz data/b.npy")
    contains(failure(gpu.read, "b.npy"), "cannot read b.npy", "has no such file")
    contains(failure(gpu.read, "short.npy"), "truncated")
    contains(failure(gpu.read, "empty.npy"), "the file is empty")
    contains(failure(gpu.read, "bad.npy"), "cannot read bad.npy: no disc")]==], folder)
end

function T.test_bad_options_are_refused_and_the_state_can_still_open()
  in_host [==[
    local function refused(options, ...)
      local gpu, problem = host.open(options)
      equal(gpu, nil)
      contains(problem, ...)
    end
    refused({ helper = "nowhere/gpulua" }, "nowhere/gpulua does not exist")
    refused({ helper = "." }, "is not a file")
    refused({ isolate = true }, "isolate needs helper")
    refused({ isolate = true, helper = COMMAND, stream = 2 }, "cannot use the host's stream")
    refused({ time_limit = 1 }, "time_limit needs helper")
    refused({ time_limit = -1, helper = COMMAND }, "time_limit must be", "-1")
    refused({ time_limit = 0 / 0, helper = COMMAND }, "time_limit must be")
    refused({ helper = "" }, "helper is empty")
    refused({ cuda_home = "" }, "cuda_home is empty")
    refused({ threads = -1 }, "threads must not be negative")
    if DEVICE == "cuda" then
      refused({ time_limit = 1, helper = COMMAND }, "time_limit", "isolate")
    end
    local gpu = open { cuda_home = "no_toolkit" }
    contains(failure(gpu.compile, ""), "NVRTC", "no_toolkit", "set the host's cuda_home")]==]
end

-- The helper is a script that runs the command, or else does what the file `mode` says.
function T.test_helpers_that_fail_or_are_slow()
  local folder = support.folder()
  local helper = "#!/bin/sh\n. ./mode\nexec " .. support.quote(support.command) .. ' "$@"\n'
  support.write_file(folder .. "/helper", helper)
  in_host(
    [==[
    local gpu = open { helper = "helper", cache_dir = "cache" }
    local function with_mode(line, ...)
      local file = io.open("mode", "w")
      file:write(line)
      file:close()
      return gpu.compile("__global__ void k() {}", ...)
    end
    contains(failure(with_mode, ""), "the compiler did not start", "helper: Permission denied")
    os.execute "chmod +x helper"
    contains(failure(with_mode, "exit 3"), "exit code 3", "helper, is the gpulua command")
    local crash = "ulimit -c 0; kill -ABRT $$"
    contains(failure(with_mode, crash), "the compiler crashed: Aborted")
    local job = with_mode(crash, { wait = false })
    contains(failure(job.await, job), "the compiler crashed: Aborted")
    equal(with_mode "".k.name, "k")

    -- Helpers that start from now on are held up, as by a long compile. Those that the script has
    -- already still serve it.
    os.execute "echo 'for i in $(seq 6000); do [ -e go ] || sleep 0.05; done' >mode"
    job = gpu.compile("__global__ void slow() {}", { wait = false })
    local await = coroutine.wrap(job.await)
    equal(await(job), nil)
    equal(gpu.kernel "__global__ void quick() {}".name, "quick")
    equal(await(), nil)
    equal(job:ready(), false)
    io.open("go", "w"):close()
    local module
    repeat
      gpu.sleep(0.002)
      module = await()
    until module
    equal(module.slow.name, "slow")]==],
    folder
  )
end

function T.test_time_limit_stops_a_compile()
  in_host [==[
    local gpu = open { helper = COMMAND, isolate = DEVICE == "cuda", time_limit = 0.02 }
    -- It has millions of instantiations.
    local lines = { "template <int N, long M> struct T { enum { v = T<N - 1, 2 * M>::v ^ T<N - 1, 2 * M + 1>::v }; };",
      "template <long M> struct T<0, M> { enum { v = 1 }; };", "__device__ int x = T<22, 1>::v;" }
    local source = table.concat(lines, "\n")
    contains(failure(gpu.compile, source), "the compile was stopped", "time limit of 0.02 s")
    local job = gpu.compile(source, { wait = false })
    contains(failure(job.await, job), "time limit of 0.02 s")]==]
end

function T.test_isolate_survives_a_fault()
  in_host [==[
    local gpu = open { helper = COMMAND, isolate = true }
    local mod = gpu.compile [[
      __global__ void wild(int *a) { a[1LL << 36] = 1; }
      __global__ void count(int *a) { ++*a; }]]
    local a = gpu.array({ 4 }, "int")
    contains(failure(function()
      mod.wild { 1, 1 } (a)
      gpu.sync()
    end), "wild")
    mod.count { 1, 1 } (a)
    equal(a[1], 5)]==]
end

function T.test_an_isolated_gpus_addresses_are_not_given_to_the_host()
  local log = in_host [[
    local gpu = open { helper = COMMAND, isolate = true, log = true }
    equal(host.to_array(gpu.zeros(1)), DEVICE == "cpu")
    equal(host.to_array(gpu.zeros(1, "int", { memory = "pinned" })), DEVICE == "cpu")]]
  if support.on_gpu() then
    support.assert_contains(log, "cannot give the array to the host", "only in the worker process")
  end
end

local TROUBLE = [==[
  local gpu = open { device = "cpu", log = true }
  local mod = gpu.compile [[
    __global__ void wild(int *a) { a[99] = 1; }
    __global__ void spin() { for (long long start = clock64(); clock64() - start < 100e9;); }]]
  local a, stream = gpu.zeros(1, "int"), gpu.stream()
]==]

function T.test_a_fault_that_cannot_be_raised_is_logged()
  local log = in_host(TROUBLE .. [[
    mod.wild { 1, 1, 0, stream } (a)
    equal(host.to_array(a), false)
    contains(failure(gpu.sync), "kernel 'wild'")
    mod.wild { 1, 1, 0, stream } (a)]])
  local FAULT = "in earlier work on a stream, kernel 'wild'"
  support.assert_contains(log, "cannot give the array to the host: " .. FAULT)
  -- On a machine that stalls, closing may stop the second kernel before it has begun.
  if not log:find "had not finished after 2 s" then
    support.assert_contains(log, "as the Lua state closed: " .. FAULT)
  end
end

function T.test_closing_stops_an_endless_kernel()
  local log = in_host(TROUBLE .. "mod.spin { 1, 1, 0, stream } ()")
  support.assert_contains(log, "had not finished after 2 s, and was stopped")
end

-- A GPU's driver unloads the idle module only once the other's kernel has ended.
function T.test_closing_stops_an_endless_kernel_that_holds_up_the_worker()
  local log = in_host [==[
    local gpu = open { helper = COMMAND, isolate = true, log = true }
    local idle = gpu.kernel "__global__ void idle() {}"
    local spin = gpu.kernel [[
      __global__ void spin(long long ticks) { for (auto t = clock64(); clock64() - t < ticks;) {} }]]
    idle { 1, 1 } ()
    spin { 1, 1 } (0)
    gpu.sync()
    spin { 1, 1, 0, gpu.stream() } (20e9)]==]
  support.assert_contains(log, "had not finished after 2 s, and was stopped")
end

return T
