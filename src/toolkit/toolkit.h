/* Finds a CUDA toolkit: an NVRTC, with the headers and libraries that belong to it. The search goes
 * by file names, so that a cache hit does not pay for loading NVRTC. */
#pragma once

#include "base/codec.h"
#include "toolkit/fit.h"

typedef struct {
    const char *library, *builtins;      /* the paths of libnvrtc and libnvrtc-builtins */
    const char *linker, *device_runtime; /* libnvJitLink and libcudadevrt.a; "" if missing */
    const char *vendor_library;          /* the path of the one that was asked for, if any */
    const char *const *includes;         /* the header folders, as real paths; none is "" */
    size_t include_count;
    int version;       /* a TOOLKIT_VERSION */
    uint64_t identity; /* changes when any part is reinstalled */
} Toolkit;

/* Chooses the first toolkit that fully fits the needs, or else the best that fits at all. Its
 * strings go in the arena. If none fits it fails with ERROR_UNAVAILABLE, and the message says which
 * release to install and lists the places tried. */
bool toolkit_choose(Toolkit *toolkit, const ToolkitNeeds *needs, Arena *arena, Error *err);

/* Mixes the file's size and time into the toolkit's identity. Returns false if the file is
 * missing. */
bool toolkit_identify(Toolkit *toolkit, const char *path);

/* Whether the path is one of the toolkit's header folders, or lies inside one. */
bool toolkit_holds(const Toolkit *toolkit, const char *path);

/* Serialises every field but `vendor_library`, which no compile depends on. */
void codec_toolkit(Codec *codec, Toolkit *toolkit);
