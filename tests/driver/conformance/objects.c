/* Entry points, contexts, modules and memory. */
#include "conformance.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

CUresult cuCtxCreate_v2(CUcontext *out, unsigned flags,
                        CUdevice device); /* not in CUDA 13's header */

void test_entry_points(void)
{
    int version;
    void *entry = &version;
    OK(cuDriverGetVersion(&version));
    OK(cuGetProcAddress("cuMemAlloc", &entry, 3020, 0, NULL));
    EXPECT(entry != NULL, true);
    OK(cuGetProcAddress("cuNoSuchCall", &entry, 12000, 0, NULL));
    EXPECT(entry != NULL, false);
    OK(cuGetProcAddress("cuStreamGetDevice", &entry, 12000, 0, NULL));
    EXPECT(entry != NULL, false);
    EXPECT(cuGetProcAddress("cuMemAlloc", &entry, version + 1000, 0, NULL),
           CUDA_ERROR_INVALID_VALUE);
}

void test_contexts(void)
{
    CUcontext second, found;
    CUdeviceptr address;
    unsigned flags;
    int is_active, can_access;
    OK(cuDevicePrimaryCtxGetState(0, &flags, &is_active));
    EXPECT(is_active, 1);
    OK(cuDeviceCanAccessPeer(&can_access, 0, 0));
    EXPECT(can_access, 0);

    OK(cuCtxCreate_v2(&second, 0, 0));
    OK(cuCtxGetCurrent(&found));
    EXPECT(found == second, true);
    OK(cuStreamGetCtx(NULL, &found));
    EXPECT(found == second, true);
    OK(cuCtxDestroy(second));
    OK(cuCtxPopCurrent(&found));
    EXPECT(found == context, true);

    EXPECT(cuCtxPopCurrent(&found), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT(cuMemAlloc(&address, 4), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT(cuStreamSynchronize(NULL), CUDA_ERROR_INVALID_CONTEXT);
    found = NULL;
    OK(cuStreamGetCtx(stream, &found));
    EXPECT(found == context, true);
    OK(cuStreamSynchronize(stream));
}

void test_wrong_context(void)
{
    CUcontext second;
    CUevent first_event = new_event();
    OK(cuCtxCreate_v2(&second, 0, 0));
    CUstream second_stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUevent second_event = new_event();
    EXPECT(cuEventRecord(first_event, second_stream), CUDA_ERROR_INVALID_HANDLE);
    EXPECT(append(second_stream, 1), CUDA_ERROR_INVALID_HANDLE);
    OK(cuEventRecord(second_event, second_stream));
    OK(cuCtxPopCurrent(NULL));
    EXPECT(append(second_stream, 2), CUDA_ERROR_INVALID_HANDLE);
    OK(cuStreamWaitEvent(stream, second_event, 0));
    EXPECT(read_cell(stream), 0);
}

/* Loads the kernel with `header` in place of the first two lines of its PTX. */
static CUresult load_with_header(const char *header)
{
    char ptx[2048];
    CUmodule module;
    snprintf(ptx, sizeof ptx, "%s\n%s", header, strstr(append_ptx, ".address_size"));
    return cuModuleLoadDataEx(&module, ptx, 0, NULL, NULL);
}

void test_modules(void)
{
    CUmodule module;
    CUfunction function;
    size_t size;
    OK(cuModuleLoadDataEx(&module, append_ptx, 0, NULL, NULL));
    EXPECT(cuModuleGetFunction(&function, module, "absent"), CUDA_ERROR_NOT_FOUND);
    EXPECT(cuModuleGetGlobal(NULL, &size, module, "absent"), CUDA_ERROR_NOT_FOUND);
    OK(cuModuleGetGlobal(&cell, &size, module, "variable"));
    EXPECT(size, sizeof(int));
    OK(cuCtxSynchronize());
    OK(append(stream, 1));
    EXPECT(read_cell(stream), 51);
    OK(cuModuleUnload(module));
    EXPECT(load_with_header(".version 19.0\n.target sm_52"), CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
    EXPECT(load_with_header(".version 7.0\n.target sm_52\n.nonsense"), CUDA_ERROR_INVALID_PTX);
    EXPECT(load_with_header(".version 8.6\n.target sm_101a"), CUDA_ERROR_INVALID_PTX);
}

static CUresult launch(CUlaunchConfig config)
{
    return cuLaunchKernelEx(&config, append_kernel, (void *[]){ &cell, &(int){ 0 } }, NULL);
}

void test_launch_limits(void)
{
    enum { LARGE_SHARED = 50 << 10 };
    CUlaunchAttribute cooperative = { .id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
                                      .value.cooperative = 1 };
    EXPECT(launch((CUlaunchConfig){ 0, 1, 1, 1, 1, 1, .hStream = stream }),
           CUDA_ERROR_INVALID_VALUE);
    EXPECT(launch((CUlaunchConfig){ 1, 1, 1, 1025, 1, 1, .hStream = stream }),
           CUDA_ERROR_INVALID_VALUE);
    EXPECT(launch((CUlaunchConfig){ 1 << 20, 1, 1, 1, 1, 1, 0, stream, &cooperative, 1 }),
           CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
    CUlaunchConfig large = { 1, 1, 1, 1, 1, 1, LARGE_SHARED, .hStream = stream };
    EXPECT(launch(large), CUDA_ERROR_INVALID_VALUE);
    OK(cuFuncSetAttribute(append_kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                          LARGE_SHARED));
    OK(launch(large));
    OK(cuStreamSynchronize(stream));
}

static unsigned pointer_attribute(CUpointer_attribute attribute, CUdeviceptr address)
{
    unsigned value = 0;
    OK(cuPointerGetAttributes(1, &attribute, (void *[]){ &value }, address));
    return value;
}

void test_memory(void)
{
    static char pageable[8];
    CUdeviceptr address, managed;
    void *locked;
    EXPECT(cuMemAlloc(&address, 0), CUDA_ERROR_INVALID_VALUE);
    EXPECT(cuMemAlloc(&address, 1ULL << 44), CUDA_ERROR_OUT_OF_MEMORY);
    OK(cuMemAlloc(&address, 4 << 20));
    OK(cuMemAllocManaged(&managed, 4, CU_MEM_ATTACH_GLOBAL));
    OK(cuMemAllocHost(&locked, 4));
    EXPECT(pointer_attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (uintptr_t)pageable), 0);
    EXPECT(pointer_attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address + 9), CU_MEMORYTYPE_DEVICE);
    EXPECT(pointer_attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, managed), CU_MEMORYTYPE_DEVICE);
    EXPECT(pointer_attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (uintptr_t)locked),
           CU_MEMORYTYPE_HOST);
    EXPECT(pointer_attribute(CU_POINTER_ATTRIBUTE_IS_MANAGED, managed), 1);

    EXPECT(cuMemcpyHtoDAsync(address + (4 << 20) - 4, pageable, 8, stream),
           CUDA_ERROR_INVALID_VALUE);
    EXPECT(cuMemsetD8Async(address + (4 << 20) - 4, 0, 8, stream), CUDA_ERROR_INVALID_VALUE);
    EXPECT(cuMemsetD32Async(address + 1, 0, 1, stream), CUDA_ERROR_INVALID_VALUE);
    EXPECT(cuMemFree(address + 256), CUDA_ERROR_INVALID_VALUE);

    /* cuda.h says only that a free "may" wait. */
    OK(append(stream, 1));
    OK(cuMemFree(address));
    OK(cuStreamQuery(stream));
}

void test_virtual_memory(void)
{
    enum { SIZE = 2 << 20 };
    const CUmemAllocationHandleType type = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    CUmemLocation gpu = { .type = CU_MEM_LOCATION_TYPE_DEVICE, .id = 0 };
    CUmemAllocationProp properties = { CU_MEM_ALLOCATION_TYPE_PINNED, type, .location = gpu };
    CUmemAccessDesc access = { gpu, CU_MEM_ACCESS_FLAGS_PROT_READWRITE };
    CUmemGenericAllocationHandle handles[2];
    CUdeviceptr base;
    int descriptor;
    EXPECT(cuMemCreate(&handles[0], 4096, &properties, 0), CUDA_ERROR_INVALID_VALUE);
    OK(cuMemCreate(&handles[0], SIZE, &properties, 0));
    OK(cuMemExportToShareableHandle(&descriptor, handles[0], type, 0));
    OK(cuMemImportFromShareableHandle(&handles[1], (void *)(intptr_t)descriptor, type));
    close(descriptor);
    OK(cuMemAddressReserve(&base, 2 * (size_t)SIZE, 0, 0, 0));
    for (size_t i = 0; i < 2; i++) {
        OK(cuMemMap(base + i * SIZE, SIZE, 0, handles[i], 0));
        OK(cuMemRelease(handles[i]));
        OK(cuMemSetAccess(base + i * SIZE, SIZE, &access, 1));
    }
    OK(cuMemsetD32Async(base, 4, 1, stream));
    OK(append_to(base, stream, 2));
    cell = base + SIZE;
    EXPECT(read_cell(stream), 42);
    OK(cuMemUnmap(base, SIZE));
    OK(cuMemUnmap(base + SIZE, SIZE));
    OK(cuMemAddressFree(base, 2 * (size_t)SIZE));
}
