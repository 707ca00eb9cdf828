-- gpu.read and a:save. NumPy, Pillow and PyPNG wrote the fixtures: see fixtures/make.py.

local gpu = require "gpulua"
local support = require "support"
local lu, quote, raises = support.luaunit, support.quote, support.assert_raises
local div, xor = support.div, support.xor

local T = {}

local SCALARS = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
local HEIGHT, WIDTH = 9, 13
local BODY = "struct Body { signed char tag; double mass; float3 at; short grid[2][2]; };"
local SECOND_BODY =
  { tag = -3, mass = 0.5, at = { x = 1, y = 2, z = 3 }, grid = { { 4, 5 }, { 6, 7 } } }

local scratch = support.folder()

local function fixture(name)
  return support.root .. "/tests/fixtures/" .. name
end

local function describe(array)
  return ("%s[%s]"):format(array.dtype, table.concat(array.shape, ", "))
end

local function saved(array, name)
  array:save(scratch .. "/" .. name)
  return scratch .. "/" .. name
end

local function read_bytes(bytes, options)
  local file = assert(io.open(scratch .. "/bytes", "wb"))
  assert(file:write(bytes))
  file:close()
  return gpu.read(scratch .. "/bytes", options)
end

local function refuses(bytes, ...)
  raises(function()
    read_bytes(bytes)
  end, "cannot read " .. scratch .. "/bytes: ", ...)
end

local function listing(folder)
  return support.shell("ls -A " .. quote(folder)).out
end

local function refuses_to_save(array, name, ...)
  local folder = support.folder()
  raises(function()
    array:save(folder .. "/" .. name)
  end, name, ...)
  lu.assertEquals(listing(folder), "")
end

local function npy_of(dictionary, data)
  return "\x93NUMPY\2\0" .. string.pack("<s4", dictionary .. "\n") .. (data or "")
end

local function npy(descr, shape, data, order)
  return npy_of(
    ("{'descr': %s, 'fortran_order': %s, 'shape': %s}"):format(descr, order or "False", shape),
    data
  )
end

local function struct(source, name)
  return gpu.compile(source):type(name)
end

-- Reading .npy

function T.test_every_dtype_is_read_and_written_as_numpy_does()
  for name in SCALARS:gmatch "%S+" do
    local values = name == "bool" and { { false, true, true }, { true, true, true } }
      or { { 0, 1, 2 }, { 3, 100, 127 } }
    local array = gpu.read(fixture(name .. ".npy"))
    lu.assertEquals({ describe(array), array:table() }, { name .. "[2, 3]", values })
    lu.assertEquals(
      support.read_file(saved(gpu.array(values, name), "a.npy")),
      support.read_file(fixture(name .. ".npy"))
    )
  end
end

function T.test_complex_numbers_are_read_and_written_as_numpy_does()
  local array = gpu.read(fixture "complex.npy")
  local one = { re = 1, im = 0 }
  lu.assertEquals({ describe(array), array:table() }, { "complex64[2]", { one, one } })
  lu.assertEquals(
    support.read_file(saved(array, "a.npy")),
    support.read_file(fixture "complex.npy")
  )
end

function T.test_versions_and_orders()
  local dtypes = {
    fortran = "int32",
    fortran_big_endian = "float64",
    version2 = "float32",
    version3 = "float32",
  }
  for name, dtype in pairs(dtypes) do
    local array = gpu.read(fixture(name .. ".npy"))
    lu.assertEquals(describe(array), dtype .. "[2, 3, 4]")
    lu.assertEquals(array:string(), gpu.range(24, dtype):string(), name)
  end
end

function T.test_no_dimensions_and_no_elements()
  local scalar, empty = gpu.read(fixture "scalar.npy"), gpu.read(fixture "empty.npy")
  lu.assertEquals(
    { describe(scalar), scalar[1], describe(empty) },
    { "float64[]", 2.5, "float32[0, 3]" }
  )
  lu.assertEquals(
    support.read_file(saved(scalar, "a.npy")),
    support.read_file(fixture "scalar.npy")
  )
  lu.assertEquals(support.read_file(saved(empty, "a.npy")), support.read_file(fixture "empty.npy"))
  lu.assertEquals(describe(read_bytes(npy("'<f4'", "(3, 0, 2)", "", "True"))), "float32[3, 0, 2]")
end

function T.test_npy_headers_from_other_writers_are_read()
  local header = [[{ "shape" : ( 1L , 2L ), "fortran_order":False,"descr":"=u2" }]]
  lu.assertEquals(read_bytes(npy_of(header, "\1\0\2\0 and more")):table(), { { 1, 2 } })
end

-- Each element's value is its position in the file. The shapes are large enough for several tiles.
function T.test_large_fortran_order()
  for _, shape in ipairs { { 2100, 1, 2100 }, { 3, 1500001, 1 }, { 70, 1000, 67 } } do
    local a, b, c = table.unpack(shape)
    local data = gpu.range(a * b * c, "int32"):string()
    local array = read_bytes(npy("'<i4'", ("(%d, %d, %d)"):format(a, b, c), data, "True"))
    lu.assertEquals(array.shape, shape)
    local bytes = array:string()
    for at = a * b * c - 1, 0, -23 do
      local i, j, k = div(at, b * c), div(at, c) % b, at % c
      assert(string.unpack("<i4", bytes, 4 * at + 1) == i + a * (j + b * k), "wrong element")
    end
  end
end

function T.test_large_view_round_trip()
  local view = gpu.range(3000001, "int32"):slice(2)
  lu.assertTrue(gpu.read(saved(view, "a.npy")):string() == view:string())
end

function T.test_files_are_ordered_with_other_work()
  local double = gpu.kernel "__global__ void twice(int *a) { a[threadIdx.x] *= 2; }"
  local array = gpu.array({ 1, 2, 3 }, "int32")
  gpu.batch(function()
    double { 1, 3, 0, gpu.stream() }(array)
    local path = saved(array, "a.npy")
    array[1] = 7
    lu.assertEquals(gpu.read(path):table(), { 2, 4, 6 })
    lu.assertEquals(gpu.read(saved(array, "a.npy")):table(), { 7, 4, 6 })
  end)
end

function T.test_check_and_profile_see_what_is_read()
  local code = ("print(gpu.read(%q):sum())"):format(fixture "int32.npy")
  lu.assertEquals(support.gpulua { "--check", "-e", code }, { out = "233\n", err = "", code = 0 })
  support.assert_contains(support.gpulua({ "--profile", "-e", code }).err, "upload")
end

function T.test_read_takes_the_device_and_memory_options()
  for _, name in ipairs { "float32.npy", "rgb.png" } do
    lu.assertEquals(gpu.read(fixture(name), { memory = "pinned" }).memory, "pinned")
    lu.assertEquals(gpu.read(fixture(name), { device = "cpu" }).device.platform, "cpu")
    lu.assertEquals(gpu.read(fixture(name)).device, gpu.device())
  end
end

function T.test_every_truncation_is_refused()
  for _, name in ipairs {
    "struct.npy",
    "interlaced.png",
    "palette.png",
    "baseline.jpg",
    "progressive.jpg",
  } do
    local bytes = support.read_file(fixture(name))
    refuses(bytes:sub(1, -2), "truncated")
    for length = 0, #bytes - 1 do
      refuses(bytes:sub(1, length))
    end
  end
end

function T.test_invalid_npy_headers_are_refused()
  refuses(
    npy("'<f4'", "(1000000000000,)", "1234"),
    "truncated",
    "4000000000000 bytes, but 4 follow"
  )
  refuses(npy("'<f4'", "(4294967296, 4294967296)"), "too large")
  refuses(npy("'<f4'", "(99999999999999999999,)"), "too large")
  refuses(npy("'<f4'", "(-1,)"), "a length of 0 or more")
  refuses(npy("'<f4'", "(" .. ("1,"):rep(33) .. ")", "1234"), "32 dimensions")
  refuses(npy("'<f4'", "(1,)", "1234", "0"), "True or False")
  refuses(npy_of "{'descr': '<f4', 'shape': (0,)}", "fortran_order")
  refuses(npy_of "{'descr': '<f4', 'descr': '<f8'}", "extra key 'descr'")
  refuses("\x93NUMPY\2\0\255\255\255\255", "header", "1 MiB")
  refuses("\x93NUMPY\4\0\0\0\0\0", "version is 4.0")
  refuses(npy(("[('a', "):rep(200), "()"), "128 deep")
  refuses(npy("[('a', '<f8', (1000000, 1000000))]", "()"), "structured dtype")
  refuses(npy("[('a', '<f4'), ('a', '<f4')]", "(0,)"), "two fields")
end

function T.test_dtypes_that_only_numpy_has_are_refused()
  refuses(npy("'|O'", "(1,)"), "objects")
  refuses(npy("'<U3'", "(1,)"), "strings")
  refuses(npy("'<M8[ns]'", "(1,)"), "dates")
  refuses(npy("'<f16'", "(1,)"), "astype")
  refuses(npy("[('a', '<f4'), ('b', '>f4')]", "(0,)"), "mix byte orders")
end

-- Vectors and structs

function T.test_vectors_save_with_a_last_axis()
  local array = gpu.read(saved(gpu.array({ { 1, 2, 3 }, { 4, 5, 6 } }, "float3"), "a.npy"))
  lu.assertEquals(
    { describe(array), array:table() },
    { "float32[2, 3]", { { 1, 2, 3 }, { 4, 5, 6 } } }
  )
end

function T.test_structs_are_structured_dtypes()
  local bodies = gpu.zeros(2, struct(BODY, "Body"))
  bodies[2] = SECOND_BODY
  lu.assertEquals(
    support.read_file(saved(bodies, "a.npy")),
    support.read_file(fixture "struct.npy")
  )
  lu.assertEquals(gpu.read(fixture "struct.npy"):table()[2], SECOND_BODY)
  lu.assertEquals(gpu.read(fixture "struct_big_endian.npy"):table()[2], SECOND_BODY)
end

function T.test_a_kernel_takes_structs_from_a_file()
  local grow = gpu.kernel(BODY .. "__global__ void grow(Body *b) { b[1].mass += b[1].at.z; }")
  local bodies = gpu.read(fixture "struct.npy")
  grow { 1, 1 }(bodies)
  lu.assertEquals(bodies[2].mass, 3.5)
end

function T.test_field_names_outside_ascii()
  local array = read_bytes(npy("[('caf\xe9', '|u1')]", "(1,)", "\7"))
  lu.assertEquals(gpu.read(saved(array, "a.npy")):table(), { { ["café"] = 7 } })
end

function T.test_dtypes_that_numpy_lacks_are_not_saved()
  local module =
    gpu.compile "struct P { float *p; }; struct B { int b : 3; }; union U { int i; float f; };"
  refuses_to_save(gpu.zeros(2, "bfloat16"), "a.npy", "bfloat16[2]", 'astype "float32"')
  refuses_to_save(gpu.zeros(2, module:type "P"), "a.npy", "pointer")
  refuses_to_save(gpu.zeros(2, module:type "B"), "a.npy", "bit field")
  refuses_to_save(gpu.zeros(2, module:type "U"), "a.npy", "union")
end

function T.test_live_round_trip_with_numpy()
  lu.skipIf(support.shell("python3 -c 'import numpy'").code ~= 0, "needs python3 with numpy")
  local path = saved(gpu.range(60000, "float64"):reshape { 200, 300 }, "a.npy")
  local program = [[
import sys, numpy as np
a = np.load(sys.argv[1])
assert a.dtype == np.float64 and np.array_equal(a, np.arange(60000).reshape(200, 300))
np.save(sys.argv[1], a.T.astype('>u2'))]]
  local result = support.shell("python3 - " .. quote(path), program)
  lu.assertEquals(result.code, 0, result.err)
  local array = gpu.read(path)
  lu.assertEquals(
    { describe(array), array[1][2], array[300][200] },
    { "uint16[300, 200]", 300, 59999 }
  )
end

-- Images

local function pattern(y, x, c)
  return 11 * y + 7 * x + 20 * c
end

local function assert_image(image, channels, expected, tolerance, dtype)
  lu.assertEquals(
    describe(image),
    ("%s[%d, %d%s]"):format(
      dtype or "uint8",
      HEIGHT,
      WIDTH,
      channels > 1 and ", " .. channels or ""
    )
  )
  for i, sample in ipairs(image:reshape(-1):table()) do
    local pixel, c = div(i - 1, channels), (i - 1) % channels
    lu.assertAlmostEquals(sample, expected(div(pixel, WIDTH), pixel % WIDTH, c), tolerance or 0)
  end
end

function T.test_every_kind_of_png()
  local kinds = {
    grey = 1,
    grey_alpha = 2,
    rgb = 3,
    rgba = 4,
    interlaced = 3,
    palette = 3,
    palette_alpha = 4,
  }
  for name, channels in pairs(kinds) do
    local image = gpu.read(fixture(name .. ".png"))
    assert_image(image, channels, pattern)
    assert_image(gpu.read(saved(image, "a.png")), channels, pattern)
  end
  assert_image(gpu.read(fixture "grey2.png"), 1, function(y, x)
    return pattern(y, x, 0) % 4 * 85
  end)
end

local function deep_pattern(y, x, c)
  return c == 3 and 65535 or 257 * pattern(y, x, c) + ({ 128, 100, 1 })[c + 1]
end

function T.test_sixteen_bit_images()
  local function read(name, dtype, channels)
    return gpu.read(fixture(name), { dtype = dtype, channels = channels })
  end
  local image = read("rgb16.png", "uint16")
  assert_image(image, 3, deep_pattern, 0, "uint16")
  assert_image(gpu.read(saved(image, "a.png"), { dtype = "uint16" }), 3, deep_pattern, 0, "uint16")
  assert_image(read("rgb16.png", "uint16", 4), 4, deep_pattern, 0, "uint16")
  assert_image(read("rgb16.png", "uint16", 1), 1, function(y, x)
    return 0.299 * deep_pattern(y, x, 0)
      + 0.587 * deep_pattern(y, x, 1)
      + 0.114 * deep_pattern(y, x, 2)
  end, 0.6, "uint16")
  assert_image(read("rgb16.png", "uint8"), 3, pattern)
  assert_image(read("rgba.png", "uint16"), 4, function(y, x, c)
    return 257 * pattern(y, x, c)
  end, 0, "uint16")
  local edges = saved(gpu.array({ { 0, 128, 129, 65535 } }, "uint16"), "a.png")
  lu.assertEquals(gpu.read(edges, { dtype = "uint8" }):table(), { { 0, 0, 1, 255 } })
end

function T.test_lossy_image_conversions_give_a_warning()
  support.need_command()
  local function warnings(code)
    local result = support.script(code:format(fixture "rgb16.png"))
    lu.assertEquals(result.code, 0, result.err)
    return result.err
  end
  support.assert_contains(
    warnings "assert(tostring(gpu.read(%q).dtype) == 'uint8')",
    "rgb16.png has 16 bits",
    '"uint16"'
  )
  lu.assertEquals(warnings "gpu.read(%q, { dtype = 'uint8' })", "")
  lu.assertEquals(
    warnings [[
      gpu.array { { -0.1, 0.25, 7, 0 / 0, math.huge } }:save "a.png"
      assert(gpu.read "a.png":string() == "\0\64\255\0\255")]],
    "gpulua: a.png: 4 of 5 values were NaN or outside 0 to 1, and were clamped\n"
  )
  lu.assertEquals(warnings "gpu.array { { -0.001, 1.001 } }:save 'a.png' gpu.read 'a.png'", "")
end

function T.test_a_jpeg_with_zeros_in_its_unused_fields()
  local jpeg = support.read_file(fixture "baseline.jpg")
  local scan = jpeg:find("\xff\xda", 1, true)
  local fields = scan + 2 + string.unpack(">I2", jpeg, scan + 2) - 3
  lu.assertEquals(jpeg:sub(fields, fields + 2), "\0\63\0")
  assert_image(read_bytes(jpeg:sub(1, fields) .. "\0" .. jpeg:sub(fields + 2)), 3, pattern, 3)
end

function T.test_every_kind_of_jpeg()
  for name, channels in pairs { baseline = 3, progressive = 3, cmyk = 3, grey = 1 } do
    assert_image(gpu.read(fixture(name .. ".jpg")), channels, pattern, 3)
  end
  for orientation = 2, 8 do
    assert_image(gpu.read(fixture(("orientation%d.jpg"):format(orientation))), 1, pattern, 2)
  end
end

function T.test_channels_convert()
  assert_image(gpu.read(fixture "rgba.png", { channels = 3 }), 3, pattern)
  assert_image(gpu.read(fixture "rgb.png", { channels = 4 }), 4, function(y, x, c)
    return c == 3 and 255 or pattern(y, x, c)
  end)
  assert_image(gpu.read(fixture "grey_alpha.png", { channels = 4 }), 4, function(y, x, c)
    return pattern(y, x, div(c, 3))
  end)
  assert_image(gpu.read(fixture "rgb.png", { channels = 1 }), 1, function(y, x)
    return 0.299 * pattern(y, x, 0) + 0.587 * pattern(y, x, 1) + 0.114 * pattern(y, x, 2)
  end, 0.5)
end

function T.test_floats_and_vectors_save_as_images()
  for _, dtype in ipairs { "float16", "bfloat16", "float32", "float64" } do
    local image = gpu.array({ { 0, 0.25, 1 } }, dtype)
    lu.assertEquals(gpu.read(saved(image, "a.png")):table(), { { 0, 64, 255 } })
  end
  local pixels = { { { 1, 2, 3, 4 }, { 5, 6, 7, 8 } } }
  lu.assertEquals(gpu.read(saved(gpu.array(pixels, "uchar4"), "a.PNG")):table(), pixels)
  lu.assertEquals(
    gpu.read(saved(gpu.array({ { true, false } }, "bool"), "a.png")):table(),
    { { 255, 0 } }
  )
end

function T.test_an_image_wider_than_a_chunk()
  local image = gpu.range(1100000, "int32"):view("uint8"):reshape { 1, 1100000, 4 }
  local path = saved(image, "a.png")
  lu.assertTrue(gpu.read(path):string() == image:string())
  lu.assertEquals(
    gpu.read(path, { channels = 3 })[1][1100000]:table(),
    { string.pack("<i3", 1099999):byte(1, 3) }
  )
end

function T.test_arrays_that_are_not_images_are_not_saved_as_png()
  refuses_to_save(gpu.zeros(4), "a.png", "{ height, width }")
  refuses_to_save(gpu.zeros { 2, 2, 5 }, "a.png", "1 to 4 channels")
  refuses_to_save(gpu.zeros({ 2, 2 }, "int32"), "a.png", "uint8", "astype")
  refuses_to_save(gpu.zeros { 0, 2 }, "a.png", "empty")
  refuses_to_save(gpu.zeros { 2, 2 }, "a.jpg", ".npy or .png")
end

local function png_chunk(body)
  local crc = 0xffffffff
  for i = 1, #body do
    crc = xor(crc, body:byte(i))
    for _ = 1, 8 do
      crc = xor(div(crc, 2), crc % 2 * 0xedb88320)
    end
  end
  return string.pack(">I4", #body - 4) .. body .. string.pack(">I4", xor(crc, 0xffffffff))
end

function T.test_images_that_lie_about_their_size()
  local png, jpeg = support.read_file(fixture "rgb.png"), support.read_file(fixture "baseline.jpg")
  local function resized_png(side)
    return png:sub(1, 8)
      .. png_chunk("IHDR" .. string.pack(">I4I4", side, side) .. png:sub(25, 29))
      .. png:sub(34)
  end
  local function resized_jpeg(side)
    local frame = jpeg:find("\xff\xc0", 1, true)
    return jpeg:sub(1, frame + 4) .. string.pack(">I2I2", side, side) .. jpeg:sub(frame + 9)
  end
  for _, resized in ipairs { resized_png, resized_jpeg } do
    refuses(resized(32769), "32769 x 32769", "2^30 pixels")
    refuses(resized(100), "corrupt")
  end
  refuses(resized_png(32768), "truncated")
end

function T.test_every_damaged_byte_of_a_png_is_noticed()
  local png = support.read_file(fixture "palette_alpha.png")
  for i = 5, #png do
    refuses(png:sub(1, i - 1) .. string.char(xor(png:byte(i), 4)) .. png:sub(i + 1), "corrupt")
  end
end

-- Paths and arguments

function T.test_the_format_comes_from_the_contents()
  local path = support.write_file(scratch .. "/picture.npy", support.read_file(fixture "rgb.png"))
  assert_image(gpu.read(path), 3, pattern)
  refuses("", "empty")
  refuses("1, 2, 3\n", "not a .npy, .npz, .safetensors, PNG or JPEG")
  refuses("PK\3\4....", "ZIP directory")
end

function T.test_bad_arguments()
  local function refuses_to_read(path, options, ...)
    raises(function()
      gpu.read(path, options)
    end, ...)
  end
  support.shell("mkfifo " .. quote(scratch .. "/pipe"))
  refuses_to_read(scratch .. "/missing.npy", nil, "missing.npy", "No such file")
  refuses_to_read(scratch, nil, "folder")
  refuses_to_read(scratch .. "/pipe", nil, "not a regular file")
  refuses_to_read(7, nil, "the path must be a string")
  refuses_to_read(fixture "rgb.png", { chanels = 1 }, "did you mean 'channels'")
  refuses_to_read(fixture "rgb.png", { channels = 5 }, "from 1 to 4")
  refuses_to_read(fixture "int8.npy", { channels = 1 }, "'channels' is for images")
  refuses_to_read(fixture "int8.npy", { dtype = "uint8" }, "'dtype' is for images")
  refuses_to_read(fixture "rgb.png", { dtype = "float" }, "uint8 or uint16, not float32")
  local freed = gpu.zeros(1)
  freed:free()
  raises(function()
    freed:save(scratch .. "/a.npy")
  end, "freed")
end

local function run_from(current, home, text)
  return support.gpulua({ support.write_file(home .. "/script.lua", text) }, { folder = current })
end

function T.test_reading_looks_beside_the_script_until_a_save()
  local home, current = support.folder(), support.folder()
  gpu.array({ 1 }):save(home .. "/a.npy")
  local text =
    [[print(gpu.read "a.npy"[1]) gpu.array { 3 }:save "./a.npy" print(gpu.read "a.npy"[1])]]
  local result = run_from(current, home, text)
  lu.assertEquals(result.out, ("%s\n%s\n"):format(1.0, 3.0), result.err)
  lu.assertEquals({ gpu.read(home .. "/a.npy")[1], gpu.read(current .. "/a.npy")[1] }, { 1, 3 })
end

function T.test_a_path_that_matches_two_different_files_is_refused()
  local device_function = "__device__ int f() { return %d; }"
  local cases = {
    { "a.npy", npy("'|u1'", "(1,)", "%d"), "gpu.read 'a.npy'" },
    { "f.cu", device_function, "gpu.load 'f.cu'" },
    { "f.cu", device_function, "gpu.compile('__global__ void k() {}', { link = 'f.cu' })" },
    { "inc/lib/f.h", device_function, "gpu.compile('#include <lib/f.h>', { include = 'inc' })" },
    not support.is_luajit and { "part.lua", "return %d", "require 'part'" } or nil,
  }
  for _, case in ipairs(cases) do
    local name, contents, code = case[1], case[2], case[3]
    local home, current = support.folder(), support.folder()
    local beside = support.write_file(home .. "/" .. name, (contents:gsub("%%d", "1")))
    local other = support.write_file(current .. "/" .. name, (contents:gsub("%%d", "1")))
    support.write_file(home .. "/inc/notes.txt", "only headers count")
    support.write_file(current .. "/inc/notes.txt", "in an include folder")
    lu.assertEquals(run_from(current, home, code).err, "")
    support.write_file(other, (contents:gsub("%%d", "2")))
    support.assert_contains(run_from(current, home, code).err, "is ambiguous", beside, other)
    lu.assertEquals(run_from(home, home, code).err, "")
  end
end

function T.test_a_struct_that_could_not_be_read_back_is_not_saved()
  local many = support.list_of(4097, function(i)
    return "f" .. i
  end)
  local mod = gpu.compile(([[
    struct Largest { char bytes[4 << 20]; };
    struct Large { char bytes[(4 << 20) + 1]; };
    struct Many { char %s; };]]):format(table.concat(many, ", ")))
  lu.assertEquals(
    gpu.read(saved(gpu.zeros(2, mod:type "Largest"), "a.npy")).dtype,
    mod:type "Largest"
  )
  refuses_to_save(gpu.zeros(1, mod:type "Large"), "a.npy", "could not read it back", "4194304")
  refuses_to_save(gpu.zeros(1, mod:type "Many"), "a.npy", "could not read it back", "4096 fields")
end

function T.test_floats_that_run_to_255_are_not_saved_as_white()
  refuses_to_save(gpu.array { { 0, 128, 255 } }, "a.png", "whole numbers up to 255", "astype")
  lu.assertEquals(gpu.read(saved(gpu.array { { 0, 1 } }, "a.png")):table(), { { 0, 255 } })
end

function T.test_unusual_names()
  for _, name in ipairs { "données à l'été 100%s.npy", ("n"):rep(251) .. ".npy" } do
    lu.assertEquals(gpu.read(saved(gpu.array { 5 }, name))[1], 5)
  end
end

-- Replacing a file

function T.test_a_save_keeps_permissions_and_links()
  local folder = support.folder()
  support.shell(("cd %s && mkdir real && ln -s real/a.npy link.npy"):format(quote(folder)))
  gpu.array({ 1 }):save(folder .. "/link.npy")
  support.shell(("chmod 640 %s/real/a.npy"):format(quote(folder)))
  local old = assert(io.open(folder .. "/real/a.npy", "rb"))
  gpu.array({ 2 }):save(folder .. "/link.npy")
  lu.assertEquals(old:read("a"):sub(-4), string.pack("<f", 1))
  old:close()
  lu.assertEquals(gpu.read(folder .. "/real/a.npy")[1], 2)
  local facts =
    support.shell(("cd %s && readlink link.npy && stat -c %%a real/*"):format(quote(folder)))
  lu.assertEquals(facts.out, "real/a.npy\n640\n")
end

function T.test_a_save_to_a_path_that_cannot_be_a_file_is_refused()
  refuses_to_save(gpu.zeros(1), "missing/a.npy", "No such file")
  local folder = support.folder()
  support.shell(
    ("cd %s && mkdir folder.npy && mkfifo pipe.npy && ln -s loop.npy loop.npy"):format(
      quote(folder)
    )
  )
  for name, cause in pairs {
    folder = "it is a folder",
    pipe = "not a regular file",
    loop = "symbolic links",
  } do
    raises(function()
      gpu.zeros(1):save(("%s/%s.npy"):format(folder, name))
    end, cause)
  end
  lu.assertEquals(listing(folder), "folder.npy\nloop.npy\npipe.npy\n")
end

function T.test_a_read_only_file_is_left_alone()
  local path = support.write_file(support.folder() .. "/a.npy", "old")
  lu.skipIf(
    support.shell(("chmod 444 %s && test -w %s"):format(quote(path), quote(path))).code == 0,
    "root may write"
  )
  raises(function()
    gpu.zeros(1):save(path)
  end, "Permission denied")
  lu.assertEquals(support.read_file(path), "old")
end

-- A limit on the size of files simulates a full disk.
function T.test_a_failed_write_leaves_the_old_file()
  support.need_command()
  for _, name in ipairs { "a.npy", "a.png" } do
    local folder = support.folder()
    support.write_file(folder .. "/" .. name, "old")
    local script = [[
      local noise = {}
      for i = 1, 2 ^ 16 do noise[i] = math.random(0) end
      gpu.array(noise, "int64"):view "uint8":reshape { 512, -1 }:save(%q)]]
    local line = "cd %s && ulimit -f 64 && %s --no-isolate --device cpu -"
    local result =
      support.shell(line:format(quote(folder), quote(support.command)), script:format(name))
    lu.assertEquals(result.code, 1)
    support.assert_contains(result.err, "cannot write " .. name, "File too large")
    lu.assertEquals(
      { listing(folder), support.read_file(folder .. "/" .. name) },
      { name .. "\n", "old" }
    )
  end
end

function T.test_an_old_file_stays_until_the_new_one_is_on_the_disk()
  support.need_command()
  local folder = support.folder()
  support.build_library(
    folder .. "/disk.so",
    "#include <errno.h>\nint fsync(int file) { errno = EIO; return -1; }"
  )
  local env = { LD_PRELOAD = folder .. "/disk.so", ASAN_OPTIONS = "verify_asan_link_order=0" }
  local place = support.folder()
  local result = support.script(
    "gpu.array { 1 }:save 'a.npy' gpu.array { 2 }:save 'a.npy'",
    { env = env, folder = place }
  )
  support.assert_contains(result.err, "cannot write a.npy: Input/output error")
  lu.assertEquals({ listing(place), gpu.read(place .. "/a.npy")[1] }, { "a.npy\nscript.lua\n", 1 })
end

-- A library to preload. If the variable DIE is set, it ends the process, without cleaning up, at
-- the first write to a file in the folder `saves`. If NO_UNNAMED_FILES is set, O_TMPFILE fails.
local KILLING_DISK = [[
  #define _GNU_SOURCE
  #include <errno.h>
  #include <fcntl.h>
  #include <stdarg.h>
  #include <stdlib.h>
  #include <string.h>
  #include <sys/syscall.h>
  #include <unistd.h>
  static int draft = -1;
  int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    if ((flags & O_TMPFILE) == O_TMPFILE && getenv("NO_UNNAMED_FILES")) return errno = EOPNOTSUPP, -1;
    int file = syscall(SYS_openat, AT_FDCWD, path, flags, va_arg(rest, int));
    if (strstr(path, "saves/") && (flags & O_WRONLY)) draft = file;
    return file;
  }
  ssize_t write(int file, const void *bytes, size_t size) {
    ssize_t written = syscall(SYS_write, file, bytes, size);
    if (file == draft && getenv("DIE")) _exit(99);
    return written;
  }]]

-- Returns a function that runs Lua code with that library preloaded, and the path of `saves`.
local function on_killing_disk()
  support.need_command()
  local folder = support.folder()
  support.build_library(folder .. "/disk.so", KILLING_DISK)
  support.write_file(folder .. "/saves/old.npy", "old")
  return function(code, env)
    env.LD_PRELOAD, env.ASAN_OPTIONS = folder .. "/disk.so", "verify_asan_link_order=0"
    return support.gpulua({ "-e", code }, { env = env, folder = folder }).code
  end,
    folder .. "/saves"
end

local KILLED = 99

function T.test_a_process_that_is_killed_leaves_no_draft()
  local run, saves = on_killing_disk()
  for _, name in ipairs { "old.npy", "new.npy", "new.png" } do
    lu.assertEquals(run(("gpu.zeros { 2, 2 }:save 'saves/%s'"):format(name), { DIE = "1" }), KILLED)
  end
  local cached = { DIE = "1", GPULUA_CACHE_DIR = saves }
  lu.assertEquals(run("gpu.compile '__global__ void k() {}'", cached), KILLED)
  lu.assertEquals(
    { listing(saves), support.read_file(saves .. "/old.npy") },
    { "old.npy\n", "old" }
  )
end

function T.test_without_unnamed_files_the_next_save_removes_an_abandoned_draft()
  local run, saves = on_killing_disk()
  local code = "gpu.array { 5 }:save 'saves/old.npy'"
  for _ = 1, 3 do
    lu.assertEquals(run(code, { DIE = "1", NO_UNNAMED_FILES = "1" }), KILLED)
  end
  lu.assertEquals(listing(saves), "old.npy\nold.npy.gpulua-0.tmp\n")
  lu.assertEquals(run(code, { NO_UNNAMED_FILES = "1" }), 0)
  lu.assertEquals({ listing(saves), gpu.read(saves .. "/old.npy")[1] }, { "old.npy\n", 5 })
end

function T.test_a_save_leaves_another_writers_draft_alone()
  support.need_command()
  local folder = support.folder()
  support.write_file(folder .. "/a.npy", "old")
  local line =
    "cd %s && flock a.npy.gpulua-0.tmp %s --device cpu -e 'gpu.array { 5 }:save \"a.npy\"'"
  lu.assertEquals(support.shell(line:format(quote(folder), quote(support.command))).code, 0)
  lu.assertEquals(listing(folder), "a.npy\na.npy.gpulua-0.tmp\n")
  lu.assertEquals(gpu.read(folder .. "/a.npy")[1], 5)
end

return T
