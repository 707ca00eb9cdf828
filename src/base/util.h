/* Small arithmetic, text and container helpers that every layer uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b))) /* as qsort wants it */

static inline uint64_t divide_up(uint64_t value, uint64_t divisor)
{
    return value / divisor + (value % divisor != 0);
}

static inline uint64_t round_up(uint64_t value, uint64_t multiple)
{
    return divide_up(value, multiple) * multiple;
}

static inline bool starts_with(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

/* A growable array. A list of all zeros is empty. */
#define LIST(type)       \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* Only for the macros below. */
bool list_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size);

/* These two return false when memory runs out, and then leave the list as it was. LIST_RESERVE
 * makes room for `wanted` items in all. Either may move the items. */
#define LIST_RESERVE(list, wanted)  \
    ((wanted) <= (list).capacity || \
     list_grow(&(list).items, &(list).capacity, wanted, sizeof(__typeof__(*(list).items))))
#define LIST_PUSH(list, ...) \
    (LIST_RESERVE(list, (list).count + 1) && ((list).items[(list).count++] = __VA_ARGS__, true))
#define LIST_FREE(list) \
    (free((list).items), (list).items = NULL, (list).count = (list).capacity = 0)
