#include "formats/drawing/tones.h"

enum { NEAR = 2, FAR_ABOVE = 16 }; /* factors of white */

typedef struct {
    double white;
    size_t near, far_above; /* how many values; black ones suit any scale, and are not counted */
} Census;

static bool count_values(void *user, const double *values, size_t count, Error *err)
{
    (void)err;
    Census *census = user;
    double near = NEAR * census->white, far = FAR_ABOVE * census->white;
    for (size_t i = 0; i < count; i++) {
        census->near += values[i] > 0 && values[i] < near;
        census->far_above += values[i] > far;
    }
    return true;
}

/* Arithmetic on an 8- or 16-bit picture gives a wider dtype but keeps the values' scale, and then
 * few values are near the dtype's white. An HDR picture has many there, whatever its highlights. */
static bool move_white(const Contents *contents, const Bin *whole, double from, double to,
                       Tones *tones, Error *err)
{
    Census census = { .white = from };
    if (tones->has_moved_white || tones->white > from || whole->most <= FAR_ABOVE * from)
        return true;
    if (!contents_visit_numbers(contents, count_values, &census, err))
        return false;
    if (census.far_above > 2 * census.near)
        *tones = (Tones){ .white = to, .has_moved_white = true };
    return true;
}

typedef struct {
    size_t channels;
    size_t next; /* the place of the next alpha among the values to come */
    bool is_found;
} AlphaSearch;

/* Ends the visit at the first alpha above 0. */
static bool seek_alpha(void *user, const double *values, size_t count, Error *err)
{
    (void)err;
    AlphaSearch *search = user;
    for (; search->next < count; search->next += search->channels)
        search->is_found |= values[search->next] > 0;
    search->next -= count;
    return !search->is_found;
}

bool tones_choose(const Contents *contents, size_t channels, const Bin *whole, Tones *out,
                  Error *err)
{
    const Type *dtype = contents->dtype;
    *out = (Tones){ .white = type_is_integer(dtype) ? UINT8_MAX : 1 };
    if (dtype->kind == TYPE_UINT16)
        out->white = UINT16_MAX;
    if (!move_white(contents, whole, UINT8_MAX, UINT16_MAX, out, err) ||
        !move_white(contents, whole, 1, UINT8_MAX, out, err))
        return false;
    if (channels % 2)
        return true;
    AlphaSearch search = { .channels = channels, .next = channels - 1 };
    out->ignores_alpha = contents_visit_numbers(contents, seek_alpha, &search, err);
    return out->ignores_alpha || search.is_found;
}

bool rgba_has_alpha(const unsigned char *rgba, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (rgba[4 * i + 3])
            return true;
    return false;
}
