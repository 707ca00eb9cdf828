/* The CPU device's OBJECT_IMPORTED_MEMORY: a shared mapping of a file, such as a memfd. */
#pragma once

#include "backends/backend.h"

typedef struct {
    void *file; /* the mapping of the whole file */
    size_t file_size;
    Region region; /* the part of it that kernels can reach */
} CpuImportedMemory;

/* As Backend.create. Fails if the descriptor is not that of a writable file with enough bytes. */
bool cpu_memory_import(BackendDevice *device, const ObjectRecipe *recipe, BackendHandle *out,
                       Error *err);
void cpu_imported_memory_destroy(BackendDevice *device, CpuImportedMemory *memory);
