/* Kitty's graphics protocol: compressed pixels in Base64, sent in chunks. They travel in the stream
 * itself, since a file or shared memory would not reach a terminal on another machine. */
#include "formats/terminal/graphics.h"

#include <zlib.h>

enum { CHUNK_DIGITS = 4096, CHUNK_BYTES = CHUNK_DIGITS / 4 * 3 };

static void add_base64(Writer *out, const unsigned char *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char text[CHUNK_DIGITS], *next = text;
    for (size_t i = 0; i < size; i += 3) {
        size_t count = MIN(size - i, 3);
        uint32_t bits = 0;
        for (size_t byte = 0; byte < 3; byte++)
            bits = bits << 8 | (byte < count ? bytes[i + byte] : 0);
        for (size_t digit = 0; digit < 4; digit++)
            *next++ = (char)(digit <= count ? digits[bits >> (18 - 6 * digit) & 63] : '=');
    }
    writer_add(out, bytes_between(text, next));
}

/* The keys mean: a=T, transmit and show; f=24, RGB; o=z, zlib; q=2, no reply; m=1, more follows. */
bool kitty_encode(const unsigned char *rgb, PixelSize size, uint32_t id, Writer *out)
{
    uLong plain_size = size.height * size.width * 3, packed_size = compressBound(plain_size);
    unsigned char *packed = malloc(packed_size);
    bool ok = packed && compress2(packed, &packed_size, rgb, plain_size, Z_BEST_SPEED) == Z_OK;
    for (size_t done = 0; ok && done < packed_size; done += CHUNK_BYTES) {
        writer_add_text(out, "\033_G");
        if (!done)
            writer_format(out, "a=T,f=24,o=z,s=%zu,v=%zu,", size.width, size.height);
        if (!done && id)
            writer_format(out, "i=%u,", id);
        writer_format(out, "q=2,m=%d;", done + CHUNK_BYTES < packed_size);
        add_base64(out, packed + done, MIN(packed_size - done, CHUNK_BYTES));
        writer_add_text(out, "\033\\");
    }
    free(packed);
    return ok;
}
