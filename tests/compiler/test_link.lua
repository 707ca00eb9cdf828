-- The `link` option: separate compilation, link-time optimisation, and launches from a kernel.

local gpu = require "gpulua"
local support = require "support"
local lu, raises, contains = support.luaunit, support.assert_raises, support.assert_contains
local result_of = support.result_of

local T = {}

local CALLER = [=[
__device__ int twice(int x);
__global__ void run(int *out) { *out = twice(21); }]=]
local TWICE = "__device__ int twice(int x) { return 2 * x; }"

local function file(name, text)
  return support.write_file(support.folder() .. "/" .. name, text)
end

local function refused(source, options, ...)
  return raises(function()
    gpu.compile(source, options)
  end, ...)
end

-- For a source that is meant to give warnings, which mod:log() still has.
local function compile_quietly(source, options)
  return support.with_warn(nil, function()
    return (gpu.compile(source, options))
  end)
end

-- On the CPU device, code for a GPU can still be compiled and linked.
local function gpu_arch()
  return ("sm_%.0f"):format(support.on_gpu() and 10 * gpu.device().info.compute_capability or 90)
end

-- A cubin's executable sections. The rest of it records paths and the options as they were given.
local function machine_code(cubin)
  local SECTION_SIZE, EXECUTABLE = 64, 4
  local first, count = string.unpack("<I8", cubin, 41), string.unpack("<I2", cubin, 61)
  local sections = {}
  for at = first + 1, first + count * SECTION_SIZE, SECTION_SIZE do
    local flags, _, offset, size = string.unpack("<I8I8I8I8", cubin, at + 8)
    if flags % (2 * EXECUTABLE) >= EXECUTABLE then
      sections[#sections + 1] = cubin:sub(offset + 1, offset + size)
    end
  end
  return table.concat(sections)
end

local function assert_gives_on_a_gpu(kernel, expected)
  lu.assertEquals(kernel.module:cubin():sub(1, 4), "\127ELF")
  if support.on_gpu() then
    lu.assertEquals(result_of(kernel), expected)
  else
    raises(function()
      result_of(kernel)
    end, "needs a GPU")
  end
end

-- Skips unless the tool is of NVRTC's release, since one release may not read another's code.
local function need_tool(name)
  local release = gpu.compile(""):ptx():match "release %d+%.%d+"
  lu.skipIf(
    not support.shell(name .. " --version").out:find(release, 1, true),
    "needs " .. name .. " " .. release
  )
end

-- Runs a command in the file's folder, and gives that folder.
local function assert_runs_beside(path, command)
  local folder = path:match "(.*)/"
  local result = support.shell(("cd %s && %s"):format(support.quote(folder), command))
  lu.assertEquals(result.code, 0, result.err)
  return folder
end

function T.test_a_module_of_functions_is_a_library()
  local library = gpu.compile(TWICE)
  local run = gpu.kernel(CALLER, { link = { library } })
  lu.assertEquals(result_of(gpu.kernel(CALLER, { link = library })), 42)
  library:free()
  lu.assertEquals(result_of(run), 42)
  lu.assertEquals(run.module:cubin():sub(1, 4), "\127ELF")
  refused(CALLER, { link = { library } }, "freed")
end

function T.test_a_file_takes_the_options_and_a_module_keeps_its_own()
  local source = '#include "factor.h"\n__device__ int twice(int x) { return FACTOR * x + EXTRA; }'
  local path = file("twice.cu", source)
  support.write_file(path:gsub("twice%.cu$", "factor.h"), "#define FACTOR 2")
  local library = gpu.load(path, { defines = { EXTRA = 200 } })
  lu.assertEquals(
    result_of(gpu.kernel(CALLER, { link = { path }, defines = { EXTRA = 100 } })),
    142
  )
  lu.assertEquals(
    result_of(gpu.kernel(CALLER, { link = { library }, defines = { EXTRA = 100 } })),
    242
  )
end

function T.test_ptx_links_on_either_side()
  local relocatable = { options = "-rdc=true" }
  local library = file("twice.ptx", gpu.compile(TWICE, relocatable):ptx())
  local caller = file("caller.ptx", gpu.compile(CALLER, relocatable):ptx())
  lu.assertEquals(result_of(gpu.kernel(CALLER, { link = { library } })), 42)
  lu.assertEquals(result_of(gpu.load(caller, { link = { library } }).run), 42)
  lu.assertEquals(result_of(gpu.load(caller, { link = { gpu.compile(TWICE) } }).run), 42)
end

function T.test_a_library_that_two_others_need_is_linked_once()
  local base = gpu.compile(TWICE)
  local function user(name)
    local source = "__device__ int twice(int); __device__ int %s(int x) { return twice(x) + 1; }"
    return gpu.compile(source:format(name), { link = { base } })
  end
  local source =
    "__device__ int a(int), b(int); __global__ void run(int *out) { *out = a(1) + b(10); }"
  lu.assertEquals(result_of(gpu.kernel(source, { link = { user "a", user "b", base } })), 24)
end

function T.test_relocatable_code_may_wait_for_a_later_link()
  local open = gpu.compile(CALLER, { options = "-rdc=true" })
  raises(function()
    result_of(open.run)
  end, "yet to be linked", "twice(int)")
  lu.assertEquals(result_of(gpu.compile(TWICE, { link = { open } }).run), 42)
end

function T.test_kernels_and_globals_of_inputs_are_typed()
  local library = gpu.compile [=[
    struct Range { short low, high; };
    __device__ Range range = { 3, 4 };
    __constant__ float weights[2];
    __global__ void widen(short by) { range.high += by; }]=]
  local mod = gpu.compile(
    [=[
    struct Range { short low, high; };
    extern __device__ Range range;
    extern __constant__ float weights[2];
    __global__ void run(int *out) { *out = range.high * weights[1]; }]=],
    { link = { library } }
  )
  lu.assertEquals(mod:kernels(), { "run", "widen" })
  lu.assertEquals(mod.widen.params, { { name = "by", type = "short" } })
  mod:global("weights"):copy { 0, 10 }
  mod.widen { 1, 1 }(2)
  lu.assertEquals(result_of(mod.run), 60)
  lu.assertEquals(mod:global("range")[1].high, 6)
  lu.assertEquals(library:global("range")[1].high, 4)
  lu.assertEquals(mod:type("Range").size, 4)
end

function T.test_file_local_names_stay_apart_and_templates_are_shared()
  local common = [=[
    static __device__ int own = OWN;
    namespace { __device__ int hidden = OWN; }
    static __device__ __noinline__ int step() { return own++ + hidden++; }
    template <class T> __device__ T calls = 1000;
    template <class T> __device__ __noinline__ T count() { return calls<T>++; }
  ]=]
  local library = gpu.compile(common .. "__device__ int other() { count<int>(); return step(); }", {
    defines = { OWN = 100 },
  })
  local source = common
    .. "__device__ int other(); __global__ void run(int *out) { *out = step() + other(); *out += count<int>(); }"
  for _, options in ipairs { {}, { options = "-dlto" }, { arch = "compute_75" } } do
    options.link, options.defines = library, { OWN = 10 }
    local mod = gpu.compile(source, options)
    lu.assertEquals(result_of(mod.run), 20 + 200 + 1001)
    lu.assertEquals(result_of(mod.run), 22 + 202 + 1003)
    lu.assertEquals({ mod:global("own")[1], mod:global("hidden")[1] }, { 12, 12 })
  end
end

local function counter(name, start)
  return ([=[
    static __device__ int own = START;
    static __device__ __noinline__ int step() { static int calls = START; return own++ + calls++; }
    __device__ int NAME() { return step(); }
  ]=]):gsub("%u+", { NAME = name, START = start }) .. ""
end

function T.test_file_local_variables_of_one_name_each_outlast_a_reload()
  local main = [=[
    __device__ int first(), second();
    template <int> __global__ void run(int *out) { *out = first() + second(); }]=]
  for _, options in ipairs { {}, { options = "-dlto" }, { arch = "compute_75" } } do
    local first = file("first.cu", counter("first", 10))
    local second = file("second.cu", "__device__ int second() { return 0; }")
    options.link = { first, second }
    local mod = gpu.compile(main, options)
    lu.assertEquals(result_of(mod["run<1>"]), 10 + 10)
    local own = mod:global "own"

    support.write_file(second, counter("second", 1000))
    lu.assertTrue(mod:reload())
    lu.assertEquals(result_of(mod["run<1>"]), 11 + 11 + 1000 + 1000)
    lu.assertEquals(result_of(mod["run<2>"]), 12 + 12 + 1001 + 1001)
    support.write_file(first, "__device__ int unrelated;\n" .. counter("first", 10))
    lu.assertTrue(mod:reload())
    lu.assertEquals(result_of(mod["run<2>"]), 13 + 13 + 1002 + 1002)
    lu.assertEquals(own[1], 14)
    raises(function()
      mod:global "own"
    end, "several static variables named 'own'")
  end
end

function T.test_a_static_name_that_machine_code_shares_is_refused()
  need_tool "ptxas"
  local ptx = gpu.compile(counter("first", 1), { options = "-rdc=true" }):ptx()
  local path, arch = file("first.ptx", ptx), gpu_arch()
  assert_runs_beside(path, "ptxas -c first.ptx -o first.ptx.cubin -arch=" .. arch)
  refused(
    counter("second", 2),
    { link = path .. ".cubin", arch = arch },
    "first.ptx.cubin",
    "static 'own'"
  )
end

function T.test_two_of_nvccs_files_may_have_statics_of_one_name()
  need_tool "nvcc"
  local options = { link = {}, arch = gpu_arch() }
  for i, name in ipairs { "first", "second" } do
    local path = file("counter.cu", counter(name, i))
    local folder = assert_runs_beside(path, "nvcc -rdc=true -cubin counter.cu -arch=" .. gpu_arch())
    options.link[i] = folder .. "/counter.cubin"
  end
  local main =
    "__device__ int first(), second(); __global__ void run(int *out) { *out = first() + second(); }"
  assert_gives_on_a_gpu(gpu.kernel(counter("third", 3) .. main, options), 2 + 4)
end

function T.test_the_static_variables_of_nvccs_code_outlast_a_reload()
  need_tool "nvcc"
  local main = "__device__ int count(); __global__ void run(int *out) { *out = count(); }"
  local format = support.on_gpu() and "cubin" or "ptx"
  local arch = support.on_gpu() and gpu_arch() or "sm_80"
  local command = ("nvcc -rdc=true -arch=%s -%s counter.cu"):format(arch, format)
  local folder = assert_runs_beside(file("counter.cu", counter("count", 10)), command)
  local path = file("main.cu", main)
  local mod = gpu.load(path, { link = folder .. "/counter." .. format })
  lu.assertEquals(result_of(mod.run), 10 + 10)
  support.write_file(path, main .. " // edited")
  lu.assertTrue(mod:reload())
  lu.assertEquals(result_of(mod.run), 11 + 11)
end

function T.test_templates_function_pointers_and_shared_memory_work_across_inputs()
  local library = gpu.compile [=[
    extern __shared__ int scratch[];
    __device__ int twice(int x) { scratch[1] = x; return 2 * scratch[1]; }
    __device__ int (*chosen)(int) = twice;]=]
  local mod = gpu.compile(
    [=[
    extern __device__ int (*chosen)(int);
    template <int N> __global__ void run(int *out) { *out = chosen(N); }]=],
    { link = { library } }
  )
  local out = gpu.zeros(1, "int")
  mod["run<8>"] { 1, 1, 8 }(out)
  lu.assertEquals(out[1], 16)
  raises(function()
    mod["run<8>"] { 1, 1 }(out)
  end, "extern __shared__")
end

-- A GPU that is newer than NVRTC is given this PTX, so it must be valid.
function T.test_the_joined_ptx_assembles()
  need_tool "ptxas"
  local common = [=[
    template <class T> __device__ T total = 1;
    template <class T> __device__ __noinline__ T count() { printf("counted"); return total<T>++; }
    __device__ int first(), second();
  ]=]
  local mod = gpu.compile(
    common
      .. "extern __device__ int g; __device__ int first() { return g + count<int>(); } __global__ void run() { second(); }",
    {
      link = gpu.compile(
        common .. "__device__ int g; __device__ int second() { return first() + count<int>(); }"
      ),
      arch = "compute_80",
    }
  )
  assert_runs_beside(file("joined.ptx", mod:ptx()), "ptxas -arch=sm_80 joined.ptx -o joined.cubin")
end

function T.test_each_input_prints_its_own_text()
  local result = support.script [==[
    local library = gpu.compile [=[__device__ void greet() { printf("library\n"); }]=]
    gpu.kernel([=[__device__ void greet();
      __global__ void run() { printf("kernel\n"); greet(); }]=], { link = library }) { 1, 1 } ()]==]
  lu.assertEquals(result.out, "kernel\nlibrary\n", result.err)
end

function T.test_a_fault_names_the_line_of_the_linked_file()
  local folder = support.folder()
  support.write_file(folder .. "/poke.cu", "\n\n__device__ void poke(int *p) {\n  p[64] = 1;\n}")
  local script = [==[
    local run = gpu.kernel([=[__device__ void poke(int *);
      __global__ void run(int *out) { poke(out); }]=], { link = "poke.cu" })
    run { 1, 1 } (gpu.zeros(1, "int"))]==]
  for _, flag in ipairs { "--device=cpu", "--check" } do
    contains(support.script(script, { folder = folder, flags = { flag } }).err, "poke.cu:4")
  end
end

function T.test_lto_inlines_across_inputs()
  local function cubin(options)
    return gpu
      .compile(CALLER, { link = { gpu.compile(TWICE) }, arch = gpu_arch(), options = options })
      :cubin()
  end
  contains(cubin {}, ".text._Z5twicei")
  lu.assertNotStrContains(cubin { "-dlto" }, ".text._Z5twicei")
  lu.assertEquals(
    result_of(gpu.kernel(CALLER, { link = { file("twice.cu", TWICE) }, options = "-dlto" })),
    42
  )
  lu.assertEquals(result_of(gpu.kernel(TWICE .. CALLER, { options = "-dlto" })), 42)
end

function T.test_lto_passes_code_generation_options_to_the_linker()
  local source = [=[
    __device__ __noinline__ int pick(const int *in) {
      int slots[64];
      for (int i = 0; i < *in; i++) slots[i] = i * i;
      return slots[in[1]];
    }
    __global__ void run(int *out) { *out = pick(out); }]=]
  local function code(...)
    return machine_code(gpu.compile(source, { arch = gpu_arch(), options = { ... } }):cubin())
  end
  local protect = "--device-stack-protector="
  lu.skipIf(
    not pcall(gpu.compile, source, { options = protect .. "true" }),
    "this NVRTC has no stack protector"
  )
  local protected = code("-rdc=true", protect .. "true")
  lu.assertTrue(#protected > #code "-rdc=true")
  lu.assertEquals(code("-dlto", protect .. "true"), protected)
  lu.assertNotEquals(code "-dlto", code "-rdc=true")
  lu.assertEquals(code("-dlto", protect .. "false", "-jtd=101", "--split-compile=1"), code "-dlto")
end

function T.test_lto_keeps_a_function_that_only_ptx_calls()
  local caller = file("caller.ptx", gpu.compile(CALLER, { options = "-rdc=true" }):ptx())
  local mod =
    compile_quietly(TWICE .. "__global__ void other() {}", { link = caller, options = "-dlto" })
  lu.assertEquals(mod:cubin():sub(1, 4), "\127ELF")
  lu.assertEquals(result_of(mod.run), 42)
  local linked = compile_quietly(TWICE, { link = caller, options = "-dlto", arch = gpu_arch() })
  contains(linked:log(), "-dlto is not applied", caller)
end

-- x * x is 1 + 2^-11 + 2^-24, whose last term only a fused multiply-add keeps.
function T.test_lto_changes_no_arithmetic()
  local residue = "__device__ float residue(const float *x) { return x[0] * x[0] + x[1]; }"
  local caller =
    "__device__ float residue(const float *); __global__ void run(float *x) { x[0] = residue(x); }"
  local function result(library_options, options)
    local x = gpu.array { 1 + 2 ^ -12, -1 - 2 ^ -11 }
    gpu.kernel(
      caller,
      { link = gpu.compile(residue, { options = library_options }), options = options }
    ) { 1, 1 }(x)
    return x[1]
  end
  lu.assertEquals(result({}, { "-dlto" }), 2 ^ -24)
  lu.assertEquals(result({ "--fmad=false" }, { "-dlto", "--fmad=false" }), 0)
  lu.assertEquals(result({ "--fmad=false" }, { "-dlto" }), 0)
  lu.assertEquals(result({}, { "-dlto", "--fmad=false" }), 2 ^ -24)
end

function T.test_an_unresolved_symbol_is_refused_by_name()
  local source =
    "namespace ns { __device__ int f(float, int *); }\n__global__ void run(int *p) { ns::f(1, p); }"
  local library = gpu.compile(TWICE)
  for _, options in ipairs {
    {},
    { arch = gpu_arch() },
    { link = library },
    { link = library, arch = gpu_arch(), options = "-dlto" },
  } do
    refused(source, options, "unresolved symbol 'ns::f(float, int*)'", "link = {")
  end
  local reader = "extern __device__ int count; __global__ void run(int *p) { *p = count; }"
  refused(reader, { link = library }, "unresolved symbol 'count'", "test_link.lua:")
end

function T.test_a_duplicate_or_mismatched_symbol_is_refused_by_name()
  local first, second = file("first.cu", TWICE), file("second.cu", TWICE)
  refused(
    CALLER,
    { link = { first, second } },
    "duplicate symbol 'twice(int)'",
    first,
    second,
    "static or inline"
  )
  local reader = "extern __device__ double count; __global__ void run(int *p) { *p = count; }"
  refused(reader, { link = gpu.compile "__device__ int count;" }, "'count'", "another type")
end

function T.test_bad_inputs_are_refused()
  refused(CALLER, { link = { 5 } }, "modules and paths")
  refused(CALLER, { link = { TWICE } }, "gpu.compile first")
  refused(CALLER, { link = { "missing.cu" } }, "missing.cu", "no such file")
  refused(CALLER, { link = { support.folder() } }, "no such file")
  refused(CALLER, { link = { file("broken.cu", "\nint x = ;") } }, "broken.cu(2)")
  for _, suffix in ipairs { "ptx", "cubin", "ltoir", "fatbin", "o", "a" } do
    for _, contents in ipairs { "", ("not code "):rep(20) } do
      refused(
        CALLER,
        { link = { file("junk." .. suffix, contents) }, arch = gpu_arch(), options = "-dlto" },
        "junk." .. suffix
      )
    end
  end
end

function T.test_warnings_of_a_linked_file_are_kept()
  local path = file("idle.cu", "__device__ void f() { int idle; }")
  contains(
    support.script(("print(gpu.compile('', { link = %q }):log())"):format(path)).out,
    "idle.cu(1)",
    '"idle"'
  )
end

function T.test_machine_code_from_nvcc()
  need_tool "nvcc"
  lu.skipIf(support.shell("command -v c++ && command -v ar").code ~= 0, "needs a C++ compiler")
  local path = file(
    "twice.cu",
    TWICE .. "__device__ int calls; __global__ void theirs(int *out) { *out = 7; }"
  )
  local arch = gpu_arch()
  local nvcc = "nvcc -rdc=true -arch=" .. arch .. " twice.cu "
  local commands = {
    nvcc .. "-cubin",
    nvcc .. "-fatbin",
    nvcc .. "-c",
    nvcc .. "-dlto -ltoir",
    "ar rc twice.a twice.o",
  }
  local folder = assert_runs_beside(path, table.concat(commands, " && "))
  for _, suffix in ipairs { "cubin", "fatbin", "ltoir", "o", "a" } do
    local input = folder .. "/twice." .. suffix
    local lto = suffix == "ltoir" and "-dlto" or nil
    local mod = gpu.compile(CALLER, { link = input, arch = arch, options = lto })
    lu.assertEquals(mod:kernels(), { "run", "theirs" })
    assert_gives_on_a_gpu(mod.run, 42)
    if support.on_gpu() then
      lu.assertEquals(mod:global("calls").bytes, 4)
    end
    refused(TWICE, { link = input, arch = arch, options = lto }, "duplicate symbol 'twice(int)'")
    refused(
      CALLER,
      { link = input, device = "cpu", options = lto },
      "twice." .. suffix .. " is machine code",
      "needs a GPU"
    )
  end
  refused(CALLER, { link = folder .. "/twice.ltoir", arch = arch }, '"-dlto"')
  refused(
    CALLER,
    { link = folder .. "/twice.cubin", arch = "sm_75" },
    "twice.cubin",
    "relocatable device code for sm_75"
  )
end

local NESTED = [=[
__global__ void child(int *out) { atomicAdd(out, 1); }
__global__ void finish(int *out) { *out *= 2; }
__global__ void run(int *out) {
  child<<<2, 8>>>(out);
  finish<<<1, 1, 0, cudaStreamTailLaunch>>>(out);
}]=]

-- Some of NVIDIA's wheels lack libcudadevrt.a.
local function need_device_runtime()
  local ok, message = pcall(gpu.compile, NESTED, { arch = gpu_arch() })
  lu.skipIf(not ok and message:find("needs libcudadevrt.a", 1, true), "needs libcudadevrt.a")
end

function T.test_a_kernel_launches_kernels()
  need_device_runtime()
  for _, options in ipairs { {}, { "-dlto" } } do
    local mod = gpu.compile(NESTED, { arch = gpu_arch(), options = options })
    lu.assertEquals(mod:kernels(), { "child", "finish", "run" })
    assert_gives_on_a_gpu(mod.run, 32)
  end
  refused(NESTED, { device = "cpu" }, "launches a kernel", "needs a GPU")
end

function T.test_hot_and_batched_launches_of_a_kernel_that_launches()
  support.need_gpu()
  need_device_runtime()
  local run = gpu.compile((NESTED:gsub("%*= 2", "+= 1"))).run { 1, 1 }
  local out = gpu.zeros(1, "int")
  local function repeatedly()
    for _ = 1, 100 do
      run(out)
    end
  end
  repeatedly()
  for _ = 1, 10 do
    gpu.batch(repeatedly)
  end
  lu.assertEquals(out[1], 1100 * 17)
end

function T.test_a_launch_inside_a_macro_says_what_to_add()
  local source =
    "#define SPAWN(k) k<<<1, 1>>>()\n__global__ void child() {}\n__global__ void run() { SPAWN(child); }"
  refused(source, {}, 'options = { "-rdc=true" }')
  need_device_runtime()
  lu.assertEquals(#gpu.compile(source, { options = "-rdc=true", arch = gpu_arch() }):kernels(), 2)
end

function T.test_reload_follows_linked_files_and_their_headers()
  local source =
    '#include "factor.h"\n__device__ int calls;\n__device__ int twice(int x) { return FACTOR * x + calls++; }'
  local path = file("twice.cu", source)
  local header = support.write_file(path:gsub("twice%.cu$", "factor.h"), "#define FACTOR 2")
  local mod = gpu.compile(CALLER, { link = { path } })
  lu.assertEquals({ result_of(mod.run), mod:reload() }, { 42, false })

  support.write_file(header, "#define FACTOR 10")
  lu.assertEquals({ mod:reload(), result_of(mod.run) }, { true, 211 })

  support.write_file(path, "__device__ int renamed(int x) { return x; }")
  contains(select(2, mod:reload()), "unresolved symbol 'twice(int)'")
  os.remove(path)
  contains(select(2, mod:reload { wait = false }), "no such file")
  lu.assertEquals({ mod:reload(), result_of(mod.run) }, { false, 212 })

  support.write_file(path, (source:gsub("FACTOR", "100")))
  local replaced, message
  repeat
    replaced, message = mod:reload { wait = false }
  until replaced ~= false
  lu.assertTrue(replaced, message)
  lu.assertEquals(result_of(mod.run), 2103)
end

function T.test_the_cache_sees_every_input()
  local folder = support.folder()
  local script = [==[
    local out = gpu.zeros(1, "int")
    gpu.kernel("__device__ int twice(int); __global__ void run(int *out) { *out = twice(21); }",
      { link = { "twice.cu" } }) { 1, 1 } (out)
    io.write(out[1])]==]
  local function run(library)
    support.write_file(folder .. "/twice.cu", library)
    local result =
      support.script(script, { folder = folder, env = { GPULUA_CACHE_DIR = folder .. "/cache" } })
    return { result.out, select(2, support.shell("ls " .. folder .. "/cache").out:gsub("\n", "")) }
  end
  local entries = run(TWICE)[2]
  lu.assertEquals(run(TWICE), { "42", entries })
  -- One entry for the library and one for the link: the kernel's source is not compiled again.
  lu.assertEquals(run((TWICE:gsub("2", "3"))), { "63", entries + 2 })
end

return T
