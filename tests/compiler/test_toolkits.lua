-- Which toolkit is chosen for a GPU and its driver, and how the compiler copes with limits on disk
-- space, memory and processes.

local simulator = require "simulator"
local support = require "support"
local lu = support.luaunit

local tests = {}

-- Makes fake toolkits under one root, which are searched in the order given. Their libraries are
-- not real, so a compile fails with an error that names the chosen one. A version such as
-- "13.0+nvJitLink" also gets that library.
local function make_toolkits(versions)
  local root = support.folder()
  for i, entry in ipairs(versions) do
    local version, major = entry:match "^((%d+)%.%d+)"
    local folder = ("%s/targets/%d-is-%s/lib/lib"):format(root, #versions - i, version)
    support.write_file(folder .. "nvrtc.so." .. major, "")
    support.write_file(folder .. "nvrtc-builtins.so." .. version, "")
    for library in entry:gmatch "%+(%a+)" do
      support.write_file(folder .. library .. ".so." .. major, "")
    end
  end
  return root
end

local function run_on(root, driver, capability, script)
  local env = {
    GPULUA_CUDA_HOME = root,
    GPULUA_SIM_VERSION = driver,
    GPULUA_SIM_CAPABILITY = capability,
  }
  return simulator.script(script, { env = env })
end

local function chosen(message)
  return message:match "cannot load NVRTC from %S*%-is%-([%d.]+)/" or message
end

function tests.test_the_first_toolkit_that_fits_best_is_chosen()
  -- The toolkits, the driver's CUDA version, the compute capability, and the right choice.
  for _, case in ipairs {
    { { "13.0", "12.4" }, "13.0", "9.0", "13.0" },
    { { "12.4", "13.0" }, "13.0", "9.0", "12.4" },
    { { "13.0", "12.8" }, "13.0", "6.1", "12.8" },
    { { "13.0", "12.8" }, "13.0", "7.0", "12.8" },
    { { "13.0", "12.8" }, "13.0", "7.5", "13.0" },
    { { "13.0", "12.8" }, "12.2", "8.6", "12.8" },
    { { "13.2", "13.0" }, "13.0", "9.0", "13.2" },
    { { "12.4", "13.0", "12.8" }, "12.8", "12.0", "12.8" },
    { { "12.4", "12.6" }, "12.8", "12.0", "12.6" },
    { { "12.4", "13.4", "13.1" }, "13.2", "15.0", "13.1" },
  } do
    local result = run_on(make_toolkits(case[1]), case[2], case[3], 'gpu.compile ""')
    lu.assertEquals(chosen(result.err), case[4], table.concat(case, " ", 2))
  end
end

function tests.test_where_none_fits_the_error_says_why_and_which_to_install()
  for _, case in ipairs {
    { "13.0", "13.0", "6.1", "sm_61", "dropped that architecture", "Install CUDA 12.9" },
    { "13.0", "12.4", "8.6", "driver of CUDA 12.4", "580 or later", "Install CUDA 12.4" },
    { "13.0", "12.2", "8.6", "Install CUDA 12.4", "==12.4.*" },
    { "13.0", "12.8", "12.0", "Install CUDA 12.8" },
    { "12.6", "12.4", "10.0", "PTX that is too new", "Install CUDA 12.8" },
    { "12.4", "12.4", "3.7", "older than sm_50" },
  } do
    local result = run_on(make_toolkits { case[1] }, case[2], case[3], 'gpu.compile ""')
    support.assert_contains(result.err, "has NVRTC " .. case[1], table.unpack(case, 4))
  end
end

function tests.test_each_device_and_each_request_gets_a_toolkit_that_serves_it()
  local root = make_toolkits { "13.0", "12.6", "12.4", "12.8+nvJitLink" }
  local result = run_on(
    root,
    "12.4",
    "7.0",
    [[
    for _, options in ipairs {
      {},
      { device = "cpu" },
      { arch = "compute_70" },
      { arch = "sm_120", device = "cpu" },
      { arch = "sm_61", device = "cpu" },
      { options = "-rdc=true" },
    } do
      print((select(2, pcall(gpu.compile, "", options)):gsub("\n", " ")))
    end]]
  )
  lu.assertEquals(result.out:gsub("[^\n]+", chosen), "12.6\n13.0\n12.4\n13.0\n12.6\n12.8\n")
end

function tests.test_cublas_fits_the_gpu_and_its_driver()
  support.need_program "cc"
  local root = make_toolkits { "13.0+cublas", "12.6", "12.4+cublas" }
  support.write_file(
    root .. "/named.c",
    '#include <stdio.h>\n__attribute__((constructor)) void f(void) { fputs("using " NAME, stderr); }'
  )
  local build = [[cd %s && for f in targets/*/lib/libcublas*; do
    cc -shared -fPIC -DNAME="\"$f\"" named.c -o "$f"; done]]
  lu.assertEquals(support.shell(build:format(support.quote(root))).err, "")
  for _, case in ipairs {
    { "13.0", "8.0", "13.0" },
    { "13.0", "7.0", "12.4" },
    { "12.4", "8.0", "12.4" },
  } do
    local script = "local a = gpu.array { { 1, 2 }, { 3, 4 } }\npcall(gpu.matmul, a, a)"
    local result = simulator.script(script, {
      env = {
        GPULUA_CUDA_HOME = root,
        GPULUA_ISOLATE = "0",
        GPULUA_SIM_VERSION = case[1],
        GPULUA_SIM_CAPABILITY = case[2],
      },
    })
    lu.assertEquals(result.err:match "using %S*%-is%-([%d.]+)/", case[3], result.err)
  end
end

-- Runs the script on the CPU device, without the cache, after the shell commands in `setup`.
local function run_after(setup, script, wrapper)
  support.need_command()
  local folder = support.folder()
  support.write_file(folder .. "/script.lua", script)
  local line = ("cd %s && %s && GPULUA_DEVICE=cpu %s --no-cache --no-isolate script.lua"):format(
    support.quote(folder),
    setup,
    support.quote(support.command)
  )
  return support.shell(("%s sh -c %s"):format(wrapper or "", support.quote(line)))
end

-- The second compile precompiles its include, and the later ones use that. CHANGE runs in between.
local recompile = [==[
  for value = 1, 5 do
    if value == 4 then
      assert(os.execute(os.getenv "CHANGE" or "true"))
    end
    local out = gpu.zeros(1, "int32")
    local source = "#include <cuda/std/limits>\n__global__ void k(int *out) { *out = VALUE; }"
    gpu.kernel((source:gsub("VALUE", value))) { 1, 1 } (out)
    io.write(out[1])
  end
  io.write(io.popen("find tmp -type f 2>/dev/null"):read "a")]==]

function tests.test_a_small_full_or_read_only_tmpdir_only_costs_the_precompiled_header()
  local private_mounts = "unshare --map-root-user --mount"
  local mount = "mkdir tmp && export TMPDIR=$PWD/tmp && mount -t tmpfs none tmp -o "
  lu.skipIf(run_after(mount .. "size=1m", "", private_mounts).code ~= 0, "cannot mount a tmpfs")
  for _, setup in ipairs {
    mount .. "size=4m",
    mount .. "ro",
    mount
      .. "size=1g && export CHANGE='mount -o remount,size=$(($(df -k --output=used tmp | tail -1) + 8))k tmp'",
  } do
    lu.assertEquals(
      run_after(setup, recompile, private_mounts),
      { out = "12345", err = "", code = 0 },
      setup
    )
  end
end

function tests.test_a_tmpdir_that_is_missing_or_goes_is_harmless()
  for _, setup in ipairs {
    "export TMPDIR=$PWD/script.lua/tmp",
    "mkdir tmp && export TMPDIR=$PWD/tmp CHANGE='rm -r tmp'",
  } do
    lu.assertEquals(run_after(setup, recompile), { out = "12345", err = "", code = 0 }, setup)
  end
end

function tests.test_a_limit_on_memory_is_named()
  lu.skipIf(run_after("ulimit -v 150000", "").code ~= 0, "the command cannot start under a limit")
  for _, kibibytes in ipairs { 150 * 1024, 320 * 1024 } do
    local result = run_after("ulimit -v " .. kibibytes, 'gpu.compile "#include <cub/cub.cuh>"')
    support.assert_contains(
      result.err,
      ("%d MiB of virtual memory (ulimit -v)"):format(kibibytes / 1024)
    )
    lu.assertNotStrContains(result.err, "crashed")
  end
end

function tests.test_a_limit_on_processes_is_named()
  -- The limit does not apply to root.
  local is_root = support.shell("id -u").out == "0\n"
  local user = is_root and "setpriv --reuid=65534 --regid=65534 --clear-groups" or ""
  local line = ("%s prlimit --nproc=1 %s --no-cache --no-isolate --device cpu -e "):format(
    user,
    support.quote(support.command)
  )
  lu.skipIf(support.shell(line .. "''").code ~= 0, "the command cannot start under a limit")
  support.assert_contains(support.shell(line .. [['gpu.compile ""']]).err, "ulimit -u")
end

return tests
