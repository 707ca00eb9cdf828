#include "window/terminal/presenter.h"

#include "os/clock.h"
#include "os/terminal.h"

#define MILLISECOND ((uint64_t)1000000)

enum {
    TICK_MILLISECONDS = 200,    /* for noticing a new size, or the end of a stop */
    ESCAPE_MILLISECONDS = 50,   /* after which a lone ESC is the key, and starts no sequence */
    ANSWER_MILLISECONDS = 5000, /* after which the answer to a frame counts as lost */
};

static void swap(Pixels *a, Pixels *b)
{
    Pixels first = *a;
    *a = *b;
    *b = first;
}

static void note_question(Presenter *self)
{
    self->unanswered++;
    self->asked_at = os_nanoseconds();
}

static bool begin(Presenter *self)
{
    self->reader.taken = self->reader.size = 0;
    self->unanswered = 0;
    events_release_buttons(&self->events);
    note_question(self);
    return screen_begin(&self->screen);
}

/* A terminal that does not answer is held back only by the speed at which it reads. */
static bool is_terminal_ready(Presenter *self)
{
    uint64_t waited = (os_nanoseconds() - self->asked_at) / MILLISECOND;
    if (!self->has_had_answer && waited > os_terminal_patience() / MILLISECOND)
        screen_expect_answers(&self->screen, false);
    if (waited > ANSWER_MILLISECONDS)
        self->unanswered = 0;
    return !self->unanswered || !self->screen.terminal_answers;
}

static bool draw_if_ready(Presenter *self)
{
    os_lock(&self->lock);
    if (self->has_newest)
        swap(&self->newest, &self->current);
    self->is_stale |= self->has_newest;
    self->has_newest = false;
    os_unlock(&self->lock);
    self->is_stale |= screen_is_resized(&self->screen);
    if (!self->is_stale || !is_terminal_ready(self))
        return true;
    self->is_stale = false;
    pixels_finish(&self->current);
    bool ok = screen_draw(&self->screen, &self->current);
    note_question(self);
    return ok;
}

static bool read_input(Presenter *self)
{
    int count = escapes_read(&self->reader);
    if (count > 0)
        self->read_at = os_nanoseconds();
    for (Escape escape; escapes_next(&self->reader, &escape);) {
        if (escape_is_attributes(&escape)) {
            self->unanswered -= self->unanswered > 0;
            self->has_had_answer = true;
            screen_expect_answers(&self->screen, true);
        } else {
            events_report(&self->events, &escape);
        }
    }
    if (bytes_are(escapes_rest(&self->reader), "\033") &&
        os_nanoseconds() - self->read_at >= ESCAPE_MILLISECONDS * MILLISECOND) {
        self->reader.taken++;
        events_report(&self->events, &(Escape){ .kind = ESCAPE_BYTE, .final = '\033' });
    }
    return count >= 0;
}

static void wait_for_news(Presenter *self)
{
    OsChannel channels[] = { self->from_script, os_terminal_input() };
    int timeout = escapes_rest(&self->reader).size ? ESCAPE_MILLISECONDS : TICK_MILLISECONDS;
    if (os_channel_wait(channels, os_terminal_is_held() ? 2 : 1, timeout) == 0) {
        os_channel_await(self->from_script, &(int){ -1 });
        self->is_notified = false;
    }
}

/* Returns false if the terminal has gone. */
static bool serve_once(Presenter *self)
{
    if (os_terminal_is_held())
        return read_input(self) && draw_if_ready(self);
    if (!os_terminal_resume())
        return true;
    self->is_stale = self->current.rgba.count > 0;
    return begin(self) && draw_if_ready(self);
}

static void *serve(void *argument)
{
    Presenter *self = argument;
    for (bool is_there = begin(self); is_there; wait_for_news(self)) {
        bool must_stop = self->must_stop; /* read first, since a last picture comes before it */
        is_there = serve_once(self);
        if (must_stop && (!os_terminal_is_held() || (!self->is_stale && is_terminal_ready(self))))
            return NULL;
    }
    input_report_closed(self->events.input);
    return NULL;
}

static void notify(Presenter *self)
{
    if (!atomic_exchange(&self->is_notified, true))
        os_channel_notify(self->to_thread, -1);
}

static void release_terminal(Presenter *self)
{
    os_terminal_give_back();
    os_channel_close(self->to_thread);
    os_channel_close(self->from_script);
}

bool presenter_start(Presenter *presenter, Error *err)
{
    fflush(stdout);
    if (!os_terminal_take(OS_TERMINAL_INPUT))
        return FAIL(err, ERROR_UNAVAILABLE,
                    "only a process in the terminal's foreground can draw a window in it");
    if (!os_channel_pair(&presenter->to_thread, &presenter->from_script, err)) {
        os_terminal_give_back();
        return false;
    }
    presenter->is_notified = presenter->must_stop = false;
    if (os_thread_start(&presenter->thread, 0, serve, presenter))
        return true;
    release_terminal(presenter);
    return FAIL(err, ERROR_SYSTEM, "cannot start a thread for the window");
}

void presenter_stop(Presenter *presenter)
{
    fflush(stdout);
    presenter->must_stop = true;
    notify(presenter);
    os_thread_join(presenter->thread);
    release_terminal(presenter);
    events_release_buttons(&presenter->events);
}

void presenter_offer(Presenter *presenter, Pixels *pixels)
{
    os_lock(&presenter->lock);
    swap(&presenter->newest, pixels);
    presenter->has_newest = true;
    os_unlock(&presenter->lock);
    notify(presenter);
}

void presenter_free(Presenter *presenter)
{
    screen_free(&presenter->screen);
    pixels_free(&presenter->newest);
    pixels_free(&presenter->current);
}
