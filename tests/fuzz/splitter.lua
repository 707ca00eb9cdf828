-- Gives splitter.c the function that tries one input.

package.path = "bindings/console/lua/?.lua"
package.loaded.native = { scan_cuda = rawget(_G, "scan_cuda") }
local split = require "cuda_split"

return function(text)
  local units = split.text(text)
  local source, at = text:gsub("\r\n", "\n") .. "\n", 1
  for _, unit in ipairs(units) do
    for _, part in ipairs(unit) do
      local _, last = source:find(part.text, at, true)
      at = assert(last, "the parts are not pieces of the source, in its order") + 1
    end
  end
end
