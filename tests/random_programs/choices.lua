-- The seeded choices of a run, and a record of its last steps for the message of a failure.

local unpack = require("support").environment.table.unpack

local KEPT = 40

local Choices = {}
Choices.__index = Choices

-- Park and Miller's generator. Its products fit a double, so a seed gives the same run in LuaJIT.
function Choices:integer(low, high)
  self.state = self.state * 48271 % 2147483647
  return low + self.state % (high - low + 1)
end

function Choices:one_in(n)
  return self:integer(1, n) == 1
end

function Choices:pick(list)
  return list[self:integer(1, #list)]
end

-- Records a step. It is formatted only after a failure, which keeps long runs cheap.
function Choices:note(...)
  self.count = self.count + 1
  self.steps[self.count % KEPT] = { ... }
end

function Choices:last_steps()
  local lines = {}
  for number = math.max(1, self.count - KEPT + 1), self.count do
    local step = self.steps[number % KEPT]
    lines[#lines + 1] = ("%8d  "):format(number) .. string.format(unpack(step))
  end
  return table.concat(lines, "\n")
end

return function(seed)
  return setmetatable({ state = seed % 2147483646 + 1, count = 0, steps = {} }, Choices)
end
