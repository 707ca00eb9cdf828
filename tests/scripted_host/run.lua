-- Runs a script in build/scripted_host, from a test.

local run_program = require "run_program"
local support = require "support"

-- The script gets the global `host`, extended by host.lua. Asserts that it succeeds, and returns
-- its output.
return function(script, env)
  support.need_command()
  local path = support.write_file(
    support.folder() .. "/script.lua",
    ("dofile %q %s"):format(support.root .. "/tests/scripted_host/host.lua", script)
  )
  local result = run_program({ support.build .. "/scripted_host", path }, env)
  support.luaunit.assertEquals(result.code, 0, result.out .. result.err)
  return result.out
end
