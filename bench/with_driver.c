/* The benchmark's jobs in C on the bare driver: with_driver KERNELS.cubin GROUP... */
#include "with_driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LONG_LENGTH = 1 << 24, STEPS = 100 };

static CUmodule module;

void check(CUresult result, const char *call)
{
    if (result != CUDA_SUCCESS) {
        fprintf(stderr, "%s gave %d\n", call, result);
        exit(1);
    }
}

double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

typedef struct {
    int length, frames, kernels_per_frame, grids; /* kernels_per_frame is 0 for saxpy */
    CUdeviceptr x, y;
} Launches;

static double time_launches(Launches *job, const CUfunction *kernels, int count)
{
    float a, result;
    void *arguments[] = { &job->length, &a, &job->x, &job->y };
    double expected = 0;
    CHECK(cuMemsetD32(job->y, 0, (size_t)job->length));
    CHECK(cuCtxSynchronize());
    double start = now();
    for (int frame = 0; frame < job->frames; frame++) {
        a = (float)(frame % 7);
        unsigned grid = (unsigned)(job->length / BLOCK + frame % job->grids);
        for (int k = 0; k < count; k++) {
            CHECK(cuLaunchKernel(kernels[k], grid, 1, 1, BLOCK, 1, 1, 0, NULL, arguments, NULL));
            expected += a + (float)k;
        }
    }
    CHECK(cuCtxSynchronize());
    double seconds = now() - start;
    CHECK(cuMemcpyDtoH(&result, job->y, sizeof result));
    if (result != expected)
        check(CUDA_ERROR_UNKNOWN, "the result");
    return seconds / job->frames / count;
}

static void launches(const char *name, Launches job, int repeats)
{
    CUfunction kernels[STEPS];
    int count = job.kernels_per_frame ? job.kernels_per_frame : 1;
    for (int k = 0; k < count; k++) {
        char step[16];
        snprintf(step, sizeof step, "step%d", k);
        CHECK(cuModuleGetFunction(&kernels[k], module, job.kernels_per_frame ? step : "saxpy"));
    }
    CHECK(cuMemAlloc(&job.x, 2 * sizeof(float) * (size_t)job.length));
    job.y = job.x + sizeof(float) * (size_t)job.length;
    CHECK(cuMemsetD32(job.x, 0x3f800000, (size_t)job.length)); /* ones */
    while (repeats--)
        printf("%s\t%g\n", name, time_launches(&job, kernels, count));
}

static void allocations(void)
{
    enum { COUNT = 20000 };
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        double start = now();
        for (int i = 0; i < COUNT; i++) {
            CUdeviceptr memory;
            CHECK(cuMemAllocAsync(&memory, 8 << 20, NULL));
            CHECK(cuMemFreeAsync(memory, NULL));
        }
        printf("allocate\t%g\n", (now() - start) / COUNT);
    }
}

static void run_group(const char *group)
{
    if (!strcmp(group, "first")) {
        launches("first", (Launches){ .length = BLOCK, .frames = 2, .grids = 1 }, 1);
    } else if (!strcmp(group, "launch")) {
        launches("launch", (Launches){ .length = BLOCK, .frames = 20000, .grids = 1 }, REPEATS);
        launches("launch_grid", (Launches){ .length = BLOCK, .frames = 20000, .grids = 61 },
                 REPEATS);
        launches("launch_long", (Launches){ .length = LONG_LENGTH, .frames = 500, .grids = 1 },
                 REPEATS);
        launches("frame_8",
                 (Launches){ .length = BLOCK, .frames = 2500, .kernels_per_frame = 8, .grids = 1 },
                 REPEATS);
        launches("frame_30",
                 (Launches){ .length = BLOCK, .frames = 700, .kernels_per_frame = 30, .grids = 1 },
                 REPEATS);
        launches(
            "frame_100",
            (Launches){ .length = BLOCK, .frames = 200, .kernels_per_frame = STEPS, .grids = 1 },
            REPEATS);
    } else if (!strcmp(group, "allocate")) {
        allocations();
    } else if (!strcmp(group, "features")) {
        time_features(module);
    }
}

int main(int count, char **words)
{
    CUcontext context;
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoad(&module, count > 1 ? words[1] : ""));
    for (int i = 2; i < count; i++)
        run_group(words[i]);
    return 0;
}
