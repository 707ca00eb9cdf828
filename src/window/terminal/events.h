/* Turns what the terminal sends into a window's mouse and keys. */
#pragma once

#include "formats/terminal/escapes.h"
#include "window/input.h"
#include "window/terminal/screen.h"

typedef struct {
    WindowInput *input;
    const Screen *screen;
    bool is_mouse_in_pixels; /* rather than in rows and columns */
} TerminalEvents;

/* Reports a key or a movement of the mouse, and ignores any other sequence. A terminal does not say
 * when a key is released, so each press is followed at once by its release. */
void events_report(TerminalEvents *events, const Escape *escape);

/* Reports the mouse's buttons as released, since their release will not be heard of. */
void events_release_buttons(const TerminalEvents *events);
