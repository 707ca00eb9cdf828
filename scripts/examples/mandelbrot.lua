-- Draws the Mandelbrot set into mandelbrot.png, and checks it against plain Lua.

local gpu = require "gpulua"

local WIDTH, HEIGHT, LIMIT = 800, 500, 200
local LEFT, TOP, STEP = -2.6, 1.25, 2.5 / HEIGHT

local module = gpu.compile [=[
// How many steps each point takes to escape, with a fraction that hides the bands; 0 if it stays.
__global__ void escape(int width, int height, double left, double top, double step, int limit, float *steps) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  double cr = left + x * step, ci = top - y * step, r = 0, i = 0;
  int n = 0;
  for (; n < limit && r * r + i * i < 65536; n++) {
    double next = r * r - i * i + cr;
    i = 2 * r * i + ci;
    r = next;
  }
  steps[y * width + x] = n < limit ? n + 4 - log2f(log2f(r * r + i * i)) : 0;
}

// From night blue through white to gold.
__global__ void paint(int n, const float *steps, float3 *image) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float t = 1 - expf(-steps[i] / 28), white = t * t * (3 - 2 * t), gold = powf(t, 6);
  image[i] = make_float3(__saturatef(1.3f * white * t), __saturatef(1.25f * white - 0.6f * gold),
                         __saturatef(1.7f * t - 1.6f * gold));
}]=]

local steps, image = gpu.empty { HEIGHT, WIDTH }, gpu.empty({ HEIGHT, WIDTH }, "float3")
module.escape { threads = steps }(WIDTH, HEIGHT, LEFT, TOP, STEP, LIMIT, steps)
module.paint { threads = steps.size }(steps.size, steps, image)
image:save "mandelbrot.png"
image:show()

---@param cr number
---@param ci number
---@return number
local function escape(cr, ci)
  local r, i = 0.0, 0.0
  for n = 0, LIMIT - 1 do
    if r * r + i * i >= 65536 then
      return n + 4 - math.log(math.log(r * r + i * i, 2), 2)
    end
    r, i = r * r - i * i + cr, 2 * r * i + ci
  end
  return 0
end

-- The compiler fuses multiplies and adds, which can change a chaotic orbit on the set's very edge.
local rows, checked, agreed = steps:table(), 0, 0
for y = 1, HEIGHT, 3 do
  for x = 1, WIDTH, 3 do
    local expected = escape(LEFT + (x - 1) * STEP, TOP - (y - 1) * STEP)
    checked, agreed = checked + 1, agreed + (math.abs(rows[y][x] - expected) < 0.01 and 1 or 0)
  end
end
assert(agreed >= 0.999 * checked, "wrong result")
print(("mandelbrot.png: %d of %d points verified on %s"):format(agreed, checked, gpu.device()))
