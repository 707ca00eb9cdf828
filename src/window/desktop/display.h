/* The display thread. It makes every call to SDL, for all the windows of the process. So a window
 * answers the user while the script computes, sleeps or waits at the prompt, and a display that
 * stalls or goes away holds up only that thread. It starts with the first window, and sleeps while
 * there is none. */
#pragma once

#include "formats/drawing/pixels.h"
#include "window/form.h"

typedef struct DesktopWindow DesktopWindow;

/* A picture in host memory: rows of red, green, blue and alpha. */
typedef struct {
    const unsigned char *rgba;
    PixelSize size;
} Frame;

typedef struct {
    PixelSize size;       /* of the window, which the user can change */
    uint64_t nanoseconds; /* between two refreshes of its screen */
} Viewport;

/* Returns once the window is on the screen. On failure it returns NULL, and sets `err`. */
DesktopWindow *display_open(const WindowRequest *request, Error *err);
/* Frees the window. Its frame and its input are not used after this returns. */
void display_close(DesktopWindow *window);

/* Fails if the connection to the display has been lost, or the last frame could not be drawn. */
bool display_viewport(DesktopWindow *window, Viewport *out, Error *err);
/* Replaces the picture, without waiting for it to be drawn. The frame's memory is borrowed until
 * the next call of this or of display_close returns. */
void display_present(DesktopWindow *window, Frame frame);
