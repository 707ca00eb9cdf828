/* Detects a wait for an mbarrier that can never end. stall.c describes the method. */
#pragma once

#include "interpreter/run/warp.h"

/* A period in which some of a block's threads wait for mbarriers, and no thread arrives at one. */
typedef struct {
    bool has_begun;
    bool is_watched; /* the clock is frozen, and nothing outside the block has been touched */
    bool reads_clock;
    const Op *wait;           /* the first failed test since the fingerprint, or NULL */
    uint32_t thread, pending; /* that test's thread, and the arrivals still missing */
    uint32_t rounds;
    uint32_t waiters[MAX_WARPS]; /* the lanes whose tests have failed lately */
    uint64_t start_time, watch_time, fingerprint;
} Stall;

static inline void stall_end(Stall *stall)
{
    stall->has_begun = stall->is_watched = false;
}

void stall_note_wait(Warp *warp, const Op *op, uint32_t lane, uint32_t pending);
/* Notes that the warp has touched state that other blocks share, which ends the watch. */
void stall_note_contact(Warp *warp);
/* A watched warp uses this empty table. Its global accesses then miss the fast handlers, and reach
 * the general ones, which call stall_note_access. */
extern Ranges stall_no_ranges;
void stall_note_access(Warp *warp, const Op *op, const MappedRange *range);
/* Call after each round that leaves threads waiting. Returns true if it has reported a deadlock. */
bool stall_is_deadlock(ThreadBlock *block);
