---@meta

-- In the format that gpulua.lua describes.

-- # Shipping

---@class gpulua
local gpu = {}

---Takes compiled code from a pack that `gpulua --bake` made, so that what it holds needs no NVRTC.
---Raises if the pack is truncated, damaged or of a newer format.
---@param bytes string # The pack's contents, which are copied.
function gpu.add_pack(bytes) end
