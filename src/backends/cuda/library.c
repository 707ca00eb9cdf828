#include "backends/cuda/library.h"

#include "toolkit/toolkit.h"

#include <stdio.h>

#define AS_ROW(id, implementation) &(implementation),
static const CudaLibrary *const libraries[LIBRARY_COUNT] = { VENDOR_LIBRARIES(AS_ROW) };

static bool describe_gpu(const BackendDevice *device, ToolkitNeeds *needs, Error *err)
{
    int major = 0, minor = 0;
    CUresult result = driver.DriverGetVersion(&needs->driver_cuda_version);
    if (!result)
        result = driver.DeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                                           device->ordinal);
    if (!result)
        result = driver.DeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                                           device->ordinal);
    needs->arch = 10 * major + minor;
    return driver_ok(result, "choosing a CUDA library for the GPU", err);
}

/* Loads the library from a toolkit that fits the GPU and its driver. Failing that, it loads one
 * from the system's library path whose major version may fit. */
static bool load(const BackendDevice *device, const CudaLibrary *library, void *state, Error *err)
{
    ToolkitNeeds needs = { .vendor_library = library->name,
                           .vendor_version_shift = library->version_shift };
    if (!describe_gpu(device, &needs, err))
        return false;
    Toolkit toolkit;
    Arena arena = { 0 };
    bool is_found = toolkit_choose(&toolkit, &needs, &arena, err);
    bool is_loaded = is_found && os_library_load(toolkit.vendor_library, library->entries,
                                                 library->entry_count, state, err);
    arena_free(&arena);
    if (!is_found && err->kind != ERROR_UNAVAILABLE)
        return false;
    for (int major = 13; major >= 12 && !is_loaded; major--) {
        char file[64];
        snprintf(file, sizeof file, "lib%s.so.%d", library->name, major + library->version_shift);
        if (toolkit_fit(TOOLKIT_VERSION(major, 0), &needs).grade != FIT_NONE)
            is_loaded = os_library_load(file, library->entries, library->entry_count, state, err);
    }
    return is_loaded ||
           FAIL(err, ERROR_UNAVAILABLE,
                "this needs NVIDIA's lib%s, and none that suits the GPU and its driver was found; "
                "install the CUDA toolkit, or pip install \"cuda-toolkit[nvrtc,%s]\"",
                library->name, library->name);
}

static bool open_library(BackendDevice *device, LibraryId id, Error *err)
{
    if (device->library_states[id])
        return true;
    const CudaLibrary *library = libraries[id];
    void *state = calloc(1, library->state_size);
    if (!state)
        return FAIL_NO_MEMORY(err);
    if (!load(device, library, state, err) || (library->start && !library->start(state, err))) {
        free(state);
        return false;
    }
    device->library_states[id] = state;
    return true;
}

bool cuda_library_query(BackendDevice *device, LibraryQuery *query, Error *err)
{
    const CudaLibrary *library = libraries[query->id];
    return open_library(device, query->id, err) &&
           (!library->prepare || library->prepare(device->library_states[query->id], query, err));
}

bool cuda_library_call(BackendDevice *device, const Command *command, Error *err)
{
    LibraryId id = command->library;
    return open_library(device, id, err) &&
           libraries[id]->call(device->library_states[id], command_arguments(command),
                               cuda_stream_of(device, command->stream), err);
}

void cuda_libraries_close(BackendDevice *device)
{
    for (LibraryId id = 0; id < LIBRARY_COUNT; id++) {
        if (device->library_states[id])
            libraries[id]->stop(device->library_states[id]);
        free(device->library_states[id]);
    }
}
