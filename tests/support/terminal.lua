-- Runs the command on a pseudo-terminal, as a user would.

local support = require "support"
local lu = support.luaunit

local pty = assert(package.loadlib(support.build .. "/pty.so", "luaopen_pty"))()

local PATIENCE_SECONDS, TICK_MILLISECONDS, CHUNK = 120, 50, 4096

local Terminal = {}
Terminal.__index = Terminal

-- Writes some input and collects any output. Returns how many bytes were written, or nil once no
-- process has the terminal open.
function Terminal:exchange(input)
  local written, output = pty.exchange(self.descriptor, input, TICK_MILLISECONDS)
  self.unread[#self.unread + 1] = output
  if output and self.on_output then
    self.on_output(output)
  end
  return output and written
end

function Terminal:fail(what)
  lu.fail(("%s; the terminal shows:\n%s"):format(what, table.concat(self.unread):sub(-4000)))
end

function Terminal:send(text)
  local sent, deadline = 0, os.time() + PATIENCE_SECONDS
  while sent < #text do
    local written = os.time() < deadline and self:exchange(text:sub(sent + 1, sent + CHUNK))
    sent = sent + (written or self:fail "the input was not taken")
  end
end

-- Waits for each plain text in turn, and gives all that came up to the last.
function Terminal:expect(...)
  local seen, deadline = {}, os.time() + PATIENCE_SECONDS
  for _, wanted in ipairs { ... } do
    local text, last
    repeat
      text = table.concat(self.unread)
      self.unread, last = { text }, select(2, text:find(wanted, 1, true))
      if not last and not (os.time() < deadline and self:exchange "") then
        self:fail(("%q never came"):format(wanted))
      end
    until last
    seen[#seen + 1], self.unread = text:sub(1, last), { text:sub(last + 1) }
  end
  return table.concat(seen)
end

-- Waits for the prompt. The line editor turns bracketed paste on just before it reads a key.
function Terminal:prompt()
  return self:expect("\27[?2004h", "> ")
end

-- Types the line, and returns what is shown up to the next prompt.
function Terminal:enter(line)
  self:send(line .. "\r")
  return self:prompt()
end

function Terminal:paste(text)
  self:send("\27[200~" .. text:gsub("\n", "\r") .. "\27[201~")
end

-- Exchanges until the condition holds, and gives its value.
function Terminal:await(what, condition)
  local deadline = os.time() + PATIENCE_SECONDS
  local value = condition()
  while not value do
    if not (os.time() < deadline and self:exchange "") then
      self:fail(what .. " never came")
    end
    value = condition()
  end
  return value
end

-- Types at once, and reads nothing.
function Terminal:reply(text)
  pty.write(self.descriptor, text)
end

function Terminal:resize(rows, columns, height, width)
  pty.resize(self.descriptor, rows, columns, height or 0, width or 0)
end

function Terminal:is_ordinary()
  return pty.is_ordinary(self.descriptor)
end

-- Waits until nothing has the terminal open, and gives the exit code. Sets was_left_ordinary.
function Terminal:finish()
  local deadline = os.time() + PATIENCE_SECONDS
  while self:exchange "" do
    if os.time() > deadline then
      self:fail "the command did not end"
    end
  end
  local process = self.process
  self.process, self.was_left_ordinary = nil, self:is_ordinary()
  return pty.finish(self.descriptor, process, false)
end

local terminal = { PATIENCE_SECONDS = PATIENCE_SECONDS }

-- A kernel that runs while *p is set. A GPU may be shared, so there it gives up after some seconds.
function terminal.spin_kernel()
  local source =
    "__global__ void spin(volatile int *p) { for (auto t = clock64(); *p && clock64() - t < %s;) {} }"
  return source:format(support.on_gpu() and "8e9" or "1e18")
end

-- Starts the command on a terminal and calls use(terminal). Kills the command if it is still
-- running after that.
-- options: env = { NAME = value }, folder = path to run in,
--          shell = a shell script to run instead, with %s for the command
function terminal.with(words, options, use)
  local device = require("gpulua").device()
  local folder = options.folder or support.folder()
  local line = {
    "env -u NO_COLOR -u COLORTERM -u GPULUA_GRAPHICS -u GPULUA_ISOLATE TERM=xterm EDITRC=/dev/null",
  }
  line[#line + 1] = ("GPULUA_HISTORY=history GPULUA_DEVICE=%s:%d"):format(
    device.platform,
    device.index
  )
  for name, value in pairs(options.env or {}) do
    line[#line + 1] = support.quote(name .. "=" .. value)
  end
  for _, word in ipairs { support.command, table.unpack(words) } do
    line[#line + 1] = support.quote(word)
  end
  local self = setmetatable({ unread = {} }, Terminal)
  local script = (options.shell or "exec %s"):format(table.concat(line, " "))
  self.descriptor, self.process =
    pty.spawn(("cd %s || exit; %s"):format(support.quote(folder), script))
  local ok, problem = pcall(use, self)
  if self.process then
    pty.finish(self.descriptor, self.process, true)
  end
  if not ok then
    error(problem, 0)
  end
end

return terminal
