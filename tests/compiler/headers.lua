-- Helpers for the tests of headers.

local gpu = require "gpulua"
local support = require "support"

local headers = {}

function headers.includes(names)
  return (names:gsub("%s*(%S+)%s*", "#include <%1>\n"))
end

-- Asserts the value of each C++ expression, in one kernel that follows the given text.
function headers.assert_values(before, expected, options)
  local expressions, lines = {}, {}
  for expression in pairs(expected) do
    expressions[#expressions + 1] = expression
  end
  table.sort(expressions)
  for i, expression in ipairs(expressions) do
    lines[i] = ("out[%d] = %s;\n"):format(i - 1, expression)
  end
  local source = ("%s\n__global__ void k(double *out) {\n%s}"):format(before, table.concat(lines))
  local out, actual = gpu.zeros(#expressions, "float64"), {}
  gpu.compile(source, options).k { 1, 1 }(out)
  for i, expression in ipairs(expressions) do
    actual[expression] = out[i]
  end
  support.luaunit.assertEquals(actual, expected)
end

return headers
