/* What a window writes to the terminal.
 *
 * The picture and a status line are pinned to the bottom rows. The rows above them are a scrolling
 * region, in which the cursor stays. So whatever the script prints can be read beside the picture,
 * and reaches the scrollback as usual. */
#pragma once

#include "formats/terminal/graphics.h"
#include "formats/terminal/ink.h"

/* The owner sets the first five fields and zeroes the rest. */
typedef struct {
    Graphics graphics;
    Ink ink;
    PixelSize wanted; /* the window's size */
    char status[256];
    bool terminal_answers;

    OsTerminal terminal; /* as it was when the rows were shared out */
    size_t text_rows;    /* 0 until the first picture */
    PixelSize cell;      /* in the picture's pixels */
    PixelSize box;       /* the most that a picture takes */
    Pixels picture;      /* as it is on the screen */
    uint32_t kitty_id;   /* of that picture, or 0 */
    Writer output;
} Screen;

/* Sets the status line from a window's title, without any control characters in it. */
void screen_set_title(Screen *screen, const char *title);

/* These two write to the terminal, which must be held, and end with ASK_ATTRIBUTES. They keep its
 * undo text up to date, and return false if it has gone or memory runs out. */

/* Turns on the mouse's reports. Call it each time that the terminal is taken or resumed. */
bool screen_begin(Screen *screen);
bool screen_draw(Screen *screen, const Pixels *pixels);

/* Says whether the terminal answers questions. If so, restoring it waits for its last reply. */
void screen_expect_answers(Screen *screen, bool answers);
/* Returns whether the terminal's size has changed since a picture was drawn. */
bool screen_is_resized(const Screen *screen);

void screen_free(Screen *screen);
