-- Plays a terminal of 24 rows and 100 columns, whose characters are 10 pixels high and 5 wide. It
-- answers questions, and keeps what a real one would: pictures, modes and the scrolling region.

local decoders = require "terminal.decoders"
local support = require "support"
local terminal = require "terminal"
local lu = support.luaunit

local emulator = {}

local function answer_control(t, kind, body)
  local has_sixel = kind.sixel_colours
  if body == "c" then
    t.questions = t.questions + 1
    return not t.is_slow and (has_sixel and "\27[?62;4;22c" or "\27[?62;22c")
  end
  return body == "5n" and "\27[0n"
    or body == "16t" and "\27[6;10;5t"
    or body == "?1016$p" and (kind.mouse_in_pixels and "\27[?1016;1$y" or "\27[?1016;0$y")
    or has_sixel and body == "?1;1;0S" and ("\27[?1;0;%dS"):format(kind.sixel_colours)
    or has_sixel and body == "?1;3;256S" and "\27[?1;3;0S"
    or has_sixel and body == "?2;1;0S" and "\27[?2;0;400;1000S"
end

local function take_control(t, kind, body)
  local answer = not kind.is_silent and answer_control(t, kind, body)
  if answer then
    t:reply(answer)
  end
  local mode, change = body:match "^%?(%d+)([hl])$"
  if mode then
    local is_on_at_first = mode == "7" or mode == "25"
    t.changed_modes[mode] = (change == "h") ~= is_on_at_first or nil
  elseif body:find "^[%d;]*r$" then
    t.last_scrolling_row = tonumber(body:match ";(%d+)")
  elseif body:find "^%d+;1H$" then
    t.row, t.column = tonumber(body:match "%d+"), 1
  elseif body:find "^[34]8;2;" then
    local red, green, blue = body:match ";2;(%d+);(%d+);(%d+)m"
    t.ink[body:sub(1, 1)] = { tonumber(red), tonumber(green), tonumber(blue) }
  end
end

local function add_picture(t, decode)
  t.pictures[#t.pictures + 1] = decode
  t.picture_row = t.row
end

local function take_kitty(t, kind, body)
  local control, text = body:match "^([^;]*);?(.*)"
  local keys = {}
  for key, value in control:gmatch "(%a)=([^,]*)" do
    keys[key] = value
  end
  if keys.a == "q" then
    return kind.kitty and t:reply(("\27_Gi=%s;OK\27\\"):format(keys.i))
  end
  lu.assertTrue(kind.kitty and #text <= 4096)
  if keys.a == "d" then
    t.kitty_ids[keys.i] = nil
    return
  end
  local chunks = t.chunks or { keys = keys }
  chunks[#chunks + 1] = text
  t.chunks = keys.m == "1" and chunks or nil
  if not t.chunks then
    t.kitty_ids[chunks.keys.i or "none"] = true
    add_picture(t, function()
      return decoders.kitty(chunks.keys, table.concat(chunks))
    end)
  end
end

-- Takes the sequence or the text at `at`, and returns the position after it, or nil if it is
-- incomplete.
local function take_one(t, kind, output, at)
  local body, after = output:match("^\27%[([ -?]*[@-~])()", at)
  if body then
    take_control(t, kind, body)
    return after
  end
  local opening = output:match("^\27[_P]", at)
  if opening then
    body, after = output:match("^..([^\27]*)\27\\()", at)
    if body and opening == "\27_" then
      take_kitty(t, kind, body:sub(2))
    elseif body then
      add_picture(t, function()
        return decoders.sixel(body:match "^[%d;]*q(.*)")
      end)
    end
    return after
  end
  body, after = output:match("^([^\27]+)()", at)
  for _ in (body or ""):gmatch "\226" do -- the first byte of a half block
    t.cells[t.row .. "," .. t.column] = { t.ink["3"], t.ink["4"] }
    t.column = t.column + 1
  end
  return after or output:match("^\27[^[]()", at)
end

-- As terminal.with. `kind` says what the terminal has: kitty, sixel_colours, mouse_in_pixels or
-- is_silent. The terminal that `use` gets also has:
--   pictures            a function for each picture, which decodes it
--   picture_row         where the last one was drawn
--   cells               the two colours of each half block, by "row,column"
--   kitty_ids           the set of kitty pictures that have not been deleted
--   changed_modes       the set of modes that are not as they were at first
--   last_scrolling_row  nil while the whole screen scrolls
--   questions           how often it was asked for its attributes
--   is_slow             set it to withhold the answers to that
function emulator.with(kind, words, options, use)
  options.env = options.env or {}
  options.env.GPULUA_WINDOW = options.env.GPULUA_WINDOW or "terminal"
  options.env.GPULUA_TERMINAL_WAIT = kind.is_silent and 1 or terminal.PATIENCE_SECONDS
  terminal.with(words, options, function(t)
    t.pictures, t.cells, t.kitty_ids, t.changed_modes, t.ink = {}, {}, {}, {}, {}
    t.row, t.column, t.questions = 1, 1, 0
    local rest = ""
    function t.on_output(output)
      output = rest .. output
      local at, after = 1, 1
      while after do
        at, after = after, take_one(t, kind, output, after)
      end
      rest = output:sub(at)
    end
    use(t)
  end)
end

function emulator.need_sixel()
  lu.skipIf(not package.loadlib("libsixel.so.1", "*"), "needs libsixel1")
end

-- A sixel colour is a percentage.
function emulator.assert_colour(actual, expected, tolerance)
  for channel = 1, 3 do
    lu.assertAlmostEquals(actual[channel], expected[channel], tolerance or 2)
  end
end

return emulator
