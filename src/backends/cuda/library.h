/* Vendor libraries on a GPU (see backends/libraries.h). Each is opened for a device when it is
 * first asked about or called, so a new worker process needs no preparation. The device's context
 * must be current for every function here. */
#pragma once

#include "backends/cuda/internal.h"
#include "os/library.h"

/* How to load and call one library. Its state for a device is a struct of `state_size` bytes, which
 * starts as zeros and then has the entry points filled in. */
typedef struct {
    const char *name;  /* "cublas" stands for libcublas.so.N */
    int version_shift; /* N is CUDA's major version plus this */
    const OsEntryPoint *entries;
    size_t entry_count, state_size;
    bool (*start)(void *state, Error *err); /* optional */
    void (*stop)(void *state);
    bool (*prepare)(void *state, LibraryQuery *query, Error *err); /* optional */
    bool (*call)(void *state, const void *arguments, CUstream stream, Error *err);
} CudaLibrary;

#define AS_DECLARATION(id, implementation) extern const CudaLibrary implementation;
VENDOR_LIBRARIES(AS_DECLARATION)
#undef AS_DECLARATION

/* Answers a QUERY_LIBRARY. Fails with ERROR_UNAVAILABLE if no version that suits the GPU and its
 * driver is installed. */
bool cuda_library_query(BackendDevice *device, LibraryQuery *query, Error *err);
/* Runs a COMMAND_LIBRARY. */
bool cuda_library_call(BackendDevice *device, const Command *command, Error *err);
void cuda_libraries_close(BackendDevice *device);
