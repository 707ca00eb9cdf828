/* A window in the terminal. Only one at a time has the terminal. */
#include "os/terminal.h"
#include "os/clock.h"
#include "window/form.h"
#include "window/terminal/leave.h"
#include "window/terminal/presenter.h"

#define FRAME_NANOSECONDS (1000000000 / 60)

typedef struct {
    Presenter presenter;
    Pixels pixels;
    uint64_t next_frame;
    unsigned fork_count; /* a forked child has no presenter's thread to stop */
} TerminalWindow;

static TerminalWindow *_Atomic on_screen;

bool terminal_window_is_up(void)
{
    return on_screen != NULL;
}

void terminal_window_leave(void)
{
    TerminalWindow *window = on_screen;
    if (window && window->fork_count == os_fork_count())
        presenter_stop(&window->presenter);
    on_screen = NULL;
}

/* os.exit does not close the window, and its last picture may be yet to be drawn. */
static void leave_at_exit(void)
{
    atexit(terminal_window_leave);
}

static bool enter(TerminalWindow *self, Error *err)
{
    static OsOnce once = OS_ONCE_INIT;
    TerminalWindow *holder = NULL;
    if (!atomic_compare_exchange_strong(&on_screen, &holder, self))
        return holder == self ||
               FAIL(err, ERROR_UNAVAILABLE,
                    "the terminal can show only one window at a time; free the other one first");
    self->fork_count = os_fork_count();
    if (!presenter_start(&self->presenter, err)) {
        on_screen = NULL;
        return false;
    }
    os_once(&once, leave_at_exit);
    return true;
}

static void close_window(void *window)
{
    TerminalWindow *self = window;
    if (on_screen == self)
        terminal_window_leave();
    presenter_free(&self->presenter);
    pixels_free(&self->pixels);
    free(self);
}

static bool describe_screen(const WindowRequest *request, Screen *screen, Error *err)
{
    screen->ink = ink_of_terminal();
    screen->wanted = (PixelSize){ request->height, request->width };
    if (!os_file_terminal(stdout).is_terminal)
        return FAIL(err, ERROR_UNAVAILABLE,
                    "a window cannot be drawn on standard output, which is not a terminal");
    if (screen->ink == INK_PLAIN)
        return FAIL(err, ERROR_UNAVAILABLE,
                    "a window cannot be drawn in a terminal whose TERM is dumb");
    os_terminal_discard_input(); /* the window would take it, and it would prevent asking */
    if (!graphics_find(&screen->graphics, err))
        return false;
    screen->terminal_answers = screen->graphics.answers;
    screen_set_title(screen, request->title);
    return true;
}

static void *open_window(const WindowRequest *request, Error *err)
{
    TerminalWindow *self = calloc(1, sizeof *self);
    if (!self) {
        (void)FAIL_NO_MEMORY(err);
        return NULL;
    }
    Presenter *presenter = &self->presenter;
    presenter->lock = (OsMutex)OS_MUTEX_INIT;
    presenter->events = (TerminalEvents){ .input = request->input, .screen = &presenter->screen };
    if (describe_screen(request, &presenter->screen, err) && enter(self, err))
        return self;
    close_window(self);
    return NULL;
}

static void keep_pace(TerminalWindow *self)
{
    uint64_t now = os_nanoseconds();
    if (now < self->next_frame)
        os_sleep(self->next_frame - now);
    self->next_frame = MAX(now, self->next_frame) + FRAME_NANOSECONDS;
}

/* Reducing the picture to the terminal's size is left to the presenter, which does it only for the
 * frames that it draws. */
static bool show(void *window, const Contents *contents, Error *err)
{
    const PixelSize most = { 4096, 4096 };
    TerminalWindow *self = window;
    if (!pixels_capture(contents, most, &self->pixels, err) || !enter(self, err))
        return false;
    presenter_offer(&self->presenter, &self->pixels);
    keep_pace(self);
    return true;
}

const WindowForm terminal_form = {
    .name = "terminal", .open = open_window, .show = show, .close = close_window
};
