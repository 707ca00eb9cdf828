/* Standard input, and the signals that a terminal sends. */
#ifndef GPULUA_OS_CONSOLE_H
#define GPULUA_OS_CONSOLE_H

#include <stdbool.h>

/* Whether getchar would not block, after waiting at most this long. A signal cuts the wait
 * short. */
bool os_console_has_input(int milliseconds);

/* Has the C library's wide characters read and write UTF-8, whatever the locale says. */
void os_console_use_utf8(void);

/* Calls the handler for every Ctrl-C, which also makes a blocked read fail. With NULL, Ctrl-C ends
 * the process. */
void os_console_on_interrupt(void (*handler)(int number));

/* Whether the window was resized, or the process resumed, since the last call. */
bool os_console_needs_redrawing(void);

#endif
