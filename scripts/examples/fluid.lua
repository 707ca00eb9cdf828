-- Coloured ink in water, which the mouse stirs. Space clears it, and Escape quits.
--
--   gpulua fluid.lua [WIDTH HEIGHT]     the size of the grid
--
-- The method is Jos Stam's "stable fluids": carry the velocity along itself, find the pressure that
-- stops it from compressing, and carry the ink along the result. Lengths are in cells.

local gpu = require "gpulua"

local is_gpu = gpu.device().type == "gpu"
local WIDTH = tonumber(arg[1]) or is_gpu and 960 or 192
local HEIGHT = tonumber(arg[2]) or WIDTH * 5 // 8
local PRESSURE_STEPS = WIDTH // 10 + 1

local fluid = gpu.compile(
  [=[
#define FOR_THIS_CELL \
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y; \
  if (x >= WIDTH || y >= HEIGHT) return; \
  int cell = y * WIDTH + x

template <class T> __device__ T at(const T *grid, int x, int y) {
  return grid[min(max(y, 0), HEIGHT - 1) * WIDTH + min(max(x, 0), WIDTH - 1)];
}

__device__ float mix(float a, float b, float t) { return a + (b - a) * t; }
__device__ float2 mix(float2 a, float2 b, float t) { return { mix(a.x, b.x, t), mix(a.y, b.y, t) }; }
__device__ float3 mix(float3 a, float3 b, float t) {
  return { mix(a.x, b.x, t), mix(a.y, b.y, t), mix(a.z, b.z, t) };
}

// Each cell takes what the flow brings to it in one step, a little faded.
template <class T> __global__ void carry(const float2 *velocity, const T *from, T *to, float fade) {
  FOR_THIS_CELL;
  float u = x - velocity[cell].x, v = y - velocity[cell].y;
  int i = floorf(u), j = floorf(v);
  T upper = mix(at(from, i, j), at(from, i + 1, j), u - i);
  T lower = mix(at(from, i, j + 1), at(from, i + 1, j + 1), u - i);
  to[cell] = mix(mix(upper, lower, v - j), T{}, fade);
}

struct Spoon { float2 place, velocity; float radius, hue; };

__global__ void stir(Spoon spoon, float2 *velocity, float3 *ink) {
  FOR_THIS_CELL;
  float dx = x - spoon.place.x, dy = y - spoon.place.y;
  float weight = __expf(-(dx * dx + dy * dy) / (spoon.radius * spoon.radius));
  float3 colour = { 0.55f + 0.45f * __cosf(spoon.hue), 0.5f + 0.45f * __cosf(spoon.hue - 2.1f),
                    0.55f + 0.45f * __cosf(spoon.hue - 4.2f) };
  velocity[cell] = mix(velocity[cell], spoon.velocity, weight);
  ink[cell] = mix(ink[cell], colour, weight);
}

// How fast water leaves each cell, and how fast it turns there.
__global__ void measure(const float2 *velocity, float *outflow, float *spin) {
  FOR_THIS_CELL;
  float2 left = at(velocity, x - 1, y), right = at(velocity, x + 1, y);
  float2 up = at(velocity, x, y - 1), down = at(velocity, x, y + 1);
  outflow[cell] = (right.x - left.x + down.y - up.y) / 2;
  spin[cell] = (right.y - left.y - down.x + up.x) / 2;
}

// One Jacobi step towards the pressure that cancels the outflow.
__global__ void relax(const float *outflow, const float *from, float *to) {
  FOR_THIS_CELL;
  to[cell] = (at(from, x - 1, y) + at(from, x + 1, y) + at(from, x, y - 1) + at(from, x, y + 1) -
              outflow[cell]) / 4;
}

// Applies the pressure, and feeds the small eddies that the grid would otherwise smooth away.
__global__ void accelerate(const float *pressure, const float *spin, float2 *velocity) {
  FOR_THIS_CELL;
  float2 eddy = { fabsf(at(spin, x + 1, y)) - fabsf(at(spin, x - 1, y)),
                  fabsf(at(spin, x, y + 1)) - fabsf(at(spin, x, y - 1)) };
  float push = 0.25f * spin[cell] * rsqrtf(eddy.x * eddy.x + eddy.y * eddy.y + 1e-10f);
  float2 v = velocity[cell];
  v.x += push * eddy.y - (at(pressure, x + 1, y) - at(pressure, x - 1, y)) / 2;
  v.y -= push * eddy.x + (at(pressure, x, y + 1) - at(pressure, x, y - 1)) / 2;
  velocity[cell] = { x == 0 || x == WIDTH - 1 ? 0 : v.x, y == 0 || y == HEIGHT - 1 ? 0 : v.y };
}

__global__ void paint(const float3 *ink, uchar4 *image) {
  FOR_THIS_CELL;
  image[cell] = make_uchar4(255 * ink[cell].x, 255 * ink[cell].y, 255 * ink[cell].z, 255);
}]=],
  { defines = { WIDTH = WIDTH, HEIGHT = HEIGHT } }
)

---@param dtype string
---@return gpulua.Array
local function grid(dtype)
  return gpu.zeros({ HEIGHT, WIDTH }, dtype)
end

local velocity, next_velocity = grid "float2", grid "float2"
local ink, next_ink = grid "float3", grid "float3"
local pressure, next_pressure = grid "float", grid "float"
local outflow, spin, image = grid "float", grid "float", grid "uchar4"
local cells = { threads = { WIDTH, HEIGHT } }

---@param place number[]
---@param speed number[] # In cells a step.
---@param hue number # In radians.
local function stir(place, speed, hue)
  local spoon = { place = place, velocity = speed, radius = HEIGHT / 28, hue = hue }
  fluid.stir(cells)(spoon, velocity, ink)
end

local function step()
  fluid.carry(cells)(velocity, velocity, next_velocity, 0.002)
  velocity, next_velocity = next_velocity, velocity
  fluid.measure(cells)(velocity, outflow, spin)
  for _ = 1, PRESSURE_STEPS do
    fluid.relax(cells)(outflow, pressure, next_pressure)
    pressure, next_pressure = next_pressure, pressure
  end
  fluid.accelerate(cells)(pressure, spin, velocity)
  fluid.carry(cells)(velocity, ink, next_ink, 0.004)
  ink, next_ink = next_ink, ink
  fluid.paint(cells)(ink, image)
end

local window = gpu.window(960, 600, { title = "fluid: drag to stir" })
local mouse = window.mouse
local last_x, last_y, frame, is_stirred = 0, 0, 0, false

while window:show(image) and not window:key "escape" do
  frame = frame + 1
  if mouse.left then
    stir({ mouse.x, mouse.y }, { mouse.x - last_x, mouse.y - last_y }, frame / 40)
    is_stirred = true
  elseif not is_stirred then -- two jets play until the user takes over
    local speed, sway = HEIGHT / 110, math.sin(frame / 25) * HEIGHT / 300
    stir({ 0.1 * WIDTH, 0.5 * HEIGHT }, { speed, sway }, frame / 90)
    stir({ 0.9 * WIDTH, 0.5 * HEIGHT }, { -speed, -sway / 2 }, frame / 90 + 3.5)
  end
  last_x, last_y = mouse.x, mouse.y
  if window:key "space" then
    ink = grid "float3"
  end
  gpu.batch(step)
end
