/* The labels and the title, which every kind of drawing has. */
#include "formats/terminal/show.h"

AxisLabel canvas_label(const Type *dtype, double value)
{
    AxisLabel label;
    snprintf(label.text, sizeof label.text, "%.*g", type_is_float(dtype) ? 6 : 15, value);
    return label;
}

static void print_count(FILE *out, size_t count, const char *what, const char *letter, Marks marks)
{
    if (count)
        fprintf(out, "  %zu %s (%s)", count, what, marks == MARKS_ARE_RED ? "red" : letter);
}

void canvas_title(const Canvas *canvas, const Contents *contents, const Bin *whole, Marks marks)
{
    fputs(contents->name.text, canvas->out);
    if (whole->finite)
        fprintf(canvas->out, "  min %s  max %s", canvas_label(contents->dtype, whole->least).text,
                canvas_label(contents->dtype, whole->most).text);
    print_count(canvas->out, whole->nans, "NaN", "N", marks);
    print_count(canvas->out, whole->plus_infinities, "+inf", "^", marks);
    print_count(canvas->out, whole->minus_infinities, "-inf", "v", marks);
    fputc('\n', canvas->out);
}
