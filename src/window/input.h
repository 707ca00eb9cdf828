/* The state of one window's mouse and keys. The window's form reports what the user does, and the
 * script reads it. Any thread may call these functions. */
#pragma once

#include "os/thread.h"

/* A key that types a printable ASCII character is that character, with letters in lower case. The
 * mouse's buttons count as keys. */
typedef enum {
    KEY_BACKSPACE = '\b',
    KEY_TAB = '\t',
    KEY_ENTER = '\r',
    KEY_ESCAPE = 27,
    KEY_SPACE = ' ',
    KEY_DELETE = 127,
    KEY_LEFT,
    KEY_RIGHT,
    KEY_UP,
    KEY_DOWN,
    KEY_HOME,
    KEY_END,
    KEY_PAGE_UP,
    KEY_PAGE_DOWN,
    KEY_INSERT,
    KEY_SHIFT,
    KEY_CTRL,
    KEY_ALT,
    KEY_F1,
    KEY_F12 = KEY_F1 + 11,
    KEY_MOUSE_LEFT,
    KEY_MOUSE_MIDDLE,
    KEY_MOUSE_RIGHT,
    KEY_COUNT,
} Key;

typedef struct WindowInput WindowInput;

/* A press is remembered until the script has had a frame in which to see it. */
void input_report_key(WindowInput *input, Key key, bool is_down);
/* Reports a press and at once its release, for a form that will not learn of the release. */
void input_report_tap(WindowInput *input, Key key);
/* The position is a fraction of the picture's width and height, from its top left corner. Outside
 * 0 to 1, it counts as on the nearest edge. */
void input_report_mouse(WindowInput *input, double across, double down);
/* The steps are positive away from the user. */
void input_report_wheel(WindowInput *input, int steps);
/* The user has closed the window. */
void input_report_closed(WindowInput *input);

/* The rest is for the window that owns the input. */

/* Returns NULL if memory runs out. Release the result with free. */
WindowInput *input_create(void);

/* Returns whether the key is down, or was pressed and released since it was last read. Such a press
 * counts for the rest of the frame, or for a tenth of a second if that is less. */
bool input_read_key(WindowInput *input, Key key);
/* Returns the same, but leaves a press for input_read_key to find. */
bool input_peek_key(WindowInput *input, Key key);
/* Forgets the presses that have been read, and those that went unread for a whole frame. */
void input_end_frame(WindowInput *input);

typedef struct {
    double across, down; /* as last reported */
    int64_t wheel;       /* the sum of its steps */
} MousePlace;

MousePlace input_mouse(WindowInput *input);
bool input_is_closed(WindowInput *input);
