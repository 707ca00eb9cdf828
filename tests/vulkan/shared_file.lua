-- Files that stand for Vulkan's objects. The CPU device and the simulated driver import them, and a
-- test plays Vulkan's part by reading and writing them.

local shared_file = {}

local function first_line(file)
  local line = assert(file):read "*l"
  file:close()
  return line
end

local PROCESS = first_line(io.open "/proc/self/stat"):match "%d+"

-- Lists this process's descriptors for a file that has been removed.
local function descriptors_of(path)
  local command = "find /proc/%s/fd -lname '%s (deleted)' -printf '%%f ' 2>/dev/null; echo"
  local found = {}
  for number in first_line(io.popen(command:format(PROCESS, path))):gmatch "%d+" do
    found[#found + 1] = tonumber(number)
  end
  return found
end

local File = {}
File.__index = File

function File:write(bytes)
  assert(self.file:seek "set")
  assert(self.file:write(bytes))
  assert(self.file:flush())
end

function File:read()
  assert(self.file:seek "set")
  return self.file:read "*a"
end

function File:close()
  self.file:close()
end

-- Counts this process's descriptors and mappings for the file, leaving out the test's own descriptor.
function File:uses()
  local count = #descriptors_of(self.path) - 1
  for line in io.lines "/proc/self/maps" do
    count = count + (line:find(self.path, 1, true) and 1 or 0)
  end
  return count
end

-- Returns a File that holds the bytes. Its `handle` is its descriptor.
function shared_file.new(bytes, mode)
  local path = os.tmpname()
  local file = assert(io.open(path, "wb"))
  assert(file:write(bytes))
  assert(file:close())
  file = assert(io.open(path, mode or "r+b"))
  file:setvbuf "no"
  os.remove(path)
  return setmetatable({ file = file, path = path, handle = descriptors_of(path)[1] }, File)
end

-- Returns the 8 bytes of a number, as in the file of a semaphore.
function shared_file.word(value)
  local bytes = {}
  for i = 1, 8 do
    bytes[i] = string.char(value % 256)
    value = math.floor(value / 256)
  end
  return table.concat(bytes)
end

return shared_file
