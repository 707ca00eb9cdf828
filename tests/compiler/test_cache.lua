-- The compile cache, seen from separate runs of the command.

local support = require "support"
local lu = support.luaunit

local tests = {}

local print_value = [==[
  local out = gpu.zeros(1, "int32")
  gpu.kernel([=[
    #include "outer.h"
    __global__ void k(int *out) { *out = VALUE; }
  ]=], { include = { "first", "second" } }) { 1, 1 } (out)
  io.write(out[1])
]==]

-- A folder to run scripts in, with a cache of its own.
local Project = {}
Project.__index = Project

local function new_project()
  local folder = support.folder()
  local project = setmetatable({ folder = folder, cache = folder .. "/cache" }, Project)
  project:write("first/unrelated.h", "")
  project:write("second/outer.h", "#include <inner.h>\n")
  project:write("second/inner.h", "#define VALUE 1\n")
  return project
end

function Project:write(name, text)
  support.write_file(self.folder .. "/" .. name, text)
end

function Project:shell(command)
  return support.shell(("cd %s && %s"):format(support.quote(self.folder), command)).out
end

function Project:run(script, options)
  options = options or {}
  options.folder, options.env = self.folder, options.env or {}
  options.env.GPULUA_CACHE_DIR = self.cache
  local result = support.script(script, options)
  lu.assertEquals(result.code, 0, result.err)
  return result.out, result.err
end

-- Lists the cache's files. The listing changes whenever an entry is written, even with the same
-- contents, because a new file replaces the old one.
function Project:listing()
  return self:shell "ls -i cache"
end

function tests.test_a_second_run_compiles_nothing()
  local script = [==[
    local mod = gpu.compile [=[
      #include <cuda_fp16.h>
      struct Pair { char a; int b; };
      template <class T> __global__ void k(Pair *pair, T value) { pair->b = value; }
    ]=]
    local pairs = gpu.zeros(1, mod:type "Pair")
    mod["k<short>"] { 1, 1 } (pairs, 7)
    io.write(pairs[1].b)
  ]==]
  local project = new_project()
  lu.assertEquals(project:run(script), "7")
  local listing = project:listing()
  lu.assertNotEquals(listing, "")
  lu.assertEquals(project:run(script), "7")
  lu.assertEquals(project:listing(), listing)
end

function tests.test_no_cache_writes_nothing()
  local project = new_project()
  lu.assertEquals(project:run(print_value, { flags = { "--no-cache" } }), "1")
  lu.assertEquals(project:listing(), "")
end

function tests.test_warnings_are_shown_on_a_hit_too()
  local script = "gpu.compile [[\n__global__ void k() {\n  int idle;\n}]]"
  local project = new_project()
  local _, first = project:run(script)
  local listing = project:listing()
  local _, second = project:run(script)
  support.assert_contains(first, "script.lua(3): warning", '"idle"')
  lu.assertEquals(second, first)
  lu.assertEquals(project:listing(), listing)
end

function tests.test_an_edit_to_a_nested_header_is_seen_even_with_the_same_size_and_time()
  local project = new_project()
  lu.assertEquals(project:run(print_value), "1")
  project:shell "cp -p second/inner.h before"
  project:write("second/inner.h", "#define VALUE 2\n")
  project:shell "touch -r before second/inner.h"
  lu.assertEquals(project:run(print_value), "2")
end

function tests.test_a_new_header_that_shadows_one_is_seen()
  local project = new_project()
  lu.assertEquals(project:run(print_value), "1")
  project:write("first/inner.h", "#define VALUE 2\n")
  lu.assertEquals(project:run(print_value), "2")
  project:write("outer.h", "#define VALUE 3\n")
  lu.assertEquals(project:run(print_value), "3")
  project:shell "rm outer.h first/inner.h"
  lu.assertEquals(project:run(print_value), "1")
end

function tests.test_a_header_that_is_only_tested_for_is_followed()
  local project = new_project()
  project:write(
    "outer.h",
    '#if __has_include("flag.h")\n#define VALUE 2\n#else\n#define VALUE 1\n#endif'
  )
  lu.assertEquals(project:run(print_value), "1")
  project:write("flag.h", "")
  lu.assertEquals(project:run(print_value), "2")
end

function tests.test_a_header_that_a_macro_names_is_followed()
  local project = new_project()
  project:write("outer.h", "#define QUOTE(name) #name\n#include QUOTE(inner.h)\n")
  lu.assertEquals(project:run(print_value), "1")
  project:write("second/inner.h", "#define VALUE 2\n")
  lu.assertEquals(project:run(print_value), "2")
end

function tests.test_a_macro_include_with_at_most_one_definition_is_cached()
  local project = new_project()
  project:write(
    "outer.h",
    '#ifdef UNSET\n#include UNSET\n#endif\n#include "names.h"\n#if __has_include(NAME)\n#include NAME\n#endif'
  )
  project:write("names.h", "#define NAME <inner.h>\n")
  lu.assertEquals(project:run(print_value), "1")
  local listing = project:listing()
  lu.assertNotEquals(listing, "")
  lu.assertEquals(project:run(print_value), "1")
  lu.assertEquals(project:listing(), listing)
  project:write("first/inner.h", "#define VALUE 2\n")
  lu.assertEquals(project:run(print_value), "2")
end

function tests.test_defines_are_part_of_the_key()
  local project = new_project()
  project:write("outer.h", "")
  lu.assertEquals(project:run(print_value, { flags = { "-DVALUE=4" } }), "4")
  lu.assertEquals(project:run(print_value, { flags = { "-DVALUE=5" } }), "5")
end

function tests.test_a_damaged_entry_is_a_miss()
  local project = new_project()
  project:run(print_value)
  local names = project:shell "ls cache"
  lu.assertNotEquals(names, "")
  for _, damage in ipairs {
    function()
      return ""
    end,
    function(entry)
      return entry:sub(1, math.floor(#entry / 2))
    end,
    function(entry)
      return (entry:gsub("%.entry", ".ENTRY"))
    end,
  } do
    for name in names:gmatch "%S+" do
      project:write("cache/" .. name, damage(support.read_file(project.cache .. "/" .. name)))
    end
    local listing = project:listing()
    lu.assertEquals(project:run(print_value), "1")
    lu.assertNotEquals(project:listing(), listing)
  end
end

function tests.test_many_processes_share_one_cache()
  local project = new_project()
  project:write("script.lua", print_value)
  local run = ("GPULUA_CACHE_DIR=cache %s script.lua & "):format(support.quote(support.command))
  lu.assertEquals(project:shell("{ " .. run:rep(8) .. "wait; }"), ("1"):rep(8))
  lu.assertNotStrContains(project:listing(), ".tmp")
end

function tests.test_a_cache_that_cannot_be_written_is_harmless()
  local project = new_project()
  project:shell "mkdir -m 500 cache"
  lu.assertEquals({ project:run(print_value) }, { "1", "" })
  project.cache = project.folder .. "/script.lua/cache"
  lu.assertEquals({ project:run(print_value) }, { "1", "" })
end

function tests.test_a_full_disk_leaves_nothing_behind()
  local project = new_project()
  project:write("script.lua", print_value)
  local run = "ulimit -f 1 && GPULUA_CACHE_DIR=cache %s --no-isolate script.lua"
  lu.assertEquals(project:shell(run:format(support.quote(support.command))), "1")
  lu.assertEquals(project:listing(), "")
end

function tests.test_entries_are_private()
  local project = new_project()
  project:run(print_value)
  lu.assertEquals(project:shell "stat -c %a cache cache/* | uniq", "700\n600\n")
end

function tests.test_the_size_is_bounded()
  local project, limit = new_project(), 16 * 20000
  local script = [[
    for i = 1, 60 do
      gpu.compile(("__device__ char pad[2000] = { %s }; // %d"):format(("1,"):rep(2000), i))
    end
  ]]
  project:run(script, { env = { GPULUA_CACHE_SIZE = tostring(limit) } })
  local total = tonumber(project:shell "cat cache/* | wc -c")
  lu.assertTrue(total > 0 and total <= limit, total)
end

function tests.test_the_size_may_have_a_unit()
  for size, is_stored in pairs {
    ["1G"] = true,
    ["0.5 GiB"] = true,
    ["8mb"] = true,
    ["1K"] = false,
    ["0.001M"] = false,
    ["0"] = false,
  } do
    local project = new_project()
    lu.assertEquals(project:run(print_value, { env = { GPULUA_CACHE_SIZE = size } }), "1")
    lu.assertEquals(project:listing() ~= "", is_stored, size)
  end
end

function tests.test_an_invalid_size_is_refused()
  for _, size in ipairs { "lots", "-1", "1X", "1G2", "1e9" } do
    local result = support.script('gpu.compile ""', { env = { GPULUA_CACHE_SIZE = size } })
    support.assert_contains(result.err, ("GPULUA_CACHE_SIZE is '%s'"):format(size))
  end
end

return tests
