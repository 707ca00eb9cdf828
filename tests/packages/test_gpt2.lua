-- The GPT-2 example, on the tiny model that it generates, against a forward pass in plain Lua.

local gpu = require "gpulua"
local support = require "support"
local lu, list_of = support.luaunit, support.list_of

local T = {}

local HEAD, LAYERS = 64, 2
local IDS = { "7", "0", "99", "7", "42", "5" }

local function sum(count, term)
  local total = 0
  for i = 1, count do
    total = total + term(i)
  end
  return total
end

local function softmax(x)
  local total = sum(#x, function(i)
    return math.exp(x[i])
  end)
  return list_of(#x, function(i)
    return math.exp(x[i]) / total
  end)
end

local function add(x, y)
  return list_of(#x, function(i)
    return x[i] + y[i]
  end)
end

local function gelu(x)
  return list_of(#x, function(i)
    return x[i] / (1 + math.exp(-2 * math.sqrt(2 / math.pi) * (x[i] + 0.044715 * x[i] ^ 3)))
  end)
end

-- Each item of `seen` has one token's query, key and value. The last token attends to them all.
local function attend(seen)
  local width, out = support.div(#seen[1], 3), {}
  for head = 0, width - 1, HEAD do
    local weights = softmax(list_of(#seen, function(token)
      return sum(HEAD, function(i)
        return seen[#seen][head + i] * seen[token][width + head + i] / math.sqrt(HEAD)
      end)
    end))
    for i = head + 1, head + HEAD do
      out[i] = sum(#seen, function(token)
        return weights[token] * seen[token][2 * width + i]
      end)
    end
  end
  return out
end

-- It takes one token at a time, where the example takes them all at once.
local function forward(model)
  local function linear(name, x)
    local weight, bias = model[name .. ".weight"], model[name .. ".bias"]
    local product = list_of(#bias, function(column)
      return sum(#x, function(row)
        return x[row] * weight[row][column]
      end)
    end)
    return add(product, bias)
  end
  local function normalise(name, x)
    local mean = sum(#x, function(i)
      return x[i] / #x
    end)
    local deviation = math.sqrt(1e-5 + sum(#x, function(i)
      return (x[i] - mean) ^ 2 / #x
    end))
    return list_of(#x, function(i)
      return (x[i] - mean) / deviation * model[name .. ".weight"][i] + model[name .. ".bias"][i]
    end)
  end

  local embeddings, seen, x = model["wte.weight"], { {}, {} }, nil
  for place, id in ipairs(IDS) do
    x = add(embeddings[id + 1], model["wpe.weight"][place])
    for layer = 1, LAYERS do
      local h = ("h.%d."):format(layer - 1)
      seen[layer][place] = linear(h .. "attn.c_attn", normalise(h .. "ln_1", x))
      x = add(x, linear(h .. "attn.c_proj", attend(seen[layer])))
      local hidden = gelu(linear(h .. "mlp.c_fc", normalise(h .. "ln_2", x)))
      x = add(x, linear(h .. "mlp.c_proj", hidden))
    end
  end
  x = normalise("ln_f", x)
  return softmax(list_of(#embeddings, function(token)
    return sum(#x, function(i)
      return embeddings[token][i] * x[i]
    end)
  end))
end

function T.test_the_example_agrees_with_plain_lua()
  support.need_command()
  local example, folder = support.root .. "/scripts/examples/gpt2.lua", support.folder()
  lu.assertEquals(support.gpulua({ example }, { folder = folder }).code, 0)
  local path = folder .. "/tiny-gpt2.safetensors"
  local model = {}
  for name, array in pairs(gpu.read(path, { device = "cpu" })) do
    model[name] = array:table()
  end
  local expected = forward(model)
  local descending = { table.unpack(expected) }
  table.sort(descending, function(a, b)
    return a > b
  end)

  local result = support.gpulua { example, path, table.unpack(IDS) }
  lu.assertEquals(result.code, 0, result.err)
  local rank = 0
  for id, probability in result.out:gmatch "token (%d+): (%S+)" do
    rank = rank + 1
    lu.assertEquals(expected[id + 1], descending[rank])
    lu.assertAlmostEquals(tonumber(probability), descending[rank], 1e-5)
  end
  lu.assertEquals(rank, 5)
end

return T
