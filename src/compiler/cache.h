/* The cache of compile results on disk. Each entry is a file, named by a hash of everything that
 * affects the result. A file that cannot be read or written is a miss, never an error. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

typedef struct {
    uint64_t high, low;
} CacheKey;

/* Sets *folder to `wanted`, or to the default if that is NULL. The caller frees it. It is NULL if
 * there is no default. Fails if memory runs out, or if GPULUA_CACHE_SIZE is not a size. */
bool cache_locate(const char *wanted, char **folder, Error *err);

/* Hashes an encoded task together with the revision of gpulua's compiler. */
CacheKey cache_key(Bytes task);
/* Returns the entry's contents, which the caller frees. The data is NULL on a miss. */
Bytes cache_load(const char *folder, CacheKey key);
/* May also remove the entries that were used longest ago. */
void cache_store(const char *folder, CacheKey key, Bytes contents);
