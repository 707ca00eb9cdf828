/* Shadow memory: who has touched each byte of shared or global memory, and when.
 *
 * It is made a page at a time, as memory is touched. A page is divided into cells as wide as the
 * narrowest access to it, and each cell keeps two writes and two reads, in four planes that are
 * made when first needed. So an array of floats that is only written takes three times its own
 * size. */
#pragma once

#include "base/hash.h"
#include "interpreter/run/access.h"

/* An operation of the user's code and a thread of the block, in one word that is never 0. */
typedef uint32_t Culprit;

enum { CULPRIT_BITS = 30, MAX_CHECKED_OPS = (1 << CULPRIT_BITS) / MACHINE_MAX_BLOCK_THREADS - 1 };

static inline const Op *culprit_op(const MachineKernel *kernel, Culprit culprit)
{
    return &kernel->ops.items[culprit / MACHINE_MAX_BLOCK_THREADS - 1];
}

static inline uint32_t culprit_thread(Culprit culprit)
{
    return culprit % MACHINE_MAX_BLOCK_THREADS;
}

/* Two accesses that are both strong enough to reach each other never race. */
typedef enum {
    STRENGTH_PLAIN,
    STRENGTH_IN_FLIGHT, /* a cp.async that has not been waited for; it races with any access */
    STRENGTH_BLOCK,
    STRENGTH_DEVICE,
} Strength;

/* The smallest group that holds two threads. */
typedef enum { SAME_THREAD, SAME_WARP, SAME_BLOCK, SAME_GRID } Distance;

enum { TIME_BITS = 28 };

/* A recorded access. All zeros means none. */
typedef struct {
    Culprit culprit;
    uint32_t block;            /* 0 in shared memory */
    uint32_t time : TIME_BITS; /* by its block's clock */
    uint32_t strength : 2;
    /* For a write, a Distance: threads this far apart have written this same value. For a read, 0
     * or READS_VOLATILE_DATA. */
    uint32_t writers : 2;
} Touch;

enum { READS_VOLATILE_DATA = 1 }; /* see volatile.c */

enum { PLANE_WRITE, PLANE_OLDER_WRITE, PLANE_READ, PLANE_OLDER_READ, PLANE_COUNT };
enum { PAGE_BYTES = 1 << 10 };

typedef struct ShadowPage {
    Touch *planes[PLANE_COUNT];
    uint32_t size;      /* in bytes; less than PAGE_BYTES at an object's end */
    uint32_t cell_bits; /* log2 of a cell's bytes */
    atomic_flag lock;
    uint32_t *stamps; /* for each word that is used as a flag (clocks.c); may be NULL */
    uint64_t address;
    struct ShadowPage *next;
    _Atomic uint32_t marks[]; /* see page_marks */
} ShadowPage;

/* A page has two bitmaps, each with a bit for each byte. A built-in kernel has no planes, and marks
 * what it reads and writes. A checked kernel with no fence between blocks marks as settled what two
 * blocks have read: any write races with one of those reads, so further reads need no record.
 * A checked kernel with volatile data marks as polled what may be a flag (volatile.c). */
typedef enum { MARK_READ, MARK_WRITTEN, MARK_SETTLED = MARK_READ, MARK_POLLED = MARK_WRITTEN } Mark;

/* Returns the word that has the byte's bit. */
static inline _Atomic uint32_t *page_marks(const ShadowPage *page, Mark mark, size_t byte)
{
    return (_Atomic uint32_t *)&page->marks[byte / 32 * 2 + mark];
}

/* The bits for up to 32 bytes, which lie within one word. */
static inline uint32_t mark_bits(size_t byte, uint32_t size)
{
    return UINT32_MAX >> (32 - size) << byte % 32;
}

static inline bool page_is_marked(const ShadowPage *page, Mark mark, size_t byte, uint32_t size)
{
    return !(mark_bits(byte, size) &
             ~atomic_load_explicit(page_marks(page, mark, byte), memory_order_relaxed));
}

/* The pages of one array, variable or allocation, or of a block's shared memory. */
typedef struct {
    uint64_t address;   /* of the first page */
    uint64_t size;      /* from there to the object's end */
    uint8_t generation; /* of its range, whose address a later malloc may get again */
    UT_hash_handle hh;
    ShadowPage *_Atomic pages[];
} ShadowObject;

/* Any thread may call the functions below. NULL or false means that memory has run out. */
typedef struct {
    OsMutex lock;
    ShadowObject *objects;
    ShadowPage *pages;
    struct ShadowChunk *chunks;
    char *spare; /* the unused end of the newest chunk */
    size_t spare_bytes, bytes;
} Shadow;

#define SHADOW_INIT ((Shadow){ .lock = OS_MUTEX_INIT })

/* Frees all its memory, and leaves it as SHADOW_INIT does. */
void shadow_clear(Shadow *shadow);
/* Returns zeros, which last until shadow_clear. */
void *shadow_alloc(Shadow *shadow, size_t size);

/* Finds or adds the object whose first byte has this address. */
ShadowObject *shadow_object(Shadow *shadow, uint64_t address, uint64_t size, uint8_t generation);
/* Returns the page that holds the address, or NULL if it was never touched. */
const ShadowPage *shadow_find_page(const Shadow *shadow, const MappedRange *range,
                                   uint64_t address);
ShadowPage *shadow_add_page(Shadow *shadow, ShadowObject *object, uint64_t index,
                            uint32_t cell_bits);

/* Finds or adds a page. A new one has cells of 2^cell_bits bytes. */
static inline ShadowPage *shadow_page(Shadow *shadow, ShadowObject *object, uint64_t index,
                                      uint32_t cell_bits)
{
    ShadowPage *page = atomic_load_explicit(&object->pages[index], memory_order_acquire);
    return page ? page : shadow_add_page(shadow, object, index, cell_bits);
}

/* The planes and the cells of a page in global memory may be used only under its lock. */
static inline void page_lock(ShadowPage *page)
{
    enum { SPINS_PER_YIELD = 1 << 10 };
    for (unsigned spins = 1; atomic_flag_test_and_set_explicit(&page->lock, memory_order_acquire);
         spins++)
        if (spins % SPINS_PER_YIELD == 0)
            os_yield();
}

static inline void page_unlock(ShadowPage *page)
{
    atomic_flag_clear_explicit(&page->lock, memory_order_release);
}

bool page_add_plane(Shadow *shadow, ShadowPage *page, int plane);
/* Divides the page into narrower cells. */
bool page_split(Shadow *shadow, ShadowPage *page, uint32_t cell_bits);
