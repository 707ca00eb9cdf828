-- The driver and cuBLAS, which gpulua loads at run time. These tests always use the simulated
-- driver, whatever the suite's device.

local simulator = require "simulator"
local support = require "support"
local lu = support.luaunit

local T = {}

function T.test_a_driver_older_than_cuda_12_is_named()
  for _, flag in ipairs { "--no-isolate", "--isolate" } do
    local options = { env = { GPULUA_SIM_VERSION = "11.8" }, flags = { flag } }
    local result = simulator.script("gpu.zeros(1)", options)
    support.assert_contains(result.err, "driver is for CUDA 11.8", "CUDA 12 or later is needed")
  end
end

-- A cuBLAS that computes nothing, and prints the calls that it gets.
local STUB = [[
#include <stdio.h>
#include <unistd.h>

/* A product with this many rows ends the process, and one with one row more fails. */
enum { FATAL_ROWS = 7 };
enum { COMPUTE_64F = 70, STATUS_EXECUTION_FAILED = 13 };

int cublasCreate_v2(void **handle)
{
    static char state;
    *handle = &state;
    puts("create");
    return 0;
}

int cublasDestroy_v2(void *handle)
{
    return !handle;
}

int cublasSetMathMode(void *handle, int mode)
{
    printf("math mode %d\n", mode);
    return !handle;
}

int cublasSetStream_v2(void *handle, void *stream)
{
    (void)stream;
    return !handle;
}

const char *cublasGetStatusName(int status)
{
    return status == STATUS_EXECUTION_FAILED ? "CUBLAS_STATUS_EXECUTION_FAILED" : "unknown";
}

static double scalar(const void *value, int compute_type)
{
    return compute_type == COMPUTE_64F ? *(const double *)value : *(const float *)value;
}

int cublasGemmEx(void *handle, int transpose_a, int transpose_b, int m, int n, int k,
                 const void *alpha, long long a, int a_type, int a_stride, long long b, int b_type,
                 int b_stride, const void *beta, long long c, int c_type, int c_stride,
                 int compute_type, int algorithm)
{
    if (n == FATAL_ROWS)
        _exit(1);
    if (n == FATAL_ROWS + 1)
        return STATUS_EXECUTION_FAILED;
    printf("gemm %d %d, %d %d %d, alpha %g, beta %g, a %lld %d %d, b %lld %d %d, c %lld %d %d, %d "
           "%d\n",
           transpose_a, transpose_b, m, n, k, scalar(alpha, compute_type),
           scalar(beta, compute_type), a, a_type, a_stride, b, b_type, b_stride, c, c_type,
           c_stride, compute_type, algorithm);
    return !handle;
}
]]

local toolkit

local function run_with_stub(flag, script)
  support.need_program "cc"
  if not toolkit then
    toolkit = support.folder()
    support.write_file(toolkit .. "/lib/libnvrtc.so.13", "")
    support.write_file(toolkit .. "/lib/libnvrtc-builtins.so.13.0", "")
    support.build_library(toolkit .. "/lib/libcublas.so.13", STUB)
  end
  local result =
    simulator.script(script, { env = { GPULUA_CUDA_HOME = toolkit }, flags = { flag } })
  lu.assertEquals(result.code, 0, result.err)
  return result.out
end

function T.test_a_product_reaches_cublas_transposed()
  -- The codes are those of cudaDataType in library_types.h, and of cublasComputeType_t.
  local cases =
    { float32 = { 0, 68 }, float64 = { 1, 70 }, float16 = { 2, 68 }, bfloat16 = { 14, 68 } }
  for _, flag in ipairs { "--no-isolate", "--isolate" } do
    for dtype, codes in pairs(cases) do
      local script = [[
        local a, b = gpu.empty({ 2, 3 }, "DTYPE"), gpu.empty({ 3, 5 }, "DTYPE")
        local out = gpu.matmul(a, b)
        gpu.matmul(a, b, { out = out })
        gpu.sync()
        print("arrays", a.pointer, b.pointer, out.pointer)]]
      local out = run_with_stub(flag, (script:gsub("DTYPE", dtype)))
      local calls, a, b, product = out:match "^(.*)arrays\t(%d+)\t(%d+)\t(%d+)\n$"
      local gemm = "gemm 0 0, 5 2 3, alpha 1, beta 0, a %s %d 5, b %s %d 3, c %s %d 5, %d -1\n"
      gemm = gemm:format(b, codes[1], a, codes[1], product, codes[1], codes[2])
      lu.assertEquals(calls, "create\nmath mode 16\n" .. gemm .. gemm)
    end
  end
end

local PRODUCT_OF_ROWS = [[
  local function product(rows)
    print(pcall(function()
      gpu.matmul(gpu.empty { rows, 2 }, gpu.empty { 2, 2 })
      gpu.sync()
    end))
  end
]]

function T.test_a_failure_of_cublas_is_reported()
  for _, flag in ipairs { "--no-isolate", "--isolate" } do
    local out = run_with_stub(flag, PRODUCT_OF_ROWS .. "product(8) product(2)")
    lu.assertStrMatches(out, ".*cuBLAS failed %(CUBLAS_STATUS_EXECUTION_FAILED%).*gemm.*true\n")
  end
end

function T.test_a_new_worker_opens_cublas_again()
  local out = run_with_stub("--isolate", PRODUCT_OF_ROWS .. "product(2) product(7) product(2)")
  lu.assertStrMatches(out, "create.*gemm.*true.*worker process ended.*create.*gemm.*true\n")
end

return T
