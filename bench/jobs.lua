-- The benchmark's rows, by group. A target is how many times faster gpulua is to be than the best
-- of the contenders it names; a limit is a figure that gpulua's own is to stay under.

---@class bench.Job
---@field [1] string its name in the contenders' output
---@field [2] string
---@field targets? table<string, number>
---@field limit? number
---@field unit? "bytes"

---@class bench.Group
---@field name string
---@field peers string[]
---@field jobs bench.Job[]

local MB = 1e6

---@type bench.Group[]
return {
  {
    name = "launch",
    peers = { "C", "cuda.core", "CuPy" },
    jobs = {
      { "launch", "a launch, one argument changing", targets = { ["cuda.core"] = 2, C = 1.3 } },
      { "launch_grid", "the same, the grid changing too", targets = { C = 0.9 } },
      { "launch_long", "the same, over 2^24 elements", targets = { C = 0.9 } },
      { "frame_8", "a launch in a batch of 8 kernels", targets = { C = 3 } },
      { "frame_30", "in a batch of 30", targets = { C = 3 } },
      { "frame_100", "in a batch of 100", targets = { C = 3 } },
    },
  },
  {
    name = "start",
    peers = {},
    jobs = {
      { "start", "process start to first result and exit", targets = { CuPy = 2.5, C = 1 } },
      { "print", "`gpulua -e 'print(1)'`", limit = 0.01 },
      { "print_memory", "its peak memory", limit = 10 * MB, unit = "bytes" },
    },
  },
  {
    name = "compile",
    peers = { "CuPy" },
    jobs = {
      { "edit_saxpy", "compile and launch saxpy after an edit", targets = { CuPy = 1.5 } },
      { "edit_cub", "the same, a kernel with CUB", targets = { CuPy = 2 } },
      { "edit_cub_first", "the first compile of that kernel" },
    },
  },
  {
    name = "allocate",
    peers = { "C", "CuPy", "PyTorch" },
    jobs = { { "allocate", "allocate and drop 8 MiB", targets = { ["CuPy PyTorch"] = 4 } } },
  },
  {
    name = "flat",
    peers = {},
    jobs = {
      { "flat_launches_host", "host memory growth over 10^7 launches", limit = MB, unit = "bytes" },
      { "flat_launches_device", "device memory growth", limit = MB, unit = "bytes" },
      { "flat_temporaries_host", "host memory growth over 10^6 temporaries", limit = MB, unit = "bytes" },
      { "flat_temporaries_device", "device memory growth", limit = MB, unit = "bytes" },
    },
  },
}
