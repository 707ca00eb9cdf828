/* Calls nvJitLink, NVIDIA's linker, which is loaded at run time from the task's toolkit. */
#pragma once

#include "compiler/link/task.h"

/* Links the task's inputs, which must not be sources, into a cubin in the arena. With `is_partial`
 * the cubin is relocatable, and may have unresolved symbols. The error is ERROR_COMPILE if the
 * inputs are at fault, and ERROR_UNAVAILABLE if nvJitLink cannot be loaded. */
bool jitlink_link(const LinkTask *task, bool is_partial, Arena *arena, Bytes *cubin, Error *err);
