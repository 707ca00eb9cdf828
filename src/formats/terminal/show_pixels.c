/* Draws images and heat maps in real pixels. */
#include "formats/terminal/show.h"

#include "os/terminal.h"

/* A small picture is enlarged by a whole factor. So is the short side of a heat map, further, if it
 * would be thinner than a line of text. */
static PixelSize enlarged(PixelSize size, PixelSize room, PixelSize cell, bool is_heat_map)
{
    PixelSize most = { room.height / size.height, room.width / size.width };
    size_t zoom = MIN(MIN(most.height, most.width), CANVAS_MOST_ZOOM * cell.width);
    size_t least = is_heat_map ? cell.height : 1;
    return (PixelSize){ size.height * MIN(MAX(zoom, divide_up(least, size.height)), most.height),
                        size.width * MIN(MAX(zoom, divide_up(least, size.width)), most.width) };
}

/* A terminal that is left inside a picture would swallow whatever is printed next. */
static void write_picture(const Canvas *canvas, Bytes picture)
{
    fflush(canvas->out);
    if (!os_terminal_take(OS_TERMINAL_OUTPUT)) {
        fwrite(picture.data, 1, picture.size, canvas->out);
        return;
    }
    os_terminal_set_undo("\033\\\n", "");
    os_terminal_write(picture);
    os_terminal_set_undo("", "");
    os_terminal_give_back();
}

bool show_pixels(const Canvas *canvas, const Graphics *graphics, const Contents *contents,
                 ImageSize size, Error *err)
{
    OsTerminal terminal = os_file_terminal(canvas->out);
    PixelSize cell = graphics_cell(graphics, &terminal);
    PixelSize room = graphics_room(graphics, cell, canvas->rows, canvas->columns);
    bool is_heat_map = colours_are_heat(contents->dtype, size);
    Pixels pixels = { 0 }, shown = { 0 };
    Writer picture = { 0 };
    bool ok =
        pixels_draw(contents, room, &pixels, err) &&
        (contents->dtype->kind != TYPE_UINT8 || summary_whole(contents, &pixels.whole, err)) &&
        pixels_scale(&pixels, enlarged(pixels.size, room, cell, is_heat_map), &shown, err) &&
        graphics_encode(graphics, &shown, 0, &picture, err);
    if (ok) {
        canvas_title(canvas, contents, &pixels.whole, pixels.tones, MARKS_ARE_RED);
        write_picture(canvas, writer_bytes(&picture));
        fputc('\n', canvas->out);
        if (is_heat_map)
            show_legend(canvas, contents->dtype, &pixels.whole);
    }
    writer_free(&picture);
    pixels_free(&shown);
    pixels_free(&pixels);
    return ok;
}
