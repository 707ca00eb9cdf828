/* What the C contestants share. Each is run as
 *
 *     PROGRAM KERNELS_FILE WORKLOAD N GRID_X GRID_Y BLOCK_X BLOCK_Y INPUT_FILE OUTPUT_FILE
 *
 * where each file holds one array. OUTPUT_FILE has the output array's initial contents, and gets
 * its contents after one run. The program prints the time of its best run, in seconds. */
#pragma once

#include <stddef.h>

typedef struct {
    void *data; /* followed by a zero byte */
    size_t bytes;
} Contents;

typedef struct {
    const char *name;
    int n;
    size_t grid[2], block[2];
    Contents kernels, input, output;
} Workload;

/* A contestant defines these. The results must be in workload->output when `run` returns. */
void contestant_prepare(const Workload *workload);
void contestant_run(const Workload *workload);

_Noreturn void fail(const char *what);
