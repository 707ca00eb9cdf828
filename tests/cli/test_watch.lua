-- --watch, on a pseudo-terminal.

local support = require "support"
local terminal = require "terminal"
local lu, contains = support.luaunit, support.assert_contains

local T = {}

local WAITING, INTERRUPTED = "waiting for a change", 130

-- `use` gets the terminal, and a function that saves a file as editors do, by renaming.
local function watch(files, use)
  local folder = support.folder()
  local function save(name, text)
    assert(os.rename(support.write_file(folder .. "/draft", text), folder .. "/" .. name))
  end
  for name, text in pairs(files) do
    save(name, text)
  end
  terminal.with({ "--watch", "main.lua", "word" }, { folder = folder }, function(t)
    use(t, save, folder)
    t:send "\3"
    lu.assertEquals(t:finish(), INTERRUPTED)
  end)
end

function T.test_each_run_is_fresh_and_may_end_in_any_way()
  watch({ ["main.lua"] = "left = 1 print('first', ...)" }, function(t, save, folder)
    t:expect("first\tword", WAITING)
    support.write_file(folder .. "/main.lua", "print('second', left) error 'mine'")
    t:expect("second\tnil", "mine", WAITING)
    save("main.lua", "this is not Lua")
    t:expect("syntax error", WAITING)
    save("main.lua", "os.exit(7)")
    t:expect("exit code 7", WAITING)
    save(
      "main.lua",
      "gpu.kernel '__global__ void wild(int *p) { p[1LL << 36] = 1; }' { 1, 1 } (gpu.zeros(1, 'int'))"
    )
    t:expect("'wild'", WAITING)
    save("main.lua", "print(gpu.range(2))")
    t:expect("{0, 1}", "finished")
  end)
end

function T.test_modules_sources_and_headers_are_watched_even_while_missing_or_wrong()
  local main = [[
    local a = gpu.zeros(1, "int")
    gpu.load("k.cu").k { 1, 1 } (a)
    print("sum", a[1] + require "part")]]
  local kernel = '#include "value.h"\n__global__ void k(int *a) { *a = VALUE; }'
  watch({ ["main.lua"] = main }, function(t, save)
    for _, step in ipairs {
      { "k.cu", kernel, "value.h" },
      { "value.h", "#define VALUE oops", "oops" },
      { "value.h", "#define VALUE 1", "module 'part' not found" },
      { "part.lua", "return 10", "sum\t11" },
      { "part.lua", "return 20", "sum\t21" },
      { "value.h", "#define VALUE 2", "sum\t22" },
    } do
      t:expect(WAITING)
      save(step[1], step[2])
      t:expect("running again", step[3])
    end
  end)
end

local function processes_in(folder)
  return support.shell("ls -l /proc/[0-9]*/cwd | grep -cF " .. support.quote(folder)).out
end

function T.test_an_endless_script_is_restarted_and_nothing_outlives_the_command()
  local main = ([[
    local spin = gpu.kernel %q
    print(dofile "name.lua")
    while true do
      spin { 1, 1 } (gpu.full(1, 1, "int"))
      gpu.sync()
    end]]):format(terminal.spin_kernel())
  local place
  watch({ ["main.lua"] = main, ["name.lua"] = "return 'one'" }, function(t, save, folder)
    place = folder
    t:expect "one"
    save("name.lua", "print 'two' while true do end")
    t:expect "two"
    save("name.lua", "return 'three'")
    t:expect "three"
  end)
  local deadline = os.time() + terminal.PATIENCE_SECONDS
  while processes_in(place) ~= "0\n" do
    lu.assertTrue(os.time() < deadline, "a process was left behind")
  end
end

function T.test_a_restart_ends_the_processes_that_the_run_started()
  lu.skipIf(not io.open "/proc/thread-self/children", "needs the kernel's lists of children")
  local main = [[os.execute "sleep 60 & orphan=$!; echo ids $$ $orphan end; exec sleep 60"]]
  watch({ ["main.lua"] = main }, function(t, save)
    local child, orphan = t:expect("ids", "end"):match "ids (%d+) (%d+)"
    save("main.lua", "print 'second'")
    t:expect("second", WAITING)
    lu.assertEquals({ (io.open("/proc/" .. child)), (io.open("/proc/" .. orphan)) }, {})
  end)
end

-- The two compile helpers and the device's worker belong to the spare, since the run has ended.
function T.test_the_next_run_is_ready_before_the_save()
  local main = [[
    local pid = io.open("/proc/self/stat"):read "n"
    print(("run %d, with"):format(pid), gpu.array { 1, 2 })]]
  lu.skipIf(not io.open "/proc/thread-self/children", "needs the kernel's lists of children")
  watch({ ["main.lua"] = "print 'first'" }, function(t, save)
    local function children_of(process)
      return support.shell(("cat /proc/%s/task/*/children"):format(process)).out
    end
    t:expect("first", WAITING)
    local spare = t:await("a spare with three children", function()
      local child = children_of(t.process):match "%d+"
      return child and select(2, children_of(child):gsub("%d+", "")) == 3 and child
    end)
    save("main.lua", main)
    t:expect(("run %s, with"):format(spare), "{1, 2}", WAITING)

    local killed = t:await("another spare", function()
      return children_of(t.process):match "%d+"
    end)
    support.shell("kill -KILL " .. killed)
    t:await("its end", function()
      return support.read_file(("/proc/%s/stat"):format(killed)):find "%) Z"
    end)
    save("main.lua", "print 'third'")
    t:expect("third", "finished")
  end)
end

function T.test_a_missing_device_is_reported_once_for_each_run()
  local folder = support.folder()
  support.write_file(folder .. "/main.lua", "")
  terminal.with({ "--device", "cpu:9", "--watch", "main.lua" }, { folder = folder }, function(t)
    for run = 1, 3 do
      lu.assertEquals(select(2, t:expect(WAITING):gsub("out of range", "")), 1)
      support.write_file(folder .. "/main.lua", ("x"):rep(run))
    end
  end)
end

function T.test_a_file_that_vanishes()
  watch({ ["main.lua"] = "print 'here'" }, function(t, save, folder)
    t:expect("here", WAITING)
    os.remove(folder .. "/main.lua")
    t:expect "main.lua no longer exists"
    save("main.lua", "print 'again!'")
    t:expect "again!"
  end)
end

function T.test_the_command_ends_when_its_output_has_no_reader()
  local line = "(timeout %d env --default-signal=PIPE %s --watch %s; echo $? >&2) | head -1"
  for _, code in ipairs { "while true do print(1) end", "print(1)" } do
    local script = support.write_file(support.folder() .. "/main.lua", code)
    local result =
      support.shell(line:format(terminal.PATIENCE_SECONDS, support.quote(support.command), script))
    lu.assertEquals({ result.out, result.err:match "%d+\n$" }, { "1\n", "141\n" })
    lu.assertNotStrContains(result.err, "Broken pipe")
  end
end

function T.test_what_cannot_be_watched()
  for message, words in pairs {
    ["needs a script's file"] = { "--watch" },
    ["no such file"] = { "--watch", "missing.lua" },
    ["do not go together"] = { "--watch", "-i", "main.lua" },
  } do
    local result = support.gpulua(words)
    lu.assertEquals(result.code, 1)
    contains(result.err, message)
  end
end

return T
