/* What SDL leaves to its caller under X11. Xlib ends the process after any error, as when the
 * server goes away or another program destroys a window, and that would lose the script's arrays.
 * These functions are for the display thread, and do nothing on other window systems. */
#pragma once

#include "window/desktop/sdl.h"

/* From now on, this thread ignores the requests that the server refuses. If it loses the connection
 * it calls `on_loss`, which must not return. Other threads' errors are handled as before. Call this
 * once, after connecting. */
void x11_survive_errors(void (*on_loss)(void));

/* Returns the server's number for a new window, or 0. It also sets the title again, because in a
 * UTF-8 locale SDL gives it an encoding that other programs cannot read. */
unsigned long x11_adopt_window(SDL_Window *window, const char *title);
/* If the event says that a window was destroyed, returns its number, and otherwise 0. */
unsigned long x11_destroyed_window(const SDL_Event *event);
/* If the event says that Shift or AltGr and a key typed a symbol such as '!' in the window, returns
 * that, and otherwise 0. SDL would tell only through an input method, which swallows keys. */
char x11_shifted_symbol(const SDL_Event *event, unsigned long window);
