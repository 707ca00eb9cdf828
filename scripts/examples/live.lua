-- Shows a kernel in a window, and reloads it whenever its file is saved. Escape quits.
--
--   gpulua live.lua [FILE.cu [WIDTH HEIGHT]]     plasma.cu, at 640 x 360, by default
--
-- The file has one kernel, or one called `render`, which is launched with a thread for each pixel.
-- Its pointer is the picture, such as `uchar4 *`, `float3 *`, `float *`, or `unsigned *` for RGBA
-- packed with red in the low byte. Its other parameters are any of those in INPUTS, in any order.
--
-- An edit that does not compile, or that faults, leaves the last good picture and prints the error.
-- On a GPU, run this with --isolate to survive the faults. On the CPU device, the next save stops a
-- kernel that never ends.

local gpu = require "gpulua"

local SLOW_FRAME_SECONDS, RETRY_SECONDS = 1, 1

---@param message any
local function say(message)
  io.stderr:write(tostring(message), "\n")
end

---@param message any
local function quit(message)
  say(message)
  os.exit(1, true)
end

local name = arg[1] or arg[0]:gsub("[^/]*$", "plasma.cu", 1)
local width, height = tonumber(arg[2] or 640), tonumber(arg[3] or 360)
if not (width and height) then
  return quit "usage: gpulua live.lua [FILE.cu [WIDTH HEIGHT]]"
end
local path = name
if not path:find "^/" then -- gpu.load would look beside this script first
  local pwd <close> = assert(io.popen "pwd")
  path = pwd:read "l" .. "/" .. path
end

---@return string? text
---@return string? problem
local function read_source()
  local file <close>, problem = io.open(name)
  if not file then
    return nil, problem
  end
  return file:read "a", name .. ": not a file"
end

local first_text, why_unread = read_source()
if not first_text then
  quit("cannot read " .. why_unread)
end

local window = gpu.window(width, height, { title = path:match "[^/]*$" })
local frame = 0

-- stylua: ignore
---@type table<string, fun(type: string): any>
local INPUTS = {
  width = function() return width end,
  height = function() return height end,
  time = function() return gpu.clock() end,
  frame = function() return frame end,
  mouse = function() return { window.mouse.x, window.mouse.y } end, -- an int2 or a float2
  mouse_x = function() return window.mouse.x end,
  mouse_y = function() return window.mouse.y end,
  pressed = function(type) -- a bool, or a number that is 1 or 0
    if type:find "bool" then return window.mouse.left end
    return window.mouse.left and 1 or 0
  end,
}

---@type gpulua.Module?, string?
local module, source_text
local retry_at = 0

---Compiles the file if it has changed, and raises if that fails.
---@return boolean # Whether there is new code.
local function load_edit()
  local old_text = source_text
  source_text = read_source()
  if module and source_text == "" then -- an editor is in the middle of saving it
    return false
  elseif module then
    local is_new, problem = module:reload { wait = false }
    if is_new then
      -- Take up a save that came during that compile, or it could not stop an endless kernel.
      problem = select(2, module:reload())
    end
    if problem then
      error(problem, 0)
    end
    return is_new == true
  end
  -- Until the file has compiled once, there is no module to watch it and its headers.
  if source_text == old_text and gpu.clock() < retry_at then
    return false
  end
  retry_at = gpu.clock() + RETRY_SECONDS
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

local stream = gpu.stream()

---@param array gpulua.Array
local function show(array)
  window:show(tostring(array.dtype) == "uint32" and array:view "uchar4" or array)
end

---@return boolean
local function is_quitting()
  return window.closed or window:key "escape"
end

---On the CPU device a fault ends the work of all streams, and does no other harm.
local function stop_kernel()
  if gpu.device().platform == "cpu" then
    local trap, other = gpu.kernel "__global__ void trap() { __trap(); }", gpu.stream()
    pcall(other.run, other, function()
      trap { 1, 1 }()
      gpu.sync()
    end)
  end
end

local slow_text ---@type string? # The source that was last said to be slow.

---Waits for the kernel. A slow one is stopped if the file is saved or the user quits.
---@return boolean # Whether it ran to its end.
local function await_frame()
  local slow_at, is_slow = gpu.clock() + SLOW_FRAME_SECONDS, false
  while not stream:done() do
    if not is_slow and gpu.clock() > slow_at then
      is_slow = true
      if slow_text ~= source_text then
        say "the kernel is still running"
      end
      slow_text = source_text
    end
    if is_quitting() then
      window:close()
    end
    if is_slow and (window.closed or read_source() ~= source_text) then
      stop_kernel()
      return false
    end
    gpu.sleep(is_slow and 0.05 or 0.0005)
  end
  return true
end

---Draws into a copy of the picture, so that a kernel can build on its last frame and a fault cannot
---spoil it.
---@return boolean # Whether the frame was finished.
local function render()
  local kernel, arguments = find_kernel(assert(module)), {}
  local canvas, canvas_dtype ---@type gpulua.Array?, string
  for i, parameter in ipairs(kernel.params) do
    local dtype = parameter.type:gsub("volatile ", ""):match "^(.-)%s*%*"
    if dtype and not canvas then
      canvas = dtype == picture_dtype and picture:clone() or gpu.zeros({ height, width }, dtype)
      arguments[i], canvas_dtype = canvas, dtype
    elseif INPUTS[parameter.name] then
      arguments[i] = INPUTS[parameter.name](parameter.type)
    else
      local names = "width, height, time, frame, mouse, mouse_x, mouse_y and pressed"
      error(("%s: nothing to pass for '%s'; there are %s"):format(path, parameter.name, names), 0)
    end
  end
  if not canvas then
    error(path .. ": the kernel needs a pointer to the picture, such as 'uchar4 *image'", 0)
  end
  stream:run(function()
    kernel { threads = { width, height } }(table.unpack(arguments))
  end)
  if not await_frame() then
    return false
  end
  show(canvas)
  picture:free()
  picture, picture_dtype, frame = canvas, canvas_dtype, frame + 1
  return true
end

---A terminal's window leaves only a few rows for text, so there the first error is repeated last.
---@param message string
local function report(message)
  say(message)
  if window.form == "terminal" and message:find "\n." then
    local headline = message:match "[^\n]*error[^\n]*" or message:match "[^\n]*"
    say((headline:gsub("/%S*/", ""))) -- without the folders
  end
end

local last_report ---@type string?

---@param step function
---@return boolean # Whether the step succeeded and gave true.
local function attempt(step)
  local ok, result = pcall(step)
  if not ok and tostring(result):find "interrupted" then
    error(result, 0) -- Ctrl-C
  elseif not ok and (module or last_report ~= tostring(result)) then
    last_report = tostring(result)
    report(last_report)
  end
  return ok and result
end

local function run()
  local is_running = false
  repeat
    local is_new = attempt(load_edit)
    is_running = (is_running or is_new) and attempt(render)
    if not is_running then
      show(picture)
    elseif is_new then
      say("loaded " .. name)
    end
  until is_quitting()
end

local ok, problem = pcall(run)
if not ok then
  window:close()
  stop_kernel()
  quit(tostring(problem):find "interrupted" and "interrupted" or problem)
end
