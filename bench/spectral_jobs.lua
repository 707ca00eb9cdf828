-- The Fourier transforms and batched products in gpulua. spectral_jobs.py has the same jobs.

local gpu = require "gpulua"
local harness = require "harness"

local SMALL_CALLS, LARGE_CALLS = 2000, 10

local function first_number(array)
  local item = array:reshape({ array.bytes // array.dtype.size })[1]
  return type(item) == "number" and item or item.re
end

-- Every input is all ones, so the first number of each result is known.
local function measure(job, expected, call, a, b)
  local count = job:find "small" and SMALL_CALLS or LARGE_CALLS
  local result = harness.time_calls(job, count, function()
    return call(a, b)
  end)
  assert(math.abs(first_number(result) / expected - 1) < 1e-4, job)
end

local function ones(shape, dtype)
  return gpu.full(shape, 1, dtype)
end

return function()
  measure("fft_small", 1024, gpu.fft, ones(1024, "complex64"))
  measure("irfft_small", 1, gpu.irfft, ones({ 64, 33 }, "complex64"), { 1, 2 })
  measure("matmul_small", 32, gpu.matmul, ones { 8, 32, 32 }, ones { 8, 32, 32 })

  measure("fft_rows", 4096, gpu.fft, ones({ 16384, 4096 }, "complex64"))
  measure("fft_columns", 4096, gpu.fft, ones({ 4096, 16384 }, "complex64"), 1)
  measure("fft_prime", 1000003, gpu.fft, ones({ 16, 1000003 }, "complex64"))
  measure("ifft_cube", 1, gpu.ifft, ones({ 256, 256, 256 }, "complex128"), { 1, 2, 3 })
  measure("rfft_square", 8192 ^ 2, gpu.rfft, ones { 8192, 8192 }, { 1, 2 })
  measure("irfft_square", 1, gpu.irfft, ones({ 8192, 4097 }, "complex64"), { 1, 2 })

  local square, heads = ones { 64, 1024, 1024 }, ones({ 8, 2048, 16, 64 }, "float16")
  measure("matmul_batch", 1024, gpu.matmul, square, square)
  local queries, keys = heads:permute { 1, 3, 2, 4 }, heads:permute { 1, 3, 4, 2 }
  measure("matmul_heads", 64, gpu.matmul, queries, keys)
  measure("matmul_tiny", 4, gpu.matmul, ones { 1 << 20, 4, 4 }, ones { 1 << 20, 4, 4 })
end
