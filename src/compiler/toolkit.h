/* Finds an NVRTC together with its builtins and its headers, without loading it. */
#ifndef GPULUA_COMPILER_TOOLKIT_H
#define GPULUA_COMPILER_TOOLKIT_H

#include "compiler/writer.h"

#define TOOLKIT_VERSION(major, minor) (100 * (major) + (minor))

typedef struct {
    const char *library, *builtins;
    const char *linker, *device_runtime; /* libnvJitLink and libcudadevrt.a; "" if missing */
    const char *const *includes;         /* real paths */
    size_t include_count;
    int version;       /* a TOOLKIT_VERSION */
    uint64_t identity; /* changes when any part is reinstalled */
} Toolkit;

/* The strings go in the arena. ERROR_UNAVAILABLE lists the places tried. */
bool toolkit_find(Toolkit *toolkit, Arena *arena, Error *err);

/* Whether the path exists; if so it becomes a part of the toolkit's identity. */
bool toolkit_identify(Toolkit *toolkit, const char *path);

/* Whether the path is, or lies in, one of its header folders. */
bool toolkit_holds(const Toolkit *toolkit, const char *path);

void put_toolkit(Writer *out, const Toolkit *toolkit);
void take_toolkit(Cursor *cursor, Toolkit *toolkit);

#endif
