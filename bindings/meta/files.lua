---@meta

-- In the format that gpulua.lua describes.

-- # Files and pictures

---@class gpulua
local gpu = {}

---@class gpulua.Array
local Array = {}

---How to read a file, and where to put its array.
---@class gpulua.ReadOptions: gpulua.ArrayOptions
---@field channels? number # Converts an image to grey (1), grey and alpha (2), RGB (3) or RGBA (4).
---@field dtype? "uint8"|"uint16" # The dtype of an image. Without it, a 16-bit PNG is scaled to uint8 with a warning.
---@field names? string[] # The arrays to read from a .safetensors or .npz file. By default, all of them.

---How to save arrays.
---@class gpulua.SaveOptions
---@field compress? boolean # Deflates a .npz file, as NumPy's `savez_compressed` does.

---Reads a file, whatever its name ends in. A .npy, PNG or JPEG file gives an array, and a .safetensors
---or .npz file gives a table of arrays by name. An image is uint8, shaped `{ height, width }` if it has
---one channel, and otherwise `{ height, width, channels }`.
---@param path string # Relative to the calling script, then to the current folder. A file that this Lua state saved comes first.
---@param options? gpulua.ReadOptions
---@return gpulua.Array|table<string, gpulua.Array>
function gpu.read(path, options) end

---Writes arrays by name to a .safetensors or .npz file, which replaces any old one atomically.
---@param path string # Ends in .safetensors or .npz. Relative to the current folder.
---@param arrays table<string, gpulua.Array>
---@param options? gpulua.SaveOptions
function gpu.save(path, arrays, options) end

---Writes a .npy or PNG file, which replaces any old one atomically. An image is uint8, uint16, or
---floats from 0 to 1; floats outside that range are clamped, with a warning.
---@param path string # Ends in .npy or .png. Relative to the current folder.
function Array:save(path) end

---Draws the array on standard output, fitted to the terminal: one axis as a line plot, uint8 or 3 or 4
---channels as an image, and any other matrix as a heat map. A terminal with the kitty or sixel protocol
---gets real pixels.
function Array:show() end
