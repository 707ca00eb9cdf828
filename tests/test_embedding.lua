-- Hosts in C: embedding/ has the cases, and examples/engine is one too.

local gpu = require "gpulua"
local support = require "support"
local lu, raises, quote = support.luaunit, support.assert_raises, support.quote

local T = {}

local HOST = support.is_luajit and "embedding_luajit_host" or "embedding_host"

local function run_host(command, folder)
  local line = "cd %s && GPULUA_DEVICE=%s %s"
  local result =
    support.shell(line:format(quote(folder or support.folder()), gpu.device().platform, command))
  lu.skipIf(result.code == 77, result.err)
  lu.assertEquals(result.code, 0, result.err)
  return result
end

local CASES =
  "arrays dim3 options bad_input dlpack_export dlpack_import threads cycles failing_allocator guest fork capture opengl handover cpu_beside_a_stream page_locked_memory"
for case in CASES:gmatch "%S+" do
  T["test_" .. case] = function()
    local folder = support.folder()
    support.write_file(folder .. "/headers/from_host.h", "")
    local result =
      run_host(quote(support.build .. "/tests/embedding/" .. HOST) .. " " .. case, folder)
    lu.assertEquals(result.out .. result.err, "") -- the library prints nothing
  end
end

function T.test_dlpack_against_pytorch()
  lu.skipIf(support.is_luajit, "its host embeds Lua 5.4")
  lu.skipIf(
    support.shell("ldd " .. quote(support.command)).out:find "lib[at]san" ~= nil,
    "needs a build without sanitizers"
  )
  local script, library =
    quote(support.root .. "/tests/embedding/with_torch.py"), quote(support.build .. "/libgpulua.so")
  run_host(
    ("sh -c 'command -v python3 || exit 77' && python3 %s %s %s"):format(
      script,
      library,
      gpu.device().platform
    )
  )
end

function T.test_the_engine_reloads_its_kernel()
  lu.skipIf(support.is_luajit, "its host embeds Lua 5.4")
  local folder = support.folder()
  support.shell(("cp %s/examples/engine/particles.* %s"):format(quote(support.root), quote(folder)))
  support.write_file(
    folder .. "/turn.lua",
    [[
    local frame, left, say = 0, nil, print
    local step = assert(loadfile "particles.lua")(...)
    function print(text) left = 240 say(text) end
    return function(seconds)
      frame, left = frame + 1, left and left - 1
      if frame == 240 then
        os.execute "sed -i 's/GRAVITY -/GRAVITY /' particles.cu"
      end
      step(seconds)
      return left ~= 0
    end
  ]]
  )
  local out =
    run_host(quote(support.build .. "/examples/engine/engine") .. " turn.lua 100000", folder).out
  support.assert_contains(out, "\nreloaded\n")
  lu.assertTrue(tonumber(out:match "frame 240: mean height ([%d.]+)") < 0.05)
  lu.assertTrue(tonumber(out:match ".*mean height ([%d.]+)") > 0.95)
end

function T.test_wrap()
  local a = gpu.range(6, "int")
  local wrapped = gpu.wrap(a.pointer + 8, { 2, 2 }, "int")
  lu.assertEquals(a[3], 2)
  wrapped[1][1] = 20
  lu.assertEquals(a[3], 20)
  a[4] = 30
  lu.assertEquals((wrapped + 1):table(), { { 21, 31 }, { 5, 6 } })
  raises(function()
    gpu.wrap(gpu.null, 1)
  end, "null")
  raises(function()
    gpu.wrap(a.pointer + 1, 1)
  end, "misaligned")
  raises(function()
    gpu.wrap("1", 1)
  end, "a pointer")
end

function T.test_host_copies()
  local host, a = gpu.range(4, "int", { device = "cpu" }), gpu.full(4, 9, "int")
  lu.assertEquals(a:copy_from(host.pointer + 4, 8):table(), { 1, 2, 9, 9 })
  a:copy_to(host.pointer)
  lu.assertEquals(host:table(), { 1, 2, 9, 9 })
  raises(function()
    a:copy_to(host.pointer, 17)
  end, "0 to 16")
  raises(function()
    a:copy_from(0, 4)
  end, "null")
end

function T.test_opengl_needs_a_gpu()
  support.on_cpu(function()
    raises(function()
      gpu.gl_buffer(1, "float")
    end, "OpenGL", "GPU")
    raises(function()
      gpu.gl_texture(1)
    end, "OpenGL", "GPU")
  end)
end

return T
