-- Runs array maths at the sizes on the command line, and checks each result against plain Lua.
--
--   maths.lua few|all ROWSxCOLUMNS...
--
-- "few" has one operation for each file of src/maths/kernels that is quick to run.
local gpu = require "gpulua"

local function list(count, at)
  local values = {}
  for i = 1, count do
    values[i] = at(i)
  end
  return values
end

local function flat(array)
  return array:clone():reshape({ -1 }):table()
end

local function check(name, actual, count, expected_at)
  actual = type(actual) == "number" and { actual } or flat(actual)
  assert(#actual == count, name .. ": the length differs")
  for i = 1, count do
    if math.abs(actual[i] - expected_at(i)) > 1e-4 * math.abs(expected_at(i)) then
      error(("%s: element %d is %s, not %s"):format(name, i, actual[i], expected_at(i)))
    end
  end
end

local function total(count, at)
  local sum = 0
  for i = 1, count do
    sum = sum + at(i)
  end
  return sum
end

local function run(rows, columns, is_all)
  local count = rows * columns
  local x = list(count, function(i)
    return i * 7 % 11
  end)
  local function at(row, column)
    return x[(row - 1) * columns + column]
  end
  local function column_of(i)
    return (i - 1) % columns + 1
  end
  local function row_of(i)
    return math.floor((i - 1) / columns) + 1
  end
  local v = gpu.array(x, "float32")
  local m = v:reshape { rows, columns }

  check("broadcast", m + m[1], count, function(i)
    return x[i] + at(1, column_of(i))
  end)
  check("transpose", m:transpose(), count, function(i)
    return at((i - 1) % rows + 1, math.floor((i - 1) / rows) + 1)
  end)
  check("sum", v[{ { math.min(2, count), -1 } }]:sum(), 1, function()
    return total(count, function(i)
      return (i > 1 or count == 1) and x[i] or 0
    end)
  end)
  check("take", m:take({ rows, 1 }, 1), 2 * columns, function(i)
    return at(row_of(i) == 1 and rows or 1, column_of(i))
  end)
  check("matrix by vector", gpu.matmul(m, m[1]), rows, function(row)
    return total(columns, function(column)
      return at(row, column) * at(1, column)
    end)
  end)
  local random = flat(gpu.random(count, "float32", { seed = 1, min = 2, max = 3 }))
  assert(random[1] >= 2 and random[count] < 3 and (count == 1 or random[1] ~= random[count]))
  check("fill", gpu.full(count, 1.1, "float64"), count, function()
    return 1.1
  end)
  if not is_all then
    return
  end

  check("columns' sums", m:sum(1), columns, function(column)
    return total(rows, function(row)
      return at(row, column)
    end)
  end)
  check("rows' maxima", m:max(2), rows, function(row)
    local most = 0
    for column = 1, columns do
      most = math.max(most, at(row, column))
    end
    return most
  end)
  check("map", gpu.map("2 * x + i", { x = m[{ {}, 1 }] }), rows, function(row)
    return 2 * at(row, 1) + row - 1
  end)
  local fused = gpu.fuse(function()
    return (m - m:sum(2, { keep = true })) * (m[1] + 1)
  end)
  local row_sums = list(rows, function(row)
    return total(columns, function(column)
      return at(row, column)
    end)
  end)
  check("fuse", fused, count, function(i)
    return (x[i] - row_sums[row_of(i)]) * (at(1, column_of(i)) + 1)
  end)

  local sorted, large, running = {}, {}, {}
  for i = 1, count do
    sorted[i], running[i] = x[i], x[i] + (running[i - columns] or 0)
    large[#large + 1] = x[i] > 5 and x[i] or nil
  end
  table.sort(sorted)
  local function item_of(values)
    return function(i)
      return values[i]
    end
  end
  check("sort", v:sort(), count, item_of(sorted))
  check("cumsum", m:cumsum(1), count, item_of(running))
  check("mask", v[v:gt(5)], #large, item_of(large))
  assert(#m:gt(5):nonzero() == #large)
  assert(v:histogram(2, 0, 12)[2] == #large)
  assert(gpu.allclose(v, v) and (count == 6 or not gpu.allclose(v, v + 1)))
  assert(gpu.random(count, "int32", { max = count + 1 })[1] <= count + 1)

  -- A bake sees only the plain array, at 2x3. Any other size is tried as a view with strides.
  local view = count == 6 and m or m:permute({ 2, 1 }):clone():permute { 2, 1 }
  check("a view's sums", view:sum(-1), rows, item_of(row_sums))
  check("a view's cumsum", view:cumsum(1), count, item_of(running))
  assert(gpu.allclose(view:sort(), m:sort()) and view:histogram(2, 0, 12)[2] == #large)

  local shifted = v + 1
  if count > 1 then
    shifted[{ { 2, -1 } }] = shifted[{ { 1, -2 } }] * 1
    gpu.map("x", { x = shifted[{ { 1, -2 } }] }, { out = shifted[{ { 2, -1 } }] })
  end
  check("overlap", shifted, count, function(i)
    return x[math.max(i - 2, 1)] + 1
  end)
  local corner = m[{ {}, { 1, math.min(columns, 20) } }]
  local side = corner.shape[2]
  check("matmul", gpu.matmul(corner:permute { 2, 1 }, corner), side * side, function(i)
    return total(rows, function(row)
      return at(row, math.floor((i - 1) / side) + 1) * at(row, (i - 1) % side + 1)
    end)
  end)
  local points = gpu.zeros({ rows, columns + 1 }, "float2")
  points[{ {}, { 2, -1 } }] = gpu.full({ rows, columns }, { 1, 2 }, "float2")
  assert(points[rows][columns + 1].y == 2 and points[rows][1].y == 0)
end

for i = 2, #arg do
  local rows, columns = arg[i]:match "(%d+)x(%d+)"
  run(tonumber(rows), tonumber(columns), arg[1] == "all")
end
print "computed"
