-- The jobs of arrays.lua. Each is written in Lua and in NumPy, in terms of the matrices x and y, and
-- of `row` and `column`, which broadcast against them. R is the dtype of gpulua's result, which
-- NumPy is asked for where its own would be narrower.

local SIGNED, UNSIGNED = "int8 int16 int32 int64", "uint8 uint16 uint32 uint64"
local INTEGERS, FLOATS = SIGNED .. " " .. UNSIGNED, "float16 float32 float64"
local REALS, COMPLEX = INTEGERS .. " " .. FLOATS, "complex64 complex128"
local NUMBERS, INEXACT = REALS .. " " .. COMPLEX, FLOATS .. " " .. COMPLEX

local SQUARE, TALL, WIDE = { 1000, 1000 }, { 333333, 3 }, { 3, 333333 }
local ALL_SHAPES = { SQUARE, TALL, WIDE }

local jobs = {}

-- `pairs_of_code` alternates between Lua and NumPy.
local function add(group, dtypes, shapes, pairs_of_code)
  for dtype in dtypes:gmatch "%S+" do
    for _, shape in ipairs(shapes) do
      for i = 1, #pairs_of_code, 2 do
        local lua, numpy = pairs_of_code[i], pairs_of_code[i + 1]
        jobs[#jobs + 1] = { group = group, dtype = dtype, shape = shape, lua = lua, numpy = numpy }
      end
    end
  end
end

-- stylua: ignore start
add("arithmetic", NUMBERS, { SQUARE }, {
  "x + y", "np.add(x, y, dtype=R)",
  "x * 3", "np.multiply(x, 3, dtype=R)",
  "x / y", "np.divide(x, y, dtype=R)",
  "x ^ 2", "np.square(x, dtype=R)",
  "gpu.abs(x)", "np.abs(x).astype(R, copy=False)",
})
add("arithmetic", REALS, { SQUARE }, {
  "x // y", "np.floor_divide(x, y, dtype=R)",
  "x % y", "np.remainder(x, y, dtype=R)",
})
add("bits", INTEGERS, { SQUARE }, {
  "x & y", "x & y",
  "x >> 1", "np.right_shift(x, 1, dtype=R)",
})
add("comparisons", REALS, { SQUARE }, {
  "x:lt(y)", "x < y",
  "gpu.maximum(x, y)", "np.maximum(x, y)",
  "gpu.where(mask, x, y)", "np.where(mask, x, y)",
})
add("functions", INEXACT, { SQUARE }, {
  "gpu.sqrt(x)", "np.sqrt(x)",
  "gpu.exp(x)", "np.exp(x)",
  "gpu.log(x)", "np.log(x)",
  "gpu.sin(x)", "np.sin(x)",
  "gpu.tanh(x)", "np.tanh(x)",
})
add("functions", FLOATS, { SQUARE }, {
  "gpu.floor(x)", "np.floor(x)",
  "x ^ y", "x ** y",
})
add("casts", REALS, { SQUARE }, {
  'x:astype "uint8"', "x.astype(R)",
  'x:astype "int32"', "x.astype(R)",
  'x:astype "float32"', "x.astype(R)",
  'x:astype "float64"', "x.astype(R)",
})
add("broadcasts", "uint8 int32 " .. FLOATS, ALL_SHAPES, {
  "x + row", "np.add(x, row, dtype=R)",
  "x + column", "np.add(x, column, dtype=R)",
})
add("reductions", REALS, { SQUARE }, {
  "x:sum()", "x.sum(dtype=np.float32 if x.dtype == np.float16 else None)",
  "x:max()", "x.max()",
  "x:argmax()", "x.argmax() + 1",
  "x:std()", "x.std(dtype=np.float32 if x.dtype == np.float16 else None)",
  "x:all()", "x.all()",
})
add("reductions along an axis", "uint8 int32 " .. FLOATS, ALL_SHAPES, {
  "x:sum(1)", "x.sum(0, dtype=R)",
  "x:sum(2)", "x.sum(1, dtype=R)",
  "x:max(1)", "x.max(0)",
  "x:max(2)", "x.max(1)",
})
add("transposes", "uint8 float16 float32 float64 complex128", ALL_SHAPES, {
  "x:transpose()", "x.T.copy()",
})
add("products", "uint8 int32 int64 " .. INEXACT, { { 256, 256 }, TALL, WIDE }, {
  "gpu.matmul(x, factor)", "np.matmul(x, factor, dtype=R)",
  "gpu.matmul(x, row)", "np.matmul(x, row, dtype=R)",
})
add("fused programs", "float32", { SQUARE }, {
  "gpu.fuse(programs.axpy, x, y)", "programs['axpy'](x, y)",
  "gpu.fuse(programs.gelu, x)", "programs['gelu'](x, y)",
  "gpu.fuse(programs.softmax, x)", "programs['softmax'](x, y)",
  "gpu.fuse(programs.standardise, x)", "programs['standardise'](x, y)",
  "gpu.fuse(programs.jacobi, x)", "programs['jacobi'](x, y)",
  "gpu.fuse(programs.distance, x, y)", "programs['distance'](x, y)",
})
-- stylua: ignore end

return jobs
