/* Sixel pictures, through libsixel. A sixel picture has a palette. libsixel chooses one from a
 * sample of the pixels, at five bits a channel, which would lose a heat map's lone value. So a
 * picture with few enough colours gets a palette of exactly those. */
#include "formats/terminal/graphics.h"

#include "os/library.h"
#include "os/thread.h"

/* From sixel.h, whose interface has been fixed since version 1.5. */
enum { SIXEL_FAILED = 0x1000, SIXEL_RGB888 = 0x03, SIXEL_PAL8 = 0x83 };
enum { SIXEL_LARGE_NORM = 1, SIXEL_REP_AVERAGE_PIXELS = 3, SIXEL_QUALITY_HIGH = 1 };
enum { SIXEL_DIFFUSE_FS = 3 };
typedef struct SixelOutput SixelOutput;
typedef struct SixelDither SixelDither;

#define SIXEL_FUNCTIONS(X)                                                                  \
    X(int, output_new, SixelOutput **, int (*)(char *, int, void *), void *, void *)        \
    X(void, output_unref, SixelOutput *)                                                    \
    X(int, dither_new, SixelDither **, int, void *)                                         \
    X(void, dither_unref, SixelDither *)                                                    \
    X(int, dither_initialize, SixelDither *, unsigned char *, int, int, int, int, int, int) \
    X(void, dither_set_diffusion_type, SixelDither *, int)                                  \
    X(void, dither_set_palette, SixelDither *, unsigned char *)                             \
    X(void, dither_set_pixelformat, SixelDither *, int)                                     \
    X(int, encode, unsigned char *, int, int, int, SixelDither *, SixelOutput *)

typedef struct {
#define AS_MEMBER(result, name, ...) result (*name)(__VA_ARGS__);
    SIXEL_FUNCTIONS(AS_MEMBER)
} SixelLibrary;

static SixelLibrary sixel;
static bool is_loaded;

static void load(void)
{
#define AS_ENTRY(result, name, ...) { "sixel_" #name, offsetof(SixelLibrary, name) },
    static const OsEntryPoint entries[] = { SIXEL_FUNCTIONS(AS_ENTRY) };
    Error ignored;
    is_loaded = os_library_load("libsixel.so.1", entries, COUNT_OF(entries), &sixel, &ignored);
}

bool sixel_is_available(void)
{
    static OsOnce once = OS_ONCE_INIT;
    os_once(&once, load);
    return is_loaded;
}

enum { PALETTE_SIZE = 256, SLOT_BITS = 10, SLOT_COUNT = 1 << SLOT_BITS };

typedef struct {
    unsigned char colours[PALETTE_SIZE][3];
    unsigned count;
    uint16_t slots[SLOT_COUNT]; /* a hash table of positions in `colours`, counted from 1 */
} Palette;

/* Returns the colour's slot, which holds 0 if the palette lacks it. */
static uint16_t *slot_of(Palette *palette, const unsigned char *rgb)
{
    uint32_t slot =
        (uint32_t)(rgb[0] << 16 | rgb[1] << 8 | rgb[2]) * 2654435761U >> (32 - SLOT_BITS);
    while (palette->slots[slot] && memcmp(palette->colours[palette->slots[slot] - 1], rgb, 3) != 0)
        slot = (slot + 1) % SLOT_COUNT;
    return &palette->slots[slot];
}

/* If there are at most `most` colours, replaces the pixels with their positions in the palette. */
static bool index_colours(unsigned char *rgb, size_t count, unsigned most, Palette *palette)
{
    for (size_t i = 0; i < count; i++) {
        uint16_t *slot = slot_of(palette, rgb + 3 * i);
        if (*slot)
            continue;
        if (palette->count == most)
            return false;
        memcpy(palette->colours[palette->count], rgb + 3 * i, 3);
        *slot = (uint16_t)++palette->count;
    }
    for (size_t i = 0; i < count; i++)
        rgb[i] = (unsigned char)(*slot_of(palette, rgb + 3 * i) - 1);
    return true;
}

static bool choose_palette(unsigned char *rgb, PixelSize size, unsigned most, SixelDither **dither)
{
    /* libsixel takes a palette of two colours for a mask, and leaves one of them out. */
    enum { LEAST_COLOURS = 3 };
    Palette palette = { 0 };
    bool is_exact = index_colours(rgb, size.height * size.width, most, &palette);
    unsigned count = is_exact ? MAX(palette.count, LEAST_COLOURS) : most;
    if (sixel.dither_new(dither, (int)count, NULL) & SIXEL_FAILED)
        return false;
    if (is_exact) {
        sixel.dither_set_palette(*dither, palette.colours[0]);
        sixel.dither_set_pixelformat(*dither, SIXEL_PAL8);
        return true;
    }
    sixel.dither_set_diffusion_type(*dither, SIXEL_DIFFUSE_FS);
    return !(sixel.dither_initialize(*dither, rgb, (int)size.width, (int)size.height, SIXEL_RGB888,
                                     SIXEL_LARGE_NORM, SIXEL_REP_AVERAGE_PIXELS,
                                     SIXEL_QUALITY_HIGH) &
             SIXEL_FAILED);
}

// NOLINTNEXTLINE(readability-non-const-parameter): libsixel sets its type
static int collect(char *bytes, int size, void *out)
{
    writer_add(out, (Bytes){ bytes, (size_t)size });
    return size;
}

bool sixel_write(unsigned char *rgb, PixelSize size, unsigned colours, Writer *out)
{
    SixelDither *dither = NULL;
    SixelOutput *output = NULL;
    bool ok =
        choose_palette(rgb, size, colours, &dither) &&
        !(sixel.output_new(&output, collect, out, NULL) & SIXEL_FAILED) &&
        !(sixel.encode(rgb, (int)size.width, (int)size.height, 3, dither, output) & SIXEL_FAILED);
    if (output)
        sixel.output_unref(output);
    if (dither)
        sixel.dither_unref(dither);
    return ok;
}
