#include "backends/cpu/import.h"

#include "base/util.h"
#include "os/ipc.h"
#include "os/pages.h"

#include <inttypes.h>

/* Lavapipe, Mesa's Vulkan driver for CPUs, exports memory as a file that starts with two words: the
 * size of the file, and the offset of the memory in it. The word before the memory repeats that
 * offset. Returns 0 for any other file. */
static size_t lavapipe_offset(const size_t *words, size_t file_size)
{
    enum { HEADER_WORDS = 3 };
    if (file_size < HEADER_WORDS * sizeof *words || words[0] != file_size)
        return 0;
    size_t offset = words[1], count = offset / sizeof *words;
    bool is_inside = offset % sizeof *words == 0 && count >= HEADER_WORDS && offset < file_size;
    return is_inside && words[count - 1] == offset ? offset : 0;
}

static bool expose_to_kernels(BackendDevice *device, CpuImportedMemory *memory, uint64_t size,
                              Error *err)
{
    size_t offset = lavapipe_offset(memory->file, memory->file_size);
    if (size > memory->file_size - offset)
        return FAIL(err, ERROR_INVALID, "'bytes' is %" PRIu64 ", but the memory has only %zu", size,
                    memory->file_size - offset);
    memory->region = (Region){ .host = (char *)memory->file + offset, .size = size };
    return cpu_backend.map(device, &memory->region, true, err);
}

bool cpu_memory_import(BackendDevice *device, const ObjectRecipe *recipe, BackendHandle *out,
                       Error *err)
{
    CpuImportedMemory *memory = calloc(1, sizeof *memory);
    if (!memory)
        return FAIL_NO_MEMORY(err);
    if (os_ipc_memory_map_whole(recipe->import.descriptor, &memory->file, &memory->file_size,
                                err)) {
        if (expose_to_kernels(device, memory, recipe->import.size, err)) {
            *out = memory;
            return true;
        }
        os_pages_free(memory->file, memory->file_size);
    }
    free(memory);
    return false;
}

void cpu_imported_memory_destroy(BackendDevice *device, CpuImportedMemory *memory)
{
    cpu_backend.unmap(device, &memory->region);
    os_pages_free(memory->file, memory->file_size);
    free(memory);
}
