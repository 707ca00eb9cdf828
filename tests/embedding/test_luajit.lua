-- Where LuaJIT differs from Lua 5.4, the difference must not become a wrong result.

local gpu = require "gpulua"
local support = require "support"
local lu, raises = support.luaunit, support.assert_raises

local T = { setUp = support.need_luajit }

local function from_words(low, high, dtype)
  return gpu.array({ low, high }, "uint32"):view(dtype)
end

function T.test_integers_that_a_double_holds_are_stored_and_read_exactly()
  local signed = { 2 ^ 53, -2 ^ 53, 2 ^ 53 + 2, -2 ^ 63, 2 ^ 63 - 2 ^ 10 }
  lu.assertEquals(gpu.array(signed, "int64"):table(), signed)
  local unsigned = { 2 ^ 63, 2 ^ 64 - 2 ^ 11 }
  lu.assertEquals(gpu.array(unsigned, "uint64"):table(), unsigned)
end

function T.test_other_integers_are_refused_rather_than_rounded()
  local odd = from_words(1, 2 ^ 21, "int64")
  for _, read in ipairs { odd.table, odd.sum, odd.max } do
    raises(function()
      read(odd)
    end, "cannot hold the integer 9007199254740993")
  end
  raises(function()
    return (-odd)[1]
  end, "-9007199254740993")
  raises(function()
    return from_words(0xffffffff, 0x7fffffff, "int64")[1]
  end, "9223372036854775807")
  raises(function()
    return from_words(0xffffffff, 0xffffffff, "uint64")[1]
  end, "18446744073709551615")
  raises(function()
    gpu.dim3(2 ^ 31 - 1, 2 ^ 31 - 1):total()
  end, "cannot hold")
  lu.assertEquals(tostring(odd), "int64[1] {9007199254740993}")
  lu.assertEquals(odd:astype("float64")[1], 2 ^ 53)
end

function T.test_fields_follow_the_same_rule()
  local mod = gpu.compile "struct S { unsigned long long wide : 60; }; __global__ void k(S s) {}"
  raises(function()
    return from_words(1, 2 ^ 21, mod:type "S")[1].wide
  end, "9007199254740993")
end

function T.test_a_negative_number_is_refused_as_a_uint64()
  raises(function()
    gpu.array({ -1 }, "uint64")
  end, "negative")
end

function T.test_only_numbers_up_to_2_to_the_53_count_as_integers()
  raises(function()
    gpu.array { 2 ^ 53 - 1 }
  end, "give a dtype")
  lu.assertAlmostEquals(gpu.array({ 6.02e17 })[1], 6.02e17, 1e11)
end

function T.test_cdata_is_not_mistaken_for_a_value_or_for_null()
  local ffi = require "ffi"
  local launch = gpu.kernel "__global__ void k(long long n, int *p) {}" { 1, 1 }
  launch(1, gpu.null)
  raises(function()
    launch(ffi.new("int64_t", 1), gpu.null)
  end, "'n'", "cdata")
  raises(function()
    launch(1, ffi.cast("void *", 0))
  end, "'p'", "cdata")
end

function T.test_the_address_of_cdata_serves_as_a_pointer()
  local ffi = require "ffi"
  local host = ffi.new "float[3]"
  gpu.array({ 1, 2, 3 }):copy_to(tonumber(ffi.cast("uintptr_t", host)), ffi.sizeof(host))
  lu.assertEquals({ host[0], host[1], host[2] }, { 1, 2, 3 })
end

function T.test_a_long_string_is_interned_by_its_own_bytes()
  local size = 2 ^ 24
  local zeros = ("\0"):rep(size)
  lu.assertTrue(gpu.full(size, 7, "uint8"):string() == ("\7"):rep(size))
  lu.assertEquals(zeros:byte(size), 0)
end

function T.test_freeing_works_with_the_collector_stopped_and_keeps_a_hook()
  local function hook() end
  local a = gpu.empty(2 ^ 20, "uint8")
  collectgarbage "stop"
  debug.sethook(hook, "l")
  local before = gpu.device():memory().used
  a:free()
  local after = { gpu.device():memory().used, collectgarbage "isrunning", debug.gethook() }
  debug.sethook()
  collectgarbage "restart"
  lu.assertEquals(after, { before - 2 ^ 20, false, hook, "l", 0 })
end

function T.test_free_in_a_finaliser_defers_the_release_until_the_array_is_collected()
  collectgarbage()
  collectgarbage()
  local a = gpu.empty(2 ^ 20, "uint8")
  local before = gpu.device():memory().used
  getmetatable(newproxy(true)).__gc = function()
    a:free()
  end
  collectgarbage()
  lu.assertEquals({ tostring(a), gpu.device():memory().used }, { "freed array", before })
end

function T.test_errors_unwind_through_compiled_loops()
  local total, failures = gpu.zeros(1, "int"), 0
  local add = gpu.kernel "__global__ void add(int *p, int n) { *p += n; }" { 1, 1 }
  for i = 1, 2000 do
    failures = failures + (pcall(gpu.batch, add, total, i % 2 == 0 and 1 or 0.5) and 0 or 1)
  end
  lu.assertEquals({ total[1], failures }, { 1000, 1000 })
end

function T.test_warnings_stay_in_the_log_unless_a_program_defines_warn()
  local result = support.script [[
    setmetatable(_G, { __index = function(_, name) error("undeclared " .. name) end })
    local source = "__global__ void k() { int idle; }"
    print(gpu.compile(source):log():find "idle" ~= nil)
    function warn(text) print(text:match "^gpulua: .*(idle)") end
    gpu.compile(source)
  ]]
  lu.assertEquals(result, { out = "true\nidle\n", err = "", code = 0 })
end

return T
