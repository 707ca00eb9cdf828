-- Times every public function from a script, the REPL and a C host, on the current device, beside
-- CuPy on a GPU and NumPy on the CPU device. It finds slow corners; ../run.lua has the targets.
--
--   build/gpulua bench/functions/run.lua [TEXT]    only the calls that contain the text

local folder = arg[0]:match "(.*/)" or "./"
local path = ("%s?.lua;%s../?.lua"):format(folder, folder)
package.path = path .. ";" .. package.path

local gpu = require "gpulua"
local calls = require "calls"
local harness = require "harness"

local quote, filter, device = harness.quote, arg[1] or "", gpu.device()
local peer = device.type == "gpu" and "CuPy" or "NumPy"
local INTERFACES = { "script", "REPL", "C host" }

---@type table<string, number> by contender, call and size
local times = {}

local function key(contender, call, size)
  return table.concat({ contender, call, size }, "\t")
end

local function measure_gpulua()
  local chunk = ("package.path, arg = %q, { [0] = %q, %q } dofile(arg[0])"):format(
    path,
    folder .. "measure.lua",
    filter
  )
  local commands = {
    script = ("%s -e %s"):format(quote(harness.command), quote(chunk)),
    REPL = ("%s -i <<'END'\n%s\nEND"):format(quote(harness.command), chunk),
    ["C host"] = ("%s %s"):format(quote(harness.build .. "bench/functions_host"), quote(chunk)),
  }
  for _, name in ipairs(INTERFACES) do
    local pipe = assert(io.popen(("GPULUA_DEVICE=%s %s"):format(device.platform, commands[name])))
    for line in pipe:lines() do
      local call, size, seconds = line:match "^[> ]*(.*)\t(%d)\t(.*)"
      if call then
        times[key(name, call, size)] = tonumber(seconds)
      end
    end
    assert(pipe:close(), name .. " failed")
  end
end

local function measure_peer(list, size)
  local words = { "python3", quote(folder .. "peer.py"), peer:lower() }
  table.move(calls.shapes[math.max(size, 1)], 1, 2, #words + 1, words)
  local twinned = {}
  for _, call in ipairs(list) do
    if call[2] and call[1]:find(filter, 1, true) then
      twinned[#twinned + 1], words[#words + 1] = call[1], quote(call[2])
    end
  end
  local pipe <close> = assert(io.popen(table.concat(words, " ")))
  for _, call in ipairs(twinned) do
    times[key(peer, call, size)] = pipe:read "n"
  end
end

local function report(title, list, size)
  measure_peer(list, size)
  local contenders = { peer, table.unpack(INTERFACES) }
  harness.print_heading { title, table.unpack(contenders) }
  for _, call in ipairs(list) do
    if call[1]:find(filter, 1, true) then
      local cells = { "`" .. call[1]:gsub("|", "\\|") .. "`" }
      for _, contender in ipairs(contenders) do
        cells[#cells + 1] = harness.format(times[key(contender, call[1], size)])
      end
      harness.print_row(cells)
    end
  end
end

print(device)
measure_gpulua()
report("call", calls.plain, 0)
for size, shape in ipairs(calls.shapes) do
  report(("%d x %d elements"):format(table.unpack(shape)), calls.sized, size)
end
