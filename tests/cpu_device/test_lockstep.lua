-- The CPU device runs a block's warps together for as long as it can, and then hands them over one by
-- one. Wherever that happens, each thread must compute what Lua does. These run on a GPU too.

local gpu = require "gpulua"
local support = require "support"
local lu = support.luaunit
local div, xor = support.div, support.xor

local tests = {}

local PROGRAMS = tonumber(os.getenv "GPULUA_TEST_PROGRAMS") or 10
local TABLE_SIZE, GRID = 1200, 2
local BLOCKS = { 96, 100, 256, 1024 }

local function pick(list)
  return list[math.random(#list)]
end

-- a and b start out different in each thread, c in each lane, w in each warp, and u in each block.
-- d has 64 bits.
local VARIABLES = { "a", "b", "c", "w", "u" }

-- Each is CUDA and then Lua, in which X, Y and Z stand for variables and N for a small number.
-- stylua: ignore
local STATEMENTS = {
  { "X = (Y * N + Z) % 10007;", "X = (Y * N + Z) % 10007" },
  { "X = (X * N + 1) % 10007;", "X = (X * N + 1) % 10007" },
  { "{ int old = X; X = Y; Y = old; }", "X, Y = Y, X" },
  { "X = N;", "X = N" },
  { "X = table[Y % 1200];", "X = table[Y % 1200 + 1]" },
  { "X = table[t + N] + table[t + N + 2];", "X = table[t + N + 1] + table[t + N + 3]" },
  { "d = (d * 1009 + X) % 1000000000039LL; Y = d % 9973;",
    "d = (d * 1009 + X) % 1000000000039 Y = d % 9973" },
  { "out[3 * i + 1] += X;", "stored = stored + X" },
  { "X = halvings(Y);", "X = halvings(Y)" },
}

-- These need warps of their own.
-- stylua: ignore
local HAND_OVERS = {
  { "X = count_rarely(out + 3 * i + 1, Y);",
    "if halvings(Y) == 6 then stored = stored + 1 end X = halvings(Y) + 1" },
  { "if (X % 200 == N) atomicAdd(out + 3 * i + 1, Y);",
    "if X % 200 == N then stored = stored + Y end" },
  { "if (X % 50 == N) { int own[] = { a, b, c, w, u, 7 }; Y = own[Z % 6]; }",
    "if X % 50 == N then Y = ({ a, b, c, w, u, 7 })[Z % 6 + 1] end" },
}

local function fill_in(templates, cuda_body, lua_body)
  local words = { X = pick(VARIABLES), Y = pick(VARIABLES), Z = pick(VARIABLES) }
  words.N = math.random(2, 9)
  local function fill(template, body)
    words.BODY = body
    return (template:gsub("%f[%w]%u+%f[%W]", words))
  end
  return fill(templates[1], cuda_body), fill(templates[2], lua_body)
end

-- stylua: ignore
local COMPOUNDS = {
  { "if (X % N < 2) { BODY }", "if X % N < 2 then BODY end" },
  { "if (t < 16 * N) { BODY } else { X = Y; }", "if t < 16 * N then BODY else X = Y end" },
  { "for (int left = X % 4; left--;) { BODY if (Y % N == 1) break; }",
    "for _ = 1, X % 4 do BODY if Y % N == 1 then break end end" },
  { "{ for (int n = 0; n < turns; n++) { BODY X = (X + n) % 10007; } }",
    "for n = 0, 2 do BODY X = (X + n) % 10007 end" },
  { "if (X % 97 == N) { BODY return; }", "if X % 97 == N then BODY return 0, stored, 0 end" },
}

local function random_statements(depth, hands_over)
  local cuda, lua = {}, {}
  for i = 1, math.random(2, 4) do
    if depth > 0 and math.random(2) == 1 then
      cuda[i], lua[i] = fill_in(pick(COMPOUNDS), random_statements(depth - 1, hands_over))
    else
      cuda[i], lua[i] =
        fill_in(pick(hands_over and math.random(8) == 1 and HAND_OVERS or STATEMENTS))
    end
  end
  return table.concat(cuda, "\n"), table.concat(lua, "\n")
end

local KERNEL = [[
  __noinline__ __device__ int halvings(int x) {
    if (x == 0) return 77;
    int count = 0;
    for (; x % 2 == 0; x /= 2) count++;
    return count;
  }
  __noinline__ __device__ int count_rarely(int *counter, int x) {
    int count = halvings(x);
    if (count == 6) atomicAdd(counter, 1);
    return count + 1;
  }
  __global__ void k(int *out, const int *table, int turns) {
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    int a = i, b = table[t], c = t % 32, w = t / 32, u = blockIdx.x;
    long long d = turns;
    BODY
    out[3 * i] = a ^ b ^ c ^ w ^ u;
    out[3 * i + 2] = d % 10007;
  }]]

local REFERENCE = [[
  local table, t, i, u = ...
  local a, b, c, w, d, stored = i, table[t + 1], t % 32, div(t, 32), 3, 0
  local function halvings(x)
    return x == 0 and 77 or x % 2 == 1 and 0 or 1 + halvings(div(x, 2))
  end
  do BODY end
  return xor(xor(xor(a, b), xor(c, w)), u), stored, d % 10007]]

function tests.test_random_programs_match_lua()
  math.randomseed(11)
  local numbers = support.list_of(TABLE_SIZE, function()
    return math.random(0, 5000)
  end)
  for program = 1, PROGRAMS do
    local cuda, lua = random_statements(4, program % 2 == 0)
    local source = KERNEL:gsub("BODY", { BODY = cuda })
    local kernel = gpu.kernel(source)
    local in_lua = REFERENCE:gsub("BODY", { BODY = lua })
    local reference = assert(load(in_lua, "=reference", "t", { div = div, xor = xor }))
    for _, block in ipairs(BLOCKS) do
      local out, expected = gpu.zeros({ GRID * block, 3 }, "int32"), {}
      for i = 0, GRID * block - 1 do
        expected[i + 1] = { reference(numbers, i % block, i, div(i, block)) }
      end
      if block <= kernel.max_threads then
        kernel { GRID, block }(out, gpu.array(numbers, "int32"), 3)
        local differences = out:ne(gpu.array(expected, "int32")):sum()
        lu.assertEquals(differences, 0, ("in blocks of %d:\n%s"):format(block, source))
      end
    end
  end
end

local function assert_threads(source, block, expected)
  local wanted = support.list_of(block, function(i)
    return expected(i - 1)
  end)
  lu.assertEquals(support.run_on_zeros(gpu.kernel(source), { 1, block }, block), wanted)
end

function tests.test_a_hand_over_at_a_barrier_keeps_shared_memory_and_registers()
  local source = [[
    __global__ void k(int *out) {
      __shared__ int cells[160];
      int t = threadIdx.x, own = t * t;
      cells[t] = own;
      __syncthreads();
      own += __shfl_xor_sync(~0U, cells[159 - t], 5);
      if (t >= 128) { out[t] = -own; return; }
      __syncthreads();
      out[t] = own + cells[t + 1];
    }]]
  assert_threads(source, 160, function(t)
    local own = t * t + (159 - xor(t, 5)) * (159 - xor(t, 5))
    return t >= 128 and -own or own + (t + 1) * (t + 1)
  end)
end

function tests.test_threads_may_wait_at_more_places_than_lockstep_has_room_for()
  local exits, labels = {}, {}
  for i = 1, 24 do
    exits[i] = ("if (t %% 25 == %d) goto l%d;"):format(i, i)
    labels[i] = ("l%d: out[t] += %d;"):format(25 - i, 25 - i)
  end
  local source = ([[
    __global__ void k(int *out) {
      int t = threadIdx.x;
      %s
      out[t] = 1000;
      %s
    }]]):format(table.concat(exits, " out[t] += out[t] + t / 500; "), table.concat(labels, " "))
  assert_threads(source, 128, function(t)
    local first = t % 25 == 0 and 24 or t % 25
    return div(first * (first + 1), 2) + (t % 25 == 0 and 1000 or 0)
  end)
end

function tests.test_a_long_loop_of_the_last_warp_alone_keeps_the_others_values()
  local source = [[
    __global__ void k(int *out) {
      int t = threadIdx.x, sum = out[t] + t;
      for (int n = t >= 250 ? 1000 + t : 2; n > 0; n--) sum = (sum * 3 + n) % 1009;
      __syncthreads();
      out[t] = sum;
    }]]
  assert_threads(source, 256, function(t)
    local sum = t
    for n = t >= 250 and 1000 + t or 2, 1, -1 do
      sum = (sum * 3 + n) % 1009
    end
    return sum
  end)
end

function tests.test_a_load_may_replace_its_own_index()
  local source = [[
    __global__ void k(int *out) {
      __shared__ int cells[256];
      int t = threadIdx.x, *middle = cells + 128, at = 95 - t;
      cells[t] = cells[t + 128] = 63 - t;
      __syncthreads();
      #pragma unroll 1
      for (int n = 0; n < blockDim.x / 32; n++) at = middle[at];
      out[t] = at;
    }]]
  assert_threads(source, 128, function(t)
    local at = 95 - t
    for _ = 1, 4 do
      at = 63 - at % 128
    end
    return at
  end)
end

function tests.test_a_fault_names_the_first_thread_to_make_it()
  support.on_cpu(function()
    local kernel = gpu.kernel "__global__ void k(int *out) { out[threadIdx.x] = 1; }"
    local ok, message = pcall(kernel { 1, 256 }, gpu.zeros(170, "int32"))
    lu.assertFalse(ok)
    support.assert_contains(message, "out-of-bounds", "thread (170, 0, 0)")
  end)
end

return tests
