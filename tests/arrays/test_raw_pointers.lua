-- Kernels that reach an array through the number a.pointer.

local gpu = require "gpulua"
local support = require "support"
local lu, raises = support.luaunit, support.assert_raises

local T = {}

local mod = gpu.compile [[
typedef unsigned long long Address;
__global__ void add_at(Address address, int index, int n) { ((int *)address)[index] += n; }
__global__ void add_to_rows(const Address *rows) { ((int *)rows[blockIdx.x])[threadIdx.x] += 1; }
__global__ void count_by_lane(const Address *cells) { atomicAdd((int *)cells[threadIdx.x % 2], 1); }
__global__ void store(Address address, double value) { *(double *)address = value; }
]]

local function add_at(address, index, n)
  mod.add_at { 1, 1 }(address, index, n)
end

local function table_of(arrays)
  return gpu.array(
    support.list_of(#arrays, function(i)
      return arrays[i].pointer
    end),
    "uint64"
  )
end

function T.test_a_pointer_passed_as_an_argument()
  for _, memory in ipairs { "device", "pinned" } do
    local a = gpu.array({ 1, 2, 3, 4 }, "int", { memory = memory })
    add_at(a.pointer, 0, 10)
    add_at(a.pointer + 4, 0, 20)
    add_at(a:slice(4, 4).pointer, -1, 30)
    gpu.sync()
    lu.assertEquals(a:table(), { 11, 22, 33, 4 })
  end
end

function T.test_a_pointer_in_a_table_of_addresses()
  local rows = support.list_of(50, function(i)
    return gpu.full(64, i, "int")
  end)
  mod.add_to_rows { #rows, 64 }(table_of(rows))
  mod.count_by_lane { 1, 7 }(table_of { rows[1], rows[2] })
  lu.assertEquals({ rows[1]:sum(), rows[2]:sum() }, { 64 * 2 + 4, 64 * 3 + 3 })
  for i = 3, #rows do
    lu.assertEquals(rows[i]:sum(), 64 * (i + 1))
  end
end

function T.test_pointers_to_a_global_and_to_wrapped_memory()
  local global = gpu.compile("__device__ int values[2] = { 5, 6 };"):global "values"
  add_at(global.pointer, 1, 1)
  lu.assertEquals(global:table(), { 5, 7 })

  local whole = gpu.zeros(8, "int")
  if support.on_gpu() or os.getenv "GPULUA_ISOLATE" ~= "1" then
    local part = gpu.wrap(whole.pointer + 8, 2, "int")
    add_at(part.pointer, 0, 1)
    add_at(whole.pointer, 7, 2)
    part:free()
    add_at(whole.pointer, 2, 4)
    lu.assertEquals(whole:table(), { 0, 0, 5, 0, 0, 0, 0, 2 })
  end
end

function T.test_the_cpu_device_checks_accesses_through_a_pointer()
  support.on_cpu(function()
    -- Sizes that fill the pool's blocks, so that the arrays would be neighbours.
    for _, size in ipairs { 4, 64, 128, 1024 } do
      local arrays = support.list_of(8, function()
        return gpu.zeros(size, "int")
      end)
      table_of(arrays)
      for _, index in ipairs { -1, size } do
        raises(function()
          add_at(arrays[4].pointer, index, 1)
          gpu.sync()
        end, "out-of-bounds")
      end
      for _, array in ipairs(arrays) do
        lu.assertEquals(array:sum(), 0)
      end
    end

    local a = gpu.zeros(3, "int")
    local address = a.pointer
    local function store_at(offset)
      return function()
        mod.store { 1, 1 }(address + offset, 1)
        gpu.sync()
      end
    end
    raises(store_at(4), "misaligned")
    raises(store_at(8), "out-of-bounds")
    a:free()
    raises(store_at(0), "belongs to no allocation")
  end)
end

function T.test_a_pointer_outlasts_the_worker_of_an_isolated_cpu_device()
  local script = [[
    local add = gpu.kernel "__global__ void k(unsigned long long p) { *(int *)p += 1; }" { 1, 1 }
    local a = gpu.zeros(1, "int")
    local address = a.pointer
    add(address)
    gpu.sync()
    local pid = io.open("/proc/self/stat"):read "n"
    for child in io.popen("cat /proc/" .. pid .. "/task/*/children"):read("a"):gmatch "%d+" do
      local command = io.open("/proc/" .. child .. "/cmdline")
      if command and (command:read "a" or ""):find "device%-worker" then
        os.execute("kill -9 " .. child)
      end
    end
    assert(not pcall(function() add(address) gpu.sync() end))
    add(address)
    print(a[1])
  ]]
  local options = { flags = { "--isolate", "--check" }, env = { GPULUA_DEVICE = "cpu" } }
  local result = support.script(script, options)
  lu.assertEquals({ result.out, result.err }, { "2\n", "" })
end

return T
