/* Kernels' malloc and free. Each allocation is a range of its own, so it is checked like an array.
 * The memory behind them stays mapped, so a thread that races with a free cannot crash the host. */
#ifndef GPULUA_INTERPRETER_HEAP_H
#define GPULUA_INTERPRETER_HEAP_H

#include "interpreter/ranges.h"

enum { HEAP_SIZE_BITS = 28 };

/* All zeros is empty. */
typedef struct {
    char *memory;
    size_t used, live_count;
    LIST(uint32_t) free_offsets[HEAP_SIZE_BITS + 1]; /* by the logarithm of their size */
} Heap;

/* 0 if there is no room. */
uint64_t heap_allocate(Heap *heap, Ranges *ranges, uint64_t size, bool track_writes);
/* False unless heap_allocate gave this address and it is still live. */
bool heap_release(Heap *heap, Ranges *ranges, uint64_t address);
void heap_free(Heap *heap);

#endif
