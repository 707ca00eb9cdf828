/* Ctrl-C. The signal handler sets a flag and a Lua hook, and the hook raises an error in the Lua
 * code that is running. */
#pragma once

#include "bindings/support/compat.h"

#include <signal.h>

/* Set by Ctrl-C. Running kernels and compiles poll it, and stop. */
extern volatile sig_atomic_t interrupt_requested;

typedef enum {
    /* Raises once. A second Ctrl-C ends the process, which stops even a kernel on a GPU. */
    INTERRUPT_ONCE,
    /* Raises in all of the user's Lua until it is cleared, so that no pcall can swallow it. */
    INTERRUPT_UNTIL_CLEARED,
} InterruptMode;

/* Between these two calls, Ctrl-C raises an error in L. At other times it ends the process. */
void interrupt_begin(lua_State *L, InterruptMode mode);
void interrupt_end(void);

/* Clears interrupt_requested, and returns whether it was set. */
bool interrupt_clear(void);

/* Call this before raising any error. A kernel or compile that Ctrl-C stops raises its own error,
 * and the hook must then not raise a second one, outside the pcall that caught the first. */
void interrupt_note_error(const char *message);

/* Replaces coroutine.resume, close and wrap with versions that let Ctrl-C interrupt a coroutine. */
void interrupt_follow_coroutines(lua_State *L);

/* Sets interrupt_requested again if there was a Ctrl-C since the last interrupt_begin. A script
 * that Ctrl-C has ended then does not wait at exit for its running kernels. */
void interrupt_repeat(void);
