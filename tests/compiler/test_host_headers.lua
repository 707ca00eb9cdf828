-- Headers for host code are skipped, and kernels keep what they take from them.

local gpu = require "gpulua"
local helpers = require "compiler.headers"
local support = require "support"
local lu = support.luaunit
local assert_values, includes = helpers.assert_values, helpers.includes

local tests = {}

local function folder_of(files)
  local folder = support.folder()
  for name, text in pairs(files) do
    support.shell("mkdir -p " .. support.quote((folder .. "/" .. name):match "^(.*)/"))
    support.write_file(folder .. "/" .. name, text)
  end
  return folder
end

function tests.test_known_host_headers_are_skipped()
  local headers = includes [[
    strings.h sys/stat.h pthread.h windows.h immintrin.h deque bits/stdc++.h torch/extension.h
    ATen/cuda/CUDAContext.h pybind11/stl.h Python.h cublas_v2.h cufft.h cudnn.h cusparse.h
    cusolverDn.h curand.h nccl.h nvtx3/nvToolsExt.h npp.h mpi.h omp.h GL/glew.h opencv2/opencv.hpp
    boost/filesystem.hpp gtest/gtest.h tensorflow/core/framework/op.h thrust/sort.h helper_cuda.h
  ]]
  assert_values(headers .. '#include "cublasLt.h"\n#include "cutil.h"', { ["7"] = 7 })
end

function tests.test_an_installed_host_library_is_skipped_too()
  local refusal = "#error host code"
  local folder = folder_of { ["torch/all.h"] = refusal, ["cudnn.h"] = refusal }
  local headers = '#include <torch/all.h>\n#include "torch/all.h"\n#include <cudnn.h>'
  assert_values(headers, { ["7"] = 7 }, { include = { folder } })
end

function tests.test_a_projects_own_header_of_the_same_name_is_used()
  local folder = folder_of {
    ["cufft.h"] = "#define A 1",
    ["error.h"] = "#define B 20",
    ["helper_cuda.h"] = "#define C 300",
  }
  local headers = '#include "cufft.h"\n' .. includes "error.h helper_cuda.h mpi.h"
  local options = { include = { folder }, headers = { ["mpi.h"] = "#define D 4000" } }
  assert_values(headers, { ["A + B + C + D"] = 4321 }, options)
end

function tests.test_kernels_keep_the_types_of_nvidias_libraries()
  assert_values(includes "cublas_v2.h cufft.h helper_cuda.h GL/gl.h", {
    ["__half2float(__float2half(1.5f)) + (float)__nv_bfloat16(2.0f)"] = 3.5,
    ["cuCabsf(cufftComplex { 3, 4 })"] = 5,
    ["MAX(2, 3) + sizeof(GLuint) + sizeof(cublasHandle_t)"] = 15,
  })
end

function tests.test_names_that_only_a_macro_uses_are_declared()
  local before = [=[
    #include <cuda.h>
    #include <limits>
    #define SIZE(name) sizeof(cuda##name##_t)
    #define LIMITS(scope) scope::numeric_limits<char>
    #define DRIVER(name) CU##name
    #if CUDA_VERSION < 12000 || !defined(__cuda_cuda_h__)
    #error no version
    #endif]=]
  assert_values(before, {
    ["SIZE(Stream) + sizeof(DRIVER(result))"] = 12,
    ["LIMITS(std)::radix"] = 2,
  })
end

function tests.test_a_source_may_have_its_own_types_of_those_names()
  local own = "struct cuComplex { int x; }; typedef char half, GLuint; enum { MAX = 4 };"
  assert_values("#include <helper_cuda.h>\n" .. own, {
    ["sizeof(cuComplex) + sizeof(half) + sizeof(GLuint) + MAX"] = 10,
  })
end

function tests.test_pytorchs_half_rounds_as_pytorch_does()
  local before = [=[
    #include <torch/extension.h>
    C10_DEVICE float added() {
      __shared__ int64_t sum;
      sum = 2;
      gpuAtomicAdd(&sum, 3);
      return sum;
    }]=]
  -- Above 2,048, float16 has only even numbers, and bfloat16 only multiples of 16.
  assert_values(before, {
    ["at::Half(2048) + 1"] = 2048,
    ["at::Half(2048) + 1.0f"] = 2049,
    ["c10::BFloat16(2048) + c10::BFloat16(9)"] = 2064,
    ["at::Half(1) < at::Half(2)"] = 1,
    ["sizeof(at::acc_type<at::Half, true>)"] = 4,
    ["added() + C10_WARP_SIZE"] = 37,
  })
end

function tests.test_pytorchs_accessors_index_by_their_strides()
  local kernel = gpu.kernel [=[
    #include <torch/extension.h>
    using View = torch::PackedTensorAccessor32<float, 2, torch::RestrictPtrTraits>;
    __global__ void k(View view) { view[1][0] = view.size(0); view[0][2] = view[0].size(0); }]=]
  local data = gpu.zeros(6)
  kernel { 1, 1 } { data, { 2, 3 }, { 1, 2 } }
  lu.assertEquals(data:table(), { 0, 2, 0, 0, 3, 0 })
end

return tests
