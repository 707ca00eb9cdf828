-- Splits CUDA into its top-level declarations, as lines arrive. It accepts any bytes, and leaves
-- it to the compiler to report what is wrong with them.

local names = require "cuda_names"
local native = require "native"
local sets = require "sets"

local split = {}

---One declaration or directive.
---@class gpulua.repl.Part: gpulua.repl.Meaning
---@field text string
---@field file? string # nil if it was typed.
---@field line integer
---@field scopes gpulua.repl.Scope[] # The blocks around it, outermost first.
---@field namespace string # Such as "a::b::".
---@field mentions gpulua.repl.Set # Its tokens.
---@field tests gpulua.repl.Set # The macros that its conditionals ask about.
---@field is_conditional boolean
---@field identity? string # Set by a merge if it has no key: its text, numbered among equal ones that came with it.
---@field source? string # As it is compiled, once that has been worked out.

---One part, or all the parts from an #if to its #endif. A unit is only ever moved as a whole.
---@alias gpulua.repl.Unit gpulua.repl.Part[]

---A `namespace` or `extern "C"` block.
---@class gpulua.repl.Scope
---@field head string
---@field namespace string

---@class gpulua.repl.Splitter
---@field units gpulua.repl.Unit[] # Those that are complete.
---@field file? string
---@field line integer
---@field closer? string # What ends the comment or raw string that an earlier line left open.
---@field scopes gpulua.repl.Scope[]
---@field conditionals integer
---@field unit gpulua.repl.Unit
---@field braces integer
---@field branch_braces integer[] # The count of braces at each open #if within the part.
---@field is_function boolean
---@field lines string[] # These four belong to the part that is being read.
---@field tokens string[]
---@field tests gpulua.repl.Set
---@field directive? string[]
local Splitter = {}
Splitter.__index = Splitter

local NESTING = { ["if"] = 1, ifdef = 1, ifndef = 1, endif = -1 }
local MAX_SCOPES = 128

function Splitter:start_part()
  self.lines, self.tokens, self.tests, self.branch_braces = {}, {}, {}, {}
end

---@return string
function Splitter:namespace()
  return #self.scopes > 0 and self.scopes[#self.scopes].namespace or ""
end

---@param meaning gpulua.repl.Meaning
---@param tokens string[]
function Splitter:end_part(meaning, tokens)
  local part = meaning --[[@as gpulua.repl.Part]]
  local is_directive = tokens[1] == "#"
  part.text, part.file = table.concat(self.lines, "\n"), self.file
  part.line = self.line - #self.lines + 1
  part.scopes = is_directive and {} or { table.unpack(self.scopes) }
  part.namespace = is_directive and "" or self:namespace()
  part.mentions, part.tests = sets.add({}, tokens), self.tests
  part.is_conditional = self.conditionals > 0
  for i, key in ipairs(part.keys) do
    part.keys[i] = part.namespace .. key
  end
  table.insert(self.unit, part)
  if self.conditionals == 0 then
    self.units[#self.units + 1], self.unit = self.unit, {}
  end
  self:start_part()
end

function Splitter:end_declaration()
  self:end_part(names.describe_declaration(self.tokens), self.tokens)
end

---Each branch of an #if may open a brace, and only one of them counts.
---@param directive string
function Splitter:follow_branches(directive)
  if NESTING[directive] == 1 then
    table.insert(self.branch_braces, self.braces)
  elseif directive == "endif" then
    table.remove(self.branch_braces)
  else
    self.braces = self.branch_braces[#self.branch_braces] or self.braces
  end
end

---@param line string
---@param tokens string[]
function Splitter:feed_directive(line, tokens)
  local directive = self.directive or {}
  table.move(tokens, 1, #tokens, #directive + 1, directive)
  table.insert(self.lines, line)
  self.directive = (line:sub(-1) == "\\" or self.closer) and directive or nil
  if self.directive then
    return
  end
  local meaning = names.describe_directive(directive)
  if meaning.kind == "conditional" or #self.tokens > 0 then
    sets.add(self.tests, directive)
  end
  if #self.tokens == 0 then
    self.conditionals = math.max(0, self.conditionals + (NESTING[directive[2]] or 0))
    self:end_part(meaning, directive)
  elseif meaning.kind == "conditional" then
    self:follow_branches(directive[2])
  end
end

---@return boolean opened # Whether the brace that comes next opens a scope.
function Splitter:open_scope()
  local tokens = self.tokens
  local name_at = tokens[1] == "namespace" and 2 or tokens[2] == "namespace" and 3
  local is_linkage = tokens[1] == "extern" and #tokens == 2
  if not (name_at or is_linkage) or #self.scopes == MAX_SCOPES then
    return false
  end
  local name = name_at and tokens[name_at] and table.concat(tokens, "", name_at) .. "::" or ""
  local scope = { head = table.concat(tokens, " "), namespace = self:namespace() .. name }
  table.insert(self.scopes, scope)
  return true
end

---@param token string
---@return "declaration"|"nothing"|nil ending # What the token ends, if anything.
function Splitter:feed_token(token)
  local is_first, is_outside = #self.tokens == 0, self.braces == 0
  if is_outside and token == "{" then
    if self:open_scope() then
      return "nothing"
    end
    self.is_function = names.is_function_head(self.tokens)
  elseif is_first and (token == ";" or token == "}" and table.remove(self.scopes)) then
    return "nothing"
  end
  table.insert(self.tokens, token)
  if token == "{" then
    self.braces = self.braces + 1
  elseif token == "}" and not is_outside then
    self.braces = self.braces - 1
    return self.braces == 0 and self.is_function and "declaration" or nil
  elseif is_outside and (token == ";" or token == "}") then
    return "declaration"
  end
end

---@param line string
---@param tokens string[]
---@param ends integer[] # The position of each token's last character.
function Splitter:feed_code(line, tokens, ends)
  local taken = 0
  for i, token in ipairs(tokens) do
    local ending = self:feed_token(token)
    if ending == "declaration" then
      table.insert(self.lines, line:sub(taken + 1, ends[i]))
      self:end_declaration()
    elseif ending then
      self:start_part()
    end
    taken = ending and ends[i] or taken
  end
  if taken == 0 or #self.tokens > 0 or self.closer then
    table.insert(self.lines, line:sub(taken + 1))
  end
  if self.braces == 0 and not self.closer and names.is_macro_call(self.tokens) then
    self:end_declaration()
  end
end

---@param line string # Without its newline.
function Splitter:feed(line)
  self.line = self.line + 1
  local tokens, ends = {}, {}
  local _, skipped = line:find(self.closer or "", 1, true)
  if skipped then
    -- A NUL would end the scan. It stays in the part's text, for the compiler to refuse.
    local rest = (" "):rep(skipped) .. line:sub(skipped + 1):gsub("%z", "?")
    tokens, ends, self.closer = native.scan_cuda(rest)
  end
  if self.directive or tokens[1] == "#" then
    self:feed_directive(line, tokens)
  else
    self:feed_code(line, tokens, ends)
  end
end

---@return string? awaited # What must still come, if the text so far is not complete.
function Splitter:awaited()
  return self.closer and "'" .. self.closer .. "'"
    or self.directive and "the rest of the directive"
    or (self.braces > 0 or #self.scopes > 0) and "'}'"
    or #self.tokens > 0 and "';'"
    or self.conditionals > 0 and "#endif"
    or nil
end

---@return boolean # Whether a statement or a declaration could start on the next line.
function Splitter:is_between_statements()
  local last = self.tokens[#self.tokens] or ";"
  return not self.closer and not self.directive and (self.braces == 0 or last:find "^[;{}]" ~= nil)
end

---@param file? string
---@return gpulua.repl.Splitter
function split.start(file)
  local splitter = { units = {}, unit = {}, scopes = {}, file = file, is_function = false }
  splitter.line, splitter.conditionals, splitter.braces = 0, 0, 0
  setmetatable(splitter, Splitter):start_part()
  return splitter
end

---@param text string # With any system's line breaks, and perhaps a byte-order mark.
---@return string[]
function split.lines(text)
  local lines = {}
  for line in (text:gsub("^\239\187\191", "") .. "\n"):gsub("\r\n?", "\n"):gmatch "(.-)\n" do
    lines[#lines + 1] = line
  end
  return lines
end

---@param text string
---@param file? string
---@return gpulua.repl.Unit[] units
---@return string? awaited
function split.text(text, file)
  local splitter = split.start(file)
  for _, line in ipairs(split.lines(text)) do
    splitter:feed(line)
  end
  return splitter.units, splitter:awaited()
end

return split
