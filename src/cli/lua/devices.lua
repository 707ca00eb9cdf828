-- gpulua --devices

local gpu = require "gpulua"

local rows = { { "device", "type", "name", "compute", "units", "memory" } }
for _, device in ipairs(gpu.devices()) do
  local info = device.info
  rows[#rows + 1] = {
    device.platform .. ":" .. device.index,
    device.type,
    device.name,
    ("%.1f"):format(info.compute_capability),
    tostring(info.max_compute_units),
    ("%.1f GiB"):format(info.global_mem_size / 2 ^ 30),
  }
end

---@type integer[]
local widths = {}
for _, row in ipairs(rows) do
  for column, cell in ipairs(row) do
    widths[column] = math.max(widths[column] or 0, #cell)
  end
end

for _, row in ipairs(rows) do
  for column = 1, #row - 1 do
    io.write(row[column], (" "):rep(widths[column] - #row[column] + 2))
  end
  io.write(row[#row], "\n")
end

for _, platform in ipairs(gpu.platforms()) do
  if not platform.available then
    print(("\n%s is unavailable: %s"):format(platform.name, platform.reason))
  end
end
