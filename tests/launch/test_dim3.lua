-- gpu.dim3 and gpu.grid.

local gpu = require "gpulua"
local support = require "support"
local lu, raises = support.luaunit, support.assert_raises
local pow2 = support.pow2

local T = {}

local function parts(d)
  return { d:unpack() }
end

function T.test_every_constructor()
  lu.assertEquals(parts(gpu.dim3()), { 1, 1, 1 })
  lu.assertEquals(parts(gpu.dim3(256)), { 256, 1, 1 })
  lu.assertEquals(parts(gpu.dim3(16, 8)), { 16, 8, 1 })
  lu.assertEquals(parts(gpu.dim3(8, 4, 2)), { 8, 4, 2 })
  lu.assertEquals(parts(gpu.dim3 { 16, 8 }), { 16, 8, 1 })
  lu.assertEquals(parts(gpu.dim3 { y = 3, z = 5 }), { 1, 3, 5 })
  lu.assertEquals(parts(gpu.dim3(gpu.dim3(2, 3, 4))), { 2, 3, 4 })
  lu.assertEquals(parts(gpu.dim3.x(7)), { 7, 1, 1 })
  lu.assertEquals(parts(gpu.dim3.xy(7, 9)), { 7, 9, 1 })
  lu.assertEquals(parts(gpu.dim3.new(7, 9, 11)), { 7, 9, 11 })
  lu.assertEquals(math.type(gpu.dim3(10 / 2).x), "integer")
end

function T.test_a_dim3_is_an_immutable_value()
  local d = gpu.dim3(16, 16)
  lu.assertEquals(({ [d] = "found" })[gpu.dim3 { x = 16, y = 16 }], "found")
  lu.assertTrue(d ~= gpu.dim3(16, 16, 2))
  lu.assertEquals(tostring(d), "dim3(16, 16, 1)")
  lu.assertEquals(parts(d:with { y = 4 }), { 16, 4, 1 })
  lu.assertEquals({ d.x, d.y, d.z }, { 16, 16, 1 })
  raises(function()
    d.x = 1
  end, "immutable")
  raises(function()
    return d.w
  end, "no member 'w'")
  raises(function()
    d:with { w = 1 }
  end, "unknown option 'w'")
end

function T.test_bad_dimensions()
  for _, bad in ipairs { -1, 2 ^ 32, 1.5, "4", true, 0 / 0, math.huge, math.mininteger } do
    raises(function()
      gpu.dim3(1, bad)
    end, "dimension y")
    raises(function()
      gpu.dim3 { 1, 1, bad }
    end, "dimension z")
  end
  raises(function()
    gpu.dim3(1, 2, 3, 4)
  end, "too many")
  raises(function()
    gpu.dim3 { 1, 2, 3, 4 }
  end, "the number 4 as a key")
  raises(function()
    gpu.dim3 { 2, x = 3 }
  end, "both")
  raises(function()
    gpu.dim3.xy(2)
  end, "dimension y")
  raises(function()
    gpu.dim3(nil)
  end, "dimension x")
end

function T.test_total_never_wraps()
  local most = 2 ^ 32 - 1
  lu.assertEquals(gpu.dim3(0, most, most):total(), 0)
  lu.assertEquals(gpu.dim3(most, pow2(31)):total(), (pow2(32) - 1) * pow2(31))
  raises(function()
    gpu.dim3(most, most):total()
  end, "2^63-1")
  raises(function()
    gpu.dim3(pow2(22), pow2(22), pow2(20)):total()
  end, "2^63-1")
end

function T.test_grid_is_the_smallest_that_covers()
  math.randomseed(1)
  for _ = 1, 500 do
    local extent, block = math.random(0, pow2(32) - 1), math.random(1, 1024)
    local blocks = gpu.grid({ 1, extent }, { 1, block }).y
    lu.assertTrue(blocks * block >= extent and (blocks - 1) * block < extent)
  end
  lu.assertEquals(gpu.grid(2 ^ 32 - 1, 2), gpu.dim3(2 ^ 31))
  raises(function()
    gpu.grid(10, 0)
  end, "no threads")
end

function T.test_grid_takes_a_64_bit_count()
  lu.assertEquals(gpu.grid(pow2(33) + 1, 256), gpu.dim3(pow2(25) + 1))
  raises(function()
    gpu.grid(pow2(40), 256)
  end, "4294967296 blocks", "4294967295")
end

function T.test_a_shape_is_refused_as_a_dim3()
  lu.assertEquals(gpu.grid(gpu.empty(100).shape, 32).x, 4)
  raises(function()
    gpu.grid(gpu.empty { 2, 3 }.shape, 32)
  end, "threads = a")
end

return T
