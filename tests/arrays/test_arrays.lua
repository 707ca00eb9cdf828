-- Making, indexing, viewing, copying, printing and freeing arrays of numbers.

local gpu = require "gpulua"
local support = require "support"
local lu, raises = support.luaunit, support.assert_raises
local div, pow2 = support.div, support.pow2

local T = {}

local INTEGERS = {
  int8 = "i1",
  int16 = "i2",
  int32 = "i4",
  int64 = "i8",
  uint8 = "I1",
  uint16 = "I2",
  uint32 = "I4",
}

function T.test_constructors()
  lu.assertEquals(gpu.array({ { 1, 2, 3 }, { 4, 5, 6 } }):table(), { { 1, 2, 3 }, { 4, 5, 6 } })
  lu.assertEquals(gpu.zeros({ 2, 2 }, "int32"):table(), { { 0, 0 }, { 0, 0 } })
  lu.assertEquals(gpu.full(3, 0.1, "double"):table(), { 0.1, 0.1, 0.1 })
  lu.assertEquals(gpu.full(2, true, "bool"):table(), { true, true })
  lu.assertEquals(gpu.range(4):table(), { 0, 1, 2, 3 })
  lu.assertEquals(gpu.range(300000, "int64"):slice(-2):table(), { 299998, 299999 })
  lu.assertEquals(
    gpu.frombytes(string.pack("i2i2i2i2", 1, -2, 3, 4), "short", { 2, 2 }):table(),
    { { 1, -2 }, { 3, 4 } }
  )
  lu.assertEquals(gpu.array(table.pack(1, 2)):table(), { 1, 2 })
  lu.assertEquals(gpu.zeros(2, { memory = "pinned" }).memory, "pinned")
end

function T.test_properties()
  local a = gpu.empty({ 4, 6 / 2 }, "uint16")
  lu.assertEquals(
    { a.shape, a.size, a.bytes, #a, tostring(a.dtype) },
    { { 4, 3 }, 12, 24, 4, "uint16" }
  )
  lu.assertIs(a.device, gpu.device())
  lu.assertEquals(a[2].pointer - a.pointer, 6)
  raises(function()
    return a.shap
  end, "did you mean 'shape'")
  raises(function()
    a.size = 1
  end, "read-only")
end

function T.test_empty_arrays()
  lu.assertEquals(gpu.array({}).shape, { 0 })
  lu.assertEquals(gpu.array({ {}, {} }).shape, { 2, 0 })
  local a = gpu.zeros { 3, 0 }
  lu.assertEquals({ a:table(), a:string(), a:clone():fill(1).size }, { { {}, {}, {} }, "", 0 })
  lu.assertEquals(gpu.range(5):slice(3, 2).shape, { 0 })
  support.assert_raises(function()
    gpu.zeros({ 2 ^ 20, 2 ^ 20, 0 }):table()
  end, "float32[1048576, 1048576, 0] has too many rows")
end

function T.test_dtype_spellings()
  local names = {
    float = "float32",
    double = "float64",
    ["unsigned char"] = "uint8",
    int = "int32",
    size_t = "uint64",
    __half = "float16",
    float4 = "float4",
  }
  for spelling, name in pairs(names) do
    lu.assertEquals(tostring(gpu.empty(1, spelling).dtype), name)
    lu.assertTrue(gpu.empty(1, spelling).dtype == gpu.empty(1, gpu.empty(1, name).dtype).dtype)
  end
  raises(function()
    gpu.empty(1, "flaot32")
  end, "did you mean 'float32'")
  raises(function()
    gpu.zeros(2, 3)
  end, "{ rows, columns }")
  raises(function()
    gpu.zeros(1, "flaot")
  end, "did you mean 'float'?")
end

function T.test_integers_match_string_pack_and_refuse_what_does_not_fit()
  math.randomseed(2)
  for dtype, format in pairs(INTEGERS) do
    local bits = string.packsize(format) * 8
    local low = format:find "i" and math.floor(-2 ^ (bits - 1)) or 0
    local high = bits < 64 and low + pow2(bits) - 1 or math.maxinteger
    local values = { low, high }
    for i = 3, 50 do
      values[i] = math.random(low, high)
    end
    local a = gpu.array(values, dtype)
    lu.assertEquals(a:string(), string.pack(format:rep(50), table.unpack(values)))
    lu.assertEquals(a:table(), values)
    raises(function()
      a[1] = bits < 64 and high + 1 or 2 ^ 63
    end, "range")
    raises(function()
      a[1] = bits < 64 and low - 1 or -2 ^ 64
    end, "range")
    raises(function()
      a[1] = 0.5
    end, "not an integer")
    raises(function()
      a[1] = 0 / 0
    end, "not an integer")
    raises(function()
      a[1] = "1"
    end, "the string")
    lu.assertEquals(a[1], low)
  end
end

function T.test_uint64_keeps_all_64_bits()
  support.need_integers()
  local a = gpu.array({ -1, 2 ^ 63 }, "uint64")
  lu.assertEquals(a:table(), { -1, math.mininteger })
  lu.assertEquals(tostring(a), "uint64[2] {18446744073709551615, 9223372036854775808}")
end

function T.test_floats_round()
  local a = gpu.array { 0.1, 1e-45, 1e300, -math.huge, 0 / 0 }
  lu.assertEquals(
    a:slice(1, 4):table(),
    { string.unpack("f", string.pack("f", 0.1)), 2 ^ -149, math.huge, -math.huge }
  )
  lu.assertNaN(a[5])
end

-- Each finite value is stored exactly, and a value halfway between two rounds to the even one.
function T.test_every_16_bit_float()
  for dtype, fraction_bits in pairs { float16 = 10, bfloat16 = 7 } do
    local bias, hidden = pow2(14 - fraction_bits) - 1, pow2(fraction_bits)
    local infinity = (2 * bias + 1) * hidden
    local function value(bits)
      local exponent = div(bits, hidden)
      return (bits % hidden + (exponent > 0 and hidden or 0))
        * 2.0 ^ (math.max(exponent, 1) - bias - fraction_bits)
    end
    local numbers, expected = {}, {}
    for bits = 0, infinity - 1 do
      local middle = (value(bits) + value(bits + 1)) / 2
      table.move({ -value(bits), middle, middle * (1 + 2 ^ -50) }, 1, 3, 3 * bits + 1, numbers)
      table.move({ bits + 0x8000, bits + bits % 2, bits + 1 }, 1, 3, 3 * bits + 1, expected)
    end
    numbers[1] = -0.0
    local a = gpu.array(numbers, dtype)
    local stored, back = a:view("uint16"):table(), a:table()
    for i = 1, #expected do
      if stored[i] ~= expected[i] or (i % 3 == 1 and back[i] ~= numbers[i]) then
        lu.fail(("%s: %a became %x and %a"):format(dtype, numbers[i], stored[i], back[i]))
      end
    end
  end
end

function T.test_the_default_dtype_refuses_an_integer_that_it_would_round()
  lu.assertEquals(gpu.array({ pow2(24), pow2(40) }):table(), { 2 ^ 24, 2 ^ 40 })
  raises(function()
    gpu.array { 1, 16777217 }
  end, "[2]", "give a dtype")
  raises(function()
    gpu.full(1, support.is_luajit and 2 ^ 53 - 1 or math.maxinteger)
  end, "give a dtype")
  raises(function()
    gpu.range(pow2(24) + 3)
  end, "give a dtype")
  raises(function()
    gpu.range(300, "uint8")
  end, "299", "range")
  raises(function()
    gpu.range(257, "uint8")
  end, "range")
  lu.assertEquals(gpu.array({ 16777217 }, "float32")[1], 16777216)
end

function T.test_bad_tables()
  raises(function()
    gpu.array { { 1, 2 }, { 3 } }
  end, "[2]", "ragged")
  raises(function()
    gpu.array { { 1 }, 2 }
  end, "ragged")
  raises(function()
    gpu.array { 1, { 2 } }
  end, "ragged")
  raises(function()
    gpu.array { [0] = 1, 2 }
  end, "keys from 1")
  raises(function()
    gpu.array { x = 1 }
  end, "keys from 1")
  raises(function()
    gpu.array { 1, [3] = 3 }
  end, "no holes")
  if support.is_luajit then -- LuaJIT takes the hole for the end of the list
    raises(function()
      gpu.array { 1, nil, 3 }
    end, "no holes", "the number 3")
  else
    raises(function()
      gpu.array { 1, nil, 3 }
    end, "[2]", "nil")
  end
  raises(function()
    gpu.array { [0] = 0, 1, 2 }
  end, "keys from 1", "the number 0")
  local cycle, deep = {}, 1
  cycle[1] = cycle
  raises(function()
    gpu.array(cycle)
  end, "cycle")
  for _ = 1, 32 do
    deep = { deep }
  end
  lu.assertEquals(#gpu.array(deep).shape, 32)
  raises(function()
    gpu.array { deep }
  end, "rank limit of 32")
end

function T.test_bad_shapes_and_options()
  raises(function()
    gpu.zeros(-1)
  end, "at least 0")
  raises(function()
    gpu.zeros { 2, 1.5 }
  end, "integer")
  raises(function()
    gpu.zeros { pow2(40), pow2(40) }
  end, "too large")
  raises(function()
    gpu.zeros(1, "int", { devcie = "cpu" })
  end, "did you mean 'device'")
  raises(function()
    gpu.zeros(1, "int", { memory = "managed" })
  end, "'device' or 'pinned'")
  raises(function()
    gpu.frombytes("abc", "int16")
  end, "3 bytes")
  raises(function()
    gpu.frombytes("abcd", "int16", 3)
  end, "6 bytes")
end

function T.test_indexing()
  local a = gpu.range(6, "int32"):reshape { 2, 3 }
  a[2][1], a[1] = 30, { 7, 8, 9 }
  lu.assertEquals(a:table(), { { 7, 8, 9 }, { 30, 4, 5 } })
  lu.assertNil(a[3])
  lu.assertEquals(a[4 / 2][3], 5)
  local seen = {}
  for i, value in ipairs(a[2]) do
    seen[i] = value
  end
  lu.assertEquals(seen, { 30, 4, 5 })
  a[2] = a[1]
  a[1] = 0
  lu.assertEquals(a:table(), { { 0, 0, 0 }, { 7, 8, 9 } })
  raises(function()
    return a[0]
  end, "1-based")
  raises(function()
    a[1][0] = 1
  end, "1-based")
  raises(function()
    a[1][4] = 1
  end, "past the end")
  raises(function()
    return a[1.5]
  end, "integer")
end

function T.test_views_share_memory_and_keep_it_alive()
  local a = gpu.range(12, "int32")
  local slice = a:reshape({ -1, 3 }):slice(2, 3)
  slice:fill(-1)
  lu.assertEquals(a:table(), { 0, 1, 2, -1, -1, -1, -1, -1, -1, 9, 10, 11 })
  lu.assertEquals(slice:view("uint8").shape, { 2, 12 })
  lu.assertEquals(a:view("int4")[3]:table(), { x = -1, y = 9, z = 10, w = 11 })
  a:free()
  gpu.zeros(12, "int32")
  lu.assertEquals(slice[2]:table(), { -1, -1, -1 })
end

function T.test_bad_views()
  local a = gpu.range(6)
  raises(function()
    a:slice(0, 2)
  end, "1-based")
  raises(function()
    a:slice(2, 7)
  end, "out of range")
  raises(function()
    a:reshape { 4, 2 }
  end, "6 elements")
  raises(function()
    a:view "float4"
  end, "no multiple of 16")
  raises(function()
    a:slice(2, 5):view "float4"
  end, "aligned")
end

function T.test_copies()
  for _, memory in ipairs { "device", "pinned" } do
    local a = gpu.zeros({ 2, 2 }, "int32", { memory = memory })
    lu.assertEquals(a:copy({ { 1, 2 }, { 3, 4 } }):table(), { { 1, 2 }, { 3, 4 } })
    lu.assertEquals(a:copy({ 4, 3, 2, 1 }):table(), { { 4, 3 }, { 2, 1 } })
    lu.assertEquals(a:copy(string.pack("iiii", 5, 6, 7, 8))[2][1], 7)
    local clone = a:clone()
    lu.assertEquals(a:copy(gpu.range(4, "int32")):table(), { { 0, 1 }, { 2, 3 } })
    lu.assertEquals(clone:table(), { { 5, 6 }, { 7, 8 } })
    raises(function()
      a:copy { { 1, 2 }, { 3, "x" } }
    end, "[2][2]")
    raises(function()
      a:copy(gpu.zeros { 2, 2 })
    end, "dtypes differ")
    raises(function()
      a:copy(gpu.zeros({ 4, 1 }, "int32"))
    end, "shapes differ")
    raises(function()
      a:copy "short"
    end, "16 bytes")
    lu.assertEquals(a:table(), { { 0, 1 }, { 2, 3 } })
  end
end

function T.test_fills_of_every_width_stay_within_their_view()
  for _, case in ipairs {
    { "double", 1.1, string.pack("d", 1.1) },
    { "int64", -2, string.pack("i8", -2) },
    { "float3", { 1, 2, 3 }, string.pack("fff", 1, 2, 3) },
    { "float4", { 1, 2, 3, 4 }, string.pack("ffff", 1, 2, 3, 4) },
  } do
    for _, length in ipairs { 1, 683, 1025, 40001 } do
      local a, blank = gpu.zeros(length + 2, case[1]), ("\0"):rep(#case[3])
      a:slice(2, -2):fill(case[2])
      lu.assertTrue(a:string() == blank .. case[3]:rep(length) .. blank, case[1] .. length)
    end
  end
end

function T.test_overlapping_copies_and_fills_match_a_table()
  math.randomseed(3)
  local n = 5000
  local a = gpu.range(n, "int64")
  local model = a:table()
  for _ = 1, 40 do
    local length = math.random(div(n, 2))
    local from, to = math.random(n - length), math.random(n - length)
    a:slice(to, to + length - 1):copy(a:slice(from, from + length - 1))
    table.move(model, from, from + length - 1, to)
    local value = ({ 0, -1, 0x0102010201020102, math.random(0) })[math.random(4)]
    a:slice(from, from + div(length, 9)):fill(value)
    for i = from, from + div(length, 9) do
      model[i] = value
    end
  end
  lu.assertEquals(a:table(), model)
end

function T.test_to_another_device()
  local a = gpu.range(3000000, "int32")
  local there = a:to "cpu"
  lu.assertEquals(there.device.type, "cpu")
  lu.assertTrue(there:to(gpu.device()):string() == a:string())
  there[1] = 5
  lu.assertEquals(a[1], 0)
end

function T.test_printing()
  lu.assertEquals(tostring(gpu.array { 2, 0.1, -1e20, 0 / 0 }), "float32[4] {2, 0.1, -1e+20, nan}")
  lu.assertEquals(tostring(gpu.range(100, "int32")), "int32[100] {0, 1, 2, ..., 97, 98, 99}")
  lu.assertEquals(tostring(gpu.full({ 1, 2 }, true, "bool")), "bool[1, 2] {{true, true}}")
  lu.assertEquals(tostring(gpu.array({ { 1, 2 } }, "int2")), "int2[1] {{x = 1, y = 2}}")
  lu.assertTrue(#tostring(gpu.zeros { 9, 9, 9, 9, 9, 9 }) < 2000)
end

function T.test_free()
  local escaped = gpu.zeros(3)
  support.closing(escaped, tostring)
  lu.assertEquals(tostring(escaped), "freed array")
  escaped:free()
  lu.assertEquals(tostring(escaped), "freed array")
  raises(function()
    return escaped[1]
  end, "freed")
  raises(function()
    return #escaped
  end, "freed")
  raises(function()
    gpu.zeros(3):copy(escaped)
  end, "freed")
end

function T.test_more_than_2_to_the_31_elements()
  local n = pow2(31) + 1000
  lu.skipIf(gpu.device():memory().free < 4 * n, "needs 8 GiB")
  local a = gpu.empty(n, "uint8")
  a:slice(n - 1999):fill(7)
  a[n] = 9
  a:slice(1, 2):copy(a:slice(n - 1))
  lu.assertEquals({ #a, a[1], a[2], a[pow2(31) + 1] }, { n, 7, 9, 7 })
  a:free()
end

function T.test_only_a_typo_gets_a_suggestion()
  local a = gpu.zeros(1)
  local function message_for(key)
    return raises(function()
      return a[key]
    end)
  end
  for typo, meant in pairs { sun = "sum", mxa = "max", meen = "mean", tranpose = "transpose" } do
    support.assert_contains(message_for(typo), "did you mean '" .. meant .. "'?")
  end
  for other in ("nansum fmax sin sub map det median close"):gmatch "%w+" do
    lu.assertNotStrContains(message_for(other), "did you mean")
  end
  local message = raises(function()
    gpu.zeros(1, { order = "F" })
  end, "unknown option 'order'. The options are")
  lu.assertNotStrContains(message, "did you mean")
  support.assert_contains(message_for(true), "an array cannot")
end

return T
