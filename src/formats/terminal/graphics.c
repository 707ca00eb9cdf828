/* Each round of questions ends with ASK_ATTRIBUTES, which every terminal answers. So a question
 * that the terminal ignores costs no waiting. */
#include "formats/terminal/graphics.h"

#include "formats/terminal/escapes.h"
#include "os/channel.h"
#include "os/clock.h"
#include "os/terminal.h"
#include "os/thread.h"

/* A terminal that prints the question for kitty has it erased again. */
#define ASK_KITTY "\0337\033_Gi=31,s=1,v=1,a=q,t=d,f=24;AAAA\033\\\0338\033[K"
#define ASK_CELL_SIZE "\033[16t"
/* Some terminals without sixel take these for commands to scroll. */
#define ASK_SIXEL_LIMITS "\033[?1;1;0S\033[?2;1;0S"
#define ASK_FOR_MORE_COLOURS "\033[?1;3;256S"

enum { MOST_COLOURS = 256, SIXEL_HEIGHT = 6 };

typedef struct {
    Graphics graphics;
    bool has_kitty, has_sixel;
    EscapeReader reader;
    Writer typed; /* what the user typed meanwhile */
} Inquiry;

static void note_reply(Inquiry *inquiry, const Escape *reply)
{
    enum { SIXEL_ATTRIBUTE = 4, CELL_SIZE_REPORT = 6, COLOURS_ITEM = 1, SIZE_ITEM = 2 };
    const unsigned *numbers = reply->numbers;
    bool is_limit = reply->marker == '?' && reply->final == 'S';
    if (reply->kind == ESCAPE_STRING) {
        inquiry->has_kitty |= bytes_find(reply->text, ";OK") != NULL;
    } else if (escape_is_attributes(reply)) {
        for (size_t i = 1; i < reply->count; i++)
            inquiry->has_sixel |= numbers[i] == SIXEL_ATTRIBUTE;
    } else if (reply->final == 't' && numbers[0] == CELL_SIZE_REPORT) {
        inquiry->graphics.cell = (PixelSize){ numbers[1], numbers[2] };
    } else if (!is_limit) {
        writer_add(&inquiry->typed, reply->text);
    } else if (numbers[0] == COLOURS_ITEM && !numbers[1] && numbers[2] > 1) {
        inquiry->graphics.colours = MIN(numbers[2], MOST_COLOURS);
    } else if (numbers[0] == SIZE_ITEM && !numbers[1] && numbers[2] && numbers[3]) {
        inquiry->graphics.largest = (PixelSize){ numbers[3], numbers[2] };
    }
}

/* Returns whether the terminal answered in time. */
static bool ask(Inquiry *inquiry, const char *questions)
{
    OsChannel input = os_terminal_input();
    bool has_answered = false;
    os_terminal_set_undo("", "c");
    bool is_there = os_terminal_write(bytes_of(questions));
    uint64_t now = os_nanoseconds(), deadline = now + os_terminal_patience();
    for (; is_there && !has_answered && now < deadline; now = os_nanoseconds()) {
        os_channel_wait(&input, 1, (int)divide_up(deadline - now, 1000000));
        is_there = escapes_read(&inquiry->reader) >= 0 && os_terminal_is_held();
        for (Escape reply; escapes_next(&inquiry->reader, &reply);) {
            note_reply(inquiry, &reply);
            has_answered |= escape_is_attributes(&reply);
        }
    }
    os_terminal_set_undo("", "");
    return has_answered;
}

static bool term_starts_with(const char *prefix)
{
    const char *term = getenv("TERM");
    return term && starts_with(term, prefix);
}

static void ask_everything(Inquiry *inquiry)
{
    /* These two would take the question for kitty as a new title. */
    bool is_multiplexer = term_starts_with("screen") || term_starts_with("tmux");
    Graphics *graphics = &inquiry->graphics;
    graphics->answers = ask(inquiry, is_multiplexer ? ASK_CELL_SIZE ASK_ATTRIBUTES
                                                    : ASK_KITTY ASK_CELL_SIZE ASK_ATTRIBUTES);
    if (inquiry->has_kitty)
        graphics->protocol = PROTOCOL_KITTY;
    else if (inquiry->has_sixel)
        graphics->protocol = PROTOCOL_SIXEL;
    if (graphics->protocol == PROTOCOL_SIXEL && ask(inquiry, ASK_SIXEL_LIMITS ASK_ATTRIBUTES) &&
        graphics->colours < MOST_COLOURS)
        ask(inquiry, ASK_FOR_MORE_COLOURS ASK_ATTRIBUTES);
}

/* Returns false, and leaves `graphics` as it was, if the terminal cannot be asked at present. */
static bool inquire(Graphics *graphics)
{
    fflush(stdout);
    if (!os_terminal_take(OS_TERMINAL_INPUT))
        return false;
    Inquiry inquiry = { .graphics = *graphics };
    bool can_ask = os_channel_wait(&(OsChannel){ os_terminal_input() }, 1, 0) < 0;
    if (can_ask)
        ask_everything(&inquiry);
    os_terminal_give_back();
    Bytes typed = writer_bytes(&inquiry.typed);
    while (typed.size && os_file_terminal(stdin).is_terminal)
        ungetc((unsigned char)typed.data[--typed.size], stdin);
    writer_free(&inquiry.typed);
    *graphics = inquiry.graphics;
    return can_ask;
}

static Graphics remembered_answers(void)
{
    static OsMutex lock = OS_MUTEX_INIT;
    static Graphics graphics = { .colours = MOST_COLOURS };
    static bool has_asked;
    os_lock(&lock);
    has_asked = has_asked || inquire(&graphics);
    Graphics copy = graphics;
    os_unlock(&lock);
    return copy;
}

bool graphics_find(Graphics *out, Error *err)
{
    const char *wanted = getenv("GPULUA_GRAPHICS");
    *out = (Graphics){ .colours = MOST_COLOURS };
    if (!wanted || !*wanted)
        *out = remembered_answers();
    else if (!strcmp(wanted, "kitty"))
        out->protocol = PROTOCOL_KITTY;
    else if (!strcmp(wanted, "sixel"))
        out->protocol = PROTOCOL_SIXEL;
    else if (strcmp(wanted, "cells") != 0)
        return FAIL(err, ERROR_INVALID, "GPULUA_GRAPHICS must be kitty, sixel or cells, not '%s'",
                    wanted);
    out->lacks_library = out->protocol == PROTOCOL_SIXEL && !sixel_is_available();
    if (out->lacks_library)
        out->protocol = PROTOCOL_CELLS;
    return true;
}

PixelSize graphics_cell(const Graphics *graphics, const OsTerminal *terminal)
{
    const PixelSize usual = { 16, 8 }, most = { 256, 128 };
    PixelSize cell = graphics->cell;
    if (terminal->rows && terminal->columns && terminal->height >= terminal->rows)
        cell =
            (PixelSize){ terminal->height / terminal->rows, terminal->width / terminal->columns };
    bool is_believable =
        cell.height && cell.width && cell.height <= most.height && cell.width <= most.width;
    return is_believable ? cell : usual;
}

PixelSize graphics_room(const Graphics *graphics, PixelSize cell, size_t rows, size_t columns)
{
    enum { MOST_SIDE = 4096 };
    PixelSize room = { MIN(rows * cell.height, MOST_SIDE), MIN(columns * cell.width, MOST_SIDE) };
    if (graphics->largest.height)
        room = (PixelSize){ MIN(room.height, graphics->largest.height),
                            MIN(room.width, graphics->largest.width) };
    if (graphics->protocol == PROTOCOL_SIXEL && room.height > SIXEL_HEIGHT)
        room.height -= room.height % SIXEL_HEIGHT;
    return room;
}

bool graphics_encode(const Graphics *graphics, const Pixels *pixels, uint32_t id, Writer *out,
                     Error *err)
{
    PixelSize size = pixels->size;
    size_t count = size.height * size.width;
    /* libsixel misplaces a picture that is lower than one sixel, so that gets black rows. */
    if (graphics->protocol == PROTOCOL_SIXEL)
        size.height = MAX(size.height, SIXEL_HEIGHT);
    unsigned char *rgb = calloc(size.height * size.width, 3);
    if (!rgb)
        return FAIL_NO_MEMORY(err);
    for (size_t i = 0; i < count; i++)
        memcpy(rgb + 3 * i, pixels->rgba.items + PIXEL_BYTES * i, 3);
    bool ok = graphics->protocol == PROTOCOL_KITTY ? kitty_encode(rgb, size, id, out)
                                                   : sixel_write(rgb, size, graphics->colours, out);
    free(rgb);
    return (ok && !out->failed) || FAIL_NO_MEMORY(err);
}
