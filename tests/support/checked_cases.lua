-- Runs many small kernels under --check with one compile and one process, and makes a test of each.
--
-- A case is a table. `body` is that of `k(int *x, int *flag)`, in which `t` is threadIdx.x, `b` is
-- blockIdx.x and `i` is the thread's index in the grid. Both arrays hold 4096 zeros. `launch` is
-- the text between a launcher's braces; or else `run` is Lua, which can use `k`, `x` and `flag`.
--
-- With no `reports`, the case must run without an error. Otherwise the error must contain each of
-- those fragments, in which "@2" stands for the place of the body's second line.

local support = require "support"
local lu = support.luaunit

local FRAME = [[
__global__ void %s(int *x, int *flag) { int t = threadIdx.x, b = blockIdx.x, i = b * blockDim.x + t;
%s
}
]]

local DRIVER = [[
local mod = gpu.load("k.cu", { options = { "-w" } })
local function case(name, run)
  local ok, message = pcall(run, mod[name], gpu.zeros(4096, "int32"), gpu.zeros(4096, "int32"))
  gpu.sync()
  print(name .. ": " .. (ok and "" or message:gsub("\n", " ")))
end
]]

local function count_lines(text)
  return select(2, text:gsub("\n", ""))
end

local function sorted_names(cases)
  local names = {}
  for name in pairs(cases) do
    names[#names + 1] = name
  end
  table.sort(names)
  return names
end

-- Gives each case's message, the line before each body, and what the command wrote to stderr.
local function run_all(cases, prelude, flags)
  local source, script, starts = prelude .. "\n", DRIVER, {}
  for _, name in ipairs(sorted_names(cases)) do
    local case = cases[name]
    starts[name] = count_lines(source) + 1
    source = source .. FRAME:format(name, case.body or "")
    local run = case.run or ("k { %s } (x, flag)"):format(case.launch)
    script = script .. ("case(%q, function(k, x, flag)\n%s\nend)\n"):format(name, run)
  end
  local folder = support.folder()
  support.write_file(folder .. "/k.cu", source)
  local result = support.script(script, { folder = folder, flags = flags })
  local messages = {}
  for name, message in result.out:gmatch "([%w_]+): ([^\n]*)" do
    messages[name] = message:gsub("at [^ ]*k%.cu:", "at k.cu:")
  end
  return messages, starts, result.err
end

-- `prelude` goes before the kernels, and `flags` to the command.
return function(cases, prelude, flags)
  local tests, messages, starts, errors = {}, nil, nil, nil
  for name, case in pairs(cases) do
    tests["test_" .. name] = function()
      if not messages then
        messages, starts, errors = run_all(cases, prelude, flags)
      end
      lu.assertNotNil(messages[name], errors)
      if not case.reports then
        lu.assertEquals(messages[name], "")
      end
      for _, fragment in ipairs(case.reports or {}) do
        local wanted = fragment:gsub("@(%d+)", function(line)
          return "at k.cu:" .. starts[name] + tonumber(line)
        end)
        support.assert_contains(messages[name], wanted)
      end
    end
  end
  return tests
end
