-- gpu.read and gpu.save for .safetensors and .npz. NumPy and the safetensors package wrote the
-- fixtures: see fixtures/make_archives.py.

local gpu = require "gpulua"
local support = require "support"
local lu, quote, raises = support.luaunit, support.quote, support.assert_raises

local T = {}

local REAL = "int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
local NARROW = "bfloat16 float8_e4m3 float8_e5m2"
local VALUES = { { 0, 1, 2 }, { 3, 12, 96 } }
local ODD_NAME = 'größe "a/b"'
local WAYS = { { "a.safetensors" }, { "a.npz" }, { "a.npz", { compress = true } } }

local scratch = support.folder()

local function fixture(name)
  return support.root .. "/tests/fixtures/" .. name
end

local function listing(folder)
  return support.shell("ls -A " .. quote(folder)).out
end

local function summary(arrays)
  local result = {}
  for name, array in pairs(arrays) do
    result[name] = { tostring(array.dtype), array.shape, array:string() }
  end
  return result
end

-- What the fixtures of both formats hold, and the dtypes named.
local function expected_arrays(dtypes)
  local complex = { {}, {} }
  for row = 1, 2 do
    for column = 1, 3 do
      complex[row][column] = { re = VALUES[row][column], im = 0 - VALUES[3 - row][column] }
    end
  end
  local arrays = {
    bool = gpu.array({ { false, true, true }, { true, true, true } }, "bool"),
    scalar = gpu.full({}, 2.5, "float64"),
    empty = gpu.zeros { 0, 3 },
    [ODD_NAME] = gpu.array({ 0, 1, 2 }, "int16"),
  }
  for dtype in (REAL .. " complex64 " .. dtypes):gmatch "%S+" do
    arrays[dtype] = gpu.array(dtype:find "complex" and complex or VALUES, dtype)
  end
  return arrays
end

local function read_bytes(bytes, options, name)
  local path = scratch .. "/" .. (name or "bytes")
  local file = assert(io.open(path, "wb"))
  assert(file:write(bytes))
  file:close()
  return gpu.read(path, options)
end

local function refuses(bytes, ...)
  raises(function()
    read_bytes(bytes)
  end, "cannot read " .. scratch .. "/bytes: ", ...)
end

local function round_trip(arrays, way, options)
  gpu.save(scratch .. "/" .. way[1], arrays, way[2])
  return gpu.read(scratch .. "/" .. way[1], options)
end

-- Files from other programs

function T.test_every_dtype_of_safetensors_is_read()
  lu.assertEquals(summary(gpu.read(fixture "dtypes.safetensors")), summary(expected_arrays(NARROW)))
end

function T.test_every_kind_of_npz_is_read()
  local expected = expected_arrays "complex128"
  expected.fortran = gpu
    .array(
      support.list_of(24, function(i)
        return i - 1
      end),
      "int32"
    )
    :reshape { 2, 3, 4 }
  for name in ("stored compressed zip64 streamed"):gmatch "%S+" do
    local arrays = gpu.read(fixture(name .. ".npz"))
    lu.assertEquals(arrays.struct:table(), { { tag = 1, mass = 0.5 }, { tag = 2, mass = 1.5 } })
    arrays.struct = nil
    lu.assertEquals(summary(arrays), summary(expected), name)
  end
  lu.assertEquals(gpu.read(fixture "nothing.npz"), {})
end

function T.test_names_chooses_the_arrays()
  for _, path in ipairs { fixture "dtypes.safetensors", fixture "compressed.npz" } do
    local arrays = gpu.read(path, { names = { "int8", ODD_NAME, "int8" } })
    local all = expected_arrays ""
    lu.assertEquals(summary(arrays), summary { int8 = all.int8, [ODD_NAME] = all[ODD_NAME] })
    lu.assertEquals(gpu.read(path, { names = {} }), {})
    for name, hint in pairs { scalr = "did you mean 'scalar'?", weights = "; it has '" } do
      raises(function()
        gpu.read(path, { names = { "int8", name } })
      end, "no array called '" .. name .. "'", hint)
    end
  end
end

function T.test_the_arrays_go_where_the_options_say()
  local path = fixture "dtypes.safetensors"
  lu.assertEquals(gpu.read(path, { device = "cpu" }).int8.device, gpu.device "cpu")
  local pinned = gpu.read(path, { memory = "pinned" }).int8
  lu.assertEquals({ pinned.memory, pinned:table() }, { "pinned", VALUES })
end

-- Saving

function T.test_every_dtype_survives_a_round_trip()
  for _, way in ipairs(WAYS) do
    local arrays = expected_arrays(way[1] == "a.npz" and "complex128" or NARROW)
    arrays[""], arrays["a.npy"], arrays["\\\n\t/"] = arrays.int8, arrays.int16, arrays.int32
    lu.assertEquals(summary(round_trip(arrays, way)), summary(arrays))
    lu.assertEquals(round_trip({}, way), {})
    local vectors = round_trip({ v = gpu.array({ { 1, 2, 3 } }, "float3") }, way)
    lu.assertEquals(summary(vectors), summary { v = gpu.array { { 1, 2, 3 } } })
  end
end

function T.test_views_are_saved_as_their_values()
  local a = gpu.array(VALUES, "uint8")
  local views = {
    turned = a:permute { 2, 1 },
    backwards = a[{ {}, { -1, 1, -2 } }],
    repeated = a[2]:expand { 2, 3 },
  }
  local expected = summary {
    turned = gpu.array({ { 0, 3 }, { 1, 12 }, { 2, 96 } }, "uint8"),
    backwards = gpu.array({ { 2, 0 }, { 96, 3 } }, "uint8"),
    repeated = gpu.array({ VALUES[2], VALUES[2] }, "uint8"),
  }
  for _, way in ipairs(WAYS) do
    lu.assertEquals(summary(round_trip(views, way)), expected)
  end
  for _, path in ipairs { scratch .. "/view.npy", scratch .. "/view.png" } do
    local read = {}
    for name, view in pairs(views) do
      view:save(path)
      read[name] = gpu.read(path)
    end
    lu.assertEquals(summary(read), expected)
  end
  lu.assertFalse(views.turned.contiguous)
end

function T.test_check_refuses_to_save_what_was_never_written()
  support.need_command()
  local folder = support.folder()
  for _, code in ipairs { "gpu.empty(4):save 'a.npy'", "gpu.save('a.npz', { a = gpu.empty(4) })" } do
    local result = support.gpulua({ "--check", "-e", code }, { folder = folder })
    support.assert_contains(result.err, "written")
    lu.assertEquals({ result.code, listing(folder) }, { 1, "" })
  end
end

-- A GPU stages these: one array takes several buffers, and the others share them in turn.
function T.test_large_arrays_among_small_ones()
  local pattern = string.char(table.unpack(support.list_of(251, function(i)
    return i
  end)))
  local bytes, arrays = {}, {}
  for i, copies in ipairs { 1, 70000, 3, 2100, 0, 9000, 5, 7 } do
    bytes["n" .. i] = (pattern:sub(i) .. pattern:sub(1, i - 1)):rep(copies)
    arrays["n" .. i] = gpu.frombytes(bytes["n" .. i], "uint8")
  end
  for _, way in ipairs(WAYS) do
    local read = round_trip(arrays, way)
    for name, expected in pairs(bytes) do
      lu.assertTrue(read[name]:string() == expected, name)
    end
  end
  lu.assertTrue(#support.read_file(scratch .. "/a.npz") < #bytes.n2 / 10)
end

function T.test_numpy_and_safetensors_read_what_is_saved()
  local has_peers = support.shell("python3 -c 'import numpy, safetensors'").code == 0
  lu.skipIf(not has_peers, "needs python3 with numpy and safetensors")
  local folder = support.folder()
  gpu.save(folder .. "/dtypes.safetensors", expected_arrays(NARROW))
  gpu.save(folder .. "/stored.npz", expected_arrays "complex128")
  gpu.save(folder .. "/compressed.npz", expected_arrays "complex128", { compress = true })
  local program = [[
import pathlib, sys, numpy as np, safetensors
ours, theirs = map(pathlib.Path, sys.argv[1:])
def tensors(folder):
    return dict(safetensors.deserialize((folder / "dtypes.safetensors").read_bytes()))
assert tensors(ours) == tensors(theirs)
for name in "stored.npz", "compressed.npz":
    saved, wanted = np.load(ours / name), np.load(theirs / name)
    assert set(saved) == set(wanted) - {"fortran", "struct"}
    for key, array in saved.items():
        assert array.dtype.name == wanted[key].dtype.name and np.array_equal(array, wanted[key]), key]]
  local result =
    support.shell(("python3 - %s %s"):format(quote(folder), quote(fixture "")), program)
  lu.assertEquals(result.code, 0, result.err)
end

function T.test_what_cannot_be_saved_leaves_the_old_file()
  local module = gpu.compile "struct S { int a; float b; }; struct P { float *p; };"
  local fine = gpu.zeros(2)
  local function refuses_to_save(name, arrays, options, ...)
    local folder = support.folder()
    local path = support.write_file(folder .. "/" .. name, "old")
    raises(function()
      gpu.save(path, arrays, options)
    end, ...)
    lu.assertEquals({ listing(folder), support.read_file(path) }, { name .. "\n", "old" })
  end
  for _, name in ipairs { "a.npz", "a.safetensors" } do
    refuses_to_save(name, { a = fine, b = 5 }, nil, "'b'", "must be an array, not the number 5")
    refuses_to_save(name, { fine }, nil, "the name of each array must be a string")
    refuses_to_save(name, fine, nil, "a table of arrays by name")
    refuses_to_save(name, { ["a\0b"] = fine }, nil, "the name of each array")
    refuses_to_save(name, { ["caf\233"] = fine }, nil, "not UTF-8")
    refuses_to_save(name, { a = fine }, { level = 9 }, "level")
  end
  refuses_to_save("a.npz", { a = fine, b = gpu.zeros(2, "bfloat16") }, nil, "'b'", ".safetensors")
  refuses_to_save("a.npz", { p = gpu.zeros(2, module:type "P") }, nil, "pointer")
  refuses_to_save("a.npz", { [("n"):rep(65532)] = fine }, nil, "over the limit of 65531 bytes")
  local many = {}
  for i = 1, 65536 do
    many["n" .. i] = fine
  end
  refuses_to_save("a.npz", many, nil, "65536 arrays are over the limit of 65535")
  refuses_to_save("a.safetensors", { s = gpu.zeros(2, module:type "S") }, nil, "no dtype for S")
  refuses_to_save("a.safetensors", { c = gpu.zeros(2, "complex128") }, nil, "complex128", ".npz")
  refuses_to_save("a.safetensors", { __metadata__ = fine }, nil, "reserves that name")
  refuses_to_save("a.safetensors", { a = fine }, { compress = true }, "cannot be compressed")
  refuses_to_save("a.npy", { a = fine }, nil, "must end in .safetensors or .npz", "a:save")
end

-- A limit on the size of files simulates a full disk.
function T.test_a_failed_write_leaves_the_old_file()
  support.need_command()
  for _, way in ipairs(WAYS) do
    local folder, name = support.folder(), way[1]
    support.write_file(folder .. "/" .. name, "old")
    local script = [[
      local noise = {}
      for i = 1, 2 ^ 16 do noise[i] = math.random(0) end
      gpu.save(%q, { a = gpu.array(noise, "int64"), b = gpu.zeros(4) }, { compress = %s })]]
    local line = "cd %s && ulimit -f 64 && %s --no-isolate --device cpu -"
    local result = support.shell(
      line:format(quote(folder), quote(support.command)),
      script:format(name, way[2] ~= nil)
    )
    support.assert_contains(result.err, "cannot write " .. name, "File too large")
    lu.assertEquals(
      { result.code, listing(folder), support.read_file(folder .. "/" .. name) },
      { 1, name .. "\n", "old" }
    )
  end
end

-- Bad files

function T.test_options_for_other_formats_are_refused()
  for _, case in ipairs {
    { "stored.npz", { channels = 3 }, "'channels' is for images, and this is a .npz file" },
    { "int8.npy", { names = { "a" } }, "'names' is for .safetensors and .npz files" },
    { "rgb.png", { names = { "a" } }, "'names' is for .safetensors and .npz files" },
    { "stored.npz", { names = "int8" }, "names must be" },
    { "stored.npz", { names = { 1 } }, "each of the names must be a string" },
  } do
    raises(function()
      gpu.read(fixture(case[1]), case[2])
    end, case[3])
  end
  refuses("version https://example.org/spec/v1\noid sha256:00\nsize 5\n", "git lfs pull")
end

function T.test_every_truncation_is_refused()
  for _, way in ipairs(WAYS) do
    round_trip({ a = gpu.array { 1, 2 }, b = gpu.array { 3 } }, way)
    local whole = support.read_file(scratch .. "/" .. way[1])
    for size = 1, #whole - 1 do
      raises(function()
        read_bytes(whole:sub(1, size), nil, way[1])
      end, "truncated")
    end
  end
end

function T.test_no_damaged_byte_of_an_npz_changes_a_value()
  local arrays = { a = gpu.array { 1, 2 }, b = gpu.array { 3 } }
  for i = 2, 3 do
    round_trip(arrays, WAYS[i])
    local whole, refusals = support.read_file(scratch .. "/a.npz"), 0
    for at = 1, #whole do
      local byte = string.char(support.xor(whole:byte(at), 1))
      local ok, read = pcall(read_bytes, whole:sub(1, at - 1) .. byte .. whole:sub(at + 1))
      if ok then
        lu.assertEquals(summary(read), summary(arrays), "byte " .. at)
      else
        refusals = refusals + 1
      end
    end
    lu.assertTrue(refusals > #whole / 2)
  end
end

local function tensor(name, dtype, shape, offsets)
  return ('"%s":{"dtype":"%s","shape":%s,"data_offsets":%s}'):format(name, dtype, shape, offsets)
end

local function safetensors(data_size, ...)
  return string.pack("<s8", "{" .. table.concat({ ... }, ",") .. "}") .. ("\1"):rep(data_size)
end

function T.test_safetensors_that_lie_are_refused()
  local a = tensor("a", "F32", "[2]", "[0,8]")
  refuses(safetensors(12, a, tensor("b", "F32", "[2]", "[4,12]")), "'a' and 'b' overlap")
  refuses(safetensors(8, a, tensor("b", "F32", "[2]", "[0,8]")), "'a' and 'b' overlap")
  refuses(safetensors(8, a, a), "duplicate")
  refuses(safetensors(16, a, tensor("b", "F32", "[1]", "[12,16]")), "4 bytes before 'b'")
  refuses(safetensors(9, a), "last 1 bytes belong to no entry")
  refuses(safetensors(8, tensor("a", "U8", "[9]", "[0,9000000000000000000]")), "truncated", "'a'")
  for _, offsets in ipairs { "[8,0]", "[-8,0]", "[0]", "[0,8,8]", "[0,8.0]", "null" } do
    refuses(safetensors(8, tensor("a", "F32", "[2]", offsets)), "data_offsets of 'a'")
  end
  for shape, problem in pairs {
    ["[3]"] = "float32[3] is 12 bytes, but its data_offsets span 8",
    ["[1]"] = "float32[1] is 4 bytes",
    ["[4611686018427387906]"] = "too large",
    ["[-1,-2]"] = "not a list of integers",
    ["[2.0]"] = "not a list of integers",
    ["2"] = "not a list of integers",
    ["[" .. ("1,"):rep(32) .. "2]"] = "limit of 32 dimensions",
  } do
    refuses(safetensors(8, tensor("a", "F32", shape, "[0,8]")), "entry 'a': ", problem)
  end
  refuses(safetensors(8, '"a":{"shape":[2],"data_offsets":[0,8]}'), "no dtype")
  refuses(safetensors(0, '"a":' .. ("["):rep(100000)), "JSON header is malformed")
  refuses(string.pack("<I8", 4000000000) .. "{}", "header of 4000000000 bytes is too large")
end

function T.test_names_passes_over_a_dtype_that_is_not_supported()
  local file =
    safetensors(3, tensor("a", "U8", "[2]", "[0,2]"), tensor("scales", "F8_E8M0", "[1]", "[2,3]"))
  refuses(file, "entry 'scales': its dtype 'F8_E8M0' is not supported")
  lu.assertEquals(read_bytes(file, { names = { "a" } }).a:table(), { 1, 1 })
end

local function crc32(bytes)
  local ones = 4294967295
  local function xor(a, b)
    return support.xor(a, b) % (ones + 1)
  end
  local crc = ones
  for i = 1, #bytes do
    crc = xor(crc, bytes:byte(i))
    for _ = 1, 8 do
      crc = xor(support.div(crc, 2), crc % 2 * 0xedb88320)
    end
  end
  return xor(crc, ones)
end

-- A deflate stream of one block, which holds its bytes as they are.
local function deflate(bytes)
  return string.pack("<I1I2I2", 1, #bytes, 65535 - #bytes) .. bytes
end

-- Each member has a name and bytes. Its other fields replace what an honest writer would put.
local function zip(members)
  local body, directory = "", ""
  for _, member in ipairs(members) do
    local packed = member.packed or member.bytes
    local fields = string.pack(
      "<I2I2I2I4I4I4I4I2I2",
      20,
      member.flags or 0,
      member.method or (member.packed and 8 or 0),
      0,
      member.crc or crc32(member.bytes),
      member.packed_size or #packed,
      member.size or #member.bytes,
      #member.name,
      0
    )
    local place = string.pack("<I2I2I2I4I4", 0, 0, 0, 0, member.start or #body)
    directory = directory .. "PK\1\2\20\0" .. fields .. place .. member.name
    body = body .. "PK\3\4" .. fields .. member.name .. packed
  end
  local count = members.count or #members
  local last = string.pack("<I4I2I2I4I4I2", 0, count, count, #directory, #body, 0)
  return body .. directory .. "PK\5\6" .. last
end

function T.test_npz_files_that_lie_are_refused()
  local npy = support.read_file(fixture "int8.npy")
  local function member(name, lies)
    lies = lies or {}
    lies.name, lies.bytes = name, lies.bytes or npy
    return lies
  end
  local a, b = member "a.npy", member("b.npy", { packed = deflate(npy) })
  local honest = read_bytes(zip { a, member("folder/", { bytes = "" }), b })
  lu.assertEquals(summary(honest), summary { a = gpu.read(fixture "int8.npy"), b = honest.a })

  for _, case in ipairs {
    { { packed = deflate(npy .. "more") }, "expands past the 134 bytes that its header promises" },
    { { packed = deflate(npy .. "more"), bytes = npy .. "more" }, "runs past its header" },
    { { packed = deflate(npy:sub(1, -2)) }, "expands to 133 bytes, and its header promises 134" },
    { { packed = deflate(npy):sub(1, -2) }, "compressed bytes are truncated" },
    { { packed = "\7" }, "compressed bytes are corrupt" },
    { { packed = deflate(npy), size = 2000000000 }, "2000000000 bytes", "cannot give" },
    { { size = #npy + 1 }, "cannot give" },
    { { size = 4294967295 }, "lacks its ZIP64 sizes" },
    { { bytes = npy:sub(1, -2) }, "truncated", "promises int8[2, 3]" },
    { { bytes = "" }, "too soon" },
    { { bytes = "a pickle, or other bytes" }, "not a .npy file" },
    { { crc = 1 }, "checksum" },
    { { flags = 1 }, "encrypted" },
    { { method = 14 }, "method 14" },
    { { packed_size = 5000, size = 5000 }, "truncated" },
    { { start = 2000000000 }, "truncated" },
    { { start = 0 }, "overlaps another" },
  } do
    refuses(zip { a, member("b.npy", case[1]) }, "entry 'b", table.unpack(case, 2))
  end
  refuses(zip { member("a.npy", { packed_size = #npy + 9 }), b }, "'a' and 'b' overlap")
  refuses(zip { a, a }, "two entries called 'a'")
  refuses(zip { a, member "b\0.npy" }, "NUL")
  refuses(zip { a, b, count = 0 }, "miscounts")
  refuses(zip { a, b, count = 1 }, "miscounts")
  refuses(zip { a, b, count = 3 }, "ZIP directory is damaged")

  local mixed = zip { a, member("notes.txt", { bytes = "not an array at all" }) }
  lu.assertEquals(summary(read_bytes(mixed, { names = { "a" } })), summary { a = honest.a })
end

-- This takes a minute, 10 GB of memory and 5 GB of disk.
function T.test_files_of_over_four_gigabytes()
  lu.skipIf(not os.getenv "GPULUA_TEST_HUGE_FILES", "set GPULUA_TEST_HUGE_FILES")
  local count = 4300000000
  local arrays = { huge = gpu.zeros(count, "uint8"), later = gpu.array({ 1, 2 }, "uint8") }
  arrays.huge[count] = 7
  for _, way in ipairs(WAYS) do
    local read = round_trip(arrays, way)
    lu.assertEquals({ #read.huge, read.huge[count], read.later:table() }, { count, 7, { 1, 2 } })
    read.huge:free()
    os.remove(scratch .. "/" .. way[1])
  end
end

return T
