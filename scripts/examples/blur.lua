-- A Gaussian blur of an image into blurred.png, checked against plain Lua.
--
--   gpulua blur.lua [PNG OR JPEG]

local gpu = require "gpulua"

local RADIUS, SIGMA = 6, 2.5

local module = gpu.compile(
  [=[
__constant__ float weights[2 * RADIUS + 1];

// Blurs along (dx, dy), repeating the edge pixels.
template <typename From>
__global__ void blur(int width, int height, int dx, int dy, float scale, const From *from, float *to) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  for (int c = 0; c < 3; c++) {
    float sum = 0;
    for (int i = -RADIUS; i <= RADIUS; i++) {
      size_t row = min(max(y + i * dy, 0), height - 1), column = min(max(x + i * dx, 0), width - 1);
      sum += weights[i + RADIUS] * from[(row * width + column) * 3 + c];
    }
    to[((size_t)y * width + x) * 3 + c] = scale * sum;
  }
}]=],
  { defines = { RADIUS = RADIUS } }
)

---@return gpulua.Array
local function checkerboard()
  local rows = {}
  for y = 1, 120 do
    rows[y] = {}
    for x = 1, 240 do
      rows[y][x] = ((x - 1) // 30 + (y - 1) // 30) % 2 == 0 and { 255, 2 * y, x } or { 10, 20, 60 }
    end
  end
  return gpu.array(rows, "uint8")
end

local weights, total = {}, 0.0
for i = -RADIUS, RADIUS do
  weights[#weights + 1] = math.exp(-i * i / (2 * SIGMA * SIGMA))
  total = total + weights[#weights]
end
for i, weight in ipairs(weights) do
  weights[i] = weight / total
end
module:global("weights"):copy(weights)

local image = arg[1] and gpu.read(arg[1], { channels = 3 }) or checkerboard()
local height, width = image.shape[1], image.shape[2]
local across, blurred = gpu.empty(image.shape), gpu.empty(image.shape)
module["blur<unsigned char>"] { threads = { width, height } }(
  width,
  height,
  1,
  0,
  1 / 255,
  image,
  across
)
module["blur<float>"] { threads = { width, height } }(width, height, 0, 1, 1, across, blurred)
blurred:save "blurred.png"
blurred:show()

local source, result = image:string(), gpu.read("blurred.png"):string()

---@param bytes string
---@param y integer
---@param x integer
---@param channel integer
---@return integer
local function sample(bytes, y, x, channel)
  y, x = math.min(math.max(y, 0), height - 1), math.min(math.max(x, 0), width - 1)
  return bytes:byte((y * width + x) * 3 + channel)
end

for _ = 1, 1000 do
  local y, x, channel = math.random(height) - 1, math.random(width) - 1, math.random(3)
  local sum = 0.0
  for i, down in ipairs(weights) do
    for j, right in ipairs(weights) do
      sum = sum + down * right * sample(source, y + i - 1 - RADIUS, x + j - 1 - RADIUS, channel)
    end
  end
  assert(math.abs(sample(result, y, x, channel) - sum) < 0.51, "wrong result")
end
print(("blurred.png: %dx%d verified on %s"):format(width, height, gpu.device()))
