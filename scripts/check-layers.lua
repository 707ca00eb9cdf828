-- Checks that includes between folders point one way.
--
--   lua5.4 scripts/check-layers.lua FILE...    from the root of the checkout

-- A file may include its own folder and those before it. Folders on one line are a single layer.
local LAYERS = [[
src/base
src/os
src/os/posix
src/types
src/ptx
src/program
src/pack
src/toolkit
src/compiler/source
src/compiler/syntax
src/compiler/trim
src/compiler/nvrtc
src/compiler/reflect
src/compiler/link
src/compiler/helpers
src/compiler/packs
src/compiler
src/interpreter
src/interpreter/run
src/interpreter/check
src/interpreter/vector
src/interpreter/translate
src/interpreter/passes
src/interpreter/launch
src/interpreter/examine
src/backends
src/backends/cuda
src/backends/cpu/fft
src/backends/cpu
src/backends/isolate
src/core/gate
src/core/order
src/core/memory
src/core/devices
src/core/graphics
src/core/code
src/core/examine
src/core/profile
src/formats
src/formats/archives
src/formats/drawing
src/formats/terminal
src/window
src/window/desktop
src/window/terminal
src/maths
src/maths/formulas
src/maths/algorithms
src/maths/matmul
bindings/support
bindings/values
bindings/device
bindings/array
bindings/maths
bindings/kernel
bindings/examine
bindings/interop
bindings/window
bindings
bindings/console
bindings/capi
src/cli src/cli/repl
]]

---@type table<string, integer>
local rank = {}
local count = 0
for line in LAYERS:gmatch "[^\n]+" do
  count = count + 1
  for folder in line:gmatch "%S+" do
    rank[folder] = count
  end
end

local is_sound = true

---@param place string
---@param problem string
local function report(place, problem)
  io.stderr:write(place, ": ", problem, "\n")
  is_sound = false
end

for _, path in ipairs(arg) do
  local folder, number = path:match "(.*)/", 0
  if not rank[folder] then
    report(path, "its folder is not among the layers of scripts/check-layers.lua")
  end
  for line in io.lines(path) do
    number = number + 1
    local included = line:match '^#include "(.*)/[^/]*"'
    local target = included and (rank[included] or rank["src/" .. included])
    if target and target > (rank[folder] or count) then
      report(path .. ":" .. number, ("%s must not include %s"):format(folder, included))
    end
  end
end
os.exit(is_sound)
