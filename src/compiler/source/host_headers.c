#include "compiler/source/host_headers.h"

#include "compiler/source/std_shims.h"

#define PLAIN_SHIM "internal/host.h"
#define TORCH_MACROS "TORCH_* C10_* AT_* ATEN_* CAFFE2_* THC_* PYBIND11_* PY_*"
#define CUBLAS_SHIM "libraries/cublas.h"

/* These match a row of the table, but can be device code. */
static const char exceptions[] =
    "boost/config* boost/math/* boost/mp11* boost/preprocessor* boost/version.hpp";

static const HostLibrary libraries[] = {
    /* The parts of the C++ library that libcu++ lacks. */
    { "any bits/* cctype cfenv clocale codecvt condition_variable coroutine "
      "csetjmp csignal cuchar cwchar cwctype cxxabi.h deque exception execution experimental/* "
      "ext/* filesystem format forward_list fstream future iomanip ios iosfwd iostream istream "
      "list locale map memory_resource mutex ostream parallel/* print queue regex scoped_allocator "
      "set shared_mutex sstream stack stdexcept stop_token streambuf string strstream syncstream "
      "system_error thread tr1/* typeindex typeinfo unordered_map unordered_set valarray vector",
      "", PLAIN_SHIM, true },
    { "sys/param.h", "", "internal/param.h", true },
    { "cerrno errno.h", ERRNO_MACROS, PLAIN_SHIM, true },
    { "values.h", "MAXDOUBLE MAXINT MAXLONG MAXSHORT MINDOUBLE MINFLOAT MININT MINLONG MINSHORT",
      PLAIN_SHIM, true },
    /* The rest of the C library, POSIX, Linux and macOS. */
    { "aio.h alloca.h argp.h arpa/* asm/* byteswap.h complex.h cpuid.h ctype.h curses.h dirent.h "
      "dlfcn.h elf.h endian.h err.h error.h execinfo.h fcntl.h features.h fenv.h fnmatch.h "
      "ftw.h getopt.h glob.h grp.h iconv.h ifaddrs.h langinfo.h libgen.h libintl.h link.h linux/* "
      "locale.h mach/* mach-o/* malloc.h mqueue.h ncurses.h net/* netdb.h netinet/* numa.h poll.h "
      "pthread.h pwd.h regex.h sched.h search.h semaphore.h setjmp.h signal.h spawn.h strings.h "
      "sys/* syscall.h sysexits.h syslog.h termios.h threads.h time.h ucontext.h unistd.h utime.h "
      "wchar.h wctype.h wordexp.h",
      "", PLAIN_SHIM, true },
    /* Windows. */
    { "aclapi.h comdef.h conio.h crtdbg.h d3d* D3D* direct.h DirectXMath.h dxgi* intrin.h io.h "
      "mmsystem.h process.h psapi.h sddl.h shellapi.h shlobj.h shlwapi.h strsafe.h tchar.h "
      "VersionHelpers.h windows.h Windows.h windowsx.h winsock.h winsock2.h WinSock2.h winternl.h "
      "wrl.h wrl/* ws2tcpip.h",
      "WINVER _WINDOWS_", PLAIN_SHIM, true },
    /* The host's vector instructions. */
    { "arm_neon.h avxintrin.h emmintrin.h immintrin.h mm_malloc.h mmintrin.h nmmintrin.h "
      "pmmintrin.h smmintrin.h tmmintrin.h x86intrin.h xmmintrin.h",
      "_MM_*", PLAIN_SHIM, true },

    { "ATen/cuda/DeviceUtils.cuh ATen/cuda/detail/KernelUtils.h", TORCH_MACROS,
      "libraries/torch_kernel_utils.h", false },
    { "ATen/* c10/* caffe2/* TH/* THC/* torch/*", TORCH_MACROS, "libraries/torch.h", false },
    { "nanobind/* numpy/* pybind11/* Python.h", "NB_* NPY_* PYBIND11_* PY_* Py_*", PLAIN_SHIM,
      false },
    { "absl/* tensorflow/* tsl/* xla/*", "ABSL_* TF_* TENSORFLOW_* XLA_*", PLAIN_SHIM, false },

    /* NVIDIA's libraries. */
    { "cublas.h cublas_api.h cublas_v2.h cublasLt.h cublasXt.h nvblas.h", "CUBLAS_* CUBLASLT_*",
      CUBLAS_SHIM, false },
    { "cufft.h cufftMp.h cufftw.h cufftXt.h cudalibxt.h", "CUFFT_*", "libraries/cufft.h", false },
    { "cudss.h cusolver_common.h cusolverDn.h cusolverMg.h cusolverRf.h cusolverSp.h "
      "cusolverSp_LOWLEVEL_PREVIEW.h cusparse.h cusparse_v2.h cusparseLt.h cutensor.h",
      "CUBLAS_* CUDSS_* CUSOLVER_* CUSPARSE_* CUSPARSELT_* CUTENSOR_*", CUBLAS_SHIM, false },
    { "cudnn.h cudnn_adv* cudnn_backend.h cudnn_cnn* cudnn_frontend* cudnn_graph.h cudnn_ops* "
      "cudnn_version.h",
      "CUDNN_*", PLAIN_SHIM, false },
    { "nccl.h", "NCCL_*", "libraries/nccl.h", false },
    { "curand.h curand_mtgp32_host.h", "CURAND_VER*", PLAIN_SHIM, false },
    { "npp.h nppcore.h nppdefs.h nppi.h nppi_* npps.h npps_*", "NPP_*", PLAIN_SHIM, false },
    { "nvToolsExt* nvtx3/*", "NVTX_* NVTX3_*", PLAIN_SHIM, false },
    { "cuda_d3d* cuda_egl_interop.h cuda_gl_interop.h cuda_occupancy.h cuda_vdpau_interop.h "
      "cudaD3D* cudaEGL.h cudaGL.h cudaProfiler.h cudla.h cufile.h cupti.h cupti_* nvcuvid.h "
      "nvEncodeAPI.h nvFatbin.h NvInfer* nvJitLink.h nvjpeg.h nvmedia_* nvml.h NvOnnxParser.h "
      "nvPTXCompiler.h nvrtc.h nvscibuf.h nvscisync.h nvvm.h",
      "CUFILE_* CUPTI_* NVJPEG_* NVML_* NV_TENSORRT_*", PLAIN_SHIM, false },
    /* Thrust's containers and algorithms. */
    { "thrust/adjacent_difference.h thrust/async/* thrust/binary_search.h thrust/copy.h "
      "thrust/count.h thrust/device_* thrust/equal.h thrust/execution_policy.h thrust/extrema.h "
      "thrust/fill.h thrust/find.h thrust/for_each.h thrust/gather.h thrust/generate.h "
      "thrust/host_vector.h thrust/inner_product.h thrust/logical.h thrust/memory.h thrust/merge.h "
      "thrust/mismatch.h thrust/mr/* thrust/partition.h thrust/reduce.h thrust/remove.h "
      "thrust/replace.h thrust/reverse.h thrust/scan.h thrust/scatter.h thrust/sequence.h "
      "thrust/set_operations.h thrust/shuffle.h thrust/sort.h thrust/system/* "
      "thrust/system_error.h thrust/tabulate.h thrust/transform.h thrust/transform_reduce.h "
      "thrust/transform_scan.h thrust/uninitialized_* thrust/unique.h thrust/universal_*",
      "THRUST_*", "libraries/thrust.h", false },
    { "cub/device/device_* cub/util_allocator.cuh", "", "cub/cub.cuh", false },

    /* The helpers of NVIDIA's samples, old and new. helper_math.h and cutil_math.h are device
     * code. */
    { "cutil.h cutil_gl_* cutil_inline* helper_cuda.h helper_cuda_drvapi.h helper_cuda_gl.h "
      "helper_cusolver.h helper_functions.h helper_gl.h helper_image.h helper_multiprocess.h "
      "helper_string.h helper_timer.h multithreading.h nvrtc_helper.h rendercheck_* sdkHelper.h "
      "shrQATest.h shrUtils.h",
      "CUT_CHECK_* CUT_SAFE_* EXIT_WAIVED", PLAIN_SHIM, true },

    { "mpi.h omp.h openacc.h oneapi/tbb* tbb/*", "MPI_* MPICH* OMPI_* OPEN_MPI TBB_*", PLAIN_SHIM,
      false },
    { "CL/* EGL/* GL/* glad/* GLES* GLFW/* GLUT/* OpenCL/* OpenGL/* SDL.h SDL2/* SDL3/* SFML/* "
      "vulkan/* X11/*",
      "CL_* EGL_* GL_* GLEW_* GLFW_* GLUT_* SDL_* VK_*", PLAIN_SHIM, false },
    { "opencv/* opencv2/*", "CV_* MAX MIN OPENCV_*", PLAIN_SHIM, false },
    { "boost/*", "BOOST_*", PLAIN_SHIM, false },
    { "benchmark/benchmark.h catch2/* doctest/* gflags/* glog/* gmock/* gtest/*",
      "BENCHMARK* CATCH_* DOCTEST_* GTEST_*", PLAIN_SHIM, false },
    { "bzlib.h cblas.h cxxopts.hpp fftw3.h fmt/* FreeImage.h gsl/gsl_* H5Cpp.h hdf5.h jpeglib.h "
      "lapacke.h mex.h mkl.h mkl_* netcdf.h nlohmann/* png.h spdlog/* tiffio.h yaml-cpp/* zlib.h",
      "FFTW_* FMT_* GSL_* H5_* MKL_* PNG_* SPDLOG_* ZLIB_*", PLAIN_SHIM, false },
};

const HostLibrary *host_header_library(Bytes header)
{
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (patterns_match(libraries[i].headers, header))
            return patterns_match(exceptions, header) ? NULL : &libraries[i];
    return NULL;
}

bool host_header_may_define(const char *header, Bytes macro_name)
{
    const HostLibrary *library = host_header_library(bytes_of(header));
    return library && patterns_match(library->macros, macro_name) &&
           !std_shim_defines(library->shim, macro_name);
}
