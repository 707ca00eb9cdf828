-- Valid calls. sweep.lua replaces their arguments with bad values one at a time, so that it gets
-- past a function's first checks. This module is a function that takes the objects of objects.lua,
-- and returns lists of argument lists, by function name. An argument list may also have these keys:
--   sized    its numbers say how much to allocate or launch
--   pointer  the position of an address, which is taken on trust, or of a time to wait
--   call     what to call in the function's place
--   stops    its function raises, to save the time of a measurement

local function nothing() end

local function stop()
  error "stopped"
end

local function copy_with(base, additions)
  for key, value in pairs(base) do
    additions[key] = value
  end
  return additions
end

local EMPTY_PACK = "GPULPACK\1\0\0\0\31\0\0\0\0\0\0\0\107\40\47\178\139\101\93\235\0\0\0"
local KERNEL = "__global__ void k() {}"
local shared = require("vulkan.shared_file").new "abcd"

return function(o)
  local on_cpu = o.matrix:to "cpu" -- for transforms, since the simulated driver lacks cuFFT
  local placement = { device = o.device, memory = "device" }
  local item = { id = 1, flag = 1, place = { 1, 2, 3 }, data = o.vector, pair = { 1, 2 } }
  local filter = { type = "all", name = "", min_memory = 1, min_compute = 0 }
  local compiling = {
    defines = { A = 1, "B" },
    include = { "." },
    headers = { ["a.h"] = "" },
    options = { "--use_fast_math" },
    name = "label",
    device = o.device,
  }
  local sampling = { filter = "point", address = { "clamp", "clamp" }, normalized = false }
  local tuning = { source = KERNEL, kernel = "k", params = { A = { 1 } }, run = stop }
  local operands = { { o.vector, o.vector }, { o.integers, 2 }, { 2, o.integers } }
  local function launch(config)
    o.kernel(config)(1, 1, 1, true, o.vector, o.integers, item, o.dim3, o.texture)
  end
  return {
    ["gpu.allclose"] = {
      { o.vector, { 1, 2, 3, 4 }, { rtol = 0, atol = 0 } },
      { o.empty_rows, o.empty_rows },
    },
    ["gpu.array"] = {
      { { { 1, 2 }, { 3, 4 } }, "int8", placement },
      { { item }, o.dtype },
      { { 1 } },
    },
    ["gpu.add_pack"] = { { EMPTY_PACK } },
    ["gpu.batch"] = { { nothing } },
    ["gpu.bench"] = { { stop, { bytes = 1, flops = 1, cold = false }, stops = true } },
    ["gpu.clamp"] = { { o.vector, 0, 1 } },
    ["gpu.compile"] = {
      { KERNEL, compiling },
      { KERNEL, { arch = "compute_75", wait = true } },
      { KERNEL, { link = { o.module } } },
    },
    ["gpu.device"] = { { { 0 } }, { { wrapping = { 1 } } } },
    ["gpu.devices"] = { { filter, "cpu" } },
    ["gpu.dim3.__call"] = { { nothing, 1, 2, 3 }, { nothing, { x = 1, y = 2 } } },
    ["gpu.dim3.new"] = { { 1, 2, 3 } },
    ["gpu.dim3.xy"] = { { 1, 2 } },
    ["gpu.empty"] = { { { 2, 2 }, "float32", placement, sized = true } },
    ["gpu.concat"] = { { { o.matrix, o.matrix }, 2 } },
    ["gpu.import_memory"] = {
      { { handle = shared.handle, bytes = 4, dedicated = false, device = "cpu" } },
    },
    ["gpu.linspace"] = { { 0, 1, 3, "float32", placement, sized = true } },
    ["gpu.fft"] = { { on_cpu, { 1, 2 } } },
    ["gpu.frombytes"] = { { "abcd", "uint8", { 2, 2 }, placement } },
    ["gpu.full"] = { { { 2, 2 }, 1, "int16", placement, sized = true } },
    ["gpu.fuse"] = { { nothing } },
    ["gpu.grid"] = { { { 8, 8 }, { 2, 2 } } },
    ["gpu.ifft"] = { { on_cpu, 1 } },
    ["gpu.irfft"] = { { on_cpu, 1, { length = 3 }, sized = true } },
    ["gpu.kernel"] = { { KERNEL, {} } },
    ["gpu.load"] = { { "k.cu", {} } },
    ["gpu.map"] = {
      { "a * x", { a = 2, x = o.vector }, { dtype = "float32", out = o.vector } },
    },
    ["gpu.matmul"] = {
      { o.matrix, o.matrix, { dtype = "float32", out = o.matrix:clone() } },
      { o.empty_columns, o.empty_rows },
    },
    ["gpu.maximum"] = { { o.vector, 2 } },
    ["gpu.random"] = {
      { 4, "float32", copy_with(placement, { seed = 1, normal = false }), sized = true },
      { 4, "float32", { min = 0, max = 2 }, sized = true },
      { 4, "int64", { min = 0, max = 2 }, sized = true },
    },
    ["gpu.range"] = { { 4, "int32", placement, sized = true } },
    ["gpu.read"] = {
      { "image.png", copy_with(placement, { channels = 3 }) },
      { "arrays.npz", { names = { "a" } } },
    },
    ["gpu.save"] = {
      { "saved.safetensors", { a = o.matrix } },
      { "saved.npz", { a = o.matrix }, { compress = true } },
    },
    ["gpu.reduce"] = { { "a * x", { a = 2, x = o.vector }, { op = "max", keep = false } } },
    ["gpu.rfft"] = { { on_cpu, -1 } },
    ["gpu.section"] = { { "name", nothing } },
    ["gpu.stream"] = { { { priority = 0, device = o.device } } },
    ["gpu.tensor_map"] = o.tensor_map and { { o.matrix, { box = { 4, 4 }, swizzle = 0 } } },
    ["gpu.texture"] = {
      { o.matrix, copy_with(sampling, { writable = false, channels = 1 }) },
      { o.vector, { fetch = true, as_float = true } },
    },
    ["gpu.tune"] = { { copy_with(tuning, { setup = nothing, check = nothing }), stops = true } },
    ["gpu.where"] = { { o.vector:gt(0), o.vector, 0 } },
    ["gpu.sleep"] = { { 0, pointer = 1 } },
    ["gpu.window"] = o.window and { { 8, 8, { title = "" } } },
    ["gpu.wrap"] = { { o.vector.pointer, { 0 }, "float32", { device = o.device }, pointer = 1 } },
    ["gpu.zeros"] = { { { 2, 2 }, "float32", placement, sized = true } },
    ["array.__add"] = operands,
    ["array.__band"] = { { o.integers, 2 } },
    ["array.__div"] = operands,
    ["array.__mod"] = { { o.integers, 2 } },
    ["array.__mul"] = operands,
    ["array.__newindex"] = { { o.integers, 1, 1 }, { o.items, 1, item }, { o.matrix, 1, o.vector } },
    ["array.__pow"] = operands,
    ["array.__shl"] = { { o.integers, 2 } },
    ["array.__sub"] = operands,
    ["array.argsort"] = { { o.matrix, 1, { descending = false, base = 0 } } },
    ["array.argmax"] = { { o.matrix, 2, { keep = true, base = 0 } } },
    ["array.astype"] = { { o.vector, "int32" } },
    ["array.copy"] = { { o.vector, { 1, 2, 3, 4 } }, { o.empty_rows, o.empty_rows } },
    ["array.copy_from"] = { { o.vector, 0, 0, pointer = 2 } },
    ["array.copy_to"] = { { o.vector, 0, 0, pointer = 2 } },
    ["array.cumsum"] = { { o.matrix, 2 } },
    ["array.dot"] = { { o.vector, o.vector, { keep = true } } },
    ["array.eq"] = { { o.vector, 1 }, { o.vector, { re = 1, im = 0 } } },
    ["array.expand"] = { { o.empty, { 2, 0 } } },
    ["array.field"] = { { o.items, "pair" } },
    ["array.permute"] = { { o.matrix, { 2, 1 } } },
    ["array.fill"] = { { o.items, item }, { o.vector, 1 } },
    ["array.histogram"] = { { o.vector, 2, 0, 1, sized = true } },
    ["array.nonzero"] = { { o.matrix, { base = 0 } } },
    ["array.reshape"] = { { o.matrix, { 2, -1 } }, { o.empty, { 2, 0 } } },
    ["array.save"] = { { o.matrix, "saved.npy" }, { o.matrix, "saved.png" } },
    ["array.slice"] = { { o.vector, 1, 2 }, { o.empty_rows, 1, 2 } },
    ["array.sort"] = { { o.matrix, 1, { descending = false } } },
    ["array.sum"] = { { o.matrix, 2, { keep = true } } },
    ["array.take"] = { { o.matrix, { 1 }, 2, { base = 1 } } },
    ["array.view"] = { { o.matrix, "uint8" }, { o.matrix, "float4" } },
    ["dim3.with"] = { { o.dim3, { y = 1 } } },
    ["element.__newindex"] = {
      { o.element, "flag", 1 },
      { o.element, "data", o.vector },
      { o.element, "place", { x = 1, y = 2, z = 3 } },
    },
    ["kernel.__call"] = {
      { o.kernel, { 1, { 1, 1 }, 0, o.stream } },
      { o.kernel, { threads = 4, block = 2, shared = 0, cooperative = false } },
      { { { 1, 1, 1 }, { 1, 1, 1 }, 0, o.stream }, call = launch, sized = true },
      { { threads = 4, cooperative = false }, call = launch, sized = true },
    },
    ["kernel.occupancy"] = { { o.kernel, { 32, 1 }, 0 } },
    ["launcher.__call"] = {
      { o.launcher, 1, 1, 1, true, o.vector, { 1 }, item, o.dim3, o.texture },
    },
    ["launcher.analyze"] = {
      { o.launcher, 1, 1, 1, true, o.vector, { 1 }, item, o.dim3, o.texture },
    },
    ["launcher.check"] = {
      { o.launcher, 1, 1, 1, true, o.vector, { 1 }, item, o.dim3, o.texture },
    },
    ["launcher.trace"] = {
      {
        o.launcher,
        { block = 0, thread = { 0, 0 } },
        1,
        1,
        1,
        true,
        o.vector,
        { 1 },
        item,
        o.dim3,
        o.texture,
      },
    },
    ["module.reload"] = { { o.module, { wait = true, source = KERNEL } } },
    ["specifier.indices"] = { { o.specifier, { 0 } } },
    ["specifier.list"] = { { o.specifier, { o.device } } },
    ["specifier.wrapping_indices"] = { { o.specifier, { 0 } } },
    ["window.key"] = o.window and { { o.window, "a" } },
    ["window.show"] = o.window and { { o.window, o.matrix } },
  }
end
