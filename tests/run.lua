-- Runs the suite on the current device.
--
--   gpulua tests/run.lua [SUBJECT...] [-- LUAUNIT OPTIONS]
--   luajit tests/run.lua ...    with the module from GPULUA_BUILD_DIR, or else from build
--
-- A subject is a file tests/FOLDER/test_SUBJECT.lua, which returns its table of tests. The default
-- is all of them.

local here = arg[0]:gsub("[^/]*$", "", 1)
package.path = ("%s?.lua;%ssupport/?.lua;%s"):format(here, here, package.path)
local support = require "support"
local lu = support.luaunit

-- These test the command, start a host of their own, or work out their expected values in 64-bit
-- integers.
local NOT_FOR_LUAJIT = {
  async_copies = true,
  cache = true,
  capture = true,
  check_flag = true,
  check_mistakes = true,
  check_races = true,
  command = true,
  cuda_headers = true,
  examples = true,
  fuzz = true,
  injected_failures = true,
  instructions = true,
  isolate = true,
  love = true,
  matrix_instructions = true,
  packages = true,
  profile = true,
  repl = true,
  repl_cuda = true,
  repl_terminal = true,
  simulator = true,
  terminal_pixels = true,
  terminal_window = true,
  two_gpus = true,
  vendor_libraries = true,
  watch = true,
}

local NOT_FOR_SIMULATOR = require "driver.needs_hardware"

local subjects, options = {}, {}
local list = subjects
for _, word in ipairs(arg) do
  if word == "--" then
    list = options
  else
    list[#list + 1] = word
  end
end
if #subjects == 0 then
  for subject in pairs(support.subjects) do
    if not (support.is_luajit and NOT_FOR_LUAJIT[subject]) then
      subjects[#subjects + 1] = subject
    end
  end
  table.sort(subjects)
end

local suites = {}
for _, subject in ipairs(subjects) do
  local tests = support.load_tests(subject)
  for name, lacking in pairs(support.on_simulator() and NOT_FOR_SIMULATOR[subject] or {}) do
    tests[name] = function()
      support.skip_on_simulator(lacking)
    end
  end
  suites[#suites + 1] = { subject, tests }
end

print("device: " .. tostring(require("gpulua").device()))
local runner = lu.LuaUnit.new()
runner:initFromArguments("--output", "text", support.environment.table.unpack(options))
runner:internalRunSuiteByInstances(suites)
support.clean_up()

local result = runner.result
print(
  ("%d passed, %d failed, %d skipped"):format(
    result.successCount,
    result.notSuccessCount,
    result.skippedCount
  )
)
local ALL_SKIPPED = 77
os.exit(result.notSuccessCount > 0 and 1 or result.successCount == 0 and ALL_SKIPPED or 0, true)
