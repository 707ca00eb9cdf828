-- Tells from an entry's first line whether it is CUDA or Lua.

local KEYWORDS = require("repl.locals").KEYWORDS
local sets = require "repl.sets"

local language = {}

local DIRECTIVES = sets.of "include define undef pragma if ifdef ifndef elif else endif error"
local CUDA_WORDS = sets.of [[__global__ __device__ __constant__ __managed__ __host__ __shared__
  __forceinline__ __noinline__ __inline__ __launch_bounds__]]
local CPP_WORDS = sets.of [[template struct class union enum typedef using namespace extern static
  inline const constexpr volatile auto void bool char short int long float double signed unsigned]]

---What may follow these in C++, though Lua would take it for a call or a comparison.
local CONTINUATIONS = {
  template = "^<",
  extern = '^"C',
  enum = "^[{:]",
  namespace = "^{",
  struct = "^{",
  static_assert = "^%(",
}

---@param line string
---@param is_lua_name fun(name: string): boolean
---@param is_cuda_name fun(name: string): boolean
---@return boolean
function language.is_cuda(line, is_lua_name, is_cuda_name)
  local directive, argument = line:match "^%s*#%s*(%a+)%f[^%w_]%s*(.?)"
  if directive then
    return DIRECTIVES[directive] and (argument:find "[%w_]" ~= nil or not is_lua_name(directive))
      or false
  end
  local word, rest = line:match "^%s*([%a_][%w_]*)%s*(.*)"
  if not word then
    return line:find "^%s*/[/*]" ~= nil
  elseif CUDA_WORDS[word] or KEYWORDS[word] then
    return CUDA_WORDS[word] or false
  end
  local second = rest:match "^[%a_][%w_]*"
  if second and not KEYWORDS[second] then -- two names in a row are never Lua
    local ends_as_c = rest:find ";%s*$"
      or rest:find "%)%s*{"
      or rest:find "__global__"
      or rest:find "__device__"
    return CPP_WORDS[word] or ends_as_c ~= nil or not is_lua_name(word) and is_cuda_name(word)
  elseif is_lua_name(word) then
    return false
  elseif CONTINUATIONS[word] and rest:find(CONTINUATIONS[word]) then
    return true
  end
  return rest:find "^[*(]" ~= nil and (CPP_WORDS[word] or is_cuda_name(word))
end

return language
