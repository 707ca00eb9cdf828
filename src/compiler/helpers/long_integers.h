/* Under nvcc on Linux, int64_t is long. A few of the toolkit's headers declare it as long long when
 * NVRTC reads them, so NVRTC is given corrected copies of those. */
#pragma once

#include "compiler/source/std_shims.h"

/* Adds a copy of each such header that the toolkit has, with its text in the arena. */
bool long_integers_list(SourceHeaders *list, const Toolkit *toolkit, Arena *arena, Error *err);
