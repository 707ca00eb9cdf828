-- gpu.fuse for Lua 5.4. Unlike the one in init.lua it makes no protected call, so the traceback of
-- an error shows where in the function it was raised.

---@type table<string, any>, gpulua.native
local _, native = ...

local FUSION = setmetatable({}, { __close = native.leave_fusion })

---@param fn function
return function(fn, ...)
  if not native.enter_fusion(fn) then
    return fn(...)
  end
  local _ <close> = FUSION
  return native.compute_results(fn(...))
end
