-- Platforms, device specifiers and device info.

local gpu = require "gpulua"
local support = require "support"
local lu, raises = support.luaunit, support.assert_raises

local T = {}

local cpu = gpu.device "cpu"
local has_cuda = gpu.platforms()[1].available
local default = gpu.devices(nil, has_cuda and "cuda" or "cpu")

-- LuaUnit compares userdata in tables by identity, which works because each device is one object.
local function assert_spelled(kind, expected, ...)
  local spellings = { ... }
  for _, spelling in ipairs(spellings) do
    lu.assertEquals(gpu.specifier(spelling).kind, kind)
    lu.assertEquals(gpu.devices(spelling), expected)
    lu.assertEquals(gpu.specifier(spelling):to_device_list(), expected)
    lu.assertTrue(gpu.specifier(spelling) == gpu.specifier(spellings[1]))
  end
end

function T.test_platforms()
  local platforms = gpu.platforms()
  lu.assertEquals({ platforms[1].name, platforms[2].name, #platforms }, { "cuda", "cpu", 2 })
  lu.assertTrue(platforms[2].available)
  for _, platform in ipairs(platforms) do
    lu.assertIsString(platform.available and platform.version or platform.reason)
    lu.assertEquals(#gpu.devices("all", platform) > 0, platform.available)
  end
end

function T.test_devices_list_gpus_first()
  local all = gpu.devices()
  lu.assertIs(all[#all], cpu)
  lu.assertEquals({ cpu.index, cpu.platform, cpu.type }, { 0, "cpu", "cpu" })
  for i = 1, #all - 1 do
    lu.assertEquals({ all[i].index, all[i].platform, all[i].type }, { i - 1, "cuda", "gpu" })
  end
  support.assert_contains(tostring(cpu), "cpu:0", cpu.name)
end

function T.test_every_kind_of_specifier_in_both_spellings()
  local s, first = gpu.specifier(), default[1]
  assert_spelled("all", gpu.devices(), "all", s:all())
  assert_spelled("first", { first }, "first", s:first(), s)
  assert_spelled("single", { cpu }, cpu, s:single(cpu))
  assert_spelled("list", { cpu, first }, { cpu, first }, s:list { cpu, first })
  assert_spelled("indices", { first }, 0, { 0 }, "0", s:indices { 0 })
  assert_spelled("indices", { first, first }, { 0, 0 }, "0, 0")
  assert_spelled("indices", { cpu }, "cpu:0")
  local wrapped = { default[5 % #default + 1], default[6 % #default + 1] }
  assert_spelled("wrapping_indices", wrapped, { wrapping = { 5, 6 } }, s:wrapping_indices { 5, 6 })
  assert_spelled("type_flags", { cpu }, "cpu", s:type_flags "cpu")
  assert_spelled("type_flags", gpu.devices(), "gpu|cpu", "cpu | gpu", s:type_flags "gpu|cpu")
  assert_spelled("type_flags", { first }, "default")
  assert_spelled("type_flags", {}, "accelerator|custom")
  lu.assertFalse(s:indices { 0 } == s:wrapping_indices { 0 })
  lu.assertEquals(s.kind, "first")
  raises(function()
    s.kind = "all"
  end, "read-only")
end

function T.test_filters()
  lu.assertEquals(gpu.devices { type = "cpu", name = cpu.name:sub(2, 6):lower() }, { cpu })
  lu.assertEquals(gpu.devices { name = "no such name" }, {})
  lu.assertEquals(gpu.devices { type = "cpu", min_memory = cpu.info.global_mem_size }, { cpu })
  lu.assertEquals(gpu.devices { type = "cpu", min_memory = cpu.info.global_mem_size + 1 }, {})
  lu.assertEquals(gpu.devices { type = "cpu", min_compute = 8.0 }, { cpu })
  lu.assertEquals(gpu.devices { type = "cpu", min_compute = 8.6 }, {})
  local function is_cpu(device)
    return device.type == "cpu"
  end
  assert_spelled("filter", { cpu }, is_cpu, gpu.specifier(is_cpu))
  lu.assertFalse(gpu.specifier(is_cpu) == gpu.specifier(print))
end

function T.test_a_platform_narrows_a_specifier()
  lu.assertEquals(gpu.devices(0, "cpu"), { cpu })
  lu.assertEquals(gpu.devices("first", "cpu"), { cpu })
  lu.assertEquals(gpu.specifier("gpu"):to_device_list "cpu", {})
  lu.assertEquals(gpu.devices(cpu, "cuda"), {})
  raises(function()
    gpu.devices(0, "opencl")
  end, "unknown platform 'opencl'")
end

function T.test_bad_specifiers()
  raises(function()
    gpu.device(#default)
  end, "out of range")
  raises(function()
    gpu.device "cpu:1"
  end, "out of range")
  raises(function()
    gpu.device(-1)
  end, "device index")
  raises(function()
    gpu.device { name = "no such name" }
  end, "no device matches")
  raises(function()
    gpu.device { min_memroy = 1 }
  end, "did you mean 'min_memory'")
  raises(function()
    gpu.specifier():type_flags "tpu"
  end, "unknown device type")
  raises(function()
    gpu.specifier():list { cpu, 0 }
  end, "expected a device")
  for _, bad in ipairs { "", "gpu|", "cuda:", "0,", "0 1", "1x", "cpu:-1", ("9"):rep(30), true } do
    raises(function()
      gpu.device(bad)
    end, "no device specifier")
  end
end

function T.test_use_changes_where_arrays_go()
  local before = gpu.device()
  lu.assertIs(gpu.use "cpu", cpu)
  local array = gpu.zeros(1)
  gpu.use(before)
  lu.assertIs(array.device, cpu)
  lu.assertIs(gpu.zeros(1).device, before)
end

function T.test_without_a_gpu()
  support.need_command()
  local env = { CUDA_VISIBLE_DEVICES = "", GPULUA_DEVICE = false }
  local result = support.gpulua(
    { "-e", "print(gpu.zeros(1).device.type) gpu.zeros(1)" },
    { env = env }
  )
  lu.assertEquals({ result.out, result.code }, { "cpu\n", 0 })
  lu.assertStrMatches(result.err, "gpulua: running on the CPU device %([^\n]+%)\n")
  for _, spec in ipairs { "gpu", "cuda:0" } do
    result = support.gpulua({ "--device", spec, "-e", "print(1)" }, { env = env })
    lu.assertEquals({ result.out, result.code }, { "", 1 })
    support.assert_contains(result.err, "NVIDIA driver")
  end
end

local KEYS = {
  integer = [[vendor_id max_compute_units max_work_item_dimensions max_work_group_size
    max_clock_frequency address_bits max_read_image_args max_write_image_args max_mem_alloc_size
    image2d_max_width image2d_max_height image3d_max_width image3d_max_height image3d_max_depth
    max_parameter_size max_samplers mem_base_addr_align min_data_type_align_size
    global_mem_cacheline_size global_mem_cache_size global_mem_size max_constant_buffer_size
    max_constant_args local_mem_size profiling_timer_resolution image_max_buffer_size
    image_max_array_size partition_max_sub_devices reference_count printf_buffer_size
    image_pitch_alignment image_base_address_alignment warp_size memory_bandwidth ]]
    .. ("char short int long float double half "):gsub(
      "%a+",
      "preferred_vector_width_%0 native_vector_width_%0"
    ),
  float = "compute_capability",
  boolean = [[image_support error_correction_support endian_little available compiler_available
    host_unified_memory linker_available preferred_interop_user_sync]],
  string = [[type global_mem_cache_type local_mem_type name vendor driver_version profile version
    extensions platform opencl_c_version built_in_kernels uuid pci_bus_id]],
  table = [[max_work_item_sizes single_fp_config double_fp_config half_fp_config partition_type
    execution_capabilities queue_properties partition_properties partition_affinity_domain]],
  userdata = "parent_device",
}

local function assert_type(value, lua_type, key)
  if support.is_luajit and lua_type == "float" then -- a whole float looks like an integer there
    lu.assertIsNumber(value, key)
  else
    lu.assertEquals(math.type(value) or type(value), lua_type, key)
  end
end

function T.test_every_info_key_has_a_typed_value_or_a_reason()
  for _, device in ipairs(gpu.devices()) do
    local count, answered, text = 0, {}, tostring(device.info)
    for lua_type, keys in pairs(KEYS) do
      for key in keys:gmatch "%S+" do
        local value, reason = device:query(key)
        if value == nil then
          lu.assertIsString(reason, key)
        else
          assert_type(value, lua_type, key)
        end
        lu.assertEquals(device.info[key], value)
        lu.assertEquals(device.info[("_" .. key):gsub("_(.)", string.upper)], value)
        support.assert_contains(text, key .. " ")
        count, answered[key] = count + 1, value
      end
    end
    lu.assertEquals(count, 81)
    lu.assertEquals(device.info:table(), answered)
    for key in pairs(device.info) do
      answered[key] = nil
    end
    lu.assertEquals(answered, {})
  end
end

function T.test_info_refuses_unknown_keys_and_writes()
  raises(function()
    return cpu.info.max_compute_unit
  end, "did you mean 'max_compute_units'")
  raises(function()
    cpu:query "nonsense"
  end, "unknown key")
  raises(function()
    return cpu.attributes.warpsize
  end, "did you mean 'warp_size'")
  raises(function()
    cpu.info.name = "mine"
  end, "read-only")
end

function T.test_info_agrees_with_itself()
  local device = gpu.device()
  local info, attributes = device.info, device.attributes
  lu.assertEquals(
    { info.name, info.type, info.platform },
    { device.name, device.type, device.platform }
  )
  lu.assertEquals(info.max_work_item_sizes, { 1024, 1024, 64 })
  lu.assertEquals(info.max_compute_units, attributes.multiprocessor_count)
  lu.assertEquals(info.global_mem_size, device:memory().total)
  lu.assertTrue(info.single_fp_config.fma)
  lu.assertEquals(("%d.%d"):format(device:version()), info.version:match "%d+%.%d+")
  for key, value in pairs(attributes) do
    lu.assertEquals(math.type(value), "integer", key)
  end
end

function T.test_cpu_info_matches_the_host()
  lu.assertEquals(
    cpu.info.max_compute_units,
    tonumber(support.shell("env -u OMP_NUM_THREADS nproc").out)
  )
  local cpuinfo = support.read_file "/proc/cpuinfo"
  lu.assertEquals(cpu.name, cpuinfo:match "model name%s*: ([^\n]*)" or "CPU")
  local kib = tonumber(support.read_file("/proc/meminfo"):match "MemTotal:%s*(%d+)")
  lu.assertTrue(cpu.info.global_mem_size <= kib * 1024 and cpu.info.global_mem_size > 2 ^ 28)
  lu.assertNil(cpu.info.pci_bus_id)
end

function T.test_gpu_info_matches_nvidia_smi()
  support.need_gpu()
  local info = gpu.device().info
  local fields =
    "name,driver_version,compute_cap,clocks.max.sm,pci.bus_id,ecc.mode.current,memory.total"
  local row = support.shell(
    ("nvidia-smi -i %s --query-gpu=%s --format=csv,noheader,nounits"):format(info.uuid, fields)
  ).out
  local name, driver, compute, clock, bus, ecc, mib = row:match(("([^,]*), "):rep(6) .. "(%d+)")
  lu.assertEquals({ info.name, info.driver_version }, { name, driver })
  lu.assertEquals(info.compute_capability, tonumber(compute))
  lu.assertTrue(
    info.max_clock_frequency <= tonumber(clock) and info.max_clock_frequency > clock / 2
  )
  lu.assertEquals(info.pci_bus_id:lower(), bus:sub(-#info.pci_bus_id):lower())
  lu.assertEquals(info.error_correction_support, ecc == "Enabled")
  lu.assertAlmostEquals(info.global_mem_size / 2 ^ 20, tonumber(mib), mib * 0.05)
end

return T
