-- Gives damaged inputs to the fuzz targets, which abort if a parser misbehaves.

local gpu = require "gpulua"
local support = require "support"
local lu = support.luaunit

local tests = {}

local PTX_HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"

local function assert_survives(target, input, label)
  local program = support.quote(support.build .. "/tests/fuzz/fuzz_" .. target)
  local path = support.write_file(support.folder() .. "/input", input)
  local line = "cd %s && timeout 60 %s %s"
  local result =
    support.shell(line:format(support.quote(support.root), program, support.quote(path)))
  lu.assertEquals(result.code, 0, ("%s: %s"):format(label or target, result.err))
end

-- Each is a code, a tag, whether it has children, and pairs of an attribute and a form.
local ABBREVIATIONS = table.concat({
  "\1\x2e\1\x6e\x08\x3a\x0b", -- function: symbol, file
  "\2\x05\0\x49\x13", -- parameter: type
  "\3\x16\0\x49\x13", -- typedef: type
  "\4\x0f\0\x49\x13", -- pointer: type
  "\5\x26\0\x49\x13", -- const: type
  "\6\x01\0\x49\x13", -- array: type
  "\7\x15\1", -- function type
  "\8\x13\1\x0b\x0b", -- struct: size
  "\9\x0d\0\x49\x13", -- member: type
  "\0",
}, "\0\0")
local FIRST_TYPE = 21 -- its offset, after the unit's header and the kernel

local function entry(code, type_offset)
  return string.pack("<BI4", code, type_offset)
end

-- For a kernel whose one parameter has the first of the types.
local function dwarf_input(types)
  local kernel = "\1k\0\1" .. entry(2, FIRST_TYPE) .. "\0"
  local unit = string.pack("<s4", string.pack("<I2I4B", 2, 0, 8) .. kernel .. types)
  local ptx = PTX_HEADER .. '.file 1 "k.cu"\n.entry k(.param .u64 p) { ret; }'
  return string.pack("<s2s2", ABBREVIATIONS, unit) .. ptx
end

function tests.test_dwarf_types_that_are_made_of_themselves()
  for label, types in pairs {
    typedef = entry(3, FIRST_TYPE),
    pointer = entry(4, FIRST_TYPE),
    const = entry(5, FIRST_TYPE),
    array = entry(6, FIRST_TYPE),
    parameter = "\7" .. entry(2, FIRST_TYPE) .. "\0",
    base = "\8\8" .. entry(9, FIRST_TYPE) .. "\0",
  } do
    assert_survives("dwarf", dwarf_input(types), label)
  end
end

function tests.test_a_dwarf_type_whose_name_doubles_at_each_step()
  local types = ""
  for step = 1, 60 do
    types = types .. "\7" .. entry(2, FIRST_TYPE + 12 * step):rep(2) .. "\0"
  end
  assert_survives("dwarf", dwarf_input(types))
end

function tests.test_the_registers_that_functions_declare_do_not_add_up_in_memory()
  local functions, calls = "", ""
  for i = 1, 64 do
    functions = functions .. (".func f%d() { .reg .b32 r<4000000>; }\n"):format(i)
    calls = calls .. ("call f%d;\n"):format(i)
  end
  local folder = support.folder()
  support.write_file(folder .. "/k.ptx", PTX_HEADER .. functions .. ".entry k() {" .. calls .. "}")
  local script = [[
    local function peak() return io.open("/proc/self/status"):read("a"):match "VmPeak:%s*(%d+)" end
    local module = gpu.load "k.ptx"
    local before = peak()
    assert(module.k.max_threads)
    print((peak() - before) * 1024)]]
  local result = support.script(script, { folder = folder, flags = { "--device", "cpu" } })
  lu.assertEquals(result.code, 0, result.err)
  lu.assertTrue(tonumber(result.out) < 2 ^ 30, result.out)
end

function tests.test_each_target_survives_a_valid_input_and_a_truncated_one()
  local source = "__global__ void twice(float *x) {\n  x[threadIdx.x] *= 2;\n}"
  local module = gpu.compile(source, { device = "cpu", arch = "sm_90" })
  for target, input in pairs {
    cache = ("\0"):rep(160),
    cubin = module:cubin(),
    dwarf = dwarf_input(entry(4, 0)),
    fatbin = support.read_file(support.root .. "/tests/packs/zstd.fatbin"),
    link = module:ptx() .. module:ptx():gsub("twice", "other"),
    npy = support.read_file(support.root .. "/tests/fixtures/struct_big_endian.npy"),
    npz = support.read_file(support.root .. "/tests/fixtures/compressed.npz"),
    pack = support.read_file(support.root .. "/tests/packs/sample/game.pack"),
    ptx = module:ptx(),
    safetensors = support.read_file(support.root .. "/tests/fixtures/dtypes.safetensors"),
    specifier = "cuda:0,1",
    splitter = source,
    trim = source .. "\n#define RUN(k) k<<<1, 1>>>(0)\nint main() { RUN(twice); }",
  } do
    assert_survives(target, input)
    assert_survives(target, input:sub(1, #input // 2))
  end
end

return tests
