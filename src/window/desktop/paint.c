/* Paints a frame into a window's surface. The pixels there are 32-bit words of the form 0x00RRGGBB
 * on nearly every display, and SDL converts to any other format. */
#include "window/desktop/view.h"

#include "types/number.h"

#define RED_MASK 0xff0000u
#define GREEN_MASK 0xff00u
#define BLUE_MASK 0xffu
#define OPAQUE 0xff000000u

static inline uint32_t swap_red_and_blue(uint32_t word)
{
    return (word & BLUE_MASK) << 16 | (word & GREEN_MASK) | (word & RED_MASK) >> 16;
}

/* Most pictures are opaque, and the first loop is all that their rows need. */
static void blend_row(unsigned char *restrict to, const unsigned char *restrict rgba, size_t count,
                      bool has_alpha)
{
    uint32_t common_bits = OPAQUE;
    for (size_t i = 0; i < count * PIXEL_BYTES; i += PIXEL_BYTES) {
        uint32_t word = LOAD_AS(uint32_t, rgba + i);
        common_bits &= word;
        STORE_AS(uint32_t, to + i, swap_red_and_blue(word));
    }
    if (common_bits == OPAQUE || !has_alpha)
        return;
    for (size_t i = 0; i < count * PIXEL_BYTES; i += PIXEL_BYTES)
        for (size_t c = 0; c < 3; c++)
            to[i + c] = (unsigned char)(to[i + c] * rgba[i + 3] / UINT8_MAX);
}

static void blend(unsigned char *to, size_t pitch, Frame frame)
{
    bool has_alpha = rgba_has_alpha(frame.rgba, frame.size.height * frame.size.width);
    for (size_t y = 0; y < frame.size.height; y++)
        blend_row(to + y * pitch, frame.rgba + y * frame.size.width * PIXEL_BYTES, frame.size.width,
                  has_alpha);
}

static bool stretch(const Pixels *pixels, SDL_Surface *surface, SDL_Rect place)
{
    int width = (int)pixels->size.width;
    SDL_Surface *source =
        sdl.CreateRGBSurfaceFrom(pixels->rgba.items, width, (int)pixels->size.height, 32,
                                 width * PIXEL_BYTES, RED_MASK, GREEN_MASK, BLUE_MASK, 0);
    bool ok = source && sdl.UpperBlitScaled(source, NULL, surface, &place) == 0;
    sdl.FreeSurface(source);
    return ok;
}

static bool paint_scaled(View *view, Frame frame, PixelSize size, SDL_Surface *surface)
{
    Error ignored; /* it can only be a lack of memory */
    if (!pixels_allocate(&view->blended, frame.size, &ignored))
        return false;
    blend(view->blended.rgba.items, frame.size.width * PIXEL_BYTES, frame);
    if (size.width >= frame.size.width && size.height >= frame.size.height)
        return stretch(&view->blended, surface, view->place);
    /* SDL would reduce the picture by dropping pixels, and thin lines with them. */
    return pixels_scale(&view->blended, size, &view->reduced, &ignored) &&
           stretch(&view->reduced, surface, view->place);
}

bool view_paint(View *view, Frame frame, SDL_Surface *surface)
{
    PixelSize room = { (size_t)surface->h, (size_t)surface->w };
    PixelSize size = frame.rgba ? pixels_fit(frame.size, room) : room;
    view->place =
        (SDL_Rect){ (int)(room.width - size.width) / 2, (int)(room.height - size.height) / 2,
                    (int)size.width, (int)size.height };
    if (!frame.rgba || size.width < room.width || size.height < room.height)
        sdl.FillRect(surface, NULL, 0);
    if (!frame.rgba)
        return true;
    if (size.width != frame.size.width || size.height != frame.size.height ||
        surface->format->format != SDL_PIXELFORMAT_RGB888)
        return paint_scaled(view, frame, size, surface);
    size_t pitch = (size_t)surface->pitch;
    size_t first = (size_t)view->place.y * pitch + (size_t)view->place.x * PIXEL_BYTES;
    blend((unsigned char *)surface->pixels + first, pitch, frame);
    return true;
}
