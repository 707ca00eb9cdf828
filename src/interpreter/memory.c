/* Maps host memory into a machine, and gives the host access to it. */
#include "interpreter/machine.h"
#include "interpreter/texture.h"

void *aligned_zeros(size_t size)
{
    void *memory = aligned_alloc(sizeof(LaneRow), round_up(MAX(size, 1), sizeof(LaneRow)));
    if (memory)
        memset(memory, 0, size);
    return memory;
}

LaneRow *rows_alloc(size_t count)
{
    return aligned_zeros(count * sizeof(LaneRow));
}

bool machine_map(Machine *machine, void *host, size_t size, uint64_t *address, Error *err)
{
    RangeRequest request = { .host = host, .size = size, .kind = RANGE_ARRAY };
    if (machine->options.check && size) {
        request.unwritten = malloc(size);
        if (!request.unwritten)
            return FAIL_NO_MEMORY(err);
        memset(request.unwritten, UINT8_MAX, size);
    }
    if (ranges_map(&machine->ranges, &request, address, err))
        return true;
    free(request.unwritten);
    return false;
}

bool machine_remap(Machine *machine, void *host, size_t size, uint64_t address, Error *err)
{
    RangeRequest request = { .host = host, .size = size, .kind = RANGE_ARRAY };
    return ranges_map_at(&machine->ranges, &request, address, err);
}

bool machine_alias(Machine *machine, uint64_t address, uint64_t alias, Error *err)
{
    MappedRange *range = ranges_find(&machine->ranges, address);
    return range->alias || ranges_alias(&machine->ranges, range, alias, err);
}

/* A handle is the address of an empty range, so no load or store can go through it. */
bool machine_add_texture(Machine *machine, MachineTexture *texture, uint64_t handles[FACE_COUNT],
                         Error *err)
{
    RangeRequest request = { .host = texture, .kind = RANGE_TEXTURE };
    if (!ranges_map(&machine->ranges, &request, &handles[FACE_TEXTURE], err))
        return false;
    handles[FACE_SURFACE] = handles[FACE_TEXTURE] + FACE_SURFACE;
    return true;
}

void machine_unmap(Machine *machine, uint64_t address)
{
    const MappedRange *range = ranges_find(&machine->ranges, address);
    if (range && range->is_mapped)
        ranges_unmap(&machine->ranges, address);
}

void *machine_resolve(Machine *machine, uint64_t address, size_t size)
{
    const MappedRange *range = ranges_find(&machine->ranges, address);
    if (!range || !range->is_mapped ||
        !span_fits(address - range->address, size, range_size(range)))
        return NULL;
    return range->host + (address - range->address);
}

/* Returns the unwritten flags of these bytes, or NULL if the bytes are not tracked. */
static uint8_t *unwritten_flags(Machine *machine, uint64_t address, size_t size)
{
    const MappedRange *range = ranges_find(&machine->ranges, address);
    if (!machine_resolve(machine, address, size) || !range->unwritten)
        return NULL;
    return range->unwritten + (address - range->address);
}

void machine_mark_written(Machine *machine, uint64_t address, size_t size)
{
    uint8_t *flags = unwritten_flags(machine, address, size);
    if (flags)
        memset(flags, 0, size);
}

uint64_t machine_find_unwritten(Machine *machine, uint64_t address, uint64_t count,
                                uint64_t element_size)
{
    const uint8_t *flags = unwritten_flags(machine, address, count * element_size);
    for (uint64_t index = 0; flags && index < count; index++) {
        uint8_t unwritten = UINT8_MAX;
        for (uint64_t i = 0; i < element_size; i++)
            unwritten &= flags[index * element_size + i];
        if (unwritten == UINT8_MAX)
            return index;
    }
    return count;
}

void machine_copy(Machine *machine, uint64_t to, uint64_t from, size_t size)
{
    if (!size)
        return;
    memmove(machine_resolve(machine, to, size), machine_resolve(machine, from, size), size);
    uint8_t *to_flags = unwritten_flags(machine, to, size);
    const uint8_t *from_flags = unwritten_flags(machine, from, size);
    if (to_flags && from_flags)
        memmove(to_flags, from_flags, size);
    else
        machine_mark_written(machine, to, size);
}
