-- The workloads of kernels.cu, in order and by name.
--
-- `arrays(n)` gives the bytes of the input and of the initial output. `target` is the lowest
-- acceptable speed relative to PoCL. Those marked `in_mean` also share a target for their mean.
-- Fused multiply-adds and reciprocal square roots round differently in each contestant, so a float
-- may be off by `tolerance`, and a share `stray` of them, such as those on an outline, by more.

local BLOCK, TILE = 256, 16

-- `count` items, which repeat after a prime number of them.
local function repeating(format, count, item)
  local period = {}
  for i = 1, 10007 do
    period[i] = string.pack(format, item(i))
  end
  return table.concat(period):rep(count // #period + 1):sub(1, #period[1] * count)
end

-- Small integers, so that sums are exact in any order.
local function floats(count)
  return repeating("f", count, function(i)
    return i * i % 1009 % 17 - 8
  end)
end

local function random_bytes(count)
  math.randomseed(1)
  return repeating("B", count, function()
    return math.random(0, 255)
  end)
end

local function float_squares(n)
  return floats(n * n), floats(n * n)
end

-- Each row has 4 to 28 entries, within 2000 columns of the diagonal.
local function sparse_product(n)
  math.randomseed(1)
  local starts, columns = { string.pack("i4", 0) }, {}
  for row = 1, n do
    for _ = 1, math.random(4, 28) do
      columns[#columns + 1] = string.pack("i4", (row + math.random(-2000, 2000)) % n)
    end
    starts[row + 1] = string.pack("i4", #columns)
  end
  return table.concat(starts) .. table.concat(columns) .. floats(#columns + n), floats(n)
end

-- A shape is the grid's width and height, and then the block's.
local function line(n)
  return (n + BLOCK - 1) // BLOCK, 1, BLOCK, 1
end

local function square(n)
  local tiles = (n + TILE - 1) // TILE
  return tiles, tiles, TILE, TILE
end

local workloads = {
  {
    name = "saxpy",
    sizes = { 1 << 22, 3999971 },
    shape = line,
    arrays = function(n)
      return floats(n), floats(n)
    end,
    target = 1 / 1.5,
  },
  { name = "matmul", sizes = { 400, 333 }, shape = square, arrays = float_squares, target = 3 },
  {
    name = "reduction",
    sizes = { 1 << 22, 3999971 },
    shape = line,
    arrays = function(n)
      return floats(n), floats((line(n)))
    end,
    target = 3,
  },
  {
    name = "mandelbrot",
    sizes = { 1000, 777 },
    shape = square,
    arrays = float_squares,
    target = 3,
    stray = 0.01,
  },
  {
    name = "stencil",
    sizes = { 2000 },
    shape = square,
    arrays = float_squares,
    target = 1,
    in_mean = true,
  },
  {
    name = "nbody",
    sizes = { 3000 },
    shape = line,
    arrays = function(n)
      return floats(4 * n), floats(3 * n)
    end,
    target = 1,
    in_mean = true,
    tolerance = 0.01,
  },
  {
    name = "histogram",
    sizes = { 4000000 },
    shape = function()
      return 256, 1, BLOCK, 1
    end,
    arrays = function(n)
      return random_bytes(n), ("\0"):rep(4 * 256)
    end,
    input_dtype = "uint8",
    output_dtype = "uint32",
    target = 1,
    in_mean = true,
  },
  {
    name = "raymarch",
    sizes = { 600 },
    shape = square,
    arrays = float_squares,
    target = 1,
    in_mean = true,
    tolerance = 0.01,
    stray = 0.001,
  },
  {
    name = "blur",
    sizes = { 1000 },
    shape = square,
    arrays = function(n)
      return random_bytes(n * n), ("\0"):rep(n * n)
    end,
    input_dtype = "uint8",
    output_dtype = "uint8",
    target = 1,
    in_mean = true,
  },
  {
    name = "sparse",
    sizes = { 100000 },
    shape = line,
    arrays = sparse_product,
    input_dtype = "int32",
    target = 1,
    in_mean = true,
  },
}

for _, workload in ipairs(workloads) do
  workloads[workload.name] = workload
end

return workloads
