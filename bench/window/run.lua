-- Measures what a window on the desktop costs the host.
--
--   build/gpulua bench/window/run.lua     with no display, under xvfb-run or SDL_VIDEODRIVER=dummy
--
-- Each frame starts after its turn has come, so that `show` does not wait for the display.

local gpu = require "gpulua"

local WIDTH, HEIGHT, FRAMES, PAUSE, IDLE_SECONDS = 1920, 1080, 51, 0.04, 3

local window = gpu.window(WIDTH, HEIGHT)
assert(window.form == "desktop", "there is no display")

---@param name string
---@param image gpulua.Array
local function measure(name, image)
  window:show(image)
  local times, start = {}, os.clock()
  for frame = 1, FRAMES do
    gpu.sleep(PAUSE)
    local before = gpu.clock()
    assert(window:show(image))
    times[frame] = gpu.clock() - before
  end
  table.sort(times)
  local median, all_threads = times[FRAMES // 2 + 1], (os.clock() - start) / FRAMES
  print(("| %s | %.2f ms | %.2f ms |"):format(name, 1e3 * median, 1e3 * all_threads))
end

print(("%d x %d on %s\n"):format(WIDTH, HEIGHT, gpu.device()))
print "| picture | a call of show | processor time of all threads |\n| --- | --- | --- |"
measure("uchar4", gpu.full({ HEIGHT, WIDTH }, { 10, 20, 30, 255 }, "uchar4"))
measure("float3", gpu.full({ HEIGHT, WIDTH }, { 0.1, 0.2, 0.3 }, "float3"))
measure("float, as a heat map", gpu.range(HEIGHT * WIDTH):reshape { HEIGHT, WIDTH })

gpu.sleep(PAUSE)
local start = os.clock()
gpu.sleep(IDLE_SECONDS)
print(("\nidle: %.2f%% of a core"):format(100 * (os.clock() - start) / IDLE_SECONDS))
