-- The Lua half of the module: the functions that a coroutine must be able to yield through, and
-- the loading of gpu.bench and gpu.tune on first use. `native` holds the C functions for them.

---@class gpulua.native.Reading
---@field seconds number # The time on the device.
---@field host_seconds number # The time that the host took to give the driver all the work.
---@field work_count number
---@field stream_count number
---@field device gpulua.Device # Where the first work went.

---@class gpulua.native
---@field load fun(name: string): function
---@field enter_batch fun(fn: function)
---@field leave_batch fun(succeeded: boolean)
---@field enter_fusion fun(fn: function): boolean
---@field compute_results fun(...: any): ...any
---@field leave_fusion fun()
---@field enter_stream fun(stream: gpulua.Stream, fn: function): gpulua.Stream?
---@field swap_stream fun(stream: gpulua.Stream?): gpulua.Stream?
---@field stream_methods table<string, function>
---@field event_methods table<string, function>
---@field job_methods table<string, function>
---@field finish_job fun(job: gpulua.CompileJob): gpulua.Module
---@field raise fun(message: string)
---@field warn fun(message: string)
---@field expect fun(condition: any, what: string, kind: string, value: any)
---@field check_options fun(options: any, ...: string)
---@field start_stopwatch fun(device: gpulua.Device): userdata
---@field stop_stopwatch fun(stopwatch: userdata): gpulua.native.Reading
---@field clear_stopwatch fun(stopwatch: userdata)
---@field open_section fun(name: string): userdata
---@field close_section fun(section: userdata)
---@field clock fun(): number
---@field stderr_is_terminal fun(): boolean
---@field start_compile fun(source: string, options: table, kernel: string?): gpulua.Module
---@field start_load fun(path: string, options: table, kernel: string?): gpulua.Module
---@field finish_compile fun(module: gpulua.Module, kernel: string?): gpulua.Kernel, string
---@field free_module fun(module: gpulua.Module)
---@field check_callable fun(value: any, what: string)
---@field check_standard_library fun(user: string, names: string[])
---@field require fun(name: string): any

---@type table<string, any>, gpulua.native
local gpu, native = ...
local error, pcall, coroutine = error, pcall, coroutine

---Takes what pcall returned, and returns the results or raises the error again.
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

---@param succeeded boolean
local function leave_fusion(succeeded, ...)
  native.leave_fusion()
  return results(succeeded, ...)
end

---@param fn function
local function call_and_compute(fn, ...)
  return native.compute_results(fn(...))
end

---@param fn function
function gpu.fuse(fn, ...)
  if not native.enter_fusion(fn) then
    return fn(...)
  end
  return leave_fusion(pcall(call_and_compute, fn, ...))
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

---@param section userdata
local function leave_section(section, ...)
  native.close_section(section)
  return results(...)
end

---@param name string
---@param fn function
function gpu.section(name, fn, ...)
  native.check_callable(fn, "gpu.section's second argument")
  return leave_section(native.open_section(name), pcall(fn, ...))
end

---@param name string
---@return function
local function refuse_without_base_library(name)
  return function()
    native.raise(
      name
        .. " needs pcall and error from Lua's base library, which this state lacked when it opened gpulua"
    )
  end
end

if not (pcall and error) then
  gpu.batch = refuse_without_base_library "gpu.batch"
  gpu.fuse = refuse_without_base_library "gpu.fuse"
  gpu.section = refuse_without_base_library "gpu.section"
  native.stream_methods.run = refuse_without_base_library "stream:run"
end

if _VERSION == "Lua 5.4" and setmetatable then
  gpu.fuse = native.load "fuse"(gpu, native)
end

---Yields until the object has finished, where that is possible.
---@param is_finished fun(object: any): boolean
---@param object any
local function yield_until(is_finished, object)
  while coroutine and coroutine.isyieldable() and not is_finished(object) do
    coroutine.yield()
  end
end

local event_methods, job_methods = native.event_methods, native.job_methods

---@param event gpulua.Event
function event_methods.await(event)
  yield_until(event_methods.done, event)
  event_methods.sync(event)
end

---@param job gpulua.CompileJob
function job_methods.await(job)
  yield_until(job_methods.ready, job)
  return (native.finish_job(job))
end

local loaded = {}

---Runs bindings/lua/NAME.lua once, and returns its result.
---@param name string
---@return any
function native.require(name)
  loaded[name] = loaded[name] or native.load(name)(gpu, native)
  return loaded[name]
end

---A host may leave out any standard library, or single functions. The measuring tools use these.
-- stylua: ignore
local MEASURING_NEEDS = {
  "assert", "error", "ipairs", "pairs", "pcall", "setmetatable", "tostring", "type",
  "math.ceil", "math.floor", "math.huge", "math.max", "math.min",
  "string.find", "string.format", "string.match", "string.rep",
  "table.concat", "table.sort",
}

---@param name string
---@return function
local function measuring_tool(name)
  return function(...)
    native.check_standard_library("gpu." .. name, MEASURING_NEEDS)
    return native.require(name)(...)
  end
end

gpu.bench, gpu.tune = measuring_tool "bench", measuring_tool "tune"
