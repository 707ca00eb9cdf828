-- Calls every function with every bad value in every position. It writes files in the current
-- folder. Each call is first named on stderr, so the last line there tells which one crashed.

local tests = arg[0]:gsub("[^/]*$", "../", 1)
package.path = ("%s?.lua;%ssupport/?.lua;%s"):format(tests, tests, package.path)
local gpu = require "gpulua"
local bytes_in_use = require "bytes_in_use"
local discover = require "bad_arguments.discover"
local new_valid_calls = require "bad_arguments.valid_calls"
local new_objects = require "bad_arguments.objects"
local values = require "bad_arguments.values"
local unpack = table.unpack or rawget(_G, "unpack")

local MAY_BE_UNAVAILABLE = {
  ["gpulua.OpenGL resource"] = true,
  ["gpulua.semaphore"] = true,
  ["gpulua.tensor map"] = true,
  ["gpulua.window"] = true,
}

local device = gpu.device()
local call_count = 0

local function fail(text)
  print("FAILED " .. text)
end

local function check_results(label, ok, ...)
  if not ok and type((...)) ~= "string" then
    fail(("%s raised a %s"):format(label, type((...))))
  elseif not ok and not (...):find "^[^\n]-%.lua:%d+: " then
    fail(("%s raised without a script's line: %s"):format(label, (...)))
  elseif ok and type((...)) == "userdata" and not label:find "^gpu%.wrap" then
    local printed, problem = pcall(tostring, (...))
    -- On a GPU, a position that is out of range raises at the next wait, which printing is.
    if not printed and not problem:find "in earlier work, a:take" then
      fail(("%s gave what cannot be printed: %s"):format(label, problem))
    end
  end
  return ok, ...
end

local function attempt(target, arguments, count, place, value_name)
  local label = ("%s with %s = %s"):format(target.name, place, value_name)
  io.stderr:write(label .. "\n")
  call_count = call_count + 1
  local ok, problem =
    check_results(label, pcall(arguments.call or target.call, unpack(arguments, 1, count)))
  gpu.use(device)
  return ok, problem
end

-- Calls visit(holder, key, place) for holder[key], and for each value in the plain tables nested in
-- it. `place` describes the position, for messages.
local function each_place(holder, key, place, visit)
  local value = holder[key]
  visit(holder, key, place)
  if type(value) == "table" and not getmetatable(value) then
    local keys = {}
    for inner in pairs(value) do
      keys[#keys + 1] = inner
    end
    for _, inner in ipairs(keys) do
      each_place(value, inner, place .. "." .. inner, visit)
    end
  end
end

local function spoil(target, arguments, name, list)
  local count = #arguments
  for position = 1, count + 1 do
    each_place(arguments, position, name .. position, function(holder, key, place)
      local sound = holder[key]
      for _, entry in ipairs(list) do
        local is_address = position == arguments.pointer and (tonumber(entry[2]) or 0) > 0
        if not is_address then
          holder[key] = entry[2]
          attempt(target, arguments, math.max(count, position), place, entry[1])
        end
      end
      holder[key] = sound
    end)
  end
end

local function sweep_example(target, example, name, list)
  local ok, problem = attempt(target, example, #example, name, "sound")
  if not (ok or example.stops and problem:find "stopped") then
    fail(("%s refused its %s: %s"):format(target.name, name, problem))
  end
  spoil(target, example, name .. ", argument ", list)
  if not example.sized then
    spoil(target, example, name .. ", argument ", values.GRANTABLE)
  end
end

local function sweep(target)
  local objects, list = new_objects(), values.new()
  local examples = new_valid_calls(objects)[target.name] or {}
  for number, example in ipairs(examples) do
    sweep_example(target, example, "example " .. number, list)
  end
  attempt(target, {}, 0, "arguments", "none")
  local pointer = examples[1] and examples[1].pointer
  spoil(target, { pointer = pointer }, "argument ", list)
  local lacks_object = target.metatable and not MAY_BE_UNAVAILABLE[target.metatable.__name]
  for name, object in pairs(objects) do
    if getmetatable(object) == target.metatable then
      lacks_object = false
      spoil(target, { object, pointer = pointer }, name .. ", argument ", list)
    end
  end
  if lacks_object then
    fail("objects.lua has nothing of the class of " .. target.name)
  end
  return #examples > 0
end

local function write_inputs()
  local file = assert(io.open("k.cu", "w"))
  assert(file:write "__global__ void k() {}")
  assert(file:close())
  gpu.zeros({ 2, 2 }, "uint8"):save "image.png"
  gpu.save("arrays.npz", { a = gpu.zeros(2) })
end

local function peak_bytes()
  local file = assert(io.open "/proc/self/status")
  local kibibytes = file:read("*a"):match "VmHWM:%s*(%d+)"
  file:close()
  return (tonumber(kibibytes) or 0) * 1024
end

local function sweep_all()
  local swept = {}
  for _, target in ipairs(discover(new_objects())) do
    swept[target.name] = sweep(target)
    if (gpu.array { 1, 2, 3 } * 2):sum() ~= 12 then
      fail("arithmetic is wrong after " .. target.name)
    end
  end
  for name in pairs(new_valid_calls(new_objects())) do
    if not swept[name] then
      fail(name .. " has examples but was not found")
    end
  end
end

write_inputs()
local before = bytes_in_use()
sweep_all()
if bytes_in_use() ~= before then
  fail(("%d bytes of arrays are left"):format(bytes_in_use() - before))
end
if peak_bytes() > 4 * 2 ^ 30 then
  fail(("%.0f bytes of host memory were touched"):format(peak_bytes()))
end
print(("swept with %d calls"):format(call_count))
