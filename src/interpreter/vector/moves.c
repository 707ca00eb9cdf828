/* The moves that suit any warp, which the handlers fall back on. */
#include "interpreter/vector/moves.h"

/* Whether each active lane's item is valid, given that the one at `position` and `offset` is. */
static ALWAYS_INLINE bool lanes_fit(const LaneRow *positions, uint32_t active, uint32_t position,
                                    uint64_t offset, MemoryObject object, AccessForm form)
{
    /* An index may be signed or not, so it must mean the same either way. */
    uint32_t scale = scale_of(form), limit = form.is_indexed ? INT32_MAX : UINT32_MAX;
    uint32_t below = (uint32_t)MIN(offset / scale, position);
    uint32_t above = (uint32_t)MIN((object.size - form.size - offset) / scale, limit - position);
    uint32_t strays = 0;
    FOR_EACH_VECTOR (first) {
        Vector distances = vector_load(&positions->lanes[first]) - position;
        strays |= vector_signs((Vector)((distances + below > below + above) |
                                        (distances % (form.size / scale) != 0)))
                  << first;
    }
    return position <= limit && !(strays & active);
}

/* Moves one lane at a time, which measured faster than a vector gather. Returns false, having moved
 * nothing, if some lane's item is not valid. */
static ALWAYS_INLINE bool move_lanes(LaneRow *data, const LaneRow *positions, MemoryObject object,
                                     uint64_t origin, uint32_t active, AccessForm form)
{
    uint32_t position = positions->lanes[first_lane(active)];
    uint64_t scale = scale_of(form), start = origin + position * scale;
    if (!item_fits(start, object, form) ||
        !lanes_fit(positions, active, position, start, object, form))
        return false;
    uintptr_t base = (uintptr_t)object.host + origin;
    if (!form.stores && form.size > 4 && row_is_uniform(positions, active)) {
        for (size_t i = 0; i < form.size / 4; i++)
            row_fill_lanes(&data[i], load_word(object.host + start + 4 * i, form), active);
    } else if (active == ALL_LANES && form.size <= 8) {
#pragma GCC unroll 4
        for (size_t lane = 0; lane < LANES; lane++)
            move_words((char *)(base + positions->lanes[lane] * scale), sizeof(uint32_t), data,
                       lane, form.size, form.stores);
    } else {
        FOR_EACH_BIT (lane, active)
            move_words((char *)(base + positions->lanes[lane] * scale), sizeof(uint32_t), data,
                       lane, form.size, form.stores);
    }
    return true;
}

static ALWAYS_INLINE bool move_nearby(LaneRow *data, const LaneRow *positions, MemoryObject object,
                                      uint64_t origin, uint32_t active, AccessForm form)
{
    if (form.size > 4 || IS_FALLBACK_VARIANT)
        return active == ALL_LANES && is_one_run(positions, form) &&
               move_run(data, positions, object, origin, form);
    if (active != ALL_LANES && form.size != 4)
        return false;
    /* Most scattered accesses show it in their first two lanes. */
    if (active % 4 == 3 &&
        positions->lanes[1] - positions->lanes[0] >= sizeof(Vector) / scale_of(form))
        return false;
    AddressPattern pattern = find_pattern(positions, active, form);
    if (!pattern.is_good || !pattern_fits(&pattern, object, origin, form))
        return false;
    move_vectors(data, &pattern, object, origin, active, form);
    return true;
}

#define AS_MOVER(name, stores, size, indexed)                                             \
    static bool name(LaneRow *data, const LaneRow *positions, const MemoryObject *object, \
                     uint64_t origin, uint32_t active)                                    \
    {                                                                                     \
        AccessForm form = { stores, size, indexed };                                      \
        if (IS_FALLBACK_VARIANT && form.is_indexed) /* it has no handler that asks */     \
            return false;                                                                 \
        return move_nearby(data, positions, *object, origin, active, form) ||             \
               move_lanes(data, positions, *object, origin, active, form);                \
    }

ALL_FORMS(AS_MOVER)

WarpMover *const VARIANT(warp_movers)[MAX_MOVED_SIZE + 1][2][2] = { ALL_FORMS(AS_FORM_ENTRY) };
