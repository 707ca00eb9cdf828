/* A Machine's state, which lasts from one launch to the next. */
#pragma once

#include "interpreter/kernel.h"
#include "interpreter/ranges.h"
#include "os/thread.h"
#include "os/thread_pool.h"

enum { HEAP_SIZE_BITS = 28 };

/* The memory behind kernels' malloc (run/heap.c). All zeros is an empty heap. */
typedef struct {
    char *memory;
    WrittenMap *written; /* NULL unless the machine checks */
    size_t used, live_count;
    LIST(uint32_t) free_offsets[HEAP_SIZE_BITS + 1]; /* free blocks, by log2 of their size */
} Heap;

void heap_free(Heap *heap);

/* What launches need that run one after another. Launches that run at once have a slot each. */
typedef struct {
    LaneRow thread_rows[MAX_WARPS][THREAD_ROWS];
    Dim3 thread_rows_block; /* the block size that thread_rows was filled for */

    uint64_t grid_id;     /* of the latest launch; no two launches of a machine have the same */
    LaunchWorker *worker; /* of the thread that launches; made when it is first needed */
    OsMutex print_lock;

    /* The launch's arguments as device memory, for kernels that take a parameter's address. */
    uint64_t arguments_address;
    alignas(32) char arguments[MAX_ARGUMENT_SIZE];

    /* Where cooperative groups count the blocks that have reached a grid-wide barrier. */
    uint64_t workspace_address;
    uint64_t workspace[8];
} LaunchSlot;

struct Machine {
    LaunchSlot foreground;
    LaunchSlot *backgrounds[MACHINE_BACKGROUND_LAUNCHES]; /* each made at its first launch */

    MachineOptions options;
    Ranges ranges;
    Heap heap;
    OsMutex lock; /* guards changes to the ranges, the heap, and each launch's outcome */

    /* These are made when they are first needed, and serve one launch at a time. */
    atomic_bool are_helpers_taken;
    OsThreadPool *helpers;
    LaunchWorker *helper_workers[OS_MAX_HELPERS];
};

/* As ranges_map, for a caller that does not hold the machine's lock. */
bool machine_map_range(Machine *machine, const RangeRequest *request, uint64_t *address,
                       Error *err);
