#include "formats/terminal/show.h"

/* Rows that are left free for the title, the legend and the next prompt. */
#define SPARE_ROWS 4

static Ink choose_ink(bool is_terminal)
{
    const char *no_colour = getenv("NO_COLOR");
    return !is_terminal || (no_colour && *no_colour) ? INK_PLAIN : ink_of_terminal();
}

/* Prefers the size that the terminal reports, then the environment variable, then `usual`. */
static size_t choose_extent(size_t measured, const char *variable, size_t usual)
{
    enum { LEAST = 8 };
    const char *text = getenv(variable);
    size_t extent = measured || !text ? measured : strtoul(text, NULL, 10);
    return extent ? MIN(MAX(extent, LEAST), CANVAS_MOST_EXTENT) : usual;
}

static bool draw_picture(const Canvas *canvas, const Contents *contents, ImageSize size, Error *err)
{
    Graphics graphics = { .protocol = PROTOCOL_CELLS };
    if (canvas->ink != INK_PLAIN && !graphics_find(&graphics, err))
        return false;
    if (graphics.protocol != PROTOCOL_CELLS)
        return show_pixels(canvas, &graphics, contents, size, err);
    bool ok = show_picture(canvas, contents, size, err);
    if (ok && graphics.lacks_library)
        fputs("(" SIXEL_LIBRARY_HINT ")\n", canvas->out);
    return ok;
}

static bool draw(const Canvas *canvas, const Contents *contents, Error *err)
{
    ImageSize size;
    if (!contents->count) {
        fprintf(canvas->out, "%s  empty\n", contents->name.text);
        return true;
    }
    if (!pixels_check(contents, err))
        return false;
    return image_size_of(contents, &size) ? draw_picture(canvas, contents, size, err)
                                          : show_plot(canvas, contents, err);
}

bool show_contents(const Contents *contents, Error *err)
{
    FILE *out = stdout;
    OsTerminal terminal = os_file_terminal(out);
    Canvas canvas = { out, choose_extent(terminal.rows, "LINES", 24) - SPARE_ROWS,
                      choose_extent(terminal.columns, "COLUMNS", 80),
                      choose_ink(terminal.is_terminal) };
    bool ok = draw(&canvas, contents, err);
    const char *hint = pixels_shape_hint(contents);
    if (ok && hint)
        fprintf(out, "(%s)\n", hint);
    fflush(out);
    return ok;
}
