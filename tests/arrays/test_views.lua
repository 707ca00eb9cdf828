-- Views with strides: making them, assigning to them, and what the other functions do with them.
-- test_chains.lua compares random combinations with NumPy.

local gpu = require "gpulua"
local support = require "support"
local lu, raises = support.luaunit, support.assert_raises

local T = {}

local module = support.lazy_module [[
struct Particle { float mass; unsigned flag : 1; float3 place; float history[2][3]; };
struct Node { int id; const float *data; };
struct __attribute__((packed)) Packed { char tag; int value; };
__constant__ float table[3][2];
__global__ void twice(float *x) { x[threadIdx.x] *= 2; }
__global__ void first(float *out, const float *x) { *out = *x; }
__global__ void follow(float *out, const Node *nodes) { out[threadIdx.x] = *nodes[threadIdx.x].data; }
]]

-- {{0, 1, 2, 3}, {4, 5, 6, 7}, {8, 9, 10, 11}}
local function matrix()
  return gpu.array { { 0, 1, 2, 3 }, { 4, 5, 6, 7 }, { 8, 9, 10, 11 } }
end

local function assert_holds(array, expected)
  lu.assertEquals(array:table(), expected)
end

local function refuses_index(array, index, ...)
  raises(function()
    return array[index]
  end, ...)
end

local function refuses_store(array, index, value, ...)
  local before = array:string()
  raises(function()
    array[index] = value
  end, ...)
  lu.assertEquals(array:string(), before)
end

local function refuses_call(array, method, argument, ...)
  raises(function()
    array[method](array, argument)
  end, ...)
end

function T.test_a_table_selects_a_view()
  local a = matrix()
  assert_holds(a[{ { 2, -2 }, {} }], { { 4, 5, 6, 7 } })
  assert_holds(a[{ {}, 3 }], { 2, 6, 10 })
  assert_holds(a[{ { 1, -1, 2 } }], { { 0, 1, 2, 3 }, { 8, 9, 10, 11 } })
  assert_holds(a[{ -1, { -1, 1, -2 } }], { 11, 9 })
  assert_holds(a[{ { 2 }, { 3 } }], { { 6 } })
  assert_holds(a[{ {}, { 3, 2 } }], { {}, {}, {} })
  assert_holds(a[{}], a:table())
  lu.assertEquals(a[{ 2, 3 }], 6)
  lu.assertEquals(tostring(a[{ { -1, 1, -1 }, { 1, 4, 2 } }].strides), "[-16, 8]")
  lu.assertEquals({ a[{ { 2, 3 } }].contiguous, a[{ {}, { 2, 3 } }].contiguous }, { true, false })
end

function T.test_a_bad_index_is_named()
  local a = matrix()
  refuses_index(a, { 4 }, "index 4 is out of range for axis 1 of float32[3, 4]")
  refuses_index(a, { {}, 0 }, "axis 2", "1-based")
  refuses_index(a, { { 1, 4 } }, "the range from 1 to 4 is out of range")
  refuses_index(a, { { -4, 1 } }, "out of range")
  refuses_index(a, { { 3, 1 } }, "runs against its step")
  refuses_index(a, { { 1, 2, 0 } }, "cannot be 0")
  refuses_index(a, { { 1, 2, 3, 4 } }, "a:take")
  refuses_index(a, { 1.5 }, "takes an integer")
  refuses_index(a, { { 1, "2" } }, "integer")
  refuses_index(a[1], { 1, 2 }, "2 entries", "a[{ { first, last } }]")
  refuses_index(a, { x = 1 }, "list")
end

function T.test_assignment_broadcasts()
  local a = matrix()
  a[{ {}, 1 }] = -1
  a[{ { 1, 2 }, { 2, 3 } }] = gpu.array { { 20 }, { 30 } }
  a[{ 3, { 2, -1 } }] = { { 7, 8, 9 } }
  a[{ 1, 4 }] = gpu.array { 5 }
  assert_holds(a, { { -1, 20, 20, 5 }, { -1, 30, 30, 7 }, { -1, 7, 8, 9 } })
  refuses_store(a, { {}, 1 }, gpu.zeros(4), "float32[4] to float32[3]", "do not broadcast")
  refuses_store(a, { {}, 1 }, gpu.zeros(3, "int32"), "astype")
  refuses_store(a, { {}, 1 }, { 1, 2, "x" }, "[3]")
  refuses_store(a, { {}, 1 }, nil, "nil")
end

function T.test_assignment_reads_its_source_before_it_writes()
  local a = gpu.range(3000):reshape { 1000, 3 }
  local expected = support.list_of(1000, function(row)
    return { 3 * row - 3, 3 * (1000 - row), 3 * (1000 - row) + 1 }
  end)
  a[{ {}, { 2, 3 } }] = a[{ { -1, 1, -1 }, { 1, 2 } }]
  assert_holds(a, expected)
end

function T.test_a_range_stays_a_view_in_a_multiple_assignment()
  local a = gpu.array { { 1, 2 }, { 3, 4 } }
  local column
  column, a[{ {}, 1 }] = a[{ {}, 1 }], 0
  column[1] = 9
  assert_holds(a, { { 9, 2 }, { 0, 4 } })
  a[{ {}, 2 }][1], a[{ {}, 2 }] = 7, 0
  assert_holds(a, { { 9, 7 }, { 0, 0 } })
end

function T.test_multiple_assignment_swaps_cloned_ranges_and_strided_rows()
  local a = matrix()
  a[{ {}, 1 }], a[{ {}, 2 }] = a[{ {}, 2 }]:clone(), a[{ {}, 1 }]:clone()
  local columns = a:permute { 2, 1 }
  columns[3], columns[4] = columns[4], columns[3]
  assert_holds(a, { { 1, 0, 3, 2 }, { 5, 4, 7, 6 }, { 9, 8, 11, 10 } })
  local held = columns[1]
  columns[2] = columns[3]
  refuses_store(columns, 1, columns[2], "still holds a view")
  assert_holds(held, { 1, 5, 9 })
end

function T.test_assignment_to_a_row_broadcasts()
  local a = gpu.zeros { 5, 2, 2 }
  a[1], a[2], a[3] = gpu.array { 1, 2 }, { { 3 }, { 4 } }, { 5 }
  a[4], a[5] = gpu.array { 1, 2, 3, 4 }, { 5, 6, 7, 8 }
  a[5][1], a[5][2][1] = { 9 }, gpu.array { { 6 } }
  assert_holds(a:reshape(-1), { 1, 2, 1, 2, 3, 3, 4, 4, 5, 5, 5, 5, 1, 2, 3, 4, 9, 9, 6, 8 })
  refuses_store(a, 1, gpu.zeros(3), "do not broadcast")
  refuses_store(a[1][1], 1, gpu.zeros(2), "do not broadcast")
  local points = gpu.zeros({ 2, 2 }, "float2")
  points[1] = { x = 1, y = 2 }
  points[2] = { 3, 4 }
  assert_holds(points:view "float32", { { 1, 2, 1, 2 }, { 3, 4, 3, 4 } })
end

function T.test_assignment_through_a_mask()
  local a, rows = matrix(), gpu.array({ true, false, true }, "bool")
  a[rows] = { 1, 2, 3, 4 }
  a[{ {}, 1 }][rows] = 0
  a[{ {}, 4 }][rows] = { 40, 50 }
  assert_holds(a, { { 0, 2, 3, 40 }, { 4, 5, 6, 7 }, { 0, 2, 3, 50 } })
  refuses_store(a, gpu.zeros(4, "bool"), 0, "does not have the shape")
  refuses_store(a, gpu.zeros(3, "int32"), 0, "bool")
  refuses_store(a, rows, gpu.zeros { 3, 4 }, "do not broadcast")
end

function T.test_an_expanded_view_and_its_views_are_read_only()
  local row = gpu.array { 1, 2 }
  local wide = row:expand { 3, 2 }
  assert_holds(wide, { { 1, 2 }, { 1, 2 }, { 1, 2 } })
  for _, view in ipairs { wide, wide[2], wide:permute { 2, 1 }, row:expand(2):view "int32" } do
    refuses_store(view, 1, 0, "expanded", "read-only")
    refuses_store(view, { {} }, 0, "read-only")
    refuses_store(view, gpu.zeros(#view, "bool"), 0, "read-only")
    refuses_call(view, "fill", 0, "read-only")
    refuses_call(view, "copy", view:clone(), "read-only")
    refuses_call(view, "copy", view:table(), "read-only")
    refuses_call(view, "copy", view:string(), "read-only")
    raises(function()
      gpu.map("0", {}, { out = view })
    end, "read-only")
  end
  refuses_store(gpu.zeros(1, "float2"):expand(2), { 1 }, { 1, 2 }, "read-only")
  raises(function()
    gpu.zeros(1, "float2"):expand(2)[1].x = 1
  end, "read-only")
  raises(function()
    module().twice { 1, 2 }(wide[1])
  end, "read-only")
  assert_holds(row, { 1, 2 })
  refuses_call(row, "expand", { 2, 3 }, "cannot expand float32[2] to the shape [2, 3]")
  refuses_call(row, "expand", { 2 ^ 40, 2 ^ 40, 2 }, "too large")
end

function T.test_permute_needs_each_axis_once()
  lu.assertEquals(tostring(gpu.zeros({ 2, 3, 4 }):permute({ -1, 1, 2 }).shape), "[4, 2, 3]")
  refuses_call(matrix(), "permute", { 1, 1 }, "repeats axis 1")
  refuses_call(matrix(), "permute", { 1 }, "needs 2, not 1")
  refuses_call(matrix(), "permute", { 0, 1 }, "no axis 0")
end

function T.test_reshape_and_view_never_copy()
  local a = matrix()
  a[{ {}, { 1, 4, 2 } }]:reshape(6):slice(2, 3):fill(-1)
  assert_holds(a, { { 0, 1, -1, 3 }, { -1, 5, 6, 7 }, { 8, 9, 10, 11 } })
  refuses_call(a:permute { 2, 1 }, "reshape", 12, "without a copy", "clone")
  assert_holds(a[{ {}, { 3, 4 } }]:view("float2")[3], { { x = 10, y = 11 } })
  refuses_call(a[{ {}, { 2, 3 } }], "view", "float2", "not aligned")
  refuses_call(a:permute { 2, 1 }, "view", "uint8", "last axis is not contiguous")
end

function T.test_fields()
  local particles = gpu.zeros(3, module():type "Particle")
  particles:field("mass"):copy { 1, 2, 3 }
  particles:field("place"):field("y"):fill(5)
  particles:field("history")[{ {}, 2, 3 }] = particles:field "mass"
  lu.assertEquals(particles[2]:table(), {
    mass = 2,
    flag = 0,
    place = { x = 0, y = 5, z = 0 },
    history = { { 0, 0, 0 }, { 0, 0, 2 } },
  })
  particles:field("place")[{ { 1, 3, 2 } }] = { 7, 8, 9 }
  assert_holds(particles:field("place"):field "z", { 9, 0, 9 })
  refuses_call(particles, "field", "mas", "no field 'mas'", "mass")
  refuses_call(particles, "field", "flag", "bit field")
  refuses_call(matrix(), "field", "x", "has no fields")
  refuses_call(gpu.zeros(2, module():type "Packed"), "field", "value", "not aligned")
end

function T.test_elements_of_a_view()
  local column, seen = matrix()[{ { -1, 1, -1 }, 2 }], {}
  column[1] = 90
  for i = 1, #column + 1 do
    seen[i] = column[i]
  end
  lu.assertEquals(seen, { 90, 5, 1 })
  lu.assertEquals(tostring(column), "float32[3] {90, 5, 1}")
  lu.assertEquals(column:string(), gpu.array({ 90, 5, 1 }):string())
end

function T.test_a_flat_source_fills_a_view_in_row_major_order()
  local a = gpu.zeros { 2, 2 }
  for _, source in ipairs { { 1, 2, 3, 4 }, gpu.array({ 4, 3, 2, 1 })[{ { -1, 1, -1 } }] } do
    a:fill(0):permute({ 2, 1 }):copy(source)
    assert_holds(a, { { 1, 3 }, { 2, 4 } })
  end
  assert_holds(gpu.zeros(4):copy(a:permute { 2, 1 }), { 1, 2, 3, 4 })
end

function T.test_views_cross_devices_and_pinned_memory()
  local there = matrix():permute({ 2, 1 }):to "cpu"
  assert_holds(there[4], { 3, 7, 11 })
  local pinned = gpu.zeros({ 2, 3 }, { memory = "pinned" })
  pinned[{ {}, { -1, 1, -1 } }] = there[{ 4 }]
  assert_holds(pinned, { { 11, 7, 3 }, { 11, 7, 3 } })
end

function T.test_a_bare_address_needs_a_contiguous_view()
  local a, out = matrix(), gpu.zeros(1)
  local column = a[{ {}, 1 }]
  raises(function()
    module().twice { 1, 3 }(column)
  end, "contiguous", "clone", "mdspan")
  refuses_index(column, "pointer", "contiguous", "clone")
  refuses_call(column, "copy_to", 0, "contiguous")
  refuses_call(column, "copy_from", 0, "contiguous")
  refuses_store(gpu.zeros(1, module():type "Node"), 1, { data = column }, "contiguous")
  module().first { 1, 1 }(out, a[{ 2, { 3, 4 } }])
  assert_holds(out, { 6 })
end

function T.test_a_strided_copy_keeps_the_arrays_that_it_points_to()
  local nodes = gpu.zeros(3, module():type "Node")
  for i = 1, 3 do
    nodes[i].data = gpu.array { 10 * i }
  end
  nodes[{ { -1, 1, -1 } }] = nodes
  local ends = nodes[{ { 1, 3, 2 } }]:clone()
  refuses_store(nodes, gpu.zeros(3, "bool"), { id = 1, data = gpu.null }, "mask", "pointers")
  nodes:free()
  collectgarbage()
  local out = gpu.full(2, -1)
  module().follow { 1, 2 }(out, ends)
  assert_holds(out, { 30, 10 })
  assert_holds(ends:field("data")[2], { 10 })
end

function T.test_a_view_of_a_modules_variable()
  local table = module():global "table"
  table[{ {}, 2 }] = { 1, 2, 3 }
  assert_holds(table, { { 0, 1 }, { 0, 2 }, { 0, 3 } })
  gpu.fuse(function()
    table:copy(table + 1)
  end)
  assert_holds(table, { { 1, 2 }, { 1, 3 }, { 1, 4 } })
  table[gpu.array({ true, false, true }, "bool")] = { { 5, 6 }, { 7, 8 } }
  assert_holds(table, { { 5, 6 }, { 1, 3 }, { 7, 8 } })
end

function T.test_textures_take_a_view()
  local columns = matrix():permute { 2, 1 }
  local texture = gpu.texture(columns)
  assert_holds(texture:array()[4], { 3, 7, 11 })
  assert_holds(texture:copy(columns[{ { -1, 1, -1 } }]):array()[4], { 0, 4, 8 })
end

function T.test_a_tensor_map_needs_rows_in_order()
  local a = gpu.zeros { 8, 8 }
  local function refuses(view, ...)
    raises(function()
      gpu.tensor_map(view, { box = { 4, 4 } })
    end, ...)
  end
  refuses(a:permute { 2, 1 }, "last axis must be contiguous")
  refuses(a[{ { -1, 1, -1 } }], "row-major order")
  refuses(a[1]:expand { 8, 8 }, "expanded")
  refuses(gpu.zeros({ 8, 9 })[{ {}, { 1, 8 } }], "multiple of 16")
end

function T.test_concat()
  local a = matrix()
  assert_holds(gpu.concat { a[1], a[{ {}, 4 }], gpu.zeros(0) }, { 0, 1, 2, 3, 3, 7, 11 })
  local joined = gpu.concat({ a[{ { 1, 2 }, { 4 } }], gpu.array({ { 1 }, { 2 } }, "int32") }, -1)
  lu.assertEquals(tostring(joined), "float64[2, 2] {{3, 1}, {7, 2}}")
  local function refuses(list, axis, ...)
    raises(function()
      gpu.concat(list, axis)
    end, ...)
  end
  refuses({}, nil, "at least one")
  refuses({ a, 1 }, nil, "item 2")
  refuses({ a, gpu.zeros { 3, 5 } }, 1, "float32[3, 4] and float32[3, 5] along axis 1")
  refuses({ a, a[1] }, 1, "shapes differ")
  refuses({ a }, 3, "no axis 3")
  refuses({ a[1], gpu.zeros(1, "float2") }, 1, "dtypes differ")
end

function T.test_linspace()
  local step = (0.7 - 0.1) / 6
  local expected = support.list_of(7, function(i)
    return i == 7 and 0.7 or (i - 1) * step + 0.1
  end)
  assert_holds(gpu.linspace(0.1, 0.7, 7, "float64"), expected)
  assert_holds(gpu.linspace(2, 9, 1, "float64"), { 2 })
  assert_holds(gpu.linspace(2, 9, 0, "float64"), {})
  assert_holds(gpu.linspace(1, -2, 5, "int8"), { 1, 0, -1, -2, -2 })
  local function refuses(arguments, ...)
    raises(function()
      gpu.linspace(arguments[1], arguments[2], arguments[3], arguments[4])
    end, ...)
  end
  refuses({ 0, 300, 2, "uint8" }, "300")
  refuses({ 0, 1 / 0, 2 }, "finite")
  refuses({ 0, 1, -1 }, "the count")
  refuses({ 0, 1, 2, "float2" }, "float2")
end

function T.test_linspace_of_long_integers_is_exact()
  support.need_integers()
  local odd, least, most = support.pow2(53) + 1, math.mininteger, math.maxinteger
  assert_holds(gpu.linspace(odd, odd + 2, 3, "int64"), { odd, odd + 1, odd + 2 })
  assert_holds(gpu.linspace(odd + 3, odd, 3, "int64"), { odd + 3, odd + 1, odd })
  assert_holds(gpu.linspace(odd + 2, odd, 1, "int64"), { odd + 2 })
  assert_holds(gpu.linspace(least, most, 3, "int64"), { least, -1, most })
  assert_holds(gpu.linspace(0, 2 ^ 63, 3, "uint64"), { 0, support.pow2(62), least })
end

function T.test_assignments_within_fuse()
  local a, copied = matrix(), gpu.zeros(12)
  gpu.fuse(function()
    local doubled = a * 2
    a[{ {}, { -1, 1, -1 } }] = a + 1
    a[a:gt(10)] = 0
    copied:copy(doubled)
    lu.assertEquals((a[1] + 1):table(), { 5, 4, 3, 2 })
  end)
  assert_holds(a, { { 4, 3, 2, 1 }, { 8, 7, 6, 5 }, { 0, 0, 10, 9 } })
  assert_holds(copied:slice(-2), { 20, 22 })
end

function T.test_temporary_copies_are_freed_at_once()
  local columns = matrix():permute { 2, 1 }
  collectgarbage()
  collectgarbage "stop"
  gpu.sync()
  local before = gpu.device():memory().used
  columns:copy(columns:table()):copy(columns:string())
  gpu.sync()
  local after = gpu.device():memory().used
  collectgarbage "restart"
  lu.assertEquals(after, before)
end

-- Only the pages that are touched take memory on the CPU device.
function T.test_offsets_past_32_bits()
  local rows, columns = 5, support.pow2(30) + 3
  local made, a = pcall(gpu.empty, { rows, columns }, "uint8")
  lu.skipIf(not made, "needs 5 GiB")
  a[{ {}, { 1, -1, columns - 1 } }] = { { 1, 2 }, { 3, 4 }, { 5, 6 }, { 7, 8 }, { 9, 10 } }
  assert_holds(a:permute({ 2, 1 })[{ -1, { -1, 1, -1 } }], { 10, 8, 6, 4, 2 })
  lu.assertEquals(a:reshape(-1)[rows * columns], 10)
  a:free()
end

function T.test_copies_of_more_than_2_to_the_32_elements()
  support.need_gpu()
  support.skip_on_simulator "the speed for billions of elements"
  local length = support.pow2(31) + 5
  local a = gpu.zeros({ length, 3 }, "uint8")
  a[{ {}, { 1, 3, 2 } }] = { 1, 2 }
  a[{ -1, 3 }] = 9
  local turned = a[{ { -1, 1, -1 } }]:permute({ 2, 1 }):clone()
  lu.assertEquals(
    { turned[1]:sum(), turned[2]:sum(), turned[3]:sum(), turned[3][1] },
    { length, 0, 2 * length + 7, 9 }
  )
  a:free()
  turned:free()
  collectgarbage()
end

return T
