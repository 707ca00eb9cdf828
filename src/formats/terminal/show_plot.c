/* Line plots. A character holds 2 x 4 dots of Braille on a colour terminal, and one star
 * elsewhere. */
#include "formats/terminal/show.h"

#include "formats/drawing/strokes.h"

#include <math.h>
#include <string.h>

#define MOST_ROWS 16

typedef struct {
    const Canvas *canvas;
    Summary summary;
    AxisLabel top, bottom;
    int margin;                             /* the width of the longer label */
    size_t rows, columns;                   /* in characters */
    size_t across, down;                    /* the dots in one character */
    Stroke strokes[2 * CANVAS_MOST_EXTENT]; /* one for each column of dots */
    char axis[CANVAS_MOST_EXTENT];
} Plot;

static void trace(Plot *plot)
{
    const Summary *summary = &plot->summary;
    size_t width = plot->columns * plot->across;
    strokes_trace(summary, plot->rows * plot->down, width, plot->strokes);
    memset(plot->axis, '-', plot->columns);
    for (size_t i = 0; i < summary->size.width; i++)
        if (bin_mark(&summary->bins[i]))
            plot->axis[strokes_column(summary, width, i) / plot->across] =
                bin_mark(&summary->bins[i]);
}

/* Rows count upwards. The bits are those of a Braille character. */
static unsigned dots_of_cell(const Plot *plot, size_t row, size_t column)
{
    static const unsigned char bits[2][4] = { { 0x40, 0x04, 0x02, 0x01 },
                                              { 0x80, 0x20, 0x10, 0x08 } };
    unsigned dots = 0;
    for (size_t x = 0; x < plot->across; x++) {
        Stroke stroke = plot->strokes[column * plot->across + x];
        for (size_t y = 0; y < plot->down; y++) {
            long dot = (long)(row * plot->down + y);
            dots |= dot >= stroke.low && dot <= stroke.high ? bits[x][y] : 0;
        }
    }
    return dots;
}

static void draw_row(const Plot *plot, size_t row)
{
    FILE *out = plot->canvas->out;
    bool is_plain = plot->canvas->ink == INK_PLAIN;
    const char *label = row == plot->rows - 1 ? plot->top.text : row ? "" : plot->bottom.text;
    size_t end = plot->columns;
    while (end && !dots_of_cell(plot, row, end - 1))
        end--;
    fprintf(out, "%*s |%s", plot->margin, label, is_plain ? "" : "\033[36m");
    for (size_t column = 0; column < end; column++) {
        unsigned dots = dots_of_cell(plot, row, column);
        if (is_plain || !dots)
            fputc(dots ? '*' : ' ', out);
        else /* U+2800 plus the dots, in UTF-8 */
            fprintf(out, "\xe2%c%c", 0xa0 | dots >> 6, 0x80 | (dots & 0x3f));
    }
    fputs(is_plain ? "\n" : "\033[0m\n", out);
}

static void draw(const Plot *plot, size_t count)
{
    FILE *out = plot->canvas->out;
    for (size_t row = plot->rows; row--;)
        draw_row(plot, row);
    fprintf(out, "%*s +%.*s\n%*s  1", plot->margin, "", (int)plot->columns, plot->axis,
            plot->margin, "");
    if (count > 1)
        fprintf(out, "%*zu", (int)plot->columns - 1, count);
    fputc('\n', out);
}

static void add_labels(Plot *plot, const Type *dtype)
{
    const Bin *whole = &plot->summary.whole;
    if (whole->finite) {
        plot->top = canvas_label(dtype, whole->most);
        plot->bottom = canvas_label(dtype, whole->least);
    }
    plot->margin = (int)MAX(strlen(plot->top.text), strlen(plot->bottom.text));
    plot->rows = whole->least < whole->most ? MIN(plot->canvas->rows, MOST_ROWS) : 1;
}

/* The labels are known only after the array is read, so leave room for the longest possible. */
static size_t longest_label(const Type *dtype)
{
    double widest = type_is_float(dtype) ? -M_PI * 1e100 : -ldexp(1, 8 * (int)dtype->size);
    return strlen(canvas_label(dtype, widest).text);
}

bool show_plot(const Canvas *canvas, const Contents *contents, Error *err)
{
    enum { LEAST_COLUMNS = 4 };
    size_t margin = longest_label(contents->dtype) + strlen(" |");
    bool is_plain = canvas->ink == INK_PLAIN;
    Plot plot = { .canvas = canvas,
                  .columns = MAX(canvas->columns, margin + LEAST_COLUMNS) - margin,
                  .across = is_plain ? 1 : 2,
                  .down = is_plain ? 1 : 4 };
    size_t dots = plot.columns * plot.across;
    bool ok =
        summary_make(contents, (ImageSize){ 1, contents->count, 1 }, 1, dots, &plot.summary, err);
    if (ok) {
        add_labels(&plot, contents->dtype);
        trace(&plot);
        canvas_title(canvas, contents, &plot.summary.whole, (Tones){ 0 }, MARKS_ARE_LETTERS);
        draw(&plot, contents->count);
    }
    free(plot.summary.bins);
    return ok;
}
