-- Broadcasting, the element-wise operators and functions, and the reductions that are not sums or
-- extremes. A kernel takes long to compile, so `rows` puts many operations into one.
--
-- With GPULUA_ALL_DTYPES set, elementwise.py also checks every operation on every dtype with NumPy.

local gpu = require "gpulua"
local support = require "support"
local lu, raises = support.luaunit, support.assert_raises

local T = {}

local NAN, HUGE = 0 / 0, math.huge

-- Compiles Lua that LuaJIT cannot parse, as a function of a and b.
local function operators(code)
  support.need_integers()
  return assert(load("local a, b = ... return " .. code, "=operators.lua"))
end

-- Gives the arrays that fn returns, which have one axis, as lists of `dtype`, and their own dtypes.
local function rows(dtype, fn, ...)
  local dtypes = {}
  local matrix = gpu.fuse(function(...)
    local results, joined = { fn(...) }, nil
    for i, result in ipairs(results) do
      local mask = gpu.zeros({ #results, 1 }, "bool")
      mask[i][1] = true
      dtypes[i], result = tostring(result.dtype), result:astype(dtype)
      joined = joined and gpu.where(mask, result, joined) or result
    end
    return joined
  end, ...)
  return matrix:table(), table.concat(dtypes, " ")
end

-- Replaces each NaN, which equals nothing, with a string.
local function named(values)
  if type(values) ~= "table" then
    return values ~= values and "nan" or values
  end
  return support.list_of(#values, function(i)
    return named(values[i])
  end)
end

function T.test_shapes_broadcast()
  local column, row = gpu.array { { 10 }, { 20 } }, gpu.array { 1, 2, 3 }
  lu.assertEquals((column + row):table(), { { 11, 12, 13 }, { 21, 22, 23 } })
  lu.assertEquals(
    gpu.map("c + r * i", { c = column, r = row }):table(),
    { { 10, 12, 16 }, { 23, 28, 35 } }
  )
  lu.assertEquals(tostring((gpu.zeros { 0, 1 } + row).shape), "[0, 3]")
  raises(function()
    return gpu.where(gpu.zeros(2, "bool"), column, row)
  end, "do not broadcast", "[2, 2]", "float32[3]")
  raises(function()
    gpu.map("r", { r = row }, { out = column })
  end, "[2, 3]", "out is float32[2, 1]")
  raises(function()
    gpu.map("r", { r = row }, { out = row:expand { 2, 3 } })
  end, "read-only")
end

-- These are large enough for whole blocks of packs, and for partial tiles.
function T.test_large_views()
  local x = gpu.range(3 * 72 * 100):reshape { 3, 72, 100 }
  local function check(array, expected)
    for i, matrix in ipairs(array:table()) do
      for j, row in ipairs(matrix) do
        lu.assertEquals(
          row,
          support.list_of(#row, function(k)
            return expected(i - 1, j - 1, k - 1)
          end)
        )
      end
    end
  end
  check(x:permute({ 1, 3, 2 }):clone(), function(i, j, k)
    return i * 7200 + k * 100 + j
  end)
  check(x[{ {}, { 1, 1 } }] + x[{ {}, {}, { 2, 2 } }], function(i, j, k)
    return i * 7200 + k + i * 7200 + j * 100 + 1
  end)
  x[{ {}, {}, { -1, 2, -1 } }] = x[{ {}, {}, { 1, -2 } }]
  check(x, function(i, j, k)
    return i * 7200 + j * 100 + (k == 0 and 0 or 99 - k)
  end)
end

function T.test_integer_operators_agree_with_lua()
  local apply = operators "a % b, a // b, a & b, a | b, a ~ b, ~a"
  local a = { 7, -7, 7, -7, 6, math.mininteger, math.maxinteger, 0 }
  local b = { 2, 2, -2, -2, 3, -1, -3, 5 }
  local actual = rows("int64", apply, gpu.array(a, "int64"), gpu.array(b, "int64"))
  for i = 1, #a do
    for row, expected in ipairs { apply(a[i], b[i]) } do
      lu.assertEquals(actual[row][i], expected)
    end
  end
end

function T.test_shifts_and_division_by_zero()
  local apply = operators "a << b, a >> b, a % b, a // b, a >> 1"
  local a, b = gpu.array({ -8, -8, 8, 8, 1 }, "int32"), gpu.array({ 0, 32, 32, -1, 31 }, "int32")
  lu.assertEquals(rows("int32", apply, a, b), {
    { -8, 0, 0, 0, -2147483648 },
    { -8, -1, 0, 0, 0 },
    { 0, 24, 8, 0, 1 },
    { 0, -1, 0, -8, 0 },
    { -4, -4, 4, 4, 0 },
  })
end

function T.test_narrow_integers_keep_their_values()
  local apply =
    operators "a << 8, a & 15, ~a, a % -7, gpu.abs(b), gpu.minimum(a, b), a:gt(9) & b:lt(0)"
  local a, b = gpu.array({ 255, 1 }, "uint8"), gpu.array({ -128, 127 }, "int8")
  local values, dtypes = rows("int32", apply, a, b)
  lu.assertEquals(dtypes, "int32 uint8 uint8 int32 int16 int16 bool")
  lu.assertEquals(
    values,
    { { 65280, 256 }, { 15, 1 }, { 0, 254 }, { -4, -6 }, { 128, 127 }, { -128, 1 }, { 1, 0 } }
  )
  raises(function()
    operators "a << 24"(a)
  end, "out of the range of int32", "astype")
end

function T.test_operands_that_are_refused()
  local floats, integers = gpu.zeros(2), gpu.zeros(2, "uint8")
  for code, cause in pairs {
    ["a & 1"] = "integers and bools, not float32[2]",
    ["b | 1.0"] = "not the float 1",
    ["b & 256"] = "out of the range of uint8",
    ["b >> -1"] = "shift the other way",
    ["b % 0"] = "n%0",
    ["b // 0"] = "n//0",
    ["gpu.zeros(2, 'uint64') & gpu.zeros(2, 'int8')"] = "holds both uint64 and int8",
    ["gpu.where(b, a, a)"] = "mask must be an array of bool",
    ["gpu.clamp(a, 0)"] = "gpu.clamp takes an array or a number, not",
    ["gpu.zeros(2, 'uint64'):gt(-1)"] = "-1 could also mean 18446744073709551615",
    ["gpu.maximum(gpu.zeros(2, 'uint64'), -1)"] = "could also mean",
    ["gpu.zeros(2, 'uint64') // -1"] = "could also mean",
    ["-1 % gpu.zeros(2, 'uint64')"] = "could also mean",
    ["gpu.where(gpu.zeros(2, 'bool'), gpu.zeros(2, 'float16'), -1e9)"] = "range of float16",
    ["gpu.maximum(gpu.zeros(2, 'float16'), 1e9)"] = "range of float16",
    ["gpu.clamp(gpu.zeros(2, 'float16'), -1e10, -1e9)"] = "range of float16",
    ["gpu.sqrt(2)"] = "an array",
    ["gpu.log(a, 2)"] = "takes 1 operand",
    ["a:lt { re = 1, im = 0 }"] = "no complex numbers",
    ["gpu.zeros(2, 'complex64'):max()"] = "needs real numbers",
    ["gpu.zeros(2, 'complex64'):astype 'float32'"] = "imaginary",
    ["gpu.zeros(0):argmax()"] = "no maximum",
    ["a:sum { base = 0 }"] = "base",
    ["a:sum { axis = 1 }"] = "as in a:sum(1)",
    ["a:sum { 1, 2 }"] = "a:sum(2):sum(1)",
    ["b & ~1"] = "~1 & 0xFF",
    ["gpu.where(true, a, 0)"] = "not a boolean",
    ["gpu.matmul(a, a)"] = "a:dot(b)",
    ["a[-1]"] = "the last is a[{ -1 }]",
    ["a:abs()"] = "a function gpu.abs",
    ["gpu.zeros(4):slice(4, 2)"] = "ends before it starts",
    ["gpu.zeros({})[gpu.zeros({}, 'bool')]"] = "at least one axis",
  } do
    local apply = operators(("(%s)"):format(code))
    support.assert_contains(select(2, pcall(apply, floats, integers)), cause)
  end
end

function T.test_functions_agree_with_lua()
  local inputs = { 0.25, 0.5, 1.5, 2.5, 7 }
  local actual = rows("float64", function(x)
    return gpu.sqrt(x), gpu.exp(x), gpu.log(x), gpu.sin(x), gpu.cos(x), gpu.tanh(x), x % -2
  end, gpu.array(inputs))
  for i, x in ipairs(inputs) do
    local tanh = 1 - 2 / (math.exp(2 * x) + 1)
    local expected =
      { math.sqrt(x), math.exp(x), math.log(x), math.sin(x), math.cos(x), tanh, x % -2 }
    for row, value in ipairs(expected) do
      lu.assertAlmostEquals(actual[row][i], value, 3e-7 * math.abs(value))
    end
  end
end

function T.test_rounding_and_choices()
  local actual = rows("float32", function(x)
    return gpu.floor(x),
      gpu.ceil(x),
      gpu.round(x),
      gpu.abs(x),
      gpu.isnan(x),
      gpu.minimum(1, x),
      gpu.maximum(x, 1),
      gpu.clamp(x, 0, 2),
      gpu.round(gpu.erf(x) * 1000)
  end, gpu.array { -1.5, 0.5, 2.5, NAN, -HUGE })
  lu.assertEquals(named(actual), {
    { -2, 0, 2, "nan", -HUGE },
    { -1, 1, 3, "nan", -HUGE },
    { -2, 0, 2, "nan", -HUGE },
    { 1.5, 0.5, 2.5, "nan", HUGE },
    { 0, 0, 0, 1, 0 },
    { -1.5, 0.5, 1, "nan", -HUGE },
    { 1, 1, 2.5, "nan", 1 },
    { 0, 0.5, 2, "nan", 0 },
    { -966, 520, 1000, "nan", -1000 },
  })
end

function T.test_a_bound_may_be_beyond_the_range_of_the_dtype()
  lu.assertEquals(gpu.clamp(gpu.array({ -2, 3 }, "float16"), -1e9, 1e9):table(), { -2, 3 })
end

function T.test_long_integers_are_rounded_to_bfloat16_once()
  support.need_integers()
  local low, high = support.pow2(60), support.pow2(60) + support.pow2(53)
  local tie = low + support.pow2(52)
  local signed = gpu.array({ tie + 1, tie, -tie - 1, -3 }, "int64"):astype "bfloat16"
  lu.assertEquals(signed:table(), { high, low, -high, -3 })
  lu.assertEquals(gpu.array({ tie + 1, tie, -tie - 1, -3 }, "bfloat16"):table(), signed:table())
  lu.assertEquals(gpu.array({ tie + 1, -1 }, "uint64"):astype("bfloat16"):table(), { high, 2 ^ 64 })
end

function T.test_comparisons_are_exact()
  support.need_integers()
  local odd = support.pow2(53) + 1
  local floats, signed = gpu.array { 0.1, 2 ^ 24, NAN }, gpu.array({ odd, -1, 0 }, "int64")
  local unsigned, doubles = gpu.array({ odd, -1, 0 }, "uint64"), gpu.full(3, 2 ^ 53, "float64")
  local actual = rows("uint8", function()
    return floats:eq(0.1),
      floats:lt(16777217),
      floats:ge(16777217),
      floats:ne(16777217),
      floats:le(1e300),
      signed:gt(doubles),
      signed:eq(unsigned),
      signed:le(-0.5),
      unsigned:eq(-1)
  end)
  lu.assertEquals(actual, {
    { 1, 0, 0 },
    { 1, 1, 0 },
    { 0, 0, 0 },
    { 1, 1, 1 },
    { 1, 1, 0 },
    { 1, 0, 0 },
    { 1, 0, 1 },
    { 0, 1, 0 },
    { 0, 1, 0 },
  })
end

function T.test_complex_numbers()
  local z = gpu.array({ { re = 3, im = 4 } }, "complex64")
  local actual, dtypes = rows("complex64", function()
    return z * { re = 0, im = 1 }, gpu.conj(z), gpu.abs(z), z ^ 2, 25 / z, z:eq(3)
  end)
  lu.assertEquals(dtypes, "complex64 complex64 float32 complex64 complex64 bool")
  for row, parts in ipairs { { -4, 3 }, { 3, -4 }, { 5, 0 }, { -7, 24 }, { 3, -4 }, { 0, 0 } } do
    lu.assertAlmostEquals(actual[row][1], { re = parts[1], im = parts[2] }, 1e-6)
  end
  lu.assertEquals(gpu.map("conj(z) * k", { z = z, k = 2 }):table(), { { re = 6, im = -8 } })
  lu.assertEquals(gpu.full(5000, { re = 1, im = -2 }, "complex64"):mean(), { re = 1, im = -2 })
end

function T.test_positions_of_extremes()
  local x = gpu.zeros { 2, 40001 }
  x[1][30000], x[1][30001], x[2][7], x[2][9], x[2][40001] = 5, 5, HUGE, NAN, NAN
  lu.assertEquals(x:argmax(2):table(), { 30000, 9 })
  lu.assertEquals(x:argmax(), 40010)
  lu.assertEquals(x:argmax { base = 0 }, 40009)
  lu.assertEquals(gpu.full(3, -HUGE):argmax(), 1)
  local bytes = gpu.array({ { 4, 1, 9 }, { 2, 1, 255 } }, "uint8")
  lu.assertEquals(bytes:argmin(1, { keep = true, base = 0 }):table(), { { 1, 0, 0 } })
end

function T.test_any_and_all()
  local x = gpu.zeros(70000)
  lu.assertFalse(x:any())
  x[69999] = NAN
  lu.assertEquals({ x:any(), x:all(), x:fill(0.5):all() }, { true, false, true })
  lu.assertEquals({ gpu.zeros(0):any(), gpu.zeros(0):all() }, { false, true })
end

-- The variance of n consecutive integers is (n^2 - 1) / 12, however large they are.
function T.test_variance_loses_no_digits()
  local n = 50001
  local x = gpu.array(
    support.list_of(n, function(i)
      return 1e15 + i
    end),
    "float64"
  )
  lu.assertAlmostEquals(x:var() * 12 / (n * n - 1), 1, 1e-13)
  local columns = x:reshape({ n / 3, 3 }):std(1, { keep = true })
  lu.assertEquals(tostring(columns.shape), "[1, 3]")
  lu.assertAlmostEquals(columns[1][2] / (3 * math.sqrt(((n / 3) ^ 2 - 1) / 12)), 1, 1e-13)
  x[n] = HUGE
  lu.assertEquals(named { x:var(), x:slice(1, 0):var(), x:slice(1, 1):var() }, { "nan", "nan", 0 })
end

function T.test_keep_gives_an_array()
  local x = gpu.array { { 1, 2 }, { 3, 4 } }
  lu.assertEquals(tostring(x:sum { keep = true }), "float32[1, 1] {{10}}")
  lu.assertEquals(tostring(x:sum(2, { keep = true })), "float32[2, 1] {{3}, {7}}")
  lu.assertEquals(tostring(x:reshape(4):sum(1, { keep = true })), "float32[1] {10}")
  lu.assertEquals(tostring(x:dot(x, { keep = true })), "float32[1, 1] {{30}}")
end

function T.test_a_permuted_view_is_reduced_along_its_own_axes()
  local x = gpu.range(24):reshape { 2, 3, 4 }
  lu.assertEquals(
    x:permute({ 3, 2, 1 }):sum(2):table(),
    { { 12, 48 }, { 15, 51 }, { 18, 54 }, { 21, 57 } }
  )
  lu.assertEquals(x:permute({ 3, 1, 2 }):sum(1):table(), { { 6, 22, 38 }, { 54, 70, 86 } })
end

function T.test_more_than_2_to_the_31_elements()
  support.need_gpu()
  support.skip_on_simulator "the speed"
  local rows_count = 65537
  local x = gpu.zeros({ rows_count, 32771 }, "uint8")
  x[rows_count][32770] = 200
  local larger = gpu.maximum(x[{ {}, { 2, -1 } }], gpu.full({ rows_count, 1 }, 3, "uint8"))
  lu.assertEquals(larger:argmax(), rows_count * 32770 - 1)
  lu.assertEquals(x[{ {}, { 2, -1 } }]:sum(), 200)
  lu.assertEquals(x:transpose()[32770][rows_count], 200)
end

function T.test_every_dtype_agrees_with_numpy()
  support.need_integers()
  lu.skipIf(not os.getenv "GPULUA_ALL_DTYPES", "takes minutes; set GPULUA_ALL_DTYPES=1")
  local script = support.quote(support.root .. "/tests/arrays/elementwise.py")
  local cases = support.shell("python3 " .. script)
  lu.assertEquals(cases.code, 0, cases.err)
  local failures = {}
  local function check(code, a, b, expected, tolerances)
    local apply = operators(code)
    for row, actual in ipairs((rows(expected.dtype, apply, a, b))) do
      for i, wanted in ipairs(expected[row]:table()) do
        local is_close = math.abs(actual[i] - wanted) <= tolerances[row] * math.abs(wanted)
        if
          named(actual[i]) ~= named(wanted) and not (is_close and math.type(wanted) == "float")
        then
          local form = "result %d of %s, for %s %s and %s %s: %s, not %s"
          failures[#failures + 1] =
            form:format(row, code, a.dtype, a[i], b.dtype, b[i], actual[i], wanted)
          break
        end
      end
    end
  end
  assert(load(cases.out, "=cases", "t", { check = check, frombytes = gpu.frombytes }))()
  support.assert_none(failures)
end

return T
