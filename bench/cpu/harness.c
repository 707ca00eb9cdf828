/* The main program of a C contestant: see harness.h. */
#include "harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { RUNS = 3, PAGE = 4096 };

void fail(const char *what)
{
    fprintf(stderr, "failed: %s\n", what);
    exit(EXIT_FAILURE);
}

static Contents read_file(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file || fseek(file, 0, SEEK_END))
        fail(path);
    size_t bytes = (size_t)ftell(file);
    char *data = aligned_alloc(PAGE, (bytes / PAGE + 1) * PAGE);
    rewind(file);
    if (!data || fread(data, 1, bytes, file) != bytes)
        fail(path);
    fclose(file);
    data[bytes] = 0;
    return (Contents){ data, bytes };
}

static void write_file(const char *path, Contents contents)
{
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(contents.data, 1, contents.bytes, file) != contents.bytes || fclose(file))
        fail(path);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

int main(int argc, char **argv)
{
    if (argc != 10)
        fail("harness.h lists the nine arguments");
    Workload workload = {
        .kernels = read_file(argv[1]),
        .name = argv[2],
        .n = (int)strtol(argv[3], NULL, 10),
        .grid = { strtoul(argv[4], NULL, 10), strtoul(argv[5], NULL, 10) },
        .block = { strtoul(argv[6], NULL, 10), strtoul(argv[7], NULL, 10) },
        .input = read_file(argv[8]),
        .output = read_file(argv[9]),
    };
    contestant_prepare(&workload);
    contestant_run(&workload);
    write_file(argv[9], workload.output);

    double best = INFINITY;
    for (int run = 0; run < RUNS; run++) {
        double start = now();
        contestant_run(&workload);
        best = fmin(best, now() - start);
    }
    printf("%.9f\n", best);
    return EXIT_SUCCESS;
}
