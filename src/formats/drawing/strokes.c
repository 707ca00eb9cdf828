#include "formats/drawing/strokes.h"

#include <math.h>

static Stroke stroke_of(const Summary *summary, const Bin *bin, size_t height)
{
    return (Stroke){ lround(summary_fraction(summary, bin->least) * (double)(height - 1)),
                     lround(summary_fraction(summary, bin->most) * (double)(height - 1)) };
}

static long nearest_dot(Stroke stroke, long dot)
{
    return MIN(MAX(dot, stroke.low), stroke.high);
}

size_t strokes_column(const Summary *summary, size_t width, size_t bin)
{
    return bin * (width - 1) / MAX(summary->size.width - 1, 1);
}

/* Draws a line between the nearest ends of two strokes, from strokes[0] to strokes[run]. */
static void join(Stroke *strokes, size_t run, Stroke before, Stroke after)
{
    long to = nearest_dot(after, before.low), from = nearest_dot(before, to);
    double rise = (double)(to - from);
    long steps = lround(MAX((double)run, fabs(rise)));
    for (long step = 0; step <= steps; step++) {
        double along = (double)step / (double)steps;
        Stroke *stroke = &strokes[lround(along * (double)run)];
        long dot = from + lround(along * rise);
        *stroke = (Stroke){ MIN(stroke->low, dot), MAX(stroke->high, dot) };
    }
}

void strokes_trace(const Summary *summary, size_t height, size_t width, Stroke *strokes)
{
    for (size_t x = 0; x < width; x++)
        strokes[x] = (Stroke){ INT32_MAX, -1 };
    for (size_t i = 0; i < summary->size.width; i++) {
        const Bin *bin = &summary->bins[i];
        if (!bin->finite)
            continue;
        size_t x = strokes_column(summary, width, i);
        strokes[x] = stroke_of(summary, bin, height);
        if (i && bin[-1].finite) {
            size_t left = strokes_column(summary, width, i - 1);
            join(&strokes[left], x - left, stroke_of(summary, &bin[-1], height), strokes[x]);
        }
    }
}
