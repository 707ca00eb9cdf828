-- Runs whole kernels, to test the instructions that threads execute together. Correct kernels must
-- agree on every device and pass --check. For faulty ones, the CPU device must report the fault.

local gpu = require "gpulua"
local support = require "support"
local lu = support.luaunit

local whole_kernels = { SIZE = 2048 }

-- Returns the current device, and also the CPU device if the current one is a GPU.
function whole_kernels.devices()
  return { gpu.device(), support.on_gpu() and gpu.device "cpu" or nil }
end

local function first_mistake(case, kernel, device)
  local input = {}
  for i = 1, whole_kernels.SIZE do
    input[i] = i - 1
  end
  local out = gpu.zeros(whole_kernels.SIZE, "int32", { device = device })
  kernel { 1, case.threads }(gpu.array(input, "int32", { device = device }), out)
  local found = out:table()
  for i = 0, (case.count or case.threads) - 1 do
    if found[i + 1] ~= case.expected(i) then
      return ("out[%d] is %d and not %d"):format(i, found[i + 1], case.expected(i))
    end
  end
end

local CHECK_SCRIPT = [[
local input, out = gpu.zeros(%d, "int32"), gpu.zeros(%d, "int32")
local module = gpu.load(%q)
for name, threads in pairs { %s } do
  local ok, problem = pcall(function()
    module[name] { 1, threads } (input, out)
    gpu.sync()
  end)
  if not ok then print(problem) end
end]]

-- The file's kernels are `name(const int *in, int *out)`, where in[i] is i. A case, by that name,
-- has `threads`, expected(i), and the `count` of results if that is not one for each thread.
function whole_kernels.add_correct(tests, file, cases)
  local path = support.root .. "/tests/instructions/kernels/" .. file

  function tests.test_correct_kernels_give_their_results_on_each_device()
    local failures = {}
    for _, device in ipairs(whole_kernels.devices()) do
      local module = gpu.load(path, { device = device })
      for name, case in pairs(cases) do
        local _, mistake = pcall(first_mistake, case, module[name], device)
        failures[#failures + 1] = mistake and ("%s on %s: %s"):format(name, device, mistake)
      end
    end
    support.assert_none(failures)
  end

  function tests.test_correct_kernels_raise_no_alarm_under_check()
    local launches = {}
    for name, case in pairs(cases) do
      launches[#launches + 1] = ("%s = %d"):format(name, case.threads)
    end
    local size = whole_kernels.SIZE
    local script = CHECK_SCRIPT:format(size, size, path, table.concat(launches, ", "))
    local result = support.script(script, { flags = { "--device", "cpu", "--check" } })
    lu.assertEquals({ result.out, result.err, result.code }, { "", "", 0 })
  end
end

-- Runs the body in 64 threads of `k(int *a)` on the CPU device, over 256 zeros. The message must
-- name the line marked "// here", and have each of the fragments.
function whole_kernels.assert_fault(options, body, ...)
  local source = ("%s\n__global__ void k(int *a) { int t = threadIdx.x;\n%s\n}"):format(
    options.before or "",
    body
  )
  local folder = support.folder()
  support.write_file(folder .. "/k.cu", source)
  local result = support.script(
    [[gpu.load("k.cu").k { 1, 64 } (gpu.zeros(256, "int32")) gpu.sync()]],
    { folder = folder, flags = { "--device", "cpu", options.check and "--check" or nil } }
  )
  support.assert_contains(result.err, ("k.cu:%d"):format(support.marked_line(source)), ...)
end

-- Returns two versions of assert_fault that put `before` above the kernel: one without --check, and
-- one with it.
function whole_kernels.fault_assertions(before)
  local function assertion(check)
    return function(...)
      whole_kernels.assert_fault({ before = before, check = check }, ...)
    end
  end
  return assertion(false), assertion(true)
end

function whole_kernels.assert_unsupported(names)
  for _, name in ipairs(names) do
    local body = ('asm volatile("%s;"); // here'):format(name)
    whole_kernels.assert_fault({}, body, ("does not support the instruction '%s'"):format(name))
  end
end

return whole_kernels
