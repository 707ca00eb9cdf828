/* One SDL window: its events and its drawing. Only the display thread calls these functions. Those
 * that say "local" do not talk to the display, so they never block. */
#pragma once

#include "window/desktop/display.h"
#include "window/desktop/sdl.h"

/* A zeroed View is closed. */
typedef struct {
    SDL_Window *window;
    Uint32 id;
    unsigned long x11_number;
    SDL_Rect place; /* of the picture in the window */
    SDL_Point mouse;
    bool has_mouse;
    bool needs_painting;
    bool wants_closing;
    Pixels blended, reduced; /* scratch memory for painting */
} View;

/* Returns false, and sets `err`, if the display refuses. */
bool view_open(View *view, PixelSize size, const char *title, Error *err);
void view_close(View *view);

/* Returns the time between two refreshes of the window's screen. */
uint64_t view_refresh_nanoseconds(const View *view);

/* Local. Acts on the event if it is this view's, and reports the mouse and keys to `input`. */
void view_handle(View *view, const SDL_Event *event, WindowInput *input);
/* Local. Reports where the mouse is in the picture, which may have moved under it. */
void view_report_mouse(const View *view, WindowInput *input);

/* Local. Paints the frame over black in the middle of the window's surface, as large as fits. A
 * frame with no pixels leaves all of it black. Returns false if memory runs out. */
bool view_paint(View *view, Frame frame, SDL_Surface *surface);
