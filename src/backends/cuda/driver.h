/* The CUDA driver, loaded at run time. */
#pragma once

#include "base/error.h"

#include <cudaTypedefs.h>

/* These two are as in cudaGLTypedefs.h, which cannot be included without OpenGL's own headers. */
typedef CUresult (*PFN_cuGraphicsGLRegisterBuffer_v3000)(CUgraphicsResource *out, unsigned buffer,
                                                         unsigned flags);
typedef CUresult (*PFN_cuGraphicsGLRegisterImage_v3000)(CUgraphicsResource *out, unsigned image,
                                                        unsigned target, unsigned flags);

/* Each entry is asked for at its own version, because later ones change some signatures. Names
 * leave out the "cu", which keeps cuda.h's renaming macros away from them. */
#define DRIVER_ENTRIES(X)                              \
    X(Init, 2000)                                      \
    X(DriverGetVersion, 2020)                          \
    X(GetErrorName, 6000)                              \
    X(GetErrorString, 6000)                            \
    X(DeviceGetCount, 2000)                            \
    X(DeviceGet, 2000)                                 \
    X(DeviceGetName, 2000)                             \
    X(DeviceGetUuid, 11040)                            \
    X(DeviceGetPCIBusId, 4010)                         \
    X(DeviceTotalMem, 3020)                            \
    X(DeviceGetAttribute, 2000)                        \
    X(DeviceCanAccessPeer, 4000)                       \
    X(DevicePrimaryCtxRetain, 7000)                    \
    X(DevicePrimaryCtxRelease, 11000)                  \
    X(CtxGetCurrent, 4000)                             \
    X(CtxSetCurrent, 4000)                             \
    X(CtxPushCurrent, 4000)                            \
    X(CtxPopCurrent, 4000)                             \
    X(CtxGetDevice, 2000)                              \
    X(CtxSynchronize, 2000)                            \
    X(CtxEnablePeerAccess, 4000)                       \
    X(CtxGetLimit, 3010)                               \
    X(CtxSetLimit, 3010)                               \
    X(MemGetInfo, 3020)                                \
    X(MemAlloc, 3020)                                  \
    X(MemFree, 3020)                                   \
    X(MemHostAlloc, 2020)                              \
    X(MemFreeHost, 2000)                               \
    X(MemHostGetDevicePointer, 3020)                   \
    X(MemHostRegister, 6050)                           \
    X(MemHostUnregister, 4000)                         \
    X(MemCreate, 10020)                                \
    X(MemRelease, 10020)                               \
    X(MemExportToShareableHandle, 10020)               \
    X(MemImportFromShareableHandle, 10020)             \
    X(MemAddressReserve, 10020)                        \
    X(MemAddressFree, 10020)                           \
    X(MemMap, 10020)                                   \
    X(MemUnmap, 10020)                                 \
    X(MemSetAccess, 10020)                             \
    X(PointerGetAttributes, 7000)                      \
    X(MemcpyAsync, 4000)                               \
    X(MemcpyHtoDAsync, 3020)                           \
    X(MemcpyDtoHAsync, 3020)                           \
    X(MemsetD8Async, 3020)                             \
    X(MemsetD16Async, 3020)                            \
    X(MemsetD32Async, 3020)                            \
    X(Memcpy3DAsync, 3020)                             \
    X(Array3DCreate, 3020)                             \
    X(Array3DGetDescriptor, 3020)                      \
    X(ArrayDestroy, 2000)                              \
    X(TexObjectCreate, 5000)                           \
    X(TexObjectDestroy, 5000)                          \
    X(SurfObjectCreate, 5000)                          \
    X(SurfObjectDestroy, 5000)                         \
    X(TensorMapEncodeTiled, 12000)                     \
    X(GraphicsGLRegisterBuffer, 3000)                  \
    X(GraphicsGLRegisterImage, 3000)                   \
    X(GraphicsUnregisterResource, 3000)                \
    X(GraphicsMapResources, 3000)                      \
    X(GraphicsUnmapResources, 3000)                    \
    X(GraphicsResourceGetMappedPointer, 3020)          \
    X(GraphicsSubResourceGetMappedArray, 3000)         \
    X(ImportExternalMemory, 10000)                     \
    X(ExternalMemoryGetMappedBuffer, 10000)            \
    X(DestroyExternalMemory, 10000)                    \
    X(ImportExternalSemaphore, 10000)                  \
    X(SignalExternalSemaphoresAsync, 10000)            \
    X(WaitExternalSemaphoresAsync, 10000)              \
    X(DestroyExternalSemaphore, 10000)                 \
    X(ModuleLoadDataEx, 2010)                          \
    X(ModuleUnload, 2000)                              \
    X(ModuleGetFunction, 2000)                         \
    X(ModuleGetGlobal, 3020)                           \
    X(FuncGetAttribute, 2020)                          \
    X(FuncSetAttribute, 9000)                          \
    X(OccupancyMaxActiveBlocksPerMultiprocessor, 6050) \
    X(LaunchKernelEx, 11060)                           \
    X(StreamCreateWithPriority, 5050)                  \
    X(StreamDestroy, 4000)                             \
    X(StreamSynchronize, 2000)                         \
    X(StreamQuery, 2000)                               \
    X(StreamWaitEvent, 3020)                           \
    X(StreamGetCtx, 9020)                              \
    X(StreamIsCapturing, 10000)                        \
    X(StreamGetCaptureInfo, 11030)                     \
    X(ThreadExchangeStreamCaptureMode, 10010)          \
    X(UserObjectCreate, 11030)                         \
    X(UserObjectRelease, 11030)                        \
    X(GraphRetainUserObject, 11030)                    \
    X(EventCreate, 2000)                               \
    X(EventDestroy, 4000)                              \
    X(EventRecord, 2000)                               \
    X(EventSynchronize, 2000)                          \
    X(EventQuery, 2000)                                \
    X(EventElapsedTime, 2000)                          \
    X(GraphCreate, 10000)                              \
    X(GraphDestroy, 10000)                             \
    X(GraphAddKernelNode, 12000)                       \
    X(GraphKernelNodeSetAttribute, 11000)              \
    X(GraphInstantiateWithFlags, 11040)                \
    X(GraphExecKernelNodeSetParams, 12000)             \
    X(GraphLaunch, 10000)                              \
    X(GraphExecDestroy, 10000)

typedef struct {
#define AS_MEMBER(name, version) PFN_cu##name##_v##version name;
    DRIVER_ENTRIES(AS_MEMBER)
#undef AS_MEMBER
} Driver;

extern Driver driver; /* filled once by driver_load, and constant from then on */

/* Loads and starts the driver, the first time that it is called. Fails with ERROR_UNAVAILABLE if
 * there is no usable driver, or if this process was forked after the driver was started. */
bool driver_load(Error *err);

/* Sets err to "<doing> failed: <the driver's message> (<its error name>)", with the ErrorKind that
 * suits the result. driver_ok does that unless the result is a success. */
void driver_explain(CUresult result, const char *doing, Error *err);

static inline bool driver_ok(CUresult result, const char *doing, Error *err)
{
    if (result != CUDA_SUCCESS)
        driver_explain(result, doing, err);
    return result == CUDA_SUCCESS;
}

/* Writes the installed driver's release, such as "580.178.04". Fails if NVML cannot tell it. */
bool driver_release(char *text, unsigned size, Error *err);
