/* xxHash and uthash, set up for a library that must not exit. Include them only through here. */
#pragma once

#define XXH_NAMESPACE private_
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#define HASH_NONFATAL_OOM 1
#define HASH_FUNCTION(key, length, hash) ((hash) = (unsigned)XXH3_64bits(key, length))
#include <uthash.h>

/* Use this after HASH_ADD. If it is false, memory ran out and the item is not in the table. */
#define HASH_ADDED(item) ((item)->hh.tbl != NULL)
