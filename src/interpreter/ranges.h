/* The table from device addresses to host memory. A range is one array, variable or allocation; the
 * top bits of an address are its id (see address.h). The table does not own the host memory. */
#pragma once

#include "base/error.h"
#include "base/util.h"
#include "interpreter/address.h"
#include "interpreter/written.h"
#include "ptx/module.h"

#include <stdatomic.h>

typedef enum {
    RANGE_ARRAY,
    RANGE_VARIABLE,
    RANGE_HEAP,
    RANGE_CONSTANT, /* read-only to kernels, like the kinds below */
    RANGE_ARGUMENTS,
    RANGE_TEXTURE, /* has no bytes; `host` points to a MachineTexture */
} RangeKind;

/* A kernel's malloc may reuse a range while other threads read it. So `size` is written last, and
 * readers load it first. */
typedef struct {
    _Atomic uint64_t size; /* 0 once unmapped */
    uint64_t address;      /* 0 if it was never mapped */
    char *host;
    WrittenMap *written;         /* NULL if not tracked */
    const PtxVariable *variable; /* may be NULL */
    _Atomic uint64_t alias;      /* while it is mapped: a second address of its first byte, or 0 */
    uint32_t next_free;          /* once it is unmapped */
    uint8_t kind;                /* a RangeKind */
    uint8_t generation;
    bool is_mapped;
} MappedRange;

/* The first chunk is never allocated, so ranges_find returns NULL for an alias. */
enum { RANGES_PER_CHUNK = FIRST_RANGE_ID };

/* The ranges that have aliases, by rising alias. A launch in the background may be reading a list
 * that has been outgrown, so that is kept until the end. */
typedef struct AliasList {
    struct AliasList *outgrown;
    size_t capacity;
    atomic_size_t count;
    MappedRange *_Atomic items[];
} AliasList;

/* All zeros is an empty table. One thread at a time may change it, while any number read it. */
typedef struct {
    MappedRange *_Atomic chunks[(1 << (64 - RANGE_ID_SHIFT)) / RANGES_PER_CHUNK];
    uint32_t id_count; /* how many ids have been used */
    uint32_t oldest_free, newest_free, free_count;
    AliasList *_Atomic aliased; /* NULL until the first alias */
    atomic_uint alias_version;  /* goes up before and after each change to that list */
} Ranges;

typedef struct {
    void *host;
    size_t size;
    RangeKind kind;
    const PtxVariable *variable;
    WrittenMap *written;
} RangeRequest;

/* The table takes over the `written` map of a RANGE_ARRAY, unless this fails. */
bool ranges_map(Ranges *ranges, const RangeRequest *request, uint64_t *address, Error *err);
/* The address's id must be above all that have been used; those in between become free. */
bool ranges_map_at(Ranges *ranges, const RangeRequest *request, uint64_t address, Error *err);
/* The range must be mapped. */
void ranges_unmap(Ranges *ranges, uint64_t address);
void ranges_free(Ranges *ranges);

/* The range must be mapped, and have no alias yet. Aliases may overlap. */
bool ranges_alias(Ranges *ranges, MappedRange *range, uint64_t alias, Error *err);
/* Returns a range whose alias contains all `size` bytes at the address, or NULL. */
const MappedRange *ranges_find_alias(const Ranges *ranges, uint64_t address, uint64_t size);

/* Returns the range whose window contains the address, even an unmapped one. May return NULL. */
static inline MappedRange *ranges_find(const Ranges *ranges, uint64_t address)
{
    uint64_t id = address >> RANGE_ID_SHIFT;
    MappedRange *chunk =
        atomic_load_explicit(&ranges->chunks[id / RANGES_PER_CHUNK], memory_order_acquire);
    return chunk ? &chunk[id % RANGES_PER_CHUNK] : NULL;
}

static inline uint64_t range_size(const MappedRange *range)
{
    return atomic_load_explicit(&range->size, memory_order_acquire);
}

static inline bool range_is_writable(const MappedRange *range)
{
    return range->kind < RANGE_CONSTANT;
}

/* Whether `size` bytes from `offset` on lie within `limit`. */
static inline bool span_fits(uint64_t offset, uint64_t size, uint64_t limit)
{
    return size <= limit && offset <= limit - size;
}
