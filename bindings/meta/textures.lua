---@meta

-- In the format that gpulua.lua describes.

-- # Textures and tensor maps

---@class gpulua
local gpu = {}

---What a read outside a texture gives. A border is 0.
---@alias gpulua.AddressMode "clamp"|"border"|"wrap"|"mirror"

---How kernels read and write a texture.
---@class gpulua.TextureOptions
---@field filter? "point"|"linear" # The nearest texel, which is the default, or a blend of the neighbours.
---@field address? gpulua.AddressMode|gpulua.AddressMode[] # One mode, or those of x, y and z. The default is "clamp"; "wrap" and "mirror" need `normalized`.
---@field normalized? boolean # Coordinates run from 0 to 1, and not over the texels.
---@field writable? boolean # It also serves as a cudaSurfaceObject_t.
---@field as_float? boolean # 8- and 16-bit integers read as floats in 0..1, or -1..1 if signed. Linear filtering implies it.
---@field fetch? boolean # It is 1-D and for tex1Dfetch, which reads no other kind.
---@field channels? number # 2 or 4 says that the last axis holds channels, and 1 that no axis does.

---An image for a cudaTextureObject_t or, if it is writable, a cudaSurfaceObject_t.
---@class gpulua.Texture: gpulua.Resource
---@field shape integer[] # That of the array which it was made from.
---@field dtype gpulua.Dtype # That of the array which it was made from.
---@field device gpulua.Device # Where it lives.
local Texture = {}

---Makes a texture of 1, 2 or 3 dimensions from a copy of the array, whose last axis is x. Channels
---come from a vector dtype, or from a last axis of up to 4 in an array of three or more axes.
---@param a gpulua.Array # Of 8-, 16- or 32-bit integers, float16 or float32, with 1, 2 or 4 channels.
---@param options? gpulua.TextureOptions
---@return gpulua.Texture
function gpu.texture(a, options) end

---Replaces its contents, and returns it.
---@param source gpulua.Array|table|string # Whatever an array of its shape and dtype could copy.
---@return gpulua.Texture
function Texture:copy(source) end

---Its contents, in a new array.
---@return gpulua.Array
function Texture:array() end

---Another handle to a writable texture, which a .cubin's or .ptx's untyped parameter takes as a surface.
---@return gpulua.Texture
function Texture:surface() end

---How the tensor memory accelerator moves an array.
---@class gpulua.TensorMapOptions
---@field box gpulua.Shape # What one copy moves, with the outermost axis first.
---@field swizzle? 0|32|64|128|"none"|"32B"|"64B"|"128B" # The span in bytes of the pattern in shared memory.

---A CUtensorMap. It keeps its array alive.
---@class gpulua.TensorMap: gpulua.Resource

---Describes an array to the tensor memory accelerator. It needs compute capability 9.0.
---@param a gpulua.Array
---@param options gpulua.TensorMapOptions
---@return gpulua.TensorMap
function gpu.tensor_map(a, options) end
