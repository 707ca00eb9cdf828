/* Runs kernels.cu as OpenCL C on PoCL's CPU device. */
#include "harness.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <string.h>

static const char cuda_spellings[] =
    "#define __global__ __kernel\n"
    "#define __device__\n"
    "#define atomicAdd atomic_add\n"
    "#define floorf floor\n"
    "#define fminf fmin\n"
    "#define rsqrtf rsqrt\n"
    "#define sqrtf sqrt\n"
    "#define gridDim ((uint2)(get_num_groups(0), get_num_groups(1)))\n"
    "#define __shared__ __local\n"
    "#define GLOBAL __global\n"
    "#define __syncthreads() barrier(CLK_LOCAL_MEM_FENCE)\n"
    "#define threadIdx ((uint2)(get_local_id(0), get_local_id(1)))\n"
    "#define blockIdx ((uint2)(get_group_id(0), get_group_id(1)))\n"
    "#define blockDim ((uint2)(get_local_size(0), get_local_size(1)))\n";

static cl_command_queue queue;
static cl_kernel kernel;

static void check(cl_int status, const char *what)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "OpenCL error %d\n", status);
        fail(what);
    }
}

static cl_device_id find_pocl(void)
{
    enum { MOST_PLATFORMS = 16 };
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    check(clGetPlatformIDs(MOST_PLATFORMS, platforms, &count), "listing the platforms");
    for (cl_uint i = 0; i < count && i < MOST_PLATFORMS; i++) {
        char name[256] = "";
        cl_device_id device;
        clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL);
        if (!strcmp(name, "Portable Computing Language") &&
            clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, NULL) == CL_SUCCESS)
            return device;
    }
    fail("finding PoCL's CPU device");
}

/* PoCL's CPU device works in the host's memory itself, so nothing needs to be read back. */
static void pass_array(cl_context context, cl_uint index, Contents array)
{
    cl_int status;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, array.bytes, array.data, &status);
    check(status, "making a buffer");
    check(clSetKernelArg(kernel, index, sizeof(cl_mem), &buffer), "passing a buffer");
}

void contestant_prepare(const Workload *workload)
{
    cl_int status;
    cl_device_id device = find_pocl();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "making a context");
    queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "making a queue");

    const char *sources[] = { cuda_spellings, workload->kernels.data };
    cl_program program = clCreateProgramWithSource(context, 2, sources, NULL, &status);
    check(status, "reading the kernels");
    check(clBuildProgram(program, 1, &device, "", NULL, NULL), "building the kernels");
    kernel = clCreateKernel(program, workload->name, &status);
    check(status, "finding the kernel");

    check(clSetKernelArg(kernel, 0, sizeof workload->n, &workload->n), "passing n");
    pass_array(context, 1, workload->input);
    pass_array(context, 2, workload->output);
}

void contestant_run(const Workload *workload)
{
    const size_t *grid = workload->grid, *block = workload->block;
    size_t threads[] = { grid[0] * block[0], grid[1] * block[1] };
    check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, threads, block, 0, NULL, NULL),
          "launching");
    check(clFinish(queue), "waiting");
}
