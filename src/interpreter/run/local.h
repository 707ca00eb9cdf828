/* Loads and stores of local memory in the common case, where all the active lanes use one address.
 * Each word of a local variable is a row of the stack, so such an access copies whole rows. */
#pragma once

#include "interpreter/run/warp.h"
#include "interpreter/simd.h"

static ALWAYS_INLINE bool row_is_uniform(const LaneRow *row, uint32_t lanes)
{
    uint32_t word = row->lanes[first_lane(lanes)];
    return row_is_all(row, word) || !(lanes & ~row_lanes_equal(row, word));
}

/* Gives the offset of the access in a lane's stack. Returns false unless this is the common case,
 * and the access is valid. */
static ALWAYS_INLINE bool local_find_offset(const Warp *warp, const Op *op, uint32_t *offset)
{
    if (op->access.space != PTX_GENERIC && op->access.space != PTX_LOCAL)
        return false;
    const LaneRow *addresses = operand_rows(warp, op, SOURCE_A);
    uint32_t active = warp->active, lane = first_lane(active), size = op->access.size;
    uint64_t address = read_wide(addresses, lane) + (uint64_t)op->immediate;
    uint32_t row = local_descriptor(address);
    if (address_tag(address) != TAG_LOCAL || !row || row + 1 >= warp->stack_rows ||
        address & (size - 1))
        return false;
    const LaneRow *descriptor = &warp->stack[row];
    uint32_t start = descriptor[0].lanes[lane];
    uint32_t object_size = descriptor[1].lanes[lane] % (1U << LOCAL_SIZE_BITS);
    *offset = (uint32_t)local_offset(address);
    return span_fits((uint64_t)(local_offset(address) - start), size, object_size) &&
           span_fits(start, object_size, (uint64_t)warp->stack_rows * 4) &&
           row_is_uniform(&addresses[0], active) && row_is_uniform(&addresses[1], active) &&
           row_is_uniform(&descriptor[0], active) && row_is_uniform(&descriptor[1], active);
}

/* Moves the active lanes' part of one row, which is `size` bytes from `offset` on within a word. */
static ALWAYS_INLINE void local_move_row(const Warp *warp, LaneRow *memory, LaneRow *data,
                                         uint32_t offset, uint32_t size, bool stores)
{
    uint32_t shift = offset % 4 * 8, mask = UINT32_MAX >> (32 - 8 * MIN(size, 4));
    LaneRow *to = stores ? memory : data;
    FOR_EACH_VECTOR (first) {
        Vector word = vector_load(&(stores ? data : memory)->lanes[first]);
        if (size < 4 && stores)
            word = (word & mask) << shift | (vector_load(&to->lanes[first]) & ~(mask << shift));
        else if (size < 4)
            word = word >> shift & mask;
        if (warp->inactive)
            vector_store_lanes(to, first, word, warp->active);
        else
            vector_store(&to->lanes[first], word);
    }
}

/* Does the load or the store, at an offset from local_find_offset. */
static ALWAYS_INLINE void local_move(const Warp *warp, const Op *op, uint32_t offset)
{
    bool stores = op->code == OP_STORE;
    uint32_t size = op->access.size;
    LaneRow *memory = &warp->stack[offset / 4];
    LaneRow *data = operand_rows(warp, op, stores ? SOURCE_B : RESULT);
    if (size < 4)
        local_move_row(warp, memory, data, offset, size, stores);
    for (uint32_t i = 0; i < size / 4; i++)
        local_move_row(warp, stores ? &data[i] : &memory[i], stores ? &memory[i] : &data[i], 0, 4,
                       false);
}
