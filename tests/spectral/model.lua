-- Arrays as plain Lua: { shape =, re =, im = }, with the parts in flat row-major lists.

local gpu = require "gpulua"
local support = require "support"
local lu = support.luaunit

local model = {}

function model.is_complex(dtype)
  return tostring(dtype):find "^complex" ~= nil
end

-- Its values are small integers, which every dtype holds, so that products of them are exact.
function model.random_array(shape, dtype)
  local items = {}
  for i = 1, support.count_of(shape) do
    items[i] = model.is_complex(dtype) and { re = math.random(-4, 4), im = math.random(-4, 4) }
      or math.random(-4, 4)
  end
  return gpu.array(items, dtype):reshape(shape)
end

function model.of(array)
  local out = { shape = array.shape, re = {}, im = {} }
  local function add(item, depth)
    if depth > 0 then
      for _, each in ipairs(item) do
        add(each, depth - 1)
      end
    else
      local is_table = type(item) == "table"
      out.re[#out.re + 1] = is_table and item.re or item
      out.im[#out.im + 1] = is_table and item.im or 0
    end
  end
  add(array:table(), #out.shape)
  return out
end

-- The tolerance is relative to the largest expected value.
function model.assert_close(array, expected, tolerance, label)
  local actual = model.of(array)
  lu.assertEquals(actual.shape, expected.shape, label)
  local largest = 0
  for i = 1, #expected.re do
    largest = math.max(largest, math.abs(expected.re[i]), math.abs(expected.im[i]))
  end
  for i = 1, #expected.re do
    local off = math.abs(actual.re[i] - expected.re[i]) + math.abs(actual.im[i] - expected.im[i])
    if off ~= off or off > tolerance * largest then
      local text = "%s: element %d is (%g, %g), not (%g, %g)"
      lu.fail(text:format(label, i, actual.re[i], actual.im[i], expected.re[i], expected.im[i]))
    end
  end
end

return model
