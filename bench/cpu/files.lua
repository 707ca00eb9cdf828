-- Reads and writes whole files as strings.

local files = {}

function files.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

function files.write(path, contents)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(contents))
end

return files
