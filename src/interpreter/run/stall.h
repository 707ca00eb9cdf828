/* Finds a wait for an mbarrier that can never end. */
#ifndef GPULUA_INTERPRETER_RUN_STALL_H
#define GPULUA_INTERPRETER_RUN_STALL_H

#include "interpreter/run/warp.h"

/* A time in which a block's threads wait for mbarriers, and none arrives at one. */
typedef struct {
    bool has_begun;
    bool is_watched; /* the clock stands still, and nothing outside the block has been touched */
    bool reads_clock;
    const Op *wait;           /* the first that has failed since the fingerprint; may be NULL */
    uint32_t thread, pending; /* of that wait: who, and for how many arrivals */
    uint32_t rounds;
    uint32_t waiters[MAX_WARPS]; /* the lanes whose tests have failed lately */
    uint64_t start_time, watch_time, fingerprint;
} Stall;

static inline void stall_end(Stall *stall)
{
    stall->has_begun = stall->is_watched = false;
}

void stall_note_wait(Warp *warp, const Op *op, uint32_t lane, uint32_t pending);
/* The warp touches something that other blocks can touch too. */
void stall_note_contact(Warp *warp);
/* A watched warp has this empty table, so that the fast accesses leave global memory to the general
 * ones, which note it. */
extern Ranges stall_no_ranges;
void stall_note_access(Warp *warp, const Op *op, const Range *range);
/* The time that the running lanes see. */
uint64_t stall_clock(Warp *warp);
/* For a round that ends with threads waiting. True after the fault. */
bool stall_is_deadlock(Block *block);

#endif
