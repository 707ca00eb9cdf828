#include "window/desktop/view.h"

#include "window/desktop/x11.h"

#define USUAL_REFRESH_RATE 60

bool view_open(View *view, PixelSize size, const char *title, Error *err)
{
    SDL_Rect whole = { 0, 0, (int)size.width, (int)size.height };
    SDL_Window *window = sdl.CreateWindow(title, SDL_WINDOWPOS_UNDEFINED, SDL_WINDOWPOS_UNDEFINED,
                                          whole.w, whole.h, SDL_WINDOW_RESIZABLE);
    if (!window)
        return FAIL(err, ERROR_SYSTEM, "cannot open a window: %s", sdl.GetError());
    *view = (View){ .window = window,
                    .id = sdl.GetWindowID(window),
                    .x11_number = x11_adopt_window(window, title),
                    .place = whole,
                    .needs_painting = true };
    return true;
}

void view_close(View *view)
{
    if (view->window)
        sdl.DestroyWindow(view->window);
    pixels_free(&view->blended);
    pixels_free(&view->reduced);
    *view = (View){ 0 };
}

uint64_t view_refresh_nanoseconds(const View *view)
{
    SDL_DisplayMode mode;
    bool is_known = !sdl.GetCurrentDisplayMode(sdl.GetWindowDisplayIndex(view->window), &mode) &&
                    mode.refresh_rate > 0;
    return 1000000000 / (uint64_t)(is_known ? mode.refresh_rate : USUAL_REFRESH_RATE);
}

/* Returns KEY_COUNT for a key that has no name in gpulua. */
static Key key_of(SDL_Keysym key)
{
    static const struct {
        SDL_Keycode code;
        Key key;
    } others[] = {
        { SDLK_LEFT, KEY_LEFT },      { SDLK_RIGHT, KEY_RIGHT },        { SDLK_UP, KEY_UP },
        { SDLK_DOWN, KEY_DOWN },      { SDLK_HOME, KEY_HOME },          { SDLK_END, KEY_END },
        { SDLK_PAGEUP, KEY_PAGE_UP }, { SDLK_PAGEDOWN, KEY_PAGE_DOWN }, { SDLK_INSERT, KEY_INSERT },
        { SDLK_KP_ENTER, KEY_ENTER }, { SDLK_LSHIFT, KEY_SHIFT },       { SDLK_RSHIFT, KEY_SHIFT },
        { SDLK_LCTRL, KEY_CTRL },     { SDLK_RCTRL, KEY_CTRL },         { SDLK_LALT, KEY_ALT },
        { SDLK_RALT, KEY_ALT },
    };
    if (key.sym > 0 && key.sym <= KEY_DELETE)
        return (Key)key.sym;
    if (key.sym >= SDLK_F1 && key.sym <= SDLK_F12)
        return (Key)(KEY_F1 + (key.sym - SDLK_F1));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (others[i].code == key.sym)
            return others[i].key;
    /* In a layout such as the Russian one, a letter's key has its name on a US keyboard. */
    if (key.scancode >= SDL_SCANCODE_A && key.scancode <= SDL_SCANCODE_Z)
        return (Key)('a' + (key.scancode - SDL_SCANCODE_A));
    return KEY_COUNT;
}

void view_report_mouse(const View *view, WindowInput *input)
{
    if (view->has_mouse)
        input_report_mouse(input, (view->mouse.x - view->place.x + 0.5) / view->place.w,
                           (view->mouse.y - view->place.y + 0.5) / view->place.h);
}

static void move_mouse(View *view, int x, int y, WindowInput *input)
{
    view->mouse = (SDL_Point){ x, y };
    view->has_mouse = true;
    view_report_mouse(view, input);
}

static void handle_button(View *view, const SDL_MouseButtonEvent *event, WindowInput *input)
{
    move_mouse(view, event->x, event->y, input);
    if (event->button >= SDL_BUTTON_LEFT && event->button <= SDL_BUTTON_RIGHT)
        input_report_key(input, (Key)(KEY_MOUSE_LEFT + (event->button - SDL_BUTTON_LEFT)),
                         event->state == SDL_PRESSED);
}

static void handle_key(const SDL_KeyboardEvent *event, WindowInput *input)
{
    Key key = key_of(event->keysym);
    if (key != KEY_COUNT)
        input_report_key(input, key, event->state == SDL_PRESSED);
}

static void handle_change(View *view, Uint8 change)
{
    view->wants_closing |= change == SDL_WINDOWEVENT_CLOSE;
    view->needs_painting |= change == SDL_WINDOWEVENT_EXPOSED ||
                            change == SDL_WINDOWEVENT_SIZE_CHANGED ||
                            change == SDL_WINDOWEVENT_MOVED; /* perhaps to a faster screen */
}

void view_handle(View *view, const SDL_Event *event, WindowInput *input)
{
    Uint32 type = event->type;
    char symbol = x11_shifted_symbol(event, view->x11_number);
    /* SDL_QUIT comes when a Wayland compositor goes away. */
    if (type == SDL_QUIT || (view->x11_number && x11_destroyed_window(event) == view->x11_number))
        view->wants_closing = true;
    else if (symbol)
        input_report_tap(input, (Key)symbol);
    else if (type == SDL_WINDOWEVENT && event->window.windowID == view->id)
        handle_change(view, event->window.event);
    else if ((type == SDL_KEYDOWN || type == SDL_KEYUP) && event->key.windowID == view->id)
        handle_key(&event->key, input);
    else if (type == SDL_MOUSEMOTION && event->motion.windowID == view->id)
        move_mouse(view, event->motion.x, event->motion.y, input);
    else if ((type == SDL_MOUSEBUTTONDOWN || type == SDL_MOUSEBUTTONUP) &&
             event->button.windowID == view->id)
        handle_button(view, &event->button, input);
    else if (type == SDL_MOUSEWHEEL && event->wheel.windowID == view->id)
        input_report_wheel(input, event->wheel.y);
}
