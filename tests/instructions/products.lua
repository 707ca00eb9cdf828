-- Runs forms of mma and wmma in one warp, and compares D = A B + C with plain Lua.
--
-- A form has `family` ("mma" or "wmma"), the sizes m, n and k, the elements a, b, c and d, their
-- `orders` in memory ("row" or "col"), and the `modifiers` of its product.

local bits = require "instructions.bits"
local fragments = require "instructions.fragments"
local gpu = require "gpulua"
local softfloat = require "instructions.softfloat"

local products = {}

local MATRICES, WORDS = { "a", "b", "c", "d" }, 1024

local function size_of(form, matrix)
  local m, n = form.by_quads and 32 or form.m, form.by_quads and 32 or form.n
  return matrix == "b" and form.k or m, matrix == "a" and form.k or n
end

-- The elements in each lane's fragment.
local function count_of(form, matrix)
  local rows, columns = size_of(form, matrix)
  if matrix == "c" or matrix == "d" then
    return form.by_quads and 8 or rows * columns // 32
  end
  return form.family == "wmma" and form.types[matrix] == "f16" and 16 or rows * columns // 32
end

-- A matrix's stride, in elements. If C is column-major, it is PTX's default; otherwise it is
-- padded.
local function stride_of(form, matrix)
  local rows, columns = size_of(form, matrix)
  local extent, unit = form.orders[matrix] == "row" and columns or rows, 128 // form[matrix].width
  return form.orders.c == "col" and extent or (extent // unit + 1) * unit
end

local function instruction_of(form)
  local types = form.types
  local is_brief = form.family == "wmma" and types.a == "f16"
  local named = is_brief and { types.d, types.c } or { types.d, types.a, types.b, types.c }
  local pattern = form.family == "wmma" and "wmma.mma$popc.sync.aligned.$orders.$shape$mode.$types"
    or "mma.sync.aligned.$shape.$orders$mode.$types$popc"
  local counts_bits = types.a == "b1"
  return (
    pattern:gsub("%$(%a+)", {
      shape = form.shape,
      orders = form.orders.a .. "." .. form.orders.b,
      types = table.concat(named, "."),
      mode = counts_bits and "" or form.modifiers,
      popc = counts_bits and form.modifiers or "",
    })
  )
end

-- The PTX that declares a fragment, names it, and moves it to or from the lane's part of an array.
local function fragment_code(form, matrix)
  local width = math.max(form[matrix].width, 32)
  local count, names, moves = count_of(form, matrix) * form[matrix].width // width, {}, {}
  local loads = form.family == "mma" and matrix ~= "d"
  for i = 0, count - 1 do
    names[i + 1] = matrix .. i
    local address = ("[held + %d]"):format(((matrix:byte() - 97) * WORDS * 32 + i * width) // 8)
    moves[i + 1] = loads and ("ld.global.b%d %s, %s;"):format(width, names[i + 1], address)
      or ("st.global.b%d %s, %s;"):format(width, address, names[i + 1])
  end
  return {
    declaration = (".reg .b%d %s<%d>;"):format(width, matrix, count),
    list = "{" .. table.concat(names, ", ") .. "}",
    moves = ("mad.wide.u32 held, %%2, %d, %%0;"):format(count * width // 8) .. table.concat(moves),
  }
end

local function wmma_access(form, matrix, list)
  local address = ("[%%1 + %d]"):format((matrix:byte() - 97) * WORDS * 4)
  return ("wmma.%s.%s.sync.aligned.%s.%s.global.%s %s%s;"):format(
    matrix == "d" and "store" or "load",
    matrix,
    form.orders[matrix],
    form.shape,
    form.types[matrix],
    matrix == "d" and address .. ", " .. list or list .. ", " .. address,
    form.orders.c == "col" and "" or ", " .. stride_of(form, matrix)
  )
end

-- `held` has the fragments, and `stored` the matrices in memory, WORDS words for each of the four.
local KERNEL = [[
__global__ void form_%d(unsigned *held, unsigned *stored) {
  asm volatile("{ .reg .b64 held; %s }" :: "l"(__cvta_generic_to_global(held)),
               "l"(__cvta_generic_to_global(stored)), "r"(threadIdx.x) : "memory");
}]]

local function kernel_of(form, number)
  local code, lists = {}, {}
  for _, matrix in ipairs(MATRICES) do
    local fragment = fragment_code(form, matrix)
    code[#code + 1] = fragment.declaration
    if matrix == "d" then
      code[#code + 1] = ("%s %s, %s;"):format(form.name, fragment.list, table.concat(lists, ", "))
    end
    code[#code + 1] = form.family == "wmma" and wmma_access(form, matrix, fragment.list) or ""
    code[#code + 1] = fragment.moves
    lists[#lists + 1] = fragment.list
  end
  return KERNEL:format(number, table.concat(code, " "))
end

local function either_sign(magnitude)
  return math.random(2) == 1 and magnitude or -magnitude
end

-- All terms of a sum have one sign, so saturating it early or late gives the same result.
local function random_integer(element, matrix, row, column)
  local least, most = bits.range(element.width, element.signed)
  if matrix == "c" then
    return either_sign(math.random(2) == 1 and most - math.random(200) or math.random(1000))
  end
  local is_negative = element.signed and (matrix == "a" and row or column) % 2 == 1
  return is_negative and math.random(least, 0) or math.random(0, most)
end

local function random_value(form, is_exact, matrix, row, column)
  if not form[matrix].format then
    return random_integer(form[matrix], matrix, row, column)
  elseif is_exact and not form.rounding then
    return math.random(-4, 4)
  elseif is_exact and matrix == "a" and column ~= row % form.k then
    return 0 -- leaves one nonzero product, so the order of the sum does not matter
  end
  return either_sign(0.125 + 2 * math.random())
end

-- Gives a function from a matrix, a row and a column to that element's bits.
local function random_operands(form, is_exact)
  local drawn = {}
  return function(matrix, row, column)
    local key = matrix .. row .. "," .. column
    drawn[key] = drawn[key]
      or form[matrix].encode(random_value(form, is_exact, matrix, row, column))
    return drawn[key]
  end
end

-- Calls visit(index in the array, row, column) for each element of the lanes' fragments.
local function each_held(form, matrix, visit)
  local layout = form.family == "mma" and fragments.mma_layout(form, matrix)
    or fragments.wmma_layout(form, matrix == "d" and "c" or matrix, size_of(form, matrix))
  local count = count_of(form, matrix)
  for index = 0, 32 * count - 1 do
    visit(index, layout(index // count, index % count))
  end
end

local function each_stored(form, matrix, visit)
  local rows, columns = size_of(form, matrix)
  local stride, is_by_rows = stride_of(form, matrix), form.orders[matrix] == "row"
  for row = 0, rows - 1 do
    for column = 0, columns - 1 do
      visit(is_by_rows and row * stride + column or column * stride + row, row, column)
    end
  end
end

local function filled(form, each, operand)
  local parts = {}
  for i, matrix in ipairs(MATRICES) do
    parts[i] = {}
    for word = 1, WORDS do
      parts[i][word] = 0
    end
    if each and matrix ~= "d" then
      each(form, matrix, function(index, row, column)
        fragments.put(parts[i], form[matrix].width, index, operand(matrix, row, column))
      end)
    end
  end
  return parts
end

-- An element of D, and the sum of its terms' magnitudes.
local function reference(form, operand, row, column)
  local sum = form.c.decode(operand("c", row, column))
  local magnitude = math.abs(sum)
  for i = 0, form.k - 1 do
    local a, b = form.a.decode(operand("a", row, i)), form.b.decode(operand("b", i, column))
    if form.rounding then
      sum = softfloat.fma(form.d.format, form.rounding, a, b, sum)
    else
      sum = sum + (form.modifiers == ".xor.popc" and a ~ b or a * b)
    end
    magnitude = magnitude + math.abs(a * b)
  end
  return form.modifiers == ".satfinite" and bits.saturate(sum, 32, true) or sum, magnitude
end

-- PTX leaves the order and the rounding of a sum of floats open. Each of its k additions, and the
-- reference's, may lose an ulp of the terms' total magnitude, in the narrower of C's and D's types.
local function error_bound(form, magnitude)
  local digits = math.min(form.c.format.fraction_width, form.d.format.fraction_width)
  return 2 * form.k * magnitude * 2.0 ^ -digits
end

-- Describes the first element that is wrong, or returns nil.
local function first_mistake(form, is_exact, operand, matrix, each, words)
  local element, mistake = form[matrix], nil
  each(form, matrix, function(index, row, column)
    local found, expected, magnitude = fragments.get(words, element.width, index), nil, nil
    if matrix == "d" then
      expected, magnitude = reference(form, operand, row, column)
    end
    local expected_bits = expected and element.encode(expected) or operand(matrix, row, column)
    local is_right = found == expected_bits
      or expected
        and not is_exact
        and math.abs(element.decode(found) - expected) <= error_bound(form, magnitude)
    if not is_right and not mistake then
      mistake = ("%s[%d][%d], element %d of those %s, is %s (0x%x) and not %s (0x%x)"):format(
        matrix,
        row,
        column,
        index,
        each == each_held and "in the fragments" or "in memory",
        element.decode(found),
        found,
        element.decode(expected_bits),
        expected_bits
      )
    end
  end)
  return mistake
end

local function run_form(form, is_exact, kernel, device)
  local operand, is_wmma = random_operands(form, is_exact), form.family == "wmma"
  local options = { device = device }
  local held = gpu.array(filled(form, not is_wmma and each_held, operand), "uint32", options)
  local stored = gpu.array(filled(form, is_wmma and each_stored, operand), "uint32", options)
  kernel { 1, 32 }(held, stored)
  local words, mistake = held:table(), nil
  for i = is_wmma and 1 or #MATRICES, #MATRICES do
    mistake = mistake or first_mistake(form, is_exact, operand, MATRICES[i], each_held, words[i])
  end
  return mistake
    or is_wmma and first_mistake(form, is_exact, operand, "d", each_stored, stored:table()[4])
end

-- `types` is "d.a.b.c", and `orders` is "a.b.c.d" or "a.b".
function products.form(family, shape, types, orders, modifiers)
  local form = { family = family, shape = shape, all_orders = orders, types = {}, orders = {} }
  form.modifiers, form.rounding = modifiers or "", (modifiers or ""):match "^%.(r.)$"
  for letter, size in shape:gmatch "(%a)(%d+)" do
    form[letter] = tonumber(size)
  end
  local next_type, next_order = types:gmatch "%w+", orders:gmatch "%w+"
  form.types.d = next_type()
  for _, matrix in ipairs(MATRICES) do
    form.types[matrix], form.orders[matrix] = form.types[matrix] or next_type(), next_order()
    form[matrix] = fragments.elements[form.types[matrix]]
  end
  form.by_quads = shape == "m8n8k4" and form.types.a == "f16"
  form.name = instruction_of(form)
  return form
end

-- Gives a line for each form that is wrong. Where the sums are exact, every bit must be right.
function products.check(forms, device)
  local kernels, failures = {}, {}
  for i, form in ipairs(forms) do
    kernels[i] = kernel_of(form, i)
  end
  local module = gpu.compile(table.concat(kernels, "\n"), { device = device })
  for i, form in ipairs(forms) do
    local may_round = form.d.format and not form.rounding
    for _, sums in ipairs { "exact", may_round and "rounded" or nil } do
      math.randomseed(i)
      local _, mistake = pcall(run_form, form, sums == "exact", module["form_" .. i], device)
      if mistake then
        local label = ("%s with orders %s and %s sums"):format(form.name, form.all_orders, sums)
        failures[#failures + 1] = ("%s on %s: %s"):format(label, device, mistake)
      end
    end
  end
  return failures
end

return products
