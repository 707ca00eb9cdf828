-- The examples check their own results, and the manual's Lua must run.

local support = require "support"
local lu = support.luaunit

local T = {}

local function list(pattern)
  return support
    .shell(("cd %s && ls %s"):format(support.quote(support.root), pattern)).out
    :gmatch "[^\n]+"
end

-- The two that run until their window is closed are in the subject `window`.
for path in list "scripts/examples/*.lua | grep -v -e /fluid.lua -e /live.lua" do
  T["test_" .. path:match "([%w_]+)%.lua$"] = function()
    local result = support.gpulua({ support.root .. "/" .. path }, { folder = support.folder() })
    lu.assertEquals({ result.err, result.code }, { "", 0 })
    lu.skipIf(result.out:find "^skipped" ~= nil, result.out)
    support.assert_contains(result.out, "verified")
  end
end

-- A page's ```lua blocks run as one script. Where a line ends in "--> text", it must print that.
for path in list "README.md docs/*.md" do
  local blocks = {}
  for block in support.read_file(support.root .. "/" .. path):gmatch "\n```lua\n(.-)\n```" do
    blocks[#blocks + 1] = block
  end
  local script = table.concat(blocks, "\n") .. "\n"
  T["test_" .. path:gsub("%W", "_")] = #blocks > 0
      and function()
        local result = support.script(script, { env = { SDL_VIDEODRIVER = "dummy" } })
        lu.assertEquals(result.code, 0, result.err)
        for expected in script:gmatch "%-%-> ([^\n]*)" do
          support.assert_contains(result.out:gsub("\t", " "), expected)
        end
      end
    or nil
end

function T.test_the_reference_is_current()
  local result = support.gpulua { support.root .. "/scripts/reference.lua" }
  lu.assertEquals(result.code, 0, result.err)
  lu.assertTrue(
    result.out == support.read_file(support.root .. "/docs/reference.md"),
    "run: build/gpulua scripts/reference.lua > docs/reference.md"
  )
end

return T
