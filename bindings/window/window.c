/* gpu.window. A window's user value is the table that window.mouse gives. It is always the same
 * table, so that a script may keep it in a local variable. */
#include "window/window.h"

#include "bindings/array/array.h"
#include "bindings/array/files.h"
#include "bindings/support/arguments.h"

typedef struct {
    Handle handle;
    LiveWindow window;
    bool has_hinted;
} WindowBox;

typedef struct {
    const char *name;
    Key key;
} NamedKey;

static const NamedKey named_keys[] = {
    { "space", KEY_SPACE },    { "enter", KEY_ENTER },
    { "return", KEY_ENTER },   { "escape", KEY_ESCAPE },
    { "tab", KEY_TAB },        { "backspace", KEY_BACKSPACE },
    { "delete", KEY_DELETE },  { "insert", KEY_INSERT },
    { "left", KEY_LEFT },      { "right", KEY_RIGHT },
    { "up", KEY_UP },          { "down", KEY_DOWN },
    { "home", KEY_HOME },      { "end", KEY_END },
    { "pageup", KEY_PAGE_UP }, { "pagedown", KEY_PAGE_DOWN },
    { "shift", KEY_SHIFT },    { "ctrl", KEY_CTRL },
    { "alt", KEY_ALT },        { "f1", KEY_F1 },
    { "f2", KEY_F1 + 1 },      { "f3", KEY_F1 + 2 },
    { "f4", KEY_F1 + 3 },      { "f5", KEY_F1 + 4 },
    { "f6", KEY_F1 + 5 },      { "f7", KEY_F1 + 6 },
    { "f8", KEY_F1 + 7 },      { "f9", KEY_F1 + 8 },
    { "f10", KEY_F1 + 9 },     { "f11", KEY_F1 + 10 },
    { "f12", KEY_F12 },
};

static const NamedKey buttons[] = { { "left", KEY_MOUSE_LEFT },
                                    { "middle", KEY_MOUSE_MIDDLE },
                                    { "right", KEY_MOUSE_RIGHT } };

static LiveWindow *check_window(lua_State *L)
{
    return &((WindowBox *)object_check(L, 1, CLASS_WINDOW))->window;
}

static void release(void *box)
{
    window_free(&((WindowBox *)box)->window);
}

static int l_mouse_tostring(lua_State *L)
{
    check_table(L, 1, "the mouse");
    lua_getfield(L, 1, "x");
    lua_getfield(L, 1, "y");
    lua_pushfstring(L, "mouse at (%d, %d)", (int)lua_tointeger(L, -2), (int)lua_tointeger(L, -1));
    for (size_t i = 0; i < COUNT_OF(buttons); i++) {
        lua_getfield(L, 1, buttons[i].name);
        bool is_down = lua_toboolean(L, -1);
        lua_pop(L, 1);
        lua_pushfstring(L, is_down ? ", %s button down" : "", buttons[i].name);
        lua_concat(L, 2);
    }
    return 1;
}

/* The table has all the fields that there are. */
static int l_mouse_index(lua_State *L)
{
    if (lua_type(L, 2) != LUA_TSTRING)
        return 0;
    raise_message(L, "the mouse has no field '%s'; it has x, y, left, middle, right and wheel",
                  lua_tostring(L, 2));
}

/* gpu.window(width, height [, { title = }]) -> window */
static int l_window(lua_State *L)
{
    static const char *const keys[] = { "title", NULL };
    check_argument_count(L, 3, "gpu.window(width, height [, options])");
    lua_settop(L, 3);
    size_t width = (size_t)check_integer(L, 1, "the width", 1, WINDOW_MOST_EXTENT);
    size_t height = (size_t)check_integer(L, 2, "the height", 1, WINDOW_MOST_EXTENT);
    check_options(L, 3, keys);
    const char *title = push_option(L, 3, "title") ? check_text(L, -1, "the title") : "gpulua";
    const Runtime *runtime = check_runtime(L);

    WindowBox *box = object_new(L, state_of(L), CLASS_WINDOW, sizeof *box, 1);
    lua_newtable(L);
    lua_newtable(L);
    register_functions(
        L, state_of(L),
        (luaL_Reg[]){ { "__tostring", l_mouse_tostring }, { "__index", l_mouse_index }, { 0 } });
    lua_setmetatable(L, -2);
    lua_setiuservalue(L, -2, 1);
    Error err;
    raise_unless(L, window_open(&box->window, runtime, (PixelSize){ height, width }, title, &err),
                 &err);
    handle_adopt(state_of(L), &box->handle, CLASS_WINDOW);
    return 1;
}

/* Pushes the mouse's table, brought up to date. */
static void push_mouse(lua_State *L, const LiveWindow *window, bool (*is_down)(WindowInput *, Key))
{
    WindowMouse mouse = window_mouse(window);
    lua_getiuservalue(L, 1, 1);
    set_integer_field(L, "x", mouse.x);
    set_integer_field(L, "y", mouse.y);
    lua_pushinteger(L, mouse.wheel);
    lua_setfield(L, -2, "wheel");
    for (size_t i = 0; i < COUNT_OF(buttons); i++) {
        lua_pushboolean(L, is_down(window->input, buttons[i].key));
        lua_setfield(L, -2, buttons[i].name);
    }
}

static int l_mouse(lua_State *L)
{
    LiveWindow *window = check_window(L);
    window_poll(window);
    push_mouse(L, window, input_read_key);
    return 1;
}

static void hint_at_shape_once(lua_State *L, const Contents *contents)
{
    WindowBox *box = lua_touserdata(L, 1);
    const char *hint = pixels_shape_hint(contents);
    if (!hint || box->has_hinted)
        return;
    box->has_hinted = true;
    send_warning(L, lua_pushfstring(L, "window:show was given %s; %s", contents->name.text, hint));
}

/* window:show(array) -> whether the window is still open */
static int l_show(lua_State *L)
{
    check_argument_count(L, 2, "window:show(array)");
    LiveWindow *window = check_window(L);
    Contents contents = check_contents(L, array_check_contiguous_copy(L, 2));
    Error err;
    if (window_poll(window))
        raise_unless(L, window_show(window, &contents, &err), &err);
    bool is_open = window_poll(window);
    push_mouse(L, window, input_peek_key);
    hint_at_shape_once(L, &contents);
    lua_pushboolean(L, is_open);
    return 1;
}

/* A capital letter is given as it is. */
static Key check_key(lua_State *L, int index)
{
    const char *name = check_text(L, index, "the key's name");
    if (name[0] >= ' ' && name[0] <= '~' && !name[1])
        return (Key)name[0];
    Nearest nearest = { .wanted = name };
    for (size_t i = 0; i < COUNT_OF(named_keys); i++) {
        if (!strcmp(name, named_keys[i].name))
            return named_keys[i].key;
        nearest_consider(&nearest, named_keys[i].name);
        if (!nearest.best && strlen(name) > 1 && starts_with(named_keys[i].name, name))
            nearest.best = named_keys[i].name;
    }
    raise_message(L, "there is no key called '%s'%s", name,
                  nearest.best ? nearest_hint(&nearest).text
                               : "; give one ASCII character, or a name such as 'space' or 'left'");
}

/* window:key(name) -> boolean */
static int l_key(lua_State *L)
{
    check_argument_count(L, 2, "window:key(name)");
    LiveWindow *window = check_window(L);
    Key key = check_key(L, 2);
    bool is_capital = key >= 'A' && key <= 'Z';
    bool is_down = window_poll(window) &&
                   input_read_key(window->input, is_capital ? key - 'A' + 'a' : key) &&
                   (!is_capital || input_read_key(window->input, KEY_SHIFT));
    lua_pushboolean(L, is_down);
    return 1;
}

static int l_close(lua_State *L)
{
    check_argument_count(L, 1, "window:close()");
    window_close(check_window(L));
    return 0;
}

static int l_closed(lua_State *L)
{
    lua_pushboolean(L, !window_poll(check_window(L)));
    return 1;
}

static int l_form(lua_State *L)
{
    lua_pushstring(L, check_window(L)->form->name);
    return 1;
}

static int l_tostring(lua_State *L)
{
    LiveWindow *window = check_window(L);
    lua_pushfstring(L, "%s window of %d x %d", window_poll(window) ? window->form->name : "closed",
                    (int)window->size.width, (int)window->size.height);
    return 1;
}

const Class window_class = {
    .name = "window",
    .methods =
        (const luaL_Reg[]){ { "show", l_show }, { "key", l_key }, { "close", l_close }, { 0 } },
    .properties =
        (const luaL_Reg[]){
            { "mouse", l_mouse }, { "closed", l_closed }, { "form", l_form }, { 0 } },
    .tostring = l_tostring,
    .release = release,
    .can_free = true,
};

const luaL_Reg window_functions[] = { { "window", l_window }, { 0 } };
