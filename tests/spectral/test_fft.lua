-- The Fourier transforms, against their definitions. GPULUA_FFT_CASES sets the number of random cases.

local gpu = require "gpulua"
local model = require "spectral.model"
local support = require "support"
local lu, raises = support.luaunit, support.assert_raises

local T = {}

-- Gives `count` sums along an axis, of weight(j) * x[j] * exp(sign * 2 pi i * j * k / length).
local function dft(x, axis, length, count, sign, weight)
  local out = { shape = { support.environment.table.unpack(x.shape) }, re = {}, im = {} }
  out.shape[axis] = count
  local taken, inner = x.shape[axis], support.count_of(x.shape, axis + 1)
  for at = 0, support.count_of(out.shape) - 1 do
    local k, outer = math.floor(at / inner) % count, math.floor(at / (inner * count))
    local re, im = 0, 0
    for j = 0, taken - 1 do
      local from = (outer * taken + j) * inner + at % inner + 1
      local angle = sign * 2 * math.pi * (j * k % length) / length
      re = re + weight(j) * (x.re[from] * math.cos(angle) - x.im[from] * math.sin(angle))
      im = im + weight(j) * (x.re[from] * math.sin(angle) + x.im[from] * math.cos(angle))
    end
    out.re[at + 1], out.im[at + 1] = re, im
  end
  return out
end

local function reference(name, x, axes, length)
  local is_inverse = name:find "^i" ~= nil
  for i, axis in ipairs(axes) do
    local n = x.shape[axis]
    if name == "irfft" and i == #axes then
      x = dft(x, axis, length, length, 1, function(j)
        return (2 * j > length and 0 or (j == 0 or 2 * j == length) and 1 or 2) / length
      end)
      x.im = support.list_of(#x.re, function()
        return 0
      end)
    else
      local count = name == "rfft" and i == #axes and math.floor(n / 2) + 1 or n
      x = dft(x, axis, n, count, is_inverse and 1 or -1, function()
        return is_inverse and 1 / n or 1
      end)
    end
  end
  return x
end

local PRECISIONS = {
  { real = "float32", complex = "complex64", tolerance = 1e-5 },
  { real = "float64", complex = "complex128", tolerance = 1e-13 },
}

-- The spectra are random, so irfft must also ignore what no real values could have given.
local function check(name, precision, shape, axes, length)
  local a = model.random_array(shape, name == "rfft" and precision.real or precision.complex)
  local before = model.of(a)
  local text = "%s of %s[%s] along %s, length %s"
  local label =
    text:format(name, a.dtype, table.concat(shape, ", "), table.concat(axes, ", "), length)
  local result = name == "irfft" and gpu.irfft(a, axes, { length = length }) or gpu[name](a, axes)
  lu.assertEquals(result.dtype.name, name == "irfft" and precision.real or precision.complex)
  model.assert_close(result, reference(name, before, axes, length), precision.tolerance, label)
  lu.assertEquals(model.of(a), before, label)
end

local NAMES = { "fft", "ifft", "rfft", "irfft" }

function T.test_lengths()
  math.randomseed(1)
  for i, length in ipairs { 1, 2, 3, 16, 30, 37, 62, 77, 131 } do
    for _, name in ipairs(NAMES) do
      local taken = name == "irfft" and math.floor(length / 2) + 1 or length
      check(name, PRECISIONS[i % 2 + 1], { taken }, { 1 }, length)
    end
  end
end

function T.test_random_shapes_and_axes()
  math.randomseed(2)
  for case = 1, tonumber(os.getenv "GPULUA_FFT_CASES") or 48 do
    local rank = math.random(2, 5)
    local shape, axes = {}, {}
    for axis = 1, rank do
      shape[axis] = math.random(1, 8 - rank)
      if math.random() < 0.6 then -- mostly in order, so that neighbours share a pass
        table.insert(axes, math.random() < 0.8 and #axes + 1 or 1, axis)
      end
    end
    axes[1] = axes[1] or math.random(rank)
    check(NAMES[case % 4 + 1], PRECISIONS[math.random(2)], shape, axes, math.random(9))
  end
end

function T.test_a_middle_axis_and_many_axes()
  math.randomseed(3)
  for _, name in ipairs(NAMES) do
    check(name, PRECISIONS[1], { 5, 6, 3 }, { 2 }, 7)
    check(name, PRECISIONS[1], { 3, 4, 5, 2 }, { 1, 2, 3 }, 8)
    check(name, PRECISIONS[1], { 2, 3, 2, 3, 4 }, { 1, 2, 3, 4, 5 }, 6)
  end
end

function T.test_a_long_prime_length()
  local length = 100003
  local impulse = gpu.zeros(length, "float64")
  impulse[2] = 1
  local spectrum = gpu.rfft(impulse)
  for _, k in ipairs { 0, 1, 12345, 50001 } do
    lu.assertAlmostEquals(spectrum[k + 1].re, math.cos(2 * math.pi * k / length), 1e-12)
    lu.assertAlmostEquals(spectrum[k + 1].im, -math.sin(2 * math.pi * k / length), 1e-12)
  end
end

-- cuFFT has other algorithms for large sizes. The tests above vouch for the CPU device's results.
function T.test_large_sizes_agree_with_the_cpu_device()
  support.need_gpu()
  for _, case in ipairs {
    { { 3, 65536 }, { 2 } },
    { { 257, 513 }, { 1, 2 } },
    { { 513, 256 }, { 2, 1 } },
    { { 5, 1024, 1025 }, { 2 } },
  } do
    for _, name in ipairs(NAMES) do
      local a = gpu.random(
        case[1],
        name == "rfft" and "float32" or "float2",
        { seed = 1, min = -1, max = 1 }
      )
      a = name == "rfft" and a or a:view "complex64"
      local on_cpu = a:to "cpu"
      local expected = gpu[name](on_cpu, case[2]):to(a.device)
      local off = gpu.abs(gpu[name](a, case[2]) - expected):max() / gpu.abs(expected):max()
      lu.assertTrue(
        off < 1e-5,
        ("%s of %s is off by %g"):format(name, table.concat(case[1], " x "), off)
      )
      lu.assertTrue(a:string() == on_cpu:string(), "the input changed")
    end
  end
end

function T.test_defaults()
  local a = gpu.array { { 1, 2, 3, 4 }, { 0, 1, 0, -1 } }
  local function parts(array)
    return array:view("float32"):table()
  end
  lu.assertAlmostEquals(
    parts(gpu.rfft(a)),
    { { 10, 0, -2, 2, -2, 0 }, { 0, 0, 0, -2, 0, 0 } },
    1e-6
  )
  lu.assertEquals(parts(gpu.rfft(a, -2)), parts(gpu.rfft(a, { 1 })))
  lu.assertTrue(gpu.allclose(gpu.irfft(gpu.rfft(a)), a))
  lu.assertEquals(gpu.irfft(gpu.rfft(a), { length = 5 }).shape, { 2, 5 })
  lu.assertEquals(gpu.irfft(gpu.rfft(a), nil, {}).shape, { 2, 4 })
  lu.assertEquals(gpu.rfft(gpu.zeros { 0, 4 }).shape, { 0, 3 })
end

function T.test_other_dtypes_are_converted()
  for dtype, complex in pairs { float16 = "complex64", int32 = "complex128" } do
    local a = gpu.array({ 1, 2, 4 }, dtype)
    local spectrum = gpu.fft(a)
    lu.assertEquals(spectrum.dtype.name, complex)
    model.assert_close(spectrum, reference("fft", model.of(a), { 1 }), 1e-6, dtype)
  end
end

function T.test_views()
  math.randomseed(4)
  local a = model.random_array({ 5, 7 }, "float32")
  -- The second row is contiguous, but not aligned for a complex number.
  for _, view in ipairs { a[2], a:permute { 2, 1 }, a[{ {}, { 2, -1, 2 } }], a[1]:expand { 2, 7 } } do
    local expected = reference("rfft", model.of(view), { #view.shape })
    model.assert_close(gpu.rfft(view), expected, 1e-5, tostring(view))
  end
end

function T.test_streams_and_batches()
  local a = gpu.random({ 4, 1009 }, "float32", { seed = 1 })
  local function round_trip(x)
    return gpu.irfft(gpu.rfft(x), { length = 1009 })
  end
  local results = { gpu.stream():run(round_trip, a), gpu.stream():run(round_trip, a) }
  gpu.batch(function()
    results[3] = round_trip(round_trip(results[1]))
  end)
  for _, result in ipairs(results) do
    lu.assertTrue(gpu.allclose(result, a, { atol = 1e-5 }))
  end
end

function T.test_within_fuse()
  local a = gpu.array { 1, 2, 3, 4 }
  local result = gpu.fuse(function()
    return gpu.irfft(gpu.rfft(a * 2) * 3) + a
  end)
  lu.assertTrue(gpu.allclose(result, { 7, 14, 21, 28 }))
end

function T.test_bad_input()
  local a = gpu.zeros { 2, 0, 1 }
  for fragment, call in pairs {
    ["has no axis 4"] = { gpu.fft, a, 4 },
    ["has no axis 0"] = { gpu.fft, a, { 1, 0 } },
    ["axis 3 twice"] = { gpu.ifft, a, { 3, -1 } },
    ["axis 2 of float32[2, 0, 1], which is empty"] = { gpu.rfft, a, 2 },
    ["list of axes is empty"] = { gpu.fft, a, {} },
    ["takes real values"] = { gpu.rfft, gpu.zeros(2, "complex64") },
    ["array of numbers"] = { gpu.fft, gpu.zeros(2, "float2") },
    ["{ length = 1 }"] = { gpu.irfft, a },
    ["the length"] = { gpu.irfft, a, { length = 0 } },
    ["lenght"] = { gpu.irfft, a, { lenght = 2 } },
  } do
    raises(function()
      call[1](call[2], call[3])
    end, fragment)
  end
end

local simulated = {}
for name, test in pairs(T) do
  simulated[name] = function()
    support.skip_on_simulator "cuFFT"
    test()
  end
end
return simulated
