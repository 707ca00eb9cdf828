/* Standard input and output, and the signals that a terminal sends. */
#pragma once

#include <stdbool.h>

/* Waits at most this long for input, and returns whether getchar would not block. A signal ends
 * the wait early. */
bool os_console_has_input(int milliseconds);

/* Raises SIGPIPE, as a write would, if standard output is a pipe or socket that nobody reads. */
void os_console_check_output(void);

/* Makes the C library's wide-character functions use UTF-8, whatever the locale says. */
void os_console_use_utf8(void);

/* Calls the handler for every Ctrl-C, which also makes a blocked read fail. With NULL, Ctrl-C ends
 * the process. */
void os_console_on_interrupt(void (*handler)(int number));

/* Returns whether the window was resized, or the process resumed, since the last call. */
bool os_console_needs_redrawing(void);
