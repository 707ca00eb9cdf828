-- GPT-2's forward pass from a .safetensors file, with its attention as a hand-written kernel. It
-- prints the likeliest next tokens, and checks them against a pass of array operations alone.
--
--   gpulua gpt2.lua [MODEL.safetensors [TOKEN...]]
--
-- The model is any size of GPT-2 or DistilGPT2, as Hugging Face's transformers saves it, and the
-- tokens are its ids. Without a model, a tiny one with random weights is saved and used.

local gpu = require "gpulua"

local HEAD = 64 -- the width of an attention head, in every size of GPT-2
local SHOWN = 5

local attend = gpu.kernel(
  [=[
// One warp computes one head of one token, with two of its 64 values in each lane. The softmax is
// kept as a running maximum and sum, so the scores are never stored.
// qkv is [tokens, 3, heads, HEAD], and out is [tokens, heads, HEAD].
__global__ void attend(const float *qkv, float *out) {
  int token = blockIdx.x, width = gridDim.y * HEAD, column = blockIdx.y * HEAD + 2 * threadIdx.x;
  auto load = [=](int row, int part) { return *(const float2 *)&qkv[(3 * row + part) * width + column]; };
  float2 query = load(token, 0), mix = {0, 0};
  float most = -INFINITY, total = 0;
  for (int earlier = 0; earlier <= token; earlier++) {
    float2 key = load(earlier, 1), value = load(earlier, 2);
    float score = (query.x * key.x + query.y * key.y) / sqrtf(HEAD);
    for (int distance = warpSize / 2; distance; distance /= 2)
      score += __shfl_xor_sync(~0u, score, distance);
    float new_most = fmaxf(most, score), kept = expf(most - new_most), weight = expf(score - new_most);
    mix = {kept * mix.x + weight * value.x, kept * mix.y + weight * value.y};
    total = kept * total + weight;
    most = new_most;
  }
  *(float2 *)&out[token * width + column] = {mix.x / total, mix.y / total};
}]=],
  { defines = { HEAD = HEAD } }
)

---@alias Model table<string, gpulua.Array>

---@param x gpulua.Array
---@return gpulua.Array # along the last axis
local function softmax(x)
  local powers = gpu.exp(x - x:max(-1, { keep = true }))
  return powers / powers:sum(-1, { keep = true })
end

---@param qkv gpulua.Array # [tokens, 3 * width]: the queries, keys and values
---@return gpulua.Array # [tokens, width]
local function attention_kernel(qkv)
  local tokens, width = qkv.shape[1], qkv.shape[2] // 3
  local out = gpu.empty { tokens, width }
  attend { { tokens, width // HEAD }, 32 }(qkv, out)
  return out
end

---The same in array operations, to check the kernel.
---@param qkv gpulua.Array
---@return gpulua.Array
local function attention_reference(qkv)
  local tokens = qkv.shape[1]
  local parts = qkv:reshape({ tokens, 3, -1, HEAD }):permute { 2, 3, 1, 4 }
  local scores = gpu.matmul(parts[1], parts[2]:permute { 1, 3, 2 }) / math.sqrt(HEAD)
  local places = gpu.range(tokens)
  local weights = softmax(gpu.where(places:le(places:reshape { tokens, 1 }), scores, -math.huge))
  return gpu.matmul(weights, parts[3]):permute({ 2, 1, 3 }):clone():reshape { tokens, -1 }
end

---@param model Model
---@param ids gpulua.Array
---@param attention fun(qkv: gpulua.Array): gpulua.Array
---@return gpulua.Array # each token's probability of coming next
local function forward(model, ids, attention)
  local function linear(name, x)
    return gpu.matmul(x, model[name .. ".weight"]) + model[name .. ".bias"]
  end
  local function normalise(name, x)
    local centred = x - x:mean(-1, { keep = true })
    local deviation = gpu.sqrt((centred * centred):mean(-1, { keep = true }) + 1e-5)
    return centred / deviation * model[name .. ".weight"] + model[name .. ".bias"]
  end
  local function gelu(x)
    return 0.5 * x * (1 + gpu.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
  end

  local embeddings = model["wte.weight"]
  local x = embeddings:take(ids, 1, { base = 0 }) + model["wpe.weight"][{ { 1, #ids } }]
  local layer = 0
  while model["h." .. layer .. ".ln_1.weight"] do
    local h = "h." .. layer .. "."
    local qkv = linear(h .. "attn.c_attn", normalise(h .. "ln_1", x))
    x = x + linear(h .. "attn.c_proj", attention(qkv))
    x = x + linear(h .. "mlp.c_proj", gelu(linear(h .. "mlp.c_fc", normalise(h .. "ln_2", x))))
    layer = layer + 1
  end
  return softmax(gpu.matmul(embeddings, normalise("ln_f", x)[#ids]))
end

---@return string path
local function save_tiny_model()
  local width, model, seed = 2 * HEAD, {}, 0
  local function add(name, shape)
    seed = seed + 1
    model[name] = 0.6 * gpu.random(shape, { seed = seed }) - 0.3
  end
  local function add_layer(name, shape)
    add(name .. ".weight", shape)
    add(name .. ".bias", shape[#shape])
  end
  add("wte.weight", { 100, width })
  add("wpe.weight", { 16, width })
  for _, h in ipairs { "h.0.", "h.1." } do
    add_layer(h .. "ln_1", { width })
    add_layer(h .. "attn.c_attn", { width, 3 * width })
    add_layer(h .. "attn.c_proj", { width, width })
    add_layer(h .. "ln_2", { width })
    add_layer(h .. "mlp.c_fc", { width, 4 * width })
    add_layer(h .. "mlp.c_proj", { 4 * width, width })
  end
  add_layer("ln_f", { width })
  gpu.save("tiny-gpt2.safetensors", model)
  return "tiny-gpt2.safetensors"
end

---@type Model
local model = {}
for name, array in pairs(gpu.read(arg[1] or save_tiny_model())) do
  local floats = array.dtype.name == "float32" and array or array:astype "float32"
  model[name:gsub("^transformer%.", "")] = floats
end
assert(model["wte.weight"] and model["wpe.weight"], "this is not a GPT-2 model")

local tokens = {}
for i = 2, #arg do
  tokens[i - 1] = assert(math.tointeger(tonumber(arg[i])), "a token is a whole number, its id")
end
local ids = gpu.array(#tokens > 0 and tokens or { 32, 11, 33, 11, 34, 11 }, "int32") -- "A,B,C,"

local probabilities = gpu.fuse(forward, model, ids, attention_kernel)
local likeliest = probabilities:argsort { descending = true }
for rank = 1, SHOWN do
  print(("token %d: %.6f"):format(likeliest[rank] - 1, probabilities[likeliest[rank]]))
end

-- Fusing changes no bit. The other attention adds its terms in another order.
assert(probabilities:string() == forward(model, ids, attention_kernel):string())
local expected = forward(model, ids, attention_reference)
assert(gpu.allclose(probabilities, expected, { rtol = 1e-3, atol = 1e-9 }))
print(("gpt2: %d tokens verified on %s"):format(#ids, gpu.device()))
