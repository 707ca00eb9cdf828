-- Headers for host code are skipped, and kernels keep what they take from them.

local gpu = require "gpulua"
local support = require "support"
local lu = support.luaunit

local tests = {}

local function includes(names)
  return (names:gsub("%s*(%S+)%s*", "#include <%1>\n"))
end

-- The value of a C++ expression in a kernel that follows the given text.
local function evaluate(before, expression, options)
  local source = ("%s\n__global__ void k(double *out) { *out = %s; }"):format(before, expression)
  local out = gpu.zeros(1, "float64")
  gpu.compile(source, options).k { 1, 1 }(out)
  return out[1]
end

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
  lu.assertEquals(evaluate(headers .. '#include "cublasLt.h"\n#include "cutil.h"', "7"), 7)
end

function tests.test_an_installed_host_library_is_skipped_too()
  local refusal = "#error host code"
  local folder = folder_of { ["torch/all.h"] = refusal, ["cudnn.h"] = refusal }
  local headers = '#include <torch/all.h>\n#include "torch/all.h"\n#include <cudnn.h>'
  lu.assertEquals(evaluate(headers, "7", { include = { folder } }), 7)
end

function tests.test_a_projects_own_header_of_the_same_name_is_used()
  local folder = folder_of {
    ["cufft.h"] = "#define A 1",
    ["error.h"] = "#define B 20",
    ["helper_cuda.h"] = "#define C 300",
  }
  local headers = '#include "cufft.h"\n' .. includes "error.h helper_cuda.h mpi.h"
  local options = { include = { folder }, headers = { ["mpi.h"] = "#define D 4000" } }
  lu.assertEquals(evaluate(headers, "A + B + C + D", options), 4321)
end

return tests
