#include "window/desktop/sdl.h"

#include "base/util.h"
#include "os/library.h"

Sdl sdl;

/* Left to choose, SDL would fall back to a driver that shows nothing, or that takes over the
 * console. So a driver is tried only if its variable is set. */
static const struct {
    const char *variable, *driver;
} displays[] = {
    { "SDL_VIDEODRIVER", NULL }, /* its value names the driver */
    { "DISPLAY", "x11" },
    { "WAYLAND_DISPLAY", "wayland" },
};

static const char *setting_of(size_t display)
{
    const char *value = getenv(displays[display].variable);
    return value && *value ? value : NULL;
}

bool sdl_has_display(void)
{
    for (size_t i = 0; i < COUNT_OF(displays); i++)
        if (setting_of(i))
            return true;
    return false;
}

bool sdl_load(Error *err)
{
#define AS_ENTRY(name) { "SDL_" #name, offsetof(Sdl, name) },
    static const OsEntryPoint entries[] = { SDL_FUNCTIONS(AS_ENTRY) };
    if (!os_library_load(SDL_LIBRARY, entries, COUNT_OF(entries), &sdl, err)) {
        error_prepend(err, "a window needs SDL2; install the package libsdl2-2.0-0, or set "
                           "GPULUA_WINDOW=terminal to draw in the terminal\n  ");
        return false;
    }
    /* SDL has one queue of events for the whole process, and each user would take the other's. */
    return !sdl.GetCurrentVideoDriver() ||
           FAIL(err, ERROR_UNAVAILABLE,
                "cannot open a window: this program already uses SDL for its own; draw the array "
                "there, or set GPULUA_WINDOW=terminal");
}

static bool start_driver(const char *driver)
{
    /* An X server takes pixels as they are. SDL would otherwise load OpenGL to pass them on. */
    sdl.SetHint("SDL_FRAMEBUFFER_ACCELERATION", strcmp(driver, "x11") ? "1" : "0");
    if (sdl.VideoInit(driver) != 0)
        return false;
    sdl.StopTextInput(); /* an input method would swallow keys */
    return true;
}

bool sdl_connect(Error *err)
{
    /* SDL's defaults suit a game that has the process and the screen to itself. */
    sdl.SetHint("SDL_NO_SIGNAL_HANDLERS", "1");
    sdl.SetHint("SDL_VIDEO_ALLOW_SCREENSAVER", "1");
    sdl.SetHint("SDL_VIDEO_X11_NET_WM_BYPASS_COMPOSITOR", "0");
    sdl.SetHint("SDL_MOUSE_FOCUS_CLICKTHROUGH", "1");
    sdl.SetHint("SDL_QUIT_ON_LAST_WINDOW_CLOSE", "0");

    error_set(err, ERROR_UNAVAILABLE, "there is no display: DISPLAY is not set");
    for (size_t i = 0; i < COUNT_OF(displays); i++) {
        if (!setting_of(i))
            continue;
        if (start_driver(displays[i].driver ? displays[i].driver : setting_of(i)))
            return true;
        error_set(err, ERROR_UNAVAILABLE, "cannot reach the display %s=%s (%s)",
                  displays[i].variable, setting_of(i), sdl.GetError());
    }
    return false;
}
