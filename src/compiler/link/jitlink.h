/* nvJitLink itself, loaded at run time from beside NVRTC. */
#ifndef GPULUA_COMPILER_LINK_JITLINK_H
#define GPULUA_COMPILER_LINK_JITLINK_H

#include "compiler/link/task.h"

/* Links the inputs, none of which is a source, with the task's toolkit, architecture and options.
 * The cubin goes in the arena. If the inputs are at fault the error is ERROR_COMPILE. */
bool jitlink_link(const LinkTask *task, const Input *inputs, size_t count, Arena *arena,
                  Bytes *cubin, Error *err);

/* Gives what one input holds for the architecture as a relocatable cubin, whose symbols can be
 * read. Empty if nvJitLink will not; if the input is at fault, linking it says why. */
Bytes jitlink_unpack(const LinkTask *task, const Input *input, Arena *arena);

#endif
