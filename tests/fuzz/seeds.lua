-- Writes each fuzz target's first inputs, made from the project's own kernels and files.
--
--   gpulua tests/fuzz/seeds.lua FOLDER    from the root of the checkout; FOLDER has one per target

package.path = "tests/?.lua;tests/support/?.lua;" .. package.path
local gpu = require "gpulua"
local support = require "support"

local SOURCES = "bench/kernels.cu tests/instructions/kernels/*.cu"
local SCRIPTS = "scripts/examples/*.lua tests/*/test_{signatures,structs,globals,cpu_execution}.lua"
local CASES_PER_KERNEL = 8
local ONE_LINE = [[
.version 8.0
.target sm_90
.address_size 64
.entry k(.param .align 8 .b8 a[40]){
.reg .pred %%p<10>;.reg .b16 %%rs<10>;.reg .b32 %%r<10>,%%f<10>;.reg .b64 %%rd<10>,%%fd<10>;
.shared .align 16 .b8 s[256];mov.u32 %%r0,%%tid.x;mov.u32 %%r1,s;ld.param.u64 %%rd1,[a];
%s
}]]

local count = 0
local function add(target, contents)
  count = count + 1
  local file <close> = assert(io.open(("%s/%s/%d"):format(arg[1], target, count), "wb"))
  assert(file:write(contents))
end

local function files(patterns)
  return support.shell(("bash -c 'ls %s'"):format(patterns)).out:gmatch "[^\n]+"
end

local function squeeze(ptx)
  return (ptx:gsub("//[^\n]*", ""):gsub("\t+", " "):gsub("\n%s+", "\n"))
end

-- Adds the whole module, and a small module for each opcode not seen before. Mutations reach an
-- opcode sooner in a small one.
local opcodes = {}
local function add_ptx(ptx)
  ptx = squeeze(ptx)
  add("ptx", ptx)
  for line in ptx:gmatch "\n([%l{@][^\n]*[;}])%f[\n]" do
    local key = line:gsub("%%%w+", ""):gsub("[ +-]+%d%w*", "")
    if not opcodes[key] then
      opcodes[key] = true
      add("ptx", ONE_LINE:format((line:gsub("(%%%l+)%d*(%d)", "%1%2"):gsub("%[(%%%l+)%d", "[%11"))))
    end
  end
end

-- Returns the bytes of a debug section, with zeros for any address.
local function section_bytes(ptx, name)
  local bytes = {}
  for bits, values in ptx:match("%.section%s+%." .. name .. "%s*(%b{})"):gmatch "%.b(%d+)([^\n]*)" do
    for value in values:gmatch "[^,]+" do
      bytes[#bytes + 1] = string.pack("<i8", tonumber(value) or 0):sub(1, bits // 8)
    end
  end
  return string.pack("<s2", table.concat(bytes):sub(1, 0xffff))
end

local function add_dwarf(ptx)
  local declarations = ptx:gsub("%.section%s+%S+%s*%b{}", ""):gsub("\n%b{}", "{}")
  add(
    "dwarf",
    section_bytes(ptx, "debug_abbrev") .. section_bytes(ptx, "debug_info") .. declarations
  )
end

-- The tests also quote CUDA that is wrong on purpose.
local function add_source(source)
  add("splitter", source)
  local compiled, module = pcall(gpu.compile, source, { arch = "sm_90", options = { "-G" } })
  if compiled and module:ptx():find ".debug_abbrev" then
    add_dwarf(module:ptx())
    module = gpu.compile(source, { arch = "sm_90" })
    add_ptx(module:ptx())
    add("cubin", module:cubin())
  end
end

-- One case for each opcode and first modifier.
local function add_instructions(family)
  local seen, cases = {}, {}
  for _, case in ipairs(family.cases) do
    local opcode = case.code:match "[%w_]+%.?%w*"
    cases[#cases + 1] = not seen[opcode] and case or nil
    seen[opcode] = true
  end
  for first = 1, #cases, CASES_PER_KERNEL do
    local some = table.move(cases, first, first + CASES_PER_KERNEL - 1, 1, {})
    add_ptx(gpu.compile(require("instructions.kernel").source(some)):ptx())
  end
end

-- Two modules that share, hide and import names, in each order.
local function add_links(options)
  local common = [[
    static __device__ int own;
    template <class T> __device__ T calls = 1;
    template <class T> __device__ __noinline__ T count() { return calls<T>++ + own++; }]]
  local function ptx(source)
    return squeeze(gpu.compile(common .. source, { options = options }):ptx())
  end
  local user =
    ptx "extern __device__ int (*p)(); __device__ int f(); __global__ void k() { own = f() + p() + count<int>(); }"
  local library =
    ptx "extern __shared__ int s[]; __device__ int f() { return *s + count<int>(); } __device__ int (*p)() = f;"
  add("link", user .. library)
  add("link", library .. user)
end

add_links { "-rdc=true" }
add_links { "-rdc=true", "-G" }
add("ptx", support.read_file "tests/fuzz/by_hand.ptx")
for format in ("npy npz safetensors"):gmatch "%S+" do
  for path in files("tests/fixtures/*." .. format) do
    add(format, support.read_file(path))
  end
end
add("pack", support.read_file "tests/packs/sample/game.pack")
for path in files "tests/packs/*.fatbin" do
  add("fatbin", support.read_file(path))
end
for text in ("first all cuda default|gpu|cpu 0,2 cuda:0,1,cpu:0"):gmatch "%S+" do
  add("specifier", text)
end
local host_code = support.read_file "tests/compiler/test_host_code.lua"
for source in host_code:gmatch "%[=%[(.-)%]=%]" do
  add("trim", source)
end
for path in files(SOURCES) do
  add_source(support.read_file(path))
end
for path in files(SCRIPTS) do
  for source in support.read_file(path):gmatch "%[=%[(.-)%]=%]" do
    add_source(source)
  end
end
for path in files "tests/instructions/cases/*.lua" do
  add_instructions(dofile(path))
end
