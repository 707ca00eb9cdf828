/* A window that shows arrays, and reports the mouse and keys. It is on the desktop if there is a
 * display, and otherwise in the terminal. A function that returns false has set `err`. */
#pragma once

#include "formats/drawing/pixels.h"
#include "window/form.h"

#define WINDOW_MOST_EXTENT 16384

/* A zeroed LiveWindow owns nothing. */
typedef struct {
    const WindowForm *form;
    void *self; /* the form's; NULL once the window is closed */
    WindowInput *input;
    PixelSize size;    /* as it was asked for */
    PixelSize picture; /* what the mouse's coordinates refer to */
} LiveWindow;

/* The title is copied. The runtime gets a notice if a display is named but cannot be reached. After
 * a failure the window owns nothing. */
bool window_open(LiveWindow *window, const Runtime *runtime, PixelSize size, const char *title,
                 Error *err);
/* Takes the window off the screen. The other functions can still be called. */
void window_close(LiveWindow *window);
/* Closes the window, and releases all that it owns. */
void window_free(LiveWindow *window);

/* Brings the input up to date, and returns false if the window has been closed. It cannot fail. */
bool window_poll(LiveWindow *window);

/* Draws the contents in a window that is not closed, and waits for the next frame's turn. After a
 * failure the last picture stays. */
bool window_show(LiveWindow *window, const Contents *contents, Error *err);

typedef struct {
    size_t x, y; /* 0-based, and always inside the picture */
    int64_t wheel;
} WindowMouse;

WindowMouse window_mouse(const LiveWindow *window);
