-- Gravity between bodies that are C structs, checked against the same steps in plain Lua.

local gpu = require "gpulua"

local mod = gpu.compile [=[
struct Body { float3 position, velocity; float mass; };
struct Settings { int count; float dt, softening; };

__global__ void accelerate(Settings s, Body *bodies) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= s.count) return;
  float3 p = bodies[i].position, v = bodies[i].velocity;
  for (int j = 0; j < s.count; j++) {
    float3 q = bodies[j].position, d = { q.x - p.x, q.y - p.y, q.z - p.z };
    float inverse = rsqrtf(d.x * d.x + d.y * d.y + d.z * d.z + s.softening);
    float pull = s.dt * bodies[j].mass * inverse * inverse * inverse;
    v = { v.x + pull * d.x, v.y + pull * d.y, v.z + pull * d.z };
  }
  bodies[i].velocity = v;
}

__global__ void move(Settings s, Body *bodies) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= s.count) return;
  float3 p = bodies[i].position, v = bodies[i].velocity;
  bodies[i].position = { p.x + s.dt * v.x, p.y + s.dt * v.y, p.z + s.dt * v.z };
}]=]

local settings = { count = 200, dt = 0.01, softening = 0.05 }
local STEPS, AXES = 20, { "x", "y", "z" }

local model = {}
for i = 1, settings.count do
  model[i] = {
    position = { x = math.random(), y = math.random(), z = math.random() },
    velocity = { x = 0, y = 0, z = 0 },
    mass = 1 / settings.count,
  }
end
local bodies = gpu.array(model, mod:type "Body")
bodies[1].mass, model[1].mass = 1, 1

local config = { threads = bodies }
local accelerate, move = mod.accelerate(config), mod.move(config)
gpu.batch(function()
  for _ = 1, STEPS do
    accelerate(settings, bodies)
    move(settings, bodies)
  end
end)

local function step_model()
  for _, body in ipairs(model) do
    local p, v = body.position, body.velocity
    for _, other in ipairs(model) do
      local dx, dy, dz = other.position.x - p.x, other.position.y - p.y, other.position.z - p.z
      local pull = settings.dt
        * other.mass
        / (dx * dx + dy * dy + dz * dz + settings.softening) ^ 1.5
      v.x, v.y, v.z = v.x + pull * dx, v.y + pull * dy, v.z + pull * dz
    end
  end
  for _, body in ipairs(model) do
    for _, axis in ipairs(AXES) do
      body.position[axis] = body.position[axis] + settings.dt * body.velocity[axis]
    end
  end
end

for _ = 1, STEPS do
  step_model()
end
for i, body in ipairs(bodies:table()) do
  for _, axis in ipairs(AXES) do
    assert(math.abs(body.position[axis] - model[i].position[axis]) < 1e-4, "wrong result")
  end
end
print(bodies[1])
print(("nbody: %d bodies verified over %d steps on %s"):format(#bodies, STEPS, gpu.device()))
