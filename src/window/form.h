/* The two forms of a window: on the desktop, and in the terminal. Only the script's thread calls a
 * form. A function that returns false or NULL has set `err`. */
#pragma once

#include "formats/contents.h"
#include "window/input.h"

typedef struct {
    size_t width, height; /* in pixels, and at least 1 */
    const char *title;    /* UTF-8; valid only during `open` */
    WindowInput *input;   /* where the form reports what the user does; valid until `close` ends */
} WindowRequest;

typedef struct {
    const char *name; /* what window.form gives */
    /* Returns the `self` of the other functions. */
    void *(*open)(const WindowRequest *request, Error *err);
    /* Draws whatever a:show() does, as large as fits, and waits so as to keep to the display's
     * rate. It keeps no pointer into `contents`. After a failure the last picture stays. */
    bool (*show)(void *self, const Contents *contents, Error *err);
    /* Reports the input that has come, without waiting. It is called before the script reads the
     * mouse or a key. It is NULL if a thread of the form's reports input as it comes. */
    void (*poll)(void *self);
    /* Frees `self`. It is called once, perhaps by a finaliser, so it never waits for a device. */
    void (*close)(void *self);
} WindowForm;

extern const WindowForm desktop_form, terminal_form;

/* These two decide between the forms. */

/* Whether the environment names a display. It loads nothing. */
bool display_is_named(void);
/* Whether the last attempt to reach it failed, or the connection has been lost. */
bool display_is_unreachable(void);
