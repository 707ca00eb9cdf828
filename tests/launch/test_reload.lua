-- mod:reload(): new code, and what happens to globals, views and stored pointers.

local gpu = require "gpulua"
local support = require "support"
local lu, raises, contains = support.luaunit, support.assert_raises, support.assert_contains
local pow2 = support.pow2

local T = {}

local function project(files)
  local folder = support.folder()
  local function write(name, text)
    return support.write_file(folder .. "/" .. name, text)
  end
  for name, text in pairs(files) do
    write(name, text)
  end
  return gpu.load(folder .. "/main.cu"), write, folder
end

local function result_of(launcher, ...)
  local out = gpu.zeros(1, "int")
  launcher(out, ...)
  return out[1]
end

local function setter(value)
  return ("__global__ void set(int *out) { *out = %s; }"):format(value)
end

function T.test_handles_and_hot_launchers_get_the_new_code()
  local mod, write = project { ["main.cu"] = setter(1) }
  local launcher = mod.set { 1, 1 }
  for value = 1, 3 do
    for _ = 1, 200 do
      lu.assertEquals(result_of(launcher), value)
    end
    lu.assertFalse(mod:reload())
    write("main.cu", setter(value + 1))
    lu.assertTrue(mod:reload())
  end
  write("main.cu", setter(4))
  lu.assertEquals({ mod:reload() }, { false })
end

function T.test_a_header_of_a_header()
  local mod, write = project {
    ["main.cu"] = '#include "a.h"\n' .. setter "VALUE",
    ["a.h"] = '#include "deep/b.h"',
    ["deep/b.h"] = "#define VALUE 1",
  }
  write("deep/b.h", "#define VALUE 2")
  lu.assertTrue(mod:reload())
  lu.assertEquals(result_of(mod.set { 1, 1 }), 2)
end

function T.test_later_compiles_use_the_headers_of_the_code_in_use()
  local mod, write, folder = project {
    ["main.cu"] = '#include "a.h"\n#include "./a.h"\n'
      .. "template <int N> __global__ void get(int *out) { *out = N + sizeof(P); }",
    ["a.h"] = "#pragma once\nstruct P { int x; };",
  }
  write("a.h", "#pragma once\nstruct P { int x, y; };")
  lu.assertEquals({ result_of(mod["get<0>"] { 1, 1 }), mod:type("P").size }, { 4, 4 })
  os.remove(folder .. "/a.h")
  lu.assertNil(mod:reload())
  lu.assertEquals(result_of(mod["get<10>"] { 1, 1 }), 14)
  write("a.h", "#pragma once\nstruct P { int x, y; };")
  lu.assertTrue(mod:reload())
  lu.assertEquals(result_of(mod["get<20>"] { 1, 1 }), 28)
end

function T.test_an_edit_of_a_header_that_nvrtc_finds_must_be_reloaded_first()
  local mod, write = project {
    ["main.cu"] = '#if 0\n#define H "b.h"\n#endif\n#define H "a.h"\n#include H\n'
      .. "template <int N> __global__ void get(int *out) { *out = VALUE; }",
    ["a.h"] = "#define VALUE 1",
  }
  write("a.h", "#define VALUE 2")
  raises(function()
    return mod["get<0>"]
  end, "call reload() first")
end

function T.test_a_header_is_followed_after_a_source_that_does_not_compile()
  local mod, write =
    project { ["main.cu"] = '#include "a.h"\n' .. setter "VALUE", ["a.h"] = "#define VALUE 1" }
  lu.assertNil(mod:reload { source = "junk" })
  lu.assertFalse(mod:reload())
  write("a.h", "#define VALUE 2")
  lu.assertEquals({ mod:reload(), result_of(mod.set { 1, 1 }), mod:reload() }, { true, 2, false })
end

function T.test_the_old_code_runs_until_the_new_compiles()
  local mod, write, folder = project { ["main.cu"] = setter(1) }
  write("main.cu", '\n#include "later.h"\n' .. setter "VALUE")
  local replaced, message = mod:reload()
  lu.assertNil(replaced)
  contains(message, "main.cu(2)", "later.h")
  lu.assertEquals({ mod:reload() }, { false })
  lu.assertEquals(result_of(mod.set { 1, 1 }), 1)
  write("later.h", "#define VALUE 2")
  lu.assertTrue(mod:reload())

  os.remove(folder .. "/main.cu")
  contains(select(2, mod:reload()), "vanished")
  lu.assertEquals({ mod:reload(), result_of(mod.set { 1, 1 }) }, { false, 2 })
  write("main.cu", setter(3))
  lu.assertEquals({ mod:reload(), result_of(mod.set { 1, 1 }) }, { true, 3 })
end

function T.test_an_edit_stays_pending_when_a_fault_stops_the_reload()
  support.need_gpu()
  local path = support.folder() .. "/main.cu"
  local result = support.script(
    ([=[
    local function write(value)
      local file <close> = assert(io.open(%q, "w"))
      file:write("__device__ int n; __global__ void set(int *out) { *out = n + ", value, "; }")
      return %q
    end
    local mod, out = gpu.load(write(1)), gpu.zeros(1, "int")
    mod.set { 1, 1 } (out)
    mod:global("n")
    write(2)
    mod.set { 1, 1 } (gpu.null)
    print((pcall(mod.reload, mod)), mod:reload())
    mod.set { 1, 1 } (out)
    print(out[1])]=]):format(path, path),
    { env = { GPULUA_ISOLATE = "1" } }
  )
  lu.assertEquals(result.out, "false\ttrue\n2\n", result.err)
end

-- `check` gets a module from each kind of file that the device runs, and a way to rewrite the file.
local function in_each_format(source, check)
  for _, format in ipairs { "cu", "ptx", support.runs_cubins() and "cubin" or nil } do
    local path = support.folder() .. "/main." .. format
    local function write(text)
      local compiled = format ~= "cu" and gpu.compile(text)
      support.write_file(path, compiled and compiled[format](compiled) or text)
    end
    write(source)
    check(gpu.load(path), write, format)
  end
end

function T.test_an_edited_initialiser_wins_and_the_others_keep_their_contents()
  local function source(values)
    return ([=[
      struct Pair { int a, b; };
      __constant__ int constant $1;
      __device__ int device $2;
      static __device__ int internal $3;
      __managed__ int managed $4;
      __device__ int array[3] $5;
      __device__ Pair pair $6;
      __global__ void step(int *out) {
        static int calls $7;
        const int seen[] = { constant, device++, internal++, managed++, array[1]++, pair.b++, calls++ };
        for (int i = 0; i < 7; i++) out[i] = seen[i];
      }]=]):gsub("%$(%d)", function(digit)
      return values[tonumber(digit)]
    end)
  end
  local first = { "= 1", "= 10", "", "= 30", "= { 0, 40 }", "= { 0, 50 }", "= 60" }
  local second = { "= 2", "", "= 25", "= 35", "= { 0, 45 }", "= { 1, 50 }", "= 65" }
  in_each_format(source(first), function(mod, write, format)
    local out, constant = gpu.zeros(7, "int"), mod:global("constant"):view "int"
    local function step_after(text)
      write(text)
      lu.assertTrue(mod:reload())
      mod.step { 1, 1 }(out)
      return out:table()
    end
    mod.step { 1, 1 }(out)
    constant[1] = 9
    local other = "__global__ void other() {}\n"
    lu.assertEquals(step_after(other .. source(first)), { 9, 11, 1, 31, 41, 51, 61 }, format)
    lu.assertEquals(step_after(source(second)), { 2, 0, 25, 35, 45, 50, 65 }, format)
    lu.assertEquals(constant[1], 2, format)
    lu.assertEquals(step_after(other .. source(second)), { 2, 1, 26, 36, 46, 51, 66 }, format)
  end)
end

function T.test_an_initialiser_edited_through_a_header_or_in_a_linked_file()
  local folder = support.folder()
  local function write(name, text)
    return support.write_file(folder .. "/" .. name, text)
  end
  write("value.h", "#define VALUE 1")
  local library = write("library.cu", "__constant__ int tens = 20;")
  local source = '#include "value.h"\nextern __constant__ int tens; __device__ int ones = VALUE;'
  local mod = gpu.load(write("main.cu", source .. setter "tens + ones++"), { link = { library } })
  lu.assertEquals(result_of(mod.set { 1, 1 }), 21)
  write("library.cu", "__constant__ int tens = 30;")
  lu.assertEquals({ mod:reload(), result_of(mod.set { 1, 1 }) }, { true, 32 })
  write("value.h", "#define VALUE 7")
  lu.assertEquals({ mod:reload(), result_of(mod.set { 1, 1 }) }, { true, 37 })
end

function T.test_an_initialiser_that_holds_an_address()
  local function source(start, text, scale)
    return ([=[
      __device__ int values[4] = { 1, 2, 3, 4 };
      __device__ int *cursor = values + %d;
      __device__ const char *text = "%s";
      __global__ void set(int *out) { *out = %d * *cursor++ + text[0] - '0'; }]=]):format(
      start,
      text,
      scale
    )
  end
  in_each_format(source(0, "5", 10), function(mod, write, format)
    local seen = { result_of(mod.set { 1, 1 }) }
    for _, text in ipairs { source(0, "5", 100), source(1, "6", 100), source(1, "6", 10) } do
      write(text)
      lu.assertTrue(mod:reload())
      seen[#seen + 1] = result_of(mod.set { 1, 1 })
    end
    lu.assertEquals(seen, { 15, 205, 206, 36 }, format)
  end)
end

function T.test_stored_addresses_and_objects_survive_and_run_the_new_code()
  local function source(extra, factor)
    return ([=[
      %s
      __device__ int value = 3;
      __device__ int first() { return -1; }
      __device__ int second() { return 100 * FACTOR; }
      __device__ int (*chosen)() = first;
      struct Base { __device__ virtual int get() { return -1; } };
      struct Derived : Base { __device__ int get() override { return 10 * FACTOR; } };
      __global__ void make(unsigned long long *at) {
        chosen = second, at[0] = (size_t)&value, at[1] = (size_t)new Derived;
      }
      __global__ void use(int *out, unsigned long long *at) {
        value++;
        *out = chosen() + ((Base *)at[1])->get() + *(int *)at[0];
      }]=]):format(extra):gsub("FACTOR", factor)
  end
  local mod, write = project { ["main.cu"] = source("", 1) }
  local addresses = gpu.zeros(2, "uint64")
  mod.make { 1, 1 }(addresses)
  local extra = "__device__ int early() { return 0; } __device__ int (*unused)() = early;"
  for factor = 2, 3 do
    write("main.cu", (source(factor == 2 and extra or "", factor)))
    lu.assertTrue(mod:reload())
    lu.assertEquals(result_of(mod.use { 1, 1 }, addresses), 110 * factor + factor + 2)
  end
end

function T.test_a_call_faults_once_its_function_or_its_virtual_table_has_changed()
  local function source(name, more_methods)
    return ([=[
      __device__ int %s() { return 1; }
      __device__ int (*chosen)();
      struct Thing { %s __device__ virtual int get() { return 2; } };
      __device__ void *thing;
      __global__ void make() { chosen = %s, thing = new Thing; }
      __global__ void call(int *out, bool is_method) { *out = is_method ? ((Thing *)thing)->get() : chosen(); }
    ]=]):format(name, more_methods, name)
  end
  support.on_cpu(function()
    local mod, write = project { ["main.cu"] = source("old", "") }
    mod.make { 1, 1 }()
    write("main.cu", source("renamed", "__device__ virtual int other() { return 3; }"))
    lu.assertTrue(mod:reload())
    local call = mod.call { 1, 1 }
    for _, is_method in ipairs { false, true } do
      raises(function()
        result_of(call, is_method)
      end, "function pointer")
    end
    mod.make { 1, 1 }()
    lu.assertEquals({ result_of(call, false), result_of(call, true) }, { 1, 2 })
  end)
end

function T.test_an_instantiation_named_during_a_reload_keeps_its_variable()
  local source = "template <int N> __global__ void set(int *out) { static int n; *out = n += %s; }"
  local mod, write = project { ["main.cu"] = source:format "N" }
  write("main.cu", source:format "10 * N" .. "//" .. math.random(pow2(30)))
  local is_reloaded = mod:reload { wait = false }
  local launcher = mod["set<1>"] { 1, 1 }
  local before = result_of(launcher)
  while not is_reloaded do
    is_reloaded = mod:reload { wait = false }
  end
  lu.assertEquals(result_of(launcher), before + 10)
end

-- gpulua cannot tell whether a function's static, or a compiled file's variable, is const.
function T.test_an_untyped_variable_keeps_its_contents_until_its_initialiser_changes()
  local function source(entry, operator)
    return ([=[
      __device__ __noinline__ int apply(int a, int b) { return a %s b; }
      __global__ void set(int *out) {
        static int calls = 100;
        static const int table[2] = { %d, 1 };
        static int (*volatile chosen)(int, int) = apply;
        *out = chosen(calls++, table[*out]);
      }]=]):format(operator, entry)
  end
  in_each_format(source(2, "+"), function(mod, write, format)
    lu.assertEquals(result_of(mod.set { 1, 1 }), 100 + 2, format)
    write(source(3, "*"))
    lu.assertTrue(mod:reload())
    lu.assertEquals(result_of(mod.set { 1, 1 }), 101 * 3, format)
  end)
end

function T.test_each_of_many_variables_keeps_its_own_contents_and_view()
  local COUNT = 200
  local function source(first, step, factor)
    local declarations, updates = {}, {}
    for i = first, first + (COUNT - 1) * step, step do
      declarations[#declarations + 1] = ("__device__ int v%d = %d, *p%d = &v%d;"):format(i, i, i, i)
      updates[#updates + 1] = ("*p%d *= %d;"):format(i, factor)
    end
    return table.concat(declarations, "\n")
      .. "__global__ void scale() {"
      .. table.concat(updates)
      .. "}"
  end
  in_each_format(source(1, 1, 2), function(mod, write, format)
    local views = {}
    for i = 1, COUNT, 2 do
      views[i] = mod:global("v" .. i)
    end
    mod.scale { 1, 1 }()
    for _, text in ipairs { source(COUNT, -1, 3), source(1, 1, 5) } do
      write(text)
      lu.assertTrue(mod:reload())
      mod.scale { 1, 1 }()
    end
    for i = 1, COUNT do
      lu.assertEquals((views[i] or mod:global("v" .. i)):view("int")[1], 30 * i, format)
    end
  end)
end

function T.test_a_reload_in_the_background()
  local mod, write = project { ["main.cu"] = setter(1) }
  local launcher, value = mod.set { 1, 1 }, math.random(2, pow2(30))
  write("main.cu", setter(value))
  lu.assertFalse(mod:reload { wait = false })
  while not mod:reload { wait = false } do
    lu.assertEquals(result_of(launcher), 1)
  end
  lu.assertEquals(result_of(launcher), value)

  write("main.cu", setter(value + 1))
  lu.assertFalse(mod:reload { wait = false })
  write("main.cu", setter(value + 2))
  lu.assertEquals({ mod:reload(), result_of(launcher) }, { true, value + 2 })
  write("main.cu", setter(value + 3))
  mod:reload { wait = false }
  mod:free()
  lu.assertEquals(result_of(launcher), value + 2)
end

function T.test_globals_keep_their_contents_until_their_type_changes()
  local mod, write = project {
    ["main.cu"] = "__device__ int kept = 1, retyped; __device__ const int fixed = 10;\n"
      .. setter "kept += retyped + fixed",
  }
  local kept, retyped = mod:global "kept", mod:global "retyped"
  retyped[1] = 100
  lu.assertEquals(result_of(mod.set { 1, 1 }), 111)
  write(
    "main.cu",
    "__device__ int kept = 1; __device__ float retyped = 2; __device__ const int fixed = 20;\n"
      .. setter "kept += retyped + fixed"
  )
  lu.assertTrue(mod:reload())
  lu.assertEquals(
    { result_of(mod.set { 1, 1 }), kept[1], mod:global("retyped")[1] },
    { 133, 133, 2 }
  )
  raises(function()
    return retyped[1]
  end, "changed its type")
  raises(function()
    retyped[1] = 1
  end, "changed its type")
end

function T.test_signatures_and_layouts_are_checked_again()
  local source = "struct P { %s }; __global__ void read(const P *p, int *out) { *out = p->x; } "
  local mod, write = project { ["main.cu"] = source:format "int x;" .. setter(1) }
  local points, read, set = gpu.array({ { 7 } }, mod:type "P"), mod.read { 1, 1 }, mod.set { 1, 1 }
  write("main.cu", source:format "int w, x;")
  lu.assertTrue(mod:reload())
  raises(function()
    read(points, gpu.null)
  end, "layout")
  raises(function()
    set(gpu.null)
  end, "no kernel 'set'")
end

function T.test_instantiations_are_reloaded_too()
  local source = "template <int N> __global__ void set(int *out) { *out = %s; }"
  local mod, write = project { ["main.cu"] = source:format "N" }
  local one, two = mod["set<1>"] { 1, 1 }, mod["set<2>"] { 1, 1 }
  write("main.cu", "__device__ int total; " .. source:format "total += 10 * N")
  lu.assertTrue(mod:reload())
  lu.assertEquals({ result_of(one), result_of(two) }, { 10, 30 })
  write("main.cu", source:format "N; static_assert(N == 1)")
  lu.assertNil(mod:reload())
  lu.assertEquals(result_of(two), 50)
  write("main.cu", "__global__ void other() {}")
  lu.assertTrue(mod:reload())
end

function T.test_a_ptx_file()
  local path = support.write_file(support.folder() .. "/code.ptx", gpu.compile(setter(1)):ptx())
  local mod = gpu.load(path)
  lu.assertFalse(mod:reload())
  support.write_file(path, gpu.compile(setter(2)):ptx())
  lu.assertTrue(mod:reload())
  lu.assertEquals(result_of(mod.set { 1, 1 }), 2)
end

return T
