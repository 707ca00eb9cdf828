-- The elements of matrices, and where the lanes of a warp hold them. Indices start at 0.
--
-- A layout is a function from a lane and an element of its fragment to a row and a column.

local bits = require "instructions.bits"
local types = require "instructions.types"

local fragments = { elements = {} }

local function integer(width, signed)
  return {
    width = width,
    signed = signed,
    encode = function(value)
      return value & bits.mask(width)
    end,
    decode = function(word)
      return bits.extend(word, width, signed)
    end,
  }
end

local function single(value)
  return (string.unpack("I4", string.pack("f", value)))
end

-- For zero and normal numbers. Digits that do not fit are dropped.
local ENCODERS = {
  f16 = function(value)
    local word = single(value)
    return value == 0 and 0 or word >> 31 << 15 | ((word & 0x7fffffff) >> 13) - (127 - 15 << 10)
  end,
  bf16 = function(value)
    return single(value) >> 16
  end,
  f32 = single,
  f64 = function(value)
    return (string.unpack("i8", string.pack("d", value)))
  end,
}

for name, encode in pairs(ENCODERS) do
  local width = tonumber(name:match "%d+")
  fragments.elements[name] =
    { width = width, format = types[name], encode = encode, decode = types[name].decode }
end
for _, name in ipairs { "b1", "s4", "u4", "s8", "u8", "s32" } do
  fragments.elements[name] = integer(tonumber(name:match "%d+"), name:find "^s" ~= nil)
end
fragments.elements.tf32 = {
  width = 32,
  format = types.f32,
  encode = single,
  decode = function(word)
    return types.f32.decode(word & ~0x1fff)
  end,
}

-- Sets element `index` of a list of 32-bit words.
function fragments.put(words, width, index, value)
  for bit = 0, width - 1, 32 do
    local at, shift = (index * width + bit) // 32 + 1, index * width % 32
    words[at] = words[at] | (value >> bit & 0xffffffff) << shift
  end
end

function fragments.get(words, width, index)
  local at = index * width // 32 + 1
  if width == 64 then
    return words[at] | words[at + 1] << 32
  end
  return bits.field(words[at], index * width % 32, width)
end

-- "Matrix Fragments for mma.m8n8k4 with .f16" in the PTX ISA. The four products lie side by side.
local function quad_layout(matrix, order, element)
  return function(lane, i)
    local first = lane % 16 // 4 * 8
    local upper = first + (lane < 16 and 0 or 4)
    if matrix == "a" then
      return upper + (order == "row" and lane % 4 or i), order == "row" and i or lane % 4
    elseif matrix == "b" then
      return order == "row" and lane % 4 or i, upper + (order == "row" and i or lane % 4)
    elseif element.width == 16 then
      return upper + lane % 4, first + i
    end
    return upper + (lane & 1) + (i & 2), first + (i & 4) + (lane & 2) + (i & 1)
  end
end

-- The ISA's formulas for the other shapes differ only in how many elements a register holds.
function fragments.mma_layout(form, matrix)
  local element = form[matrix]
  if form.by_quads then
    return quad_layout(matrix, form.orders[matrix], element)
  end
  local held = math.max(32 // element.width, 1)
  return function(lane, i)
    local group, in_group, register = lane >> 2, lane % 4, i // held
    if matrix == "a" then
      return group + register % 2 * 8, in_group * held + i % held + register // 2 * 4 * held
    elseif matrix == "b" then
      return in_group * held + i % held + register * 4 * held, group
    end
    return group + (i < 2 and 0 or 8), in_group * 2 + (i & 1)
  end
end

-- PTX does not specify wmma's layouts, so these come from the loads that ptxas makes for sm_90. For
-- each size of matrix, they give the row and column at which each of lane 0's runs of elements
-- starts.
-- stylua: ignore
local WMMA_RUNS = {
  a16x16 = { [16] = "0,0 8,0 0,8 8,8", [8] = "0,0 8,0" },
  b16x16 = { [16] = "0,0 8,0 0,8 8,8", [8] = "0,0 0,8" },
  a32x16 = { [16] = "0,0 8,0 0,8 8,8 16,0 24,0 16,8 24,8", [8] = "0,0 8,0 16,0 24,0" },
  b16x32 = { [16] = "0,0 0,8 8,0 8,8 0,16 0,24 8,16 8,24", [8] = "0,0 0,8 0,16 0,24" },
  a8x16 = { [16] = "0,0 0,8" },
  b16x8 = { [16] = "0,0 8,0" },
  a16x8 = { [32] = "0,0 8,0 0,4 8,4" },
  b8x16 = { [32] = "0,0 4,0 0,8 4,8" },
  c16x16 = { any = "0,0 8,0 0,8 8,8" },
  c32x8 = { any = "0,0 8,0 16,0 24,0" },
  c8x32 = { any = "0,0 0,8 0,16 0,24" },
}

-- A fragment that is longer than its share of the matrix repeats.
function fragments.wmma_layout(form, matrix, rows, columns)
  local width = form[matrix].width
  local by_width = WMMA_RUNS[("%s%dx%d"):format(matrix, rows, columns)] or {}
  local starts = {}
  for row, column in (by_width[width] or by_width.any or "0,0"):gmatch "(%d+),(%d+)" do
    starts[#starts + 1] = { tonumber(row), tonumber(column) }
  end
  local run = matrix == "c" and 2 or math.max(32 // width, 1)
  local runs_down = matrix == "b" or matrix == "c" and columns > rows
  return function(lane, i)
    local start, across, along = starts[i // run % #starts + 1], lane >> 2, lane % 4 * run + i % run
    return start[1] + (runs_down and along or across), start[2] + (runs_down and across or along)
  end
end

return fragments
