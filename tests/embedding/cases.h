/* The embedding tests' host. A case that returns has passed. */
#pragma once

#include "host_device.h"

#include <gpulua.h>
#include <gpulua/dlpack.h>
#include <lauxlib.h>
#include <lualib.h>
#include <stdlib.h>
#include <string.h>

// clang-format off
#define CASES(X) \
    X(arrays) X(dim3) X(options) X(bad_input) X(dlpack_export) X(dlpack_import) X(dlpack_strides) X(threads) \
    X(cycles) X(failing_allocator) X(guest) X(fork) X(capture) X(opengl) X(handover) \
    X(cpu_beside_a_stream) X(page_locked_memory) \
    X(older_host) X(newer_host) X(struct_round_trip) X(missing_libraries) X(small_stack) X(script)
// clang-format on

#define AS_DECLARATION(name) void test_##name(void);
CASES(AS_DECLARATION)

#define CHECK(condition) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, #condition))
#define RUN(L, script) run_at(L, script, __FILE__, __LINE__)

_Noreturn void fail_at(const char *file, int line, const char *what);
_Noreturn void skip(const char *why);
/* Leaves the script's results on the stack. */
void run_at(lua_State *L, const char *script, const char *file, int line);

extern HostDevice host;

/* On the host's context and stream, or on the CPU device. */
gpulua_options host_options(void);
/* With the globals `gpu`, and `add`, a launcher of (int *, int) over four threads. */
lua_State *open_state(const gpulua_options *options);

void count_call(void *counter);
