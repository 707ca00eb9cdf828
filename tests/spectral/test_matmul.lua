-- Batches, views and dtypes of gpu.matmul. GPULUA_MATMUL_CASES sets the number of random cases.

local gpu = require "gpulua"
local model = require "spectral.model"
local support = require "support"
local lu, raises = support.luaunit, support.assert_raises

local T = {}

-- Returns the position of a broadcast operand's matrix, counted from 0.
local function matrix_of(operand, batch, index)
  local position, step = 0, 1
  for back = 0, #operand.shape - 3 do
    local extent, own = batch[#batch - back], operand.shape[#operand.shape - 2 - back]
    position = position + index % extent % own * step
    index, step = math.floor(index / extent), step * own
  end
  return position
end

local function reference(a, b)
  local shape = {}
  for back = math.max(#a.shape, #b.shape) - 1, 2, -1 do
    shape[#shape + 1] = math.max(a.shape[#a.shape - back] or 1, b.shape[#b.shape - back] or 1)
  end
  local m, k = a.shape[#a.shape - 1] or 1, a.shape[#a.shape]
  local n = #b.shape > 1 and b.shape[#b.shape] or 1
  local out = { shape = shape, re = {}, im = {} }
  for index = 0, support.count_of(shape) - 1 do
    local first, second = matrix_of(a, shape, index) * m * k, matrix_of(b, shape, index) * k * n
    for cell = 0, m * n - 1 do
      local re, im = 0, 0
      for step = 0, k - 1 do
        local i, j = first + math.floor(cell / n) * k + step + 1, second + step * n + cell % n + 1
        re = re + a.re[i] * b.re[j] - a.im[i] * b.im[j]
        im = im + a.re[i] * b.im[j] + a.im[i] * b.re[j]
      end
      out.re[#out.re + 1], out.im[#out.im + 1] = re, im
    end
  end
  shape[#shape + 1] = #a.shape > 1 and m or nil
  shape[#shape + 1] = #b.shape > 1 and n or nil
  return out
end

local function check(a, b, options)
  local expected = reference(model.of(a), model.of(b))
  local function describe(x)
    local text = "%s[%s] with strides %s"
    return text:format(x.dtype, table.concat(x.shape, ", "), table.concat(x.strides, ", "))
  end
  local result = gpu.matmul(a, b, options)
  model.assert_close(result, expected, 0, describe(a) .. " times " .. describe(b))
  return result
end

-- A view of the shape, whose axes may be reordered, padded, stepped through or reversed.
local function random_view(shape, dtype)
  local order, stored, ranges = {}, {}, {}
  local is_permuted = math.random() < 0.6
  for axis = 1, #shape do
    table.insert(order, is_permuted and math.random(axis) or axis, axis)
  end
  for axis, extent in ipairs(shape) do
    local choices = { { 2, -1 }, { 1, -1, 2 }, { -1, 1, -1 } }
    local choice = math.random(12)
    ranges[axis] = choices[choice] or {}
    stored[order[axis]] = choice == 1 and extent + 1 or choice == 2 and 2 * extent or extent
  end
  return model.random_array(stored, dtype):permute(order)[ranges]
end

function T.test_random_batches_of_views()
  math.randomseed(1)
  local sides = { 1, 2, 3, 9, 18, 33, 129, 136 } -- a GPU gives the longer inner axes to cuBLAS
  for case = 1, tonumber(os.getenv "GPULUA_MATMUL_CASES") or 40 do
    local m, k, n = sides[math.random(5)], sides[math.random(8)], sides[math.random(5)]
    local shapes = { { m, k }, { k, n } }
    local ranks = { math.random(0, 3), math.random(0, 3) }
    for axis = 1, 3 do
      local extent = math.random(3)
      for i, shape in ipairs(shapes) do
        if axis <= ranks[i] then
          table.insert(shape, 1, math.random() < 0.25 and 1 or extent)
        end
      end
    end
    if case % 5 == 0 then
      shapes[math.random(2)] = { k }
    end
    local dtype = case % 3 == 0 and "complex64" or "float32"
    check(random_view(shapes[1], dtype), random_view(shapes[2], dtype))
  end
end

function T.test_more_batch_axes_than_one_launch_covers()
  math.randomseed(2)
  local a = model.random_array({ 2, 1, 3, 1, 2, 1, 2, 2 }, "float32")
  check(a, model.random_array({ 2, 1, 2, 1, 2, 2, 1 }, "float32"))
end

function T.test_large_tiles()
  math.randomseed(6)
  local a = model.random_array({ 2, 17, 70 }, "int32"):permute { 1, 3, 2 }
  local b = model.random_array({ 2, 17, 66 }, "int32")
  local repeats = support.runs_cubins() and 50 or 1 -- enough to fill a real GPU
  local product = gpu.matmul(a:expand { repeats, 2, 70, 17 }, b)
  model.assert_close(product[repeats], reference(model.of(a), model.of(b)), 0, "int32")
end

function T.test_expanded_operands()
  math.randomseed(3)
  local row = model.random_array({ 130 }, "float32")
  check(row:expand { 3, 9, 130 }, model.random_array({ 130, 1 }, "float32"):expand { 130, 9 })
end

function T.test_a_permuted_view_is_not_copied()
  local a, out = gpu.full({ 2, 160, 40 }, 1), gpu.empty { 2, 40, 40 }
  local device, view = gpu.device(), a:permute { 1, 3, 2 }
  gpu.matmul(view, a, { out = out })
  collectgarbage()
  collectgarbage "stop"
  local before = device:memory().used
  gpu.matmul(view, a, { out = out })
  local after = device:memory().used
  collectgarbage "restart"
  lu.assertEquals({ after, out[2][40][40] }, { before, 160 })
end

function T.test_out_may_be_a_view_or_an_operand()
  math.randomseed(4)
  local a, b = model.random_array({ 2, 9, 9 }, "float32"), model.random_array({ 9, 9 }, "float32")
  local wide = gpu.full({ 2, 9, 10 }, 7)
  local out = wide[{ {}, {}, { 2, -1 } }]:permute { 1, 3, 2 }
  lu.assertIs(check(a, b, { out = out }), out)
  lu.assertEquals(wide[2][9][1], 7)
  check(a, a:permute { 1, 3, 2 }, { out = a })
end

function T.test_what_out_held_does_not_matter()
  for _, shape in ipairs { { 5, 1 }, { 1, 5 }, { 5, 5 } } do
    local a, b = model.random_array({ shape[1], 3 }), model.random_array { 3, shape[2] }
    check(a, b, { out = gpu.full(shape, 0 / 0) })
  end
end

function T.test_the_cpu_device_uses_openblas_unless_it_checks()
  lu.skipIf(support.shell("ldconfig -p | grep libopenblas.so.0").code ~= 0, "needs OpenBLAS")
  local script = "print(gpu.matmul(gpu.array { { 1, 2 }, { 3, 4 } }, gpu.array { 5, 6 }))"
  local plain = support.script(script, { flags = { "--device", "cpu", "--profile" } })
  local checked = support.script(script, { flags = { "--check", "--profile" } })
  lu.assertEquals({ plain.out, checked.out }, { "float32[2] {17, 39}\n", "float32[2] {17, 39}\n" })
  support.assert_contains(plain.err, "OpenBLAS matmul")
  lu.assertNotStrContains(checked.err, "OpenBLAS")
end

function T.test_dtype()
  local function product(x, y, dtype, wanted)
    local result = gpu.matmul(gpu.array({ x }, dtype), gpu.array(y, dtype), { dtype = wanted })
    return { result.dtype.name, result:table()[1] }
  end
  lu.assertEquals(product({ 2048, 1 }, { 1, 1 }, "float16", "float32"), { "float32", 2049 })
  -- The operands are not rounded first, or these would cancel.
  lu.assertEquals(product({ 2049, 2048 }, { 1, -1 }, "float32", "float16"), { "float16", 1 })
  lu.assertEquals(product({ 65536 }, { -65536 }, "int32", "int64"), { "int64", -4294967296 })
  lu.assertEquals(product({ 100 }, { -100 }, "int8", "float32"), { "float32", -10000 })
  for _, narrow in ipairs { "int8", "uint16", "bool" } do
    lu.assertErrorMsgContains("would wrap", product, { 100 }, { 100 }, "int8", narrow)
  end
  lu.assertEquals(product({ 16, 1 }, { 3, 1 }, "float8_e4m3"), { "float8_e4m3", 48 })
  lu.assertEquals(product({ 16, 1 }, { 3, 1 }, "float8_e4m3", "float32"), { "float32", 49 })
end

function T.test_real_times_complex()
  math.randomseed(5)
  local a, b = model.random_array({ 3, 4 }, "float64"), model.random_array({ 4, 2 }, "complex64")
  lu.assertEquals(check(a, b).dtype.name, "complex128")
end

function T.test_a_batch_of_long_products()
  local length = 40000
  local a = gpu.array({ { { { re = 1, im = 2 } } }, { { { re = 0, im = 1 } } } }, "complex64")
  local result = gpu.matmul(a:expand { 2, 1, length }, gpu.full(length, { 3, -1 }, "complex64"))
  local expected =
    { { { re = 5 * length, im = 5 * length } }, { { re = length, im = 3 * length } } }
  lu.assertEquals(result:table(), expected)
end

function T.test_empty_batches()
  lu.assertEquals(gpu.matmul(gpu.zeros { 0, 2, 3 }, gpu.zeros { 1, 3, 4 }).shape, { 0, 2, 4 })
  local zeros = gpu.matmul(gpu.zeros { 2, 1, 0 }, gpu.zeros { 2, 0, 1 })
  lu.assertEquals(zeros:table(), { { { 0 } }, { { 0 } } })
end

function T.test_bad_input()
  local a, z = gpu.zeros { 2, 3, 3 }, gpu.zeros({ 3, 3 }, "complex64")
  for fragment, arguments in pairs {
    ["do not broadcast"] = { a, gpu.zeros { 3, 3, 3 } },
    ["inner dimensions differ"] = { a, gpu.zeros(2) },
    ["float32 cannot have the dtype int32"] = { a, a, { dtype = "int32" } },
    ["complex64 cannot have the dtype float64"] = { a, z, { dtype = "float64" } },
    ["the product is float32[2, 3, 3]"] = { a, a, { out = gpu.zeros { 3, 3 } } },
    ["read-only"] = { a, a, { out = gpu.zeros(3):expand { 2, 3, 3 } } },
  } do
    raises(function()
      gpu.matmul(arguments[1], arguments[2], arguments[3])
    end, fragment)
  end
end

return T
