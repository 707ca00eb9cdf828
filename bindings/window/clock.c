/* gpu.clock and gpu.sleep. */
#include "os/clock.h"

#include "bindings/support/arguments.h"

#include <math.h>

/* Ctrl-C may be delivered to another thread, and then does not end a sleep. */
#define INTERRUPT_CHECK_SECONDS 0.05

static double seconds_since(uint64_t start)
{
    return (double)(os_nanoseconds() - start) / 1e9;
}

static int l_clock(lua_State *L)
{
    check_argument_count(L, 0, "gpu.clock()");
    lua_pushnumber(L, seconds_since(state_of(L)->opened_at));
    return 1;
}

/* After Ctrl-C it returns early, and the command's hook then raises. */
static int l_sleep(lua_State *L)
{
    check_argument_count(L, 1, "gpu.sleep(seconds)");
    double seconds = check_number(L, 1, "the time to sleep");
    if (!isfinite(seconds) || seconds < 0)
        raise_must_be(L, 1, "the time to sleep", "a finite number of seconds, 0 or more");
    const volatile sig_atomic_t *interrupt = check_runtime(L)->options.backend.interrupt;
    uint64_t start = os_nanoseconds();
    while (!(interrupt && *interrupt)) {
        double left = seconds - seconds_since(start);
        if (left <= 0)
            break;
        os_sleep((uint64_t)ceil(MIN(left, INTERRUPT_CHECK_SECONDS) * 1e9));
    }
    return 0;
}

const luaL_Reg clock_functions[] = { { "clock", l_clock }, { "sleep", l_sleep }, { 0 } };
