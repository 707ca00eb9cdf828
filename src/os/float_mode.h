/* The thread's floating-point environment: rounding, traps, flags, and flushing of subnormals. */
#pragma once

#include <fenv.h>

typedef fenv_t OsFloatMode;

/* Sets IEEE 754's defaults, and returns the previous mode. */
static inline OsFloatMode os_float_mode_reset(void)
{
    OsFloatMode previous;
    fegetenv(&previous);
    fesetenv(FE_DFL_ENV);
    return previous;
}

static inline void os_float_mode_restore(const OsFloatMode *mode)
{
    fesetenv(mode);
}
