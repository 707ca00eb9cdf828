-- The driver, cuBLAS and cuFFT, which gpulua loads at run time. These tests always use the simulated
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

int cublasGemmStridedBatchedEx(void *handle, int transpose_a, int transpose_b, int m, int n, int k,
                               const void *alpha, long long a, int a_type, int a_stride,
                               long long a_step, long long b, int b_type, int b_stride,
                               long long b_step, const void *beta, long long c, int c_type,
                               int c_stride, long long c_step, int batch, int compute_type,
                               int algorithm)
{
    printf("batch of %d, steps %lld %lld %lld: ", batch, a_step, b_step, c_step);
    return cublasGemmEx(handle, transpose_a, transpose_b, m, n, k, alpha, a, a_type, a_stride, b,
                        b_type, b_stride, beta, c, c_type, c_stride, compute_type, algorithm);
}
]]

-- A cuFFT that computes nothing. It prints the plans that it makes, and ends the process if it is
-- misused. A plan of FAILING_LENGTH is refused.
local FFT_STUB = [[
#include <stdio.h>
#include <stdlib.h>

enum { FAILING_LENGTH = 999, INVALID_SIZE = 8 };
static struct { int is_live, allocates, has_work_area; } plans[256];
static int created, live;

int cufftCreate(int *plan)
{
    *plan = created++;
    plans[*plan].is_live = plans[*plan].allocates = 1;
    live++;
    return 0;
}

int cufftDestroy(int plan)
{
    if (!plans[plan].is_live)
        abort();
    plans[plan].is_live = 0;
    live--;
    return 0;
}

int cufftSetAutoAllocation(int plan, int allocates)
{
    plans[plan].allocates = allocates;
    return 0;
}

int cufftMakePlanMany64(int plan, int rank, long long *n, long long *in, long long in_stride,
                        long long in_distance, long long *out, long long out_stride,
                        long long out_distance, int type, long long batch, size_t *work_size)
{
    if (n[0] == FAILING_LENGTH)
        return INVALID_SIZE;
    printf("plan %#x, rank %d, last %lld, batch %lld", type, rank, n[rank - 1], batch);
    if (in)
        printf(", in %lld %lld %lld, out %lld %lld %lld", in[rank - 1], in_stride, in_distance,
               out[rank - 1], out_stride, out_distance);
    printf("; %d live\n", live);
    *work_size = 4096;
    return plans[plan].allocates;
}

int cufftSetStream(int plan, void *stream)
{
    (void)stream;
    plans[plan].has_work_area = 0; /* two streams must not share one */
    return !plans[plan].is_live;
}

int cufftSetWorkArea(int plan, void *area)
{
    plans[plan].has_work_area = area != NULL;
    return 0;
}

int cufftXtExec(int plan, void *in, void *out, int direction)
{
    if (!plans[plan].has_work_area || !in || !out)
        abort();
    printf("run %d\n", direction);
    return 0;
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
    support.build_library(toolkit .. "/lib/libcufft.so.12", FFT_STUB)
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

function T.test_batches_and_views_reach_cublas_as_they_lie()
  local out = run_with_stub(
    "--no-isolate",
    [[
    local a = gpu.empty({ 4, 10, 130 }, "float16")
    gpu.matmul(a, a:permute { 1, 3, 2 }, { dtype = "float32" })
    gpu.matmul(a, gpu.empty({ 130, 30 }, "float16"))]]
  )
  lu.assertStrMatches(
    out,
    "create.*\nbatch of 4, steps 1300 1300 100: gemm 1 0, 10 10 130, .- a (%d+) 2 130, b %1 2 130, c %d+ 0 10, 68 .1\n"
      .. "gemm 0 0, 30 40 130, .- a %d+ 2 30, b %1 2 130, c %d+ 2 30, 68 .1\n"
  )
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

function T.test_transforms_reach_cufft_and_share_plans()
  for _, flag in ipairs { "--no-isolate", "--isolate" } do
    local out = run_with_stub(
      flag,
      [[
      local z = gpu.empty({ 2, 3, 5 }, "complex64")
      gpu.fft(z, { 3, 2 })
      gpu.stream():run(gpu.fft, z, { 2, 3 })
      gpu.fft(z, 2)
      gpu.rfft(gpu.empty({ 8, 3 }, "float64"), 1)
      gpu.sync()]]
    )
    -- The codes are those of cufftType in cufft.h.
    local expected = {
      "plan 0x29, rank 2, last 5, batch 2; 1 live\nrun -1\nrun -1\n",
      "plan 0x29, rank 1, last 3, batch 5, in 3 5 1, out 3 5 1; 2 live\nrun -1\nrun -1\n",
      "plan 0x6a, rank 1, last 8, batch 3, in 8 3 1, out 5 3 1; 3 live\nrun -1\n",
    }
    lu.assertEquals(out, table.concat(expected))
  end
end

function T.test_only_recent_plans_are_kept()
  local out = run_with_stub(
    "--no-isolate",
    [[
    for length = 1, 150 do
      gpu.rfft(gpu.empty(length))
      gpu.rfft(gpu.empty(1000))
    end
    print(pcall(gpu.rfft, gpu.empty(999)))
    gpu.rfft(gpu.empty(2))]]
  )
  local most = 0
  for live in out:gmatch "(%d+) live" do
    most = math.max(most, tonumber(live))
  end
  lu.assertEquals({ most, select(2, out:gsub("last 1000,", "")) }, { 64, 1 })
  lu.assertStrMatches(
    out,
    ".*cuFFT cannot transform an array of this size\nplan .* 1 live\nrun .1\n"
  )
end

-- The driver is for CUDA 12, so a CUDA 13 on the loader's path does not suit it.
function T.test_a_missing_cufft_is_named()
  lu.skipIf(support.shell("ldconfig -p | grep libcufft.so.11").code == 0, "cuFFT 11 is installed")
  local env = { GPULUA_CUDA_HOME = support.folder(), GPULUA_SIM_VERSION = "12.4" }
  local result = simulator.script("gpu.rfft(gpu.empty(4))", { env = env })
  support.assert_contains(result.err, "script.lua:1:", "libcufft", "cuda-toolkit[nvrtc,cufft]")
end

return T
