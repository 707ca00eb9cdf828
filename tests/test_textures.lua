-- Textures and surfaces, against a reference that follows the CUDA guide's formulas.

local gpu = require "gpulua"
local support = require "support"
local lu = support.luaunit
local raises, contains = support.assert_raises, support.assert_contains

local T = {}

local SOURCE = [=[
template <typename V> __device__ void put(double *out, V v) {
  out[0] = v.x, out[1] = v.y, out[2] = v.z, out[3] = v.w;
}

template <typename V>
__global__ void sample(cudaTextureObject_t t, int rank, int n, const float *points, double *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float *p = points + 3 * i;
  put(out + 4 * i, rank == 1   ? tex1D<V>(t, p[0])
                   : rank == 2 ? tex2D<V>(t, p[0], p[1])
                               : tex3D<V>(t, p[0], p[1], p[2]));
}

__global__ void variants(cudaTextureObject_t t, float x, float y, double *out) {
  put(out, tex2Dgather<float4>(t, x, y, 1));
  out[4] = tex2DLod<float2>(t, x, y, 0).x;
  out[5] = tex2DGrad<float2>(t, x, y, make_float2(0, 0), make_float2(0, 0)).y;
}

__global__ void fetch(cudaTextureObject_t t, float *out) { out[threadIdx.x] = tex1Dfetch<float>(t, threadIdx.x); }
__global__ void first(cudaTextureObject_t t, float *out) { *out = tex1D<float>(t, 0.5f); }
__global__ void poke(cudaSurfaceObject_t s, int byte, float value) { surf1Dwrite(value, s, byte); }

template <typename V> __global__ void flip(cudaSurfaceObject_t to, cudaSurfaceObject_t from, int rank) {
  int x = threadIdx.x * sizeof(V), y = threadIdx.y, z = threadIdx.z;
  int other = (blockDim.x - 1 - threadIdx.x) * sizeof(V);
  if (rank == 1) surf1Dwrite(surf1Dread<V>(from, other), to, x);
  if (rank == 2) surf2Dwrite(surf2Dread<V>(from, other, y), to, x, y);
  if (rank == 3) surf3Dwrite(surf3Dread<V>(from, other, y, z), to, x, y, z);
}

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

local compiled
local function kernels()
  compiled = compiled or gpu.compile(SOURCE)
  return compiled
end

local function writable(values)
  return gpu.texture(gpu.array(values), { writable = true })
end

local function first_texel(texture)
  local out = gpu.zeros(1)
  kernels().first { 1, 1 }(texture, out)
  return out[1]
end

-- `step` is how far a GPU's blend may be from the exact one, since it keeps few bits for narrow types.
local DTYPES = {
  int8 = { low = -128, high = 127, step = 2 ^ -7 },
  uint8 = { low = 0, high = 255, step = 2 ^ -8 },
  int16 = { low = -32768, high = 32767, step = 2 ^ -13 },
  uint16 = { low = 0, high = 65535, step = 2 ^ -14 },
  int32 = { low = -2147483648, high = 2147483647 },
  uint32 = { low = 0, high = 4294967295 },
  float16 = { step = 2 ^ -10 },
  float32 = { step = 2 ^ -22 },
}
local EXTENTS = { { 16 }, { 8, 4 }, { 8, 4, 2 } } -- x first; powers of two, so that scaling is exact

-- A texture's contents, with what the reference needs to know of it. Floats lie in 0..1.
local function make_case(dtype, channels, extents, options)
  local case = { dtype = dtype, channels = channels, extents = extents, options = options }
  local count, range = channels, DTYPES[dtype]
  case.shape, case.values = { channels > 1 and channels or nil }, {}
  for _, extent in ipairs(extents) do
    table.insert(case.shape, 1, extent)
    count = count * extent
  end
  for i = 1, count do
    local fraction = (i - 1) * (i + 36) * 29 % 257 / 256
    case.values[i] = range.high and math.floor(range.low + fraction * (range.high - range.low))
      or fraction
  end
  options.channels = channels
  return case
end

local function addressed(mode, index, extent)
  if mode == "wrap" then
    return index % extent
  elseif mode == "mirror" then
    return math.min(index % (2 * extent), 2 * extent - 1 - index % (2 * extent))
  elseif mode == "border" then
    return index >= 0 and index < extent and index or nil
  end
  return math.min(math.max(index, 0), extent - 1)
end

local function gives_scaled(case)
  return DTYPES[case.dtype].high and (case.options.as_float or case.options.filter == "linear")
end

-- Resolves one axis at a time, from the outermost. `offset` counts the texels of those done.
local function reference(case, point, channel, axis, offset)
  local options = case.options
  if axis == 0 then
    local value = case.values[offset * case.channels + channel]
    return gives_scaled(case) and math.max(value / DTYPES[case.dtype].high, -1) or value
  end
  local extent = case.extents[axis]
  local function at(index)
    index = addressed(
      type(options.address) == "table" and options.address[axis] or options.address,
      index,
      extent
    )
    return index and reference(case, point, channel, axis - 1, offset * extent + index) or 0
  end
  local position = point[axis] * (options.normalized and extent or 1)
  if options.filter ~= "linear" then
    return at(math.floor(position))
  end
  local left = math.floor(position - 0.5)
  local weight = position - 0.5 - left
  return (1 - weight) * at(left) + weight * at(left + 1)
end

-- Points from 1.5 extents before the texture to 1.5 after it, on a grid of `steps` to a texel.
local function make_points(case, steps)
  local points, seed = {}, 1
  for i = 1, 300 do
    points[i] = { 0, 0, 0 }
    for axis, extent in ipairs(case.extents) do
      seed = seed * 16807 % 2147483647
      local reach = i % 2 == 0 and 0 or 1.5 * extent
      local position = seed % ((extent + 2 * reach) * steps) / steps - reach
      points[i][axis] = case.options.normalized and position / extent or position
    end
  end
  return points
end

local function sample(case, points, device)
  local array = gpu.array(case.values, case.dtype, { device = device }):reshape(case.shape)
  local low = DTYPES[case.dtype].low
  local vector = (not low or gives_scaled(case)) and "float4" or low < 0 and "int4" or "uint4"
  local texture, out =
    gpu.texture(array, case.options), gpu.zeros({ #points, 4 }, "float64", { device = device })
  kernels()["sample<" .. vector .. ">"] { threads = #points }(
    texture,
    #case.extents,
    #points,
    points,
    out
  )
  return out:table(), tostring(texture)
end

-- Gives a line on the worst sample, if it is past the tolerance.
local function find_mismatch(case, points, tolerance, expected)
  local results, name = sample(case, points, gpu.device())
  local worst, line = tolerance, nil
  for i, point in ipairs(points) do
    for channel = 1, case.channels do
      local got = results[i][channel]
      local wanted = expected and expected[i][channel]
        or reference(case, point, channel, #case.extents, 0)
      if got ~= got or math.abs(got - wanted) > worst then
        worst = math.abs(got - wanted)
        line = ("%s at (%s), channel %d: got %.10g, not %.10g; off by %.3g, past %.3g"):format(
          name,
          table.concat(point, ", "),
          channel,
          got,
          wanted,
          worst,
          tolerance
        )
      end
    end
  end
  return line
end

-- Runs `check` on every case, and reports all the mismatches together.
local function check_all(cases, check)
  local lines = {}
  for _, case in ipairs(cases) do
    lines[#lines + 1] = check(case)
  end
  lu.assertEquals(#lines, 0, table.concat(lines, "\n"))
end

-- A quarter of a texel gives weights that are exact in 8 bits, even as products of three.
local function check_on_quarters(case)
  local tolerance = case.options.filter == "linear" and DTYPES[case.dtype].step
    or gives_scaled(case) and 2 ^ -22
    or 0
  return find_mismatch(case, make_points(case, 4), tolerance)
end

local function format_cases(filter, as_float)
  local cases = {}
  for dtype, range in pairs(DTYPES) do
    for _, channels in ipairs { 1, 2, 4 } do
      for _, extents in ipairs((range.step or not as_float) and EXTENTS or {}) do
        cases[#cases + 1] =
          make_case(dtype, channels, extents, { filter = filter, as_float = as_float })
      end
    end
  end
  return cases
end

local function address_cases(filter)
  local cases = {}
  local function add(extents, address, normalized)
    cases[#cases + 1] = make_case(
      "float32",
      1,
      extents,
      { filter = filter, address = address, normalized = normalized }
    )
  end
  for _, extents in ipairs(EXTENTS) do
    for _, mode in ipairs { "wrap", "clamp", "mirror", "border" } do
      add(extents, mode, true)
    end
    add(extents, "clamp", false)
    add(extents, "border", false)
  end
  add(EXTENTS[2], { "border", "clamp" }, false)
  add(EXTENTS[3], { "mirror", "border", "wrap" }, true)
  return cases
end

function T.test_every_format_gives_its_texels()
  check_all(format_cases "point", check_on_quarters)
end

function T.test_narrow_integers_read_as_floats()
  check_all(format_cases("point", true), check_on_quarters)
end

function T.test_every_format_that_can_be_filtered()
  check_all(format_cases("linear", true), check_on_quarters)
end

function T.test_address_modes()
  check_all(address_cases "point", check_on_quarters)
  check_all(address_cases "linear", check_on_quarters)
end

-- Rounding a weight moves a blend of values in 0..1 by up to 1/512 along each axis, and a GPU may
-- round their products too.
function T.test_filtering_anywhere_is_near_the_exact_blend()
  check_all(address_cases "linear", function(case)
    return find_mismatch(case, make_points(case, 4096), #case.extents / 256)
  end)
end

function T.test_weights_have_eight_bits()
  local case =
    { dtype = "float32", channels = 1, extents = { 2 }, shape = { 2 }, values = { 0, 256 } }
  local points, expected = {}, {}
  case.options = { filter = "linear" }
  for i = 1, 256 do
    points[2 * i - 1], expected[2 * i - 1] = { 0.5 + (i - 0.75) / 256, 0, 0 }, { i - 1 }
    points[2 * i], expected[2 * i] = { 0.5 + (i - 0.25) / 256, 0, 0 }, { i }
  end
  lu.assertNil(find_mismatch(case, points, 0, expected))
end

-- The two differ only in whether products of weights are rounded, and 1-D has none.
function T.test_the_cpu_device_filters_as_the_gpu_does()
  support.need_gpu()
  check_all(address_cases "linear", function(case)
    local points = make_points(case, 4096)
    local tolerance = DTYPES.float32.step + (#case.extents - 1) / 256
    return find_mismatch(case, points, tolerance, (sample(case, points, "cpu")))
  end)
end

function T.test_gather_and_levels()
  local pairs_of = gpu.array { { { 1, 10 }, { 2, 20 } }, { { 3, 30 }, { 4, 40 } } }
  local out = gpu.zeros(6, "float64")
  kernels().variants { 1, 1 }(gpu.texture(pairs_of), 1.25, 0.75, out)
  lu.assertEquals(out:table(), { 30, 40, 20, 10, 2, 20 })
end

function T.test_integer_coordinates()
  local out = gpu.zeros(3)
  kernels().fetch { 1, 3 }(gpu.texture(gpu.array { 7, 8, 9 }), out)
  lu.assertEquals(out:table(), { 7, 8, 9 })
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

function T.test_surfaces_of_each_rank_and_texel_size()
  local texels = {
    ["unsigned char"] = { "uint8", 1 },
    short = { "int16", 1 },
    uchar2 = { "uint8", 2 },
    uchar4 = { "uint8", 4 },
    ushort4 = { "uint16", 4 },
    uint2 = { "uint32", 2 },
    float4 = { "float32", 4 },
  }
  for name, texel in pairs(texels) do
    for rank, extents in ipairs(EXTENTS) do
      local case = make_case(texel[1], texel[2], extents, { writable = true })
      local array = gpu.array(case.values, case.dtype):reshape(case.shape)
      local from, to =
        gpu.texture(array, case.options),
        gpu.texture(gpu.zeros(case.shape, case.dtype), case.options)
      kernels()["flip<" .. name .. ">"] { 1, extents }(to, from, rank)
      local expected, width = {}, extents[1]
      for i = 0, #case.values - 1 do
        local x = math.floor(i / case.channels) % width
        expected[i + 1] = case.values[i + 1 + (width - 1 - 2 * x) * case.channels]
      end
      lu.assertEquals(to:array():reshape(#expected):table(), expected, tostring(to))
    end
  end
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
  else -- only the end of its worker resets the CPU device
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

return T
