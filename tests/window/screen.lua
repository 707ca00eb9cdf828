-- A virtual X screen for tests: its pixels, its mouse and keys, and programs that run on it. It has
-- no window manager, so a window is exactly as large as it asks to be.

local gpu = require "gpulua"
local support = require "support"
local lu, quote = support.luaunit, support.quote

local PATIENCE_SECONDS, WIDTH, HEIGHT = 120, 1000, 640

-- The server keeps its pixels in a file, and ends when the shell is sent a line.
local SERVER = [[
  cd %s
  Xvfb -displayfd 3 -noreset -nolisten tcp -extension GLX -fbdir . -screen 0 %dx%dx24 3>display 2>log &
  read -r line
  kill $!
  wait
]]

-- Does what a window manager does when the user clicks a window's close button.
local CLOSE_BUTTON = [[
  #include <X11/Xlib.h>
  #include <stdlib.h>
  int main(int count, char **words) {
    Display *display = XOpenDisplay(NULL);
    XEvent event = { .xclient = { .type = ClientMessage, .window = atol(words[1]), .format = 32 } };
    event.xclient.message_type = XInternAtom(display, "WM_PROTOCOLS", False);
    event.xclient.data.l[0] = XInternAtom(display, "WM_DELETE_WINDOW", False);
    XSendEvent(display, event.xclient.window, False, NoEventMask, &event);
    return XCloseDisplay(display);
  }
]]

-- Runs each line of its input, and answers with one line: the results, or the error.
local INTERPRETER = [[
  gpu = require "gpulua"
  local function answer(ok, ...)
    local words = { ... }
    for i = 1, select("#", ...) do
      words[i] = tostring(words[i])
    end
    print((ok and "" or "error: ") .. table.concat(words, " "):gsub("\n", " "))
    io.stdout:flush()
  end
  for line in io.lines() do
    answer(pcall(load("return " .. line, "@line.lua") or assert(load(line, "@line.lua"))))
  end
]]

local screen = {}

function screen.need_sdl()
  lu.skipIf(support.shell("/sbin/ldconfig -p | grep libSDL2-2.0.so.0").code ~= 0, "needs SDL2")
end

-- Calls get() until it returns what is expected.
function screen.await(get, expected)
  local deadline = os.time() + PATIENCE_SECONDS
  while os.time() < deadline do
    if lu.prettystr(get()) == lu.prettystr(expected) then
      return
    end
    gpu.sleep(0.02)
  end
  lu.assertEquals(get(), expected)
end

local Program = {}
Program.__index = Program

-- Runs a Lua expression or statement in the program, and returns its answer.
function Program:ask(code)
  self.input:write(code:gsub("\n", " "), "\n")
  self.input:flush()
  return self.output:read "l" or lu.fail("the program ended:\n" .. self:errors())
end

function Program:run(code)
  lu.assertEquals(self:ask("do " .. code .. " end"), "")
end

function Program:await(code, expected)
  screen.await(function()
    return self:ask(code)
  end, expected)
end

function Program:errors()
  return support.read_file(self.base .. ".err")
end

-- Ends the program's input, waits for it to end, and returns its exit code.
function Program:finish()
  if not self.code then
    self.input:close()
    self.output:read "a"
    self.output:close()
    self.code = tonumber(support.read_file(self.base .. ".code"))
  end
  return self.code
end

-- Without this, libdbus tries to start a session bus for the screen, and leaks when it cannot.
screen.NO_SESSION_BUS = "disabled:"

local Screen = {}
Screen.__index = Screen

-- Starts Lua on the screen, with these words or else as an interpreter for Program:ask.
function Screen:start(words)
  local base = ("%s/program%d"):format(self.folder, #self.programs + 1)
  local line = { support.is_luajit and "luajit" or quote(support.command) }
  for _, word in ipairs(words or { support.write_file(base .. ".lua", INTERPRETER) }) do
    line[#line + 1] = quote(word)
  end
  local device = gpu.device()
  local environment = table.concat({
    "env -u WAYLAND_DISPLAY -u SDL_VIDEODRIVER -u GPULUA_WINDOW",
    "DISPLAY=" .. self.display,
    "DBUS_SESSION_BUS_ADDRESS=" .. screen.NO_SESSION_BUS,
    ("GPULUA_DEVICE=%s:%d"):format(device.platform, device.index),
    support.is_luajit and "LUA_CPATH=" .. quote(support.luajit_cpath) or "",
  }, " ")
  local shell =
    "cd %s; base=%s; %s %s <$base.in 2>$base.err & echo $! >$base.id; wait $!; echo $? >$base.code"
  support.shell("mkfifo " .. quote(base .. ".in"))
  local program = setmetatable({ base = base }, Program)
  program.output = assert(
    io.popen(shell:format(quote(self.folder), quote(base), environment, table.concat(line, " ")))
  )
  program.input = assert(io.open(base .. ".in", "w"))
  self.programs[#self.programs + 1] = program
  return program
end

function Screen:shell(command)
  return support.shell(("DISPLAY=%s %s"):format(self.display, command))
end

function Screen:xdotool(format, ...)
  local result = self:shell("xdotool " .. format:format(...))
  lu.assertEquals(result.code, 0, result.err)
  return result.out
end

-- Returns the number of the visible window with this title, or nil.
function Screen:find(title)
  return tonumber(
    self:shell("xdotool search --onlyvisible --name " .. quote(title)).out:match "%d+"
  )
end

-- Waits for the window, moves it to the screen's top left corner, and gives it the keyboard.
function Screen:grab(title)
  local number
  screen.await(function()
    number = self:find(title)
    return number ~= nil
  end, true)
  self:xdotool("windowmove %d 0 0 windowfocus --sync %d", number, number)
  return number
end

function Screen:click_close_button(window)
  support.need_program "cc"
  local path = quote(self.folder .. "/close")
  lu.assertEquals(support.shell("cc -x c - -lX11 -o " .. path, CLOSE_BUTTON).err, "")
  lu.assertEquals(self:shell(("%s %d"):format(path, window)).code, 0)
end

-- Returns the colours, as "rrggbb", of a list of { x, y }. The file ends with the pixels.
function Screen:colours(points)
  local file = assert(io.open(self.folder .. "/Xvfb_screen0", "rb"))
  local colours = support.list_of(#points, function(i)
    file:seek("end", 4 * (points[i][2] * WIDTH + points[i][1] - WIDTH * HEIGHT))
    local blue, green, red = file:read(3):byte(1, 3)
    return ("%02x%02x%02x"):format(red, green, blue)
  end)
  file:close()
  return colours
end

function Screen:await_colours(points, expected)
  screen.await(function()
    return self:colours(points)
  end, expected)
end

function Screen:stop()
  if self.server then
    self.server:write "\n"
    self.server:close()
    self.server = nil
  end
end

-- Calls use(screen) with a new screen. Whatever is still running on it afterwards is ended.
function screen.with(use)
  support.need_program "Xvfb"
  support.need_program "xdotool"
  screen.need_sdl()
  local self = setmetatable({ folder = support.folder(), programs = {} }, Screen)
  support.shell("mkfifo " .. quote(self.folder .. "/display"))
  self.server = assert(io.popen(SERVER:format(quote(self.folder), WIDTH, HEIGHT), "w"))
  local ok, problem = pcall(function()
    self.display = ":" .. assert(support.read_file(self.folder .. "/display"):match "%d+")
    use(self)
  end)
  for i = #self.programs, 1, -1 do
    local base = quote(self.programs[i].base)
    support.shell(("test -e %s.code || kill $(cat %s.id)"):format(base, base))
    self.programs[i]:finish()
  end
  self:stop()
  if not ok then
    error(problem, 0)
  end
end

return screen
