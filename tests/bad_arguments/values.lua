-- The bad values that are tried in every position, as lists of { name, value }.

local gpu = require "gpulua"
local new_objects = require "bad_arguments.objects"

local MAX, MIN = math.maxinteger or 2 ^ 63, math.mininteger or -2 ^ 63

local function repeated(value, count)
  local list = {}
  for i = 1, count do
    list[i] = value
  end
  return list
end

local function nested(depth)
  local list = { 1 }
  for _ = 2, depth do
    list = { list }
  end
  return list
end

local function cyclic()
  local list = {}
  list[1] = list
  return list
end

local function refuse()
  error "a metamethod ran"
end

local function constant(value)
  return function()
    return value
  end
end

-- No string has a slash, so as paths they all stay in the current folder.
local function plain()
  return {
    { "nil", nil },
    { "true", true },
    { "false", false },
    { "0", 0 },
    { "1", 1 },
    { "-1", -1 },
    { "0.5", 0.5 },
    { "NaN", 0 / 0 },
    { "infinity", math.huge },
    { "-infinity", -math.huge },
    { "maxinteger", MAX },
    { "mininteger", MIN },
    { "2^53", 2 ^ 53 },
    { "2^62", 2 ^ 62 },
    { "2^63", 2 ^ 63 },
    { "-2^31", -2 ^ 31 },
    { "1e308", 1e308 },
    { "a subnormal", 5e-324 },
    { "an empty string", "" },
    { "a numeral", "1" },
    { "a long numeral", ("9"):rep(30) },
    { "a NUL", "\0" },
    { "a name with a NUL", "float32\0.npy" },
    { "a format", "%s%n%999d" },
    { "bytes that are no UTF-8", "\255\254\192" },
    { "a long string", ("x"):rep(70000) },
    { "a function", constant(nil) },
    { "a coroutine", coroutine.create(refuse) },
    { "a file", io.stdin },
    { "gpu.null", gpu.null },
    { "{}", {} },
    { "{ {} }", { {} } },
    { "a ragged list", { { 1, 2 }, { 3 }, 4 } },
    { "a list with a hole", { 1, nil, 3 } },
    { "odd keys", { [true] = 1, [0.5] = 2, [{}] = 3, ["\0"] = 4 } },
    { "a far key", { [MAX] = 1 } },
    { "a huge shape", { 2 ^ 31, 2 ^ 31, 2 ^ 31 } },
    { "a shape that wraps to 0", { 2 ^ 32, 2 ^ 32 } },
    { "a huge empty shape", { MAX, MAX, 0 } },
    { "32 ones", repeated(1, 32) },
    { "33 ones", repeated(1, 33) },
    { "a deep list", nested(10000) },
    { "a cyclic list", cyclic() },
    { "an endless list", setmetatable({}, { __len = constant(MAX), __index = constant(1) }) },
    { "a trap", setmetatable({}, { __len = refuse, __index = refuse, __tostring = refuse }) },
  }
end

local function add_objects(values, prefix, prepare)
  local objects, names = new_objects(), {}
  for name in pairs(objects) do
    names[#names + 1] = name
  end
  table.sort(names)
  for _, name in ipairs(names) do
    if prepare(objects[name]) then
      values[#values + 1] = { prefix .. name, objects[name] }
    end
  end
end

-- Runs the object's __gc. A script meets such an object when another finaliser resurrects it.
local function finalise(object)
  local finaliser = getmetatable(object).__gc
  if finaliser then
    finaliser(object)
  end
  return finaliser
end

local values = {}

function values.new()
  local list = plain()
  add_objects(list, "", constant(true))
  add_objects(list, "freed ", finalise)
  return list
end

-- Values at which 32 bits overflow. As sizes they are valid and would allocate gigabytes, so they
-- are not tried in calls that are marked `sized`.
values.GRANTABLE = { { "2^31", 2 ^ 31 }, { "2^32 - 1", 2 ^ 32 - 1 }, { "2^32", 2 ^ 32 } }

return values
