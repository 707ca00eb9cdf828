#include "window/input.h"

#include "os/clock.h"

#include <stdlib.h>

#define PRESS_LASTS_NANOSECONDS 100000000

typedef enum { PRESS_NONE, PRESS_IN_LAST_FRAME, PRESS_IN_THIS_FRAME } UnreadPress;

typedef struct {
    bool is_down;
    UnreadPress unread;
    uint64_t counts_until; /* for a press that has been read */
} KeyState;

struct WindowInput {
    OsMutex lock;
    KeyState keys[KEY_COUNT];
    MousePlace mouse;
    atomic_bool is_closed;
};

WindowInput *input_create(void)
{
    WindowInput *input = malloc(sizeof *input);
    if (input)
        *input = (WindowInput){ .lock = OS_MUTEX_INIT };
    return input;
}

void input_report_key(WindowInput *input, Key key, bool is_down)
{
    os_lock(&input->lock);
    KeyState *state = &input->keys[key];
    if (is_down && !state->is_down)
        state->unread = PRESS_IN_THIS_FRAME;
    state->is_down = is_down;
    os_unlock(&input->lock);
}

void input_report_tap(WindowInput *input, Key key)
{
    input_report_key(input, key, true);
    input_report_key(input, key, false);
}

void input_report_mouse(WindowInput *input, double across, double down)
{
    os_lock(&input->lock);
    input->mouse.across = across;
    input->mouse.down = down;
    os_unlock(&input->lock);
}

void input_report_wheel(WindowInput *input, int steps)
{
    os_lock(&input->lock);
    input->mouse.wheel += steps;
    os_unlock(&input->lock);
}

void input_report_closed(WindowInput *input)
{
    input->is_closed = true;
}

static bool counts_as_down(const KeyState *state)
{
    return state->is_down || state->unread || os_nanoseconds() < state->counts_until;
}

bool input_read_key(WindowInput *input, Key key)
{
    os_lock(&input->lock);
    KeyState *state = &input->keys[key];
    bool is_down = counts_as_down(state);
    if (state->unread && !state->is_down)
        state->counts_until = os_nanoseconds() + PRESS_LASTS_NANOSECONDS;
    state->unread = PRESS_NONE;
    os_unlock(&input->lock);
    return is_down;
}

bool input_peek_key(WindowInput *input, Key key)
{
    os_lock(&input->lock);
    bool is_down = counts_as_down(&input->keys[key]);
    os_unlock(&input->lock);
    return is_down;
}

void input_end_frame(WindowInput *input)
{
    os_lock(&input->lock);
    for (KeyState *state = input->keys; state < input->keys + KEY_COUNT; state++) {
        state->unread = state->unread == PRESS_IN_THIS_FRAME ? PRESS_IN_LAST_FRAME : PRESS_NONE;
        state->counts_until = 0;
    }
    os_unlock(&input->lock);
}

MousePlace input_mouse(WindowInput *input)
{
    os_lock(&input->lock);
    MousePlace mouse = input->mouse;
    os_unlock(&input->lock);
    return mouse;
}

bool input_is_closed(WindowInput *input)
{
    return input->is_closed;
}
