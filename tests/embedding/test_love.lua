-- Plays scripts/examples/love in LÖVE, on a virtual screen, and looks at the picture.

local gpu = require "gpulua"
local support = require "support"
local lu, quote = support.luaunit, support.quote

local T = {}

-- Takes the place of the game's main.lua. It holds the mouse down in a corner for the second frame.
local PLAYER = [[
  require "game"
  local LAST_FRAME, frame, draw = 60, 0, love.draw
  function love.mouse.isDown(button) return button == 1 and frame == 1 end
  function love.mouse.getPosition() return 60, 540 end
  function love.errorhandler(message) io.stderr:write(message) os.exit(1) end

  local function screenshot(path)
    love.graphics.captureScreenshot(function(pixels)
      local file = assert(io.open(path, "wb"))
      file:write(pixels:encode("png"):getString())
      file:close()
    end)
  end

  function love.draw()
    draw()
    frame = frame + 1
    if frame == 1 then
      screenshot "first.png"
    elseif frame == LAST_FRAME then
      screenshot "last.png"
      love.event.quit()
    end
  end
]]

-- Starts Xvfb directly, because xvfb-run only guesses at a free display, and its server resets
-- between two of SDL's connections.
local WITH_SCREEN = [[
  mkfifo display
  Xvfb -displayfd 3 -noreset -nolisten tcp -screen 0 1280x1024x24 3>display &
  read -r number <display && DISPLAY=:$number love .
  code=$?
  kill $!
  wait
  exit $code
]]

local function play()
  local module = support.luajit_cpath:gsub("%?", "gpulua")
  local has_all = "command -v love && command -v Xvfb && test -e " .. quote(module)
  lu.skipIf(support.shell(has_all).code ~= 0, "needs love, Xvfb and the module for LuaJIT")
  local folder, device = support.folder(), gpu.device()
  local copy = "cd %s && cp %s/scripts/examples/love/* . && mv main.lua game.lua"
  support.shell(copy:format(quote(folder), quote(support.root)))
  support.write_file(folder .. "/main.lua", PLAYER)
  support.write_file(folder .. "/screen.sh", WITH_SCREEN)
  local line = "cd %s && XDG_DATA_HOME=$PWD GPULUA_DEVICE=%s:%d LUA_CPATH=%s sh screen.sh"
  local result = support.shell(
    line:format(quote(folder), device.platform, device.index, quote(support.luajit_cpath))
  )
  lu.assertEquals(result.code, 0, result.out .. result.err)
  return gpu.read(folder .. "/first.png", { channels = 3 }),
    gpu.read(folder .. "/last.png", { channels = 3 })
end

-- The share of a rectangle that is coral, which has far more red than the water has.
local function coral_share(picture, left, top, width, height)
  local is_inside = "i % 3 == 0 && i / 3 % 960 >= left && i / 3 % 960 < left + width"
  local inputs = { value = picture:slice(top + 1, top + height), left = left, width = width }
  return gpu.reduce(is_inside .. " && value > 128", inputs) / (width * height)
end

function T.test_coral_grows_from_its_seeds_and_from_the_mouse()
  local first, last = play()
  lu.assertEquals(last.shape, { 600, 960, 3 })
  local at_first = coral_share(first, 200, 100, 560, 400)
  lu.assertTrue(at_first > 0)
  lu.assertTrue(coral_share(last, 200, 100, 560, 400) > 2 * at_first)
  lu.assertEquals(coral_share(first, 20, 500, 80, 80), 0)
  lu.assertTrue(coral_share(last, 20, 500, 80, 80) > 0.1)
  lu.assertEquals(coral_share(last, 860, 500, 80, 80), 0)
end

return T
