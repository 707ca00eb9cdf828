/* What the reader's and the writer's file callbacks for minizip have in common. The file is opened
 * and closed by others, and the callbacks' state is the `opaque` pointer. */
#pragma once

#include <zlib.h> /* ioapi.h needs its types */

#include <minizip/ioapi.h>

static inline void *minizip_open(void *state, const void *path, int mode)
{
    (void)path, (void)mode;
    return state;
}

static inline int minizip_close(void *state, void *stream)
{
    (void)state, (void)stream;
    return 0;
}

/* Returns the position that a seek leads to, in a file of `size` bytes. */
static inline ZPOS64_T minizip_seek(int origin, ZPOS64_T offset, ZPOS64_T position, ZPOS64_T size)
{
    if (origin == ZLIB_FILEFUNC_SEEK_SET)
        return offset;
    return offset + (origin == ZLIB_FILEFUNC_SEEK_CUR ? position : size);
}
