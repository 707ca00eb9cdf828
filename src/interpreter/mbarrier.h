/* The layout of an mbarrier's 64 bits. An arrival returns the previous state as its token. */
#pragma once

/* The low word has the pending count, with the phase above it. The high word has the expected
 * count, with MBARRIER_MARK above it to show that the mbarrier was initialised. The PTX manual
 * allows counts of 20 bits, but on sm_80 the toolkit's awbarrier uses 29. */
enum {
    MBARRIER_COUNT_BITS = 29,
    MBARRIER_MAX_COUNT = (1 << MBARRIER_COUNT_BITS) - 1,
};

#define MBARRIER_MARK (5U << MBARRIER_COUNT_BITS)

typedef enum {
    ARRIVAL_DROPS = 1, /* later phases expect fewer arrivals */
    ARRIVAL_MUST_NOT_COMPLETE = 2,
    ARRIVAL_FOLLOWS_COPIES = 4,
} ArrivalFlag;
