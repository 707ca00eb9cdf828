-- The benchmark's rows, by group. A target says how many times faster gpulua must be than the best
-- of the contenders that it names. A limit is a value that gpulua's result must stay under.

---@class bench.Job
---@field [1] string its name in the contenders' output
---@field [2] string
---@field targets? table<string, number>
---@field limit? number
---@field share? number the least share of a copy's bandwidth
---@field relative? [string, number] another job, and the most times as long as it that this may take
---@field unit? "bytes"

---@class bench.Group
---@field name string
---@field peers string[]
---@field jobs bench.Job[]
---@field cases? string[] makes the group a table of its own, of each job's share of a copy's bandwidth

local MB = 1e6
local PEERS = "CuPy PyTorch"

local function growth(name, text)
  return { name, text, limit = 0.1 * MB, unit = "bytes" }
end

---@return bench.Job[]
local function algorithm_jobs()
  local sizes = {
    { 1000, "1,000", { [PEERS] = 4 } },
    { 1 << 20, "2^20", { [PEERS] = 1 } },
    { 1 << 28, "2^28", { CUB = 0.9 }, histogram = { PyTorch = 3 } },
  }
  local calls = {
    { "sort", "`x:sort()`" },
    { "argsort", "`x:argsort()`" },
    { "cumsum", "`x:cumsum()`" },
    { "select", "`x[mask]`, half true," },
    { "filter", "`x[x:gt(0.5)]`, fused," },
    { "histogram", "`x:histogram(256, 0, 1)`" },
  }
  local jobs = {}
  for _, call in ipairs(calls) do
    for _, size in ipairs(sizes) do
      jobs[#jobs + 1] = {
        call[1] .. "_" .. size[1],
        call[2] .. " of " .. size[2],
        targets = size[call[1] == "histogram" and "histogram" or 3],
      }
    end
  end
  return jobs
end

---The rows of the programs that run under gpu.fuse. torch.compile keeps a row in registers across a
---reduction along an axis, which gpu.fuse does not, so it sets no target for large ones of that kind.
---@return bench.Job[]
local function fused_jobs()
  local programs = {
    { "axpy", "`2*x + y*y`", 0.9 },
    { "gelu", "tanh GELU", 0.9 },
    { "softmax", "softmax of rows" },
    { "standardise", "standardise columns" },
    { "jacobi", "5-point Jacobi, with slices", 0.9 },
    { "distance", "`((x - y)^2):sum()`", 0.9 },
  }
  local jobs = {}
  for _, program in ipairs(programs) do
    local name, text, beside_compiled = table.unpack(program)
    jobs[#jobs + 1] = {
      name .. "_large",
      text .. " under `gpu.fuse`, 16,384 x 16,384",
      targets = { [PEERS] = 2, ["torch.compile"] = beside_compiled },
    }
    jobs[#jobs + 1] =
      { name .. "_small", "the same, 16 x 16", targets = { [PEERS .. " torch.compile"] = 5 } }
    jobs[#jobs + 1] = { name .. "_first", "its first call, cold cache", limit = 0.3 }
  end
  jobs[#jobs + 1] = { "solver", "an iteration of conjugate gradients, 512 x 512", limit = 20e-6 }
  return jobs
end

---@return bench.Job[]
local function frame_jobs()
  local jobs = {
    { "time_limit", "an endless kernel raises, with a `time_limit` of 0.1 s", limit = 0.2 },
    { "time_limit_next", "from then to the next launch's result" },
  }
  for _, mode in ipairs { "generational", "incremental", "LuaJIT" } do
    local name = "heap_" .. mode:lower()
    local text = "longest frame with a 4 MB temporary, beside 1,000 x 1,000 tables, " .. mode
    jobs[#jobs + 1] = { name .. "_1000", text, limit = 2e-3 }
    jobs[#jobs + 1] = { name .. "_1000_memory", "the pool's size", unit = "bytes" }
    jobs[#jobs + 1] = { name .. "_1000000", "that frame, with all in one table", limit = 2e-3 }
  end
  return jobs
end

---@type bench.Group[]
return {
  {
    name = "launch",
    peers = { "C", "cuda.core", "CuPy" },
    jobs = {
      { "launch", "a launch, one argument changing", targets = { ["cuda.core"] = 2, C = 1.3 } },
      {
        "launch_deduced",
        "the same, deducing a template's argument",
        relative = { "launch", 1.2 },
      },
      { "launch_grid", "the same, the grid changing too", targets = { C = 0.9 } },
      { "launch_long", "the same, over 2^24 elements", targets = { C = 0.9 } },
      { "frame_8", "a launch in a batch of 8 kernels", targets = { C = 3 } },
      { "frame_30", "in a batch of 30", targets = { C = 3 } },
      { "frame_100", "in a batch of 100", targets = { C = 3 } },
    },
  },
  {
    name = "features",
    peers = { "C" },
    jobs = {
      { "sampling_kernel", "a kernel of linear texture reads", targets = { C = 0.98 } },
      { "sampling_launch", "its launch, with little to do", targets = { C = 0.9 } },
      { "cooperative_kernel", "a kernel of grid syncs", targets = { C = 0.98 } },
      { "cooperative_launch", "its launch, with little to do", targets = { C = 0.9 } },
      { "cluster_kernel", "a kernel of a cluster's shared memory", targets = { C = 0.98 } },
      { "cluster_launch", "its launch, with little to do", targets = { C = 0.9 } },
      { "tensor_core_kernel", "a kernel of `wmma`", targets = { C = 0.98 } },
      { "tensor_core_launch", "its launch, with little to do", targets = { C = 0.9 } },
      { "tma_kernel", "a kernel of TMA", targets = { C = 0.98 } },
      { "tma_launch", "its launch, with little to do", targets = { C = 0.9 } },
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
    jobs = { { "allocate", "allocate and drop 8 MiB", targets = { [PEERS] = 4 } } },
  },
  {
    name = "small",
    peers = { "CuPy", "PyTorch" },
    jobs = {
      { "small_operators", "`2*x + y*y` on 256 elements", targets = { [PEERS] = 3 } },
      { "small_map", "the same through `gpu.map`", targets = { [PEERS] = 8 } },
      { "small_sum", "`x:sum()` of 256, to a number", targets = { [PEERS] = 2 } },
      { "first_operator", "first use of an operator, cold cache", limit = 0.1 },
    },
  },
  { name = "fused", peers = { "CuPy", "PyTorch", "torch.compile" }, jobs = fused_jobs() },
  {
    name = "transfer",
    peers = { "CuPy", "PyTorch" },
    jobs = {
      { "upload", "upload 512 MiB of ordinary memory", targets = { [PEERS] = 3 } },
      { "download", "download them", targets = { [PEERS] = 3 } },
      { "download_new", "download them into a new string or array" },
      { "transfer_memory", "host memory that those add", limit = 64 * 2 ^ 20, unit = "bytes" },
      { "from_list", "10^6 numbers from a table", targets = { [PEERS] = 5 } },
      { "to_list", "to a table", targets = { [PEERS] = 5 } },
      { "read_element", "read an element, in order", targets = { [PEERS] = 50 } },
      { "write_element", "write one", targets = { [PEERS] = 50 } },
    },
  },
  { name = "algorithms", peers = { "CUB", "CuPy", "PyTorch" }, jobs = algorithm_jobs() },
  {
    name = "spectral",
    peers = { "CuPy", "PyTorch" },
    jobs = {
      { "fft_small", "`fft` of 1,024", targets = { CuPy = 3 } },
      { "irfft_small", "`irfft` to 64 x 64", targets = { CuPy = 3 } },
      { "matmul_small", "8 products of 32 x 32", targets = { CuPy = 3 } },
      { "fft_rows", "`fft` of 16,384 rows of 4,096", targets = { CuPy = 0.95 } },
      { "fft_columns", "the same, of columns", targets = { CuPy = 0.95 } },
      { "fft_prime", "`fft` of 16 rows of 1,000,003", targets = { CuPy = 0.95 } },
      { "ifft_cube", "`ifft` of 256^3 `complex128`", targets = { CuPy = 0.95 } },
      { "rfft_square", "`rfft` of 8,192 x 8,192", targets = { CuPy = 0.95 } },
      { "irfft_square", "its inverse", targets = { CuPy = 0.95 } },
      { "matmul_batch", "64 products of 1,024 x 1,024", targets = { CuPy = 0.95 } },
      { "matmul_heads", "attention's scores, from permuted `float16`", targets = { CuPy = 0.95 } },
      { "matmul_tiny", "2^20 products of 4 x 4", targets = { CuPy = 0.95 } },
    },
  },
  {
    name = "files",
    peers = { "PyTorch" },
    jobs = {
      { "load_model", "read 498 MB of `.safetensors` to the GPU", targets = { PyTorch = 2 } },
      { "load_model_first", "the first such read in a process", targets = { PyTorch = 2 } },
      { "load_model_memory", "host memory that those add", limit = 64 * 2 ^ 20, unit = "bytes" },
    },
  },
  {
    name = "repl",
    peers = {},
    jobs = {
      { "prompt", "the REPL's prompt appears", limit = 0.03 },
      { "paste", "a pasted saxpy is ready", limit = 0.06 },
      { "define_early", "one of the first 30 kernels is defined" },
      { "define_late", "one is defined after 270 others", relative = { "define_early", 1.3 } },
      { "isolated_recovery", "a fault, and the first launch after it", limit = 0.5 },
      { "isolated_launch", "an isolated launch in a loop", relative = { "ordinary_launch", 1.2 } },
      { "isolated_upload", "an isolated upload", relative = { "ordinary_upload", 1.25 } },
      { "isolated_download", "an isolated download", relative = { "ordinary_download", 1.25 } },
      { "reload", "`mod:reload()` with nothing changed", limit = 20e-6 },
    },
  },
  {
    name = "watch",
    peers = {},
    jobs = {
      { "watch_edit", "from saving a kernel to its result, under `--watch`", limit = 0.08 },
      { "watch_edit_running", "the same, while the last run is in a frame loop", limit = 0.08 },
    },
  },
  {
    name = "embed",
    peers = {},
    jobs = {
      {
        "embedded_launch",
        "a launch from an embedded state",
        relative = { "command_launch", 1.1 },
      },
      { "hosted_launch", "the same on the host's stream", relative = { "command_launch", 1.1 } },
      { "push_array", "`gpulua_push_array`", limit = 1e-6 },
      { "to_array", "`gpulua_to_array`", limit = 1e-6 },
      { "engine_frame", "the engine's frame of 20 kernels", limit = 40e-6 },
      { "engine_longest_frame", "its longest, with background reloads", limit = 2e-3 },
    },
  },
  {
    name = "background",
    peers = {},
    jobs = {
      { "frame_during_compile", "a host's longest frame while a CUB job compiles", limit = 2e-3 },
      { "frame_during_reload", "the same, while it reloads", limit = 2e-3 },
      { "frame_beside_other_state", "the same, while another state compiles it", limit = 2e-3 },
      { "new_map", "a new `gpu.map`" },
      { "new_map_during_reload", "the same during a CUB reload", relative = { "new_map", 1.5 } },
    },
  },
  { name = "frames", peers = {}, jobs = frame_jobs() },
  {
    name = "packs",
    peers = {},
    jobs = {
      { "pack_to_launch", "from a pack, a module of 50 kernels to its first launch", limit = 5e-3 },
    },
  },
  {
    name = "flat",
    peers = {},
    jobs = {
      growth("flat_launches_host", "host memory growth in a tenth of 10^7 launches"),
      growth("flat_launches_device", "device memory growth"),
      growth("flat_temporaries_host", "host memory growth in a tenth of 10^6 temporaries"),
      growth("flat_temporaries_device", "device memory growth"),
    },
  },
  {
    name = "bandwidth",
    peers = { "CuPy", "PyTorch" },
    cases = { "float32", "float32_odd", "float16", "float64", "int32" },
    jobs = {
      { "map", "`gpu.map` of `2*x + y*y`", share = 0.9 },
      { "add", "`x + y`", share = 0.9 },
      { "sum", "`sum`", share = 0.9 },
      { "dot", "`dot`", share = 0.9 },
      { "allclose", "`allclose`", share = 0.9 },
      { "transpose", "`transpose`", share = 0.75 },
      { "sum_columns", "`sum(1)`", share = 0.75 },
      { "sum_rows", "`sum(2)`", share = 0.75 },
      { "random", "`random`", share = 0.75 },
    },
  },
  {
    name = "views",
    peers = { "CuPy", "PyTorch" },
    cases = { "float32", "float32_odd", "float16", "float64" },
    jobs = {
      { "add_row", "`x + row`", share = 0.8 },
      { "add_column", "`x + column`", share = 0.8 },
      { "scale_slice", "the interior, times a number", share = 0.8 },
      { "copy_slice", "a copy of the interior", share = 0.8 },
      { "swap_outer", "a copy of `permute { 2, 1, 3 }`", share = 0.8 },
      { "swap_inner", "a copy of `permute { 1, 3, 2 }`", share = 0.8 },
    },
  },
}
