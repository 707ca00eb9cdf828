#include "window/terminal/screen.h"

#include "formats/terminal/escapes.h"
#include "os/clock.h"
#include "os/terminal.h"

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define GO_TO_ROW "\033[%zu;1H"
#define SCROLL_TOP_ROWS "\033[1;%zur"
#define SCROLL_ALL_ROWS "\033[r"
#define ERASE_BELOW "\033[J"
#define ERASE_ALL "\033[2J"
#define BEGIN_UPDATE "\033[?2026h" /* the terminal shows nothing new until the end */
#define END_UPDATE "\033[?2026l"
#define DELETE_KITTY_PICTURE "\033_Ga=d,d=I,i=%u,q=2\033\\"

/* These hide the cursor, and report the mouse's buttons and every movement, in decimal. */
#define MODES_ON "\033[?25l\033[?1000h\033[?1002h\033[?1003h\033[?1006h"
#define MODES_OFF "\033[?1016l\033[?1006l\033[?1003l\033[?1002l\033[?1000l\033[?25h"
/* The reply says whether the mouse's position comes in pixels from then on. */
#define TRY_MOUSE_IN_PIXELS "\033[?1016h\033[?1016$p"
#define CLEAR_STATUS_LINE "\033[9999;1H\033[K"
#define ASK_STATUS "\033[5n"
#define STATUS_REPLY "\033[0n"

void screen_set_title(Screen *screen, const char *title)
{
    snprintf(screen->status, sizeof screen->status, "%.120s  (Ctrl-D closes%s)", title,
             screen->graphics.lacks_library ? "; " SIXEL_LIBRARY_HINT : "");
    for (unsigned char *at = (unsigned char *)screen->status; *at; at++) {
        if (at[0] == 0xC2 && at[1] >= 0x80 && at[1] < 0xA0) /* a C1 control, in UTF-8 */
            at[0] = at[1] = ' ';
        if (*at < ' ' || *at == '\177')
            *at = ' ';
    }
}

static void update_undo(const Screen *screen)
{
    char undo[200];
    snprintf(undo, sizeof undo, MODES_OFF "%s%s",
             screen->text_rows ? INK_RESET SCROLL_ALL_ROWS CLEAR_STATUS_LINE : "",
             screen->terminal_answers ? ASK_STATUS : "");
    os_terminal_set_undo(undo, screen->terminal_answers ? STATUS_REPLY : "");
}

static bool send(Screen *screen)
{
    writer_add_text(&screen->output, ASK_ATTRIBUTES);
    update_undo(screen);
    bool ok = !screen->output.failed && os_terminal_write(writer_bytes(&screen->output));
    writer_truncate(&screen->output, 0);
    return ok;
}

bool screen_begin(Screen *screen)
{
    screen->text_rows = 0;
    screen->kitty_id = 0; /* an earlier picture stays, above what has been printed since */
    writer_add_text(&screen->output, MODES_ON);
    if (screen->graphics.protocol != PROTOCOL_CELLS)
        writer_add_text(&screen->output, TRY_MOUSE_IN_PIXELS);
    return send(screen);
}

void screen_expect_answers(Screen *screen, bool answers)
{
    screen->terminal_answers = answers;
    update_undo(screen);
}

bool screen_is_resized(const Screen *screen)
{
    OsTerminal now = os_file_terminal(stdout), then = screen->terminal;
    return screen->text_rows && (now.rows != then.rows || now.columns != then.columns ||
                                 now.height != then.height || now.width != then.width);
}

static size_t all_rows(const Screen *screen)
{
    enum { USUAL = 24, LEAST = 4 };
    return screen->terminal.rows ? MAX(screen->terminal.rows, LEAST) : USUAL;
}

/* The picture gets the window's size, or as much of it as leaves a fifth of the rows for text. In
 * characters it gets all the room there is. */
static void share_rows(Screen *screen)
{
    enum { USUAL_COLUMNS = 80, LEAST_TEXT_ROWS = 2, STATUS_ROWS = 1 };
    screen->terminal = os_file_terminal(stdout);
    size_t columns = screen->terminal.columns ? screen->terminal.columns : USUAL_COLUMNS;
    size_t rows = all_rows(screen) - STATUS_ROWS - MAX(all_rows(screen) / 5, LEAST_TEXT_ROWS);
    bool is_in_cells = screen->graphics.protocol == PROTOCOL_CELLS;
    screen->cell =
        is_in_cells ? (PixelSize){ 2, 1 } : graphics_cell(&screen->graphics, &screen->terminal);
    PixelSize room = graphics_room(&screen->graphics, screen->cell, rows, columns);
    bool fits = screen->wanted.height <= room.height && screen->wanted.width <= room.width;
    screen->box = fits && !is_in_cells ? screen->wanted : pixels_fit(screen->wanted, room);
    screen->text_rows =
        all_rows(screen) - STATUS_ROWS - divide_up(screen->box.height, screen->cell.height);
}

/* Scrolls the text, if need be, until the cursor is above the picture's rows. Earlier pixels are
 * scrolled right off the screen, with the text around them: kitty holds a picture still if it is
 * partly outside the scrolling region, and a resize leaves pieces of a sixel picture anywhere. */
static void make_room(Screen *screen, bool is_resized)
{
    bool has_debris = is_resized && screen->graphics.protocol == PROTOCOL_SIXEL;
    bool starts_at_top = has_debris || screen->graphics.protocol == PROTOCOL_KITTY;
    size_t count = all_rows(screen) - (starts_at_top ? 1 : screen->text_rows);
    writer_add_text(&screen->output, SAVE_CURSOR SCROLL_ALL_ROWS RESTORE_CURSOR ERASE_BELOW);
    for (size_t i = 0; i < count; i++)
        writer_add_text(&screen->output, "\033D"); /* down a row, in the same column */
    writer_format(&screen->output, "\033[%zuA%s", count, has_debris ? ERASE_ALL : "");
}

/* The status line is dim, and is cut off rather than wrapped. */
static void clear_picture(Screen *screen)
{
    writer_format(&screen->output,
                  GO_TO_ROW ERASE_BELOW GO_TO_ROW "\033[?7l\033[2m%s" INK_RESET "\033[?7h",
                  screen->text_rows + 1, all_rows(screen), screen->status);
}

static void add_colour(Screen *screen, InkLayer layer, const unsigned char *pixel, InkCode *current)
{
    InkCode code = ink_code(screen->ink, layer, (Colour){ { pixel[0], pixel[1], pixel[2] } });
    if (strcmp(code.text, current->text) != 0)
        writer_add_text(&screen->output, code.text);
    *current = code;
}

static void add_cells(Screen *screen)
{
    const Pixels *picture = &screen->picture;
    for (size_t y = 0; y < picture->size.height; y += 2) {
        InkCode upper = { "" }, lower = { "" };
        writer_format(&screen->output, GO_TO_ROW, screen->text_rows + 1 + y / 2);
        for (size_t x = 0; x < picture->size.width; x++) {
            add_colour(screen, INK_FOREGROUND, pixels_at(picture, y, x), &upper);
            if (y + 1 < picture->size.height)
                add_colour(screen, INK_BACKGROUND, pixels_at(picture, y + 1, x), &lower);
            writer_add_text(&screen->output, UPPER_HALF_BLOCK);
        }
        writer_add_text(&screen->output, INK_RESET);
    }
}

/* A kitty picture is deleted only once the next covers it, so two ids take turns. They come from
 * the clock, to spare the pictures that earlier windows left in this terminal. */
static bool add_pixels(Screen *screen)
{
    enum { ID_COUNT = 1 << 30 };
    uint32_t old_id = screen->kitty_id;
    if (screen->graphics.protocol == PROTOCOL_KITTY)
        screen->kitty_id = old_id ? old_id ^ 1 : 2 + (uint32_t)(os_nanoseconds() % ID_COUNT);
    Error ignored;
    writer_format(&screen->output, GO_TO_ROW, screen->text_rows + 1);
    bool ok = graphics_encode(&screen->graphics, &screen->picture, screen->kitty_id,
                              &screen->output, &ignored);
    if (old_id)
        writer_format(&screen->output, DELETE_KITTY_PICTURE, old_id);
    return ok;
}

bool screen_draw(Screen *screen, const Pixels *pixels)
{
    writer_add_text(&screen->output, BEGIN_UPDATE);
    PixelSize before = screen->picture.size;
    bool is_resized = screen_is_resized(screen);
    if (!screen->text_rows || is_resized) {
        share_rows(screen);
        make_room(screen, is_resized);
        before = (PixelSize){ 0 };
    }
    Error ignored;
    PixelSize size = pixels_fit(pixels->size, screen->box);
    if (!pixels_scale(pixels, size, &screen->picture, &ignored))
        return false;
    /* xterm scrolls a sixel picture with the text, which brings a strip of it to the cursor. */
    if (screen->graphics.protocol == PROTOCOL_SIXEL)
        writer_add_text(&screen->output, "\033[K");
    writer_add_text(&screen->output, SAVE_CURSOR SCROLL_ALL_ROWS INK_RESET);
    if (size.height != before.height || size.width != before.width)
        clear_picture(screen);
    if (screen->graphics.protocol == PROTOCOL_CELLS)
        add_cells(screen);
    else if (!add_pixels(screen))
        return false;
    writer_format(&screen->output, SCROLL_TOP_ROWS RESTORE_CURSOR END_UPDATE, screen->text_rows);
    return send(screen);
}

void screen_free(Screen *screen)
{
    pixels_free(&screen->picture);
    writer_free(&screen->output);
}
