-- Tells from an entry's first line whether it is CUDA or Lua.

local locals = require "locals"
local sets = require "sets"

local language = {}

local DIRECTIVES = sets.of "include define undef pragma if ifdef ifndef elif else endif error"
local CUDA_WORDS = sets.of [[__global__ __device__ __constant__ __managed__ __host__ __shared__
  __forceinline__ __noinline__ __inline__ __launch_bounds__]]
local CPP_WORDS = sets.of [[template struct class union enum typedef using namespace extern static
  inline const constexpr volatile auto void bool char short int long float double signed unsigned]]

---Patterns for what may follow each word in C++, where Lua would see a call or a comparison.
local CONTINUATIONS = {
  template = "^<",
  extern = '^"C',
  enum = "^[{:]",
  namespace = "^{",
  struct = "^{",
  static_assert = "^%(",
}

---@param word string
---@param rest string # What follows the line's first word.
---@param kind string? # The kind of the word's CUDA definition, if it has one.
---@return any
local function starts_cuda(word, rest, kind)
  local second = rest:match "^[%a_][%w_]*"
  if second and not locals.KEYWORDS[second] then -- two names in a row are never Lua
    local is_declaration = rest:find ";%s*$" or rest:find "%)%s*{" or rest:find "%f[%w_]__%l+__"
    return CPP_WORDS[word] or kind or is_declaration
  elseif locals.lookup(word) ~= nil then
    return false
  elseif rest:find "^[*&]" then
    return CPP_WORDS[word] or kind == "other"
  end
  return CONTINUATIONS[word] and rest:find(CONTINUATIONS[word])
    or kind == "macro" and rest:find "^%("
end

---Host code has types and macros that the REPL has never seen, so within pasted CUDA a line goes on
---with it unless it could be useful Lua.
---@param word string
---@param rest string
---@param kind string?
---@return any
local function continues_cuda(word, rest, kind)
  local second = rest:match "^[%a_][%w_]*"
  if second and second ~= "and" and second ~= "or" or rest:find "^::" then
    return true
  elseif locals.lookup(word) ~= nil or kind and kind ~= "other" and kind ~= "macro" then
    return false
  end
  local is_type = CPP_WORDS[word] or kind or word:find "_t$" or word:find "^%u[%u%d_]+$"
  return rest:find "^[*&]" or rest:find "^<[^<]" or is_type and not rest:find "^[=,.:[{]"
end

---@param line string
---@param kind_of fun(name: string): string?
---@param is_in_paste boolean # Whether CUDA came just before the line, with no pause.
---@return any
function language.is_cuda(line, kind_of, is_in_paste)
  local directive, argument = line:match "^%s*#%s*(%a+)%f[^%w_]%s*(.?)"
  local word, rest = line:match "^%s*([%a_][%w_]*)%s*(.*)"
  if directive then
    return DIRECTIVES[directive] and (argument:find "[%w_]" or locals.lookup(directive) == nil)
  elseif not word then
    return line:find "^%s*/[/*]" or is_in_paste and (line:find "^%s*;" or line:find "^%s*%[%[%a")
  elseif CUDA_WORDS[word] or locals.KEYWORDS[word] then
    return CUDA_WORDS[word]
  end
  local kind = kind_of(word)
  return starts_cuda(word, rest, kind) or is_in_paste and continues_cuda(word, rest, kind)
end

---Whether a line inside unfinished CUDA is clearly Lua, which suggests that a brace was left open.
---@param line string
---@return boolean
function language.is_plainly_lua(line)
  local word = line:match "^([%a_][%w_]*)%s*[({\"'.]" or line:match "^[%w_]+ = (gpu)%."
  local is_call = word == "gpu" or word ~= nil and type(locals.lookup(word)) == "function"
  return (is_call or line:find "^local %a" ~= nil) and not line:find ";" and load(line) ~= nil
end

return language
