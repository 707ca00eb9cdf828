#include "window/window.h"

#include "core/gate/device.h"

static bool open_as(LiveWindow *window, const WindowForm *form, const WindowRequest *request,
                    Error *err)
{
    window->form = form;
    window->self = form->open(request, err);
    return window->self != NULL;
}

static bool fall_back(LiveWindow *window, const WindowRequest *request, const char *reason,
                      Error *err)
{
    bool ok = open_as(window, &terminal_form, request, err);
    if (!ok)
        error_prepend(err, "%s, and ", reason);
    return ok;
}

static bool open_chosen_form(LiveWindow *window, const Runtime *runtime,
                             const WindowRequest *request, Error *err)
{
    const char *wanted = getenv("GPULUA_WINDOW");
    if (wanted && !strcmp(wanted, "desktop"))
        return open_as(window, &desktop_form, request, err);
    if (wanted && !strcmp(wanted, "terminal"))
        return open_as(window, &terminal_form, request, err);
    if (wanted && *wanted)
        return FAIL(err, ERROR_INVALID, "GPULUA_WINDOW must be desktop or terminal, not '%s'",
                    wanted);

    if (!display_is_named())
        return fall_back(window, request, "there is no display", err);
    if (open_as(window, &desktop_form, request, err))
        return true;
    /* A shell that outlived its SSH connection, as under tmux, still names that one's display. */
    Error reason = *err;
    if (!display_is_unreachable() || !fall_back(window, request, reason.message, err))
        return false;
    error_append(&reason, "; using the terminal");
    if (runtime->options.notice)
        runtime->options.notice(runtime->options.backend.user, reason.message);
    return true;
}

bool window_open(LiveWindow *window, const Runtime *runtime, PixelSize size, const char *title,
                 Error *err)
{
    *window = (LiveWindow){ .input = input_create(), .size = size, .picture = size };
    if (!window->input)
        return FAIL_NO_MEMORY(err);
    WindowRequest request = { size.width, size.height, title, window->input };
    bool ok = open_chosen_form(window, runtime, &request, err);
    if (!ok)
        window_free(window);
    return ok;
}

void window_close(LiveWindow *window)
{
    if (window->self)
        window->form->close(window->self);
    window->self = NULL;
}

void window_free(LiveWindow *window)
{
    window_close(window);
    free(window->input);
    *window = (LiveWindow){ 0 };
}

bool window_poll(LiveWindow *window)
{
    if (window->self && window->form->poll)
        window->form->poll(window->self);
    if (input_is_closed(window->input))
        window_close(window);
    return window->self != NULL;
}

bool window_show(LiveWindow *window, const Contents *contents, Error *err)
{
    if (!pixels_check(contents, err) ||
        !device_forbid_capture(contents->stream->device, "show an array", err) ||
        !window->form->show(window->self, contents, err))
        return false;
    ImageSize size;
    bool is_plot = !image_size_of(contents, &size);
    window->picture = is_plot ? window->size : (PixelSize){ size.height, size.width };
    input_end_frame(window->input);
    return true;
}

static size_t pixel_at(double fraction, size_t extent)
{
    return fraction > 0 ? (size_t)MIN(fraction * (double)extent, (double)(extent - 1)) : 0;
}

WindowMouse window_mouse(const LiveWindow *window)
{
    MousePlace place = input_mouse(window->input);
    return (WindowMouse){ pixel_at(place.across, window->picture.width),
                          pixel_at(place.down, window->picture.height), place.wheel };
}
