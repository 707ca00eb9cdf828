#include "formats/terminal/ink.h"

static bool variable_is(const char *name, const char *value)
{
    const char *actual = getenv(name);
    return actual && !strcmp(actual, value);
}

Ink ink_of_terminal(void)
{
    if (variable_is("TERM", "dumb"))
        return INK_PLAIN;
    return variable_is("COLORTERM", "truecolor") || variable_is("COLORTERM", "24bit")
               ? INK_TRUE_COLOUR
               : INK_256_COLOURS;
}

/* The 256 colours end in a cube with the levels 0, 95, 135 ... 255, and the greys 8, 18 ... 238. */
static int palette_index(const unsigned char *rgb)
{
    enum { FIRST_OF_CUBE = 16, FIRST_GREY = 232, GREYS = 24 };
    int grey = MIN(MAX((rgb[0] + rgb[1] + rgb[2]) / 3 - 3, 0) / 10, GREYS - 1);
    int cube = 0, cube_error = 0, grey_error = 0;
    for (size_t c = 0; c < 3; c++) {
        int step = rgb[c] < 48 ? 0 : MAX((rgb[c] - 35) / 40, 1);
        cube = cube * 6 + step;
        cube_error += abs(rgb[c] - (step ? 55 + 40 * step : 0));
        grey_error += abs(rgb[c] - (8 + 10 * grey));
    }
    return grey_error < cube_error ? FIRST_GREY + grey : FIRST_OF_CUBE + cube;
}

InkCode ink_code(Ink ink, InkLayer layer, Colour colour)
{
    const unsigned char *rgb = colour.rgb;
    InkCode code;
    if (ink == INK_TRUE_COLOUR)
        snprintf(code.text, sizeof code.text, "\033[%d;2;%d;%d;%dm", layer, rgb[0], rgb[1], rgb[2]);
    else
        snprintf(code.text, sizeof code.text, "\033[%d;5;%dm", layer, palette_index(rgb));
    return code;
}
