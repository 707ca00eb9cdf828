/* A module whose file is absent, and which a pack serves, has a stand-in for its source: this
 * prefix, and then the path that the file had when it was baked. No real source has a NUL. */
#pragma once

#include "base/bytes.h"

#define ABSENT_PREFIX "\0baked from "
#define ABSENT_PREFIX_SIZE (sizeof ABSENT_PREFIX - 1)

/* Returns the path in a stand-in that is followed by a NUL, or NULL for any other source. */
static inline const char *source_absent_path(Bytes source)
{
    bool is_absent =
        source.size > ABSENT_PREFIX_SIZE && !memcmp(source.data, ABSENT_PREFIX, ABSENT_PREFIX_SIZE);
    return is_absent ? source.data + ABSENT_PREFIX_SIZE : NULL;
}
