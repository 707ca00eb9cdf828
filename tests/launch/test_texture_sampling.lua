-- What kernels read from every kind of texture, against the CUDA guide's formulas.

local gpu = require "gpulua"
local support = require "support"
local lu = support.luaunit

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

template <typename V> __global__ void flip(cudaSurfaceObject_t to, cudaSurfaceObject_t from, int rank) {
  int x = threadIdx.x * sizeof(V), y = threadIdx.y, z = threadIdx.z;
  int other = (blockDim.x - 1 - threadIdx.x) * sizeof(V);
  if (rank == 1) surf1Dwrite(surf1Dread<V>(from, other), to, x);
  if (rank == 2) surf2Dwrite(surf2Dread<V>(from, other, y), to, x, y);
  if (rank == 3) surf3Dwrite(surf3Dread<V>(from, other, y, z), to, x, y, z);
}]=]

local kernels = support.lazy_module(SOURCE)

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

-- Computes the expected sample recursively, one axis at a time from the outermost. `offset` is the
-- texel offset along the axes already handled.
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

-- The devices differ only in whether they round products of weights, and 1-D has no such products.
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
  local out, texture = gpu.full(4, -1), gpu.texture(gpu.array { 7, 8, 9 }, { fetch = true })
  kernels().fetch { 1, 4 }(texture, out)
  lu.assertEquals(out:table(), { 7, 8, 9, 0 })
  lu.assertEquals(texture:copy({ 1, 2, 3 }):array():table(), { 1, 2, 3 })
  lu.assertEquals(gpu.texture(gpu.range(1000000), { fetch = true }):array()[1000000], 999999)
end

function T.test_fetching_and_sampling_refuse_each_others_textures()
  local out, values = gpu.zeros(3), gpu.array { 7, 8, 9 }
  local sampling =
    gpu.kernel "__global__ void k(cudaTextureObject_t t, float *out) { *out = tex1D<float>(t, 1); }"
  support.assert_raises(function()
    kernels().fetch { 1, 3 }(gpu.texture(values), out)
  end, "tex1Dfetch", "with fetch = true")
  support.assert_raises(function()
    sampling { 1, 1 }(gpu.texture(values, { fetch = true }), out)
  end, "tex1D,", "without fetch = true")
  support.assert_raises(function()
    gpu.texture(gpu.zeros { 2, 2 }, { fetch = true })
  end, "needs 1 dimension")
  support.assert_raises(function()
    gpu.texture(values, { fetch = true, filter = "linear" })
  end, "has no filter")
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

return T
