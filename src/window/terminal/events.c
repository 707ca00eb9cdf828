#include "window/terminal/events.h"

enum { WITH_SHIFT = 1, WITH_ALT = 2, WITH_CTRL = 4 };

static void tap_with(WindowInput *input, Key key, unsigned modifiers)
{
    if (modifiers & WITH_SHIFT)
        input_report_tap(input, KEY_SHIFT);
    if (modifiers & WITH_ALT)
        input_report_tap(input, KEY_ALT);
    if (modifiers & WITH_CTRL)
        input_report_tap(input, KEY_CTRL);
    input_report_tap(input, key);
}

static void report_byte(WindowInput *input, unsigned char byte, unsigned modifiers)
{
    enum { CTRL_A = 1, CTRL_D = 4, CTRL_Z = 26, DEL = 127 };
    if (byte == CTRL_D)
        input_report_closed(input);
    else if (byte == '\r' || byte == '\n')
        tap_with(input, KEY_ENTER, modifiers);
    else if (byte == '\b' || byte == DEL)
        tap_with(input, KEY_BACKSPACE, modifiers);
    else if (byte >= 'A' && byte <= 'Z')
        tap_with(input, byte - 'A' + 'a', modifiers | WITH_SHIFT);
    else if (byte == KEY_TAB || byte == KEY_ESCAPE || (byte >= ' ' && byte < DEL))
        tap_with(input, byte, modifiers);
    else if (byte >= CTRL_A && byte <= CTRL_Z)
        tap_with(input, byte - CTRL_A + 'a', modifiers | WITH_CTRL);
}

/* Returns the key that xterm sends as this sequence, or 0. */
static Key key_of(const Escape *escape)
{
    static const Key by_letter['Z'] = {
        ['A'] = KEY_UP,     ['B'] = KEY_DOWN,   ['C'] = KEY_RIGHT, ['D'] = KEY_LEFT,
        ['F'] = KEY_END,    ['H'] = KEY_HOME,   ['P'] = KEY_F1,    ['Q'] = KEY_F1 + 1,
        ['R'] = KEY_F1 + 2, ['S'] = KEY_F1 + 3,
    };
    static const Key by_number[] = {
        [1] = KEY_HOME,    [2] = KEY_INSERT,    [3] = KEY_DELETE,   [4] = KEY_END,
        [5] = KEY_PAGE_UP, [6] = KEY_PAGE_DOWN, [7] = KEY_HOME,     [8] = KEY_END,
        [11] = KEY_F1,     [12] = KEY_F1 + 1,   [13] = KEY_F1 + 2,  [14] = KEY_F1 + 3,
        [15] = KEY_F1 + 4, [17] = KEY_F1 + 5,   [18] = KEY_F1 + 6,  [19] = KEY_F1 + 7,
        [20] = KEY_F1 + 8, [21] = KEY_F1 + 9,   [23] = KEY_F1 + 10, [24] = KEY_F12,
    };
    size_t letter = (unsigned char)escape->final, number = escape->numbers[0];
    if (letter == '~')
        return number < COUNT_OF(by_number) ? by_number[number] : 0;
    return letter < COUNT_OF(by_letter) ? by_letter[letter] : 0;
}

/* The column and the row count from 1. The mouse is taken to be in the middle of them. */
static void report_position(const TerminalEvents *events, unsigned column, unsigned row)
{
    const Screen *screen = events->screen;
    if (!screen->text_rows)
        return;
    PixelSize step = events->is_mouse_in_pixels ? (PixelSize){ 1, 1 } : screen->cell;
    double x = (column - 0.5) * (double)step.width;
    double y =
        (row - 0.5) * (double)step.height - (double)(screen->text_rows * screen->cell.height);
    input_report_mouse(events->input, x / (double)screen->picture.size.width,
                       y / (double)screen->picture.size.height);
}

/* report = ESC "[<" flags ";" column ";" row ("M" | "m"), where "m" is a release */
static void report_mouse(const TerminalEvents *events, const Escape *report)
{
    enum { BUTTON_BITS = 3, NO_BUTTON = 3, MOVED = 32, WHEEL = 64, OTHER_BUTTONS = 128 };
    unsigned flags = report->numbers[0], button = flags & BUTTON_BITS;
    if (flags >= OTHER_BUTTONS)
        return;
    report_position(events, report->numbers[1], report->numbers[2]);
    if (flags & WHEEL && button < 2)
        input_report_wheel(events->input, button ? -1 : 1);
    else if (!(flags & (WHEEL | MOVED)) && button != NO_BUTTON)
        input_report_key(events->input, KEY_MOUSE_LEFT + button, report->final == 'M');
}

void events_report(TerminalEvents *events, const Escape *escape)
{
    enum { MOUSE_IN_PIXELS_MODE = 1016, MODE_IS_SET = 1 };
    const unsigned *numbers = escape->numbers;
    if (escape->kind == ESCAPE_BYTE || escape->kind == ESCAPE_ALT)
        report_byte(events->input, (unsigned char)escape->final,
                    escape->kind == ESCAPE_ALT ? WITH_ALT : 0);
    else if (escape->marker == '<' && (escape->final == 'M' || escape->final == 'm'))
        report_mouse(events, escape);
    else if (escape->marker == '?' && escape->final == 'y' && numbers[0] == MOUSE_IN_PIXELS_MODE)
        events->is_mouse_in_pixels = numbers[1] == MODE_IS_SET;
    else if (!escape->marker && key_of(escape))
        tap_with(events->input, key_of(escape), numbers[1] ? numbers[1] - 1 : 0);
}

void events_release_buttons(const TerminalEvents *events)
{
    for (Key button = KEY_MOUSE_LEFT; button <= KEY_MOUSE_RIGHT; button++)
        input_report_key(events->input, button, false);
}
