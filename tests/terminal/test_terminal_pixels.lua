-- What a:show() draws in terminals that have real pixels.

local emulator = require "terminal.emulator"
local support = require "support"
local lu, contains, assert_colour = support.luaunit, support.assert_contains, emulator.assert_colour

local T = {}

local KITTY, SIXEL = { kitty = true }, { sixel_colours = 256 }
local VIOLET, TEAL, YELLOW, RED = { 55, 5, 105 }, { 25, 145, 140 }, { 250, 230, 40 }, { 215, 0, 0 }

-- The scripts make their arrays from bytes, which compiles nothing.
local PRELUDE = [[
  local function array(shape, dtype, format, value_at)
    local parts, count = {}, 1
    for _, extent in ipairs(shape) do count = count * extent end
    for i = 0, count - 1 do parts[i + 1] = format:pack(value_at(i)) end
    return gpu.frombytes(table.concat(parts), dtype):reshape(shape)
  end
]]

-- Returns the decoded pictures, and all the output.
local function shown(kind, code, env)
  local pictures, output = {}, nil
  emulator.with(kind, { "-e", PRELUDE .. code }, { env = env }, function(t)
    local code_of_exit = t:finish()
    output = table.concat(t.unread)
    lu.assertEquals({ code_of_exit, t.was_left_ordinary }, { 0, true }, output:sub(-500))
    for i, decode in ipairs(t.pictures) do
      pictures[i] = decode()
    end
  end)
  return pictures, output
end

local function noise(i)
  return (i * i * 7919 + i * 31) // 13 % 256
end

-- The room is 500 by 200 pixels, and the noise takes several chunks.
function T.test_kitty_gets_every_pixel_of_an_image()
  local pictures, output = shown(
    KITTY,
    [[array({ 101, 41, 3 }, "uint8", "B", function(i) return (i * i * 7919 + i * 31) // 13 % 256 end):show()]]
  )
  contains(output, "uint8[101, 41, 3]  min 0  max 255\r\n\27_G", "m=1;")
  lu.assertEquals({ pictures[1].width, pictures[1].height }, { 41, 101 })
  for i = 0, 101 * 41 - 1 do
    local expected = { noise(3 * i), noise(3 * i + 1), noise(3 * i + 2) }
    lu.assertEquals(pictures[1].at(i % 41, i // 41), expected)
  end
end

local function check_colours_and_sizes(kind)
  local pictures, output = shown(
    kind,
    [[
    gpu.array({ { 0, 1 }, { 2, 0 / 0 } }):show()
    gpu.array({ { { 1, 0.5, 0, 1 }, { 1, 1, 1, 0.2 }, { 1 / 0, 0, 0, 1 } } }):show()
    gpu.array({ { 0, 255 } }, "uint8"):show()
    array({ 3, 4000 }, "float32", "f", function(i) return i == 6000 and 1 or 0 end):show()
    array({ 2, 2000, 3 }, "uint8", "B", function(i) return i // 3 % 2 * 200 end):show()
    gpu.array({ { { 9, 200, 90, 0 } } }, "uint8"):show()
    gpu.array({ 1, 2 }):show()]]
  )
  local heat, image, grey, thin, stripes, opaque = table.unpack(pictures)
  lu.assertEquals({ #pictures, heat.width, heat.height, image.width }, { 6, 40, 40, 60 })
  assert_colour(opaque.at(0, 0), { 9, 200, 90 })
  assert_colour(heat.at(19, 19), VIOLET)
  assert_colour(heat.at(20, 0), TEAL)
  assert_colour(heat.at(0, 20), YELLOW)
  assert_colour(heat.at(39, 39), RED)
  contains(output, "float32[2, 2]  min 0  max 2  1 NaN (red)", "float32[2]  min 1  max 2")
  assert_colour(image.at(0, 0), { 255, 128, 0 })
  assert_colour(image.at(20, 0), { 51, 51, 51 })
  assert_colour(image.at(40, 0), RED)
  assert_colour(grey.at(0, 0), { 0, 0, 0 })
  assert_colour(grey.at(39, 19), { 255, 255, 255 })

  -- Reducing keeps a heat map's lone value and its few rows, and averages an image.
  lu.assertEquals({ thin.width, thin.height }, { kind.kitty and 500 or 400, 12 })
  assert_colour(thin.at(thin.width // 2, 4), YELLOW)
  assert_colour(thin.at(thin.width // 2, 3), VIOLET)
  assert_colour(stripes.at(0, 0), kind.kitty and { 100, 100, 100 } or { 80, 80, 80 })
end

function T.test_colours_and_sizes_in_kitty()
  check_colours_and_sizes(KITTY)
end

function T.test_colours_and_sizes_in_sixel()
  emulator.need_sixel()
  check_colours_and_sizes(SIXEL)
end

function T.test_a_sixel_picture_keeps_to_the_terminals_colours()
  emulator.need_sixel()
  local ramps = [[array({ 120, 60, 3 }, "uint8", "B", function(i)
    return ({ i // 180 * 2, i // 3 % 60 * 4, 90 })[i % 3 + 1]
  end):show()]]
  for colours, tolerance in pairs { [256] = 8, [16] = 25 } do
    local picture = shown({ sixel_colours = colours }, ramps)[1]
    lu.assertTrue(picture.colours <= colours)
    -- The picture is dithered, so the mean of a patch is compared.
    for _, corner in ipairs { { 10, 20 }, { 40, 90 } } do
      local x, y, mean = corner[1], corner[2], { 0, 0, 0 }
      for i = 0, 80 do
        for channel, level in ipairs(picture.at(x + i % 9, y + i // 9)) do
          mean[channel] = mean[channel] + level / 81
        end
      end
      assert_colour(mean, { (y + 4) * 2, (x + 4) * 4, 90 }, tolerance)
    end
  end
end

local TWICE = "for _ = 1, 2 do gpu.array({ { 0, 1 } }):show() end"

function T.test_other_terminals_get_cells_and_are_asked_once()
  for _, kind in ipairs { {}, { is_silent = true } } do
    local pictures, output = shown(kind, TWICE, { TERM = "xterm-kitty" })
    lu.assertEquals({ #pictures, select(2, output:gsub("\27%[c", "")) }, { 0, 1 })
    contains(output, "▀")
  end
end

function T.test_the_environment_can_choose()
  local pictures, output = shown(KITTY, TWICE, { GPULUA_GRAPHICS = "kitty" })
  lu.assertEquals(#pictures, 2)
  lu.assertNotStrContains(output, "\27[c")
  lu.assertEquals(#shown(KITTY, TWICE, { GPULUA_GRAPHICS = "cells" }), 0)
  lu.assertNotStrContains(select(2, shown(KITTY, TWICE, { NO_COLOR = "1" })), "\27")
  local catch = "local a = gpu.array { { 0 } } print(pcall(a.show, a))"
  contains(select(2, shown(KITTY, catch, { GPULUA_GRAPHICS = "png" })), "sixel or cells, not 'png'")
end

function T.test_without_libsixel_there_are_cells_and_a_hint()
  local folder = support.folder()
  support.write_file(folder .. "/libsixel.so.1", "not a library")
  local path = folder .. ":" .. (os.getenv "LD_LIBRARY_PATH" or "")
  contains(select(2, shown(SIXEL, TWICE, { LD_LIBRARY_PATH = path })), "▀", "install libsixel1")
end

function T.test_typed_input_is_not_lost()
  local code = "io.read() gpu.array({ { 0, 1 } }):show() print('got', io.read())"
  emulator.with(KITTY, { "-e", code }, {}, function(t)
    t:reply "first\nahead\n"
    t:expect "got\tahead"
  end)
  emulator.with(KITTY, { "-e", code }, {}, function(t)
    t.is_slow = true
    t:reply "first\n"
    t:expect "\27[c"
    t:reply "meanwhile\n\27[?62c"
    t:expect "got\tmeanwhile"
  end)
end

function T.test_a_slow_terminal_can_be_given_longer_to_answer()
  emulator.with(KITTY, { "-e", TWICE }, {}, function(t)
    require("gpulua").sleep(2) -- the emulator answers only while it is being read
    lu.assertEquals({ t:finish(), #t.pictures }, { 0, 2 })
  end)
end

function T.test_a_job_in_the_background_does_not_ask()
  emulator.with(KITTY, { "-e", TWICE }, { shell = "set -m; %s & wait $!" }, function(t)
    lu.assertEquals({ t:finish(), t.questions, #t.pictures }, { 0, 0, 0 })
    contains(table.concat(t.unread), "▀")
  end)
end

return T
