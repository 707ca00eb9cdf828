-- Prints the results of examining a launch beside the kernel's source. Only printing needs Lua's
-- standard library.

local listings = {}

---The text that a kernel was compiled from.
---@class gpulua.native.Source
---@field text string
---@field file string
---@field line integer # Where the text starts in the file.
---@field headers table<string, string> # Those that were given as text.

---Adds the text's lines to `files`, following its #line directives.
---@param files table<string, string[]>
---@param text string
---@param file string
---@param number integer
local function index_lines(files, text, file, number)
  for line in (text:gsub("^\239\187\191", "") .. "\n"):gmatch "([^\n]*)\n" do
    local next_number, next_file = line:match '^#line (%d+) "(.*)"'
    files[file] = files[file] or {}
    if next_number then
      file, number = next_file:gsub("\\(.)", "%1"), math.floor(tonumber(next_number) or 1)
    else
      files[file][number] = line
      number = number + 1
    end
  end
end

---Returns a function that gives the text of a line, or "" if that cannot be found.
---@param source gpulua.native.Source
---@return fun(place: { file: string, line: integer }): string
local function line_finder(source)
  local files = {}
  index_lines(files, source.text, source.file, source.line)
  return function(place)
    if not files[place.file] then
      local text = source.headers[place.file] or source.headers[place.file:match "[^/]*$"]
      local file = not text and io and io.open(place.file, "rb")
      if file then
        text = file:read "*a"
        file:close()
      end
      index_lines(files, text or "", place.file, 1)
    end
    return (files[place.file][place.line] or ""):match "^%s*(.*%S)" or ""
  end
end

---@param count number
---@return string # Such as "65,536".
local function grouped(count)
  return (("%.0f"):format(count):reverse():gsub("...", "%0,"):reverse():gsub("^,", ""))
end

---@param count number
---@param noun string
---@return string
local function counted(count, noun)
  return ("%s %s%s"):format(grouped(count), noun, count == 1 and "" or "s")
end

---@param row gpulua.LineCost
---@param has_idle_lanes boolean
---@return string
local function describe_cost(row, has_idle_lanes)
  if row.kind == "branch" then
    return ("branch: %s of %s diverged"):format(grouped(row.cost), grouped(row.requests))
  end
  local cost = counted(row.cost, row.kind:find "^global" and "sector" or "wavefront")
  local text = ("%s: %s, %s"):format(row.kind, counted(row.requests, "request"), cost)
  if row.cost == row.ideal then
    return text .. (has_idle_lanes and ", the least for such blocks" or ", which is ideal")
  end
  return ("%s, %.1f times the ideal %s"):format(text, row.cost / row.ideal, grouped(row.ideal))
end

---@param report gpulua.Analysis
---@return string[]
local function describe_launch(report)
  local lines = { ("kernel '%s', %s"):format(report.kernel, counted(report.blocks, "block")) }
  if report.sampled then
    lines[1] = ("%s, estimated from %s"):format(lines[1], grouped(report.blocks_run))
  end
  if report.cut_short then
    lines[#lines + 1] = "some blocks ran too long to follow, so the counts may be too low"
  end
  if report.registers then
    lines[#lines + 1] = ("%s: %d registers, %d bytes spilled, %.0f%% occupancy, limited by %s"):format(
      report.arch,
      report.registers,
      report.spilled_bytes,
      100 * report.occupancy,
      report.limited_by
    )
  end
  lines[#lines + 1] = report.hint and "hint: " .. report.hint
  return lines
end

---@param source gpulua.native.Source
---@return metatable
function listings.report_metatable(source)
  ---@param report gpulua.Analysis
  local function show(report)
    local text_of, by_place, paragraphs = line_finder(source), {}, {}
    for _, row in ipairs(report) do
      local place = ("%s:%d"):format(row.file, row.line)
      if not by_place[place] then
        by_place[place] = { ("%s: %s"):format(place, text_of(row)) }
        paragraphs[#paragraphs + 1] = by_place[place]
      end
      local lines = by_place[place]
      lines[#lines + 1] = describe_cost(row, report.hint ~= nil)
      lines[#lines + 1] = row.hint and "  hint: " .. row.hint
    end
    local lines = describe_launch(report)
    for _, paragraph in ipairs(paragraphs) do
      lines[#lines + 1] = "\n" .. table.concat(paragraph, "\n    ")
    end
    return table.concat(lines, "\n")
  end
  return { __tostring = show }
end

local describe_value

---Gives "name = value" for each key. An array's elements are shown under the kernel's indices, which
---count from 0.
---@param values table
---@return string[]
local function describe_fields(values)
  local keys, parts = {}, {}
  for key in pairs(values) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  for i, key in ipairs(keys) do
    local name = type(key) == "number" and ("[%d]"):format(key - 1) or key
    parts[i] = name .. " = " .. describe_value(values[key])
  end
  return parts
end

---@param value any
---@return string
function describe_value(value)
  if type(value) == "table" then
    return "{ " .. table.concat(describe_fields(value), ", ") .. " }"
  end
  local text = tostring(value)
  local is_rounded = type(value) == "number" and (value % 1 ~= 0 or text:find "e")
  return is_rounded and ("%.7g"):format(value) or text
end

---@param step gpulua.TraceStep
---@return string
local function describe_step(step)
  local parts = describe_fields(step.values)
  for _, store in ipairs(step.stores) do
    parts[#parts + 1] = store.name .. " = " .. describe_value(store.value)
  end
  return table.concat(parts, ", ")
end

---@param source gpulua.native.Source
---@return metatable
function listings.trace_metatable(source)
  ---@param steps gpulua.Trace
  local function show(steps)
    local text_of, lines = line_finder(source), {}
    for i, step in ipairs(steps) do
      if i == 1 or step.file ~= steps[i - 1].file then
        lines[#lines + 1] = step.file .. ":"
      end
      local text, values = text_of(step), describe_step(step)
      local comment = values == "" and "" or (" "):rep(50 - #text) .. "  // " .. values
      lines[#lines + 1] = ("%5d  %s%s"):format(step.line, text, comment)
    end
    lines[#lines + 1] = steps.fault or steps.cut_short and "the thread was stopped here" or nil
    return table.concat(lines, "\n")
  end
  return { __tostring = show }
end

return listings
