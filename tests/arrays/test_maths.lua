-- Operators, gpu.map and astype, against plain Lua.

local gpu = require "gpulua"
local support = require "support"
local lu, raises = support.luaunit, support.assert_raises
local div, pow2 = support.div, support.pow2

local T = {}

local function typed(array)
  return { tostring(array.dtype), array:table() }
end

local function one(dtype)
  return gpu.full(1, dtype == "bool" or 1, dtype)
end

function T.test_operators()
  local x, y = gpu.array { { 1, 2 }, { 3, 4 } }, gpu.array { { 8, 4 }, { 2, 1 } }
  lu.assertEquals((2 * x + y * y):table(), { { 66, 20 }, { 10, 9 } })
  lu.assertEquals(((x - y) / 2):table(), { { -3.5, -1 }, { 0.5, 1.5 } })
  lu.assertEquals((1 - 8 / -y):table(), { { 2, 3 }, { 5, 9 } })
  lu.assertEquals((x ^ 2):table(), { { 1, 4 }, { 9, 16 } })
  lu.assertTrue(gpu.allclose(2 ^ x + x ^ y, { { 3, 20 }, { 17, 20 } }))
end

function T.test_integer_operators()
  support.need_integers()
  local n = gpu.array({ 7, -2 }, "int32")
  lu.assertEquals(typed(n * 3 - 2), { "int32", { 19, -8 } })
  lu.assertEquals(typed(n * 3 - 4 / 2), { "float64", { 19, -8 } })
  lu.assertEquals(typed(n / 2), { "float64", { 3.5, -1 } })
  lu.assertEquals(typed(n * 0.5), { "float64", { 3.5, -1 } })
  lu.assertEquals(typed(n ^ 11), { "int32", { 1977326743, -2048 } })
  lu.assertEquals((n ^ -1.0)[2], -0.5)
  raises(function()
    return one "uint8" + pow2(31)
  end, "2147483648", "range")
  raises(function()
    return n * pow2(40)
  end, "range")
  lu.assertEquals(typed(n + gpu.array({ 1, 1 }, "uint32")), { "int64", { 8, -1 } })
  lu.assertEquals(typed(-gpu.array({ 200 }, "uint8")), { "int16", { -200 } })
end

function T.test_int64_operators_keep_every_bit()
  support.need_integers()
  lu.assertEquals(typed(gpu.array({ pow2(60) + 1 }, "int64") + 2), { "int64", { pow2(60) + 3 } })
end

function T.test_promotion()
  for case in
    ([[float32 float64 float64; int32 float32 float64; float16 float16 float16;
    float16 bfloat16 float32; int16 float16 float32; uint8 bfloat16 bfloat16; uint8 int8 int32;
    uint8 uint16 int32; uint64 int8 float64; bool bool int32; bool uint8 int32]]):gmatch "[^;]+"
  do
    local a, b, result = case:match "(%w+) (%w+) (%w+)"
    lu.assertEquals(typed(one(a) + one(b)), { result, { 2 } }, case)
  end
  lu.assertEquals((gpu.array({ 1 }, "float64") * 0.1)[1], 0.1)
end

function T.test_bad_operands()
  local x = gpu.zeros(3)
  raises(function()
    return x + gpu.zeros(4)
  end, "shapes differ", "float32[3]", "float32[4]")
  raises(function()
    return x + gpu.zeros { 3, 2 }
  end, "shapes differ")
  raises(function()
    return x + { 1, 2, 3 }
  end, "a table")
  raises(function()
    return x * 1e300
  end, "infinite")
  raises(function()
    return -gpu.zeros(1, "float4")
  end, "float4")
  if support.on_gpu() then
    raises(function()
      return x + x:to "cpu"
    end, "different devices")
  end
end

function T.test_map_at_every_length_and_alignment()
  for _, dtype in ipairs { "uint8", "float16", "float32", "int64" } do
    local source = gpu.map("i % 50", {}, { out = gpu.empty(20000, dtype) })
    for _, case in ipairs { { 1, 0 }, { 1, 1 }, { 1, 8192 }, { 1, 19999 }, { 2, 9001 }, { 5, 17000 } } do
      local first, length = case[1], case[2]
      local whole = gpu.zeros(20016, dtype)
      local x, out = source:slice(first, first + length - 1), whole:slice(first, first + length - 1)
      lu.assertIs(gpu.map("a * x + i % 3", { a = 2, x = x }, { out = out }), out)
      for i, value in ipairs(whole:table()) do
        local inside = i >= first and i < first + length
        if value ~= (inside and 2 * ((i - 1) % 50) + (i - first) % 3 or 0) then
          lu.fail(("%s from %d for %d: [%d] is %s"):format(dtype, first, length, i, value))
        end
      end
    end
  end
end

function T.test_map_types()
  local n, x = gpu.array({ 9 }, "int32"), gpu.array { 0.5 }
  lu.assertEquals(
    typed(gpu.map("n % m", { n = n, m = 4 })),
    { support.is_luajit and "float64" or "int32", { 1 } }
  )
  lu.assertEquals(typed(gpu.map("n * h", { n = n, h = 0.5 })), { "float64", { 4.5 } })
  lu.assertEquals(typed(gpu.map("sqrtf(n) + 0.5f", { n = n })), { "float32", { 3.5 } })
  lu.assertEquals(
    typed(gpu.map("n * m", { n = n, m = pow2(40) }, { dtype = "int64" })),
    { "int64", { 9 * pow2(40) } }
  )
  lu.assertEquals(
    typed(gpu.map("n / m", { n = n, m = 2 }, { dtype = "float64" })),
    { "float64", { 4.5 } }
  )
  lu.assertEquals(typed(gpu.map("sizeof(a * x) + x", { a = 1, x = x })), { "float32", { 4.5 } })
  lu.assertEquals(
    typed(gpu.map("on && x > 0", { on = true, x = x }, { dtype = "bool" })),
    { "bool", { true } }
  )
  local v = gpu.map("make_float3(x, 2 * x, n) // a comment", { x = x, n = n }, { dtype = "float3" })
  lu.assertEquals(gpu.map("v.y + v.z", { v = v }, { dtype = "float" })[1], 10)
end

function T.test_map_over_its_own_input()
  local a = gpu.range(30000, "int32")
  gpu.map("x + 1", { x = a }, { out = a })
  gpu.map("x * 2", { x = a:slice(1, -2) }, { out = a:slice(2) })
  lu.assertTrue(
    gpu.allclose(a:slice(2), gpu.map("2 * (i + 1)", {}, { out = gpu.empty(29999, "int32") }))
  )
end

function T.test_a_bad_expression_shows_only_the_users_text()
  local inputs = { x = gpu.zeros(2) }
  local cases = {
    ["x + zz"] = '"zz" is undefined',
    ["x +"] = "expected an expression",
    ["(x"] = "bracket",
    ["x); } __global__ void f() { (1"] = "bracket",
    ["x; x"] = "one expression",
    ["x\n#include <a>"] = "directive",
    ['"text"'] = "does not compile",
    [" "] = "empty",
  }
  for expression, cause in pairs(cases) do
    local message = raises(function()
      gpu.map(expression, inputs)
    end, expression, cause)
    lu.assertNil(
      message:find "operand%d" or message:find "generated" or message:find "%.cuh?%(",
      message
    )
  end
  raises(function()
    gpu.map("x", { x = inputs.x, ["a b"] = 1 })
  end, "no C identifier")
  raises(function()
    gpu.map("i", { i = inputs.x })
  end, "index")
  raises(function()
    gpu.map("x", { x = "1" })
  end, "input 'x'")
  raises(function()
    gpu.map("a", { a = 1 })
  end, "needs an array")
  raises(function()
    gpu.map("x", inputs, { out = gpu.zeros(3) })
  end, "shapes differ")
  raises(function()
    gpu.map("x", inputs, { dtpye = "int" })
  end, "did you mean 'dtype'")
end

function T.test_a_long_expression_leaves_room_for_the_reason()
  raises(function()
    gpu.map("missing" .. (" + x"):rep(3000), { x = gpu.zeros(1) })
  end, "does not compile", '"missing" is undefined')
end

function T.test_astype_saturates()
  local reals = gpu.array({ -1e30, -129.5, -1.9, 0 / 0, 1.9, 255.5, 3e9, math.huge }, "float64")
  lu.assertEquals(reals:astype("int8"):table(), { -128, -128, -1, 0, 1, 127, 127, 127 })
  lu.assertEquals(reals:astype("float32"):astype("uint8"):table(), { 0, 0, 0, 0, 1, 255, 255, 255 })
  local longs = reals:astype "int64"
  lu.assertEquals(longs:slice(1, 7):table(), { math.mininteger, -129, -1, 0, 1, 255, 3e9 })
  lu.assertEquals(tostring(longs:slice(8)), "int64[1] {9223372036854775807}")
  lu.assertEquals(
    longs:astype("int32"):table(),
    { -2 ^ 31, -129, -1, 0, 1, 255, 2 ^ 31 - 1, 2 ^ 31 - 1 }
  )
  lu.assertEquals(longs:astype("uint64"):slice(2, 5):table(), { 0, 0, 0, 1 })
  lu.assertEquals(gpu.frombytes(("\255"):rep(8), "uint64"):astype("int16")[1], 32767)
  lu.assertEquals(longs:slice(3, 4):astype("bool"):table(), { true, false })
  raises(function()
    reals:astype "float2"
  end, "cannot convert")
end

function T.test_astype_rounds_to_16_bits_as_the_host_does()
  math.randomseed(7)
  local values =
    { 0, 65519.9, 65520, 2 ^ -25, 1 + 2 ^ -8 + 2 ^ -40, 1 + 2 ^ -11 + 2 ^ -40, -math.huge }
  for i = #values + 1, 3000 do
    values[i] = (math.random() - 0.5) * 2 ^ math.random(-30, 20)
  end
  for _, dtype in ipairs { "float16", "bfloat16" } do
    for _, from in ipairs { "float32", "float64" } do
      local source = gpu.array(values, from)
      lu.assertTrue(
        source:astype(dtype):string() == gpu.array(source:table(), dtype):string(),
        from .. dtype
      )
    end
  end
end

function T.test_operators_follow_the_stream_and_the_batch()
  local x = gpu.range(1000)
  local sum = gpu.stream():run(gpu.batch, function()
    for _ = 1, 300 do
      x = x + 1
    end
    return x:sum()
  end)
  lu.assertEquals(sum, 499500 + 300000)
end

function T.test_more_than_2_to_the_31_elements()
  support.need_gpu()
  local n = pow2(31) + 12345
  lu.skipIf(gpu.device():memory().free < 3 * n, "needs 6 GiB")
  local a = gpu.map("i % 251", {}, { out = gpu.empty(n, "uint8") })
  local rest = n % 251
  lu.assertEquals(a[n], (n - 1) % 251)
  lu.assertEquals(a:sum(), div(n, 251) * 31375 + div(rest * (rest - 1), 2))
  lu.assertEquals(gpu.reduce("i", { a = a }, { op = "max" }), n - 1)
  a:free()
end

-- Every input is still needed after the sum, so a thread holds more values than the largest block
-- would have registers for.
function T.test_map_of_many_live_inputs()
  local inputs, names = {}, {}
  for i = 1, 64 do
    names[i] = "v" .. i
    inputs[names[i]] = gpu.full(5000, i, "float64")
  end
  local expression = ("[&] { double s = %s; return %s * s; }()"):format(
    table.concat(names, " + "),
    table.concat(names, " * s + ")
  )
  local result = gpu.map(expression, inputs)
  lu.assertEquals({ result:min(), result:max() }, { 2080 * 2080, 2080 * 2080 })
end

return T
