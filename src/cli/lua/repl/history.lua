-- The entries of earlier runs. Each is a line of the file, appended at once, so that REPLs that run
-- side by side, or end abruptly, lose nothing.

local native = require "repl.native"
local style = require "repl.style"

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

---@return string?
local function find_path()
  local state = variable "XDG_STATE_HOME" or variable "HOME" and variable "HOME" .. "/.local/state"
  return variable "GPULUA_HISTORY" or state and state .. "/gpulua/history"
end

---@param line string
local function append(line)
  native.make_folder(path:match "^(.*)/" or ".")
  local file, problem = io.open(path, "a")
  if file then
    file:write(line, "\n")
    problem = select(2, file:close())
    problem = problem and path .. ": " .. problem
  end
  if problem then
    style.warn("the history will not be saved: " .. problem)
    path = nil
  end
end

function history.open()
  path = find_path()
  local lines = {}
  for line in (path and native.read_file(path) or ""):gmatch "[^\n]+" do
    lines[#lines + 1] = line
  end
  local first = math.max(1, #lines - KEPT + 1)
  for i = first, #lines do
    latest = lines[i]:gsub("\\.", UNESCAPES)
    native.remember(latest)
  end
  if #lines > 2 * KEPT then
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
  if path then
    append((entry:gsub("[\n\\]", ESCAPES)))
  end
end

return history
