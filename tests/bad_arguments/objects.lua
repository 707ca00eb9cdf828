-- Returns a function that makes a fresh table of valid objects, by name, some of every class.

local gpu = require "gpulua"

-- The kernel has no body, so that whatever it accepts is safe to launch.
local SOURCE = [=[
struct Item { int id; unsigned flag : 1; float3 place; float *data; short pair[2]; };
__device__ int counter;
__device__ void nothing() {}
__device__ void (*nothing_at)() = nothing;
__global__ void take(int n, unsigned long long u, float f, bool b, float *out, const int *in,
                     Item item, dim3 d, cudaTextureObject_t t) {}
]=]

local HUGE = 2 ^ 53

return function()
  local module, stream = gpu.compile(SOURCE), gpu.stream()
  local job = gpu.compile(SOURCE, { wait = false })
  local items, matrix = gpu.zeros(2, module:type "Item"), gpu.zeros { 4, 4 }
  local has_tensor_maps, tensor_map = pcall(gpu.tensor_map, matrix, { box = { 4, 4 } })
  local has_sdl, window = pcall(gpu.window, 8, 8)
  return {
    vector = gpu.array { 1, 2, 3, 4 },
    matrix = matrix,
    integers = gpu.range(4, "int32"),
    items = items,
    empty = gpu.zeros(0),
    empty_rows = gpu.zeros { HUGE, 0 },
    empty_columns = gpu.zeros { 0, HUGE },
    element = items[1],
    dtype = items.dtype,
    dim3 = gpu.dim3(2, 2),
    device = gpu.device(),
    info = gpu.device().info,
    attributes = gpu.device().attributes,
    specifier = gpu.specifier(),
    module = module,
    compile_job = job,
    kernel = module.take,
    launcher = module.take { 1, 1 },
    function_pointer = module:global("nothing_at")[1],
    stream = stream,
    event = stream:record(),
    texture = gpu.texture(matrix),
    tensor_map = has_tensor_maps and tensor_map or nil,
    window = has_sdl and window or nil,
    shape = matrix.shape,
  }
end
