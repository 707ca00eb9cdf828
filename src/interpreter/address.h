/* What a device pointer holds. Each kind names the object that the pointer was derived from, and
 * puts that object in the middle of a wide window of addresses, so that an access far off either
 * end is still reported against that object.
 *
 *   global, constant   range id (24 bits) | place in the range's window (40)
 *   local              TAG_LOCAL (8) | row of the object's descriptor (18) | biased offset (38)
 *   shared             TAG_SHARED (8) | ignored (24) | variable's number, place in its window (32)
 *   function           TAG_FUNCTION (8) | index in the module
 *
 * A generic address equals the address in its own state space, except that a shared one gains a
 * tag.
 *
 * These values are not host pointers. Range ids start at FIRST_RANGE_ID, so that no host pointer
 * looks like one. A lower address can be an array's alias (see machine_alias). */
#pragma once

#include <stdint.h>

enum {
    TAG_FUNCTION = 0xfc,
    TAG_SHARED = 0xfd,
    TAG_LOCAL = 0xfe,
    TAG_SHIFT = 56,
    RANGE_ID_SHIFT = 40,
    FIRST_RANGE_ID = 1 << 12,
    RANGE_ID_LIMIT = TAG_FUNCTION << (TAG_SHIFT - RANGE_ID_SHIFT),
    DESCRIPTOR_SHIFT = 38,
    LOCAL_SIZE_BITS = 20,
    MAX_STACK_ROWS = 1 << (TAG_SHIFT - DESCRIPTOR_SHIFT),
};

#define SHARED_WINDOW ((uint64_t)TAG_SHARED << TAG_SHIFT | 1ULL << (TAG_SHIFT - 1))
#define LOCAL_WINDOW ((uint64_t)TAG_LOCAL << TAG_SHIFT)
#define LOCAL_BIAS (1LL << (DESCRIPTOR_SHIFT - 1))

static inline unsigned address_tag(uint64_t address)
{
    return (unsigned)(address >> TAG_SHIFT);
}

static inline uint64_t function_address(uint64_t index)
{
    return (uint64_t)TAG_FUNCTION << TAG_SHIFT | index;
}

/* A local object's bounds are in its descriptor, which is two rows of the stack. The first has the
 * object's offset in the stack. The second has its size and, above LOCAL_SIZE_BITS, its index in
 * MachineKernel.locals plus 1, or 0. A descriptor row of 0 means that there is no descriptor. */
static inline uint64_t local_address(uint32_t descriptor, uint32_t offset)
{
    return LOCAL_WINDOW | (uint64_t)descriptor << DESCRIPTOR_SHIFT |
           (uint64_t)(LOCAL_BIAS + offset);
}

static inline uint32_t local_descriptor(uint64_t address)
{
    return (uint32_t)(address >> DESCRIPTOR_SHIFT) % MAX_STACK_ROWS;
}

static inline int64_t local_offset(uint64_t address)
{
    return (int64_t)(address % (1ULL << DESCRIPTOR_SHIFT)) - LOCAL_BIAS;
}
