-- Sets of strings.

local sets = {}

---@alias gpulua.repl.Set table<string, true>

---@param set gpulua.repl.Set
---@param list string[]
---@return gpulua.repl.Set set
function sets.add(set, list)
  for _, item in ipairs(list) do
    set[item] = true
  end
  return set
end

---@param text string # Words with spaces between them.
---@return gpulua.repl.Set
function sets.of(text)
  local set = {}
  for word in text:gmatch "%S+" do
    set[word] = true
  end
  return set
end

---@param set table<string, any>
---@param list string[]
---@return boolean
function sets.has_any(set, list)
  for _, item in ipairs(list) do
    if set[item] then
      return true
    end
  end
  return false
end

---@param set table<string, any>
---@return string[]
function sets.sorted(set)
  local list = {}
  for item in pairs(set) do
    list[#list + 1] = item
  end
  table.sort(list)
  return list
end

return sets
