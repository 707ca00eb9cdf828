/* Keeps freed records of one size for reuse. Lua's collector frees arrays by the hundred, which is
 * more than malloc keeps at hand. All zeros is an empty list. */
#pragma once

#include <stdlib.h>

#ifdef __SANITIZE_ADDRESS__
#define MOST_SPARES 0 /* so that the sanitizer sees a record used after its release */
#else
#define MOST_SPARES 4096
#endif

typedef struct {
    void **first; /* each record starts with the address of the next */
    int count;
} Spares;

/* As malloc. Every call on one list must give the same size. */
static inline void *spares_take(Spares *spares, size_t size)
{
    void **record = spares->first;
    if (!record)
        return malloc(size);
    spares->first = *record;
    spares->count--;
    return record;
}

/* As free, for a record that is not NULL. */
static inline void spares_give(Spares *spares, void *record)
{
    if (spares->count >= MOST_SPARES) {
        free(record);
        return;
    }
    *(void **)record = spares->first;
    spares->first = record;
    spares->count++;
}

static inline void spares_free(Spares *spares)
{
    while (spares->first)
        free(spares_take(spares, 1));
}
