-- gpulua_console_eval and gpulua_console_complete.

local in_host = require "embedding.in_host"
local support = require "support"
local lu = support.luaunit

local T = {}

local SAYS = [[open {} local function says(text, expected, status)
  local output, actual = host.eval(text)
  if output ~= expected or actual ~= (status or "ok") then
    error(("%s: %s"):format(actual, output), 2)
  end
end ]]

function T.test_lua_entries()
  local out = in_host(SAYS .. [==[
    local usual_print = print
    says("1 + 2, 'é'", "3\té\n")
    says("", "")
    says("local kept = { 1, name = 'é' };", "")
    says("kept\n#kept\r\n", '{ 1, name = "é" }\n1\n')
    says("print('a', nil) saved = print", "a\tnil\n")
    equal(print, usual_print)
    saved "later"
    says("gpu.version", package.loaded.gpulua.version .. "\n")

    says("function twice(x)", "", "unfinished")
    says("  return 2 * x\n", "", "unfinished")
    says("end\ntwice(21)", "42\n")
    says("if true then", "", "unfinished")
    says(nil, "")
    says(nil, "")
    says("twice(1)", "2\n")

    says("error 'boom'\n5", "stdin:1: boom\n5\n", "failed")
    contains(host.eval "1 +* 2", "stdin:1:", "near '*'")
    contains(host.eval "\1\2", "binary data")
    contains(host.eval ":quit", "there is no command ':quit'")
    contains(host.eval ":edit twice", "there is no command ':edit'")
    contains(host.eval "host.eval '1'", "cannot be used by code that it is running")
    contains(host.eval ":time twice(2)", "4\ntime: ")
    contains(host.eval "help(gpu.zeros)", "gpu.zeros(")
    assert(not host.eval "help":find "Ctrl")
    says("twice(3)", "6\n")]==])
  lu.assertEquals(out, "later\n")
end

function T.test_pasted_cuda()
  in_host(SAYS .. [==[
    says([[
__device__ int step = 5;
__global__ void count(int *a) {
  a[threadIdx.x] += step;
}]], "kernel count(int *a)\narray step: int32[1]\n")
    says("a = gpu.array({ 1, 2 }, 'int') count { 1, 2 } (a)\na", "int32[2] {6, 7}\n")
    contains(host.eval ":check", "no mistake")

    local launcher = count { 1, 2 }
    says("__global__ void count(int *a) {", "", "unfinished")
    says("  a[threadIdx.x] *= step;", "", "unfinished")
    says("}", "kernel count(int *a)\n")
    launcher(a)
    equal(a[2], 35)

    local output, status = host.eval "__global__ void count(int *a) { nonsense; }"
    equal(status, "failed")
    contains(output, 'identifier "nonsense" is undefined')
    launcher(a)
    equal(a[2], 175)]==])
end

function T.test_completion()
  in_host [==[
    open {}
    local function completes(text, ...)
      equal(table.concat({ host.complete(text) }, "|"), table.concat({ ... }, "|"))
    end
    thing = { alpha = 1, alps = 2 }
    completes("x = gpu.zer", "os", "zeros\n", "ok")
    completes("thing.a", "lp", "alpha\nalps\n", "ok")
    completes("nothing_like_it", "", "", "ok")
    completes(":ti", "me ", "time \n", "ok")
    contains(table.concat({ host.complete(nil) }, "|"), "the text is null|failed")]==]
end

function T.test_a_missing_library_is_named()
  in_host [==[
    open {}
    local saved = debug
    debug = nil
    local output, status = host.eval "1"
    equal(status, "failed")
    contains(output, "the console needs debug.upvaluejoin from Lua's debug library")
    debug, io, os, package = saved, nil, nil, nil
    equal(host.eval "{ 1 }", "{ 1 }\n")]==]
end

return T
