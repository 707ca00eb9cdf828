-- A run's streams. They add the ordering that two explicit streams need for a defined result, and
-- no more: ordering against the default stream and the host is the product's job.
--
-- A stream counts its uses of memory in `tick`, knows them to be over up to `over`, and has waited
-- for those of another up to `seen[other]`. A memory notes its last explicit stream and that tick.

local gpu = require "gpulua"

local COUNT = 3

local Streams = {}
Streams.__index = Streams

-- A stream that was there is freed or dropped with its work in flight. Its last event outlives it.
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

-- Comes right before work on the arrays a and b, of which b may be nil. So may the stream, for the
-- current one.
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
