-- The CPU device has a shortcut for each way in which a warp's addresses can lie, and more for a
-- block whose warps are alike. Every shortcut must move what a plain loop in Lua does, and catch an
-- access that is just out of bounds.

local gpu = require "gpulua"
local support = require "support"
local lu = support.luaunit
local div, list_of = support.div, support.list_of

local tests = {}

local LANES, ITEMS, ORIGIN = 32, 344, 8
local SIZES = { 1, 2, 4, 8, 16 }

-- Thread i moves item `at[i]` of `items` to or from item i of `own`. It does so by an int index, by a
-- long one, or in a shared copy of the items. The int index is negative for the first few items.
local SOURCE = ([=[
  enum { ITEMS = %d, ORIGIN = %d };
  template <typename T> __device__ void move(T *items, T *own, int at, bool is_on, int how) {
    __shared__ T copy[ITEMS];
    for (int i = threadIdx.x; i < ITEMS; i += blockDim.x) copy[i] = items[i];
    __syncthreads();
    T value = own[threadIdx.x];
    int near = at - ORIGIN;
    long long far = at;
    asm volatile("" : "+r"(near), "+l"(far));
    if (is_on && how == 0) value = items[near + (long long)ORIGIN];
    asm volatile("" : "+r"(near) :: "memory");
    if (is_on && how == 1) items[near + (long long)ORIGIN] = value;
    asm volatile("" ::: "memory");
    if (is_on && how == 2) value = items[far];
    asm volatile("" ::: "memory");
    if (is_on && how == 3) items[far] = value;
    asm volatile("" : "+r"(at) :: "memory");
    if (is_on && how == 4) value = copy[at];
    asm volatile("" : "+r"(at) :: "memory");
    if (is_on && how == 5) copy[at] = value;
    __syncthreads();
    own[threadIdx.x] = value;
    if (how == 5) for (int i = threadIdx.x; i < ITEMS; i += blockDim.x) items[i] = copy[i];
  }
  #define MOVE(size, T) \
    __global__ void move##size(void *items, void *own, const int *at, const int *on, int how) { \
      move((T *)items, (T *)own, at[threadIdx.x], on[threadIdx.x], how); \
    }
  MOVE(1, unsigned char) MOVE(2, unsigned short) MOVE(4, unsigned)
  MOVE(8, unsigned long long) MOVE(16, uint4)
]=]):format(ITEMS, ORIGIN)

-- The items that a warp's lanes use, from 0 up. Stores take only those with no repeats.
local PATTERNS = {
  {
    name = "consecutive",
    at = function(lane)
      return lane
    end,
  },
  {
    name = "two lines",
    at = function(lane)
      return lane % 16 + 41 * div(lane, 16)
    end,
  },
  {
    name = "reversed",
    at = function(lane)
      return 31 - lane
    end,
  },
  {
    name = "consecutive but for two",
    at = function(lane)
      return lane == 5 and 6 or lane == 6 and 5 or lane
    end,
  },
  {
    name = "scattered",
    at = function(lane)
      return lane * 37 % 101
    end,
  },
  {
    name = "one item",
    repeats = true,
    at = function()
      return 0
    end,
  },
  {
    name = "one item for each half",
    repeats = true,
    at = function(lane)
      return div(lane, 16) * 19
    end,
  },
  {
    name = "pairs",
    repeats = true,
    at = function(lane)
      return div(lane, 2)
    end,
  },
}

-- Which threads take part, and where each warp's pattern starts. Stores take no repeated starts.
-- stylua: ignore
local BLOCKS = {
  { first = 0, last = 31, step = 1, starts = { 0 } },
  { first = 3, last = 12, step = 1, starts = { 0 } },
  { first = 17, last = 31, step = 2, starts = { 0 } },
  { first = 9, last = 9, step = 1, starts = { 0 } },
  { first = 0, last = 95, step = 1, starts = { 0, 101, 202 } },
  { first = 0, last = 95, step = 1, starts = { 208, 104, 0 } },
  { first = 0, last = 95, step = 1, starts = { 0, 101, 230 } },
  { first = 0, last = 95, step = 1, starts = { 0, 0, 0 }, repeats = true },
  { first = 0, last = 70, step = 1, starts = { 0, 101, 202 } },
  { first = 37, last = 95, step = 1, starts = { 0, 101, 202 } },
}

local function new_case(size, how, pattern, block_number)
  local block = BLOCKS[block_number]
  local case = {
    name = ("size %d, way %d, %s, block %d"):format(size, how, pattern.name, block_number),
    size = size,
    how = how,
    threads = LANES * #block.starts,
    on = {},
    highest = 0,
  }
  function case.at(thread)
    return block.starts[div(thread, LANES) + 1] + pattern.at(thread % LANES)
  end
  for thread = block.first, block.last, block.step do
    case.on[thread], case.highest = true, math.max(case.highest, case.at(thread))
  end
  return case
end

-- Calls fn(case) for each size, way of access, pattern and block.
local function each_case(fn)
  for _, size in ipairs(SIZES) do
    for how = 0, 5 do
      for _, pattern in ipairs(PATTERNS) do
        for number, block in ipairs(BLOCKS) do
          if how % 2 == 0 or not (pattern.repeats or block.repeats) then
            fn(new_case(size, how, pattern, number))
          end
        end
      end
    end
  end
end

local function bytes(count, seed)
  return list_of(count, function(i)
    return (i * 7 + div(i, 251) + seed) % 256
  end)
end

-- Runs the case with its items moved along by `shift`. Returns the two arrays.
local function launch(module, case, shift, items, own)
  local at, on = {}, {}
  for lane = 0, case.threads - 1 do
    at[lane + 1], on[lane + 1] = case.at(lane) + shift, case.on[lane] and 1 or 0
  end
  items, own = gpu.array(items, "uint8"), gpu.array(own, "uint8")
  local move = module["move" .. case.size] { 1, case.threads }
  move(items, own, gpu.array(at, "int32"), gpu.array(on, "int32"), case.how)
  gpu.sync()
  return items, own
end

function tests.test_loads_and_stores_move_the_items_of_the_active_lanes()
  local module, count = gpu.compile(SOURCE), 0
  each_case(function(case)
    -- At the start, in the middle and at the very end of the array, by turns.
    count = count + 1
    local shift = ({ 0, 11, ITEMS - 1 - case.highest, 11 })[count % 4 + 1]
    local items, own = bytes(ITEMS * case.size, 1), bytes(case.threads * case.size, 100)
    local actual_items, actual_own = launch(module, case, shift, items, own)
    for lane in pairs(case.on) do
      for byte = 1, case.size do
        local i, j = (case.at(lane) + shift) * case.size + byte, lane * case.size + byte
        if case.how % 2 == 1 then
          items[i] = own[j]
        else
          own[j] = items[i]
        end
      end
    end
    lu.assertEquals(actual_items:string(), gpu.array(items, "uint8"):string(), case.name)
    lu.assertEquals(actual_own:string(), gpu.array(own, "uint8"):string(), case.name)
  end)
end

function tests.test_one_item_past_the_end_is_a_fault_in_every_pattern()
  support.on_cpu(function()
    local module = gpu.compile(SOURCE)
    each_case(function(case)
      local items, own = bytes(ITEMS * case.size, 1), bytes(case.threads * case.size, 100)
      local ok, message = pcall(launch, module, case, ITEMS - case.highest, items, own)
      lu.assertFalse(ok, case.name)
      support.assert_contains(message, "out-of-bounds", case.how % 2 == 1 and "write" or "read")
    end)
  end)
end

return tests
