/* A window on the desktop, as the script's thread sees it. It gets each picture into host memory,
 * lends it to the display thread, and waits for the next frame's turn. */
#include "core/memory/allocation.h"
#include "core/memory/transfer.h"
#include "os/clock.h"
#include "window/desktop/display.h"

/* Beyond this, a picture is reduced to the window's size as it is read. */
#define LARGEST_COPY (64 * MIB)

typedef struct {
    DesktopWindow *window;
    /* The display thread has borrowed either `copy` or one of `pixels`. */
    Buffer *copy;
    Pixels pixels[2];
    int spare;          /* the index of the pixels that it has not borrowed */
    uint64_t next_turn; /* when the last call of `show` was to return */
} Desktop;

static void *open_desktop(const WindowRequest *request, Error *err)
{
    Desktop *desktop = calloc(1, sizeof *desktop);
    if (!desktop) {
        (void)FAIL_NO_MEMORY(err);
        return NULL;
    }
    desktop->window = display_open(request, err);
    if (desktop->window)
        return desktop;
    free(desktop);
    return NULL;
}

static void keep_copy(Desktop *desktop, Buffer *copy)
{
    if (desktop->copy)
        buffer_release(desktop->copy);
    desktop->copy = copy;
}

/* Takes over `copy`, which is pinned, so that a GPU fills it while the host only waits. */
static bool present_copy(Desktop *desktop, const Contents *contents, ImageSize size, Span copy,
                         Error *err)
{
    if (!transfer_copy(copy, contents->span, contents->stream, err) ||
        !last_use_wait(buffer_last_use(copy.buffer), copy.buffer->device, err)) {
        buffer_release(copy.buffer);
        return false;
    }
    display_present(desktop->window,
                    (Frame){ copy.buffer->region.host, { size.height, size.width } });
    keep_copy(desktop, copy.buffer);
    return true;
}

static bool present_drawing(Desktop *desktop, const Contents *contents, PixelSize room, Error *err)
{
    Pixels *pixels = &desktop->pixels[desktop->spare];
    if (!pixels_draw(contents, room, pixels, err))
        return false;
    display_present(desktop->window, (Frame){ pixels->rgba.items, pixels->size });
    desktop->spare = !desktop->spare;
    keep_copy(desktop, NULL);
    return true;
}

static bool present(Desktop *desktop, const Contents *contents, PixelSize room, Error *err)
{
    ImageSize size;
    Span copy = { .size = contents->span.size };
    bool is_rgba = contents->dtype->kind == TYPE_UINT8 && image_size_of(contents, &size) &&
                   size.channels == PIXEL_BYTES;
    if (!is_rgba || copy.size > LARGEST_COPY)
        return present_drawing(desktop, contents, room, err);
    if (buffer_create(contents->stream->device, MEMORY_PINNED, copy.size, &copy.buffer, err))
        return present_copy(desktop, contents, size, copy, err);
    return err->kind == ERROR_DEVICE_MEMORY && present_drawing(desktop, contents, room, err);
}

/* A script that is behind does not wait, and does not hurry to catch up afterwards. */
static void await_turn(Desktop *desktop, uint64_t period)
{
    uint64_t now = os_nanoseconds();
    desktop->next_turn = MAX(desktop->next_turn + period, now);
    if (desktop->next_turn > now)
        os_sleep(desktop->next_turn - now);
}

static bool show(void *self, const Contents *contents, Error *err)
{
    Desktop *desktop = self;
    Viewport viewport;
    if (!display_viewport(desktop->window, &viewport, err) ||
        !present(desktop, contents, viewport.size, err))
        return false;
    await_turn(desktop, viewport.nanoseconds);
    return true;
}

static void close_desktop(void *self)
{
    Desktop *desktop = self;
    display_close(desktop->window);
    keep_copy(desktop, NULL);
    for (size_t i = 0; i < COUNT_OF(desktop->pixels); i++)
        pixels_free(&desktop->pixels[i]);
    free(desktop);
}

const WindowForm desktop_form = {
    .name = "desktop", .open = open_desktop, .show = show, .close = close_desktop
};
