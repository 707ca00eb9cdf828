-- Runs scripts/examples/vulkan, on lavapipe beside the CPU device and on a GPU's own Vulkan driver.

local support = require "support"
local lu, quote = support.luaunit, support.quote

local T = {}

local HOST = support.build .. "/scripts/examples/vulkan/vulkan_host"
local SCRIPT = support.root .. "/scripts/examples/vulkan/tiles.lua"

-- Vulkan's drivers are unloaded before the leak check, which then reports what they kept.
local function run(arguments)
  support.need_command()
  support.need_program(quote(HOST))
  local device = require("gpulua").device()
  local line = "ASAN_OPTIONS=detect_leaks=0 GPULUA_DEVICE=%s:%d %s %s"
  local result = support.shell(line:format(device.platform, device.index, quote(HOST), arguments))
  lu.skipIf(result.code == 127, result.err) -- there is no Vulkan loader
  lu.skipIf(result.err:find "there is no Vulkan driver" ~= nil, result.err)
  return result
end

local function render(arguments)
  support.skip_on_simulator "Vulkan"
  local result = run(arguments)
  lu.skipIf(result.err:find "there is no V" ~= nil, result.err)
  return result
end

local function script(text)
  return quote(support.write_file(support.folder() .. "/script.lua", text:format(SCRIPT)))
end

-- The layers print their findings on stdout.
function T.test_the_validation_layers_find_nothing()
  local result = render(("--validate %s 20"):format(quote(SCRIPT)))
  lu.assertStrMatches(result.out, "12288 of 12288 pixels are right after 20 frames on [^\n]+\n")
  lu.assertEquals({ result.err, result.code }, { "", 0 })
end

function T.test_the_picture_is_right_after_wrong_handles_and_sizes()
  local result = render(script [[
    local gpu, host = require "gpulua", ...
    local function refuses(import, options)
      local ok, message = pcall(import, options)
      assert(not ok and message:find "cannot import the handle", message)
    end
    local CLOSED = 999999
    refuses(gpu.import_memory, { handle = CLOSED, bytes = host.bytes })
    -- CUDA requires the right size and kind of descriptor, and does not promise to refuse others.
    if gpu.device().platform == "cpu" then
      refuses(gpu.import_memory, { handle = host.memory, bytes = host.bytes + (4 << 20) })
      refuses(gpu.import_memory, { handle = host.memory, bytes = 1 << 50 })
    else
      refuses(gpu.import_semaphore, { handle = CLOSED })
    end
    return assert(loadfile %q)(host)
  ]] .. " 300")
  lu.assertEquals({ result.err, result.code }, { "", 0 })
  support.assert_contains(result.out, "12288 of 12288 pixels are right after 300 frames")
end

function T.test_an_isolated_host_draws_on_after_a_fault()
  local result = render(("--isolate %s %s 10"):format(
    quote(support.command),
    script [[
    local gpu, draw = require "gpulua", assert(loadfile %q)(...)
    local wild = gpu.kernel "__global__ void wild() { *(volatile int *)8 = 1; }"
    return function(frame, ...)
      if frame == 5 then
        gpu.sync()
        assert(not pcall(function()
          wild { 1, 1 } ()
          gpu.sync()
        end))
      end
      draw(frame, ...)
    end
  ]]
  ))
  lu.assertEquals({ result.err, result.code }, { "", 0 })
  support.assert_contains(result.out, "12288 of 12288 pixels are right after 10 frames")
end

function T.test_the_host_notices_a_wrong_picture()
  local result = render(script [[
    local draw = assert(loadfile %q)(...)
    return function(_, drawn, written) draw(1, drawn, written) end
  ]] .. " 2")
  lu.assertEquals(result.code, 1)
  lu.assertStrMatches(result.out, "0 of 12288 pixels are right after 2 frames.*")
end

function T.test_the_host_takes_no_other_device()
  support.need_simulator()
  local result = run(quote(SCRIPT))
  lu.assertEquals(result.code, 1)
  support.assert_contains(result.err, "no Vulkan 1.3 device for GPU-11111111-1111-1111-1111-")
end

return T
