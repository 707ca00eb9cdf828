-- Shows a kernel in a window, and reloads it whenever its file is saved. Escape quits.
--
--   gpulua live.lua [FILE.cu [WIDTH HEIGHT]]     plasma.cu, at 640 x 360, by default
--
-- The file has one kernel, or one called `render`, which is launched with a thread for each pixel.
-- Its pointer is the picture, such as `uchar4 *`, `float3 *` or `float *`. Its other parameters are
-- any of those in INPUTS, in any order.
--
-- An edit that does not compile, or that faults, leaves the last good picture and prints the error.
-- On a GPU, run this with --isolate to survive the faults.

local gpu = require "gpulua"

local path = arg[1] or arg[0]:gsub("[^/]*$", "plasma.cu", 1)
local width, height = tonumber(arg[2] or 640), tonumber(arg[3] or 360)
if not (width and height) then
  error("usage: gpulua live.lua [FILE.cu [WIDTH HEIGHT]]", 0)
end
if not path:find "^/" then -- gpu.load would look beside this script first
  local pwd <close> = assert(io.popen "pwd")
  path = pwd:read "l" .. "/" .. path
end
assert(io.open(path)):close()

local window = gpu.window(width, height, { title = path:match "[^/]*$" })
local frame = 0

-- stylua: ignore
---@type table<string, fun(): any>
local INPUTS = {
  width = function() return width end,
  height = function() return height end,
  time = function() return gpu.clock() end,
  frame = function() return frame end,
  mouse = function() return { window.mouse.x, window.mouse.y } end, -- an int2 or a float2
  mouse_x = function() return window.mouse.x end,
  mouse_y = function() return window.mouse.y end,
  pressed = function() return window.mouse.left end, -- a bool
}

---@type gpulua.Module?, string?
local module, refused_text

---Compiles the file if it has changed, and raises if that fails.
---@return boolean # Whether there is new code.
local function load_edit()
  if module then
    local is_new, problem = module:reload { wait = false }
    if problem then
      error(problem, 0)
    end
    return is_new == true
  end
  -- Until the file has compiled once, there is no module to watch it.
  local file <close> = io.open(path)
  local text = file and file:read "a"
  if text == refused_text then
    return false
  end
  refused_text = text
  module = gpu.load(path)
  return true
end

---@param loaded gpulua.Module
---@return gpulua.Kernel
local function find_kernel(loaded)
  local names = loaded:kernels()
  return loaded[#names == 1 and names[1] or "render"]
end

local picture, picture_dtype = gpu.zeros({ height, width }, "uchar4"), "uchar4"

---Draws into a copy of the picture, so that a kernel can build on its last frame and a fault cannot
---spoil it.
local function render()
  local kernel, arguments = find_kernel(assert(module)), {}
  local canvas, canvas_dtype ---@type gpulua.Array?, string
  for i, parameter in ipairs(kernel.params) do
    local dtype = parameter.type:match "^(.-)%s*%*"
    if dtype and not canvas then
      canvas = dtype == picture_dtype and picture:clone() or gpu.zeros({ height, width }, dtype)
      arguments[i], canvas_dtype = canvas, dtype
    elseif INPUTS[parameter.name] then
      arguments[i] = INPUTS[parameter.name]()
    else
      local names = "width, height, time, frame, mouse, mouse_x, mouse_y and pressed"
      error(("%s: nothing to pass for '%s'; there are %s"):format(path, parameter.name, names), 0)
    end
  end
  if not canvas then
    error(path .. ": the kernel needs a pointer to the picture, such as 'uchar4 *image'", 0)
  end
  kernel { threads = { width, height } }(table.unpack(arguments))
  gpu.sync()
  window:show(canvas)
  picture:free()
  picture, picture_dtype, frame = canvas, canvas_dtype, frame + 1
end

---@param step function
---@return boolean succeeded
---@return any result
local function attempt(step)
  local ok, result = pcall(step)
  if not ok and tostring(result):find "interrupted" then
    error(result, 0) -- Ctrl-C
  elseif not ok then
    io.stderr:write(tostring(result), "\n")
  end
  return ok, result
end

local is_running = false
repeat
  local compiles, is_new = attempt(load_edit)
  if compiles and is_new then
    io.stderr:write("loaded ", path, "\n")
    is_running = true
  end
  is_running = is_running and attempt(render)
  if not is_running then
    window:show(picture)
  end
until window.closed or window:key "escape"
