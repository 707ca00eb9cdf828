-- Runs one workload in gpulua, with the command line that harness.h describes.

local files = require("files")
local gpu = require("gpulua")
local timing = require("timing")
local workloads = require("workloads")

local RUNS = 3

local kernels, name, n, grid_x, grid_y, block_x, block_y, input_path, output_path = ...
n = tonumber(n)

local workload = workloads[name]
local input = gpu.frombytes(files.read(input_path), workload.input_dtype or "float32")
local output = gpu.frombytes(files.read(output_path), workload.output_dtype or "float32")
local launch = gpu.load(kernels)[name]({
  grid = { tonumber(grid_x), tonumber(grid_y) },
  block = { tonumber(block_x), tonumber(block_y) },
})

local function run()
  launch(n, input, output)
end

run()
files.write(output_path, output:string())
print(timing.best_of(RUNS, run))
