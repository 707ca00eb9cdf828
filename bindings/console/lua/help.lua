-- help(), help(gpu.map), help(a.sum), help(kernel) and help "Array".

local commands = require "commands"
local frontend = require "frontend"
local gpu = require("native").gpu
local manual = require "manual"
local native = require "native"
local sets = require "sets"
local style = require "style"

local INTRODUCTION = [[
Enter Lua, or bare CUDA: a kernel or a device variable becomes a global.
%s
  __global__ void twice(float *x) { x[threadIdx.x] *= 2; }
  x = gpu.range(4)
  twice { 1, 4 } (x)

help(gpu.map), help(x.sum), help(x) and help(twice) each describe one thing.
]]

---@param text string
---@param indent string
local function say_wrapped(text, indent)
  local words = {}
  for word in text:gmatch "%S+" do
    words[#words + 1] = word
  end
  if #words > 0 then
    style.say(style.fill(words, indent))
  end
end

local function show_overview()
  style.say(INTRODUCTION:format(frontend.key_help or ""))
  for _, command in ipairs(commands.list) do
    local usage = (":%s %s"):format(command.name, command.argument or "")
    style.say(("  %-14s%s"):format(usage, command.summary))
  end
  local sections, functions = {}, {}
  for _, topic in ipairs(manual.topics) do
    if topic.name:find "^gpu%.[%w_]+$" then
      sections[#sections + 1] = not functions[topic.section] and topic.section or nil
      functions[topic.section] = (functions[topic.section] or "") .. " " .. topic.name
    end
  end
  style.say ""
  for _, section in ipairs(sections) do
    say_wrapped(style.paint("bold", section .. ":") .. functions[section], "")
  end
end

---@param details gpulua.repl.Detail[]
---@param indent string
local function show_details(details, indent)
  for _, detail in ipairs(details) do
    local label = detail.name == "" and "returns " or detail.name .. ": "
    local head = indent .. label .. style.paint("object", detail.type)
    if style.length(head .. detail.note) + 2 < style.width() then
      style.say(detail.note == "" and head or head .. "  " .. detail.note)
    else
      style.say(head)
      say_wrapped(detail.note, indent .. "    ")
    end
  end
end

---@param topic gpulua.repl.Topic
local function show_topic(topic)
  style.say(style.paint("bold", topic.name .. (topic.parameters or "")))
  say_wrapped(table.concat(topic.description, " "), "  ")
  say_wrapped(topic.meaning and topic.meaning:gsub("|", " | ") or "", "  ")
  for _, parameter in ipairs(topic.param) do
    show_details({ parameter }, "  ")
    -- The fields of a table of options are listed under the parameter that takes it.
    local options = parameter.type:find "^%a+Options$" and manual.by_name[parameter.type]
    while options do
      show_details(options.field, "    ")
      options = manual.by_name[options.bases]
    end
  end
  show_details(topic["return"], "  ")
  show_details(topic.field, "  ")
  local methods = {}
  for _, other in ipairs(manual.topics) do
    local class, method = other.name:match "^(%w+)(:.*)"
    if class and (class == topic.name or class == topic.bases) then
      methods[#methods + 1] = method
    end
  end
  say_wrapped(#methods > 0 and "methods " .. table.concat(methods, " ") or "", "  ")
end

local TEMPLATE_HELP = "A launch deduces its arguments from the arrays. To give them yourself, index "
  .. 'it, as in %s["float, 256"].'

---@param kernel gpulua.Kernel
local function show_kernel(kernel)
  local names = {}
  for i, parameter in ipairs(kernel.params) do
    names[i] = parameter.name
  end
  local name, arguments = kernel.name, table.concat(names, ", ")
  local usage = ("%d bytes of shared memory and up to %d threads a block."):format(
    kernel.shared,
    kernel.max_threads
  )
  if kernel.registers then
    local per_thread = "%d registers and %d bytes of local memory a thread; "
    usage = per_thread:format(kernel.registers, kernel.local_bytes) .. usage
  end
  style.say(style.paint("bold", tostring(kernel)))
  style.say(("  %s { grid, block } (%s)"):format(name, arguments))
  style.say(("  %s { threads = n } (%s)"):format(name, arguments))
  say_wrapped(usage, "  ")
  say_wrapped('See also help "LaunchConfig" and help "Kernel".', "  ")
end

---Converts a class name of the bindings, such as tensor_map, to the manual's, TensorMap.
---@param class string
---@return string
local function class_topic(class)
  return (("_" .. class):gsub("_(%a)", string.upper))
end

---@return table<any, string> # The name of every function and table in the module.
local function name_bindings()
  local names = {}
  local function add(prefix, members)
    for name, value in pairs(members) do
      if type(value) == "function" or type(value) == "table" then
        names[value] = name == "free" and "Resource:free" or prefix .. name
      end
    end
  end
  for class, members in pairs(native.classes()) do
    add(class_topic(class) .. ":", members)
  end
  add("gpu.dim3.", gpu.dim3)
  add("gpu.", gpu)
  return names
end

---@param name string # Such as "gpu.map", "map" or "sum".
local function show_named(name)
  local exact, matches = manual.by_name[name] or manual.by_name["gpu." .. name], {}
  if exact then
    return show_topic(exact)
  end
  for known in pairs(manual.by_name) do
    matches[known] = known:match("[%w_]*$"):lower() == name:match("[%w_]*$"):lower() or nil
  end
  for _, match in ipairs(sets.sorted(matches)) do
    show_topic(manual.by_name[match])
  end
  if not next(matches) then
    style.say(("there is no help on '%s'"):format(name))
  end
end

---@param ... any # What to describe.
return function(...)
  local value = ...
  local class = native.class_of(value)
  local name = type(value) == "string" and value:sub(1, 100)
    or class and class_topic(class)
    or name_bindings()[value]
  local info = type(value) == "function" and debug.getinfo(value, "S")
  if select("#", ...) == 0 or rawequal(value, gpu) then
    show_overview()
  elseif class == "kernel" and tostring(value):find "^kernel template " then
    style.say(style.paint("bold", tostring(value)))
    say_wrapped(TEMPLATE_HELP:format(value.name), "  ")
  elseif class == "kernel" then
    show_kernel(value)
  elseif name then
    show_named(name)
  elseif info and info.what == "Lua" then
    style.say(("a Lua function, defined at %s:%d"):format(info.short_src, info.linedefined))
  else
    style.say(("there is no help on this %s value"):format(type(value)))
  end
end
