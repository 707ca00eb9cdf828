local support = require "support"

-- Runs a program in an empty folder, with `env` added to the environment. The result is like
-- support.shell's.
return function(words, env)
  local line = { "cd", support.quote(support.folder()), "&& env" }
  for name, value in pairs(env or {}) do
    line[#line + 1] = support.quote(name .. "=" .. value)
  end
  for _, word in ipairs(words) do
    line[#line + 1] = support.quote(word)
  end
  return support.shell(table.concat(line, " "))
end
