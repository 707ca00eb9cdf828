-- gpu.fuse. tests/random_programs compares random programs with and without it.

local gpu = require "gpulua"
local support = require "support"
local bytes_in_use = require "bytes_in_use"
local lu, raises = support.luaunit, support.assert_raises

local T = {}

local KEEP = { keep = true }

local kernels = support.lazy_module [[
__device__ float *remembered;
__global__ void remember(float *x) { remembered = x; }
__global__ void clear_remembered() { remembered[threadIdx.x] = 0; }
__global__ void copy(float *to, const float *from) { to[threadIdx.x] = from[threadIdx.x]; }
]]

local function one_two_three()
  return gpu.array { 1, 2, 3 }
end

local function double(x)
  return x + x
end

function T.test_arguments_results_and_errors_pass_through()
  lu.assertEquals({ gpu.fuse(select, 2, "a", "b", "c") }, { "b", "c" })
  lu.assertEquals(select("#", gpu.fuse(function() end)), 0)
  local problem = {}
  lu.assertIs(select(2, pcall(gpu.fuse, error, problem)), problem)
  raises(function()
    gpu.fuse(1)
  end, "gpu.fuse's first argument")
  local after = double(one_two_three()) -- the failed call has ended
  gpu.fuse(function() end)
  lu.assertEquals(after:table(), { 2, 4, 6 })
end

function T.test_a_traceback_reaches_into_the_function()
  support.need_command()
  local result = support.script [[
    local function layer() error "wrong" end
    gpu.fuse(function()
      layer()
    end)
  ]]
  support.assert_contains(result.err, "script.lua:3: in ")
end

-- A contraction would keep the 2^-24 that rounding the product loses.
function T.test_each_operation_is_rounded()
  local x, y = gpu.full(3, 1 + 2 ^ -12), gpu.full(3, 1 + 2 ^ -11)
  local difference = gpu.fuse(function()
    return x * x - y
  end)
  lu.assertEquals(difference:table(), { 0, 0, 0 })
end

function T.test_softmax_stores_no_temporary()
  local x = gpu.random({ 64, 260 }, { seed = 1 })
  local before, growth = bytes_in_use(), nil
  local result = gpu.fuse(function()
    local e = gpu.exp(x - x:max(2, KEEP))
    local quotient = e / e:sum(2, KEEP)
    growth = gpu.device():memory().used - before
    return quotient
  end)
  lu.assertTrue(growth < x.bytes / 8, growth)
  local row, total = x[64]:table(), 0
  for _, value in ipairs(row) do
    total = total + math.exp(value)
  end
  lu.assertAlmostEquals(result[64][260] * total / math.exp(row[260]), 1, 1e-6)
end

function T.test_an_assignment_stores_no_temporary()
  local x, out = gpu.full(4096, 2), gpu.zeros(4096)
  local before = bytes_in_use()
  gpu.fuse(function()
    local sum = double(x)
    out[{ {} }] = sum
    lu.assertEquals({ #sum, sum.size, tostring(sum.dtype) }, { 4096, 4096, "float32" })
    lu.assertEquals(gpu.device():memory().used, before)
  end)
  lu.assertEquals(out[4096], 4)
end

-- stylua: ignore
local WRITES = {
  element = function(x) x[1], x[2], x[3] = 0, 0, 0 end,
  fill = function(x) x:fill(0) end,
  table = function(x) x:copy { 0, 0, 0 } end,
  copy = function(x) x:copy(gpu.zeros(3)) end,
  view = function(x) x:reshape({ 3, 1 })[{ {}, 1 }] = 0 end,
  lazy = function(x) x:copy(double(gpu.zeros(3))) end,
  map = function(x) gpu.map("x * 0", { x = x }, { out = x }) end,
  launch = function(x) kernels().copy { 1, 3 }(x, gpu.zeros(3)) end,
}

function T.test_a_later_write_to_an_input_changes_nothing()
  for name, write in pairs(WRITES) do
    local x = one_two_three()
    local before, after = gpu.fuse(function()
      local before = double(x)
      write(x)
      return before, double(x)
    end)
    lu.assertEquals({ before:table(), after:table() }, { { 2, 4, 6 }, { 0, 0, 0 } }, name)
  end
end

function T.test_a_write_to_an_intermediate_result_changes_nothing()
  local result = gpu.fuse(function()
    local inner = double(one_two_three())
    local outer = double(inner)
    inner:fill(0)
    return outer
  end)
  lu.assertEquals(result:table(), { 4, 8, 12 })
end

function T.test_a_write_through_a_remembered_address_changes_nothing()
  local x = one_two_three()
  kernels().remember { 1, 1 }(x)
  local result = gpu.fuse(function()
    local result = double(x)
    kernels().clear_remembered { 1, 3 }()
    return result
  end)
  lu.assertEquals({ result:table(), x:table() }, { { 2, 4, 6 }, { 0, 0, 0 } })
end

-- A copy of all that the column spans would be the whole matrix.
function T.test_a_write_to_a_column_does_not_copy_the_matrix()
  local matrix = gpu.full({ 64, 1024 }, 1)
  local before = bytes_in_use()
  local result = gpu.fuse(function()
    local result = double(matrix[{ {}, 1 }])
    matrix:fill(0)
    lu.assertTrue(gpu.device():memory().used - before < matrix.bytes / 8)
    return result
  end)
  lu.assertEquals(result[64], 2)
end

function T.test_memory_that_others_can_write_is_read_at_once()
  local shared = one_two_three()
  local alias = gpu.wrap(shared.pointer, { 3 }, "float32")
  local result = gpu.fuse(function()
    local result = double(shared)
    alias:fill(0)
    return result
  end)
  lu.assertEquals(result:table(), { 2, 4, 6 })
end

function T.test_any_use_computes_an_array()
  gpu.fuse(function()
    local x, out = one_two_three(), gpu.zeros(3)
    lu.assertEquals(double(x)[3], 6)
    lu.assertEquals(tostring(double(x)), "float32[3] {2, 4, 6}")
    kernels().copy { 1, 3 }(out, double(x))
    lu.assertEquals(out:table(), { 2, 4, 6 })
  end)
end

function T.test_a_freed_input_is_still_read()
  local result = gpu.fuse(function()
    local x = one_two_three()
    local result = double(x)
    x:free()
    gpu.zeros(3)
    return result
  end)
  lu.assertEquals(result:table(), { 2, 4, 6 })
end

function T.test_results_may_be_in_tables()
  local x = one_two_three()
  local result = gpu.fuse(function()
    local state = { layers = { { weights = double(x) } }, [double(x)] = true }
    state.self = state
    return state
  end)
  lu.assertEquals(result.layers[1].weights:table(), { 2, 4, 6 })
  for key in pairs(result) do
    lu.assertTrue(type(key) == "string" or key[3] == 6)
  end
end

function T.test_an_array_that_is_not_returned_raises_and_holds_no_memory()
  local before, kept = bytes_in_use(), nil
  gpu.fuse(function()
    kept = double(gpu.zeros(1000))
  end)
  lu.assertEquals(bytes_in_use(), before)
  for _, use in ipairs { tostring, double, kept.sum, kept.clone } do
    raises(function()
      use(kept)
    end, "float32[1000]", "gpu.fuse", "not returned")
  end
  raises(function()
    gpu.fuse(double, kept)
  end, "not returned")
end

function T.test_a_nested_call_joins_the_outer_one()
  local result = gpu.fuse(function()
    local kept
    gpu.fuse(function()
      kept = double(one_two_three())
    end)
    return double(kept)
  end)
  lu.assertEquals(result:table(), { 4, 8, 12 })
end

function T.test_a_yield_leaves_other_coroutines_unfused()
  local x = one_two_three()
  local resume = coroutine.wrap(function()
    return gpu.fuse(function()
      local result = double(x)
      coroutine.yield()
      return result
    end)
  end)
  resume()
  local meanwhile = double(x)
  x:fill(0)
  lu.assertEquals(resume():table(), { 2, 4, 6 })
  lu.assertEquals(meanwhile:table(), { 2, 4, 6 })
end

function T.test_a_long_chain_is_computed_in_parts()
  local x = one_two_three()
  local result = gpu.fuse(function()
    local sum = x
    for _ = 1, 5000 do
      sum = sum + x
    end
    return sum
  end)
  lu.assertEquals(result:table(), { 5001, 10002, 15003 })
end

-- At its first use, a reduction is put off while its kernel compiles.
function T.test_a_reduction_that_was_put_off_is_right()
  local kept
  local x = gpu.array({ 5, 1, 6 }, "int16")
  local above = gpu.fuse(function()
    kept = x:min(KEEP)
    local mask = x:gt(kept)
    x[2] = -7
    return x[mask]
  end)
  lu.assertEquals({ above:table(), kept[1] }, { { 5, 6 }, 1 })
end

function T.test_a_changed_number_compiles_nothing()
  support.need_command()
  local cache = support.folder()
  local result = support.script(
    ([[
      local function entries()
        local pipe <close> = io.popen "find %s -type f | wc -l"
        return pipe:read "n"
      end
      local function program(x, k)
        return gpu.where(x:gt(k), x ^ k, x + k)
      end
      local x = gpu.array { 1, 4 }
      gpu.fuse(program, x, 2)
      local before = entries()
      print(gpu.fuse(program, x, 0.5), gpu.fuse(program, x, 3), before > 0, entries() - before)
    ]]):format(cache),
    { env = { GPULUA_CACHE_DIR = cache } }
  )
  lu.assertEquals(result.out, "float32[2] {1, 2}\tfloat32[2] {4, 64}\ttrue\t0\n", result.err)
end

return T
