-- A launch that reaches arrays through pointers stored in another array must be ordered against
-- other work on each of them.
local gpu = require "gpulua"
local support = require "support"
local lu = support.luaunit

local T = {}

local COUNT = 40

local mod = gpu.compile [=[
struct Cell { int *value; };
struct Group { Cell *cells; };
__global__ void step(Cell *cells) { int &v = *cells[threadIdx.x].value; v = (3 * v + 1) % 1009; }
__global__ void step_group(Group *group) { int &v = *group->cells[threadIdx.x].value; v = (3 * v + 1) % 1009; }
__global__ void add(int *value, int amount) { *value += amount; }
]=]

function T.test_random_launches_and_edits_match_plain_lua()
  math.randomseed(11)
  local arrays, expected = {}, {}
  local cells = gpu.zeros(COUNT, mod:type "Cell")
  local group = gpu.array({ { cells } }, mod:type "Group")
  local function replace(i)
    arrays[i], expected[i] = gpu.array({ i }, "int"), i
    cells[i] = { arrays[i] }
  end
  for i = 1, COUNT do
    replace(i)
  end

  -- Work on two explicit streams is ordered by a launch on the default stream between them.
  local streams, current = { gpu.stream(), gpu.stream() }, nil
  local function step(kernel, holder, stream)
    kernel { 1, COUNT, 0, stream }(holder)
    for i = 1, COUNT do
      expected[i] = (3 * expected[i] + 1) % 1009
    end
  end
  for round = 1, 1500 do
    local choice, i = math.random(20), math.random(COUNT)
    if choice <= 10 then
      step(mod.step, cells, current)
    elseif choice <= 12 then
      step(mod.step_group, group, current)
    elseif choice == 13 then
      step(mod.step, cells)
      current = streams[math.random(3)]
    elseif choice == 14 then
      mod.add { 1, 1 }(arrays[i], round)
      expected[i] = expected[i] + round
    elseif choice == 15 then
      arrays[i][1], expected[i] = round, round
    elseif choice == 16 and round % 4 == 0 then
      arrays[i]:free()
      replace(i)
    else
      lu.assertEquals(arrays[i][1], expected[i], "round " .. round)
    end
  end
  for i = 1, COUNT do
    lu.assertEquals(arrays[i][1], expected[i])
  end
end

function T.test_arrays_reached_through_a_freed_array_are_not_reused_before_its_launch_ends()
  local stream, cells = gpu.stream(), gpu.zeros(COUNT, mod:type "Cell")
  for i = 1, COUNT do
    local array = gpu.zeros(1, "int")
    cells[i] = { array }
    array:free()
  end
  mod.step { 1, COUNT, 0, stream }(cells)
  stream:sync()
  mod.step { 1, COUNT, 0, stream }(cells)
  cells:free()
  local fresh = support.list_of(COUNT, function()
    return gpu.array({ 7 }, "int")
  end)
  gpu.sync()
  for _, array in ipairs(fresh) do
    lu.assertEquals(array[1], 7)
  end
end

return T
