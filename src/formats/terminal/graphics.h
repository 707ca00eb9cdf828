/* Finds out how the terminal of standard output can draw pixels, and encodes them for it. */
#pragma once

#include "base/bytes.h"
#include "formats/drawing/pixels.h"
#include "os/file.h"

typedef enum { PROTOCOL_CELLS, PROTOCOL_KITTY, PROTOCOL_SIXEL } Protocol;

typedef struct {
    Protocol protocol;
    bool answers;       /* the terminal has answered a question */
    bool lacks_library; /* the terminal has sixel, but libsixel is not installed */
    PixelSize cell;     /* zero if the terminal did not say */
    PixelSize largest;  /* the largest picture that it draws; zero if there is no limit */
    unsigned colours;   /* in a sixel picture */
} Graphics;

#define SIXEL_LIBRARY_HINT "install libsixel1 to see real pixels in this terminal"

/* Asks the terminal, once in the life of the process, since no environment variable that would tell
 * gets through SSH. GPULUA_GRAPHICS overrides its answer, and only a wrong value of that fails.
 *
 * The result is PROTOCOL_CELLS if the terminal does not answer within a second, or cannot be asked
 * yet: from the background, or while typed input is waiting, which asking would consume. */
bool graphics_find(Graphics *out, Error *err);

/* Returns the size of a character, from the system if it knows, as that follows changes of font. */
PixelSize graphics_cell(const Graphics *graphics, const OsTerminal *terminal);
/* Returns the largest picture that can be drawn in so many rows and columns. */
PixelSize graphics_room(const Graphics *graphics, PixelSize cell, size_t rows, size_t columns);

/* Appends the sequences that draw the pixels at the cursor, in kitty's protocol or in sixel, and
 * leave the cursor at their last row. With an `id` other than 0, a kitty picture can be deleted
 * later. Fails if memory runs out. */
bool graphics_encode(const Graphics *graphics, const Pixels *pixels, uint32_t id, Writer *out,
                     Error *err);

/* The rest is for the files of this folder. The encoders take rows of red, green and blue. */

bool kitty_encode(const unsigned char *rgb, PixelSize size, uint32_t id, Writer *out);
/* Returns whether libsixel could be loaded, which sixel_write needs. */
bool sixel_is_available(void);
/* It may change `rgb`. */
bool sixel_write(unsigned char *rgb, PixelSize size, unsigned colours, Writer *out);
