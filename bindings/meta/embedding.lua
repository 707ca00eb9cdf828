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

---Gives an array over device memory that the host owns, and must keep alive.
---@param pointer integer|lightuserdata # On the CPU device, an ordinary pointer.
---@param shape gpulua.Shape
---@param dtype? gpulua.DtypeLike # float32 by default.
---@param options? gpulua.WrapOptions
---@return gpulua.Array
function gpu.wrap(pointer, shape, dtype, options) end

---Copies bytes from the host's ordinary memory to its start.
---@param pointer integer|lightuserdata
---@param bytes? number # All of the array's by default.
---@return gpulua.Array # The array itself.
function Array:copy_from(pointer, bytes) end

---Copies its first bytes to the host's ordinary memory.
---@param pointer integer|lightuserdata
---@param bytes? number # All of the array's by default.
---@return gpulua.Array # The array itself.
function Array:copy_to(pointer, bytes) end

---An OpenGL buffer or texture that kernels can borrow.
---@class gpulua.GlResource: gpulua.Resource
local GlResource = {}

---Lends it to kernels while a function runs, and gives that function's results.
---@param fn fun(resource: any, ...): ... # Gets an array or a writable texture, which is good only until it returns.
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
