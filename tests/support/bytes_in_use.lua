-- A function that collects all garbage, and returns the bytes that the current device's arrays use.

local gpu = require "gpulua"

return function()
  if package.loaded.jit then
    package.loaded.jit.flush() -- traces keep the closures that they were recorded with
  end
  collectgarbage()
  collectgarbage()
  gpu.sync()
  return gpu.device():memory().used
end
