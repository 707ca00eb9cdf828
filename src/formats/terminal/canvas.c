/* The labels and the title, which every kind of drawing has. */
#include "formats/terminal/show.h"

AxisLabel canvas_label(const Type *dtype, double value)
{
    AxisLabel label;
    snprintf(label.text, sizeof label.text, "%.*g", type_is_float(dtype) ? 6 : 15, value);
    return label;
}

/* Prints a part of the title, on a new line if it does not fit on this one. */
static void print_part(const Canvas *canvas, size_t *column, const char *part)
{
    bool fits = *column + 2 + strlen(part) <= canvas->columns;
    *column = (fits ? *column : 0) + 2 + strlen(part);
    fprintf(canvas->out, "%s  %s", fits ? "" : "\n", part);
}

static int print_count(FILE *out, size_t count, const char *what, const char *letter, Marks marks)
{
    return count
               ? fprintf(out, "  %zu %s (%s)", count, what, marks == MARKS_ARE_RED ? "red" : letter)
               : 0;
}

void canvas_title(const Canvas *canvas, const Contents *contents, const Bin *whole, Tones tones,
                  Marks marks)
{
    int length = fprintf(canvas->out, "%s", contents->name.text);
    if (whole->finite)
        length += fprintf(canvas->out, "  min %s  max %s",
                          canvas_label(contents->dtype, whole->least).text,
                          canvas_label(contents->dtype, whole->most).text);
    length += print_count(canvas->out, whole->nans, "NaN", "N", marks);
    length += print_count(canvas->out, whole->plus_infinities, "+inf", "^", marks);
    length += print_count(canvas->out, whole->minus_infinities, "-inf", "v", marks);
    size_t column = (size_t)length;
    if (tones.has_moved_white)
        print_part(canvas, &column, tones.white == UINT8_MAX ? "white 255" : "white 65535");
    if (tones.ignores_alpha)
        print_part(canvas, &column, "alpha 0, drawn opaque");
    fputc('\n', canvas->out);
}
