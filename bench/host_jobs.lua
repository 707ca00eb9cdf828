-- The jobs that run gpulua in other ways than as a script: the REPL, --watch, isolation and C hosts.

local gpu = require "gpulua"
local harness = require "harness"

local quote, report = harness.quote, harness.report
local build = harness.build

---@type table<string, fun()>
local groups = {}

---Runs more groups in another process, and reports their jobs under a prefix.
---@param flags string
---@param names string
---@param prefix string
local function run_groups(flags, names, prefix)
  local pipe =
    assert(io.popen(("%s %s %s %s"):format(quote(harness.command), flags, quote(arg[0]), names)))
  for line in pipe:lines() do
    print(prefix .. line)
  end
  assert(pipe:close())
end

---Starts a shell command on a pseudo-terminal.
---@param command string
---@return fun(input: string, awaited: string) type_until # Types, and waits for a pattern.
---@return fun() stop
local function start_on_terminal(command)
  package.cpath = build .. "?.so"
  local pty = require "pty"
  local terminal, process = pty.spawn(command)

  local function type_until(input, awaited)
    local output = ""
    repeat
      local written, more = pty.exchange(terminal, input, 1000)
      input, output = input:sub(written + 1), output .. assert(more, output)
    until output:find(awaited)
  end

  return type_until, function()
    pty.finish(terminal, process, true)
  end
end

---@param kernel_count integer # How many more kernels to define, one at a time.
local function time_repl(kernel_count)
  local start = harness.now()
  local type_until, stop =
    start_on_terminal("HOME=/nowhere exec " .. quote(harness.command) .. " --no-cache")
  type_until("", "> ")
  report("prompt", harness.now() - start)
  os.execute "sleep 1.5" -- about as long as a person takes to paste
  local source = harness.read(harness.folder .. "edit_saxpy.cu"):gsub("EDIT", "1")
  start = harness.now()
  type_until(source .. "print(edited.name:upper())\n", "EDITED")
  report("paste", harness.now() - start)
  for i = 1, kernel_count do
    start = harness.now()
    type_until(("__global__ void k%d(int *o) { *o = %d; }\n"):format(i, i), "kernel k" .. i)
    if i <= 30 or i > kernel_count - 30 then
      report(i <= 30 and "define_early" or "define_late", harness.now() - start)
    end
  end
  stop()
end

local WATCHED_SCRIPT = [[
  local x, y = gpu.full(256, 1), gpu.zeros(256)
  local launch = gpu.load("edited.cu").edited { 1, 256 }
  launch(256, 2, x, y)
  print(("result %d."):format(y[1] - 2))
  while ... == "loop" do
    launch(256, 2, x, y)
    gpu.sync()
    gpu.sleep(1 / 60)
  end]]

---Each edit is new to the compile cache, while the built-in kernels are in it.
---@param job string
---@param argument string # For the script.
local function time_watch(job, argument)
  local folder = io.popen("mktemp -d"):read()
  local function save(name, text)
    local file <close> = assert(io.open(folder .. "/" .. name, "w"))
    assert(file:write(text))
  end

  local source = harness.read(harness.folder .. "edit_saxpy.cu")
  save("main.lua", WATCHED_SCRIPT)
  save("edited.cu", (source:gsub("EDIT", "0")))
  local command = "GPULUA_CACHE_DIR=%s/cache exec %s --watch %s/main.lua %s"
  local type_until, stop = start_on_terminal(
    command:format(quote(folder), quote(harness.command), quote(folder), argument)
  )
  type_until("", "result 0%.")
  for edit = 1, harness.REPEATS do
    os.execute "sleep 2" -- about as long as the quickest edit takes
    local start = harness.now()
    save("edited.cu", (source:gsub("EDIT", edit)))
    type_until("", ("result %d%%."):format(edit))
    report(job, harness.now() - start)
  end
  stop()
  os.execute("rm -r " .. quote(folder))
end

function groups.watch()
  time_watch("watch_edit", "once")
  time_watch("watch_edit_running", "loop")
end

function groups.fault()
  local mod = gpu.compile [[
    __global__ void wild(int *a) { a[1LL << 36] = 1; }
    __global__ void count(int *a) { ++*a; }]]
  local array = gpu.zeros(2 ^ 28, "int")
  for round = 1, 3 do
    report(
      "recovery",
      harness.time(function()
        mod.wild { 1, 1 }(array)
        assert(not pcall(gpu.sync))
        mod.count { 1, 1 }(array)
      end)
    )
    assert(array[1] == round)
  end
end

function groups.repl()
  for round = 1, 3 do
    time_repl(round == 1 and 300 or 0)
  end
  local mod = gpu.load "kernels.cu"
  assert(harness.time_calls("reload", 10000, function()
    return mod:reload()
  end) == false)
  run_groups("--no-isolate", "single_launch large_transfer", "ordinary_")
  run_groups("--isolate", "single_launch large_transfer fault", "isolated_")
end

---The engine runs a copy of its script, whose kernel is edited now and then.
local function time_engine()
  local folder = io.popen("mktemp -d"):read()
  local command = [[cp %s../scripts/examples/engine/particles.* %s; cd %s;
    (sleep 1.5; for i in 1 2 3; do echo "// $i $$" >> particles.cu; sleep 0.5; done) &
    %s particles.lua 840; rm -r %s]]
  local engine = io.popen("realpath " .. quote(build .. "scripts/examples/engine/engine")):read()
  local output =
    io.popen(command:format(quote(harness.folder), folder, folder, quote(engine), folder)):read "a"
  assert(output:find "reloaded")
  local longest = 0
  for frame, microseconds in output:gmatch "frame (%d+):[^\n]- ([%d.]+) us" do
    if tonumber(frame) > 100 then
      report("engine_frame", microseconds / 1e6)
      longest = math.max(longest, microseconds / 1e6)
    end
  end
  report("engine_longest_frame", longest)
end

function groups.embed()
  run_groups("", "single_launch", "command_")
  assert(
    os.execute(
      quote(build .. "bench/with_embedding") .. " " .. quote(harness.folder .. "kernels.cu")
    )
  )
  time_engine()
end

function groups.background()
  local host, script = build .. "bench/with_helper", harness.folder .. "with_helper.lua"
  assert(os.execute(("%s %s %s"):format(quote(host), quote(harness.command), quote(script))))
end

function groups.frames()
  local script = quote(harness.folder .. "frames/large_heap.lua")
  local luajit = ("LUA_CPATH=%s luajit"):format(quote(build .. "luajit/?.so"))
  for _, width in ipairs { 1000, 1000000 } do
    for _, mode in ipairs { "generational", "incremental" } do
      assert(os.execute(("%s %s %s %d"):format(quote(harness.command), script, mode, width)))
    end
    os.execute(("%s %s luajit %d"):format(luajit, script, width)) -- it may not be installed
  end

  local host = ("%s %s %d 0"):format(
    quote(build .. "bench/with_limits"),
    quote(harness.command),
    gpu.device().platform == "cpu" and 0 or 1
  )
  script = quote(harness.folder .. "frames/time_limit.lua")
  assert(os.execute(("WARM_UP=1 %s 0 %s && %s 0.1 %s"):format(host, script, host, script)))
end

return groups
