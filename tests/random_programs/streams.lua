-- The streams of a run. This file adds only the ordering that two explicit streams need for a
-- defined result. Ordering against the default stream and the host is gpulua's job.
--
-- A stream numbers its uses of memory in `tick`. Those up to `over` are known to have finished, and
-- it has waited for another stream's up to `seen[other]`. Each `memory` records the last explicit
-- stream that used it, and that stream's tick.

local gpu = require "gpulua"

local COUNT = 3

local Streams = {}
Streams.__index = Streams

-- Puts a new stream in the slot. The old one is freed or dropped with its work in flight, and its
-- last event outlives it.
function Streams:open(slot)
  local old, name = self.list[slot], "s" .. self.choices.count .. "_" .. slot
  if old then
    self:record(old)
    if self.choices:one_in(2) then
      self.choices:note("%s:free()", old.name)
      old.real:free()
    end
    old.real = nil
  end
  self.choices:note("%s = gpu.stream()", name)
  local real = gpu.stream { priority = self.choices:integer(-1, 0) }
  self.list[slot] = { real = real, name = name, tick = 0, over = 0, recorded = -1, seen = {} }
end

function Streams:record(stream)
  self.choices:note("%s.event = %s:record()", stream.name, stream.name)
  stream.event = stream == self.current and gpu.record() or stream.real:record()
  stream.recorded = stream.tick
end

function Streams:sync(stream)
  self.choices:note("%s:sync()", stream.name)
  stream.real:sync()
  stream.over = stream.tick
  assert(stream.real:done(), "a stream is busy after its sync")
end

function Streams:sync_event(stream)
  self.choices:note("%s.event:sync()", stream.name)
  stream.event:sync()
  stream.over = math.max(stream.over, stream.recorded)
  assert(stream.event:done(), "an event is pending after its sync")
end

function Streams:order(stream, other, tick)
  if tick <= other.over or tick <= (stream.seen[other] or 0) then
    return
  end
  if other.recorded < tick then
    self:record(other)
  end
  if self.choices:one_in(8) then
    self:sync_event(other)
  else
    self.choices:note("%s:wait(%s.event)", stream.name, other.name)
    stream.real:wait(other.event)
    stream.seen[other] = other.recorded
  end
end

-- Call this right before work on the arrays a and b, to order it after their last use. b may be
-- nil. A nil `stream` means the current one.
function Streams:use(a, b, stream)
  stream = stream or self.current
  if not stream then
    return
  end
  local memories = { a.memory, b and b.memory }
  for _, memory in ipairs(memories) do
    if memory.stream and memory.stream ~= stream then
      self:order(stream, memory.stream, memory.tick)
    end
  end
  stream.tick = stream.tick + 1
  for _, memory in ipairs(memories) do
    memory.stream, memory.tick = stream, stream.tick
  end
end

return function(choices)
  local streams = setmetatable({ choices = choices, list = {} }, Streams)
  for slot = 1, COUNT do
    streams:open(slot)
  end
  return streams
end
