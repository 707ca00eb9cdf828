-- The history file. Each entry is appended as one line as soon as it is entered, so that nothing is
-- lost if several REPLs run at once, or if one is killed.

local native = require "terminal_native"
local style = require "style"

local history = {}

local KEPT, MAX_ENTRY = 1000, 8192
local ESCAPES = { ["\n"] = "\\n", ["\\"] = "\\\\" }
local UNESCAPES = { ["\\n"] = "\n", ["\\\\"] = "\\" }

---@type string?, string?
local path, latest

---@param name string
---@return string?
local function variable(name)
  local value = os.getenv(name)
  return value ~= "" and value or nil
end

---@param file_path string
---@param line string
---@return string? problem
local function append(file_path, line)
  native.make_folder(file_path:match "^(.*)/" or ".")
  local file, problem = io.open(file_path, "a")
  if not file then
    return problem
  end
  file:write(line, "\n")
  problem = select(2, file:close())
  return problem and file_path .. ": " .. problem
end

function history.open()
  local state = variable "XDG_STATE_HOME" or variable "HOME" and variable "HOME" .. "/.local/state"
  path = variable "GPULUA_HISTORY" or state and state .. "/gpulua/history"
  local lines = {}
  for line in (path and native.read_file(path) or ""):gmatch "[^\n]+" do
    lines[#lines + 1] = line
  end
  local first = math.max(1, #lines - KEPT + 1)
  for i = first, #lines do
    latest = lines[i]:gsub("\\.", UNESCAPES)
    native.remember(latest)
  end
  if path and #lines > 2 * KEPT then
    native.write_file(path, table.concat(lines, "\n", first) .. "\n")
  end
end

---@param entry string
function history.add(entry)
  if entry == latest or #entry > MAX_ENTRY or not entry:find "%S" then
    return
  end
  latest = entry
  native.remember(entry)
  local problem = path and append(path, (entry:gsub("[\n\\]", ESCAPES)))
  if problem then
    style.warn("the history will not be saved: " .. problem)
    path = nil
  end
end

return history
