-- A window that is drawn in the terminal.

local emulator = require "terminal.emulator"
local support = require "support"
local lu, contains, assert_colour = support.luaunit, support.assert_contains, emulator.assert_colour

local T = {}

local KITTY = { kitty = true }
local RED, GREEN, BLUE, WHITE = { 255, 0, 0 }, { 0, 255, 0 }, { 0, 0, 255 }, { 255, 255, 255 }

-- The window is 80 by 40 pixels, so it takes 16 columns, and the rows from 20 to 23. Its image is 20
-- by 10, with a colour in each quarter.
local OPEN = [[
  local top = (("\255\0\0"):rep(10) .. ("\0\255\0"):rep(10)):rep(5)
  local bottom = (("\0\0\255"):rep(10) .. ("\255\255\255"):rep(10)):rep(5)
  image = gpu.frombytes(top .. bottom, "uint8"):reshape { 10, 20, 3 }
  window = gpu.window(80, 40, { title = "a\27[2Jb" })
]]
local LOOP = OPEN .. "while window:show(image) do end print 'closed'"

local function await_picture(t)
  local count = #t.pictures
  return t:await("a picture", function()
    return t.pictures[count + 1]
  end)()
end

local function assert_quarters(picture, width, height)
  lu.assertEquals({ picture.width, picture.height }, { width, height })
  assert_colour(picture.at(width // 2 - 1, height // 2 - 1), RED)
  assert_colour(picture.at(width - 1, 0), GREEN)
  assert_colour(picture.at(0, height - 1), BLUE)
  assert_colour(picture.at(width // 2, height // 2), WHITE)
end

local function assert_restored(t, what)
  lu.assertEquals({ t.changed_modes, t.last_scrolling_row }, { {} }, what)
  lu.assertTrue(t.process and t:is_ordinary() or t.was_left_ordinary, what)
end

local function check_pixels(kind)
  emulator.with(kind, { "-e", LOOP }, {}, function(t)
    assert_quarters(await_picture(t), 80, 40)
    await_picture(t)
    contains(t:expect "Ctrl-D closes", "a [2Jb")
    lu.assertEquals({ t.picture_row, t:is_ordinary() }, { 20, false })
    t:await("the scrolling region", function()
      return t.last_scrolling_row == 19
    end)

    t:resize(30, 8, 300, 40)
    t:expect(kind.kitty and "\27[29A" or "\27[29A\27[2J") -- the old pixels have scrolled away
    t:await("a smaller picture", function()
      return t.picture_row == 28
    end)
    assert_quarters(t.pictures[#t.pictures](), 40, 20)

    t:send "\4"
    t:expect "closed"
    lu.assertEquals(t:finish(), 0)
    assert_restored(t)
    lu.assertNil(next(t.kitty_ids, (next(t.kitty_ids))), "only the last picture stays")
  end)
end

function T.test_pixels_in_kitty()
  check_pixels(KITTY)
end

function T.test_pixels_in_sixel()
  emulator.need_sixel()
  check_pixels { sixel_colours = 256 }
end

-- The picture takes all the room: 19 rows, from the fifth, and 76 columns.
function T.test_cells_in_a_terminal_that_never_answers()
  local env = { COLORTERM = "truecolor", GPULUA_GRAPHICS = "cells" }
  emulator.with(
    { is_silent = true },
    { "-e", OPEN .. "window:show(image)" },
    { env = env },
    function(t)
      lu.assertEquals(t:finish(), 0)
      lu.assertEquals({ t.cells["5,1"], t.cells["14,39"] }, { { RED, RED }, { GREEN, WHITE } })
      lu.assertEquals({ t.cells["23,38"], t.cells["23,77"] }, { { BLUE, BLUE } })
      assert_restored(t)
    end
  )
end

local REPORT = OPEN
  .. [[
  while window:show(image) do
    local mouse, words = window.mouse, {}
    for _, name in ipairs { "left", "middle", "right" } do
      words[#words + 1] = mouse[name] and name or nil
    end
    for name in ("ctrl shift alt a space enter escape up f1 f5 delete"):gmatch "%S+" do
      words[#words + 1] = window:key(name) and "key " .. name or nil
    end
    local state = ("<%d,%d,%d %s>"):format(mouse.x, mouse.y, mouse.wheel, table.concat(words, " "))
    if state ~= last then print(state) end
    last = state
  end]]

function T.test_the_mouse_and_the_keys()
  emulator.with(KITTY, { "-e", REPORT }, {}, function(t)
    await_picture(t)
    for _, step in ipairs {
      { "\27[<35;9;22M", "<10,6,0 >" },
      { "\27[<0;1;20M", "<0,1,0 left>" },
      { "\27[<32;99;24M", "<19,9,0 left>" },
      { "\27[<0;3;1m\27[<2;3;1M", "<3,0,0 right>" },
      { "\27[<2;1;1m\27[<64;1;1M\27[<64;1;1M\27[<65;1;1M", "<0,0,1 >" },
      { "\27[<1;1;1M\27[<1;1;1m", "middle>" },
      { " ", "key space>" },
      { "\r", "key enter>" },
      { "A", "key a>" },
      { "\27", "key escape>" },
      { "\27[A", "key up>" },
      { "\27OP", "key f1>" },
      { "\27[15~", "key f5>" },
      { "\27[3;5~", "key ctrl" },
      { "\27a", "key alt" },
    } do
      t:send(step[1])
      t:expect(step[2])
    end
  end)
  emulator.with({ kitty = true, mouse_in_pixels = true }, { "-e", REPORT }, {}, function(t)
    await_picture(t)
    t:send "\27[<35;14;220M"
    t:expect "<3,7,0 >"
    t:send "\27[<35;-14;220M"
    t:expect "<0,7,0 >"
  end)
end

function T.test_a_slow_terminal_gets_only_the_newest_frame()
  local code = OPEN
    .. [[
    while window:show(image) and not window:key "space" do end
    for level = 1, 10 do window:show(gpu.array({ { { 5 * level, 0, 0, 51 } } }, "uint8")) end
    print "shown"
    repeat gpu.sleep(0.01) until window:key "enter"]]
  emulator.with(KITTY, { "-e", code }, {}, function(t)
    await_picture(t)
    t.is_slow = true
    local questions = t.questions
    t:await("an unanswered frame", function()
      return t.questions > questions
    end)
    local count, start = #t.pictures, os.time()
    t:send " "
    t:expect "shown"
    lu.assertTrue(#t.pictures <= count + (os.time() - start + 1) // 4, "frames were queued")
    t.is_slow = false
    t:reply "\27[?62c"
    t:await("the newest frame", function()
      return t.pictures[#t.pictures]().at(0, 0)[1] == 10
    end)
  end)
end

-- Each script ends by itself, or else through Ctrl-C or the signal that is sent.
function T.test_the_terminal_is_restored_however_the_program_ends()
  local catching = [[
    pcall(function() print "first" gpu.sleep(1000) end)
    print "second" gpu.sleep(1000)]]
  for _, case in ipairs {
    { "error 'mine'", code = 1 },
    { "os.exit(7)", code = 7 },
    { "print 'go' while window:show(image) do end", interrupt_at = { "go" }, code = 1 },
    { catching, interrupt_at = { "first", "second" }, code = 130 },
    { "gpu.sleep(1000)", signal = "TERM", code = 143 },
    { "while window:show(image) do end", signal = "ABRT", code = 134 },
  } do
    local options = { shell = "ulimit -c 0; exec %s" }
    emulator.with(KITTY, { "-e", OPEN .. "window:show(image) " .. case[1] }, options, function(t)
      assert_quarters(await_picture(t), 80, 40)
      if case.signal then
        support.shell(("kill -%s %d"):format(case.signal, t.process))
      end
      for _, text in ipairs(case.interrupt_at or {}) do
        t:expect(text .. "\r\n")
        t:send "\3"
      end
      lu.assertEquals(t:finish(), case.code, case[1])
      assert_restored(t, case[1])
    end)
  end
end

local SUSPENDING = 'set -m; %s; echo suspended; read -r line; echo "<$line>"; fg'

local function suspend_and_resume(t)
  t:send "\26"
  t:expect "suspended"
  assert_restored(t)
  t:send "mine\n"
  t:expect "<mine>" -- no reply or report has reached the shell
  assert_quarters(await_picture(t), 80, 40)
  lu.assertEquals({ t.changed_modes["1003"], t:is_ordinary() }, { true, false })
end

function T.test_suspending()
  emulator.with(KITTY, { "-e", LOOP }, { shell = SUSPENDING }, function(t)
    await_picture(t)
    suspend_and_resume(t)
    t:send "\4"
    lu.assertEquals(t:finish(), 0)
    assert_restored(t)
  end)
end

function T.test_continuing_while_the_window_tries_to_resume()
  local result = support.shell(support.quote(support.build .. "/tests/continuing"))
  lu.assertEquals(result.code, 0, result.err)
end

function T.test_under_watch()
  local folder = support.folder()
  support.write_file(folder .. "/main.lua", LOOP)
  emulator.with(
    KITTY,
    { "--watch", "main.lua" },
    { folder = folder, shell = SUSPENDING },
    function(t)
      await_picture(t)
      suspend_and_resume(t)
      support.write_file(folder .. "/main.lua", "print 'plain'")
      t:expect("plain", "waiting for a change")
      assert_restored(t)
      support.write_file(folder .. "/main.lua", LOOP)
      await_picture(t)
      t:send "\3"
      t:finish()
      assert_restored(t)
    end
  )
end

function T.test_the_prompt_has_the_terminal_between_entries()
  emulator.with(KITTY, { "-i", "-e", OPEN }, {}, function(t)
    t:prompt()
    for count = 1, 2 do
      contains(t:enter "window:show(image)", "true")
      assert_quarters(t.pictures[count](), 80, 40)
      lu.assertEquals({ t.changed_modes, t.last_scrolling_row }, { { ["2004"] = true } })
    end
    contains(t:enter "other = gpu.window(8, 8) window:show(image)", "only one window at a time")
    t:send "\4"
    lu.assertEquals(t:finish(), 0)
    assert_restored(t)
  end)
end

function T.test_reading_takes_the_terminal_back()
  local code = OPEN
    .. [[
    local clear = gpu.full({ 1, 1 }, { 0, 255, 0, 0 }, "uchar4")
    for _, read in ipairs { io.read, io.lines(), function() return io.stdin:read() end, io.read } do
      window:show(clear)
      print(("<%s>"):format(read()))
    end]]
  emulator.with(KITTY, { "-e", code }, {}, function(t)
    for count, step in ipairs {
      { "a\n", "<a>" },
      { "b\n", "<b>" },
      { "\4", "<nil>" },
      { "\3\n", "interrupted" }, -- the line ends a read that had not begun at the Ctrl-C
    } do
      t:await("a picture, and then the terminal", function()
        return t.pictures[count] and t:is_ordinary()
      end)
      t:send(step[1])
      t:expect(step[2])
    end
    assert_colour(t.pictures[1]().at(0, 0), GREEN)
    lu.assertEquals(t:finish(), 1)
    assert_restored(t)
  end)
end

function T.test_a_terminal_that_goes_away_closes_the_window()
  local folder = support.folder()
  local code = LOOP .. " io.open('ended', 'w'):write(image[1][1][1]):close()"
  local shell = "trap '' HUP; %s; :" -- the shell is what is killed
  emulator.with(KITTY, { "-e", code }, { folder = folder, shell = shell }, await_picture)
  local deadline = os.time() + 120
  while support.shell("cat " .. support.quote(folder .. "/ended")).out ~= "255" do
    lu.assertTrue(os.time() < deadline, "the script did not end")
    require("gpulua").sleep(0.05)
  end
end

function T.test_where_there_can_be_no_window()
  local open = { "-e", "gpu.window(8, 8)" }
  local result = support.gpulua(open, { env = { GPULUA_WINDOW = "terminal" } })
  lu.assertEquals(result.out, "")
  contains(result.err, "(command line):1:", "standard output, which is not a terminal")
  emulator.with(KITTY, open, { env = { TERM = "dumb" } }, function(t)
    t:expect "TERM is dumb"
  end)
  emulator.with(KITTY, open, { shell = "set -m; %s & wait" }, function(t)
    t:expect "in the terminal's foreground"
  end)
end

return T
