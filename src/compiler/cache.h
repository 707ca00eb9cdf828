/* Compiled programs on disk, one file each, named by the hash of their task. Whatever goes wrong
 * here is a miss, never an error. */
#ifndef GPULUA_COMPILER_CACHE_H
#define GPULUA_COMPILER_CACHE_H

#include "compiler/program.h"

typedef struct {
    uint64_t high, low;
} CacheKey;

/* The folder to use, made if need be; `wanted` may be NULL. NULL if there is none that is safe
 * from other users. The caller frees it. */
char *cache_open(const char *wanted);

CacheKey cache_key(Bytes task);
OwnedProgram *cache_load(const char *folder, CacheKey key);
/* Takes what program_encode wrote. */
void cache_store(const char *folder, CacheKey key, Bytes program);

#endif
