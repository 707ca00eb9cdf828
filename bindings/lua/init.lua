-- The parts of the module that a yield must be able to pass through.

---@class gpulua.native
---@field load fun(name: string): function
---@field enter_batch fun(fn: function)
---@field leave_batch fun(succeeded: boolean)
---@field enter_stream fun(stream: gpulua.Stream, fn: function): gpulua.Stream?
---@field swap_stream fun(stream: gpulua.Stream?): gpulua.Stream?
---@field stream_methods table<string, function>
---@field event_methods table<string, function>

---@type table<string, any>, gpulua.native
local gpu, native = ...
local error, pcall, coroutine = error, pcall, coroutine

---@param succeeded boolean
---@return any ...
local function results(succeeded, ...)
  if not succeeded then
    error((...), 0)
  end
  return ...
end

---@param succeeded boolean
local function leave_batch(succeeded, ...)
  native.leave_batch(succeeded)
  return results(succeeded, ...)
end

---@param fn function
function gpu.batch(fn, ...)
  native.enter_batch(fn)
  return leave_batch(pcall(fn, ...))
end

---@param previous gpulua.Stream?
local function leave_stream(previous, ...)
  native.swap_stream(previous)
  return results(...)
end

---@param stream gpulua.Stream
---@param fn function
function native.stream_methods.run(stream, fn, ...)
  return leave_stream(native.enter_stream(stream, fn), pcall(fn, ...))
end

local event_methods = native.event_methods

---@param event gpulua.Event
function event_methods.await(event)
  while coroutine and coroutine.isyieldable() and not event_methods.done(event) do
    coroutine.yield()
  end
  event_methods.sync(event)
end
