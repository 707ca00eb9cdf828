/* Lets something else, such as the REPL's prompt, have the terminal while a window is open in it.
 */
#pragma once

#include <stdbool.h>

/* Returns whether a window has the terminal. */
bool terminal_window_is_up(void);

/* If a window has the terminal, draws its newest picture, restores the terminal and puts the cursor
 * under the picture. The window's next `show` takes the terminal again. Call it on the thread that
 * uses the window. */
void terminal_window_leave(void);
