-- Textures and surfaces as objects: their rules, their use as arguments, and their lifetime.

local gpu = require "gpulua"
local support = require "support"
local lu = support.luaunit
local raises, contains = support.assert_raises, support.assert_contains

local T = {}

local SOURCE = [=[
__global__ void first(cudaTextureObject_t t, float *out) { *out = tex1D<float>(t, 0.5f); }
__global__ void poke(cudaSurfaceObject_t s, int byte, float value) { surf1Dwrite(value, s, byte); }

__global__ void read_outside(cudaSurfaceObject_t s, int x, int y, float *out) {
  out[0] = surf2Dread<float>(s, 4 * x, y, cudaBoundaryModeClamp);
  out[1] = surf2Dread<float>(s, 4 * x, y, cudaBoundaryModeZero);
}

__global__ void write_outside(cudaSurfaceObject_t s, int x, int y) {
  surf2Dwrite(50.0f, s, 4 * x, y, cudaBoundaryModeClamp);
  surf2Dwrite(60.0f, s, 4 * x, y, cudaBoundaryModeZero);
}

typedef cudaTextureObject_t Image;
struct Material { float scale; Image layers[2]; cudaSurfaceObject_t target; };
__device__ void shade(const Material &m) {
  surf1Dwrite(m.scale * (tex1D<float>(m.layers[0], 0.5f) + tex1D<float>(m.layers[1], 0.5f)), m.target, 0);
}
__global__ void by_value(Material m) { shade(m); }
__global__ void by_pointer(const Material *m) { shade(*m); }
__global__ void listed(const cudaTextureObject_t *list, float *out) { *out = tex1D<float>(list[1], 0.5f); }

__global__ void slow_copy(cudaTextureObject_t from, cudaSurfaceObject_t to) {
  for (long long start = clock64(); clock64() - start < 20000000;) {}
  surf1Dwrite(tex1D<float>(from, 0.5f), to, 0);
}]=]

local kernels = support.lazy_module(SOURCE)

local function writable(values)
  return gpu.texture(gpu.array(values), { writable = true })
end

local function first_texel(texture)
  local out = gpu.zeros(1)
  kernels().first { 1, 1 }(texture, out)
  return out[1]
end

function T.test_channels_come_from_the_dtype_or_a_short_last_axis()
  local function dimensions(shape, dtype, channels)
    return tonumber(
      tostring(gpu.texture(gpu.zeros(shape, dtype), { channels = channels })):match "^%d"
    )
  end
  lu.assertEquals(
    { dimensions { 5, 4 }, dimensions { 5, 6, 4 }, dimensions { 4, 6, 5 } },
    { 2, 2, 3 }
  )
  lu.assertEquals({ dimensions({ 5, 6, 4 }, "uchar4"), dimensions { 5, 6, 7, 2 } }, { 3, 3 })
  lu.assertEquals(
    { dimensions({ 3, 3, 3 }, "float32", 1), dimensions({ 5, 4 }, "float32", 4) },
    { 3, 1 }
  )
end

function T.test_copy_array_and_printing()
  local source = gpu.array({ { 1, 2, 3 }, { 4, 5, 6 } }, "uint8")
  local texture =
    gpu.texture(source, { filter = "linear", address = { "wrap", "border" }, normalized = true })
  source:fill(9)
  lu.assertEquals(texture:array():table(), { { 1, 2, 3 }, { 4, 5, 6 } })
  lu.assertEquals(texture:copy(source):array():string(), ("\9"):rep(6))
  lu.assertEquals(texture:copy("abcdef"):array():string(), "abcdef")
  lu.assertEquals(texture:copy({ 6, 5, 4, 3, 2, 1 }):array():string(), "\6\5\4\3\2\1")
  for _, options in ipairs { { memory = "pinned" }, { device = "cpu" } } do
    local row = gpu.frombytes("_______uvwxyz_", "uint8"):slice(8, 13):reshape { 2, 3 }
    local placed = gpu.zeros({ 2, 3 }, "uint8", options)
    placed:copy(row)
    lu.assertEquals(texture:copy(row):array():string(), "uvwxyz")
    lu.assertEquals(texture:copy(source):copy(placed):array():string(), "uvwxyz")
  end
  lu.assertEquals({ texture.shape[2], tostring(texture.dtype) }, { 3, "uint8" })
  lu.assertTrue(texture.device == gpu.device())
  contains(
    tostring(texture),
    "2-D texture of uint8[2, 3]",
    "(linear, wrap/border, normalized, as_float)"
  )
  raises(function()
    texture:copy(gpu.zeros { 2, 3 })
  end, "dtypes differ")
  raises(function()
    texture:copy(gpu.zeros({ 3, 2 }, "uint8"))
  end, "shapes differ")
  texture:free()
  texture:free()
  lu.assertEquals(tostring(texture), "freed texture")
  raises(function()
    texture:array()
  end, "the texture has been freed")
end

function T.test_surface_boundary_modes()
  local surface, out = writable { { 1, 2, 3 }, { 4, 5, 6 } }, gpu.zeros(2)
  for _, case in ipairs {
    { 1, 1, 5, 5 },
    { 3, 0, 3, 0 },
    { -1, 1, 4, 0 },
    { 1, 9, 5, 0 },
    { 7, -2, 3, 0 },
  } do
    kernels().read_outside { 1, 1 }(surface, case[1], case[2], out)
    lu.assertEquals({ case[1], case[2], out[1], out[2] }, case)
  end
  kernels().write_outside { 1, 1 }(surface, 5, 0)
  lu.assertEquals(surface:array():table(), { { 1, 2, 50 }, { 4, 5, 6 } })
end

function T.test_the_cpu_device_reports_misuse_with_its_line()
  support.on_cpu(function()
    local module, surface = gpu.compile(SOURCE), writable { 1, 2, 3 }
    local function read(texture)
      return function()
        module.first { 1, 1 }(texture, gpu.zeros(1))
      end
    end
    raises(
      function()
        module.poke { 1, 1 }(surface, 12, 0)
      end,
      "kernel 'poke': out-of-bounds surface write of 4 bytes at ",
      "test_textures.lua:",
      "x is byte 12 of 12"
    )
    raises(function()
      module.poke { 1, 1 }(surface, 1, 0)
    end, "misaligned surface write")
    raises(read(gpu.texture(gpu.zeros { 2, 2 })), "1-D access to a 2-D texture")
    raises(
      read(gpu.texture(gpu.zeros(2, "uint8"))),
      "float read of a uint8 texture that gives integers"
    )
    raises(read(gpu.null), "not a live texture object")
  end)
end

function T.test_struct_fields_and_lists()
  local module, target = kernels(), writable { 0 }
  module.by_value { 1, 1 } { scale = 2, layers = { writable { 3 }, writable { 4 } }, target = target }
  lu.assertEquals(first_texel(target), 14)

  local stored = gpu.array(
    { { scale = 3, layers = { writable { 5 }, writable { 6 } }, target = target } },
    module:type "Material"
  )
  collectgarbage()
  module.by_pointer { 1, 1 }(stored)
  lu.assertEquals(target:array()[1], 33)
  lu.assertTrue(stored[1].target == target)

  local out = gpu.zeros(1)
  module.listed { 1, 1 }({ target, writable { 8 } }, out)
  lu.assertEquals(out[1], 8)
end

function T.test_wrong_arguments_are_refused()
  local module, out, plain, freed =
    kernels(), gpu.zeros(1), gpu.texture(gpu.zeros(1)), writable { 1 }
  freed:free()
  raises(
    function()
      module.first { 1, 1 }(1, out)
    end,
    "kernel 'first', argument 1 't'",
    "expected cudaTextureObject_t, got the number 1",
    "gpu.texture"
  )
  raises(function()
    module.first { 1, 1 }(out, out)
  end, "got an array of float32[1]")
  raises(function()
    module.first { 1, 1 }(freed, out)
  end, "has been freed")
  raises(function()
    module.first { 1, 1 }(plain, plain)
  end, "expected float *, got a texture")
  raises(function()
    module.poke { 1, 1 }(plain, 0, 0)
  end, "cudaSurfaceObject_t", "writable = true")
  raises(function()
    module.by_value { 1, 1 } { 1, { plain, 2 }, plain }
  end, "m.layers[2]: expected Image, got the number 2")
end

function T.test_another_devices_texture_is_refused()
  support.need_gpu()
  local foreign = gpu.texture(gpu.zeros(1, "float32", { device = "cpu" }))
  raises(function()
    kernels().slow_copy { 1, 1 }(foreign, writable { 1 })
  end, "different devices", "cpu:0")
  raises(function()
    first_texel(foreign)
  end, "different devices")
end

function T.test_broken_rules_are_named()
  local function refuses(shape, dtype, options, ...)
    raises(function()
      gpu.texture(gpu.empty(shape, dtype), options)
    end, ...)
  end
  refuses(
    4,
    "float32",
    { address = "wrap" },
    "cannot make a texture of float32[4]",
    "normalized = true"
  )
  refuses({ 4, 4 }, "float32", { address = { "clamp", "mirror" } }, "normalized = true")
  refuses({ 4, 4 }, "float32", { address = { "clamp" } }, "a list of 2")
  refuses(4, "int32", { filter = "linear" }, "linear filtering needs floats")
  refuses(4, "uint32", { as_float = true }, "as_float needs")
  refuses(4, "uint8", { filter = "linear", as_float = false }, "as_float cannot be false")
  refuses({ 8, 8, 3 }, "uint8", nil, "1, 2 or 4 channels, not 3")
  refuses(8, "float3", nil, "not 3")
  refuses({ 8, 5 }, "float32", { channels = 4 }, "its last axis has 5")
  refuses(4, "float64", nil, "not float64")
  refuses(4, "bool", nil, "not bool")
  refuses({ 4, 0 }, "float32", nil, "cannot be empty")
  refuses({ 5, 5, 5, 5 }, "float32", nil, "1, 2 or 3 dimensions, not 4")
  refuses(4, "float32", { filter = "cubic" }, "point", "linear")
  refuses(4, "float32", { normalised = true }, "did you mean 'normalized'")
  local info = gpu.device().info
  lu.assertTrue(info.image_support)
  refuses(
    { 1, info.image2d_max_width + 1 },
    "uint8",
    nil,
    "width",
    "limit of " .. info.image2d_max_width
  )
  refuses({ info.image3d_max_depth + 1, 1, 5 }, "uint8", nil, "depth", "3-D texture")
  refuses(
    gpu.device().attributes.maximum_surface1d_width + 1,
    "uint8",
    { writable = true },
    "writable 1-D"
  )
end

function T.test_streams_are_ordered_and_keep_a_freed_texture()
  local stream, from, to = gpu.stream(), writable { 1 }, writable { 0 }
  local slow_copy = kernels().slow_copy { 1, 1, 0, stream }
  slow_copy(from:copy { 2 }, to)
  from:copy { 3 }
  lu.assertEquals(to:array()[1], 2)
  slow_copy(from, to)
  from:free()
  local successor = writable { 4 }
  lu.assertEquals({ first_texel(to), first_texel(successor) }, { 3, 4 })
end

function T.test_a_batch_sees_each_copy()
  local texture, out = writable { 0 }, gpu.zeros { 40, 1 }
  gpu.batch(function()
    for i = 1, 40 do
      kernels().first { 1, 1 }(i % 2 == 0 and texture:copy { i } or writable { i }, out[i])
    end
  end)
  lu.assertTrue(gpu.allclose(out:reshape(40), gpu.range(40) + 1))
end

function T.test_textures_count_as_memory_and_are_collected()
  local device, image = gpu.device(), gpu.zeros { 2048, 2048 }
  collectgarbage()
  collectgarbage()
  local before = device:memory().used
  local texture = gpu.texture(image)
  lu.assertTrue(device:memory().used >= before + image.bytes)
  texture:free()
  lu.assertEquals(device:memory().used, before)
  for _ = 1, 64 do
    gpu.texture(image)
    lu.assertTrue(device:memory().used < before + 48 * image.bytes)
  end
end

function T.test_textures_outlive_a_fault_under_isolation()
  local result = support.script(
    [==[
local module = gpu.compile [=[
struct Holder { cudaTextureObject_t t; };
__device__ Holder global;
__global__ void read(cudaTextureObject_t t, const Holder *holder, float *out) {
  out[0] = tex1D<float>(t, 0.5f), out[1] = tex1D<float>(holder->t, 1.5f), out[2] = tex1D<float>(global.t, 2.5f);
}
__global__ void write(cudaSurfaceObject_t s, float value) { surf1Dwrite(value, s, 0); }
__global__ void crash(int *p) { *p = 1; }]=]
local earlier = gpu.texture(gpu.zeros(3))
local texture, out = gpu.texture(gpu.zeros(3), { writable = true }), gpu.zeros(3)
earlier:free() -- so that the next worker gives other handles
local holder = gpu.array({ { t = texture } }, module:type "Holder")
module:global("global")[1].t = texture
texture:copy { 1, 2, 3 }
module.write { 1, 1 }(texture, 9)
gpu.sync()
print(pcall(function()
  if gpu.device().type == "gpu" then
    module.crash { 1, 1 }(gpu.null)
  else -- the CPU device loses its state only if its worker is killed
    os.execute 'for p in $(cat /proc/$PPID/task/*/children); do grep -qs "device-worke[r]" /proc/$p/cmdline && kill -9 $p; done'
  end
  gpu.sync()
end))
module.read { 1, 1 }(texture, holder, out)
module.write { 1, 1 }(texture, 7)
print(out, texture:array())]==],
    { flags = { "--isolate" } }
  )
  lu.assertEquals(result.code, 0, result.err)
  contains(result.out, "surfaces", "{1, 2, 3}\tfloat32[3] {7, 2, 3}")
end

function T.test_a_texture_of_any_size_leaves_the_pool_whole()
  local result = support.script [[
    local texture, arrays = gpu.texture(gpu.zeros(3)), {}
    for i = 1, 20000 do
      arrays[i] = gpu.empty(1, "int")
    end
    for i, array in ipairs(arrays) do
      array[1] = i
    end
    for i, array in ipairs(arrays) do
      assert(array[1] == i)
    end
    local memory = gpu.device():memory()
    assert((memory.used + memory.cached - texture:array().bytes) % 512 == 0)
  ]]
  lu.assertEquals(result.code, 0, result.err)
end

function T.test_a_ptx_file_gets_a_surface_where_it_uses_one()
  local file = support.write_file(support.folder() .. "/textures.ptx", kernels():ptx())
  local copy, from, to = gpu.load(file).slow_copy { 1, 1 }, writable { 5 }, writable { 0 }
  copy(from, to)
  lu.assertEquals(to:array():table(), { 5 })
  raises(function()
    copy(to, gpu.texture(gpu.zeros(1)))
  end, "argument 2", "writable = true")
end

function T.test_an_untyped_parameter_is_told_to_take_a_surface()
  local source = [=[
    __device__ __noinline__ void put(cudaSurfaceObject_t to, float x) { surf1Dwrite(x, to, 0); }
    __global__ void twice(cudaTextureObject_t from, cudaSurfaceObject_t to) {
      put(to, 2 * tex1D<float>(from, 0.5f));
    }]=]
  local mod = gpu.compile(source)
  for _, format in ipairs { "ptx", support.runs_cubins() and "cubin" or nil } do
    local file = support.write_file(support.folder() .. "/twice." .. format, mod[format](mod))
    local to = writable { 0 }
    gpu.load(file).twice { 1, 1 }(writable { 5 }, to:surface())
    lu.assertEquals(to:array():table(), { 10 }, format)
  end
  raises(function()
    gpu.texture(gpu.zeros(1)):surface()
  end, "writable = true")
end

function T.test_a_texture_in_a_global_outlives_an_instantiation()
  local mod = gpu.compile [=[
    __device__ cudaTextureObject_t source;
    template <int N> __global__ void sample(float *out) { *out = N * tex1D<float>(source, 1.5f); }]=]
  local out = gpu.zeros(1)
  mod:global("source")[1] = gpu.texture(gpu.array { 1, 20, 300 })
  collectgarbage()
  mod["sample<2>"] { 1, 1 }(out)
  lu.assertEquals(out[1], 40)
  mod["sample<3>"] { 1, 1 }(out)
  lu.assertEquals(out[1], 60)
end

return T
