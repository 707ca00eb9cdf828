/* The thread that serves a window while it has the terminal. It reads the mouse and the keys, and
 * draws the newest picture.
 *
 * Each frame ends with a question, and the next is sent only when the answer is back. Writing alone
 * would not tell when the terminal is ready, because SSH buffers megabytes. So at most one frame is
 * on its way, and those that the script shows meanwhile are dropped. */
#pragma once

#include "os/channel.h"
#include "window/terminal/events.h"

/* The owner sets up `screen`, `events` and `lock`, and zeroes the rest. */
typedef struct {
    Screen screen;
    TerminalEvents events;

    OsMutex lock;
    Pixels newest; /* guarded by the lock, as is the next field */
    bool has_newest;

    OsThread thread;
    OsChannel to_thread, from_script;
    atomic_bool is_notified, must_stop;

    /* The rest is the thread's. */
    Pixels current;
    bool is_stale; /* `current` has yet to be drawn */
    EscapeReader reader;
    unsigned unanswered;
    bool has_had_answer;
    uint64_t asked_at, read_at;
} Presenter;

/* Takes the terminal, and starts the thread. The presenter must not move until it has stopped. */
bool presenter_start(Presenter *presenter, Error *err);
/* Draws the newest picture, ends the thread and gives the terminal back. */
void presenter_stop(Presenter *presenter);

/* Takes the pixels of pixels_capture, without waiting for the terminal, and leaves spare memory in
 * their place. */
void presenter_offer(Presenter *presenter, Pixels *pixels);

/* It must have stopped. */
void presenter_free(Presenter *presenter);
