-- Fills Vulkan's vertex buffer, in each frame, from the picture that Vulkan drew in the last.

local gpu = require "gpulua"

---@class VulkanHost
---@field memory integer # The file descriptor of an allocation: the tiles, and then the picture.
---@field bytes integer
---@field picture_offset integer
---@field semaphore? integer # The file descriptor of a timeline semaphore, on a GPU.
---@field columns integer
---@field rows integer
---@field tile_pixels integer
local host = ...

local mod = gpu.load "tiles.cu"
local start, step = mod.start { host.rows, host.columns }, mod.step { host.rows, host.columns }

local bytes = gpu.import_memory { handle = host.memory, bytes = host.bytes }
local tiles = bytes:slice(1, host.picture_offset):view(mod:type "Tile")
local picture = bytes:slice(host.picture_offset + 1, #bytes):view "uchar4"
local semaphore = host.semaphore and gpu.import_semaphore { handle = host.semaphore }
local stream = gpu.stream()

---@param frame integer
local function write_tiles(frame)
  if frame == 1 then
    start(tiles)
  else
    step(tiles, picture, host.tile_pixels)
  end
end

---@param frame integer
---@param drawn integer # The semaphore's value once Vulkan has drawn the last frame.
---@param written integer # The value for which Vulkan waits before it draws this one.
return function(frame, drawn, written)
  if semaphore then
    stream:wait(semaphore, drawn)
    stream:run(write_tiles, frame)
    stream:signal(semaphore, written)
  else
    write_tiles(frame)
    gpu.sync()
  end
end
