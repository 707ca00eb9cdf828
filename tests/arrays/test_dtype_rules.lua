-- The rules for dtypes and numbers in docs/arrays.md, against plain Lua.
--
-- Every case costs a compile, so each pair of dtypes is tried with one operator, which the seed
-- picks. GPULUA_DTYPES_SEED sets the seed, and GPULUA_DTYPES_ALL=1 tries every operator.

local gpu = require "gpulua"
local support = require "support"
local lu, raises, pow2 = support.luaunit, support.assert_raises, support.pow2
local array = gpu.array

local T = {}

local SEED = tonumber(os.getenv "GPULUA_DTYPES_SEED") or 1

local function typed(result)
  return { tostring(result.dtype), result[1] }
end

local function integer(name, bits, is_signed)
  local most = pow2(bits - (is_signed and 1 or 0)) - 1
  return { name = name, bits = bits, least = is_signed and -most - 1 or 0, most = most }
end

-- uint64 stops at 2^63 here, where Lua's own integers do.
local DTYPES = {
  integer("bool", 1),
  integer("int8", 8, true),
  integer("uint8", 8),
  integer("int16", 16, true),
  integer("uint16", 16),
  integer("int32", 32, true),
  integer("uint32", 32),
  { name = "int64", bits = 64, least = math.mininteger, most = math.maxinteger },
  { name = "uint64", bits = 64, least = 0, most = math.maxinteger },
  { name = "float16", digits = 11, most = 65504 },
  { name = "bfloat16", digits = 8, most = 2 ^ 127 },
  { name = "float32", digits = 24, most = 2 ^ 127 },
  { name = "float64", digits = 53, most = 2 ^ 1023 },
}
for _, dtype in ipairs(DTYPES) do
  DTYPES[dtype.name] = dtype
end

local OPERATORS = {}
for _, symbol in ipairs { "+", "-", "*", "/", "^" } do
  local apply = assert(load("local a, b = ... return a " .. symbol .. " b"))
  OPERATORS[#OPERATORS + 1] = { symbol = symbol, apply = apply }
end

local function edge_values(dtype)
  if dtype.digits then
    return { 0.0, 1.0, -1.0, 0.5, -2.0, 3.0, 240.0, math.random(-100, 100) / 4 }
  end
  local least, most = dtype.least, dtype.most
  local any = math.random(least, most)
  return { 0, 1, least, most, most - 1, math.min(3, most), math.max(-2, least), any }
end

local function array_of(values, dtype)
  if dtype.name == "bool" then
    return array(values, "uint8"):view "bool"
  end
  return array(values, dtype.name)
end

local function holds(dtype, operand)
  if operand.digits then
    return dtype.digits and dtype.digits >= operand.digits and dtype.most >= operand.most
  elseif dtype.digits then
    return dtype.digits >= math.min(operand.bits, 53)
  end
  return dtype.least <= operand.least and dtype.most >= operand.most and dtype.bits >= operand.bits
end

-- Computes a + b or a - b as a double without first rounding a 64-bit operand, whose low bits
-- matter when the rest cancels. Each operand is split into two parts that doubles hold exactly.
local function cancel_exactly(operator, a, b)
  local function split(value)
    local low = math.type(value) == "integer" and math.fmod(value, 1024) or 0
    return value - low + 0.0, low
  end
  local a_high, a_low = split(a)
  local b_high, b_low = split(b)
  return operator.apply(a_high, b_high) + operator.apply(a_low, b_low)
end

local function is_right(got, dtype, operator, a, b, may_wrap)
  if not dtype.digits then
    local exact = operator.apply(a, b)
    if not may_wrap or dtype.bits == 64 then
      return got == exact
    end
    return got == (exact - dtype.least) % pow2(32) + dtype.least
  end
  local is_additive = operator.symbol == "+" or operator.symbol == "-"
  local want = is_additive and cancel_exactly(operator, a, b) or operator.apply(a + 0.0, b + 0.0)
  if want ~= want then
    return got ~= got
  elseif got == want or math.abs(want) > dtype.most and got == want * math.huge then
    return true
  end
  local underflow = dtype.name == "float16" and 2 ^ -24 or 2 / dtype.most
  return math.abs(got - want) <= math.abs(want) * 2 ^ (2 - dtype.digits) + underflow
end

local function check_pair(operator, left, right, failures)
  local case = ("%s %s %s (seed %d)"):format(left.name, operator.symbol, right.name, SEED)
  local xs, ys = {}, {}
  for _, x in ipairs(edge_values(left)) do
    for _, y in ipairs(edge_values(right)) do
      -- From 2^53 on, a double cannot tell whether the exponent is odd.
      if operator.symbol ~= "^" or math.abs(y + 0.0) < 2 ^ 53 then
        xs[#xs + 1], ys[#ys + 1] = x, y
      end
    end
  end
  local result = operator.apply(array_of(xs, left), array_of(ys, right))
  local dtype = DTYPES[tostring(result.dtype)]
  if not (holds(dtype, left) and holds(dtype, right)) then
    failures[#failures + 1] = ("%s gives %s, which does not hold both"):format(case, dtype.name)
  end
  local may_wrap = math.max(left.bits or 0, right.bits or 0) >= 32
  for i, got in ipairs(result:table()) do
    if not is_right(got, dtype, operator, xs[i], ys[i], may_wrap) then
      failures[#failures + 1] = ("%s: %s and %s give %s"):format(case, xs[i], ys[i], got)
      return
    end
  end
end

function T.test_every_pair_of_dtypes()
  support.need_integers()
  math.randomseed(SEED)
  local failures = {}
  for _, left in ipairs(DTYPES) do
    for _, right in ipairs(DTYPES) do
      local picked = OPERATORS[math.random(#OPERATORS)]
      for _, operator in ipairs(os.getenv "GPULUA_DTYPES_ALL" and OPERATORS or { picked }) do
        check_pair(operator, left, right, failures)
      end
    end
  end
  support.assert_none(failures)
end

function T.test_every_dtype_with_numbers()
  support.need_integers()
  math.randomseed(SEED)
  local failures = {}
  for _, from in ipairs(DTYPES) do
    local values = edge_values(from)
    local a, operator = array_of(values, from), OPERATORS[math.random(#OPERATORS - 1)]
    for _, numbers in ipairs { { 1, 2, 255, 60001 }, { 1.0, 2.0, 0.25, 1e4 } } do
      local dtype = DTYPES[tostring(operator.apply(a, numbers[1]).dtype)]
      for _, number in ipairs(numbers) do
        local result = operator.apply(a, number)
        local case = ("%s %s %s (seed %d)"):format(from.name, operator.symbol, number, SEED)
        lu.assertEquals(tostring(result.dtype), dtype.name, case)
        for i, got in ipairs(result:table()) do
          if not is_right(got, dtype, operator, values[i], number, (from.bits or 0) >= 32) then
            failures[#failures + 1] = ("%s: %s gives %s"):format(case, values[i], got)
          end
        end
      end
    end
  end
  support.assert_none(failures)
end

function T.test_a_narrow_result_fits_or_raises()
  support.need_integers()
  local bytes = array({ 255, 2 }, "uint8")
  lu.assertEquals(typed(bytes ^ 7), { "int64", 255 * 255 * 255 * 255 * 255 * 255 * 255 })
  lu.assertEquals((bytes:slice(2) ^ 62)[1], pow2(62))
  lu.assertEquals((bytes:slice(2) * 1000000000)[1], 2000000000)
  lu.assertEquals(typed(-array({ -128 }, "int8")), { "int16", 128 })
  lu.assertEquals(typed(-array({ pow2(60) + 1 }, "uint64")), { "int64", -pow2(60) - 1 })
  for _, overflows in ipairs {
    function()
      return bytes ^ 8
    end,
    function()
      return bytes * 1000000000
    end,
    function()
      return -2147483647 - bytes
    end,
    function()
      return -array({ -1 }, "uint64")
    end,
  } do
    raises(overflows, "out of the range", "astype")
  end
  raises(function()
    return bytes ^ -1
  end, "negative", "-1.0")
end

function T.test_no_integer_is_rounded_beside_a_float()
  local odd, even = 16777217, array { 16777216 }
  lu.assertEquals({ (even - odd)[1], (odd - even)[1], (-odd + even)[1] }, { -1, 1, -1 })
  lu.assertEquals(typed(array({ odd }, "int32") - even), { "float64", 1 })
  lu.assertEquals(gpu.map("x - k", { x = even, k = odd })[1], -1)
  lu.assertEquals(gpu.reduce("x < k", { x = even, k = odd }), 1)
  lu.assertEquals(gpu.reduce("x == n", { x = even, n = array({ odd }, "int32") }), 0)
  lu.assertEquals(gpu.map("x < 0 ? x : n", { x = even, n = array({ odd }, "int32") })[1], odd)
  lu.assertEquals(gpu.map("x > 0 ? k : -1", { x = even, k = odd })[1], odd)
  lu.assertEquals(gpu.map("x > 0 ? 16777217 : -1", { x = even })[1], odd)
  lu.assertEquals(gpu.reduce("x > 0 ? k : 0", { x = even, k = odd }), odd)
  lu.assertEquals(gpu.map("x * ((i + k) % 2)", { x = array { 5 }, k = odd })[1], 5)
  lu.assertEquals(array({ odd }, "int32"):dot(array { 1 }), odd)
  lu.assertEquals(gpu.matmul(array({ { odd } }, "int32"), array { 1 })[1], odd)

  local large = array({ 2 ^ 60, -2 ^ 60 }, "int64") + array({ 1, 0 }, "int8")
  lu.assertEquals((large - array { 2 ^ 60, 0 })[1], 1)
  lu.assertEquals({ large:mean(), large:reshape({ 2, 1 }):mean(1)[1] }, { 0.5, 0.5 })
  lu.assertEquals(gpu.full(70000, -2 ^ 62, "int64"):mean(), -2 ^ 62)
  for _, dtype in ipairs { "uint64", "float64" } do
    local rounded, exactly = array({ 2 ^ 60 }, dtype), { rtol = 0, atol = 0 }
    lu.assertFalse(gpu.allclose(large:slice(1, 1), rounded, exactly))
    lu.assertTrue(gpu.allclose(large:slice(1, 1), rounded, { rtol = 0, atol = 1 }))
  end
end

function T.test_an_integer_in_a_float_expression_acts_as_a_float()
  local inputs = { x = array { 1.5 }, k = 3, big = 10000000 }
  for expression, expected in pairs {
    ["(i + k) / 2"] = 1.5,
    ["(x > 0 ? k : 0) / 2"] = 1.5,
    ["max(x, k) + min(k, 1) / 2"] = 3.5,
    ["pow(k, 2) + sqrt(k * k) + fmaxf(x, k) + ldexpf(x, k)"] = 27,
    ["x + (int)k / 2 + (k >> 1)"] = 3.5,
    ["big * big * big / 1e21f"] = 1,
  } do
    local result = gpu.map(expression, inputs)
    lu.assertEquals(tostring(result.dtype), "float32", expression)
    lu.assertAlmostEquals(result[1], expected, 1e-5, expression)
  end
  raises(function()
    gpu.map("__popc(k) * x", inputs)
  end, "(int)k")
end

function T.test_an_expression_computes_in_the_width_of_its_result()
  local byte, word = array({ 200 }, "uint8"), array({ 60000 }, "uint16")
  local n, u = array({ 70000 }, "int32"), array({ 4000000000 }, "uint32")
  lu.assertEquals(typed(gpu.map("a + a", { a = byte })), { "int32", 400 })
  lu.assertEquals(typed(gpu.map("a > 100", { a = byte })), { "uint8", 1 })
  lu.assertEquals(typed(gpu.map("max(a * a, 0)", { a = word })), { "int64", 3600000000 })
  lu.assertEquals(gpu.map("n * n + i", { n = n })[1], 4900000000)
  lu.assertEquals(gpu.map("n * n", { n = n }, { out = gpu.zeros(1, "float64") })[1], 4900000000)
  lu.assertEquals(gpu.map("n * n + x", { n = n, x = array { 1 } })[1], 4900000001)
  lu.assertEquals(gpu.reduce("n - u", { n = n, u = u }, { op = "min" }), 70000 - 4000000000)
  lu.assertEquals(gpu.map("x / 3", { x = array { 1 } }, { dtype = "float64" })[1], 1 / 3)
  lu.assertEquals(gpu.map("u + u", { u = u }, { dtype = "int64" })[1], 8000000000)
  lu.assertEquals(gpu.map("(u + u) / 2", { u = u })[1], (8000000000 - 2 ^ 32) / 2)
end

function T.test_a_power_that_a_float_can_represent_is_exact()
  for dtype, digits in pairs { float32 = 24, float64 = 53 } do
    local bases, exponents, expected = {}, {}, {}
    local function add(base, exponent, power)
      local n = #bases + 1
      bases[n], exponents[n], expected[n] = base, exponent, power
    end
    for root = 2, 30 do
      local power, exponent = root, 1
      while power < 2 ^ digits do
        add(root, exponent, power)
        add(-root, exponent, exponent % 2 == 0 and power or -power)
        add(root * root, exponent / 2, power)
        add(root * root * root * root, exponent / 4, power)
        power, exponent = power * root, exponent + 1
      end
    end
    local half = 1
    for exponent = 1, 149 do
      half = half / 2
      add(2, -exponent, half)
      add(0.25, exponent / 2, half)
    end
    for _, case in ipairs { { 0, 0, 1 }, { 0, 0.5, 0 }, { 0, -1, math.huge }, { 10, 400, math.huge } } do
      add(case[1], case[2], case[3])
    end
    add(-math.huge, 0.5, math.huge)
    lu.assertEquals((array(bases, dtype) ^ array(exponents, dtype)):table(), expected, dtype)
  end
  lu.assertEquals((2 ^ array({ 10, 11, 12 }, "int32")):table(), { 1024, 2048, 4096 })
  lu.assertEquals((array({ 3 }, "uint8") ^ array({ 1 }, "uint8"))[1], 3)
  local n = gpu.range(1000, "int32")
  lu.assertEquals(((n * n) ^ 0.5):table(), n:table())
  lu.assertNaN((array { -4 } ^ 0.5)[1])
  lu.assertAlmostEquals((array({ 3 }, "float64") ^ 1.25)[1], 3 ^ 1.25, 1e-14)
end

function T.test_a_hash_wraps_whatever_its_result_is_used_for()
  local wrapped = 3000000000 * 1664525 % 2 ^ 32
  local shifted = math.floor(wrapped / 256)
  local unsigned = array({ 3000000000 }, "uint32")
  for _, case in ipairs {
    { "h * 1664525 >> 8", unsigned },
    { "h * k >> 8", unsigned },
    { "h * k >> 8 & 0xFFFFFF", unsigned:view "int32" },
    { "h * 1664525u >> 8", unsigned:view "int32" },
    { "(unsigned)h * k >> 8", unsigned:astype "int64" },
    { "(h + 0xB2D05E00) * k >> 8", gpu.zeros(1, "uint16") },
    { "unsigned(h + 3000000000) * k >> 8", gpu.zeros(1, "float64") },
  } do
    local hash, inputs = case[1], { h = case[2], k = 1664525 }
    lu.assertEquals(gpu.map(hash, inputs)[1], shifted, hash)
    lu.assertEquals(gpu.reduce(hash, inputs), shifted, hash)
    lu.assertEquals(gpu.map("(" .. hash .. ") / 16777216.0f", inputs)[1], shifted / 2 ^ 24, hash)
  end
  local inputs = { h = unsigned, k = 1664525 }
  lu.assertEquals(gpu.map("h * k >> 8", inputs, { dtype = "int64" })[1], shifted)
  lu.assertEquals(gpu.map("h * k % 1000 * 0.5f", inputs)[1], wrapped % 1000 / 2)
  lu.assertEquals(gpu.map("h * k * 0.5", inputs)[1], 3000000000 * 1664525 / 2)
  local fixed = { a = array({ 1000000 }, "int32") }
  lu.assertEquals(gpu.map("a * a >> 4", fixed, { dtype = "int64" })[1], 1e12 / 16)
end

function T.test_reduce_agrees_with_a_map_of_uint32()
  local h, ones = array({ 3, 4294967295 }, "uint32"), array({ 1, 1 }, "int32")
  for expression, expected in pairs {
    ["h == -1"] = 1,
    ["h == k"] = 1,
    ["~h"] = 4294967292,
    ["h + 1"] = 4,
    ["h != k ? 0.5f : 0.0f"] = 0.5,
  } do
    lu.assertEquals(gpu.reduce(expression, { h = h, k = -1 }), expected, expression)
    lu.assertEquals(gpu.map(expression, { h = h, k = -1 }):sum(), expected, expression)
  end
  lu.assertEquals(gpu.reduce("h == -1 ? n : 0", { h = h, n = ones }), 1)
end

function T.test_a_long_lua_integer_in_an_expression()
  local inputs = { h = array({ 0x12345678 }, "uint32"), k = 0xFF000000 }
  lu.assertEquals(typed(gpu.map("h & k", inputs, { dtype = "uint32" })), { "uint32", 0x12000000 })
  lu.assertEquals({ gpu.reduce("h & k", inputs), gpu.map("h < k", inputs)[1] }, { 0x12000000, 1 })
  raises(function()
    gpu.map("h ^ k", inputs)
  end, "4278190080", "dtype")

  support.need_integers()
  local golden = math.tointeger(tonumber "0x9E3779B97F4A7C15")
  inputs = { u = array({ 1, -1 }, "uint64"), k = golden, small = -3 }
  for _, expression in ipairs { "u > k ? 1.0f : 0.0f", "u * k * 0x1p-64", "u * 1.0 / k" } do
    local literal = expression:gsub("k", "0x9E3779B97F4A7C15")
    lu.assertEquals(gpu.map(expression, inputs):table(), gpu.map(literal, inputs):table())
  end
  lu.assertEquals(gpu.map("u * 0.5 + small + u * small", inputs)[1], -5.5)
  raises(function()
    gpu.map("x > 0 ? k : 0", { x = array { 1 }, k = pow2(53) + 1 })
  end, "float64", "dtype")
end

function T.test_a_map_of_floats_gives_floats()
  local x = array { 2 }
  for expression, expected in pairs {
    ["x > 0 ? 1 : 0"] = { "float32", 1 },
    ["x > 0 ? 16777217 : 0"] = { "float64", 16777217 },
    ["(x > 0) - (x < 0)"] = { "float64", 1 },
    ["x > 0 ? i + 1 : 0"] = { "float64", 1 },
  } do
    local m = gpu.map(expression, { x = x })
    lu.assertEquals(typed(m), expected, expression)
    lu.assertEquals(gpu.map("m / 2", { m = m })[1], expected[2] / 2, expression)
  end
  local long = array({ 2 ^ 60 }, "int64") + array({ 1 }, "int8")
  lu.assertEquals(gpu.map("x > 0 ? n : 0", { x = x, n = long }):string(), long:string())
end

function T.test_a_map_of_narrow_integers_computes_as_a_kernel_does()
  local inputs = { p = array({ 3 }, "uint8"), q = array({ 255 }, "uint8") }
  lu.assertEquals(typed(gpu.map("~p & q", inputs)), { "uint8", 252 })
  lu.assertEquals(typed(gpu.map("~p + 1", inputs)), { "int32", -3 })
  lu.assertEquals(gpu.map("~p + 1", inputs, { dtype = "uint8" })[1], 253)
  lu.assertEquals(gpu.map("q * q * q * q", inputs, { dtype = "int64" })[1], 255 ^ 4)
end

function T.test_a_whole_float_behaves_like_any_other_float()
  local function check(compute, dtype, value)
    local a = array({ value }, dtype)
    for _, whole in ipairs { 2.0, 1e9 } do
      local at, beside = compute(a, whole), compute(a, whole + 0.5)
      lu.assertEquals(tostring(at.dtype), tostring(beside.dtype))
      lu.assertAlmostEquals(at[1] / compute(value, whole), 1, 1e-6, dtype)
    end
  end
  for dtype, value in pairs { uint8 = 201, int32 = 7, uint32 = 1 } do
    check(OPERATORS[2].apply, dtype, value)
    check(OPERATORS[3].apply, dtype, value)
    check(function(a, k)
      return type(a) == "number" and a / k + a * k or gpu.map("a / k + a * k", { a = a, k = k })
    end, dtype, value)
  end
end

function T.test_changing_a_number_causes_no_new_compile()
  support.need_command()
  local cache = support.folder()
  local function count_after(integer_value, float_value)
    local result = support.script(
      ([[local x, n = gpu.zeros(1), gpu.zeros(1, "int32")
      for _, k in ipairs { %s, %s } do
        local _ = x + k, n * k, gpu.map("n * k", { n = n, k = k })
        _ = gpu.map("x * k", { x = x, k = k }), gpu.reduce("n + k", { n = n, k = k })
      end]]):format(integer_value, float_value),
      { env = { GPULUA_CACHE_DIR = cache } }
    )
    lu.assertEquals(result.code, 0, result.err)
    return tonumber(support.shell("find " .. support.quote(cache) .. " -type f | wc -l").out)
  end
  local count = count_after("2", "2.0")
  lu.assertTrue(count > 0)
  lu.assertEquals(count_after("-2000000001", "0.3"), count)
end

function T.test_any_nonzero_bool_byte_counts_as_1()
  local flags = array({ { 2, 0 }, { 255, 128 } }, "uint8"):view "bool"
  local ones = { { 1, 0 }, { 1, 1 } }
  lu.assertEquals({ flags:sum(), flags:max(), flags:dot(flags), flags:mean() }, { 3, 1, 3, 0.75 })
  lu.assertEquals(flags:astype("uint8"):table(), ones)
  lu.assertEquals((flags * flags):table(), ones)
  lu.assertEquals(gpu.matmul(flags, flags):table(), { { 1, 0 }, { 2, 1 } })
  lu.assertEquals(gpu.reduce("a == true", { a = flags }), 3)
  lu.assertTrue(gpu.allclose(flags, { { true, false }, { true, true } }))
end

function T.test_products_of_narrow_integers_do_not_wrap()
  local function square_of(length, value, dtype)
    return typed(gpu.matmul(gpu.full({ 1, length }, value, dtype), gpu.full(length, value, dtype)))
  end
  lu.assertEquals(square_of(32768, 255, "uint8"), { "int32", 32768 * 65025 })
  lu.assertEquals(square_of(40000, 255, "uint8"), { "int64", 40000 * 65025 })
  lu.assertEquals(square_of(3, -32768, "int16"), { "int64", 3 * 2 ^ 30 })
end

function T.test_long_products_stay_accurate()
  local third = array({ 1 / 3 })[1]
  for _, sizes in ipairs { { 3, 300001, 2 }, { 2, 300001, 1 }, { 1, 300001, 3 }, { 2, 70001, 70 } } do
    local rows, length, columns = sizes[1], sizes[2], sizes[3]
    local a = gpu.full({ rows, length }, third)
    a[rows]:fill(2 * third)
    local product = gpu.matmul(a, gpu.full({ length, columns }, 1))
    for row = 1, rows do
      local expected = length * third * (row == rows and 2 or 1)
      lu.assertAlmostEquals(product[row]:min() / expected, 1, 3e-6)
      lu.assertAlmostEquals(product[row]:max() / expected, 1, 3e-6)
    end
  end
end

function T.test_float_sums_have_the_digits_of_a_double()
  math.randomseed(SEED)
  local count = 60000
  local x = array(support.list_of(count, function()
    return (math.random() - 0.3) * 2 ^ math.random(-8, 8)
  end))
  -- Kahan's sum, in doubles, of products that doubles hold exactly.
  local function reference(first, step, power)
    local values, sum, lost = x:table(), 0, 0
    for i = first, count, step do
      local term = values[i] ^ power - lost
      lost = (sum + term) - sum - term
      sum = sum + term
    end
    return sum
  end
  lu.assertAlmostEquals(x:sum() / reference(1, 1, 1), 1, 1e-13)
  lu.assertAlmostEquals(x:dot(x) / reference(1, 1, 2), 1, 1e-13)
  lu.assertEquals(x:reshape({ -1, 4 }):sum(1)[2], array({ reference(2, 4, 1) })[1])
  lu.assertEquals(x:sum(), x:sum())
end

function T.test_float_sums_have_the_range_of_a_double()
  local huge, tiny = gpu.full(5000, 2 ^ 127), gpu.full(5000, 2 ^ -120)
  lu.assertEquals({ huge:sum(), huge:mean() }, { 5000 * 2 ^ 127, 2 ^ 127 })
  lu.assertEquals(huge:reshape({ -1, 4 }):mean(1)[1], 2 ^ 127)
  lu.assertEquals({ huge:dot(huge), tiny:dot(tiny) }, { 5000 * 2 ^ 254, 5000 * 2 ^ -240 })
  huge[777] = -math.huge
  lu.assertEquals({ huge:sum(), huge:dot(tiny) }, { -math.huge, -math.huge })
  lu.assertEquals(huge:reshape({ -1, 4 }):mean(1):slice(1, 2):table(), { -math.huge, 2 ^ 127 })
  huge[4000] = math.huge
  lu.assertNaN(huge:sum())
end

return T
