-- Reductions, allclose, random, transposes and products, against plain Lua.

local gpu = require "gpulua"
local support = require "support"
local lu, raises, contains = support.luaunit, support.assert_raises, support.assert_contains
local div, pow2 = support.div, support.pow2

local T = {}

local function random_values(count)
  local values = {}
  for i = 1, count do
    values[i] = math.random(-100, 100)
  end
  return values
end

local FOLDS = {
  sum = function(a, b)
    return a + b
  end,
  min = math.min,
  max = math.max,
}

local function fold(values, outer, length, inner, join)
  local results = {}
  for slab = 0, outer - 1 do
    for column = 1, inner do
      local first = slab * length * inner + column
      local total = values[first]
      for step = 1, length - 1 do
        total = join(total, values[first + step * inner])
      end
      results[#results + 1] = total
    end
  end
  return results
end

function T.test_whole_arrays_at_every_length_and_alignment()
  math.randomseed(8)
  local values = random_values(300001)
  for _, dtype in ipairs { "int8", "float32" } do
    local a = gpu.array(values, dtype)
    for _, case in ipairs { { 1, 1 }, { 1, 255 }, { 2, 4099 }, { 1, 300001 }, { 2, 299999 } } do
      local first, last = case[1], case[1] + case[2] - 1
      for name, join in pairs(FOLDS) do
        local slice = a:slice(first, last)
        lu.assertEquals(
          slice[name](slice),
          fold(table.move(values, first, last, 1, {}), 1, case[2], 1, join)[1]
        )
      end
    end
  end
end

function T.test_along_each_axis()
  math.randomseed(9)
  for _, shape in ipairs {
    { 3, 5, 7 },
    { 2, 20000, 3 },
    { 3, 4, 40001 },
    { 301, 1, 260 },
    { 9000, 2, 4 },
  } do
    local values = random_values(shape[1] * shape[2] * shape[3])
    local a = gpu.array(values, "float16"):reshape(shape)
    local foldings =
      { { 1, shape[1], shape[2] * shape[3] }, shape, { shape[1] * shape[2], shape[3], 1 } }
    for axis, folding in ipairs(foldings) do
      for _, name in ipairs { "sum", "max" } do
        local result = a[name](a, axis):reshape(-1)
        local expected = fold(values, folding[1], folding[2], folding[3], FOLDS[name])
        lu.assertTrue(gpu.allclose(result, expected, { rtol = 0, atol = 0 }))
      end
    end
  end
end

function T.test_result_types()
  local a = gpu.array({ { 1, 2 }, { 2147483647, 2147483647 } }, "int32")
  lu.assertEquals(tostring(a:sum(-1)), "int64[2] {3, 4294967294}")
  lu.assertEquals(tostring(a:min(1)), "int32[2] {1, 2}")
  lu.assertEquals({ tostring(a:mean(2).dtype), a:mean(2)[1] }, { "float64", 1.5 })
  lu.assertEquals(
    { math.type(a:sum()), a:sum(), a[1]:mean(), a[1]:sum(1) },
    { "integer", 4294967297, 1.5, 3 }
  )
  lu.assertEquals(gpu.full(300, true, "bool"):sum(), 300)
  raises(function()
    a:sum(0)
  end, "1-based")
  raises(function()
    a:sum(3)
  end, "no axis 3")
  raises(function()
    a:dot(a[1])
  end, "shapes differ")
end

function T.test_results_keep_all_64_bits()
  support.need_integers()
  local largest = gpu.full(2, 2147483647, "int32")
  lu.assertEquals(largest:dot(largest), 2 * 2147483647 * 2147483647)
  lu.assertEquals(gpu.array({ 1, -1 }, "uint64"):max(), -1)
end

function T.test_float_sums_stay_accurate()
  local n = 20000003
  local tenth = gpu.full(n, 0.1)
  lu.assertAlmostEquals(tenth:sum() / n, tenth[1], 1e-12)
  lu.assertEquals(gpu.array({ 1e8, 1, -1e8 }):sum(), 1)
  lu.assertEquals(gpu.full({ 70000, 2 }, 1, "float16"):sum(1):table(), { 70000, 70000 })
end

function T.test_nan_and_empty_arrays()
  local a = gpu.range(5000)
  a[4321] = 0 / 0
  lu.assertNaN(a:min())
  lu.assertNaN(a:max())
  lu.assertEquals(gpu.zeros(0):sum(), 0)
  lu.assertEquals(gpu.zeros({ 0, 2 }):sum(1):table(), { 0, 0 })
  lu.assertEquals(gpu.zeros({ 0, 2 }):sum(2).shape, { 0 })
  lu.assertNaN(gpu.zeros(0):mean())
  raises(function()
    gpu.zeros(0):max()
  end, "empty")
end

function T.test_reduce()
  local x, y = gpu.array { 1, 2, 3 }, gpu.array({ 4, -5, 6 }, "int32")
  lu.assertEquals(gpu.reduce("x * y + a", { x = x, y = y, a = 0.5 }), 13.5)
  lu.assertEquals(gpu.reduce("x * y", { x = x, y = y }, { op = "min" }), -10)
  lu.assertEquals(math.type(gpu.reduce("x > 1", { x = x })), "integer")
  raises(function()
    gpu.reduce("x", { x = x }, { op = "product" })
  end, "'sum'")
  raises(function()
    gpu.reduce("x * z", { x = x })
  end, "x * z", "undefined")
end

function T.test_allclose()
  local a = gpu.array { { 1, 2, math.huge }, { 4, 5, 0 } }
  lu.assertEquals({ gpu.allclose(a, a:clone()) }, { true })
  lu.assertTrue(gpu.allclose(a, { { 1.000001, 2, math.huge }, { 4, 5, 1e-7 } }))
  local ok, message = gpu.allclose(a, { { 1.1, 2, math.huge }, { 4, 7.5, 0 } })
  lu.assertFalse(ok)
  contains(message, "2 of 6", "[2][2]", "5 against 7.5")
  lu.assertTrue(gpu.allclose(a, { { 1.1, 2, math.huge }, { 4, 7.5, 0 } }, { rtol = 0.4 }))
  lu.assertFalse(gpu.allclose(gpu.array { 1 }, { math.huge }, { rtol = 1 }))
  contains(select(2, gpu.allclose(a, a:reshape(6))), "shapes differ")
  a[1][2] = 0 / 0
  contains(select(2, gpu.allclose(a, a)), "[1][2]", "nan")
  raises(function()
    gpu.allclose(a, a, { rtol = -1 })
  end, "rtol")
end

function T.test_allclose_takes_its_tolerance_from_the_less_precise_dtype()
  local third = gpu.array({ 1 / 3 }, "float64")
  lu.assertTrue(gpu.allclose(third, third:astype "bfloat16"))
  lu.assertTrue(gpu.allclose(third:astype "float32", third))
  lu.assertFalse(gpu.allclose(third, third:astype("float32"):astype "float64"))
  local big = gpu.array({ pow2(60) }, "int64")
  lu.assertFalse(gpu.allclose(big, big + 1))
  lu.assertTrue(gpu.allclose(big, big + 1, { atol = 1 }))
  lu.assertFalse(gpu.allclose(gpu.array({ -1 }, "int32"), gpu.array({ 2 ^ 32 - 1 }, "uint32")))
  lu.assertFalse(
    gpu.allclose(gpu.array({ 16777217 }, "int32"), gpu.array { 16777216 }, { rtol = 0, atol = 0 })
  )
end

-- The first of the known answers that the algorithm's authors publish.
function T.test_random_is_philox()
  lu.assertEquals(
    gpu.random(4, "uint32", { seed = 0 }):table(),
    { 0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8 }
  )
end

function T.test_random_seeds()
  for _, options in ipairs {
    { seed = 5 },
    { seed = 5, normal = true },
    { seed = -1, min = -3, max = 9 },
  } do
    local here = gpu.random(1001, "float32", options)
    options.device = "cpu"
    lu.assertTrue(gpu.allclose(here:to "cpu", gpu.random(5000, options):slice(1, 1001)))
  end
  lu.assertFalse(gpu.allclose(gpu.random(9), gpu.random(9)))
  lu.assertFalse(gpu.allclose(gpu.random(9, { seed = 1 }), gpu.random(9, { seed = 1 + pow2(32) })))
end

function T.test_a_larger_random_array_starts_with_the_values_of_a_smaller_one()
  local function make(count)
    return gpu.random(count, { seed = 6, min = 1, max = 2 })
  end
  local large, smaller = make(pow2(24) + 1001), make(pow2(24) - 1)
  lu.assertTrue(gpu.allclose(large:slice(1, #smaller), smaller, { rtol = 0, atol = 0 }))
  lu.assertTrue(large:min() >= 1)
end

function T.test_random_distributions()
  local n = 200001
  for _, dtype in ipairs { "bfloat16", "float16", "float32", "float64" } do
    local uniform = gpu.random(n, dtype, { seed = 1, min = 2, max = 4 }):astype "float64"
    lu.assertTrue(uniform:min() >= 2 and uniform:max() < 4)
    lu.assertAlmostEquals(uniform:mean(), 3, 0.01)
    local normal = gpu.random(n, dtype, { seed = 1, normal = true }):astype "float64"
    lu.assertAlmostEquals(normal:mean(), 0, 0.01)
    lu.assertAlmostEquals(normal:dot(normal) / n, 1, 0.02)
    lu.assertAlmostEquals(gpu.reduce("fabs(x) < 1", { x = normal }) / n, 0.6827, 0.005)
  end
  for _, dtype in ipairs { "int8", "int64" } do
    local dice = gpu.random(n, dtype, { seed = 2, min = -2, max = 3 })
    lu.assertEquals({ dice:min(), dice:max() }, { -2, 3 })
    lu.assertAlmostEquals(dice:mean(), 0.5, 0.02)
  end
  lu.assertAlmostEquals(gpu.random(n, "bool", { seed = 3 }):mean(), 0.5, 0.01)
  raises(function()
    gpu.random(1, "int", { normal = true })
  end, "float dtype")
  raises(function()
    gpu.random(1, { min = 2 })
  end, "below max")
  raises(function()
    gpu.random(1, "uint8", { max = 256 })
  end, "range")
end

function T.test_transpose()
  for _, dtype in ipairs { "uint8", "float16", "float32", "double4", "uchar3" } do
    for _, shape in ipairs { { 1, 5 }, { 67, 130 }, { 132, 140 }, { 0, 3 } } do
      local rows, columns, size = shape[1], shape[2], gpu.empty(1, dtype).bytes
      local bytes = gpu.random(rows * columns * size, "uint8", { seed = 4 }):string()
      local expected = {}
      for column = 0, columns - 1 do
        for row = 0, rows - 1 do
          expected[#expected + 1] = bytes:sub((row * columns + column) * size + 1):sub(1, size)
        end
      end
      local transposed = gpu.frombytes(bytes, dtype, shape):transpose()
      lu.assertEquals(transposed.shape, { columns, rows })
      lu.assertTrue(transposed:string() == table.concat(expected), dtype)
    end
  end
  raises(function()
    gpu.zeros(3):transpose()
  end, "two dimensions")
end

local function assert_products(m, k, n)
  local a, b, expected = random_values(m * k), random_values(k * n), {}
  for i = 0, m * n - 1 do
    local sum = 0
    for step = 0, k - 1 do
      sum = sum + div(a[div(i, n) * k + step + 1], 20) * b[step * n + i % n + 1]
    end
    expected[i + 1] = sum
  end
  for i = 1, #a do
    a[i] = div(a[i], 20)
  end
  for _, dtype in ipairs { "float32", "float64", "float16", "bfloat16", "int8" } do
    local product =
      gpu.matmul(gpu.array(a, dtype):reshape { m, k }, gpu.array(b, dtype):reshape { k, n })
    lu.assertEquals(product.shape, { m, n })
    lu.assertTrue(gpu.allclose(product:reshape(-1), expected))
  end
end

function T.test_matmul()
  math.randomseed(10)
  assert_products(67, 35, 70)
end

function T.test_matmul_by_a_row_or_a_column()
  math.randomseed(11)
  assert_products(67, 35, 1)
  assert_products(1, 35, 300)
  assert_products(1, 7, 1)
end

function T.test_matmul_forms()
  local a, v = gpu.array { { 1, 2 }, { 3, 4 } }, gpu.array({ 1, 10 }, "float64")
  lu.assertEquals(tostring(gpu.matmul(a, v)), "float64[2] {21, 43}")
  lu.assertEquals(gpu.matmul(v, a):table(), { 31, 42 })
  lu.assertEquals(gpu.matmul(gpu.zeros { 1, 0 }, gpu.zeros { 0, 2 }):table(), { { 0, 0 } })
  lu.assertIs(gpu.stream():run(gpu.matmul, a, a, { out = a }), a)
  lu.assertEquals(a:table(), { { 7, 10 }, { 15, 22 } })
  raises(function()
    gpu.matmul(a, gpu.zeros { 3, 2 })
  end, "inner dimensions")
  raises(function()
    gpu.matmul(a, a, { out = gpu.zeros(4) })
  end, "float32[2, 2]")
end

return T
