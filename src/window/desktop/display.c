/* One lock guards all that the display thread shares with scripts. That thread never holds it while
 * it talks to the display, since such a call may never return. */
#include "window/desktop/display.h"

#include "os/channel.h"
#include "os/clock.h"
#include "os/signals.h"
#include "window/desktop/view.h"
#include "window/desktop/x11.h"

#include <utlist.h>

/* SDL cannot wait for its events and for a channel at once, so the thread looks this often. */
#define EVENT_MILLISECONDS 20
#define NANOSECONDS_PER_SECOND 1000000000ULL
#define OPENING_SECONDS 30
#define CLOSING_SECONDS 2

typedef enum { STAGE_WANTED, STAGE_OPEN, STAGE_FAILED } Stage;

struct DesktopWindow {
    DesktopWindow *next;
    _Atomic Stage stage;
    WindowInput *input; /* NULL once the script has let go; the thread then frees the window */
    Frame frame;
    bool is_frame_new;
    Viewport viewport;
    bool has_error;
    Error error; /* why the window could not be opened, or its last frame drawn */

    /* Only the display thread uses the rest. */
    View view;
    char title[];
};

static struct {
    OsMutex lock;
    DesktopWindow *windows;  /* scripts add to the front, and only the display thread removes */
    atomic_size_t abandoned; /* how many of them wait to be freed */
    bool is_started, is_connected;
    atomic_bool is_woken, is_lost, is_unreachable;
    OsChannel scripts_end, threads_end;
    OsThread thread;
} display = { .lock = OS_MUTEX_INIT };

/* The display thread. */

/* Xlib cannot go on after it has lost its connection, so the thread stays here for good. */
static _Noreturn void on_loss(void)
{
    display.is_unreachable = true;
    display.is_lost = true;
    for (;;)
        os_sleep(NANOSECONDS_PER_SECOND * 3600);
}

/* The connection then stays open. An X server that loses its last client restarts, and would refuse
 * the next window meanwhile. */
static bool connect_once(Error *err)
{
    if (display.is_connected)
        return true;
    display.is_unreachable = false;
    if (!sdl_load(err))
        return false;
    display.is_connected = sdl_connect(err);
    display.is_unreachable = !display.is_connected;
    if (display.is_connected)
        x11_survive_errors(on_loss);
    return display.is_connected;
}

static void paint(DesktopWindow *window)
{
    View *view = &window->view;
    SDL_Surface *surface = sdl.GetWindowSurface(view->window);
    uint64_t nanoseconds = view_refresh_nanoseconds(view);
    view->needs_painting = false;

    os_lock(&display.lock);
    window->is_frame_new = false;
    window->viewport.nanoseconds = nanoseconds;
    if (surface)
        window->viewport.size = (PixelSize){ (size_t)surface->h, (size_t)surface->w };
    bool ok = surface && view_paint(view, window->frame, surface);
    if (!ok)
        error_set(&window->error, ERROR_SYSTEM, "cannot draw in the window: %s",
                  surface ? "out of host memory" : sdl.GetError());
    window->has_error = !ok;
    if (window->input)
        view_report_mouse(view, window->input);
    os_unlock(&display.lock);

    if (ok)
        sdl.UpdateWindowSurface(view->window);
}

static void open_window(DesktopWindow *window)
{
    bool ok = connect_once(&window->error) &&
              view_open(&window->view, window->viewport.size, window->title, &window->error);
    if (ok)
        paint(window);
    window->stage = ok ? STAGE_OPEN : STAGE_FAILED;
}

static void free_window(DesktopWindow *window)
{
    view_close(&window->view);
    os_lock(&display.lock);
    LL_DELETE(display.windows, window);
    os_unlock(&display.lock);
    free(window);
    display.abandoned--;
}

static void serve_window(DesktopWindow *window)
{
    View *view = &window->view;
    os_lock(&display.lock);
    bool is_abandoned = !window->input;
    view->needs_painting |= window->is_frame_new;
    if (view->wants_closing && window->input)
        input_report_closed(window->input);
    os_unlock(&display.lock);

    if (is_abandoned)
        free_window(window);
    else if (window->stage == STAGE_WANTED)
        open_window(window);
    else if (view->wants_closing)
        view_close(view);
    else if (view->window && view->needs_painting)
        paint(window);
}

static void handle_events(void)
{
    for (SDL_Event event; display.is_connected && sdl.PollEvent(&event);) {
        os_lock(&display.lock);
        for (DesktopWindow *window = display.windows; window; window = window->next)
            if (window->input && window->view.window)
                view_handle(&window->view, &event, window->input);
        os_unlock(&display.lock);
    }
}

static DesktopWindow *first_window(void)
{
    os_lock(&display.lock);
    DesktopWindow *first = display.windows;
    os_unlock(&display.lock);
    return first;
}

static void *run(void *unused)
{
    os_signal_block_broken_pipes(); /* a write to a display that has gone must not end the process
                                     */
    for (;;) {
        if (os_channel_wait(&display.threads_end, 1, first_window() ? EVENT_MILLISECONDS : -1) == 0)
            os_channel_await(display.threads_end, &(int){ -1 });
        display.is_woken = false;
        handle_events();
        for (DesktopWindow *window = first_window(), *next; window; window = next) {
            next = window->next;
            serve_window(window);
        }
    }
    return unused;
}

/* The scripts' threads. */

static bool start_once(Error *err)
{
    if (display.is_started)
        return true;
    if (!os_channel_pair(&display.scripts_end, &display.threads_end, err))
        return false;
    display.is_started = os_thread_start(&display.thread, 0, run, NULL);
    if (display.is_started)
        return true;
    os_channel_close(display.scripts_end);
    os_channel_close(display.threads_end);
    return FAIL(err, ERROR_SYSTEM, "cannot open a window: the system refused a new thread");
}

/* At most one notification is on its way, so that this cannot block if the thread is held up. */
static void wake(void)
{
    if (!atomic_exchange(&display.is_woken, true))
        os_channel_notify(display.scripts_end, -1);
}

/* Sleeps for a moment. Returns false instead if waiting any longer for the thread is in vain. */
static bool keep_waiting(uint64_t since, uint64_t most_seconds)
{
    if (display.is_lost || os_nanoseconds() - since > most_seconds * NANOSECONDS_PER_SECOND)
        return false;
    os_sleep(NANOSECONDS_PER_SECOND / 1000);
    return true;
}

static bool check_connection(Error *err)
{
    return !display.is_lost || FAIL(err, ERROR_SYSTEM, "the connection to the display was lost");
}

bool display_is_named(void)
{
    return sdl_has_display();
}

bool display_is_unreachable(void)
{
    return display.is_unreachable;
}

static bool await_opening(const DesktopWindow *window, Error *err)
{
    uint64_t since = os_nanoseconds();
    while (window->stage == STAGE_WANTED)
        if (!keep_waiting(since, OPENING_SECONDS))
            return check_connection(err) &&
                   FAIL(err, ERROR_SYSTEM,
                        "cannot open a window: the display did not answer within %d seconds",
                        OPENING_SECONDS);
    if (window->stage == STAGE_FAILED)
        *err = window->error;
    return window->stage == STAGE_OPEN;
}

static bool add_window(DesktopWindow *window, Error *err)
{
    os_lock(&display.lock);
    bool ok = check_connection(err) && start_once(err);
    if (ok)
        LL_PREPEND(display.windows, window);
    os_unlock(&display.lock);
    return ok;
}

DesktopWindow *display_open(const WindowRequest *request, Error *err)
{
    size_t title_size = strlen(request->title) + 1;
    DesktopWindow *window = calloc(1, sizeof *window + title_size);
    if (!window) {
        (void)FAIL_NO_MEMORY(err);
        return NULL;
    }
    window->input = request->input;
    window->viewport.size = (PixelSize){ request->height, request->width };
    memcpy(window->title, request->title, title_size);
    if (!add_window(window, err)) {
        free(window);
        return NULL;
    }
    wake();
    if (await_opening(window, err))
        return window;
    display_close(window);
    return NULL;
}

void display_close(DesktopWindow *window)
{
    os_lock(&display.lock);
    window->input = NULL;
    window->frame = (Frame){ 0 };
    display.abandoned++;
    os_unlock(&display.lock);
    wake();
    for (uint64_t since = os_nanoseconds(); display.abandoned;)
        if (!keep_waiting(since, CLOSING_SECONDS))
            return;
}

bool display_viewport(DesktopWindow *window, Viewport *out, Error *err)
{
    os_lock(&display.lock);
    *out = window->viewport;
    bool has_error = window->has_error;
    if (has_error)
        *err = window->error;
    window->has_error = false;
    os_unlock(&display.lock);
    return check_connection(err) && !has_error;
}

void display_present(DesktopWindow *window, Frame frame)
{
    os_lock(&display.lock);
    window->frame = frame;
    window->is_frame_new = true;
    os_unlock(&display.lock);
    wake();
}
