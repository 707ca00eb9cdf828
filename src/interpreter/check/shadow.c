#include "interpreter/check/shadow.h"

#include "os/pages.h"

/* An object's pages start at a multiple of this, so that no access lies in two cells by halves. */
enum { OBJECT_ALIGN = 32 };

#define FIRST_CHUNK_BYTES (16 * KIB)
#define LARGEST_CHUNK_BYTES (32 * MIB)

typedef struct ShadowChunk {
    struct ShadowChunk *next;
} ShadowChunk;

void shadow_clear(Shadow *shadow)
{
    HASH_CLEAR(hh, shadow->objects);
    while (shadow->chunks) {
        ShadowChunk *chunk = shadow->chunks;
        shadow->chunks = chunk->next;
        free(chunk);
    }
    *shadow = SHADOW_INIT;
}

/* The caller holds the lock. */
static void *take_zeros(Shadow *shadow, size_t size)
{
    size = round_up(size, sizeof(void *));
    if (size > shadow->spare_bytes) {
        size_t bytes = MAX(MIN(FIRST_CHUNK_BYTES + shadow->bytes, LARGEST_CHUNK_BYTES), size);
        ShadowChunk *chunk = calloc(1, sizeof *chunk + bytes);
        if (!chunk)
            return NULL;
        if (bytes > size)
            os_pages_prefer_huge(chunk, bytes);
        chunk->next = shadow->chunks;
        shadow->chunks = chunk;
        shadow->spare = (char *)(chunk + 1);
        shadow->spare_bytes = bytes;
    }
    shadow->bytes += size;
    shadow->spare_bytes -= size;
    shadow->spare += size;
    return shadow->spare - size;
}

void *shadow_alloc(Shadow *shadow, size_t size)
{
    os_lock(&shadow->lock);
    void *zeros = take_zeros(shadow, size);
    os_unlock(&shadow->lock);
    return zeros;
}

static ShadowObject *find_object(const Shadow *shadow, uint64_t address)
{
    uint64_t start = address - address % OBJECT_ALIGN;
    ShadowObject *object;
    HASH_FIND(hh, shadow->objects, &start, sizeof start, object);
    return object;
}

static ShadowObject *add_object(Shadow *shadow, uint64_t address, uint64_t size)
{
    size += address % OBJECT_ALIGN;
    ShadowObject *object =
        take_zeros(shadow, sizeof *object + divide_up(size, PAGE_BYTES) * sizeof(ShadowPage *));
    if (!object)
        return NULL;
    object->address = address - address % OBJECT_ALIGN;
    object->size = size;
    HASH_ADD(hh, shadow->objects, address, sizeof object->address, object);
    return HASH_ADDED(object) ? object : NULL;
}

ShadowObject *shadow_object(Shadow *shadow, uint64_t address, uint64_t size, uint8_t generation)
{
    os_lock(&shadow->lock);
    ShadowObject *object = find_object(shadow, address);
    if (object &&
        (object->generation != generation || object->size != size + address % OBJECT_ALIGN)) {
        HASH_DEL(shadow->objects, object);
        object = NULL;
    }
    if (!object && (object = add_object(shadow, address, size)))
        object->generation = generation;
    os_unlock(&shadow->lock);
    return object;
}

const ShadowPage *shadow_find_page(const Shadow *shadow, const MappedRange *range, uint64_t address)
{
    const ShadowObject *object = find_object(shadow, range->address);
    return object && address - object->address < object->size
               ? object->pages[(address - object->address) / PAGE_BYTES]
               : NULL;
}

ShadowPage *shadow_add_page(Shadow *shadow, ShadowObject *object, uint64_t index,
                            uint32_t cell_bits)
{
    uint32_t size =
        (uint32_t)round_up(MIN(object->size - index * PAGE_BYTES, PAGE_BYTES), OBJECT_ALIGN);
    os_lock(&shadow->lock);
    ShadowPage *page = object->pages[index];
    if (!page && (page = take_zeros(shadow, sizeof *page + size / 4))) {
        page->size = size;
        page->cell_bits = cell_bits;
        page->address = object->address + index * PAGE_BYTES;
        page->next = shadow->pages;
        shadow->pages = page;
        atomic_store_explicit(&object->pages[index], page, memory_order_release);
    }
    os_unlock(&shadow->lock);
    return page;
}

bool page_add_plane(Shadow *shadow, ShadowPage *page, int plane)
{
    page->planes[plane] = shadow_alloc(shadow, (page->size >> page->cell_bits) * sizeof(Touch));
    return page->planes[plane] != NULL;
}

bool page_split(Shadow *shadow, ShadowPage *page, uint32_t cell_bits)
{
    size_t count = page->size >> cell_bits;
    Touch *planes[PLANE_COUNT] = { 0 };
    for (int i = 0; i < PLANE_COUNT; i++) {
        if (page->planes[i] && !(planes[i] = shadow_alloc(shadow, count * sizeof(Touch))))
            return false;
        for (size_t cell = 0; planes[i] && cell < count; cell++)
            planes[i][cell] = page->planes[i][cell >> (page->cell_bits - cell_bits)];
    }
    memcpy((void *)page->planes, (void *)planes, sizeof planes);
    page->cell_bits = cell_bits;
    return true;
}
