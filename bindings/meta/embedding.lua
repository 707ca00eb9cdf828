---@meta

-- In the format that gpulua.lua describes.

-- # The host's memory

---@class gpulua
local gpu = {}

---@class gpulua.Array
local Array = {}

---Where the memory is.
---@class gpulua.WrapOptions
---@field device? gpulua.DeviceSpec # The current device by default.

---Returns an array over device memory that the host owns. The host must keep that memory alive.
---@param pointer integer|lightuserdata # On the CPU device, an ordinary pointer.
---@param shape gpulua.Shape
---@param dtype? gpulua.DtypeLike # float32 by default.
---@param options? gpulua.WrapOptions
---@return gpulua.Array
function gpu.wrap(pointer, shape, dtype, options) end

---Copies bytes from the host's ordinary memory to the start of the array.
---@param pointer integer|lightuserdata
---@param bytes? number # All of the array's by default.
---@return gpulua.Array # The array itself.
function Array:copy_from(pointer, bytes) end

---Copies the array's first bytes to the host's ordinary memory.
---@param pointer integer|lightuserdata
---@param bytes? number # All of the array's by default.
---@return gpulua.Array # The array itself.
function Array:copy_to(pointer, bytes) end

---An OpenGL buffer or texture that kernels can borrow.
---@class gpulua.GlResource: gpulua.Resource
local GlResource = {}

---Makes the resource available to kernels while a function runs, and returns that function's results.
---@param fn fun(resource: any, ...): ... # Receives an array or a writable texture, which is valid only until the function returns.
---@param ... any # More arguments for the function.
---@return any ...
function GlResource:map(fn, ...) end

---Registers a buffer of the thread's current OpenGL context. It needs a GPU.
---@param id integer
---@param dtype? gpulua.DtypeLike # float32 by default.
---@return gpulua.GlResource
function gpu.gl_buffer(id, dtype) end

---Registers a 2-D texture of the thread's current OpenGL context. It needs a GPU.
---@param id integer
---@param options? gpulua.TextureOptions # How kernels sample it.
---@return gpulua.GlResource
function gpu.gl_texture(id, options) end

---An allocation that Vulkan has exported.
---@class gpulua.ImportMemoryOptions
---@field handle integer # Its opaque file descriptor. The host still owns it afterwards, and may close it at once.
---@field bytes integer # The size of the whole allocation.
---@field dedicated? boolean # Whether it was allocated for one buffer or image, with `VkMemoryDedicatedAllocateInfo`.
---@field device? gpulua.DeviceSpec # The current device by default.

---Returns a `uint8` array over a Vulkan allocation, with no copy.
---@param options gpulua.ImportMemoryOptions
---@return gpulua.Array
function gpu.import_memory(options) end

---A Vulkan timeline semaphore, for `stream:wait` and `stream:signal`.
---@class gpulua.Semaphore: gpulua.Resource
---@field device gpulua.Device # The GPU whose streams can use it.

---A timeline semaphore that Vulkan has exported.
---@class gpulua.ImportSemaphoreOptions
---@field handle integer # Its opaque file descriptor. The host still owns it afterwards, and may close it at once.
---@field device? gpulua.DeviceSpec # The current device by default.

---Imports a Vulkan timeline semaphore. It needs a GPU.
---@param options gpulua.ImportSemaphoreOptions
---@return gpulua.Semaphore
function gpu.import_semaphore(options) end
