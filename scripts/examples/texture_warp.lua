-- Swirls an image through a filtered texture into a surface, checked against plain Lua.

local gpu = require "gpulua"

local SIZE, TWIST = 128, 3

local swirl = gpu.kernel [=[
__global__ void swirl(cudaTextureObject_t image, cudaSurfaceObject_t result, int size, float twist) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= size || y >= size) return;
  float u = (x + 0.5f) / size - 0.5f, v = (y + 0.5f) / size - 0.5f;
  float angle = twist * (1 - 2 * hypotf(u, v)), c = cosf(angle), s = sinf(angle);
  float value = tex2D<float>(image, 0.5f + c * u - s * v, 0.5f + s * u + c * v);
  surf2Dwrite(value, result, x * sizeof(float), y);
}]=]

local rows = {}
for y = 1, SIZE do
  rows[y] = {}
  for x = 1, SIZE do
    rows[y][x] = (math.floor((x - 1) / 16) + math.floor((y - 1) / 16)) % 2 * 255
  end
end

local image =
  gpu.texture(gpu.array(rows, "uint8"), { filter = "linear", address = "wrap", normalized = true })
local result = gpu.texture(gpu.zeros { SIZE, SIZE }, { writable = true })
swirl { threads = { SIZE, SIZE } }(image, result, SIZE, TWIST)
local swirled = result:array()
swirled:show()

---What the texture unit computes, but with exact weights.
---@param u number
---@param v number
---@return number
local function sample(u, v)
  local x, y = u * SIZE - 0.5, v * SIZE - 0.5
  local left, top = math.floor(x), math.floor(y)
  local sum = 0.0
  for row = top, top + 1 do
    for column = left, left + 1 do
      local weight = (1 - math.abs(x - column)) * (1 - math.abs(y - row))
      sum = sum + weight * rows[row % SIZE + 1][column % SIZE + 1] / 255
    end
  end
  return sum
end

local expected = {}
for y = 1, SIZE do
  expected[y] = {}
  for x = 1, SIZE do
    local u, v = (x - 0.5) / SIZE - 0.5, (y - 0.5) / SIZE - 0.5
    local angle = TWIST * (1 - 2 * math.sqrt(u * u + v * v))
    local c, s = math.cos(angle), math.sin(angle)
    expected[y][x] = sample(0.5 + c * u - s * v, 0.5 + s * u + c * v)
  end
end
assert(gpu.allclose(swirled, expected, { atol = 3 / 256 })) -- the hardware's weights have 8 bits
print(("a swirl of a %s verified"):format(tostring(image)))
