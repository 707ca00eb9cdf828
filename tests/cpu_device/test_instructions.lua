-- Runs every family of PTX instructions on edge and seeded random operands. The results are
-- compared with references written from the PTX ISA and, on a GPU, with the CPU device's. The cases
-- are in tests/instructions/cases.

local support = require "support"

local FAMILIES = {
  "integer",
  "bitwise",
  "video",
  "comparison",
  "float",
  "approximate",
  "conversion",
  "atomic",
  "warp",
  "block",
}

local tests = {}

for _, name in ipairs(FAMILIES) do
  local against_reference, between_devices
  local function check_once()
    if not against_reference then
      against_reference, between_devices = require("instructions.cases." .. name):check()
    end
  end

  tests["test_" .. name .. "_instructions_match_their_references"] = function()
    check_once()
    support.assert_none(against_reference)
  end

  tests["test_" .. name .. "_instructions_agree_between_devices"] = function()
    support.need_gpu()
    check_once()
    support.assert_none(between_devices)
  end
end

return tests
