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

bool machine_map_range(Machine *machine, const RangeRequest *request, uint64_t *address, Error *err)
{
    os_lock(&machine->lock);
    bool ok = ranges_map(&machine->ranges, request, address, err);
    os_unlock(&machine->lock);
    return ok;
}

bool machine_map(Machine *machine, void *host, size_t size, uint64_t *address, Error *err)
{
    RangeRequest request = { .host = host, .size = size, .kind = RANGE_ARRAY };
    if (machine->options.check && size && !(request.written = written_create(host, size)))
        return FAIL_NO_MEMORY(err);
    if (machine_map_range(machine, &request, address, err))
        return true;
    written_destroy(request.written);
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
    if (!machine_map_range(machine, &request, &handles[FACE_TEXTURE], err))
        return false;
    handles[FACE_SURFACE] = handles[FACE_TEXTURE] + FACE_SURFACE;
    return true;
}

void machine_unmap(Machine *machine, uint64_t address)
{
    const MappedRange *range = ranges_find(&machine->ranges, address);
    if (!range || !range->is_mapped)
        return;
    os_lock(&machine->lock);
    ranges_unmap(&machine->ranges, address);
    os_unlock(&machine->lock);
}

void *machine_resolve(Machine *machine, uint64_t address, size_t size)
{
    const MappedRange *range = ranges_find(&machine->ranges, address);
    if (!range || !range->is_mapped ||
        !span_fits(address - range->address, size, range_size(range)))
        return NULL;
    return range->host + (address - range->address);
}

/* Returns NULL if the bytes are not tracked. */
static WrittenMap *written_map(Machine *machine, uint64_t address, size_t size)
{
    return machine_resolve(machine, address, size) ? ranges_find(&machine->ranges, address)->written
                                                   : NULL;
}

void machine_mark_written(Machine *machine, uint64_t address, size_t size)
{
    written_set(written_map(machine, address, size), machine_resolve(machine, address, size), size);
}

void machine_mark_unwritten(Machine *machine, uint64_t address, size_t size)
{
    WrittenMap *map = written_map(machine, address, size);
    if (map)
        written_clear(map, machine_resolve(machine, address, size), size);
}

static bool is_all_unwritten(const WrittenMap *map, const char *host, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (written_missing_bits(map, host + i, 1) != UINT8_MAX)
            return false;
    return true;
}

uint64_t machine_find_unwritten(Machine *machine, uint64_t address, uint64_t count,
                                uint64_t element_size)
{
    size_t size = count * element_size;
    const WrittenMap *map = written_map(machine, address, size);
    const char *host = machine_resolve(machine, address, size);
    uint64_t index = written_covers(map, host, size) ? count : 0;
    while (index < count && !is_all_unwritten(map, host + index * element_size, element_size))
        index++;
    return index;
}

void machine_copy(Machine *machine, uint64_t to, uint64_t from, size_t size)
{
    if (!size)
        return;
    char *to_host = machine_resolve(machine, to, size);
    const char *from_host = machine_resolve(machine, from, size);
    memmove(to_host, from_host, size);
    written_copy(written_map(machine, to, size), to_host, written_map(machine, from, size),
                 from_host, size);
}
