-- Which block sizes a kernel accepts, and the register counts from the assembler that limit them.
local gpu = require "gpulua"
local support = require "support"
local lu, raises = support.luaunit, support.assert_raises

local T = {}

local function load_as(format, contents)
  return gpu.load(support.write_file(support.folder() .. "/code." .. format, contents))
end

local function need_block_size()
  support.need_gpu()
  local compiles = pcall(gpu.compile, "__global__ void __block_size__((1, 1, 1)) k() {}")
  lu.skipIf(not compiles, "the GPU or the toolkit lacks __block_size__")
end

local COUNT_THREADS = [=[
__global__ void %s count(unsigned *out) {
  atomicAdd(out, 1);
  out[1] = blockDim.x, out[2] = blockDim.y;
}]=]

local function count_with(mod, config)
  local out = gpu.zeros(3, "uint32")
  mod.count(config)(out)
  return out:table()
end

function T.test_reqntid_chooses_the_block()
  local ptx = gpu.compile(COUNT_THREADS:format "__launch_bounds__(48)"):ptx()
  local mod = load_as("ptx", (ptx:gsub("%.maxntid[^\n]*", ".reqntid 16, 3, 1")))
  lu.assertEquals(count_with(mod, { threads = { 17, 3 } }), { 96, 16, 3 })
  raises(function()
    count_with(mod, { 1, 48 })
  end, "requires a block of (16, 3, 1)")
end

function T.test_block_size_chooses_the_block_in_source_ptx_and_cubin()
  need_block_size()
  local source = gpu.compile(COUNT_THREADS:format "__block_size__((16, 3, 1))")
  for _, mod in ipairs { source, load_as("ptx", source:ptx()), load_as("cubin", source:cubin()) } do
    lu.assertEquals(count_with(mod, { threads = { 17, 3 } }), { 96, 16, 3 })
  end
end

function T.test_the_grid_of_a_block_size_with_clusters_counts_clusters()
  need_block_size()
  local source = gpu.compile(COUNT_THREADS:format "__block_size__((32, 1, 1), (2, 1, 1))")
  for _, mod in ipairs { source, load_as("cubin", source:cubin()) } do
    lu.assertEquals(count_with(mod, { threads = 129 }), { 192, 32, 1 })
    lu.assertEquals(count_with(mod, { 3, 32 }), { 192, 32, 1 })
  end
end

-- All 120 values are live across the loop, and a block has 65,536 registers.
local HUNGRY = [=[
__global__ void hungry(float *x, int rounds) {
  float v[120];
  _Pragma("unroll") for (int i = 0; i < 120; i++) v[i] = x[i];
  for (int round = 0; round < rounds; round++)
    _Pragma("unroll") for (int i = 0; i < 120; i++) v[i] = v[i] * v[(i + 1) % 120] + 1;
  _Pragma("unroll") for (int i = 0; i < 120; i++) x[i] = v[i];
}
__global__ void spills(int *x) {
  int local[100];
  for (int i = 0; i < 100; i++) local[i] = x[i];
  *x = local[*x];
}]=]

function T.test_a_block_that_needs_too_many_registers_is_refused()
  support.on_cpu(function()
    for _, options in ipairs { {}, { arch = "sm_80" } } do
      local kernel, x = gpu.compile(HUNGRY, options).hungry, gpu.zeros(120)
      raises(function()
        kernel { 1, 1024 }(x, 1)
      end, "past this kernel's limit", "registers")
      lu.assertTrue(kernel.registers > 120 and kernel.registers <= 168, kernel.registers)
      lu.assertEquals(kernel.max_threads, kernel.registers > 128 and 384 or 512)
      kernel { 1, kernel.max_threads }(x, 0)
    end
  end)
end

function T.test_the_cpu_device_gives_the_assemblers_figures()
  support.on_cpu(function()
    local mod = gpu.compile(HUNGRY, { options = { "--maxrregcount=64" } })
    lu.assertEquals({ mod.hungry.registers, mod.hungry.max_threads }, { 64, 1024 })
    lu.assertTrue(mod.hungry.local_bytes > 0)
    lu.assertEquals(gpu.compile(HUNGRY).spills.local_bytes, 400)
  end)
end

function T.test_code_that_is_only_ptx_has_no_figures_on_the_cpu_device()
  support.on_cpu(function()
    local virtual = gpu.compile(HUNGRY, { arch = "compute_80" })
    for _, mod in ipairs { virtual, load_as("ptx", virtual:ptx()) } do
      lu.assertNil(mod.hungry.registers)
      lu.assertNil(mod.spills.local_bytes)
    end
  end)
end

return T
