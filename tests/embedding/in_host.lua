-- Runs a script in the C host of script.c, and fails if the script does.

local gpu = require "gpulua"
local support = require "support"
local lu, quote = support.luaunit, support.quote

local HOST = support.is_luajit and "embedding_luajit_host" or "embedding_host"

-- What every script starts with. It is put on one line, so that errors give the script's own lines.
local PRELUDE = [[
local DEVICE, COMMAND = %q, %q
local function equal(actual, expected)
  if actual ~= expected then
    error(("expected %%s, got %%s"):format(tostring(expected), tostring(actual)), 2)
  end
end
local function contains(text, ...)
  for _, part in ipairs { ... } do
    if not tostring(text):find(part, 1, true) then
      error(("'%%s' is missing from: %%s"):format(part, tostring(text)), 2)
    end
  end
end
local function failure(fn, ...)
  local succeeded, problem = pcall(fn, ...)
  return not succeeded and problem or error("there was no error", 2)
end
local function open(options)
  options.device = options.device or DEVICE
  return assert(host.open(options))
end
]]

return function(script, folder)
  folder = folder or support.folder()
  local platform = gpu.device().platform
  local prelude = PRELUDE:format(platform, support.command):gsub("\n", " ")
  support.write_file(folder .. "/script.lua", prelude .. script)
  local host = quote(support.build .. "/tests/embedding/" .. HOST)
  local result = support.shell(("cd %s && GPULUA_DEVICE=cpu %s script"):format(quote(folder), host))
  lu.assertEquals(result.code, 0, result.err)
  lu.assertEquals(result.err, "")
  return result.out
end
