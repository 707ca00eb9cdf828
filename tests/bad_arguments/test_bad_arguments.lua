-- Every function, method, property and metamethod must return or raise a string when it is given
-- wrong types, freed objects or extreme numbers. sweep.lua makes the calls, in another process.

local support = require "support"
local lu = support.luaunit

local T = {}

function T.test_every_call_returns_or_raises_a_string()
  local outer = support.folder()
  local folder = support.write_file(outer .. "/inner/empty", ""):match "(.*)/"
  local result = support.gpulua(
    { support.root .. "/tests/bad_arguments/sweep.lua" },
    { folder = folder, env = { GPULUA_WINDOW = "desktop", SDL_VIDEODRIVER = "dummy" } }
  )
  lu.assertEquals(result.code, 0, result.err:sub(-6000))

  local failures = {}
  for failure in result.out:gmatch "FAILED ([^\n]*)" do
    failures[#failures + 1] = failure
  end
  support.assert_none(failures)
  support.assert_contains(result.out, "swept with ")
  lu.assertEquals(support.shell("ls -A " .. support.quote(outer)).out, "inner\n")
end

return T
