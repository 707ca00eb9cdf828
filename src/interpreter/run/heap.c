/* Kernels' malloc and free. Each allocation is a range of its own, so it is checked like an array.
 * Freed memory stays mapped in the host, so a thread that races with a free cannot crash the
 * process. The machine's lock guards the heap. */
#include "interpreter/run/fault.h"
#include "os/pages.h"

#define HEAP_SIZE ((size_t)1 << HEAP_SIZE_BITS)

/* Address space for the heap. The second half is slack, for a racing thread that pairs a range's
 * old size with its new pointer. */
#define RESERVED_SIZE (2 * HEAP_SIZE)

/* Blocks are powers of two, of at least 16 bytes. Returns log2 of the smallest that fits. */
static unsigned size_class(uint64_t size)
{
    return 64 - (unsigned)__builtin_clzll(MAX(size, 16) - 1);
}

/* Returns a device address, or 0 if there is no room. */
static uint64_t allocate(Machine *machine, uint64_t size)
{
    Heap *heap = &machine->heap;
    if (!heap->memory)
        heap->memory = os_pages_alloc(RESERVED_SIZE);
    if (size > HEAP_SIZE || !heap->memory)
        return 0;
    if (machine->options.check && !heap->written &&
        !(heap->written = written_create(heap->memory, RESERVED_SIZE)))
        return 0;
    unsigned bits = size_class(size);
    size_t offset = heap->used;
    if (heap->free_offsets[bits].count)
        offset = heap->free_offsets[bits].items[--heap->free_offsets[bits].count];
    else if (span_fits(offset, 1ULL << bits, HEAP_SIZE))
        heap->used += 1ULL << bits;
    else
        return 0;
    RangeRequest request = {
        .host = heap->memory + offset, .size = size, .kind = RANGE_HEAP, .written = heap->written
    };
    if (heap->written)
        written_clear(heap->written, request.host, size);
    uint64_t address;
    Error ignored;
    if (!ranges_map(&machine->ranges, &request, &address, &ignored))
        return 0;
    heap->live_count++;
    return address;
}

/* Returns false, and does nothing, unless the address is a live allocation from this heap. */
static bool release(Heap *heap, Ranges *ranges, uint64_t address)
{
    const MappedRange *range = ranges_find(ranges, address);
    if (!range || !range->is_mapped || range->kind != RANGE_HEAP || range->address != address)
        return false;
    /* If the push fails, the block is lost only until the heap is next empty. */
    unsigned bits = size_class(range_size(range));
    (void)LIST_PUSH(heap->free_offsets[bits], (uint32_t)(range->host - heap->memory));
    ranges_unmap(ranges, address);
    if (--heap->live_count == 0) {
        heap->used = 0;
        for (size_t i = 0; i < COUNT_OF(heap->free_offsets); i++)
            heap->free_offsets[i].count = 0;
    }
    return true;
}

void heap_free(Heap *heap)
{
    if (heap->memory)
        os_pages_free(heap->memory, RESERVED_SIZE);
    written_destroy(heap->written);
    for (size_t i = 0; i < COUNT_OF(heap->free_offsets); i++)
        LIST_FREE(heap->free_offsets[i]);
}

const Op *run_malloc(Warp *warp, const Op *op)
{
    Machine *machine = warp->launch->machine;
    stall_note_contact(warp);
    os_lock(&machine->lock);
    FOR_EACH_BIT (lane, warp->active)
        write_wide(operand_rows(warp, op, RESULT), lane,
                   allocate(machine, read_lane(warp, op, SOURCE_A, lane)));
    os_unlock(&machine->lock);
    return op + 1;
}

const Op *run_free(Warp *warp, const Op *op)
{
    Machine *machine = warp->launch->machine;
    FOR_EACH_BIT (lane, warp->active) {
        uint64_t address = read_lane(warp, op, SOURCE_A, lane);
        os_lock(&machine->lock);
        bool ok = !address || release(&machine->heap, &machine->ranges, address);
        os_unlock(&machine->lock);
        if (!ok)
            return fault(warp, op, lane,
                         "free of a pointer that malloc did not return, or that is already freed");
    }
    return op + 1;
}
