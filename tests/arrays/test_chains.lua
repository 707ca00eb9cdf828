-- Random chains of views, broadcasts, writes and operations, which chains.py works out with NumPy.
--
-- GPULUA_CHAINS="SEED CHAINS OPERATIONS" runs other chains, or more of them.

local gpu = require "gpulua"
local support = require "support"
local lu = support.luaunit

local T = {}

local function plain(list)
  return support.list_of(#list, function(i)
    return list[i]
  end)
end

local function expect_kind(array, dtype, shape)
  lu.assertEquals({ tostring(array.dtype), plain(array.shape) }, { dtype, shape })
end

-- A NaN that an operation makes may have any bits. Afterwards the array takes NumPy's, so that the
-- rest of the chain can compare bytes.
local function value_check(zero_has_sign)
  return function(array, dtype, shape, bytes)
    expect_kind(array, dtype, shape)
    local got, wanted = array:reshape(array.size):table(), gpu.frombytes(bytes, dtype):table()
    for i, value in ipairs(wanted) do
      if value == value or got[i] == got[i] then
        lu.assertEquals(got[i], value, "element " .. i)
      end
      if value == 0 and zero_has_sign then
        lu.assertEquals(1 / got[i], 1 / value, "the sign of element " .. i)
      end
    end
    array:copy(bytes)
  end
end

local CHECKS = {
  gpu = gpu,
  raises = support.assert_raises,
  expect_values = value_check(true),
  expect_values_but_zeros_signs = value_check(false),
}

function CHECKS.expect(array, dtype, shape, bytes)
  expect_kind(array, dtype, shape)
  lu.assertTrue(array:string() == bytes, "the bytes differ")
  lu.assertEquals(tostring(array), tostring(gpu.frombytes(bytes, dtype, shape)))
end

-- A stride is false where any would do.
function CHECKS.expect_layout(array, is_contiguous, strides)
  lu.assertEquals(array.contiguous, is_contiguous)
  for axis, stride in ipairs(strides) do
    lu.assertEquals(stride and array.strides[axis], stride)
  end
end

local function without_bytes(line)
  return (line:gsub('"\\[\\%d]*"', "BYTES"))
end

-- Returns nil, or the statements up to the one that failed, and its error.
local function run_chain(chain)
  local variables, done = setmetatable({}, { __index = CHECKS }), {}
  for line in chain:gmatch "[^\n]+" do
    local ok, problem = pcall(assert(load(line, "=chain.lua", "t", variables)))
    if not ok or not line:find "^expect" then
      done[#done + 1] = without_bytes(line)
    end
    if not ok then
      return table.concat(done, "\n") .. "\n" .. tostring(problem)
    end
  end
end

function T.test_chains_agree_with_numpy()
  lu.skipIf(support.shell("python3 -c 'import numpy'").code ~= 0, "needs python3 with numpy")
  local settings = os.getenv "GPULUA_CHAINS" or "1 60 14"
  local script = support.quote(support.root .. "/tests/arrays/chains.py")
  local result = support.shell(("python3 %s %s"):format(script, settings))
  lu.assertEquals(result.code, 0, result.err)
  local count, failures = 0, {}
  for chain in result.out:gmatch "(.-)\n\n" do
    count = count + 1
    failures[#failures + 1] = run_chain(chain)
  end
  support.assert_none(failures)
  lu.assertEquals(count, tonumber(settings:match "%d+ (%d+)"))
end

return T
