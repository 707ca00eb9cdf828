-- What tests can learn from the simulated CUDA driver. tests/driver/README.md describes it.

local support = require "support"

local simulator = {}

local NAME_SIZE, COUNT_SIZE = 24, 8

local function read_if_present(path)
  local file = io.open(path, "rb")
  if not file then
    return ""
  end
  file:close()
  return support.read_file(path)
end

-- Returns the counters, by name, summed over all processes whose GPULUA_SIM_DIR is `folder`. The
-- default is the suite's own folder.
function simulator.counters(folder)
  local bytes = read_if_present((folder or os.getenv "GPULUA_SIM_DIR") .. "/counters")
  local counters = {}
  for start = 1, #bytes, NAME_SIZE + COUNT_SIZE do
    local count = 0
    for i = COUNT_SIZE - 1, 0, -1 do
      count = count * 256 + bytes:byte(start + NAME_SIZE + i)
    end
    counters[bytes:match("[%l_]+", start)] = count
  end
  return counters
end

-- Calls fn, and gives how much each of the suite's counters grew meanwhile.
function simulator.count(fn)
  local before = simulator.counters()
  fn()
  local growth = {}
  for name, count in pairs(simulator.counters()) do
    growth[name] = count - (before[name] or 0)
  end
  return growth
end

-- Calls start(env), which must run a program with those environment variables and give the result
-- of support.shell. The program then has a simulated driver of its own, whichever device the suite
-- runs on. Adds to the result its `counters`, the lines of `misuse`, and the name of the call that
-- was made to fail, if any, as `injected`.
function simulator.observe(settings, start)
  local folder = support.folder()
  local library_path = os.getenv "LD_LIBRARY_PATH"
  local env = {
    GPULUA_DEVICE = "cuda:0",
    GPULUA_SIM_DIR = folder,
    LD_LIBRARY_PATH = support.build .. "/simulator" .. (library_path and ":" .. library_path or ""),
  }
  for name, value in pairs(settings or {}) do
    env[name] = value
  end
  local result = start(env)
  result.counters = simulator.counters(folder)
  result.misuse = read_if_present(folder .. "/misuse")
  result.injected = read_if_present(folder .. "/injected"):match "[^\n]+"
  return result
end

-- As support.script, but on a simulated driver of its own. Fails if the driver was misused.
function simulator.script(text, options)
  options = options or {}
  local result = simulator.observe(options.env, function(env)
    return support.script(text, { env = env, flags = options.flags, folder = options.folder })
  end)
  support.luaunit.assertEquals(result.misuse, "")
  return result
end

return simulator
