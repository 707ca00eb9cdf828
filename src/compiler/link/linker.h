/* The second half of a link, which runs in a helper. It checks the inputs against each other and
 * makes one Program of them. The program has their PTX, joined into one module, and has a cubin
 * from nvJitLink if the architecture is a real one. */
#pragma once

#include "program/builder.h"

/* Takes an encoded LinkTask, and fills in an empty program. The caller frees the program even
 * after a failure. */
bool linker_run(Bytes task, OwnedProgram *owned, Error *err);
