-- The arrays of a run. Each pairs a real array with its model, which is `size` elements after
-- `offset` in the plain list `memory`. Views share that list.

local SLOTS = 16

local Array = {}
Array.__index = Array

function Array:get(i)
  return self.memory[self.offset + i]
end

function Array:assign(values)
  local memory, offset = self.memory, self.offset
  for i = 1, self.size do
    memory[offset + i] = values[i]
  end
end

function Array:expect(i, actual)
  if actual ~= self:get(i) then
    local message = "element %d of %s is %s, not %s"
    error(message:format(i, self.name, tostring(actual), tostring(self:get(i))))
  end
end

function Array:compare()
  local actual = self.real:table()
  assert(#actual == self.size, "the length is wrong")
  for i = 1, self.size do
    self:expect(i, actual[i])
  end
end

local Arrays = {}
Arrays.__index = Arrays

function Arrays:describe(real, dtype, memory, offset, size)
  local array = { real = real, dtype = dtype, memory = memory, offset = offset, size = size }
  array.name = "a" .. self.choices.count
  return setmetatable(array, Array)
end

function Arrays:slice(array, first, size)
  local real = array.real:slice(first, first + size - 1)
  local view = self:describe(real, array.dtype, array.memory, array.offset + first - 1, size)
  self.choices:note("%s = %s:slice(%d, %d)", view.name, array.name, first, first + size - 1)
  return view
end

-- The array itself if it has that size, and else a slice from anywhere in it.
function Arrays:part(array, size)
  if size == array.size then
    return array
  end
  return self:slice(array, self.choices:integer(1, array.size - size + 1), size)
end

function Arrays:pick()
  return self.choices:pick(self.list)
end

-- Two arrays of one dtype and size, which often overlap.
function Arrays:pair()
  local a, b = self:pick(), self:pick()
  b = b.dtype == a.dtype and b or a
  local size = math.min(a.size, b.size)
  size = a == b and self.choices:integer(1, size) or size
  return self:part(a, size), self:part(b, size)
end

-- Adds the array to the run. If the slots are full, another is freed or dropped, even if work on it
-- is in flight.
function Arrays:keep(array)
  local slot = #self.list < SLOTS and #self.list + 1 or self.choices:integer(1, SLOTS)
  local old = self.list[slot]
  self.list[slot] = array
  if old and self.choices:one_in(2) then
    self.choices:note("%s:compare()", old.name)
    old:compare()
  end
  if old and self.choices:one_in(2) then
    self.choices:note("%s:free()", old.name)
    old.real:free()
  end
end

return function(choices)
  return setmetatable({ choices = choices, list = {} }, Arrays)
end
