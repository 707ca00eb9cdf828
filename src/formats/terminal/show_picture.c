/* Draws images and heat maps. A character is about twice as high as it is wide. In colour it shows
 * two square pixels, one above the other. In ASCII it is one tall pixel, and denser characters
 * stand for higher levels. */
#include "formats/terminal/show.h"

#include <math.h>

/* Plain shades leave out the space, so that a picture's edges show. */
static const char shades[] = ".,:-=+*#%@";

typedef struct {
    Colour colour;
    char shade;
    char mark; /* see bin_mark */
} Pixel;

typedef struct {
    const Canvas *canvas;
    Tones tones;
    Summary summary;
    size_t height, width; /* in pixels */
    bool is_heat_map;
    double typical; /* the average value, as a fraction of the range */
} Picture;

static char shade_of(double fraction)
{
    return shades[lround(fraction * (sizeof shades - 2))];
}

static Pixel heat_pixel(double fraction)
{
    return (Pixel){ colour_of_heat(fraction), shade_of(fraction), 0 };
}

static double typical_fraction(const Summary *summary)
{
    double sum = 0, count = 0;
    for (size_t i = 0; i < summary->size.height * summary->size.width; i++) {
        const Bin *bin = &summary->bins[i];
        if (bin->finite) {
            sum += summary_fraction(summary, bin->least) + summary_fraction(summary, bin->most);
            count += 2;
        }
    }
    return sum / MAX(count, 1);
}

static Pixel pixel_of_heat_map(const Picture *picture, const Bin *bin)
{
    if (bin_mark(bin))
        return (Pixel){ COLOUR_OF_MARKS, bin_mark(bin), bin_mark(bin) };
    return heat_pixel(heat_of_bin(&picture->summary, bin, picture->typical));
}

static Pixel pixel_of_image(const Picture *picture, const Bin *bins)
{
    size_t channels = picture->summary.size.channels;
    Pixel pixel = { .colour = colour_of_bins(bins, channels, picture->tones) };
    unsigned char grey;
    image_convert_pixel(&grey, 1, pixel.colour.rgb, 3);
    pixel.shade = shade_of((double)grey / UINT8_MAX);
    for (size_t c = 0; c < channels; c++)
        if (bin_mark(&bins[c]))
            pixel.shade = pixel.mark = bin_mark(&bins[c]);
    return pixel;
}

static Pixel pixel_at(const Picture *picture, size_t y, size_t x)
{
    ImageSize grid = picture->summary.size;
    const Bin *bin = summary_bin(&picture->summary, y * grid.height / picture->height,
                                 x * grid.width / picture->width);
    return picture->is_heat_map ? pixel_of_heat_map(picture, bin) : pixel_of_image(picture, bin);
}

static void set_colour(const Canvas *canvas, InkLayer layer, Colour colour)
{
    fputs(ink_code(canvas->ink, layer, colour).text, canvas->out);
}

/* `lower` is NULL in the last row of a picture of odd height, and in ASCII. */
static void draw_cell(const Canvas *canvas, const Pixel *upper, const Pixel *lower)
{
    const Pixel *marked = upper->mark ? upper : lower && lower->mark ? lower : NULL;
    if (canvas->ink == INK_PLAIN) {
        fputc(upper->shade, canvas->out);
    } else if (marked) {
        set_colour(canvas, INK_FOREGROUND, (Colour){ { 255, 255, 255 } });
        set_colour(canvas, INK_BACKGROUND, marked->colour);
        fprintf(canvas->out, "%c" INK_RESET, marked->mark);
    } else {
        set_colour(canvas, INK_FOREGROUND, upper->colour);
        if (lower)
            set_colour(canvas, INK_BACKGROUND, lower->colour);
        fputs(UPPER_HALF_BLOCK, canvas->out);
    }
}

static size_t pixels_per_cell(const Canvas *canvas)
{
    return canvas->ink == INK_PLAIN ? 1 : 2;
}

static const char *reset(const Canvas *canvas)
{
    return canvas->ink == INK_PLAIN ? "" : INK_RESET;
}

static void draw_pixels(const Picture *picture)
{
    const Canvas *canvas = picture->canvas;
    size_t stacked = pixels_per_cell(canvas);
    for (size_t y = 0; y < picture->height; y += stacked) {
        bool has_lower = stacked > 1 && y + 1 < picture->height;
        for (size_t x = 0; x < picture->width; x++) {
            Pixel upper = pixel_at(picture, y, x), lower = pixel_at(picture, y + has_lower, x);
            draw_cell(canvas, &upper, has_lower ? &lower : NULL);
        }
        fprintf(canvas->out, "%s\n", reset(canvas));
    }
}

void show_legend(const Canvas *canvas, const Type *dtype, const Bin *whole)
{
    if (whole->least >= whole->most)
        return;
    size_t steps = (sizeof shades - 1) * pixels_per_cell(canvas);
    fprintf(canvas->out, "%s ", canvas_label(dtype, whole->least).text);
    for (size_t i = 0; i < steps; i++) {
        Pixel pixel = heat_pixel((double)i / (double)(steps - 1));
        draw_cell(canvas, &pixel, &pixel);
    }
    fprintf(canvas->out, "%s %s\n", reset(canvas), canvas_label(dtype, whole->most).text);
}

/* Chooses the size in pixels. An image keeps its proportions. A heat map is stretched instead, if
 * its shorter side would otherwise lose elements that there is room for. */
static void fit(Picture *picture, ImageSize size)
{
    const Canvas *canvas = picture->canvas;
    double across = (double)canvas->columns / (double)size.width;
    double down = 2 * (double)canvas->rows / (double)size.height;
    double zoom = MIN(MIN(across, down), CANVAS_MOST_ZOOM);
    zoom = zoom > 1 ? floor(zoom) : zoom;
    size_t stacked = pixels_per_cell(canvas), room = canvas->rows * stacked;
    size_t least = picture->is_heat_map ? room : 1;
    picture->width = (size_t)lround((double)size.width * zoom);
    picture->height = (size_t)lround((double)(size.height * stacked) * zoom / 2);
    picture->width = MAX(picture->width, MIN(size.width, MIN(least, canvas->columns)));
    picture->height = MAX(picture->height, MIN(size.height, least));
}

bool show_picture(const Canvas *canvas, const Contents *contents, ImageSize size, Error *err)
{
    Picture picture = { .canvas = canvas };
    if (colours_are_heat(contents->dtype, size)) {
        picture.is_heat_map = true;
        size = (ImageSize){ size.height, size.width * size.channels, 1 };
    }
    fit(&picture, size);
    bool ok = summary_make(contents, size, picture.height, picture.width, &picture.summary, err) &&
              (picture.is_heat_map ||
               tones_choose(contents, size.channels, &picture.summary.whole, &picture.tones, err));
    if (ok) {
        picture.typical = picture.is_heat_map ? typical_fraction(&picture.summary) : 0;
        canvas_title(canvas, contents, &picture.summary.whole, picture.tones, MARKS_ARE_LETTERS);
        draw_pixels(&picture);
        if (picture.is_heat_map)
            show_legend(canvas, contents->dtype, &picture.summary.whole);
    }
    free(picture.summary.bins);
    return ok;
}
