-- Lua's idioms for reordering a list, applied to an array's rows. Each must give the result that it
-- gives on a table, or else raise and change nothing.

local gpu = require "gpulua"
local support = require "support"
local lu, raises = support.luaunit, support.assert_raises

local T = {}

local function rows()
  return { { 5, 50 }, { 2, 20 }, { 8, 80 }, { 1, 10 }, { 4, 40 } }
end

local function by_first(a, b)
  return a[1] < b[1]
end

local REORDERINGS = {
  swap_through_a_local = function(a)
    local kept = a[1]
    a[1] = a[3]
    a[3] = kept
  end,
  swap_between_arrays = function(a, b)
    local kept = b[2]
    b[2] = a[1]
    a[1] = kept
  end,
  insertion_sort = function(a)
    for i = 2, #a do
      local key, j = a[i], i - 1
      while j > 0 and by_first(key, a[j]) do
        a[j + 1] = a[j]
        j = j - 1
      end
      a[j + 1] = key
    end
  end,
  sort_through_a_table = function(a)
    local sorted = support.list_of(#a, function(i)
      return a[i]
    end)
    table.sort(sorted, by_first)
    for i, row in ipairs(sorted) do
      a[i] = row
    end
  end,
}

function T.test_a_reordering_that_would_lose_a_row_changes_nothing()
  for name, reorder in pairs(REORDERINGS) do
    for _, dtype in ipairs { "float32", "float2" } do
      local a, b = gpu.array(rows(), dtype), gpu.array(rows(), dtype)
      local before = a:string()
      raises(function()
        reorder(a, b)
      end, "still holds a view", ":table()")
      lu.assertTrue(a:string() == before and b:string() == before, name)
    end
  end
end

local MULTIPLE_ASSIGNMENTS = {
  swap = function(a)
    a[1], a[2] = a[2], a[1]
  end,
  rotation = function(a)
    a[1], a[2], a[3] = a[2], a[3], a[1]
  end,
  swap_between_arrays = function(a, b)
    a[1], b[2] = b[2], a[1]
  end,
  last_value_in_a_constructor = function(a)
    a[1], a[2] = a[2], { a[1][1], a[1][2] }
  end,
  last_value_in_a_local = function(a)
    local row = { 7, 70 }
    a[1], a[2], a[3] = row, a[3], row
  end,
  reversal = function(a)
    for i = 1, 2 do
      a[i], a[6 - i] = a[6 - i], a[i]
    end
  end,
}

function T.test_a_multiple_assignment_gives_the_result_of_a_table()
  for name, assign in pairs(MULTIPLE_ASSIGNMENTS) do
    for _, dtype in ipairs { "float32", "float2" } do
      local a, b = gpu.array(rows(), dtype), gpu.array(rows(), dtype)
      local list_a, list_b = rows(), rows()
      assign(a, b)
      assign(list_a, list_b)
      lu.assertEquals(a:string(), gpu.array(list_a):string(), name)
      lu.assertEquals(b:string(), gpu.array(list_b):string(), name)
    end
  end
  local a = gpu.array { { 1, 1 }, { 2, 2 } }
  a[1], a[2] = a[2], a[1] + a[2]
  lu.assertEquals(a:table(), { { 2, 2 }, { 3, 3 } })
  a[1], a[2] = a[2], a[1]:table()
  lu.assertEquals(a:table(), { { 3, 3 }, { 2, 2 } })
end

function T.test_a_swap_of_fields_or_of_inner_rows()
  local segment = gpu.compile("struct Segment { float2 from, to; };"):type "Segment"
  local s = gpu.array({ { from = { 1, 2 }, to = { 3, 4 } } }, segment)
  s[1].from, s[1].to = s[1].to, s[1].from
  lu.assertEquals(s:view("float32"):table(), { 3, 4, 1, 2 })
  local cube = gpu.range(8):reshape { 2, 2, 2 }
  cube[1][1], cube[2][2] = cube:slice(2)[1][2], cube[1][1]
  lu.assertEquals(cube:reshape(-1):table(), { 6, 7, 2, 3, 4, 5, 0, 1 })
end

function T.test_a_view_of_an_overwritten_row_cannot_be_assigned()
  local a = gpu.array(rows())
  local kept = a[1]
  a[1] = { 0, 0 }
  raises(function()
    a[2] = kept
  end, "overwritten", ":table()")
  lu.assertEquals(a[2]:table(), { 2, 20 })
  a[2] = a[1]
  lu.assertEquals(a[2]:table(), { 0, 0 })
end

function T.test_rows_are_assigned_and_swapped_through_copies()
  local a, b = gpu.array(rows()), gpu.array(rows())
  lu.assertEquals({ tostring(a[1].dtype), tostring(a[1]), a[1][1] }, {
    "float32",
    "float32[2] {5, 50}",
    5,
  })
  a[1] = a[2]
  a[2] = b[3]
  local held = a[3]
  a[3], a[4] = a[4]:table(), a[3]:clone()
  lu.assertEquals(held:table(), { 1, 10 })
  lu.assertEquals(a:table(), { { 2, 20 }, { 8, 80 }, { 1, 10 }, { 8, 80 }, { 4, 40 } })

  local kept = 0
  for i = 1, #b do
    if b[i][1] < 5 then
      kept = kept + 1
      b[kept] = b[i]
    end
  end
  lu.assertEquals(b:slice(1, kept):table(), { { 2, 20 }, { 1, 10 }, { 4, 40 } })
end

-- LuaJIT's table library and pairs take only tables.
function T.test_the_table_library()
  support.need_integers()
  local a, numbers = gpu.array(rows()), gpu.array { 3, 1, 2 }
  raises(function()
    table.sort(a, by_first)
  end, "still holds a view")
  for _, list in ipairs { a, numbers } do
    raises(function()
      table.remove(list, 1)
    end, "cannot change its length")
    raises(function()
      table.insert(list, 1, list[2])
    end, "cannot change its length")
  end
  lu.assertEquals({ a:table(), numbers:table() }, { rows(), { 3, 1, 2 } })

  table.sort(numbers)
  lu.assertEquals(numbers:table(), { 1, 2, 3 })
  lu.assertEquals(table.move(a, 1, 4, 2):table(), table.move(rows(), 1, 4, 2))
end

function T.test_pairs()
  support.need_integers()
  local seen = {}
  for i, row in pairs(gpu.array(rows())) do
    seen[i] = row:table()
  end
  lu.assertEquals(seen, rows())
  seen = {}
  for i, flag in pairs(gpu.array({ false, true }, "bool")) do
    seen[i] = flag
  end
  lu.assertEquals(seen, { false, true })
  local step, empty = pairs(gpu.zeros(0))
  lu.assertNil(step(empty))
end

return T
