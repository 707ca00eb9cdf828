#include "interpreter/ranges.h"

/* To keep a stale pointer faulting, a freed id is reused only when RESTING_IDS others are free, and
 * its range then moves to another place in the id's window. The number of places is prime, so that
 * adding a power of two to a pointer does not lead into another range. */
enum { RESTING_IDS = 1 << 16, PLACES = 61, PLACE_SHIFT = 32 };

#define FIRST_PLACE (1ULL << (RANGE_ID_SHIFT - 2))
#define MAX_RANGE_SIZE (1ULL << (RANGE_ID_SHIFT - 1))

static MappedRange *range_of(const Ranges *ranges, uint32_t id)
{
    return ranges_find(ranges, (uint64_t)id << RANGE_ID_SHIFT);
}

static uint32_t next_new_id(const Ranges *ranges)
{
    return FIRST_RANGE_ID + ranges->id_count;
}

static bool take_new_id(Ranges *ranges, uint32_t *id, Error *err)
{
    *id = next_new_id(ranges);
    if (!range_of(ranges, *id)) {
        MappedRange *chunk = calloc(RANGES_PER_CHUNK, sizeof *chunk);
        if (!chunk)
            return FAIL_NO_MEMORY(err);
        ranges->chunks[*id / RANGES_PER_CHUNK] = chunk;
    }
    ranges->id_count++;
    return true;
}

static bool take_id(Ranges *ranges, uint32_t *id, Error *err)
{
    bool all_used = next_new_id(ranges) == RANGE_ID_LIMIT;
    if (ranges->free_count > (all_used ? 0 : RESTING_IDS)) {
        *id = ranges->oldest_free;
        ranges->oldest_free = range_of(ranges, *id)->next_free;
        ranges->free_count--;
        return true;
    }
    if (all_used)
        return FAIL(err, ERROR_DEVICE_MEMORY, "the CPU device holds at most %d allocations",
                    RANGE_ID_LIMIT - FIRST_RANGE_ID);
    return take_new_id(ranges, id, err);
}

static void free_id(Ranges *ranges, uint32_t id)
{
    if (ranges->free_count++)
        range_of(ranges, ranges->newest_free)->next_free = id;
    else
        ranges->oldest_free = id;
    ranges->newest_free = id;
}

static void fill(MappedRange *range, const RangeRequest *request, uint64_t address)
{
    range->address = address;
    atomic_store_explicit(&range->alias, 0, memory_order_release);
    range->host = request->host;
    range->written = request->written;
    range->variable = request->variable;
    range->kind = (uint8_t)request->kind;
    range->is_mapped = true;
    atomic_store_explicit(&range->size, request->size, memory_order_release);
}

bool ranges_map(Ranges *ranges, const RangeRequest *request, uint64_t *address, Error *err)
{
    if (request->size > MAX_RANGE_SIZE)
        return FAIL(err, ERROR_DEVICE_MEMORY, "the CPU device cannot address %zu bytes at once",
                    request->size);
    uint32_t id;
    if (!take_id(ranges, &id, err))
        return false;
    MappedRange *range = range_of(ranges, id);
    uint64_t place = FIRST_PLACE + ((uint64_t)(id + range->generation++) % PLACES << PLACE_SHIFT);
    /* An array keeps its host pointer's misalignment. Other ranges are fully aligned. */
    uint64_t skew = request->kind == RANGE_ARRAY ? (uintptr_t)request->host % 256 : 0;
    *address = (uint64_t)id << RANGE_ID_SHIFT | place | skew;
    fill(range, request, *address);
    return true;
}

bool ranges_map_at(Ranges *ranges, const RangeRequest *request, uint64_t address, Error *err)
{
    uint32_t wanted = (uint32_t)(address >> RANGE_ID_SHIFT), id;
    if (wanted < next_new_id(ranges) || wanted >= RANGE_ID_LIMIT)
        return FAIL(err, ERROR_INVALID, "an array's old address is taken");
    while (take_new_id(ranges, &id, err)) {
        if (id == wanted) {
            fill(range_of(ranges, id), request, address);
            return true;
        }
        free_id(ranges, id);
    }
    return false;
}

static void free_written(MappedRange *range)
{
    if (range->kind == RANGE_ARRAY) {
        written_destroy(range->written);
        range->written = NULL;
    }
}

/* How many aliases start at or below the address. */
static size_t count_aliases_up_to(const AliasList *list, uint64_t address)
{
    size_t low = 0, high = list->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (list->items[middle]->alias <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void set_aliased(AliasList *list, size_t index, MappedRange *range)
{
    atomic_store_explicit(&list->items[index], range, memory_order_release);
}

static bool reserve_alias(Ranges *ranges, Error *err)
{
    AliasList *old = ranges->aliased;
    size_t count = old ? old->count : 0, capacity = MAX(2 * count, 16);
    if (old && count < old->capacity)
        return true;
    AliasList *list = calloc(1, sizeof *list + capacity * sizeof list->items[0]);
    if (!list)
        return FAIL_NO_MEMORY(err);
    list->outgrown = old;
    list->capacity = capacity;
    list->count = count;
    for (size_t i = 0; i < count; i++)
        set_aliased(list, i, old->items[i]);
    ranges->aliased = list;
    return true;
}

bool ranges_alias(Ranges *ranges, MappedRange *range, uint64_t alias, Error *err)
{
    if (!reserve_alias(ranges, err))
        return false;
    AliasList *list = ranges->aliased;
    size_t index = count_aliases_up_to(list, alias);
    ranges->alias_version++;
    range->alias = alias;
    for (size_t i = list->count; i > index; i--)
        set_aliased(list, i, list->items[i - 1]);
    set_aliased(list, index, range);
    list->count++;
    ranges->alias_version++;
    return true;
}

static void remove_alias(Ranges *ranges, const MappedRange *range)
{
    AliasList *list = ranges->aliased;
    size_t index = count_aliases_up_to(list, range->alias) - 1;
    while (list->items[index] != range)
        index--;
    ranges->alias_version++;
    for (size_t last = --list->count; index < last; index++)
        set_aliased(list, index, list->items[index + 1]);
    ranges->alias_version++;
}

/* Aliases may overlap, so the nearest one below the address is not the only candidate. */
static const MappedRange *search_aliases(const AliasList *list, uint64_t address, uint64_t size)
{
    for (size_t index = list ? count_aliases_up_to(list, address) : 0; index--;) {
        const MappedRange *range = list->items[index];
        if (span_fits(address - range->alias, size, range_size(range)))
            return range;
    }
    return NULL;
}

/* A search that a change to the list has overlapped is made again. */
const MappedRange *ranges_find_alias(const Ranges *ranges, uint64_t address, uint64_t size)
{
    for (;;) {
        unsigned version = ranges->alias_version;
        const MappedRange *range = search_aliases(ranges->aliased, address, size);
        if (version % 2 == 0 && version == ranges->alias_version)
            return range;
    }
}

void ranges_unmap(Ranges *ranges, uint64_t address)
{
    MappedRange *range = ranges_find(ranges, address);
    if (range->alias)
        remove_alias(ranges, range);
    free_written(range);
    atomic_store_explicit(&range->size, 0, memory_order_release);
    range->is_mapped = false;
    range->variable = NULL;
    free_id(ranges, (uint32_t)(address >> RANGE_ID_SHIFT));
}

void ranges_free(Ranges *ranges)
{
    for (uint32_t id = FIRST_RANGE_ID; id < next_new_id(ranges); id++)
        free_written(range_of(ranges, id));
    for (size_t i = 0; i <= next_new_id(ranges) / RANGES_PER_CHUNK; i++)
        free(ranges->chunks[i]);
    for (AliasList *list = ranges->aliased, *older; list; list = older) {
        older = list->outgrown;
        free(list);
    }
}
