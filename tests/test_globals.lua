local gpu = require "gpulua"
local support = require "support"
local lu, raises = support.luaunit, support.assert_raises

local T = {}

local SOURCE = [=[
__constant__ float weights[2][3] = { { 1, 2, 3 }, { 4, 5, 6 } };
__device__ int counter = 10;
__device__ int *cursor = &counter;
namespace stats { __device__ unsigned long long total; }
struct Box { int *target; };

__global__ void weigh(float *out) { *out = weights[1][2] + counter; }
template <int N> __global__ void add() { counter += N; *cursor += 100 * N; stats::total++; }
__global__ void through(const Box *box) { *box->target += 1000; }
__global__ void aim(Box *boxes) { boxes[threadIdx.x].target = threadIdx.x % 2 ? &counter : nullptr; }
]=]

function T.test_are_typed_and_shaped_by_their_declarations()
  local mod = gpu.compile(SOURCE)
  local weights, counter, out = mod:global "weights", mod:global "counter", gpu.zeros(1)
  lu.assertEquals(tostring(weights), "float32[2, 3] {{1, 2, 3}, {4, 5, 6}}")
  lu.assertEquals(tostring(counter), "int32[1] {10}")
  lu.assertEquals(tostring(mod:global "stats::total"), "uint64[1] {0}")
  weights[2][3], counter[1] = 0.5, 7
  mod.weigh { 1, 1 }(out)
  lu.assertEquals(out[1], 7.5)
  raises(function()
    mod:global "weight"
  end, "no __device__ or __constant__ variable 'weight'", "weights")
end

function T.test_are_one_variable_across_instantiations()
  local mod = gpu.compile(SOURCE)
  local counter = mod:global "counter"
  local box = gpu.array({ { counter } }, mod:type "Box")
  local one = mod["add<1>"] { 1, 1 }
  one()
  mod["add<2>"] { 1, 1 }()
  one()
  mod.through { 1, 1 }(box)
  lu.assertEquals({ counter[1], mod:global("stats::total")[1] }, { 10 + 404 + 1000, 3 })
  raises(function()
    return mod["add<float>"]
  end, "add<float>")
  one()
  lu.assertEquals(counter[1], 1515)
end

function T.test_a_pointer_that_a_kernel_stored_follows_its_variable()
  local mod = gpu.compile(SOURCE)
  local boxes = gpu.zeros(300000, mod:type "Box")
  local last = boxes:slice(-2)
  mod.aim { 1, 2 }(boxes)
  mod.aim { 1, 2 }(last)
  mod["add<1>"] { 1, 1 }()
  mod.through { 1, 1 }(boxes:slice(2))
  mod["add<2>"] { 1, 1 }()
  mod.through { 1, 1 }(last:slice(2))
  lu.assertEquals(mod:global("counter")[1], 10 + 303 + 2000)
  lu.assertEquals({ boxes[1].target, last[1].target }, { gpu.null, gpu.null })
end

function T.test_a_view_outlives_its_module()
  local mod = gpu.compile(SOURCE)
  local weights = mod:global "weights"
  mod:free()
  collectgarbage()
  gpu.sync()
  lu.assertEquals(weights[2]:table(), { 4, 5, 6 })
end

function T.test_each_module_has_its_own()
  local first, second = gpu.compile(SOURCE), gpu.compile(SOURCE)
  first:global("counter")[1] = 1
  lu.assertEquals(second:global("counter")[1], 10)
end

return T
