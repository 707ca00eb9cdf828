/* What the 64 bits of an mbarrier hold. The token from an arrival is the state before it. */
#ifndef GPULUA_INTERPRETER_MBARRIER_H
#define GPULUA_INTERPRETER_MBARRIER_H

/* The low word is the pending count and then the phase. The high word is the expected count and
 * then a mark, by which memory that was never initialised is told apart. The ISA allows counts of
 * 20 bits, but on sm_80 the toolkit's awbarrier uses 29. */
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

#endif
