-- Elements are cached on the host, and large transfers are staged in pinned buffers. Neither may
-- change any result.

local gpu = require "gpulua"
local support = require "support"
local lu = support.luaunit
local div = support.div

local T = {}

local mod = gpu.compile [=[
struct Box { int *target; };
struct Pair { int x; double y; };
__global__ void add(int *a, int at, int amount) { a[at] += amount; }
__global__ void remember(Box *box, int *a) { box->target = a; }
__global__ void add_remembered(Box *box, int amount) { box->target[0] += amount; }
]=]

function T.test_loops_in_every_direction()
  local n = 100003
  local a, b = gpu.empty(n, "int"), gpu.zeros(n, "double")
  for i = 1, n do
    a[i] = i
  end
  for i = n - 1, 2, -1 do
    b[i] = a[i - 1] + a[n + 1 - i] + a[i + 1]
  end
  for i = 1, n, 3 do
    a[i] = -a[i]
  end
  local plain_a, plain_b = a:table(), b:table()
  for i, value in ipairs(a) do
    local sum = (i == 1 or i == n) and 0 or n + 1 + i
    if value ~= (i % 3 == 1 and -i or i) or plain_a[i] ~= value or plain_b[i] ~= sum then
      lu.fail(("at %d: %s, %s, %s"):format(i, value, plain_a[i], plain_b[i]))
    end
  end
end

function T.test_writing_one_field_of_each_struct()
  local pairs_ = gpu.full(20000, { 7, 0.5 }, mod:type "Pair")
  for i = 1, #pairs_ do
    pairs_[i].x = i
  end
  for i, pair in ipairs(pairs_:table()) do
    lu.assertTrue(pair.x == i and pair.y == 0.5)
  end
end

function T.test_random_access_with_launches_views_and_streams_matches_a_table()
  math.randomseed(6)
  local n, stream = 70000, gpu.stream()
  local a = gpu.range(n, "int")
  local model, cursors = a:table(), { 1, div(n, 2), n }
  local rows, bytes = a:reshape { -1, 10 }, a:view "uint8"
  local steps = {
    function(i)
      lu.assertEquals(a[i], model[i])
    end,
    function(i)
      lu.assertEquals(bytes[4 * i - 3], model[i] % 256)
    end,
    function(i, value)
      a[i], model[i] = value, value
    end,
    function(i, value)
      rows[div(i - 1, 10) + 1][(i - 1) % 10 + 1], model[i] = value, value
    end,
    function(i, value)
      stream:run(function()
        a[i] = value
      end)
      model[i] = value
    end,
    function(i, value)
      mod.add { 1, 1 }(a, i - 1, value)
      model[i] = model[i] + value
    end,
    function(i, value)
      mod.add { 1, 1, 0, stream }(a, i - 1, value)
      model[i] = model[i] + value
    end,
    function(i, value)
      a:slice(i, i):fill(value)
      model[i] = value
    end,
    function(i)
      lu.assertEquals(a:slice(i, i):clone()[1], model[i])
    end,
  }
  for _ = 1, 60000 do
    local which = math.random(#cursors)
    local stride = math.random(200) == 1 and 5000 or math.random(20) == 1 and 100 or 2
    cursors[which] = (cursors[which] + math.random(-stride, stride + 1)) % n + 1
    steps[math.random(math.random(30) == 1 and #steps or 4)](cursors[which], math.random(1000))
  end
  lu.assertEquals(a:table(), model)
end

function T.test_a_kernel_that_was_not_passed_the_array()
  local a, box = gpu.zeros(1, "int"), gpu.zeros(1, mod:type "Box")
  mod.remember { 1, 1 }(box, a)
  a[1] = a[1] + 1
  mod.add_remembered { 1, 1 }(box, 10)
  lu.assertEquals(a[1], 11)
end

function T.test_a_write_precedes_an_event_recorded_after_it()
  local a, s, t = gpu.zeros(1, "int"), gpu.stream(), gpu.stream()
  s:run(function()
    a[1] = 5
  end)
  t:wait(s:record())
  mod.add { 1, 1, 0, t }(a, 0, 1)
  lu.assertEquals(a[1], 6)
end

function T.test_large_transfers_of_odd_sizes()
  local period = {}
  for i = 1, 1009 do
    period[i] = string.char(i * i % 251)
  end
  for _, periods in ipairs { 3000, 45000 } do
    local bytes = table.concat(period):rep(periods) .. "end"
    local a = gpu.frombytes(bytes, "uint8")
    lu.assertEquals({ a[1009 * (periods - 1) + 5], a[#a] }, { 25, ("d"):byte() })
    lu.assertTrue(a:string() == bytes)
    gpu.stream():run(function()
      a:slice(2):copy(bytes:sub(1, -2))
      lu.assertTrue(a:slice(2):to("cpu"):to(a.device):string() == bytes:sub(1, -2))
    end)
  end
end

return T
