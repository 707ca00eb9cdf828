/* What a GPU's runtime and clocks give a kernel, printf aside. Arguments come as consecutive
 * rows. */
#include "interpreter/run/fault.h"
#include "interpreter/run/handlers.h"
#include "interpreter/vector/vector.h"

#include <fenv.h>

/* The message is cut if it is long. False after a fault. */
static bool read_message(Warp *warp, const Op *op, uint32_t lane, char *text, size_t capacity)
{
    uint64_t address = read_lane(warp, op, SOURCE_A, lane), character = 1;
    size_t length = 0;
    for (; character && length + 1 < capacity; length++) {
        if (!access_read(warp, op, lane, address + length, 1, &character))
            return false;
        text[length] = (char)character;
    }
    text[length] = '\0';
    return true;
}

/* a: the text of the condition. */
const Op *run_assert(Warp *warp, const Op *op)
{
    uint32_t lane = first_lane(warp->active);
    char condition[512];
    if (!read_message(warp, op, lane, condition, sizeof condition))
        return warp_halt(warp, op);
    return fault(warp, op, lane, "assertion '%s' failed", condition);
}

const Op *run_malloc(Warp *warp, const Op *op)
{
    Machine *machine = warp->launch->machine;
    stall_note_contact(warp);
    os_lock(&machine->lock);
    FOR_EACH_BIT (lane, warp->active) {
        uint64_t size = read_lane(warp, op, SOURCE_A, lane);
        write_wide(operand_rows(warp, op, RESULT), lane,
                   heap_allocate(&machine->heap, &machine->ranges, size, warp->launch->check));
    }
    os_unlock(&machine->lock);
    return op + 1;
}

const Op *run_free(Warp *warp, const Op *op)
{
    Machine *machine = warp->launch->machine;
    FOR_EACH_BIT (lane, warp->active) {
        uint64_t address = read_lane(warp, op, SOURCE_A, lane);
        os_lock(&machine->lock);
        bool ok = !address || heap_release(&machine->heap, &machine->ranges, address);
        os_unlock(&machine->lock);
        if (!ok)
            return fault(warp, op, lane, "free of a pointer that is not a live one from malloc");
    }
    return op + 1;
}

/* The clock runs at 1 GHz, so it serves as the timer too. */
const Op *run_clock(Warp *warp, const Op *op)
{
    rows_fill_lanes(operand_rows(warp, op, RESULT), stall_clock(warp), warp->active);
    return op + 1;
}

/* No other operation can come between this and the one that sets it back. */
const Op *run_rounding(Warp *warp, const Op *op)
{
    static const int modes[] = { [ROUND_NEAREST] = FE_TONEAREST,
                                 [ROUND_TO_ZERO] = FE_TOWARDZERO,
                                 [ROUND_DOWN] = FE_DOWNWARD,
                                 [ROUND_UP] = FE_UPWARD };
    (void)warp;
    fesetround(modes[op->immediate]);
    return op + 1;
}
