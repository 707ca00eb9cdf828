-- PTX that NVRTC does not write, as the CPU device reads it. The values of constants are those that
-- ptxas gives them.

local gpu = require "gpulua"
local support = require "support"
local lu = support.luaunit
local run = support.run_on_zeros

local tests = {}

local function load_ptx(text)
  local header = ".version 8.0\n.target sm_80\n.address_size 64\n"
  return gpu.load(support.write_file(support.folder() .. "/hand.ptx", header .. text))
end

local FRAME = [[%s
  .entry k(.param .u64 out) {
    .reg .pred p, q; .reg .b32 r, s; .reg .b64 d, e;
    mov.b32 r, 0; mov.b64 d, 0;
    %s
    cvt.u64.u32 e, r; or.b64 d, d, e; ld.param.u64 e, [out]; st.global.b64 [e], d;
  }]]

-- Each body leaves its result in r or in d. They are compared in hexadecimal.
local function assert_results(declarations, cases)
  support.on_cpu(function()
    for body, expected in pairs(cases) do
      local words = run(load_ptx(FRAME:format(declarations, body)).k, { 1, 1 }, 2)
      local found = ("%08x%08x"):format(words[2] % 2 ^ 32, words[1] % 2 ^ 32)
      lu.assertEquals(found:match "0*(.+)", expected, body)
    end
  end)
end

function tests.test_hand_written_ptx_with_scopes_vectors_and_a_branch_table()
  local mod = load_ptx [[
    .const .u32 table[3][2] = { { 5, 6 }, { 7, 1 << 3 }, { 9 } };
    .func (.reg .u32 y) triple(.reg .u32 x) { mul.lo.u32 y, x, 3; ret; }
    .visible .entry k(.param .u64 out) {
      .reg .u32 t, r<2>; .reg .u64 p, offset; .reg .v2 .u32 v; .reg .pred odd;
      mov.u32 t, %tid.x;
      ld.const.u32 v.x, [table + 8]; ld.const.u32 v.y, [table + 12];
      targets: .branchtargets zero, one, two;
      brx.idx t, targets;
      two: { .reg .u32 t; mov.u32 t, 100; bra done; done: mov.u32 r1, t; }
      bra done;
      zero: mov.u32 r0, v.x; call (r1), triple, (r0); bra done;
      one: mov.u32 r1, v.y;
      done: setp.eq.u32 odd, t, 1; @!odd add.u32 r1, r1, 1;
      ld.param.u64 p, [out]; mul.wide.u32 offset, t, 4; add.u64 p, p, offset;
      st.global.u32 [p], r1;
    }]]
  lu.assertEquals(run(mod.k, { 1, 3 }, 3), { 22, 8, 101 })
end

function tests.test_constant_expressions()
  local cases = {}
  for expression, value in pairs {
    ["1 << 65"] = "2",
    ["-8 >> 1"] = "fffffffffffffffc",
    ["~7 >> 1"] = "7ffffffffffffffc",
    ["(.s64)~7 >> 1"] = "fffffffffffffffc",
    ["0x8000000000000000 >> 1"] = "4000000000000000",
    ["(-8 & -1U) >> 1"] = "7ffffffffffffffc",
    ["-1 >> 1U"] = "ffffffffffffffff",
    ["-7 / 2"] = "fffffffffffffffd",
    ["-7 / 2U"] = "7ffffffffffffffc",
    ["-7 % 3"] = "0",
    ["-1 < 1"] = "1",
    ["-1 < 1U"] = "0",
    ["(2 <= 2) + (2 >= 3) * 2 + (2 != 3) * 4 + (3 > 2) * 8"] = "d",
    ["3 & 2 == 2"] = "1",
    ["2 && 4"] = "1",
    ["0 || !WARP_SZ"] = "0",
    ["1 ? 0 ? 5 : 6 : 7"] = "6",
    ["1.0 < 2.0"] = "1",
    ["1.0 / 3.0"] = "3fd5555555555555",
    ["1.0 - 1.5 * 2.0"] = "c000000000000000",
  } do
    cases[("mov.b64 d, %s;"):format(expression)] = value
  end
  cases["mov.f64 d, 0f3f800000;"] = "3f800000"
  assert_results("", cases)
end

function tests.test_initialisers_and_array_operands()
  assert_results(".global .u32 short[][2] = { { 1 }, { 3 }, { WARP_SZ } };", {
    ["ld.global.u32 r, short[1];"] = "3",
    ["ld.global.u32 r, short[2];"] = "20",
    ["ld.global.u32 r, [short + 20];"] = "0",
  })
end

function tests.test_calls_take_constants_and_vectors()
  local functions = [[
    .func (.reg .b64 y) second(.reg .b32 a, .reg .f64 b) { mov.b64 y, b; }
    .func (.reg .b32 y) sum(.reg .v2 .b32 v) { add.u32 y, v.x, v.y; }
    .func (.reg .b32 y) same(.reg .b32 x) { mov.b32 y, x; }
    .global .u64 table[] = { second };]]
  local indirect = "mov.u64 e, second; %s call (d), e, (1, 2.0), %s;"
  local prototype = "shape: .callprototype (.reg .b64 _) _ (.reg .b32 _, .reg .f64 _);"
  assert_results(functions, {
    ["call (r), same, (77);"] = "4d",
    ["call (r), same, ((1 + 2) * 3);"] = "9",
    [".reg .v2 .b32 v; mov.v2.b32 v, { 2, 3 }; call (r), sum, (v);"] = "5",
    [indirect:format(prototype, "shape")] = "4000000000000000",
    [indirect:format("list: .calltargets second;", "list")] = "4000000000000000",
    [indirect:format("", "table")] = "4000000000000000",
  })
end

function tests.test_local_addresses_fit_in_32_bits_and_are_aligned()
  local narrow = ".local .u32 cells[2]; st.local.u32 [cells + 4], 9; mov.u32 s, cells;"
  assert_results("", {
    [narrow .. "ld.local.u32 r, [s + 4];"] = "9",
    [narrow .. "cvt.u64.u32 e, s; ld.local.u32 r, [e + 4];"] = "9",
    [narrow .. "cvt.u64.u32 e, s; cvta.local.u64 e, e; ld.u32 r, [e + 4];"] = "9",
    ["alloca.u32 s, 8; st.local.u32 [s + 4], 6; ld.local.u32 r, [s + 4];"] = "6",
    ["alloca.u64 e, 4; alloca.u64 e, 4, 1024; and.b64 d, e, 1023;"] = "0",
  })
end

function tests.test_rare_instructions_and_special_registers()
  local lop3 = "setp.eq.u32 q, r, %d; lop3.%s.b32 r|p, 6, 3, %d, 0x80, q; @p add.u32 r, r, 16;"
  assert_results(".global .u32 cell;", {
    [lop3:format(0, "and", 7)] = "12",
    [lop3:format(1, "and", 7)] = "2",
    [lop3:format(0, "or", 1)] = "10",
    [lop3:format(1, "or", 1)] = "0",
    ["st.mmio.relaxed.sys.global.u32 [cell], 4; fence.proxy.alias; ld.global.u32 r, [cell];"] = "4",
    ["mov.u32 r, %ntid.g; mov.u32 s, %ntid.w; add.u32 r, r, s;"] = "1",
  })
end

function tests.test_each_launch_has_its_own_grid_id()
  support.on_cpu(function()
    local kernel = load_ptx(FRAME:format("", "mov.u64 d, %gridid;")).k
    lu.assertNotEquals(run(kernel, { 1, 1 }, 2), run(kernel, { 1, 1 }, 2))
  end)
end

function tests.test_a_forged_local_address_stays_within_the_stack()
  local forged = "mov.u64 e, 0xfe00000000000000; st.u32 [e + 4], 5; ld.u32 r, [e + 4];"
  assert_results("", { [forged] = "5" })
end

function tests.test_bad_ptx_is_refused_with_its_line()
  support.on_cpu(function()
    for body, fragment in pairs {
      ["bra nowhere;"] = "no label nowhere",
      ["add.u32 r, r;"] = "operand is missing",
      ["add.u64 r, r, r;"] = "wrong size",
      ["mov.u32 r, %nothing;"] = "%nothing",
      ["add.mystery.u32 r, r, r;"] = "'add.mystery.u32'",
      ["add.s32 r, -r, r;"] = "cannot be negated",
      ["add.s32 r, r.b0, r;"] = "cannot have the suffix .b0",
      ["call nothing, (r);"] = "wrong number of arguments",
      ["call (r), nothing;"] = "wrong number of results",
      ["mov.u32 r, 1.0 * 2;"] = "different types",
      ["mov.u32 r, 1 / 0;"] = "divided by zero",
      ["mov.u32 r, " .. ("("):rep(1000) .. ";"] = "nested too deeply",
    } do
      support.assert_raises(function()
        run(
          load_ptx(".func nothing() {} .entry k(.param .u64 out) { .reg .u32 r;\n" .. body .. "}").k,
          { 1, 1 },
          1
        )
      end, fragment, "line 5")
    end
  end)
end

return tests
