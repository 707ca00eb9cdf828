-- What compiles, what the messages say, and how NVRTC is found and run.

local gpu = require "gpulua"
local support = require "support"
local lu = support.luaunit

local tests = {}

local function this_line()
  return debug.getinfo(2, "l").currentline
end

-- The value of a C++ expression in a kernel that follows the given text.
local function evaluate(before, expression, options)
  local source = ("%s\n__global__ void k(double *out) { *out = %s; }"):format(before, expression)
  local mod, out = gpu.compile(source, options), gpu.zeros(1, "float64")
  lu.assertEquals(mod:log(), "")
  mod.k { 1, 1 }(out)
  return out[1]
end

local function assert_refused(source, ...)
  return support.assert_raises(function()
    gpu.compile(source)
  end, ...)
end

local function includes(names)
  return (names:gsub("%s*(%S+)%s*", "#include <%1>\n"))
end

local standard_headers = includes [[
  stdint.h stddef.h stdio.h stdlib.h string.h math.h float.h limits.h assert.h cstdint cstddef
  cstdio cstdlib cstring cmath cfloat climits cassert limits type_traits utility algorithm array
  cuda_runtime.h
]]
local float_max = string.unpack("f", string.pack("I4", 0x7f7fffff))

function tests.test_common_names_need_no_include()
  lu.assertEquals(evaluate("", "FLT_MAX"), float_max)
  lu.assertEquals(evaluate("constexpr float top = INFINITY;", "top"), math.huge)
  lu.assertEquals(evaluate("", "M_PI"), math.pi)
  lu.assertEquals(evaluate("", "(uint32_t)-1"), 2 ^ 32 - 1)
  lu.assertEquals(evaluate("", "sqrt(16) + fmax(1.5f, 0.0)"), 5.5)
end

function tests.test_standard_headers_give_right_values()
  for expression, expected in pairs {
    ["FLT_MAX"] = float_max,
    ["DBL_EPSILON"] = 2 ^ -52,
    ["std::numeric_limits<float>::lowest()"] = -float_max,
    ["std::numeric_limits<std::int16_t>::min()"] = -32768,
    ["std::is_same_v<std::make_unsigned_t<std::decay_t<const int &>>, unsigned>"] = 1,
    ["std::max(std::sqrt(4.0f), std::array<float, 2> { 1, 0 }[0])"] = 2,
  } do
    lu.assertEquals(evaluate(standard_headers, expression), expected, expression)
  end
end

function tests.test_toolkit_headers_compile_with_the_standard_ones()
  local toolkit = includes [[
    cuda_fp16.h cuda_bf16.h mma.h cooperative_groups.h cub/cub.cuh curand_kernel.h cuda/std/limits
  ]]
  for _, headers in ipairs { toolkit .. standard_headers, standard_headers .. toolkit } do
    local mod = gpu.compile(headers .. "__global__ void k(uint64_t n, curandState *) {}")
    lu.assertEquals(mod:kernels(), { "k" })
    lu.assertEquals(mod:log(), "")
  end
end

function tests.test_the_users_own_definitions_win()
  local own = "typedef long int64_t; typedef short uint;\n#define M_PI 3\n#define FLT_MAX 4"
  lu.assertEquals(evaluate(own, "sizeof(int64_t) + sizeof(uint) + M_PI + FLT_MAX"), 17)
end

function tests.test_short_macro_names_break_no_built_in_header()
  local options = { defines = { T = "float", N = 3, U = 1, x = 2 } }
  lu.assertEquals(evaluate(standard_headers, "sizeof(T) * N + U + x", options), 15)
end

function tests.test_subnormals_are_kept()
  local kernel = gpu.kernel "__global__ void k(float *x) { *x *= 0.5f; }"
  local x = gpu.array { 2 ^ -130 }
  kernel { 1, 1 }(x)
  lu.assertEquals(x[1], 2 ^ -131)
end

function tests.test_names_with_the_compilers_own_prefix_are_kept()
  local mod = gpu.compile [[
    __global__ void _INTERNAL_a() {}
    namespace _INTERNALS { __global__ void _GLOBAL__Nb() {} }
    namespace { __global__ void _INTERNAL_c() {} }
    namespace ns { struct S; }
    template <class T> __global__ void _INTERNAL_d() {}
    template __global__ void _INTERNAL_d<ns::S>();
    static __device__ int _INTERNAL_e = 5;
    __device__ int _ZZtop = 6;
    __global__ void use(int *out) { *out = _INTERNAL_e++; }]]
  lu.assertItemsEquals(
    mod:kernels(),
    { "_INTERNAL_a", "_INTERNALS::_GLOBAL__Nb", "_INTERNAL_c", "_INTERNAL_d<ns::S>", "use" }
  )
  lu.assertEquals({ mod:global("_INTERNAL_e")[1], mod:global("_ZZtop")[1] }, { 5, 6 })
end

function tests.test_an_error_names_the_lua_line_and_shows_the_source()
  local line = this_line() + 3
  local source = [=[
    __global__ void k(int *p) {
      *p = missing;
    }]=]
  local place = ("test_compile.lua(%d): error"):format(line)
  local message = assert_refused(source, place, "\n        *p = missing;\n             ^")
  lu.assertNotStrContains(message, "<gpulua>")
end

function tests.test_a_script_with_no_file_has_its_lines_named_too()
  local good = "[[\n__global__ void k() {\n  ;\n}]]"
  local bad = good:gsub(";", "missing;")
  for _, script in ipairs {
    "gpu.kernel " .. bad,
    "\n\ngpu.kernel(" .. bad .. ",\n{})",
    "gpu.kernel [[__global__ void k() {\n missing; }]]",
    "\ngpu.kernel '__global__ void k() { missing; }'",
    "local bad = " .. bad .. "\nlocal good = " .. good .. "\ngpu.kernel(good) gpu.kernel(bad)",
    "local t = {}\nt.bad = " .. bad .. "\nlocal function f() gpu.kernel(t.bad) end\nf()",
    ("local _ = 0.5\n"):rep(100) .. ("\n"):rep(300) .. "gpu.kernel " .. bad,
  } do
    local _, breaks = script:match("(.*)missing"):gsub("\n", "")
    for chunk, name in pairs { ["@data.pak/a.lua"] = "data.pak/a.lua", ["=a"] = "a" } do
      local _, message = pcall(load("local gpu = ... " .. script, chunk), gpu)
      support.assert_contains(message, (" %s(%d): error"):format(name, breaks + 1))
    end
  end
  local built = "local gpu = ...\n\ngpu.kernel(('\\n%s;'):format 'missing')"
  support.assert_contains(select(2, pcall(load(built, "@data.pak/a.lua"), gpu)), "source(2): error")
end

function tests.test_a_missing_toolkit_header_names_the_lua_line()
  local place = ("test_compile.lua(%d)"):format(this_line() + 1)
  assert_refused("#include <cub/no_such_header.cuh>", place, "no_such_header")
end

function tests.test_an_unfinished_source_names_its_last_line()
  local path = support.write_file(support.folder() .. "/open.cu", "__global__ void k() {\n;\n;\n")
  support.assert_raises(function()
    gpu.load(path)
  end, 'open.cu(3): error: expected a "}"')
end

function tests.test_a_failed_instantiation_says_why()
  local mod = gpu.compile "template <class T> __global__ void k(T *p) { p->field = 1; }"
  for name, cause in pairs { ["k<int>"] = "T=int", ["k<Absent>"] = '"Absent" is undefined' } do
    local message = support.assert_raises(function()
      return mod[name]
    end, cause)
    lu.assertNotStrContains(message, "__nv_")
  end
end

function tests.test_special_characters_in_a_path_stay_text()
  local folder = support.folder() .. [[/a "b" \n é%s]]
  support.write_file(folder .. "/value.h", "#define VALUE 3\n")
  local good = '#include "value.h"\n__global__ void k(int *p) { *p = VALUE; }'
  local mod, out = gpu.load(support.write_file(folder .. "/good.cu", good)), gpu.zeros(1, "int32")
  mod.k { 1, 1 }(out)
  lu.assertEquals(out[1], 3)
  lu.assertNotEquals(mod:cubin(), "")
  support.assert_raises(function()
    gpu.load(support.write_file(folder .. "/bad.cu", "\nint x = y;"))
  end, folder .. "/bad.cu(2): error")
end

function tests.test_a_bom_and_crlf_work_in_sources_and_headers()
  local function windows(text)
    return "\u{FEFF}" .. text:gsub("\n", "\r\n")
  end
  local folder = support.folder()
  support.write_file(folder .. "/disk.h", windows "#define A \\\n 1\n")
  local options = { include = { folder }, headers = { ["given.h"] = windows "#define B 2\n" } }
  lu.assertEquals(evaluate(windows '#include "disk.h"\n#include <given.h>\n', "A + B", options), 3)
end

function tests.test_pasted_characters_are_named()
  assert_refused("__global__\u{A0}void k() {}", "non-breaking space")
  assert_refused("__global__ void k() { printf(\u{201C}hi\u{201D}); }", "curly quote")
  lu.assertEquals(evaluate("// \u{201C}fine\u{A0}here\u{201D}", 'sizeof("\u{A0}")'), 3)
end

function tests.test_what_is_not_source_text_is_refused()
  assert_refused("__global__ void k() {}\n\0", "(2)", "NUL")
  local folder = support.folder()
  support.shell(("cd %s && truncate -s 65M huge.h && mkfifo pipe.h"):format(support.quote(folder)))
  assert_refused(('#include "%s/huge.h"'):format(folder), "huge.h", "64 MiB")
  assert_refused(('#include "%s/pipe.h"'):format(folder), "pipe.h", "not a regular file")
end

function tests.test_a_binary_file_is_reported_as_binary()
  local folder = support.folder()
  for name, case in pairs {
    ["a.bin"] = { "P\237U\186\1\0", "a fatbin", "link = " },
    ["a.o"] = { "\127ELF\2\1\1\0", "machine code", "link = " },
    ["a.a"] = { "!<arch>\n", "an archive", "link = " },
    ["a.png"] = { "\137PNG\r\n\26\n\0\0\0\r", "not text" },
  } do
    local message = support.assert_raises(function()
      gpu.load(support.write_file(folder .. "/" .. name, case[1]))
    end, name, table.unpack(case, 2))
    lu.assertNotStrContains(message, "UTF")
  end
  for _, text in ipairs { "\255\254i\0n\0", "i\0n\0t\0", "\0i\0n\0t" } do
    assert_refused(text, "UTF-16", "save it as UTF-8")
  end
end

function tests.test_a_header_matters_only_if_the_preprocessor_reads_it()
  local folder = support.folder()
  support.write_file(folder .. "/wide.h", "\255\254#\0d\0")
  support.shell(("cd %s && truncate -s 65M huge.h && mkfifo pipe.h"):format(support.quote(folder)))
  local options = { include = { folder }, headers = { ["given.h"] = "\0" } }
  local skipped = "#if 0\n" .. includes "wide.h huge.h pipe.h given.h" .. "#endif\n"
  local tested = "#if __has_include(<wide.h>)\n#define VALUE 1\n#endif"
  lu.assertEquals(evaluate(skipped .. tested, "VALUE", options), 1)
  lu.assertFalse(gpu.compile(skipped, options):reload())
  support.assert_raises(function()
    gpu.compile("#include <wide.h>", options)
  end, "wide.h(1)", "save it as UTF-8")
end

function tests.test_headers_in_memory_are_found_as_files_would_be()
  local headers = {
    ["a/b/top.h"] = '#include "../up.h"\n#include "./near.h"\n#include "../../root.h"\n#include <mma.h>',
    ["a/b/near.h"] = "#define NEAR 1",
    ["a/b/mma.h"] = "#error not the toolkit's",
    ["a/up.h"] = "#define UP 20",
    ["./root.h"] = "#pragma once\nstruct Once {};\n#define ROOT 300",
  }
  local source = '#include "a//b/top.h"\n#include "a/../root.h"\n#include <root.h>'
  lu.assertEquals(evaluate(source, "NEAR + UP + ROOT", { headers = headers }), 321)
end

function tests.test_a_macro_include_changes_no_other_include()
  local folder, out = support.folder(), gpu.zeros(1, "int32")
  for name, text in pairs {
    ["cuda_fp16.h"] = "#error not the toolkit's",
    ["first.h"] = "#pragma once\nstruct First {};",
    ["value.h"] = "#define OUTER 10",
    ["lib/cuda_bf16.h"] = "#error not the toolkit's",
    ["lib/value.h"] = "#define INNER 2",
    ["lib/top.h"] = "#pragma once\nstruct Top {};\n#include <cuda_bf16.h>\n#include QUOTE(value.h)",
    ["main.cu"] = [[
      #define QUOTE(name) #name
      #include QUOTE(first.h)
      #include "first.h"
      #include "lib/top.h"
      #include QUOTE(lib/../lib/top.h)
      #include QUOTE(value.h)
      #include <cuda_fp16.h>
      __global__ void k(int *out) { *out = OUTER + INNER; }]],
  } do
    support.write_file(folder .. "/" .. name, text)
  end
  gpu.load(folder .. "/main.cu").k { 1, 1 }(out)
  lu.assertEquals(out[1], 12)
end

function tests.test_sources_and_headers_are_limited_to_64_mib()
  local text = (" "):rep(64 * 1024 * 1024 + 1)
  assert_refused(text, "source", "64 MiB")
  support.assert_raises(function()
    gpu.compile('#include "a.h"', { headers = { ["a.h"] = text } })
  end, "a.h", "64 MiB")
  local path = support.write_file(support.folder() .. "/huge.cu", "")
  support.shell("truncate -s 65M " .. support.quote(path))
  support.assert_raises(function()
    gpu.load(path)
  end, "huge.cu", "64 MiB")
end

function tests.test_headers_are_found_as_a_preprocessor_finds_them()
  local folder = support.folder()
  for name, text in pairs {
    ["a/top.h"] = '#include "same.h"\n#include "../once.h"\n',
    ["a/same.h"] = "#define A 1\n",
    ["b/top.h"] = '#include "same.h"\n#include <once.h>\n',
    ["b/same.h"] = "#define B 20\n",
    ["once.h"] = '#pragma once\n#include "once.h"\nstruct Once {};\n',
    ["math.h"] = "#include <math.h>\n#define C 300\n",
    ["chosen.h"] = "#define D 4000\n",
  } do
    support.write_file(folder .. "/" .. name, text)
  end
  local source = [[
    #include "a/top.h"
    #include "b/top.h"
    #include "math.h"
    #if __has_include("chosen.h") && !__has_include("absent.h")
    #include CHOSEN
    #endif
  ]]
  local options = { include = { folder }, defines = { CHOSEN = '"chosen.h"' } }
  lu.assertEquals(evaluate(source, "A + B + C + D", options), 4321)
end

function tests.test_a_macro_include_with_several_definitions_uses_the_active_one()
  local folder = support.folder()
  support.write_file(folder .. "/one.h", "#define VALUE 1\n")
  support.write_file(folder .. "/two.h", "#define VALUE 2\n")
  support.write_file(folder .. "/change.h", '#if CHANGE\n#undef NAME\n#define NAME "two.h"\n#endif')
  local source = '#define NAME "one.h"\n#include "change.h"\n#include NAME'
  for change = 0, 1 do
    local options = { include = { folder }, defines = { CHANGE = change } }
    lu.assertEquals(evaluate(source, "VALUE", options), 1 + change)
  end
end

function tests.test_a_macro_can_test_whether_the_header_in_its_argument_exists()
  local folder = support.folder()
  support.write_file(folder .. "/one.h", "")
  local source = [[
    #define HAS(name) __has_include(name)
    #if HAS("one.h") && !HAS("absent.h")
    #define VALUE 1
    #endif]]
  lu.assertEquals(evaluate(source, "VALUE", { include = { folder } }), 1)
end

function tests.test_reload_follows_a_header_that_a_macro_names()
  for _, top in ipairs {
    '#define NAME "value.h"\n#include NAME',
    "#define QUOTE(name) #name\n#include QUOTE(value.h)",
    "#define QUOTE(name) #name\n#define EXPAND(name) QUOTE(name)\n#define NAME value.h\n#include EXPAND(NAME)",
  } do
    local folder, out = support.folder(), gpu.zeros(1, "int")
    support.write_file(folder .. "/value.h", "#define VALUE 1\n")
    local source = top .. "\n__global__ void k(int *out) { *out = VALUE; }"
    local mod = gpu.compile(source, { include = { folder } })
    support.write_file(folder .. "/value.h", "#define VALUE 2\n")
    lu.assertTrue(mod:reload(), top)
    mod.k { 1, 1 }(out)
    lu.assertEquals(out[1], 2)
  end
end

function tests.test_a_bad_option_or_architecture_is_named()
  for fragment, options in pairs {
    ["--no-such-option"] = { options = { "--no-such-option" } },
    ["-optix-ir"] = { options = { "-optix-ir" } },
    ["-fdevice-time-trace"] = { options = { "-fdevice-time-trace=/absent/trace" } },
    ["arch = "] = { options = { "-arch=sm_80" } },
    ["sm_12"] = { arch = "sm_12" },
  } do
    support.assert_raises(function()
      gpu.compile("", options)
    end, fragment)
  end
end

function tests.test_the_optimisers_remarks_stay_with_the_compile_that_asked()
  local script = [=[
    local source = "__device__ int f(int x) { return x * x; } __global__ void k(int *p) { *p = f(*p); }"
    print(gpu.compile(source, { options = "-opt-info=inline" }):log():find "inlined" ~= nil)
    print(#gpu.compile(source):log())]=]
  lu.assertEquals(support.script(script, { flags = { "--no-cache" } }).out, "true\n0\n")
end

function tests.test_a_cubin_is_made_so_that_an_older_driver_can_load_it()
  lu.assertEquals(gpu.compile("__global__ void k() {}"):cubin():sub(1, 4), "\127ELF")
end

function tests.test_edits_are_seen_once_heavy_includes_are_precompiled()
  local result = support.script(
    [==[
    for value = 1, 4 do
      local header = assert(io.open("value.h", "w"))
      header:write("#define VALUE ", value)
      header:close()
      local out = gpu.zeros(1, "int32")
      gpu.kernel [=[
        #include <cuda/std/type_traits>
        #include "value.h"
        __global__ void k(int *out) { *out = cuda::std::integral_constant<int, VALUE>::value; }
      ]=] { 1, 1 } (out)
      io.write(out[1])
    end]==],
    { flags = { "--no-cache" } }
  )
  lu.assertEquals(result, { out = "1234", err = "", code = 0 })
end

local compile_once = [[print(gpu.kernel("__global__ void k() {}").name)]]

function tests.test_without_nvrtc_the_places_tried_are_listed()
  local empty = support.folder()
  local result = support.script(compile_once, { env = { GPULUA_CUDA_HOME = empty } })
  lu.assertEquals(result.code, 1)
  support.assert_contains(result.err, "NVRTC", "not found", empty .. " (GPULUA_CUDA_HOME)")
end

function tests.test_a_broken_nvrtc_is_named()
  local root = support.folder()
  support.write_file(root .. "/lib/libnvrtc.so.13", "not a library")
  support.write_file(root .. "/lib/libnvrtc-builtins.so.13.0", "not a library")
  local result = support.script(compile_once, { env = { GPULUA_CUDA_HOME = root } })
  support.assert_contains(result.err, "cannot load NVRTC", "/lib/libnvrtc.so.13")
end

-- Lua for a script whose `helpers()` gives the process ids of its compile helpers.
local with_helpers = [[
  local pid = io.open("/proc/self/stat"):read "n"
  local function helpers()
    local found = {}
    local children = io.popen("grep -ls '^PPid:." .. pid .. "$' /proc/*/status"):read "a"
    for child in children:gmatch "%d+" do
      local command = io.open("/proc/" .. child .. "/cmdline")
      found[#found + 1] = command and command:read("a"):find "compile%-helper" and child or nil
    end
    return table.concat(found, " ")
  end
  gpu.compile "__global__ void first() {}"
  -- Runs the command in the background, once a helper has used another 0.1 s of processor time.
  local function when_compiling(command)
    local ticks = "$(cut -d ' ' -f 14 /proc/" .. helpers():match "%d+" .. "/stat)"
    local line = "idle=%s; (while [ %s -lt $((idle + 10)) ]; do sleep 0.05; done; %s) &"
    os.execute(line:format(ticks, ticks, command))
  end
  -- Takes minutes, unless it is stopped.
  local slow = "constexpr long f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }\n"
    .. ("static_assert(f(22) > 0);\n"):rep(20000)
]]

local function run_with_helpers(script)
  return support.script(with_helpers .. script, { flags = { "--no-cache" } })
end

local function is_running(pid)
  local file = io.open("/proc/" .. pid .. "/stat")
  local status = file and file:read "a"
  return status ~= nil and status:match "%) (%a)" ~= "Z"
end

-- The paths of the NVRTC in use and of its builtins.
local function find_nvrtc()
  local maps =
    run_with_helpers [[print(io.open("/proc/" .. helpers():match "%d+" .. "/maps"):read "a")]]
  return maps.out:match "/[^\n]*libnvrtc%.so%S*", maps.out:match "/[^\n]*libnvrtc%-builtins%S*"
end

-- Makes a toolkit with no headers and returns its folder. Its NVRTC is built from the C source, and
-- takes every other function from the real NVRTC.
local function make_toolkit(source)
  support.need_program "cc"
  local library, builtins = find_nvrtc()
  local root = support.folder()
  support.write_file(root .. "/lib/own.c", source)
  local link =
    "cd %s/lib && ln -s %s && cc -shared -fPIC own.c -o %s -Wl,--no-as-needed %s -Wl,-rpath,%s"
  local made = support.shell(
    link:format(
      support.quote(root),
      support.quote(builtins),
      library:match "libnvrtc%.so%.%d+",
      support.quote(library),
      support.quote(library:match "(.*)/")
    )
  )
  lu.assertEquals(made.code, 0, made.err)
  return root
end

-- The last script compiles five times in one process, so its later compiles use a precompiled
-- header.
function tests.test_a_toolkit_header_that_is_edited_in_place_is_seen()
  local root = make_toolkit ""
  support.write_file(root .. "/include/cuda_fp16.h", "")
  support.write_file(root .. "/include/cuda/outer", '#pragma once\n#include "../cuda/in/inner.h"')
  support.write_file(root .. "/include/cuda/in/inner.h", '#include "../outer"\n#include <value.h>')
  local script = [==[
    for value in os.getenv("VALUES"):gmatch "%d+" do
      local header = assert(io.open("include/value.h", "w"))
      header:write("#define VALUE ", value)
      header:close()
      local out = gpu.zeros(1, "int32")
      gpu.kernel [=[
        #include <cuda/outer>
        __global__ void k(int *out) { *out = VALUE; }
      ]=] { 1, 1 } (out)
      io.write(out[1], " ")
    end]==]
  support.write_file(root .. "/include/value.h", "")
  for _, values in ipairs { "1 ", "22 ", "333 4444 55555 666666 7777777 " } do
    local env = { GPULUA_CUDA_HOME = root, GPULUA_CACHE_DIR = root .. "/cache", VALUES = values }
    local result = support.script(script, { folder = root, env = env })
    lu.assertEquals(result.out, values, result.err)
  end
end

function tests.test_a_source_inside_the_toolkits_header_folder_has_its_kernels()
  local root = make_toolkit ""
  support.write_file(root .. "/include/cuda_fp16.h", "")
  support.write_file(root .. "/include/mine/k.cu", "__global__ void k() {}")
  local result = support.script(
    [[print(table.unpack(gpu.load("include/mine/k.cu"):kernels()))]],
    { folder = root, env = { GPULUA_CUDA_HOME = root }, flags = { "--no-cache" } }
  )
  lu.assertEquals(result, { out = "k\n", err = "", code = 0 })
end

function tests.test_a_device_newer_than_nvrtc_is_given_ptx()
  lu.skipIf(gpu.device().info.compute_capability < 8, "needs compute capability 8.0")
  local root = make_toolkit [[
    int nvrtcGetNumSupportedArchs(int *count) { *count = 1; return 0; }
    int nvrtcGetSupportedArchs(int *archs) { *archs = 75; return 0; }
  ]]
  local result = support.script(
    [[
      local mod, out = gpu.compile "__global__ void k(int *out) { *out = __CUDA_ARCH__; }", gpu.zeros(1, "int")
      mod.k { 1, 1 } (out)
      print(out[1], pcall(mod.cubin, mod))
    ]],
    { env = { GPULUA_CUDA_HOME = root }, flags = { "--no-cache" } }
  )
  support.assert_contains(result.out .. result.err, "750\tfalse", "only PTX")
end

function tests.test_nvrtc_is_found_in_the_layouts_of_pip_and_conda()
  local library, builtins = find_nvrtc()
  local packages = "lib/python3.12/site-packages/nvidia/"
  for _, layout in ipairs {
    packages .. "cu13/lib",
    packages .. "cuda_nvrtc/lib",
    "targets/x86_64-linux/lib",
  } do
    local root = support.folder() .. "/env [1]"
    local folder = support.quote(root .. "/" .. layout)
    local name = library:match "libnvrtc%.so%.%d+"
    support.shell(
      ("mkdir -p %s && cd %s && ln -s %s %s && ln -s %s"):format(
        folder,
        folder,
        support.quote(library),
        name,
        support.quote(builtins)
      )
    )
    local result =
      support.script(compile_once, { env = { GPULUA_CUDA_HOME = root }, flags = { "--no-cache" } })
    lu.assertEquals(result, { out = "k\n", err = "", code = 0 })
  end
end

function tests.test_a_crash_of_the_compiler_is_an_error_and_the_next_compile_works()
  local result = run_with_helpers([[
    when_compiling("kill -KILL " .. helpers())
    print(pcall(gpu.compile, slow))
  ]] .. compile_once)
  lu.assertStrMatches(result.out, "false.*the compiler crashed.*\nk\n")
end

function tests.test_an_interrupt_stops_a_compile()
  local result = run_with_helpers [[
    when_compiling("kill -INT " .. pid)
    gpu.compile(slow)
  ]]
  support.assert_contains(result.err, "interrupted")
end

function tests.test_helpers_do_not_outlive_a_killed_command()
  local script = with_helpers
    .. [[
    io.stdout:write(helpers()):flush()
    when_compiling("kill -KILL " .. pid)
    gpu.compile(slow)
  ]]
  -- "; true" keeps the inner shell alive, so its "Killed" message goes to the captured stderr.
  local result = support.shell(support.quote(support.command) .. " --no-cache -; true", script)
  lu.assertStrMatches(result.out, "%d+ %d+")
  for pid in result.out:gmatch "%d+" do
    for _ = 1, 600 do
      if is_running(pid) then
        os.execute "sleep 0.1"
      end
    end
    lu.assertFalse(is_running(pid))
  end
end

function tests.test_a_define_keeps_its_kind_of_number()
  support.need_integers()
  local out = gpu.zeros(2)
  local source = "__global__ void k(float *out) { out[0] = WHOLE / 4; out[1] = FLOAT / 4; }"
  gpu.kernel(source, { defines = { WHOLE = 2, FLOAT = 2.0 } }) { 1, 1 }(out)
  lu.assertEquals(out:table(), { 0, 0.5 })
end

return tests
