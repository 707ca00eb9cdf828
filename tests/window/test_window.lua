-- gpu.window on the desktop, driven on a virtual screen; and gpu.clock and gpu.sleep.

local gpu = require "gpulua"
local screen = require "window.screen"
local support = require "support"
local lu = support.luaunit

local T = {}

local RED, GREEN, BLUE, WHITE, BLACK = "ff0000", "00ff00", "0000ff", "ffffff", "000000"

-- The window is 200 x 100, and `flag` is 4 x 2.
local OPEN = [[
  window = gpu.window(200, 100, { title = "first" })
  local r, g, b, w = { 255, 0, 0, 255 }, { 0, 255, 0, 255 }, { 0, 0, 255, 255 }, { 255, 255, 255, 255 }
  flag = gpu.array({ { r, r, g, g }, { b, b, w, w } }, "uchar4")
  assert(window:show(flag))
]]
local QUARTERS = { { 0, 0 }, { 100, 49 }, { 99, 50 }, { 199, 99 } }
local FLAG = { RED, GREEN, BLUE, WHITE }

-- Calls use(screen, program, the window's number) once the flag is on the screen.
local function with_flag(use)
  screen.with(function(x11)
    local program = x11:start()
    program:run(OPEN)
    local number = x11:grab "first"
    x11:await_colours(QUARTERS, FLAG)
    use(x11, program, number)
    lu.assertEquals(program:finish(), 0, program:errors())
  end)
end

local function assert_refused(program, code, ...)
  support.assert_contains(program:ask("do " .. code .. " end"), "error: line.lua:1: ", ...)
end

function T.test_every_kind_of_array_is_drawn()
  with_flag(function(x11, program)
    lu.assertEquals(program:ask "window, window.form", "desktop window of 200 x 100 desktop")

    -- At the window's own size each element is one pixel. Alpha blends it over black.
    program:run [[
      local bytes = {}
      for i = 0, 200 * 100 - 1 do
        local x, y = i % 200, math.floor(i / 200)
        bytes[i + 1] = string.char(x, y, 250, y == 70 and 51 or 255)
      end
      local image = gpu.frombytes(table.concat(bytes), "uint8"):reshape { 100, 200, 4 }
      assert(window:show(image))
      image:fill(9):free()
    ]]
    x11:await_colours(
      { { 0, 0 }, { 199, 0 }, { 17, 99 }, { 100, 70 } },
      { "0000fa", "c700fa", "1163fa", "140e32" }
    )

    -- A picture of other proportions is in the middle, between black bars.
    program:run [[assert(window:show(gpu.array({ { { 1, 0, 0 } }, { { 0, 0.2, 1 } } }, "float3")))]]
    x11:await_colours(
      { { 74, 0 }, { 75, 0 }, { 124, 99 }, { 125, 99 } },
      { BLACK, RED, "0033ff", BLACK }
    )

    program:run [[assert(window:show(gpu.array({ { 0, 128 } }, "uint8")))]]
    x11:await_colours({ { 50, 50 }, { 150, 50 } }, { BLACK, "808080" })

    program:run [[assert(window:show(gpu.full({ 1, 2 }, { 1, 2, 3, 0 }, "uchar4")))]]
    x11:await_colours({ { 50, 50 } }, { "010203" })

    program:run [[warnings = {} function warn(text) table.insert(warnings, text) end]]
    program:run [[for _ = 1, 2 do window:show(gpu.zeros(64, "uchar4")) end]]
    support.assert_contains(program:ask "#warnings, warnings[1]", "1 gpulua", "reshape")

    -- The ends of a heat map's scale are violet and yellow.
    program:run [[assert(window:show(gpu.array { { -5, 70 } }))]]
    x11:await_colours({ { 50, 50 }, { 150, 50 } }, { "370569", "fae628" })

    -- Stripes that are too fine for the window become their average.
    program:run [[
      local stripes = ("\0\0\0\255\200\100\50\255"):rep(200 * 200)
      assert(window:show(gpu.frombytes(stripes, "uchar4"):reshape { 200, 400 }))
    ]]
    x11:await_colours({ { 10, 10 }, { 11, 90 } }, { "643219", "643219" })

    program:run [[assert(window:show(flag:permute { 2, 1 }))]]
    x11:await_colours({ { 80, 10 }, { 120, 10 }, { 80, 90 } }, { RED, BLUE, GREEN })

    -- A rising line starts in the lower half of the window, and ends in the upper half.
    program:run [[assert(window:show(gpu.array { 0, 1 }))]]
    local function has_line(x, top)
      local column = x11:colours(support.list_of(40, function(i)
        return { x, top + i }
      end))
      table.sort(column)
      return column[1] ~= column[40]
    end
    screen.await(function()
      return { has_line(40, 5), has_line(40, 55), has_line(160, 5), has_line(160, 55) }
    end, { false, true, true, false })
  end)
end

function T.test_mouse_and_keys_follow_the_user_and_a_resize()
  with_flag(function(x11, program, number)
    program:run "mouse = window.mouse"
    x11:xdotool "mousemove 149 50 mousedown 1 keydown space keydown Left keydown F3"
    program:await("window:key 'f3'", "true")
    program:await("window.mouse", "mouse at (2, 1), left button down")
    lu.assertEquals(
      program:ask "window:key 'space', window:key 'left', window:key 'right', window:key 'a'",
      "true true false false"
    )

    -- A drag that leaves the window stays on its edge. The kept table follows each frame.
    x11:xdotool "mousemove 600 20"
    program:await("window:show(flag), mouse.x, mouse.y, mouse.left", "true 3 0 true")
    x11:xdotool "mousemove 10 10 mouseup 1 keyup space keyup Left keyup F3"
    program:await("window:show(flag), mouse.left, window:key 'f3'", "true false false")
    lu.assertEquals(program:ask "window:key 'space', window:key 'left'", "false false")

    -- A press that is over before the script looks is seen, and for one frame only.
    x11:xdotool "key a click 3 click --delay 1 --repeat 2 4 keydown z"
    program:await("window:key 'z'", "true")
    lu.assertEquals(
      program:ask "window:show(flag), window:key 'a', window:key 'A', window.mouse.right, mouse.wheel",
      "true true false true 2"
    )
    lu.assertEquals(
      program:ask "window:show(flag), window:key 'a', mouse.right",
      "true false false"
    )

    x11:xdotool "keydown shift key 1 keydown b"
    program:await("window:key 'B'", "true")
    lu.assertEquals(program:ask "window:key '!', window:key '1', window:key 'b'", "true true true")
    x11:xdotool "keyup b keyup shift"

    -- The picture follows the window's size while the script is blocked in a read.
    x11:xdotool("keyup z windowsize %d 400 400", number)
    x11:await_colours(
      { { 0, 99 }, { 0, 100 }, { 399, 299 }, { 399, 300 } },
      { BLACK, RED, WHITE, BLACK }
    )
    x11:xdotool "mousemove 150 210"
    program:await("window.mouse", "mouse at (1, 1)")
  end)
end

function T.test_bad_input_leaves_the_picture_and_closing_leaves_the_arrays()
  with_flag(function(x11, program, number)
    assert_refused(program, "window:show(gpu.zeros { 2, 2, 5 })", "cannot show", "shape")
    assert_refused(program, "window:show(gpu.zeros(0))", "empty")
    assert_refused(program, "window:show {}", "expected an array")
    assert_refused(program, "window:key 'spcae'", "no key called 'spcae'", "'space'")
    assert_refused(program, "window:key 'esc'", "'escape'")
    assert_refused(program, "return window.mouse.dx", "no field 'dx'")
    lu.assertEquals(x11:colours(QUARTERS), FLAG)

    program:run "second = gpu.window(30, 30, { title = 'zwölf %s' })"
    program:run "third = gpu.window(30, 30, { title = 'third' })"
    local second = x11:find "^zw.*lf %s$"
    lu.assertEquals(x11:xdotool("getwindowname %d", second), "zwölf %s\n")

    -- It goes from the screen although the script is not looking.
    x11:click_close_button(number)
    screen.await(function()
      return x11:find "first"
    end, nil)
    lu.assertEquals(
      program:ask "window:show(flag), window:show(flag), window.closed, window:key 'a', window",
      "false false true false closed window of 200 x 100"
    )
    lu.assertEquals(program:ask "second:show(flag), flag[1][3].y", "true 255")

    -- This destroys the window without asking.
    x11:xdotool("windowclose %d", second)
    program:await("second:show(flag)", "false")

    lu.assertEquals(
      program:ask "third:show(flag), third:close(), third:show(flag)",
      "true nil false"
    )
    program:run "third:free()"
    assert_refused(program, "third:show(flag)", "the window has been freed")

    program:run(OPEN)
    x11:grab "first"
    x11:await_colours(QUARTERS, FLAG)
    program:run "window = nil collectgarbage()"
    screen.await(function()
      return x11:find "first"
    end, nil)
  end)
end

function T.test_a_display_that_goes_away_is_an_error_and_the_arrays_are_kept()
  with_flag(function(x11, program)
    x11:stop()
    program:await(
      "window:show(flag) do end",
      "error: line.lua:1: the connection to the display was lost"
    )
    lu.assertEquals(program:ask "flag[2][1].z", "255")
    program:run "window:free()"
    assert_refused(program, "gpu.window(9, 9)", "was lost, and ", "not a terminal")

    x11.display = ":gone" -- another test's server may have taken the number by now
    local late = x11:start()
    assert_refused(late, "gpu.window(9, 9)", "cannot reach the display DISPLAY=:", "not a terminal")
    lu.assertEquals(late:finish(), 0)
  end)
end

function T.test_a_missing_sdl_is_named()
  local folder = support.folder()
  support.write_file(folder .. "/libSDL2-2.0.so.0", "")
  local path = folder .. ":" .. (os.getenv "LD_LIBRARY_PATH" or "")
  local result = support.script(
    "gpu.window(9, 9)",
    { env = { LD_LIBRARY_PATH = path, GPULUA_WINDOW = "desktop" } }
  )
  lu.assertEquals(result.code, 1)
  support.assert_contains(result.err, "script.lua:1: a window needs SDL2", "libsdl2-2.0-0")
end

function T.test_a_host_that_uses_sdl_is_refused()
  support.need_luajit()
  screen.need_sdl()
  local result = support.script(
    [[
      local ffi = require "ffi"
      ffi.cdef "int SDL_VideoInit(const char *driver);"
      local sdl = ffi.load "libSDL2-2.0.so.0"
      assert(sdl.SDL_VideoInit "dummy" == 0)
      gpu.window(9, 9)
    ]],
    { env = { GPULUA_WINDOW = "desktop", SDL_VIDEODRIVER = "dummy" } }
  )
  support.assert_contains(result.err, "script.lua:5: ", "already uses SDL")
end

function T.test_wrong_requests_are_refused()
  for expected, arguments in pairs {
    ["the width"] = { 0, 10 },
    ["the height"] = { 10, 16385 },
    ["'title'"] = { 10, 10, { titel = "" } },
    ["the title"] = { 10, 10, { title = 3 } },
  } do
    support.assert_raises(function()
      gpu.window(arguments[1], arguments[2], arguments[3])
    end, expected)
  end
  local result = support.script("gpu.window(9, 9)", { env = { GPULUA_WINDOW = "x" } })
  support.assert_contains(result.err, "GPULUA_WINDOW must be desktop or terminal, not 'x'")
end

function T.test_sleep_lasts_at_least_its_time_on_the_clock()
  local start = gpu.clock()
  gpu.sleep(0)
  gpu.sleep(0.07)
  lu.assertTrue(start > 0 and gpu.clock() - start >= 0.07)
  for _, seconds in ipairs { -1, 0 / 0, math.huge, "1" } do
    support.assert_raises(function()
      gpu.sleep(seconds)
    end, "the time to sleep must be")
  end
end

function T.test_the_prompt_keeps_a_window_through_a_fault_and_ctrl_c()
  support.need_command()
  screen.with(function(x11)
    local env = {
      DISPLAY = x11.display,
      GPULUA_WINDOW = "desktop",
      SDL_VIDEODRIVER = "x11",
      DBUS_SESSION_BUS_ADDRESS = screen.NO_SESSION_BUS,
    }
    require("terminal").with({}, { env = env }, function(repl)
      repl:prompt()
      repl:enter((OPEN:gsub("\n", " ")))
      local number = x11:grab "first"
      repl:enter "__global__ void wild(int *p, long step) { p[step] = 1; }"
      support.assert_contains(
        repl:enter "wild { 1, 1 } (gpu.zeros(1, 'int32'), 1 << 40) gpu.sync()",
        "wild"
      )
      x11:xdotool("windowsize %d 400 200", number)
      x11:await_colours({ { 150, 50 }, { 399, 199 } }, { RED, WHITE })

      repl:send "flag[1][1] = { 0, 0, 255, 255 } print(6 * 7) while window:show(flag) do end\r"
      repl:expect "42"
      x11:await_colours({ { 0, 0 } }, { BLUE })
      repl:send "\3"
      support.assert_contains(repl:prompt(), "interrupted")
      repl:send "print(7 * 7) gpu.sleep(1000)\r"
      repl:expect "49"
      repl:send "\3"
      support.assert_contains(repl:prompt(), "interrupted")
      support.assert_contains(repl:enter "window", "desktop window of 200 x 100")
      repl:send "\4"
      lu.assertEquals(repl:finish(), 0)
    end)
  end)
end

local LIVE_KERNEL = [[
__global__ void draw(int2 mouse, int width, float time, uchar4 *image, bool pressed, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < width && y < height)
    image[y * width + x] = make_uchar4(%s, 255 * (x < mouse.x), 255 * (pressed && time > 0), 255);
}]]

function T.test_live_reloads_and_keeps_the_last_good_picture()
  support.need_command()
  screen.with(function(x11)
    local function save_source(text)
      support.write_file(x11.folder .. "/new", text)
      assert(os.rename(x11.folder .. "/new", x11.folder .. "/plasma.cu"))
    end
    local function save(red)
      save_source('#include "late.h"\n' .. LIVE_KERNEL:format(red))
    end
    save "16"
    local program =
      x11:start { support.root .. "/scripts/examples/live.lua", "plasma.cu", "40", "20" }
    local function await_error(text, start)
      screen.await(function()
        return program:errors():find(text, start or 1, true) ~= nil
      end, true)
    end
    x11:grab "plasma.cu"
    await_error "late.h"
    support.write_file(x11.folder .. "/late.h", "")
    x11:xdotool "mousemove 20 10 mousedown 1"
    x11:await_colours({ { 19, 2 }, { 20, 2 } }, { "10ffff", "1000ff" })
    save "second_mistake"
    await_error "second_mistake"
    x11:xdotool "mouseup 1"
    x11:await_colours({ { 19, 2 }, { 20, 2 } }, { "10ff00", "100000" })
    save "32"
    x11:await_colours({ { 20, 2 } }, { "200000" })
    if gpu.device().platform == "cpu" then
      local render = "__global__ void render(volatile unsigned *image, int pressed) { %s }"
      local endless, before = render:format "while (!pressed) image[1] = 1;", #program:errors()
      save_source(endless)
      await_error("still running", before + 1)
      save_source(render:format "image[0] = 0xff332211;")
      x11:await_colours({ { 0, 0 } }, { "112233" })

      -- The second save is meant to come while the first compiles, which the header prolongs.
      save_source("#include <cooperative_groups.h>\n" .. endless)
      gpu.sleep(0.1)
      save_source(render:format "image[0] = 0xff665544;")
      x11:await_colours({ { 0, 0 } }, { "445566" })
    end
    x11:xdotool "keydown Escape"
    lu.assertEquals(program:finish(), 0, program:errors())
  end)
end

function T.test_live_names_a_missing_file()
  support.need_command()
  local result = support.gpulua { support.root .. "/scripts/examples/live.lua", "typo.cu" }
  lu.assertEquals(
    { result.code, result.err },
    { 1, "cannot read typo.cu: No such file or directory\n" }
  )
end

function T.test_the_mouse_stirs_ink_into_the_fluid()
  support.need_command()
  screen.with(function(x11)
    local program = x11:start { support.root .. "/scripts/examples/fluid.lua", "32" }
    x11:grab "fluid"
    local function await_ink(x, y, expected)
      screen.await(function()
        local is_dark = x11:colours({ { x, y } })[1]:find "^[0-3].[0-3].[0-3].$"
        return not is_dark
      end, expected)
    end
    await_ink(100, 310, true) -- from a jet
    x11:xdotool "mousemove 490 70 mousedown 1 keydown space"
    await_ink(100, 310, false)
    x11:xdotool "keyup space"
    await_ink(490, 70, true)
    x11:xdotool "keydown Escape"
    lu.assertEquals({ program:finish(), program:errors() }, { 0, "" })
  end)
end

return T
