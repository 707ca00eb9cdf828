-- What a:show() prints, captured from another process.

local gpu = require "gpulua"
local support = require "support"
local lu, quote = support.luaunit, support.quote

local T = {}

-- The lines that `expression:show()` prints to a file, for a screen of that size.
local function shown(expression, columns, rows)
  local env = { COLUMNS = tostring(columns or 80), LINES = tostring(rows or 24) }
  local result = support.gpulua({ "-e", ("(%s):show()"):format(expression) }, { env = env })
  lu.assertEquals({ result.err, result.code }, { "", 0 })
  lu.assertNil(result.out:find "[^\n -~]", "not plain ASCII")
  local lines = {}
  for line in result.out:gmatch "[^\n]+" do
    lines[#lines + 1] = line
  end
  return lines
end

-- What `expression:show()` prints to a terminal of 40 columns and 12 rows.
local function on_terminal(expression, variables)
  lu.skipIf(support.shell("script --version").code ~= 0, "needs util-linux's script")
  local line = ("stty cols 40 rows 12; env -u NO_COLOR -u COLORTERM GPULUA_GRAPHICS=cells TERM=xterm %s %s --device cpu -e %s"):format(
    variables or "",
    quote(support.command),
    quote(("(%s):show()"):format(expression))
  )
  return support.shell(("script -qec %s /dev/null"):format(quote(line))).out
end

local function count(lines, pattern)
  return select(2, table.concat(lines, "\n"):gsub(pattern, ""))
end

-- Source for an array of zeros with some elements set.
local function sparse(shape, assignments)
  return ("(function() local a = gpu.zeros(%s) %s return a end)()"):format(shape, assignments)
end

function T.test_a_line_plot()
  lu.assertEquals(shown("gpu.array { 0, 1, 2, 3, 2, 1, 0 }", 22, 8), {
    "float32[7]  min 0  max 3",
    "3 |   *",
    "  |  * *",
    "  | *   *",
    "0 |*     *",
    "  +-------",
    "   1     7",
  })
end

function T.test_a_plot_keeps_single_spikes()
  local lines = shown(sparse(3000001, "a[1500000] = 9 a[3000001] = -9"))
  lu.assertEquals(lines[1], "float32[3000001]  min -9  max 9")
  lu.assertStrMatches(lines[2], " 9 | +%*")
  lu.assertStrMatches(lines[#lines - 2], "%-9 | +%*")
  lu.assertEquals(#lines[#lines - 2], #lines[#lines - 1])
end

function T.test_a_long_plot_finds_a_value_wherever_it_lies()
  for at = 1001, 1009 do
    local lines =
      shown(sparse(9999, ("a[%d], a[%d], a[%d] = 3, -2, 0 / 0"):format(at, at + 2000, at + 4000)))
    lu.assertEquals(lines[1], "float32[9999]  min -2  max 3  1 NaN (N)")
  end
end

function T.test_a_plot_marks_what_is_not_finite()
  local lines = shown "gpu.array { 1, 0 / 0, 2, math.huge, 3, -math.huge }"
  lu.assertEquals(lines[1], "float32[6]  min 1  max 3  1 NaN (N)  1 +inf (^)  1 -inf (v)")
  lu.assertStrMatches(lines[#lines - 1], "  %+%-+N%-+%^%-+v")
  lu.assertEquals(count(lines, "%*"), 3)
end

function T.test_arrays_without_a_range()
  lu.assertStrMatches(shown("gpu.full(500, 2.5)")[2], "2%.5 |%*+")
  lu.assertEquals(shown("gpu.array { 7 }")[2], "7 |*")
  lu.assertEquals(shown("gpu.full(3, 0 / 0)")[1], "float32[3]  3 NaN (N)")
  lu.assertEquals(shown "gpu.full({ 1, 1 }, 0 / 0)", { "float32[1, 1]  1 NaN (N)", "NNNN", "NNNN" })
  lu.assertEquals(shown "gpu.full({ 1, 1 }, 4)", { "float32[1, 1]  min 4  max 4", "++++", "++++" })
  lu.assertEquals(shown "gpu.zeros { 3, 0 }", { "float32[3, 0]  empty" })
end

function T.test_extreme_ranges()
  local lines = shown "gpu.array({ -1.7e308, 1.7e308 }, 'float64')"
  lu.assertStrMatches(lines[2], " 1%.7e%+308 | +%*+")
  lu.assertStrMatches(lines[#lines - 2], "%-1%.7e%+308 |%*+")
  lu.assertEquals(
    shown("gpu.array({ 1, -1 }, 'int64'):view 'uint64'")[1],
    "uint64[2]  min 1  max 1.84467440737096e+19"
  )
end

function T.test_a_heat_map()
  lu.assertEquals(shown("gpu.range(10):reshape { 2, 5 }", 10, 8), {
    "float32[2, 5]  min 0  max 9",
    "..,,::--==",
    "++**##%%@@",
    "0 .,:-=+*#%@ 9",
  })
end

function T.test_a_heat_map_keeps_single_values()
  local lines =
    shown(sparse("{ 1100, 1000 }", "a[1][1] = 5 a[500][500] = -4 a[1100][1000] = 0 / 0"))
  table.remove(lines, 1)
  table.remove(lines)
  lu.assertEquals({ count(lines, "@"), count(lines, "%."), count(lines, "N") }, { 1, 1, 1 })
  lu.assertEquals({ lines[1]:sub(1, 1), lines[#lines]:sub(-1) }, { "@", "N" })
end

function T.test_images_are_not_stretched_to_their_range()
  lu.assertEquals(shown("gpu.array({ { 0, 85 } }, 'uint8')")[2], "....----")
  lu.assertEquals(shown("gpu.array({ { { 21845, 21845, 21845 } } }, 'uint16')")[2], "----")
  lu.assertEquals(shown("gpu.array { { { 9, 9, 9 }, { 0, 1, 0 } } }")[2], "@@@@++++")
  lu.assertEquals(
    shown("gpu.array({ { { 255, 255, 255, 0 }, { 255, 255, 255, 255 } } }, 'uchar4')")[2],
    "....@@@@"
  )
end

function T.test_an_image_keeps_its_brightness_when_arithmetic_widens_it()
  for _, image in ipairs {
    "gpu.full({ 1, 1, 3 }, 17, 'uint8') * 5.0",
    "gpu.full({ 1, 1, 3 }, 170, 'uint8') * 0.499",
    "gpu.full({ 1, 1, 3 }, 21844, 'uint16') + 1",
    "gpu.full({ 1, 1, 3 }, 4369, 'uint16') * 5.0",
  } do
    lu.assertEquals(shown(image)[2], "----", image)
  end
end

function T.test_highlights_do_not_move_white_and_the_title_says_when_it_has_moved()
  local function lit(value)
    return ("gpu.array { { { 0.33, 0.33, 0.33 }, { %g, %g, %g } } }"):format(value, value, value)
  end
  for _, value in ipairs { 17, 50000 } do
    local title = ("float32[1, 2, 3]  min 0.33  max %g"):format(value)
    lu.assertEquals(shown(lit(value)), { title, "----@@@@", "----@@@@" })
  end
  lu.assertEquals(
    shown "gpu.array({ { { 0, 0, 0 }, { 0, 0, 0 }, { 17, 17, 17 } } }, 'uint8') * 5.0",
    { "float32[1, 3, 3]  min 0  max 85  white 255", "........----", "........----" }
  )
end

function T.test_an_image_whose_alpha_is_all_zero_is_opaque()
  for dtype, level in pairs { uchar4 = 255, float4 = 1 } do
    local lines =
      shown(("gpu.full({ 1, 1 }, { %d, %d, %d, 0 }, %q)"):format(level, level, level, dtype))
    support.assert_contains(lines[1], "alpha 0, drawn opaque")
    lu.assertEquals(lines[2], "@@@@")
  end
end

function T.test_a_flat_buffer_of_pixels_gets_a_hint()
  support.assert_contains(table.remove(shown "gpu.zeros(64 * 64, 'uchar4')"), "reshape")
  lu.assertEquals(count(shown "gpu.zeros({ 64, 64 }, 'uchar4')", "reshape"), 0)
end

-- The array is read in chunks, and here a chunk ends in the middle of a pixel.
function T.test_a_large_image_keeps_its_channels_apart()
  local lines = shown "gpu.full({ 1000, 1500 }, { 0, 255, 0 }, 'uchar3')"
  table.remove(lines, 1)
  lu.assertStrMatches(table.concat(lines), "%++")
end

function T.test_everything_fits_the_screen()
  for _, shape in ipairs {
    "60000",
    "{ 1, 60000 }",
    "{ 60000, 1 }",
    "{ 200, 300 }",
    "{ 1, 20000, 3 }",
    "{ 200, 100, 3 }",
  } do
    local lines = shown(("gpu.range(60000):reshape(%s)"):format(shape), 50, 15)
    lu.assertTrue(#lines > 1 and #lines < 15, shape)
    for _, line in ipairs(lines) do
      lu.assertTrue(#line <= 50, shape)
    end
  end
end

function T.test_output_keeps_its_order()
  local result = support.script "io.write 'before ' gpu.zeros(0):show() io.write 'after'"
  lu.assertEquals(result.out, "before float32[0]  empty\nafter")
end

function T.test_colour_on_a_terminal()
  local image = "gpu.full({ 4, 400 }, { 255, 0, 0 }, 'uchar3')"
  support.assert_contains(on_terminal(image), "\n" .. ("\27[38;5;196m▀"):rep(40) .. "\27[0m\r\n")
  support.assert_contains(on_terminal(image, "COLORTERM=truecolor"), "\27[38;2;255;0;0m▀")
  support.assert_contains(on_terminal "gpu.zeros(100)", "⠒⠒⠒")
  lu.assertNotStrContains(on_terminal(image, "NO_COLOR=1"), "\27")
  lu.assertNotStrContains(on_terminal(image, "TERM=dumb"), "\27")
end

function T.test_what_cannot_be_shown()
  support.assert_raises(function()
    gpu.zeros({ 2, 3, 5 }):show()
  end, "cannot show float32[2, 3, 5]", "a[1]")
  support.assert_raises(function()
    gpu.zeros(2, gpu.compile("struct S { int a; };"):type "S"):show()
  end, "cannot show S[2]", "not numbers")
  support.assert_raises(function()
    gpu.zeros(2, "complex64"):show()
  end, "cannot show complex64[2]", "gpu.abs(a)")
end

return T
