-- sort, argsort, cumsum, histogram, take, nonzero and selection by a mask, against plain Lua.
-- Each dtype costs a compile, so only some are tried. GPULUA_DTYPES names others, or is "all".

local gpu = require "gpulua"
local support = require "support"
local lu, list_of, raises = support.luaunit, support.list_of, support.assert_raises
local product = support.count_of

local T = {}

local ALL = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float8_e4m3 float8_e5m2 "
  .. "float16 bfloat16 float32 float64 complex64 complex128"
local CHOSEN = os.getenv "GPULUA_DTYPES"
local NAN, INFINITY = 0 / 0, math.huge

local function dtypes(usual)
  return (CHOSEN == "all" and ALL or CHOSEN or usual):gmatch "%S+"
end

local function real_dtypes(usual)
  return (CHOSEN == "all" and ALL or CHOSEN or usual):gsub("complex%d+", ""):gmatch "%S+"
end

local seed = 1

-- Returns an integer from 1 to n.
local function draw(n)
  seed = seed * 48271 % 2147483647
  return math.floor(seed % n) + 1
end

function T.setUp()
  seed = 1
end

local function flat(array)
  return array:clone():reshape(product(array.shape)):table()
end

local function shape_of(array)
  return list_of(#array.shape, function(axis)
    return array.shape[axis]
  end)
end

-- Returns the bytes of each element, in row-major order.
local function elements_of(array)
  local bytes, count = array:clone():string(), product(array.shape)
  local size = support.div(#bytes, math.max(count, 1))
  return list_of(count, function(i)
    return bytes:sub((i - 1) * size + 1, i * size)
  end)
end

local function assert_list(actual, expected, label)
  lu.assertEquals(#actual, #expected, label)
  for i, value in ipairs(expected) do
    if actual[i] ~= value then
      lu.assertEquals(actual[i], value, ("%s, element %d"):format(label, i))
    end
  end
end

-- Makes an array of any bit patterns, with many repeats and many special values.
local function arbitrary(shape, dtype)
  local part = ({ complex64 = "float32", complex128 = "float64" })[dtype] or dtype
  local size = gpu.empty(1, part).bytes
  local zeros, ones = ("\0"):rep(size - 1), ("\255"):rep(size - 1)
  local special = { zeros .. "\0", zeros .. "\128", ones .. "\255", ones .. "\127", "\1" .. zeros }
  if part:find "float" then
    special[#special + 1] = gpu.array({ INFINITY }, part):string()
    special[#special + 1] = gpu.array({ -INFINITY }, part):string()
  end
  local parts = {}
  for i = 1, product(shape) * (part == dtype and 1 or 2) do
    local choice = draw(8)
    parts[i] = choice == 1 and special[draw(#special)]
      or choice == 2 and i > 1 and parts[draw(i - 1)]
      or table.concat(list_of(size, function()
        return string.char(draw(256) - 1)
      end))
  end
  return gpu.frombytes(table.concat(parts), dtype, shape)
end

-- Calls visit(indices) with the row-major indices of each line along the axis.
local function each_line(shape, axis, visit)
  local length, inner = shape[axis], product(shape, axis + 1)
  for outer = 0, product(shape, 1, axis - 1) - 1 do
    for column = 1, inner do
      visit(list_of(length, function(i)
        return (outer * length + i - 1) * inner + column
      end))
    end
  end
end

-- Returns { class, major, minor } for each element. Classes always rise, and the rest of the key
-- follows the sort's direction. Integers are split in two, because LuaJIT's numbers would round them.
local function sort_keys(array, dtype)
  local values, elements = dtype:find "int" and {} or flat(array), elements_of(array)
  return list_of(#elements, function(i)
    local value, bytes = values[i], elements[i]
    if dtype == "bool" then
      return { 0, value and 1 or 0, 0 }
    elseif dtype:find "int" then
      local top, rest = bytes:byte(-1), 0
      local major = top >= 128 and dtype:find "^int" and top - 256 or top
      for place = #bytes - 1, 1, -1 do
        if place > 4 then
          major = major * 256 + bytes:byte(place)
        else
          rest = rest * 256 + bytes:byte(place)
        end
      end
      return { 0, major, rest }
    end
    local z = type(value) == "number" and { re = value, im = 0 } or value
    local class = (z.re ~= z.re and 2 or 0) + (z.im ~= z.im and 1 or 0)
    return { class, z.re == z.re and z.re or 0, z.im == z.im and z.im or 0 }
  end)
end

-- `methods` says which of "sort" and "argsort" to try.
local function check_sort(array, axis, descending, methods)
  local dtype, shape = tostring(array.dtype), shape_of(array)
  local keys, elements, positions, sorted = sort_keys(array, dtype), elements_of(array), {}, {}
  each_line(shape, axis, function(indices)
    local order = list_of(#indices, function(i)
      return i
    end)
    table.sort(order, function(i, j)
      local a, b = keys[indices[i]], keys[indices[j]]
      for part = 1, 3 do
        if a[part] ~= b[part] then
          return (a[part] < b[part]) ~= (descending and part > 1)
        end
      end
      return i < j
    end)
    for i, index in ipairs(indices) do
      positions[index], sorted[index] = order[i], elements[indices[order[i]]]
    end
  end)
  for method in (methods or "sort argsort"):gmatch "%S+" do
    local label = ("%s of %s%s along %d"):format(method, dtype, tostring(array.shape), axis)
    local result = array[method](array, axis, { descending = descending })
    lu.assertEquals(shape_of(result), shape, label)
    lu.assertEquals(tostring(result.dtype), method == "sort" and dtype or "int64", label)
    if method == "sort" then
      assert_list(elements_of(result), sorted, label)
    else
      assert_list(flat(result), positions, label)
    end
  end
  assert_list(elements_of(array), elements, "the input")
end

function T.test_sort_defaults_and_options()
  local a = gpu.array { { 3, NAN, 1, 3 }, { 0, -1, INFINITY, 0 } }
  lu.assertEquals(a:argsort():table(), { { 3, 1, 4, 2 }, { 2, 1, 4, 3 } })
  lu.assertEquals(a:argsort({ base = 0 }):table(), { { 2, 0, 3, 1 }, { 1, 0, 3, 2 } })
  lu.assertEquals(a:argsort(-1, { descending = true }):table(), { { 1, 4, 3, 2 }, { 3, 1, 4, 2 } })
  lu.assertEquals(a:sort()[2]:table(), { -1, 0, 0, INFINITY })
end

function T.test_sort_short_rows_of_any_length()
  for _, shape in ipairs { { 1 }, { 2 }, { 70, 3 }, { 9, 33 }, { 3, 129 }, { 1000 }, { 2, 4096 } } do
    check_sort(arbitrary(shape, "float32"), #shape, false)
  end
end

function T.test_sort_short_rows_of_each_dtype()
  local descending = false
  for dtype in dtypes "bool int16 uint64 complex128" do
    for _ = 1, CHOSEN and 2 or 1 do
      descending = not descending
      check_sort(arbitrary({ 2, 300 }, dtype), 2, descending)
    end
  end
end

function T.test_sort_long_rows()
  for _, shape in ipairs { { 4097 }, { 2, 20480 }, { 70001 } } do
    check_sort(arbitrary(shape, "float32"), #shape, false, "argsort")
  end
  check_sort(arbitrary({ 2, 20000 }, "int16"), 2, true, "sort")
  for dtype in dtypes "" do
    check_sort(arbitrary({ 2, 17000 }, dtype), 2, false)
    check_sort(arbitrary({ 17000 }, dtype), 1, true)
  end
end

function T.test_sort_any_axis_of_any_view()
  local a = arbitrary({ 5, 6, 7 }, "float32")
  for axis = 1, 3 do
    check_sort(a, axis, false)
  end
  check_sort(a[{ { -1, 1, -2 }, {}, { 2, 6 } }]:permute { 3, 1, 2 }, 2, false)
  check_sort(a[1][1]:expand { 3, 7 }, 1, false)
  check_sort(gpu.zeros { 0, 3 }, 2, false)
  check_sort(gpu.zeros { 3, 0 }, 2, false)
end

-- The values are small integers, so that every sum is exact.
local function check_cumsum(shape, axis, dtype, result_dtype)
  local values = list_of(product(shape), function()
    return dtype == "bool" and draw(2) - 1 or draw(8) - (dtype:find "^u" and 1 or 4)
  end)
  local array = gpu.array(values, "float32"):astype(dtype):reshape(shape)
  local expected = {}
  each_line(axis and shape or { #values }, axis or 1, function(indices)
    local sum = 0
    for _, index in ipairs(indices) do
      sum = sum + values[index]
      expected[index] = sum
    end
  end)
  local result, label = array:cumsum(axis), ("%s%s"):format(dtype, tostring(array.shape))
  lu.assertEquals(shape_of(result), axis and shape or { #values }, label)
  lu.assertEquals(tostring(result.dtype), result_dtype, label)
  assert_list(flat(result), expected, label)
end

function T.test_cumsum_of_rows_and_columns()
  for _, length in ipairs { 1, 2, 43, 44, 1377, 11008, 11009, 30000 } do
    check_cumsum({ math.ceil(25000 / length), length }, 2, "float32", "float32")
  end
  check_cumsum({ 3, 4, 5 }, nil, "float32", "float32")
  check_cumsum({ 3, 40, 5 }, 2, "float32", "float32")
  check_cumsum({ 2, 3000, 3 }, 2, "float32", "float32")
  lu.assertEquals(shape_of(gpu.zeros({ 2, 0 }):cumsum(2)), { 2, 0 })
  local view = gpu.array({ { 1, 2 }, { 3, 4 } }):permute { 2, 1 }
  lu.assertEquals(view:cumsum():table(), { 1, 4, 6, 10 })
end

function T.test_cumsum_of_each_dtype()
  for dtype in real_dtypes "int8" do
    local is_own = dtype == "uint64" or dtype == "float64"
    local result_dtype = is_own and dtype or dtype:find "float" and "float32" or "int64"
    check_cumsum({ 2, 9000 }, 2, dtype, result_dtype)
    check_cumsum({ 20, 30 }, 1, dtype, result_dtype)
  end
  local z = gpu.array({ { re = 1, im = 2 }, { re = 3, im = -5 } }, "complex64"):cumsum()
  lu.assertEquals(z:table(), { { re = 1, im = 2 }, { re = 4, im = -3 } })
end

-- The rows cross groups of 32 tiles and of 1,024, whose sums are passed on apart.
function T.test_cumsum_over_many_tiles()
  for _, shape in ipairs { { 1, 11400000 }, { 29, 390001 } } do
    local sums = gpu.full(shape, 1):cumsum(2)
    lu.assertEquals(gpu.reduce("s != i % n + 1", { s = sums, n = shape[2] }), 0)
  end
end

function T.test_cumsum_of_floats_is_accurate_and_repeatable()
  local x = gpu.random(support.runs_cubins() and 30000000 or 300000, { seed = 1 })
  local sums = x:cumsum()
  for _, length in ipairs { 1, 1000, 123456, #x } do
    lu.assertAlmostEquals(sums[length] / x:slice(1, length):sum(), 1, 2 ^ -23)
  end
  -- Terms of many sizes, whose sums even a double must round.
  local terms = arbitrary({ 300000 }, "float32"):view "uint32"
  terms = gpu.map("x & 0xbfffffffu", { x = terms }, { dtype = "uint32" }):view "float32"
  local first = terms:cumsum():string()
  for _ = 1, 5 do
    lu.assertTrue(terms:cumsum():string() == first)
  end
end

function T.test_cumsum_keeps_special_values_in_their_row()
  local sums = gpu.array({ { -1 / INFINITY, INFINITY, -INFINITY }, { 1, 2, 3 } }):cumsum(2):table()
  lu.assertEquals({ 1 / sums[1][1], sums[1][2], sums[2] }, { -INFINITY, INFINITY, { 1, 3, 6 } })
  lu.assertNaN(sums[1][3])
end

local function edges_of(bins, min, max, dtype)
  local edges = list_of(bins + 1, function(k)
    return k > bins and max or (k - 1) * ((max - min) / bins) + min
  end)
  return gpu.array(edges, dtype:find "float[^6]" and "float32" or "float64"):table()
end

local function check_histogram(array, bins, min, max)
  local edges = edges_of(bins, min, max, tostring(array.dtype))
  local expected = list_of(bins, function()
    return 0
  end)
  for _, value in ipairs(flat(array)) do
    value = value == true and 1 or value or 0
    if value >= edges[1] and value <= edges[bins + 1] then
      local estimate = math.floor((value - min) / (max - min) * bins)
      local bin = math.min(estimate + 40, bins) -- rounding moves an edge by fewer bins than that
      while value < edges[bin] do
        bin = bin - 1
      end
      expected[bin] = expected[bin] + 1
    end
  end
  local counts = array:histogram(bins, min, max)
  lu.assertEquals(tostring(counts.dtype), "int64")
  assert_list(counts:table(), expected, ("%d bins from %g to %g"):format(bins, min, max))
end

function T.test_histogram_bins_meet_exactly_at_their_edges()
  local ranges = { { 10, 0, 1 }, { 257, -0.7, 3.1 }, { 999, 1000, 1000.01 }, { 7, -3e38, 3e38 } }
  for _, range in ipairs(ranges) do
    local bins, min, max = range[1], range[2], range[3]
    local edges = gpu.array(edges_of(bins, min, max, "float32"), "float32"):view "int32"
    for step = -1, 1 do -- the floats just beside the edges too
      check_histogram((edges + step):view "float32", bins, min, max)
    end
  end
end

function T.test_histogram_of_many_elements_or_bins()
  local x = gpu.random({ 200, 200 }, { seed = 1 })
  check_histogram(x, 1, 0.25, 0.5)
  check_histogram(x, 256, 0, 1)
  check_histogram(x, 70000, 0, 1)
  check_histogram(x, 70000, -35000, 35000)
  check_histogram(x[{ { 1, -1, 2 }, { 2, 9 } }], 5, 0, 1)
  check_histogram(gpu.array { NAN, INFINITY, -INFINITY, 1 }, 2, 0, 1)
  check_histogram(gpu.zeros(0), 3, 0, 1)
  lu.assertEquals(gpu.full(4, 2):histogram(3, 2, 2):table(), { 0, 4, 0 })
  for dtype in real_dtypes "uint8" do
    check_histogram(arbitrary({ 3000 }, dtype), 64, 0, 192)
  end
end

local function random_mask(shape, one_in)
  local bytes = list_of(product(shape), function()
    return string.char(draw(one_in) == 1 and draw(255) or 0)
  end)
  return gpu.frombytes(table.concat(bytes), "bool", shape)
end

-- Reads through the mask, and then writes other values through it.
local function check_mask(array, mask)
  local dtype, elements, flags = tostring(array.dtype), elements_of(array), flat(mask)
  local row, indices = product(array.shape, #mask.shape + 1), {}
  for index = 1, #elements do
    indices[#indices + 1] = flags[support.div(index - 1, row) + 1] and index or nil
  end
  local selected, label = array[mask], dtype .. tostring(array.shape)
  local expected = list_of(#indices, function(i)
    return elements[indices[i]]
  end)
  assert_list(elements_of(selected), expected, label)
  lu.assertEquals(#selected.shape, #array.shape - #mask.shape + 1, label)

  local values = gpu.frombytes(selected:string():reverse(), dtype, shape_of(selected))
  for i, value in ipairs(elements_of(values)) do
    elements[indices[i]] = value
  end
  array[mask] = values
  assert_list(elements_of(array), elements, label)
end

function T.test_masks_of_any_length()
  for _, length in ipairs { 0, 1, 31, 32, 1025, 32768, 70001 } do
    check_mask(arbitrary({ length }, "float32"), random_mask({ length }, 2))
  end
  check_mask(arbitrary({ 3000 }, "float32"), random_mask({ 3000 }, 1))
  check_mask(arbitrary({ 3000 }, "float32"), gpu.zeros(3000, "bool"))
  for dtype in dtypes "" do
    check_mask(arbitrary({ 1500 }, dtype), random_mask({ 1500 }, 3))
  end
end

function T.test_masks_select_rows_and_views()
  check_mask(arbitrary({ 7, 9 }, "float32"), random_mask({ 7, 9 }, 2))
  check_mask(arbitrary({ 50, 4 }, "int8"), random_mask({ 50 }, 2))
  check_mask(arbitrary({ 6, 5, 3 }, "float32"), random_mask({ 6, 5 }, 2))
  check_mask(arbitrary({ 100 }, "float32"):slice(2), random_mask({ 100 }, 2):slice(2))
  local reversed = arbitrary({ 9, 8 }, "float32")[{ { -1, 1, -1 }, { 1, 7, 2 } }]
  check_mask(reversed, random_mask({ 4, 9 }, 2):permute { 2, 1 })
end

function T.test_writes_through_a_mask_broadcast_and_may_overlap()
  local a, mask = gpu.array { 1, 2, 3, 4 }, gpu.array({ false, true, true, true }, "bool")
  a[mask] = a:slice(1, 3)
  lu.assertEquals(a:table(), { 1, 1, 2, 3 })
  local rows = gpu.zeros { 4, 2 }
  rows[mask] = gpu.array { { 1 }, { 2 }, { 3 } }
  lu.assertEquals(rows:table(), { { 0, 0 }, { 1, 1 }, { 2, 2 }, { 3, 3 } })
  raises(function()
    a[mask] = gpu.zeros(2)
  end, "float32[2]", "[3]", "do not broadcast")
  lu.assertEquals(a:table(), { 1, 1, 2, 3 })
end

function T.test_masks_and_positions_may_be_made_within_fuse()
  local x = gpu.range(3000)
  local selected, positions = gpu.fuse(function()
    local mask = (x % 1000):gt(997.5)
    local before = x[mask]
    x[mask] = -before
    return x:take(mask:nonzero { base = 0 } + 1), mask:nonzero()
  end)
  lu.assertEquals(selected:table(), { -998, -999, -1998, -1999, -2998, -2999 })
  lu.assertEquals(positions:table(), { 999, 1000, 1999, 2000, 2999, 3000 })
end

function T.test_nonzero()
  local rows, columns = gpu.array({ { 0, NAN, -1 / INFINITY }, { 2, 0, -3 } }):nonzero()
  lu.assertEquals({ rows:table(), columns:table() }, { { 1, 2, 2 }, { 2, 1, 3 } })
  lu.assertEquals(tostring(rows.dtype), "int64")
  lu.assertEquals(gpu.zeros(5, "bool"):nonzero():table(), {})
  local mask, expected = random_mask({ 40000 }, 5), {}
  for i, flag in ipairs(mask:table()) do
    expected[#expected + 1] = flag and i - 1 or nil
  end
  assert_list(mask:nonzero({ base = 0 }):table(), expected, "positions")
  for dtype in dtypes "" do
    lu.assertEquals(gpu.array({ 0, 1, 0, 2 }):astype(dtype):nonzero():table(), { 2, 4 }, dtype)
  end
end

function T.test_nonzero_over_many_tiles()
  local mask, positions = gpu.zeros(1200000, "bool"), { 1, 32768, 32769, 1048577, 1200000 }
  for _, position in ipairs(positions) do
    mask[position] = true
  end
  lu.assertEquals(mask:nonzero():table(), positions)
end

local function check_take(array, axis, position_dtype)
  local shape, elements = shape_of(array), elements_of(array)
  local positions = list_of(1100, function()
    return draw(math.min(axis and shape[axis] or #elements, 127))
  end)
  local length, inner = axis and shape[axis] or #elements, axis and product(shape, axis + 1) or 1
  local expected = {}
  for start = 0, #elements - 1, length * inner do
    for _, position in ipairs(positions) do
      for i = 1, inner do
        expected[#expected + 1] = elements[start + (position - 1) * inner + i]
      end
    end
  end
  local taken = array:take(gpu.array(positions, position_dtype or "int64"), axis)
  assert_list(elements_of(taken), expected, tostring(array.dtype) .. tostring(array.shape))
end

function T.test_take_along_any_axis_of_any_view()
  local a = arbitrary({ 3, 5, 3 }, "float32")
  local view = a[{ 2, { -1, 1, -2 } }]:permute { 2, 1 }
  check_take(a)
  for axis = 1, 3 do
    check_take(a, axis)
  end
  check_take(view)
  check_take(view, 1)
  check_take(view, 2)
  check_take(arbitrary({ 9, 8 }, "float32"), 1, "uint8")
  for dtype in dtypes "" do
    check_take(arbitrary({ 200 }, dtype), 1, dtype:find "int" and dtype or nil)
  end
end

function T.test_take_shapes_and_options()
  local a = gpu.array { { 1, 2, 3 }, { 4, 5, 6 } }
  lu.assertEquals(a:take({ { 6, 1 }, { 2, 2 } }):table(), { { 6, 1 }, { 2, 2 } })
  lu.assertEquals(a:take({ { 0 }, { 2 } }, -1, { base = 0 }):table(), {
    { { 1 }, { 3 } },
    { { 4 }, { 6 } },
  })
  lu.assertEquals(a:take({ 0 }, { base = 0 }):table(), { 1 })
  lu.assertEquals(shape_of(a:take({}, 1)), { 0, 3 })
  local points = gpu.array({ { 1, 2, 3 }, { 4, 5, 6 } }, "float3")
  lu.assertEquals(points:take({ 2 }):view("float32"):table(), { 4, 5, 6 })
end

function T.test_a_position_out_of_range_raises_once_by_the_next_wait()
  local a = gpu.array { 10, 20, 30 }
  for _, position in ipairs { 0, 4, -1, support.pow2(40) } do
    raises(function()
      a:take(gpu.full(5000, position, "int64"))
      gpu.sync()
    end, ("position %.0f,"):format(position), "out of range", "from 1 to 3")
    gpu.sync()
  end
  raises(function()
    return a:take({ 0, 3 }, { base = 0 })[1]
  end, "position 3,", "from 0 to 2")
  raises(function()
    return gpu.zeros(0):take({ 1 }):table()
  end, "no elements")
  lu.assertEquals(a:take({ 3, 1 }):table(), { 30, 10 })
end

function T.test_pointers_to_arrays_are_not_copied_without_their_references()
  local holders = gpu.zeros(2, gpu.compile("struct Holder { float *data; };"):type "Holder")
  holders[1].data = gpu.zeros(1)
  raises(function()
    holders:take { 1 }
  end, "pointers to arrays")
  raises(function()
    return holders[gpu.full(2, true, "bool")]
  end, "pointers to arrays")
end

function T.test_bad_arguments_are_named()
  local a = gpu.zeros { 2, 3 }
  local cases = {
    { "no axis 3", a.sort, a, 3 },
    { "base", a.sort, a, { base = 0 } },
    { "base must be", a.argsort, a, { base = 2 } },
    { "array of numbers", a.sort, gpu.zeros(2, "float4") },
    { "no axis 0", a.cumsum, a, 0 },
    { "the number of bins", a.histogram, a, 0, 0, 1 },
    { "min at most max", a.histogram, a, 4, 1, 0 },
    { "must be finite", a.histogram, a, 4, 0, INFINITY },
    { "real numbers", a.histogram, gpu.zeros(2, "complex64"), 4, 0, 1 },
    { "integer dtype", a.take, a, gpu.zeros(2) },
    { "a[mask]", a.take, a, gpu.zeros(2, "bool") },
    { "a list of integers", a.take, a, "1" },
  }
  for _, case in ipairs(cases) do
    raises(function()
      case[2](case[3], support.environment.table.unpack(case, 4))
    end, case[1])
  end
  raises(function()
    return a[gpu.zeros(3, "bool")]
  end, "bool[3]", "float32[2, 3]")
end

function T.test_more_than_2_to_the_31_elements()
  lu.skipIf(not support.runs_cubins(), "needs a real GPU")
  collectgarbage()
  local memory = gpu.device():memory()
  lu.skipIf(memory.free + memory.cached < 56e9, "needs 56 GB")
  local rows = support.pow2(23) + 1
  local count = rows * 256
  local function count_wrong(result, expected)
    local wrong = gpu.reduce("x != " .. expected, { x = result, rows = rows })
    lu.assertEquals({ product(result.shape) > 2 ^ 31, wrong }, { true, 0 }, expected)
    result:free()
  end
  local a = gpu.map("255 - i % 256", {}, { out = gpu.empty(count, "uint8") })
  count_wrong(a:sort(), "i / rows")
  count_wrong(a:argsort { base = 0 }, "i % rows * 256 + 255 - i / rows")
  count_wrong(a:reshape({ rows, 256 }):sort(), "i % 256")
  count_wrong(a:cumsum(), "i / 256 * 32640 + (i % 256 + 1) * (510 - i % 256) / 2")
  lu.assertEquals(a:histogram(2, 0, 256):table(), { rows * 128, rows * 128 })
  lu.assertEquals(a:take({ count, count - 255 }):table(), { 0, 255 })
  local mask = gpu.map("i > 0", {}, { out = gpu.empty(count, "bool") })
  count_wrong(a[mask], "255 - (i + 1) % 256")
  count_wrong(mask:nonzero(), "i + 2")
  a:free()
  mask:free()
  local wide = gpu.map("255 - i % 256", {}, { out = gpu.empty(count, "int16") })
  count_wrong(wide:argsort { base = 0 }, "i % rows * 256 + 255 - i / rows")
  wide:free()
end

return T
