-- gpu.tune. Every variant is compiled before any is timed, so that the compilers, which take all
-- the cores, do not disturb the timings.

---@type table<string, any>, gpulua.native
local gpu, native = ...
local report, variants = native.require "report", native.require "variants"

local COMPILES_AHEAD = 256 -- enough for every core; each holds a copy of the source and its headers
local BAR_WIDTH = 24

---@class gpulua.tune.Variant
---@field number integer
---@field params gpulua.Params
---@field module? gpulua.Module
---@field kernel? gpulua.Kernel
---@field time? number
---@field error? string

---@param text string
local function show_status(text)
  if io and native.stderr_is_terminal() then
    io.stderr:write("\r\27[K", text)
    io.stderr:flush()
  end
end

---@param doing string
---@param done integer
---@param count integer
local function show_progress(doing, done, count)
  local filled = math.floor(BAR_WIDTH * done / count)
  local bar = ("#"):rep(filled) .. ("."):rep(BAR_WIDTH - filled)
  show_status(("gpu.tune [%s] %s %d/%d"):format(bar, doing, done + 1, count))
end

---@param message string
local function report_warning(message)
  show_status ""
  native.warn(message)
end

---Returns the line with the compiler's first error, or else the message's first line.
---@param message string
---@return string
local function key_line(message)
  return message:match "[^\n]*: error[^\n]*" or message:match "[^\n]*"
end

---Runs one step of a variant, and notes its failure. Ctrl-C and a lost device end the tuning.
---@param variant gpulua.tune.Variant
---@param step function
local function attempt(variant, step, ...)
  local succeeded, problem = pcall(step, variant, ...)
  if succeeded then
    return
  end
  variant.error, variant.kernel = tostring(problem), nil
  if variant.error:find "interrupted!?$" then
    error(problem, 0)
  end
  local name = tostring(variant.params)
  local can_go_on, fault = pcall(gpu.sync)
  if not can_go_on then
    error(("%s\ngpu.tune stopped at %s"):format(fault, name), 0)
  end
  report_warning(("gpu.tune skips %s: %s"):format(name, key_line(variant.error)))
end

---@param spec gpulua.TuneOptions
---@param params gpulua.Params
---@return gpulua.CompileOptions
local function compile_options(spec, params)
  local defines = {}
  for name, value in pairs(spec.defines or {}) do
    if params[name] ~= nil or (type(name) == "number" and params[value] ~= nil) then
      native.raise(
        ("%s is in both params and defines"):format(type(name) == "number" and value or name)
      )
    end
    defines[name] = value
  end
  for name, value in pairs(params) do
    defines[name] = value
  end
  local options = { defines = defines }
  for _, key in ipairs { "include", "headers", "options", "link", "arch", "name", "device" } do
    options[key] = spec[key]
  end
  return options
end

---@param variant gpulua.tune.Variant
---@param spec gpulua.TuneOptions
---@param seen_logs table<string, boolean> # Most warnings are the same in every variant.
local function finish_compile(variant, spec, seen_logs)
  local log
  variant.kernel, log = native.finish_compile(variant.module, spec.kernel)
  if log ~= "" and not seen_logs[log] then
    seen_logs[log] = true
    report_warning(log)
  end
end

---@param spec gpulua.TuneOptions
---@param list gpulua.tune.Variant[]
local function compile_all(spec, list)
  local start = spec.source and native.start_compile or native.start_load
  local source_or_file = spec.source or spec.file --[[@as string]]
  local started, seen_logs = 0, {}
  for i, variant in ipairs(list) do
    while started < math.min(i + COMPILES_AHEAD, #list) do
      started = started + 1
      local options = compile_options(spec, list[started].params)
      list[started].module = start(source_or_file, options, spec.kernel)
    end
    show_progress("compiling", i - 1, #list)
    attempt(variant, finish_compile, spec, seen_logs)
  end
end

---@param passed any
---@param reason any
local function raise_unless_passed(passed, reason)
  if passed == false or (passed == nil and reason ~= nil) then
    error("the check failed" .. (reason ~= nil and ": " .. tostring(reason) or ""), 0)
  end
end

---@param variant gpulua.tune.Variant
---@param spec gpulua.TuneOptions
local function check_and_time(variant, spec)
  local kernel, params = assert(variant.kernel), variant.params
  local function run()
    spec.run(kernel, params)
  end
  if spec.setup then
    spec.setup(params)
  end
  run()
  gpu.sync()
  if spec.check then
    raise_unless_passed(spec.check(params))
  end
  variant.time = gpu.bench(run).median
end

---@param spec gpulua.TuneOptions
---@param list gpulua.tune.Variant[]
local function evaluate(spec, list)
  compile_all(spec, list)
  for i, variant in ipairs(list) do
    if variant.kernel then
      show_progress("timing", i - 1, #list)
      gpu.section("gpu.tune " .. tostring(variant.params), attempt, variant, check_and_time, spec)
    end
  end
end

---@param a gpulua.tune.Variant
---@param b gpulua.tune.Variant
---@return boolean
local function is_better(a, b)
  if a.time == b.time then
    return a.number < b.number
  end
  return (a.time or math.huge) < (b.time or math.huge)
end

local Results = { __name = "gpulua.results" }

---@param results gpulua.TuneRow[]
---@return string
function Results.__tostring(results)
  local best = results[1] or { params = {} }
  local names, header = variants.names(best.params), variants.names(best.params)
  header[#names + 1], header[#names + 2] = "time", "ratio"
  local rows = { header }
  for _, result in ipairs(results) do
    local row = { note = result.error and key_line(result.error) }
    for i, name in ipairs(names) do
      row[i] = tostring(result.params[name])
    end
    row[#names + 1] = result.time and report.time(result.time) or "failed"
    row[#names + 2] = result.time and best.time and ("%.2f"):format(result.time / best.time) or "-"
    rows[#rows + 1] = row
  end
  return report.table(rows)
end

---@param spec gpulua.TuneOptions
local function check_spec(spec)
  native.expect(type(spec) == "table", "gpu.tune's argument", "a table", spec)
  -- stylua: ignore
  native.check_options(spec, "source", "file", "kernel", "params", "setup", "run", "check",
    "defines", "include", "headers", "options", "link", "arch", "name", "device")
  if (spec.source and spec.file) or not (spec.source or spec.file) then
    native.raise "gpu.tune needs either source or file"
  end
  native.expect(type(spec.params) == "table", "params", "a table", spec.params)
  native.expect(type(spec.defines or {}) == "table", "defines", "a table", spec.defines)
  for _, key in ipairs { "run", "setup", "check" } do
    if key == "run" or spec[key] ~= nil then
      native.check_callable(spec[key], key)
    end
  end
  if spec.check and not spec.setup then
    native.raise "check needs setup, to reset the output: a variant could pass on another's output"
  end
end

---Frees the modules of failed variants, so that no compile keeps running after an error.
---@param spec gpulua.TuneOptions
---@param list gpulua.tune.Variant[]
local function evaluate_and_clean_up(spec, list)
  local succeeded, problem = pcall(evaluate, spec, list)
  show_status ""
  for i = #list, 1, -1 do
    if list[i].module and not list[i].kernel then
      native.free_module(list[i].module)
    end
  end
  if not succeeded then
    error(problem, 0)
  end
end

---@param spec gpulua.TuneOptions
---@return gpulua.Kernel, gpulua.Params, gpulua.TuneRow[]
return function(spec)
  check_spec(spec)
  local list = {}
  for number, params in ipairs(variants.list(spec.params)) do
    list[number] = { number = number, params = params }
  end
  gpu.sync() -- so that no variant is blamed for an earlier fault
  evaluate_and_clean_up(spec, list)
  table.sort(list, is_better)

  local best = list[1]
  if not best.time then
    local summary = "no variant works (%d tried). The first, %s, failed with:\n%s"
    native.raise(summary:format(#list, tostring(best.params), best.error))
  end
  local results = {}
  for i, variant in ipairs(list) do
    results[i] = { params = variant.params, time = variant.time, error = variant.error }
  end
  return best.kernel, best.params, setmetatable(results, Results)
end
