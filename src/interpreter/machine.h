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

struct Machine {
    LaneRow thread_rows[MAX_WARPS][THREAD_ROWS];
    Dim3 thread_rows_block; /* the block size that thread_rows was filled for */

    MachineOptions options;
    uint64_t launch_count;
    Ranges ranges;
    Heap heap;
    OsMutex lock; /* during a launch, guards the heap, printing and the launch's outcome */

    /* Each of these is made when it is first needed. The calling thread has the first worker. */
    OsThreadPool *helpers;
    LaunchWorker *workers[1 + OS_MAX_HELPERS];

    /* The launch's arguments as device memory, for kernels that take a parameter's address. */
    uint64_t arguments_address;
    alignas(32) char arguments[MAX_ARGUMENT_SIZE];

    /* Where cooperative groups count the blocks that have reached a grid-wide barrier. */
    uint64_t workspace_address;
    uint64_t workspace[8];
};
