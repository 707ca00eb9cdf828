/* What the 64 bits of an mbarrier hold. The token from an arrival is the state before it. */
#ifndef GPULUA_INTERPRETER_MBARRIER_H
#define GPULUA_INTERPRETER_MBARRIER_H

/* The low word is the pending count and then the phase. The high word is the expected count and
 * then a mark, by which memory that was never initialised is told apart. */
enum {
    MBARRIER_COUNT_BITS = 20,
    MBARRIER_MAX_COUNT = (1 << MBARRIER_COUNT_BITS) - 1,
    MBARRIER_MARK = 0x5ba << MBARRIER_COUNT_BITS,
};

typedef enum {
    ARRIVAL_DROPS = 1, /* later phases expect fewer arrivals */
    ARRIVAL_MUST_NOT_COMPLETE = 2,
    ARRIVAL_FOLLOWS_COPIES = 4,
} ArrivalFlag;

#endif
