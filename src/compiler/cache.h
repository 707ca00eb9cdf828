/* Compiled programs on disk, one file each, named by the hash of their task. Whatever goes wrong
 * here is a miss, never an error. */
#ifndef GPULUA_COMPILER_CACHE_H
#define GPULUA_COMPILER_CACHE_H

#include "compiler/program.h"

typedef struct {
    uint64_t high, low;
} CacheKey;

/* The folder to use, which the caller frees; `wanted` may be NULL. NULL if there is none. */
char *cache_locate(const char *wanted);

CacheKey cache_key(Bytes task);
OwnedProgram *cache_load(const char *folder, CacheKey key);
/* Takes what program_encode wrote. */
void cache_store(const char *folder, CacheKey key, Bytes program);

#endif
