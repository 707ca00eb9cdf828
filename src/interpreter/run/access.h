/* Finds the memory behind one lane's address, and checks the access. */
#pragma once

#include "interpreter/run/block.h"

/* An address, resolved to an offset in the object that it was derived from. */
typedef struct {
    uint64_t address;
    PtxSpace space; /* PTX_GENERIC if it belongs to no object */
    int64_t offset;
    uint64_t object_size;
    char *base;            /* the object's first byte; for a local one, the lane's first word */
    uint32_t stack_offset; /* of a local object */
    uint32_t local_number;
    const MappedRange *range;
    const PtxVariable *variable;
} MemoryPlace;

typedef enum {
    ACCESS_GOOD,
    ACCESS_WILD,
    ACCESS_FREED,
    ACCESS_OUT_OF_BOUNDS,
    ACCESS_MISALIGNED,
    ACCESS_READ_ONLY,
} AccessVerdict;

static inline const SharedVariable *shared_variable_at(const MachineKernel *kernel,
                                                       uint32_t address)
{
    return &kernel->shared
                .items[(address >> kernel->shared_window_bits) & (kernel->shared.count - 1)];
}

/* These three resolve a generic address. They do not check it; judge_access does. */
MemoryPlace place_of(const Warp *warp, uint32_t lane, uint64_t address);
MemoryPlace nonlocal_place_of(const ThreadBlock *block, uint64_t address);
MemoryPlace range_place(const MappedRange *range, uint64_t address);
AccessVerdict judge_access(const MemoryPlace *place, uint32_t size, bool writes);

/* Returns the host address of a valid access. Its later words are word_stride bytes apart. */
static inline char *place_host(const MemoryPlace *place)
{
    if (place->space != PTX_LOCAL)
        return place->base + place->offset;
    size_t offset = place->stack_offset + (size_t)place->offset;
    return place->base + offset / 4 * sizeof(LaneRow) + offset % 4;
}

/* Whether an access must go byte by byte. Only checked code can make such an access. */
static inline bool place_straddles_rows(const MemoryPlace *place, uint32_t size)
{
    return place->space == PTX_LOCAL && place->address & (MIN(size, 4) - 1);
}

static inline size_t word_stride(const MemoryPlace *place)
{
    return place->space == PTX_LOCAL ? sizeof(LaneRow) : sizeof(uint32_t);
}

/* Copies between memory and one lane of consecutive rows. A narrow load is zero-extended. */
static inline __attribute__((always_inline)) void
move_words(char *host, size_t stride, LaneRow *rows, size_t lane, uint32_t size, bool stores)
{
    for (size_t i = 0; i < (size + 3) / 4; i++) {
        uint32_t word = stores ? rows[i].lanes[lane] : 0;
        void *to = stores ? (void *)(host + i * stride) : &word;
        const void *from = stores ? (void *)&word : host + i * stride;
        if (size >= 4)
            memcpy(to, from, 4);
        else
            memcpy(to, from, size == 2 ? 2 : 1);
        if (!stores)
            rows[i].lanes[lane] = word;
    }
}

/* Traces an operation's address back to the argument or variable that offsets were added to.
 * Returns 0 if it cannot. */
uint64_t access_base(const Warp *warp, const Op *op);

/* Resolves and checks one lane of a load, store or atomic. Returns false after a fault. */
bool access_lane(Warp *warp, const Op *op, uint32_t lane, MemoryPlace *place);

/* Some lanes of a load, store or atomic, whose accesses are all valid and within one object. */
typedef struct {
    MemoryPlace place; /* of the first of the lanes */
    uint32_t lanes;
    uint32_t left; /* the active lanes that no group has had yet */
    uint64_t origin;
    const LaneRow *addresses;
} AccessGroup;

/* Start with `left` set to the active lanes. Returns false when none is left, or if the next lane's
 * access is not valid, which the operation itself will report. */
bool access_next_group(const Warp *warp, const Op *op, AccessGroup *group);

/* Returns a lane's offset within the group's object. */
static inline uint64_t group_offset(const AccessGroup *group, uint32_t lane)
{
    return group->origin + group->addresses->lanes[lane];
}

/* Whether the group is a whole warp that touches consecutive items, in the order of its lanes. */
bool group_is_one_run(const AccessGroup *group, uint32_t size);

static inline MemoryPlace group_place(const AccessGroup *group, uint32_t lane)
{
    MemoryPlace place = group->place;
    place.offset = (int64_t)group_offset(group, lane);
    place.address += (uint64_t)(place.offset - group->place.offset);
    if (place.space == PTX_LOCAL)
        place.base += (lane - first_lane(group->lanes)) * sizeof(uint32_t);
    return place;
}

/* Reads up to 8 bytes for printf or assert. Returns 0 if it faults, or if the worker has halted. */
uint64_t access_read(Warp *warp, const Op *op, uint32_t lane, uint64_t address, uint32_t size);
