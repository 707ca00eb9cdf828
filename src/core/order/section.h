/* Named stretches of the host's time, for the runtime's observers and, as NVTX ranges, for NVIDIA's
 * profilers. Sections need not nest, so coroutines may interleave theirs. */
#pragma once

#include "core/gate/runtime.h"

typedef struct {
    const char *name; /* the caller keeps it valid until the section closes */
    uint64_t range, started;
} Section;

Section section_open(Runtime *runtime, const char *name);
void section_close(const Runtime *runtime, const Section *section);
