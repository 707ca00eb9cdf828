#include "window/desktop/x11.h"

#include "base/util.h"
#include "os/library.h"

#include <ctype.h>

/* No other file includes these, since Xlib's names clash with gpulua's. */
#include <SDL2/SDL_syswm.h>
#include <X11/Xutil.h>

typedef struct {
    __typeof__(XSetErrorHandler) *set_error_handler;
    __typeof__(XSetIOErrorHandler) *set_io_error_handler;
    __typeof__(Xutf8SetWMProperties) *set_properties;
    __typeof__(XLookupString) *lookup_string;
} Xlib;

static Xlib xlib;
static __typeof__(SDL_GetWindowWMInfo) *get_window_info;
static XErrorHandler previous_on_error;
static XIOErrorHandler previous_on_io_error;
static _Thread_local void (*on_own_loss)(void); /* set only on the display thread */

static int on_error(Display *display, XErrorEvent *event)
{
    return on_own_loss ? 0 : previous_on_error(display, event);
}

static int on_io_error(Display *display)
{
    if (on_own_loss)
        on_own_loss();
    return previous_on_io_error(display);
}

void x11_survive_errors(void (*on_loss)(void))
{
    static const OsEntryPoint entries[] = {
        { "XSetErrorHandler", offsetof(Xlib, set_error_handler) },
        { "XSetIOErrorHandler", offsetof(Xlib, set_io_error_handler) },
        { "Xutf8SetWMProperties", offsetof(Xlib, set_properties) },
        { "XLookupString", offsetof(Xlib, lookup_string) },
    };
    Error ignored; /* both libraries are loaded already */
    if (strcmp(sdl.GetCurrentVideoDriver(), "x11") != 0 ||
        !os_library_load("libX11.so.6", entries, COUNT_OF(entries), &xlib, &ignored) ||
        !os_library_load(SDL_LIBRARY, &(OsEntryPoint){ "SDL_GetWindowWMInfo", 0 }, 1,
                         &get_window_info, &ignored))
        return;
    on_own_loss = on_loss;
    previous_on_error = xlib.set_error_handler(on_error);
    previous_on_io_error = xlib.set_io_error_handler(on_io_error);
    sdl.EventState(SDL_SYSWMEVENT, SDL_ENABLE);
}

unsigned long x11_adopt_window(SDL_Window *window, const char *title)
{
    SDL_SysWMinfo info;
    SDL_VERSION(&info.version);
    if (!on_own_loss || !get_window_info(window, &info))
        return 0;
    xlib.set_properties(info.info.x11.display, info.info.x11.window, title, title, NULL, 0, NULL,
                        NULL, NULL);
    return info.info.x11.window;
}

static const XEvent *native_event(const SDL_Event *event, int type)
{
    if (event->type != SDL_SYSWMEVENT || event->syswm.msg->subsystem != SDL_SYSWM_X11)
        return NULL;
    const XEvent *native = &event->syswm.msg->msg.x11.event;
    return native->type == type ? native : NULL;
}

unsigned long x11_destroyed_window(const SDL_Event *event)
{
    const XEvent *native = native_event(event, DestroyNotify);
    return native ? native->xdestroywindow.window : 0;
}

char x11_shifted_symbol(const SDL_Event *event, unsigned long window)
{
    const unsigned shift_or_alt_gr = ShiftMask | Mod5Mask;
    const XEvent *native = native_event(event, KeyPress);
    if (!native || native->xkey.window != window || !(native->xkey.state & shift_or_alt_gr))
        return 0;
    XKeyEvent key = native->xkey;
    KeySym symbol = NoSymbol; /* an ASCII character's is its code */
    xlib.lookup_string(&key, (char[8]){ 0 }, 8, &symbol, NULL);
    return (char)(symbol > ' ' && symbol <= '~' && !isalpha((int)symbol) ? symbol : 0);
}
