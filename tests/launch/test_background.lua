-- Compiles in the background, and reloads from a text.

local gpu = require "gpulua"
local support = require "support"
local lu, raises, contains = support.luaunit, support.assert_raises, support.assert_contains

local T = {}

local function source(value)
  return ("__global__ void k(int *a) { *a = %s; }"):format(value)
end

local function result(module)
  local a = gpu.array({ 0 }, "int")
  module.k { 1, 1 }(a)
  return a[1]
end

-- Calls the function until it returns something other than false.
local function eventually(fn, ...)
  local deadline = gpu.clock() + 300
  while gpu.clock() < deadline do
    local outcome, problem = fn(...)
    if outcome ~= false then
      return outcome, problem
    end
    gpu.sleep(0.002)
  end
  error "it never finished"
end

function T.test_a_job_gives_its_module()
  local job = gpu.compile(source(1), { wait = false, name = "one" })
  lu.assertStrMatches(tostring(job), "compile job for module 'one' %(%a+%)")
  lu.assertTrue(eventually(job.ready, job))
  local module = job:await()
  lu.assertIs(job:await(), module)
  job:free()
  lu.assertEquals(result(module), 1)
  raises(function()
    job:ready()
  end, "freed")
  lu.assertEquals(result(gpu.compile(source(1), { wait = true })), 1)
  raises(function()
    gpu.kernel(source(1), { wait = false })
  end, "unknown option", "wait")
end

function T.test_await_raises_a_failure()
  local job = gpu.compile(source "nonsense", { wait = false })
  lu.assertTrue(eventually(job.ready, job))
  contains(tostring(job), "(failed)")
  raises(function()
    job:await()
  end, '"nonsense" is undefined')
end

function T.test_a_job_reads_its_files_at_once_and_links()
  local folder = support.folder()
  support.write_file(folder .. "/k.cu", "__device__ int f();\n" .. source "f()")
  support.write_file(folder .. "/f.cu", "__device__ int f() { return 7; }")
  local job = gpu.load(folder .. "/k.cu", { wait = false, link = folder .. "/f.cu" })
  os.remove(folder .. "/k.cu")
  os.remove(folder .. "/f.cu")
  lu.assertEquals(result(job:await()), 7)

  support.write_file(folder .. "/k.ptx", gpu.compile(source(1)):ptx())
  lu.assertEquals(result(gpu.load(folder .. "/k.ptx", { wait = false }):await()), 1)
end

function T.test_a_job_with_function_pointers()
  local text = "__device__ int f() { return 3; } __device__ int (*p)() = f;" .. source "p()"
  local job = gpu.compile(text, { wait = false })
  eventually(job.ready, job)
  lu.assertEquals(result(job:await()), 3)
end

function T.test_jobs_may_be_dropped()
  for i = 1, 3 do
    gpu.compile(source(100 + i), { wait = false }):free()
  end
  lu.assertEquals(result(gpu.compile(source(1), { wait = false }):await()), 1)
end

function T.test_reload_from_a_text()
  local module = gpu.compile(source(1))
  local launcher, a = module.k { 1, 1 }, gpu.array({ 0 }, "int")
  lu.assertFalse(module:reload { source = source(1) })
  lu.assertTrue(module:reload { source = source(2) })
  launcher(a)
  lu.assertEquals(a[1], 2)
  lu.assertFalse(module:reload { source = source(2) })
  lu.assertFalse(module:reload())

  for _ = 1, 2 do
    local outcome, problem = module:reload { source = source "nonsense" }
    lu.assertNil(outcome)
    contains(problem, '"nonsense" is undefined')
  end
  lu.assertFalse(module:reload { source = source "nonsense", wait = false })
  lu.assertEquals(result(module), 2)

  -- A newer text replaces one that is still compiling.
  module:reload { source = source(2), wait = false }
  lu.assertTrue(eventually(module.reload, module, { source = source(1), wait = false }))
  lu.assertEquals(result(module), 1)
  if not module:reload { source = source(2), wait = false } then
    lu.assertTrue(module:reload())
  end
  lu.assertEquals(result(module), 2)
  raises(function()
    module:reload { source = 5 }
  end, "the source must be a string")
end

function T.test_the_latest_of_a_text_and_a_file_is_used()
  local folder = support.folder()
  local function write(name, text)
    support.write_file(folder .. "/" .. name, text)
  end
  write("k.cu", source(1))
  write("v.h", "#define V 2")
  local module = gpu.load(folder .. "/k.cu")
  lu.assertTrue(module:reload { source = '#include "v.h"\n' .. source "V" })
  lu.assertFalse(module:reload())
  write("v.h", "#define V 3")
  lu.assertTrue(module:reload())
  lu.assertEquals(result(module), 3)
  write("k.cu", source(4))
  lu.assertTrue(module:reload())
  lu.assertEquals(result(module), 4)
  lu.assertFalse(module:reload())
end

return T
