/* Checks of the rules that the simulator enforces. They use only the driver's API, and must hold on
 * a real driver too. None passes a destroyed handle, which a real driver may crash on. */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

// clang-format off
#define CASES(X) \
    X(entry_points) X(contexts) X(wrong_context) X(modules) X(launch_limits) X(memory) \
    X(virtual_memory) X(stream_order) X(events) X(host_copies) X(graph_updates) X(user_objects) \
    X(fault) X(capture_replay) X(capture_fork) X(captured_events) X(capture_forbidden_calls) \
    X(capture_modes) X(capture_and_legacy_stream)
// clang-format on

#define AS_DECLARATION(name) void test_##name(void);
CASES(AS_DECLARATION)

/* A check that fails is reported, and the case goes on. */
#define EXPECT(actual, expected) expect((long long)(actual), expected, #actual, __FILE__, __LINE__)
#define OK(call) EXPECT(call, CUDA_SUCCESS)
void expect(long long actual, long long expected, const char *what, const char *file, int line);

/* Each case runs in a process of its own, with these made for it. */
extern CUcontext context;      /* the first GPU's primary context, which is current */
extern CUstream stream, other; /* both non-blocking */
extern CUfunction
    append_kernel;       /* (int *cell, int digit): after a delay, *cell = *cell * 10 + digit */
extern CUdeviceptr cell; /* an int that holds 0 */
extern const char append_ptx[];

CUresult append_to(CUdeviceptr address, CUstream on, int digit);
CUresult append(CUstream on, int digit);
/* Reads `cell` on that stream, and waits for no other stream. */
int read_cell(CUstream on);
CUevent new_event(void);
CUstream new_stream(unsigned flags);
