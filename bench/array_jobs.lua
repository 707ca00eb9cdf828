-- The array jobs in gpulua.

local gpu = require "gpulua"
local harness = require "harness"

local time_calls = harness.time_calls

---@type table<string, fun()>
local groups = {}

function groups.small()
  local x, y = gpu.full(256, 1), gpu.full(256, 3)
  assert(time_calls("small_operators", 10000, function()
    return 2 * x + y * y
  end)[1] == 11)
  assert(time_calls("small_map", 10000, function()
    return gpu.map("2*x + y*y", { x = x, y = y })
  end)[1] == 11)
  assert(time_calls("small_sum", 5000, function()
    return x:sum()
  end) == 256)

  for _ = 1, 3 do
    assert(
      os.execute(
        ("%s --no-cache %s first_operator"):format(
          harness.quote(harness.command),
          harness.quote(arg[0])
        )
      )
    )
  end
end

function groups.first_operator()
  local x = gpu.full(256, 1)
  harness.report(
    "first_operator",
    harness.time(function()
      x = x + x
    end)
  )
  assert(x[1] == 2)
end

function groups.large_transfer()
  -- The CPU device's arrays are ordinary memory.
  local host, array = gpu.full(1 << 27, 1, { device = "cpu" }), gpu.zeros(1 << 27)
  gpu.sync()
  local before = harness.resident()
  assert(time_calls("upload", 1, function()
    return array:copy(host)
  end):min() == 1)
  array:fill(2)
  assert(time_calls("download", 1, function()
    return host:copy(array)
  end)[1 << 27] == 2)
  harness.report("transfer_memory", harness.resident() - before)
  assert(time_calls("download_new", 1, function()
    return array:string()
  end):sub(-4) == string.pack("f", 2))
end

function groups.transfer()
  groups.large_transfer()
  collectgarbage()

  local numbers = {}
  for i = 1, 1000000 do
    numbers[i] = i + 0.5
  end
  local array = time_calls("from_list", 1, function()
    return gpu.array(numbers)
  end)
  assert(time_calls("to_list", 1, function()
    return array:table()
  end)[#numbers] == numbers[#numbers])

  local count = #numbers
  for round = 1, harness.REPEATS do
    local sum = 0
    harness.report("write_element", harness.time(function()
      for i = 1, count do
        array[i] = round
      end
    end) / count)
    harness.report("read_element", harness.time(function()
      for _, value in ipairs(array) do
        sum = sum + value
      end
    end) / count)
    assert(sum == round * count)
  end
end

---@param case string
---@param dtype string
---@param rows integer
---@param columns integer
local function measure_bandwidth(case, dtype, rows, columns)
  local shape, count = { rows, columns }, rows * columns
  local x <close>, y, same =
    gpu.full(shape, 1, dtype), gpu.full(shape, 3, dtype), gpu.empty(shape, dtype)
  local _, copy_time = time_calls("copy_" .. case, 10, function()
    return same:copy(x)
  end)
  harness.report("copy_rate", 2 * x.bytes / copy_time)

  local function corner(array)
    return array[#array][#array[1]]
  end
  local function first(array)
    return array[1]
  end
  local function is_centred(array)
    return math.abs(array:mean() / (dtype == "int32" and 2 ^ 31 or 1) - 0.5) < 0.001
  end
  -- Each job has a name, how many whole arrays it must read or write, its function and its expected
  -- result.
  local jobs = {
    {
      "map",
      3,
      function()
        return gpu.map("2*x + y*y", { x = x, y = y })
      end,
      11,
      corner,
    },
    {
      "add",
      3,
      function()
        return x + y
      end,
      4,
      corner,
    },
    {
      "sum",
      1,
      function()
        return x:sum()
      end,
      count,
    },
    {
      "dot",
      2,
      function()
        return x:dot(y)
      end,
      3 * count,
    },
    {
      "allclose",
      2,
      function()
        return gpu.allclose(x, same)
      end,
      true,
    },
    {
      "transpose",
      2,
      function()
        return y:transpose()
      end,
      3,
      corner,
    },
    {
      "sum_columns",
      1,
      function()
        return x:sum(1)
      end,
      rows,
      first,
    },
    {
      "sum_rows",
      1,
      function()
        return x:sum(2)
      end,
      columns,
      first,
    },
    {
      "random",
      1,
      function()
        return gpu.random(shape, dtype)
      end,
      true,
      is_centred,
    },
  }
  for _, job in ipairs(jobs) do
    local name, arrays, call, expected, probe = table.unpack(job)
    local result, seconds = time_calls(name .. "_" .. case, 10, call)
    assert((probe and probe(result) or result) == expected, name)
    harness.report(("%s_%s_share"):format(name, case), copy_time / 2 * arrays / seconds)
  end
end

function groups.bandwidth()
  measure_bandwidth("float32", "float32", 16384, 16384)
  measure_bandwidth("float32_odd", "float32", 16381, 16411)
  for _, dtype in ipairs { "float16", "float64", "int32" } do
    measure_bandwidth(dtype, dtype, 16384, 16384)
  end
end

return groups
